//! A program's code at each level, for people to read.

use psyforge_ir::Program;
use psyforge_llvm::{Target, assembly, llvm_ir};

use crate::backend::Backend;
use crate::cpu::Cpu;
use crate::host::Host;
use crate::plan::Plan;
use crate::{DeviceError, DeviceOptions, DeviceSpec, Parallelism};

const LISTED_CAPABILITY: u32 = 90;

/// A level of the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Listing {
    /// The IR after its passes.
    Ir,
    /// The optimised LLVM IR.
    Llvm,
    /// Assembly for this processor, whatever the device.
    Assembly,
    /// PTX for `sm_90`, whatever the device.
    Ptx,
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
    let for_gpu = match form {
        Listing::Ir | Listing::Llvm => matches!(spec, DeviceSpec::Cuda(_)),
        Listing::Assembly => false,
        Listing::Ptx => true,
    };
    let target = if for_gpu { Target::gpu(LISTED_CAPABILITY)? } else { Target::native() };
    let lanes = |program: &Program| match spec {
        _ if for_gpu => target.lanes(program),
        DeviceSpec::Host => Host.lanes(program),
        _ => Cpu::new(options).lanes(program),
    };
    let plan = Plan::new(program, parallelism, &lanes)?;
    let texts = plan.lane_programs().map(|kernel| match form {
        Listing::Ir => Ok(kernel.program.to_string()),
        Listing::Llvm => llvm_ir(kernel, &target),
        Listing::Assembly | Listing::Ptx => assembly(kernel, &target),
    });
    Ok(texts.collect::<Result<Vec<_>, _>>()?.join("\n"))
}
