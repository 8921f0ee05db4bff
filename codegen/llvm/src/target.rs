//! The machines that code is generated for.

use std::ffi::CStr;
use std::sync::Once;

use inkwell::OptimizationLevel;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::targets::{self, CodeModel, InitializationConfig, RelocMode, TargetMachine, TargetTriple};
use psyforge_ir::passes::size;
use psyforge_ir::{Program, Stmt, Type};

use crate::emit::Dialect;
use crate::error::{Error, Result};

/// The lanes in a group on an NVIDIA GPU.
pub const WARP_LANES: usize = 32;
/// A size of sub-group that all of Intel's devices have.
pub const SUB_GROUP_LANES: usize = 16;

/// The GPU architectures of PTX 8.0. Each later GPU runs the code of the last.
const GPU_ARCHITECTURES: [u32; 13] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 89, 90];

/// In statements.
const SMALL_PROGRAM: usize = 1000;
const LARGE_PROGRAM: usize = 4000;

/// A processor or a GPU.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    triple: String,
    cpu: String,
    features: String,
}

impl Target {
    /// The processor that this runs on.
    pub fn native() -> Target {
        Target::processor(
            &TargetMachine::get_default_triple().as_str().to_string_lossy(),
            &TargetMachine::get_host_cpu_name().to_string(),
            &TargetMachine::get_host_cpu_features().to_string(),
        )
    }

    /// An x86-64 processor with AVX-512.
    pub fn avx512() -> Target {
        Target::processor("x86_64-unknown-linux-gnu", "x86-64-v4", "+avx2,+avx512f")
    }

    /// Any 64-bit Arm processor.
    pub fn aarch64() -> Target {
        Target::processor("aarch64-unknown-linux-gnu", "generic", "+neon")
    }

    fn processor(triple: &str, cpu: &str, features: &str) -> Target {
        let mut target = Target { triple: triple.into(), cpu: cpu.into(), features: features.into() };
        if target.has_gather() {
            // Where LLVM thinks gathers slow it writes a branch for each lane, which is slower still.
            target.features += ",+fast-gather";
        }
        target
    }

    /// An NVIDIA GPU, by its compute capability: 90 for 9.0.
    pub fn gpu(capability: u32) -> Result<Target> {
        let Some(architecture) = GPU_ARCHITECTURES.into_iter().rfind(|&known| known <= capability) else {
            let (major, minor) = (capability / 10, capability % 10);
            return Err(Error::UnsupportedTarget(format!("compute capability {major}.{minor} is below 5.0")));
        };
        let cpu = format!("sm_{architecture}");
        Ok(Target { triple: "nvptx64-nvidia-cuda".into(), cpu, features: "+ptx80".into() })
    }

    /// Any SYCL device that takes SPIR-V.
    pub fn spirv() -> Target {
        Target { triple: "spirv64-unknown-unknown".into(), cpu: String::new(), features: String::new() }
    }

    /// LLVM's name for the processor or architecture.
    pub fn name(&self) -> &str {
        if self.cpu.is_empty() { &self.triple } else { &self.cpu }
    }

    /// The width of a processor's vector registers. On Arm they are NEON's, even where there is SVE.
    pub fn vector_bits(&self) -> usize {
        match () {
            () if self.has("avx512f") => 512,
            () if self.has("avx2") => 256,
            () => 128,
        }
    }

    /// How many vector registers a processor has.
    pub fn vector_registers(&self) -> u32 {
        if self.has("avx512f") || self.is_arm() { 32 } else { 16 }
    }

    /// The size of group that suits a program.
    pub fn lanes(&self, program: &Program) -> usize {
        match self.dialect() {
            Some(Dialect::Ptx) => return WARP_LANES,
            Some(Dialect::Spirv) => return SUB_GROUP_LANES,
            None => {}
        }
        let in_register = self.vector_bits() / usual_bits(program) as usize;
        // Two vectors in flight hide latency. A large program has independent work enough of its
        // own, and would take twice as long to compile.
        let in_flight = match size(&program.body) {
            // AVX-512 has the registers for more. NEON has as many, but they hold its masks too: with four
            // vectors a step loop spills, and llvm-mca's models of Arm cores mostly make it slower than with two.
            ..SMALL_PROGRAM if self.has("avx512f") && usual_bits(program) == 32 => 4,
            ..LARGE_PROGRAM => 2,
            _ => 1,
        };
        in_register * in_flight
    }

    /// The language that it takes, unless it is a processor.
    pub(crate) fn dialect(&self) -> Option<Dialect> {
        let dialects = [("nvptx", Dialect::Ptx), ("spirv", Dialect::Spirv)];
        dialects.into_iter().find(|(start, _)| self.triple.starts_with(start)).map(|(_, dialect)| dialect)
    }

