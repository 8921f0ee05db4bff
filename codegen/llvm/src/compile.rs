//! From the IR, through LLVM's optimiser, to code.

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{FileType, TargetMachine};
use psyforge_ir::kernel::Kernel;
use psyforge_ir::passes::LaneProgram;
use psyforge_ir::{Type, verify};

use crate::emit::{Dialect, emit};
use crate::error::{Error, Result};
use crate::isolate::{in_copy, in_llvm};
use crate::spirv::audit;
use crate::{Spirv, Target};

/// The IR's own passes have done most of the work. `instcombine` stays out of vector code, where it
/// narrows masks to vectors of `i1`, which processors without mask registers must pack and unpack.
const VECTOR_PASSES: &str = "sroa,early-cse<memssa>,simplifycfg,loop-mssa(licm),adce";
const PTX_PASSES: &str =
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),infer-alignment,adce";
/// Where members cooperate, `licm` would move the addresses of every phase ahead of the loop over trials. They would take
/// the registers that let a phase start many loads at once.
const COOPERATIVE_PASSES: &str = "sroa,early-cse<memssa>,simplifycfg,adce";
/// A SYCL runtime optimises for itself, and stronger passes make types that SPIR-V lacks.
const SPIRV_PASSES: &str = "sroa,early-cse,simplifycfg,adce";
/// With one lane, the vectors are free for loops over arrays.
const SCALAR_PASSES: &str = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-mssa(licm),loop(indvars),loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,adce";

/// What code is generated from.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Source<'a> {
    /// For a processor.
    Lanes(&'a LaneProgram),
    /// For a GPU.
    Kernel(&'a Kernel),
}

impl<'a> From<&'a LaneProgram> for Source<'a> {
    fn from(lane_program: &'a LaneProgram) -> Source<'a> {
        Source::Lanes(lane_program)
    }
}

impl<'a> From<&'a Kernel> for Source<'a> {
    fn from(kernel: &'a Kernel) -> Source<'a> {
        Source::Kernel(kernel)
    }
}

/// Tells this build of the code generator from any other that might give different code.
pub fn generator() -> String {
    let (version, sources) = (env!("CARGO_PKG_VERSION"), env!("SOURCE_HASH"));
    format!("{version} {sources} {:?}", inkwell::support::get_llvm_version())
}

/// A relocatable object file for a processor.
pub fn object(lane_program: &LaneProgram, target: &Target) -> Result<Vec<u8>> {
    generate(lane_program.into(), target, FileType::Object)
}

/// A module for a SYCL device.
pub fn spirv(kernel: &Kernel) -> Result<Spirv> {
    let bytes = generate(kernel.into(), &Target::spirv(), FileType::Object)?;
    Ok(Spirv { bytes, signature: kernel.signature().clone(), uses_f64: kernel.program().uses(Type::F64) })
}

/// Assembly text, which for a GPU is PTX or SPIR-V.
pub fn assembly<'a>(source: impl Into<Source<'a>>, target: &Target) -> Result<String> {
    let text = generate(source.into(), target, FileType::Assembly)?;
    Ok(String::from_utf8_lossy(&text).trim_end_matches('\0').into())
}

/// The optimised LLVM module as text.
pub fn llvm_ir<'a>(source: impl Into<Source<'a>>, target: &Target) -> Result<String> {
    let source = source.into();
    in_llvm(|| Ok(optimised(&Context::create(), source, target)?.0.print_to_string().to_string()))
}

fn generate(source: Source, target: &Target, file_type: FileType) -> Result<Vec<u8>> {
    let context = in_llvm(Context::create);
    let code = in_llvm(|| optimised(&context, source, target)).and_then(|(module, machine)| {
        if target.is_gpu() {
            // NVIDIA's driver does not optimise PTX that has debug sections.
            in_llvm(|| module.strip_debug_info());
        }
        let write =
            || Ok(machine.write_to_memory_buffer(&module, file_type).map_err(Error::llvm)?.as_slice().into());
        let code = match target.dialect() {
            Some(Dialect::Spirv) => in_llvm(|| audit(&module)).and_then(|()| in_copy(write)),
            _ => in_llvm(write),
        };
        in_llvm(|| drop((module, machine)));
        code
    });
    in_llvm(|| drop(context));
    code
}

fn optimised<'ctx>(
    context: &'ctx Context,
    source: Source,
    target: &Target,
) -> Result<(Module<'ctx>, TargetMachine)> {
    if let Source::Lanes(LaneProgram { program, .. }) = source {
        verify(program).map_err(|error| Error::BadProgram(error.to_string()))?;
    }
    let machine = target.machine()?;
    let module = context.create_module("psyforge");
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    emit(context, &module, source, target)?;
    // A back end that meets a malformed module ends the process.
    module.verify().map_err(Error::llvm)?;

    let passes = match (target.dialect(), source) {
        (Some(Dialect::Ptx), Source::Kernel(kernel)) if kernel.signature().groups().is_some() => {
            COOPERATIVE_PASSES
        }
        (Some(Dialect::Ptx), _) => PTX_PASSES,
        (Some(Dialect::Spirv), _) => SPIRV_PASSES,
        (None, Source::Lanes(LaneProgram { lanes: 1, .. })) => SCALAR_PASSES,
        (None, _) => VECTOR_PASSES,
    };
    module.run_passes(passes, &machine, PassBuilderOptions::create()).map_err(Error::llvm)?;
    Ok((module, machine))
}
