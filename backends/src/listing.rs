//! A program's code at each level, for people to read.

use psyforge_ir::Program;
use psyforge_ir::passes::{LaneProgram, wrap};
use psyforge_llvm::{SUB_GROUP_LANES, Source, Target, assembly, llvm_ir};

use crate::backend::Backend;
use crate::cpu::Cpu;
use crate::launch::Plan;
use crate::launch::mapping::{Gpu, Machine};
use crate::{DeviceError, DeviceOptions, DeviceSpec, Parallelism, host};

const LISTED_CAPABILITY: u32 = 90;

/// A level of the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Listing {
    /// How the work is laid out on the device, in words. A GPU is taken to be an H100.
    Mapping,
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
    let target = target(form, spec)?;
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
    let plan = Plan::new(program, parallelism, machine(&target, spec, options), &lanes)?;
    if form == Listing::Mapping {
        return Ok(plan.describe() + "\n");
    }
    let texts = plan.lane_programs().map(text);
    Ok(texts.collect::<Result<Vec<_>, _>>()?.join("\n"))
}

/// The parallelism that [`Device::parallelism_for`](crate::Device::parallelism_for) would give, without opening the device.
pub fn listed_parallelism(
    items: u64,
    spec: DeviceSpec,
    options: &DeviceOptions,
) -> Result<Parallelism, DeviceError> {
    Ok(machine(&target(Listing::Mapping, spec)?, spec, options).parallelism_for(items))
}

fn machine(target: &Target, spec: DeviceSpec, options: &DeviceOptions) -> Machine {
    let machine = match spec {
        _ if *target == Target::spirv() => Machine::Gpu(Gpu {
            lanes: SUB_GROUP_LANES as u32,
            local_bytes: 64 << 10,
            has_tiles: false,
            has_grid_barrier: false,
            ..Gpu::HOPPER
        }),
        _ if target.is_gpu() => Machine::Gpu(Gpu::HOPPER),
        DeviceSpec::Host => host::backend(options).machine(),
        _ => Cpu::new(options).machine(),
    };
    if options.shared_memory { machine } else { machine.without_local_memory() }
}

fn target(form: Listing, spec: DeviceSpec) -> Result<Target, DeviceError> {
    Ok(match (form, spec.members()[0]) {
        (Listing::Ptx, _) | (Listing::Mapping | Listing::Ir | Listing::Llvm, DeviceSpec::Cuda(_)) => {
            Target::gpu(LISTED_CAPABILITY)?
        }
        (Listing::Spirv, _) | (Listing::Mapping | Listing::Ir | Listing::Llvm, DeviceSpec::Sycl(_)) => {
            Target::spirv()
        }
        _ => Target::native(),
    })
}
