//! The `host` device: the lane program on the interpreter, one lane wide. With more lanes it is a
//! [`SimulatedGpu`].

mod simulated;

use psyforge_ir::passes::LaneProgram;
use psyforge_ir::{Interpreter, Program, Storage};

pub(crate) use simulated::SimulatedGpu;

use crate::backend::{Backend, LoadedProgram, Memory, Worker, downcast};
use crate::{DeviceError, memory};

pub(crate) struct Host;

impl Backend for Host {
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, DeviceError> {
        memory::allocate(bytes)
    }

    fn lanes(&self, _: &Program) -> usize {
        1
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
