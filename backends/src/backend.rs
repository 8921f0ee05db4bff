//! What a device must supply. Passes, scheduling, progress and printing are common to all.

use std::any::Any;

use psyforge_ir::passes::LaneProgram;
use psyforge_ir::{Program, Type};

use crate::launch::mapping::Machine;
use crate::{DeviceError, memory, transfer};

/// An open device.
pub(crate) trait Backend: Send + Sync {
    /// Zeroed memory. `bytes` is a positive multiple of 8.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, DeviceError>;

    /// How many lanes a group should have for a program without maps.
    fn lanes(&self, program: &Program) -> usize;

    /// What the mapping of wide layers depends on.
    fn machine(&self) -> Machine;

    /// How many workers may run at once, each on a thread of its own.
    fn threads(&self) -> usize {
        1
    }

    /// How many threads of the host may convert numbers on their way to or from the device. At least [`threads`](Self::threads).
    fn host_threads(&self) -> usize {
        self.threads()
    }

    /// The budget for a slice of some milliseconds.
    fn slice_budget(&self) -> u32;

    /// How much output one launch should produce.
    fn chunk_bytes(&self) -> usize {
        memory::CHUNK_BYTES
    }

    /// Whether its arithmetic is known to be that of IEEE 754.
    fn is_exact(&self) -> bool {
        true
    }

    /// Compiles a verified lane program.
    fn load(&self, lane_program: LaneProgram) -> Result<Box<dyn LoadedProgram>, DeviceError>;
}

/// Bytes on a device. Callers keep within them.
pub(crate) trait Memory: Any + Send + Sync {
    fn bytes(&self) -> usize;

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), DeviceError>;

    fn read(&self, offset: usize, into: &mut [u8]) -> Result<(), DeviceError>;

    /// Fills `into` from reals of type `ty`, starting at the element `first`.
    fn read_reals(&self, ty: Type, first: usize, into: &mut [f64]) -> Result<(), DeviceError> {
        transfer::read_reals_in_pieces(self, None, ty, first, into)
    }
}

/// A compiled lane program.
pub(crate) trait LoadedProgram: Send + Sync {
    fn code_bytes(&self) -> usize;

    /// The most lanes that one worker has.
    fn worker_lanes(&self) -> usize;

    /// A worker whose lanes are idle, bound to the program's buffers, for a launch of so many items.
    fn worker<'a>(
        &'a self,
        items: u32,
        buffers: &[&'a dyn Memory],
    ) -> Result<Box<dyn Worker + 'a>, DeviceError>;
}

/// What one thread of the host drives: lane groups that share a control buffer, with their frames. That is one group on
/// a processor, and the whole grid on a GPU.
pub(crate) trait Worker {
    /// Runs each group through the lane program once, and waits for them.
    fn run_slice(&mut self) -> Result<(), DeviceError>;

    /// Says that all lanes are idle again, so that another launch can have the frames.
    fn retire(self: Box<Self>) {}
}

/// The memories as the kind that a back end allocates.
pub(crate) fn downcast<'a, M: Memory>(buffers: &[&'a dyn Memory]) -> Result<Vec<&'a M>, DeviceError> {
    let own = buffers.iter().map(|&memory| (memory as &dyn Any).downcast_ref());
    own.collect::<Option<_>>().ok_or_else(|| DeviceError::internal("a buffer is on another device"))
}
