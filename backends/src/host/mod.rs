//! The `host` device: the lane program on the interpreter, one lane wide. With more lanes it is a
//! [`SimulatedGpu`].

mod simulated;

use std::sync::Arc;

use psyforge_ir::passes::{LaneProgram, Mapping};
use psyforge_ir::{Interpreter, Program, Storage};

use self::simulated::SimulatedGpu;

use crate::backend::{Backend, LoadedProgram, Memory, Worker, downcast};
use crate::gpu::Gpu;
use crate::launch::mapping::{Machine, Processor};
use crate::{DeviceError, DeviceOptions, memory};

pub(crate) fn backend(options: &DeviceOptions) -> Arc<dyn Backend> {
    match options.lanes {
        None | Some(1) => Arc::new(Host),
        Some(lanes) => Gpu::backend(SimulatedGpu::new(lanes), options),
    }
}

pub(crate) struct Host;

impl Backend for Host {
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, DeviceError> {
        memory::allocate(bytes)
    }

    fn lanes(&self, _: &Program) -> usize {
        1
    }

    /// It has no vectors, but this is the mapping for one lane, and it runs every loop in turn.
    fn machine(&self) -> Machine {
        let across_units = Mapping::Vectors { bytes: 32, registers: 16 };
        Machine::Processor(Processor { threads: 1, vector_bytes: 32, lanes: Some(1), across_units })
    }

    fn slice_budget(&self) -> u32 {
        1 << 19
    }

    fn load(&self, lane_program: LaneProgram) -> Result<Box<dyn LoadedProgram>, DeviceError> {
        Ok(Box::new(lane_program.program))
    }
}

impl LoadedProgram for Program {
    fn code_bytes(&self) -> usize {
        0
    }

    fn worker_lanes(&self) -> usize {
        1
    }

    fn worker<'a>(&'a self, _: u32, buffers: &[&'a dyn Memory]) -> Result<Box<dyn Worker + 'a>, DeviceError> {
        Ok(Box::new(Lane { interpreter: Interpreter::new(self), buffers: downcast(buffers)? }))
    }
}

struct Lane<'a> {
    interpreter: Interpreter<'a>,
    buffers: Vec<&'a Storage>,
}

impl Worker for Lane<'_> {
    fn run_slice(&mut self) -> Result<(), DeviceError> {
        self.interpreter.run_items(0..1, &self.buffers);
        Ok(())
    }
}
