//! A program's code at each level, for people to read.

use psyforge_ir::Program;
use psyforge_ir::passes::{LaneProgram, wrap};
use psyforge_llvm::{Source, Target, assembly, llvm_ir};

use crate::backend::Backend;
use crate::cpu::Cpu;
use crate::launch::Plan;
use crate::{DeviceError, DeviceOptions, DeviceSpec, Parallelism};

const LISTED_CAPABILITY: u32 = 90;

/// A level of the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Listing {
    /// The IR after its passes.
    Ir,
    /// The optimised LLVM IR.
    Llvm,
    /// Assembly for this processor, whatever the device.
    Assembly,
    /// PTX for `sm_90`, whatever the device.
    Ptx,
    /// SPIR-V as text, whatever the device.
    Spirv,
}

/// The code of each kernel of a program. It needs no GPU.
pub fn listing(
    program: &Program,
    parallelism: Parallelism,
    form: Listing,
    spec: DeviceSpec,
    options: &DeviceOptions,
) -> Result<String, DeviceError> {
    options.check(spec)?;
    let target = match (form, spec.members()[0]) {
        (Listing::Ptx, _) | (Listing::Ir | Listing::Llvm, DeviceSpec::Cuda(_)) => {
            Target::gpu(LISTED_CAPABILITY)?
        }
        (Listing::Spirv, _) | (Listing::Ir | Listing::Llvm, DeviceSpec::Sycl(_)) => Target::spirv(),
        _ => Target::native(),
    };
    let lanes = |program: &Program| match spec {
        _ if target.is_gpu() => target.lanes(program),
        DeviceSpec::Host => options.lanes.unwrap_or(1),
        _ => Cpu::new(options).lanes(program),
    };
    let generate = |source: Source| {
        if form == Listing::Llvm { llvm_ir(source, &target) } else { assembly(source, &target) }
    };
    let text = |lane_program: &LaneProgram| -> Result<String, DeviceError> {
        Ok(match form {
            Listing::Ir => lane_program.program.to_string(),
            _ if target.is_gpu() => generate(Source::Kernel(&wrap(lane_program)?.kernel))?,
            _ => generate(Source::Lanes(lane_program))?,
        })
    };
    let plan = Plan::new(program, parallelism, &lanes)?;
    let texts = plan.lane_programs().map(text);
    Ok(texts.collect::<Result<Vec<_>, _>>()?.join("\n"))
}
