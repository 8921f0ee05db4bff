//! Launches kernels.

use std::ffi::c_int;
use std::sync::PoisonError;

use psyforge_ir::Type;
use psyforge_ir::kernel::{Argument, FlatArgument, Grid, MOST_DIMENSIONS};

use crate::api::Raw;
use crate::error::{Error, Result};
use crate::{Array, BuiltKernel, Event, Queue};

// The interface's codes for the types of arguments.
const U32: c_int = 5;
const U64: c_int = 7;
const F32: c_int = 8;
const F64: c_int = 9;
const POINTER: c_int = 10;
const LOCAL_ACCESSOR: c_int = 11;

#[repr(C)]
struct LocalAccessor {
    dimensions: usize,
    element_type: c_int,
    shape: [usize; MOST_DIMENSIONS],
}

/// One flattened argument, in the form in which the interface reads it.
enum Slot {
    Single(c_int, u32),
    Double(c_int, u64),
    Pointer(Raw),
    Local(LocalAccessor),
}

impl Slot {
    fn new(argument: FlatArgument<&Array>) -> Result<Slot> {
        Ok(match argument {
            FlatArgument::Number(number) => match number.ty() {
                Type::Bool | Type::I32 => Slot::Single(U32, number.bits() as u32),
                Type::F32 => Slot::Single(F32, number.bits() as u32),
                Type::I64 => Slot::Double(U64, number.bits()),
                Type::F64 => Slot::Double(F64, number.bits()),
            },
            FlatArgument::Data(array) => Slot::Pointer(array.address(0, 0)?),
            FlatArgument::Local(bytes) => {
                Slot::Local(LocalAccessor { dimensions: 1, element_type: U64, shape: [bytes / 8, 1, 1] })
            }
        })
    }

    /// A pointer is passed as it is, and anything else by its address.
    fn lend(&mut self) -> (c_int, Raw) {
        match self {
            Slot::Single(code, bits) => (*code, std::ptr::from_mut(bits).cast()),
            Slot::Double(code, bits) => (*code, std::ptr::from_mut(bits).cast()),
            Slot::Pointer(address) => (POINTER, *address),
            Slot::Local(accessor) => (LOCAL_ACCESSOR, std::ptr::from_mut(accessor).cast()),
        }
    }
}

impl Queue {
    /// Starts a kernel over a range or an nd-range once the events are complete, and does not wait for it.
    pub fn submit(
        &self,
        kernel: &BuiltKernel,
        grid: &Grid,
        arguments: &[Argument<&Array>],
        after: &[&Event],
    ) -> Result<Event> {
        self.handle().api.refuse_fork()?;
        self.check(kernel, grid, arguments)?;
        let flat = arguments.iter().flat_map(|argument| argument.flatten());
        let mut slots: Vec<Slot> = flat.map(Slot::new).collect::<Result<_>>()?;
        let (types, values): (Vec<c_int>, Vec<Raw>) = slots.iter_mut().map(Slot::lend).unzip();
        let padded = |lengths: &[usize]| -> [usize; MOST_DIMENSIONS] {
            std::array::from_fn(|dimension| lengths.get(dimension).copied().unwrap_or(1))
        };
        let (global, local, rank) = (padded(grid.global()), grid.local().map(padded), grid.global().len());
        let after = Event::raws(after, self.context())?;

        let turn = kernel.handle.lock().unwrap_or_else(PoisonError::into_inner);
        let (api, kernel, queue) = (turn.api, turn.raw(), self.handle().raw());
        let (values, types, count) = (values.as_ptr(), types.as_ptr(), values.len());
        let (global, events, waits) = (global.as_ptr(), after.as_ptr(), after.len());
        // SAFETY: the handles are live and belong together. The grid and the arguments suit the kernel, which
        // clamps every index to them, and the arrays wait for the new event before they go.
        let event = unsafe {
            let event = match &local {
                None => {
                    (api.Queue_SubmitRange)(kernel, queue, values, types, count, global, rank, events, waits)
                }
                Some(local) => {
                    let local = local.as_ptr();
                    (api.Queue_SubmitNDRange)(
                        kernel, queue, values, types, count, global, local, rank, events, waits,
                    )
                }
            };
            Event::new(self.context(), event, "launch a kernel")
        }?;
        for argument in arguments {
            if let Argument::Array(array, _) = argument {
                array.hold_for(&event);
            }
        }
        Ok(event)
    }

    fn check(&self, kernel: &BuiltKernel, grid: &Grid, arguments: &[Argument<&Array>]) -> Result<()> {
        if !kernel.is_for(self.context(), self.device()) {
            return Err(Error::Invalid("the kernel was built for another device or context".into()));
        }
        kernel.signature().check(grid, arguments, |array| array.layout().bytes())?;
        for (argument, parameter) in arguments.iter().zip(kernel.signature().parameters()) {
            if let Argument::Array(array, _) = argument {
                array.check_reach(self, format_args!("argument `{}`", parameter.name))?;
            }
        }
        let local_bytes = arguments.iter().map(|argument| argument.local_bytes() as u64).sum();
        let limits = [
            (grid.group_items() as u64, kernel.most_group_items() as u64, "work items"),
            (local_bytes, self.device().properties().local_bytes, "bytes of local memory"),
        ];
        limits.into_iter().find(|(wanted, most, _)| wanted > most).map_or(Ok(()), |(wanted, most, what)| {
            Err(Error::Unsupported(format!(
                "a work-group on {} has at most {most} {what}, not {wanted}",
                self.device()
            )))
        })
    }
}
