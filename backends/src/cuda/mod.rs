//! The `cuda` device: PTX on an NVIDIA GPU, with a warp for each group of lanes.
//!
//! Everything goes through the default stream, so calls take effect in order.
#![allow(unsafe_code, reason = "the module is the boundary to a driver")]

mod api;
mod context;
mod library;

use std::error::Error;
use std::sync::Arc;

use psyforge_ir::Program;
use psyforge_ir::kernel::{Argument, FlatArgument, Grid, Kernel, Signature};
use psyforge_llvm::{PTX_ALIGNMENT, Target, WARP_LANES, assembly};

use self::context::{Attribute, Card, Context, Function, GpuMemory};
use crate::backend::{Backend, Memory};
use crate::cache;
use crate::gpu::{Driver, Gpu, Limits};
use crate::launch::mapping::{self, Machine};
use crate::{DeviceError, DeviceOptions, DeviceSpec};

/// What a machine lacks for a GPU to be used, in words for its user.
type Missing = Box<dyn Error>;

struct Cuda {
    context: Arc<Context>,
    target: Target,
    multiprocessors: usize,
    limits: Limits,
}

impl Cuda {
    /// Opens a GPU, or says what is missing.
    fn open(number: usize) -> Result<Cuda, Missing> {
        let cards = cards()?;
        let numbering = || format!("the GPUs here are numbered from 0 to {}", cards.len() - 1);
        let card = *cards.get(number).ok_or_else(numbering)?;
        let capability =
            10 * card.attribute(Attribute::CapabilityMajor)? + card.attribute(Attribute::CapabilityMinor)?;
        let target = Target::gpu(capability as u32)?;
        let multiprocessors = card.attribute(Attribute::Multiprocessors)?;
        let limits = Limits {
            name: DeviceSpec::Cuda(number).to_string(),
            has_f64: true,
            is_exact: true,
            sub_groups: 4,
            shared_bytes: 24 << 10,
            machine: Machine::Gpu(mapping::Gpu {
                local_bytes: card.attribute(Attribute::MostSharedBytes)? as u32,
                has_grid_barrier: capability >= 70 && card.attribute(Attribute::CooperativeLaunch)? != 0,
                multiprocessors: multiprocessors as u32,
                ..mapping::Gpu::HOPPER
            }),
            slice_budget: 1 << 22,
            chunk_bytes: 512 << 20,
        };
        Ok(Cuda { context: Context::new(card)?, target, multiprocessors, limits })
    }
}

/// The back end of a GPU. If that is unavailable, the error says what is missing.
pub(crate) fn open(number: usize, options: &DeviceOptions) -> Result<Vec<Arc<dyn Backend>>, DeviceError> {
    let cuda = Cuda::open(number).map_err(|missing| DeviceError::Unavailable(missing.to_string()))?;
    Ok(vec![Gpu::backend(cuda, options)])
}

/// The name and description of each GPU, or what is missing.
pub(crate) fn describe_all() -> Result<Vec<(DeviceSpec, String)>, String> {
    let describe = |(number, card): (usize, Card)| Ok((DeviceSpec::Cuda(number), card.describe()?));
    let described = cards().and_then(|cards| cards.into_iter().enumerate().map(describe).collect());
    described.map_err(|missing| missing.to_string())
}

/// The GPUs of this machine, of which there is at least one.
fn cards() -> Result<Vec<Card>, Missing> {
    let api = library::driver()?;
    match Card::count(api)? {
        0 => Err(library::NO_GPU.into()),
        count => (0..count).map(|number| Ok(Card::new(api, number)?)).collect(),
    }
}

impl Driver for Cuda {
    type Memory = GpuMemory;
    type Code = (Function, Signature);

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn lanes(&self, _: &Program) -> usize {
        WARP_LANES
    }

    fn allocate(&self, bytes: usize, purpose: &'static str) -> Result<GpuMemory, DeviceError> {
        GpuMemory::zeroed(&self.context, bytes, purpose)
    }

    fn build(&self, kernel: &Kernel) -> Result<(Self::Code, usize), DeviceError> {
        let ptx = cache::code(kernel.into(), &self.target, || {
            assembly(kernel, &self.target).map(String::into_bytes)
        })?;
        let code_bytes = ptx.len();
        let (function, signature) = (Function::load(&self.context, ptx)?, kernel.signature());
        if signature.groups().is_some() {
            let locals = signature.parameters().iter().filter(|parameter| parameter.model.is_local());
            function.allow_shared_bytes(locals.map(|local| local.min_bytes).sum())?;
        }
        Ok(((function, signature.clone()), code_bytes))
    }

    fn resident_groups(
        &self,
        (function, _): &Self::Code,
        items: usize,
        local_bytes: usize,
    ) -> Result<usize, DeviceError> {
        Ok(function.resident_blocks(items, local_bytes)?.max(1) * self.multiprocessors)
    }

    fn launch(
        &self,
        (function, signature): &Self::Code,
        grid: &Grid,
        arguments: &[Argument<&GpuMemory>],
    ) -> Result<(), DeviceError> {
        signature.check(grid, arguments, Memory::bytes)?;
        if signature.dimensions() != 1 {
            return Err(DeviceError::internal("a grid on `cuda` has one dimension"));
        }
        let mut local_bytes: usize = 0;
        // A narrower number is read from the start of its word.
        let word = |argument: FlatArgument<&GpuMemory>| match argument {
            FlatArgument::Number(number) => number.bits(),
            FlatArgument::Data(memory) => memory.address(),
            FlatArgument::Local(bytes) => {
                let start = local_bytes.next_multiple_of(PTX_ALIGNMENT);
                local_bytes = start + bytes;
                start as u64
            }
        };
        let mut words: Vec<u64> =
            arguments.iter().flat_map(|argument| argument.flatten()).map(word).collect();
        let (threads, blocks_meet) =
            (grid.group_items(), signature.groups().is_some_and(|groups| groups.meeting > 1));
        // SAFETY: the words are those that the kernel declares, and they passed its signature's checks.
        // The kernel clamps every index, and the memory outlives the call.
        Ok(unsafe { function.run(grid.items() / threads, threads, local_bytes, blocks_meet, &mut words) }?)
    }
}
