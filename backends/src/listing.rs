//! A program's code at each level, for people to read.

use psyforge_ir::Program;

use crate::plan::Plan;
use crate::{DeviceError, DeviceOptions, DeviceSpec, Parallelism};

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
    let plan = Plan::new(program, parallelism, &|_| 1)?;
    match form {
        Listing::Ir => Ok(plan.lane_programs().map(|kernel| kernel.program.to_string()).collect()),
        _ => Err(DeviceError::Unavailable("this build has no code generator".into())),
    }
}