    /// Whether it takes kernels, and not lane programs.
    pub fn is_gpu(&self) -> bool {
        self.dialect().is_some()
    }

    pub(crate) fn has_gather(&self) -> bool {
        self.has("avx2")
    }

    /// The width of one lane of a mask. Without mask registers, it should match the data that it selects.
    pub(crate) fn mask_bits(&self, program: &Program) -> u32 {
        if self.has("avx512f") { 1 } else { usual_bits(program) }
    }

    /// Every 64-bit Arm processor has NEON, though LLVM cannot list a processor's features on every system.
    fn is_arm(&self) -> bool {
        ["aarch64", "arm64"].iter().any(|name| self.triple.starts_with(name))
    }

    fn has(&self, feature: &str) -> bool {
        self.features.split(',').any(|entry| entry.strip_prefix('+') == Some(feature))
    }

    pub(crate) fn machine(&self) -> Result<TargetMachine> {
        initialise_llvm();
        let level = match self.dialect() {
            Some(Dialect::Spirv) => OptimizationLevel::None,
            _ => OptimizationLevel::Default,
        };
        let unsupported = || Error::UnsupportedTarget(format!("no code generator for {}", self.triple));
        let triple = TargetTriple::create(&self.triple);
        let target = targets::Target::from_triple(&triple).map_err(|_| unsupported())?;
        (target.create_target_machine(
            &triple,
            &self.cpu,
            &self.features,
            level,
            RelocMode::PIC,
            CodeModel::Default,
        ))
        .ok_or_else(unsupported)
    }
}

pub(crate) fn initialise_llvm() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let config = InitializationConfig::default();
        targets::Target::initialize_x86(&config);
        targets::Target::initialize_aarch64(&config);
        targets::Target::initialize_nvptx(&config);
        initialise_spirv();
        bound_scheduling();
    });
}

/// inkwell could do this only along with every other target, all of which would then be linked.
#[allow(unsafe_code)]
fn initialise_spirv() {
    // SAFETY: these are the signatures in LLVM's `Target.h`, and the functions only fill in its registry.
    unsafe extern "C" {
        safe fn LLVMInitializeSPIRVTargetInfo();
        safe fn LLVMInitializeSPIRVTarget();
        safe fn LLVMInitializeSPIRVTargetMC();
        safe fn LLVMInitializeSPIRVAsmPrinter();
    }
    LLVMInitializeSPIRVTargetInfo();
    LLVMInitializeSPIRVTarget();
    LLVMInitializeSPIRVTargetMC();
    LLVMInitializeSPIRVAsmPrinter();
}

/// LLVM's scheduler relates each memory access of a block to hundreds before it, which can be most of
/// the time that a large model takes to compile. Only an option of the process narrows that window.
#[allow(unsafe_code)]
fn bound_scheduling() {
    let arguments = [c"psyforge", c"-dag-maps-huge-region=64"].map(CStr::as_ptr);
    // SAFETY: the strings are static and end in a zero, and no other thread is in LLVM's compiler yet.
    unsafe { LLVMParseCommandLineOptions(arguments.len() as i32, arguments.as_ptr(), c"".as_ptr()) }
}

/// The width of the floats that a program mostly computes with.
fn usual_bits(program: &Program) -> u32 {
    let mut excess_of_doubles = 0;
    for outer in &program.body {
        outer.walk(&mut |stmt| match stmt {
            Stmt::Let(temp, _) if temp.ty == Type::F64 => excess_of_doubles += 1,
            Stmt::Let(temp, _) if temp.ty == Type::F32 => excess_of_doubles -= 1,
            _ => {}
        });
    }
    if excess_of_doubles > 0 { 64 } else { 32 }
}

#[cfg(test)]
mod tests {
    use psyforge_ir::{Access, Builder};

    use super::*;

    #[test]
    fn arm_takes_two_neon_vectors_whatever_features_are_listed() {
        let program = |ty| {
            let b = Builder::new("convert");
            b.store(b.buffer("out", Access::Write, 0), 0, b.convert(b.item(), ty));
            b.finish()
        };
        for (triple, features) in [("aarch64-unknown-linux-gnu", "+neon,+sve"), ("arm64-apple-darwin", "")] {
            let target = Target::processor(triple, "generic", features);
            assert_eq!((target.vector_bits(), target.vector_registers()), (128, 32));
            assert_eq!([Type::F32, Type::F64].map(|ty| target.lanes(&program(ty))), [8, 4]);
        }
    }
}
