//! The `cpu` device: machine code for this processor, with one group of lanes on each thread.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use psyforge_ir::passes::{LaneProgram, Mapping, frame_bytes};
use psyforge_ir::{Program, Storage};
use psyforge_llvm::{BufferArgument, NativeCode, Target, group_frame_bytes, object};

use crate::backend::{Backend, LoadedProgram, Memory, Worker, downcast};
use crate::launch::mapping::{Machine, Processor};
use crate::pool::Pool;
use crate::{DeviceError, DeviceOptions, cache, cores, memory};

pub(crate) struct Cpu {
    target: Target,
    threads: usize,
    lanes: Option<usize>,
    lane_memory: usize,
}

impl Cpu {
    pub(crate) fn new(options: &DeviceOptions) -> Cpu {
        let threads = options.threads.unwrap_or_else(cores::available);
        Cpu { target: Target::native(), threads, lanes: options.lanes, lane_memory: options.lane_memory }
    }

    pub(crate) fn describe() -> String {
        let Cpu { target, threads, .. } = Cpu::new(&DeviceOptions::default());
        format!("{}, {}-bit vectors, {threads} threads", target.name(), target.vector_bits())
    }
}

impl Backend for Cpu {
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, DeviceError> {
        memory::allocate(bytes)
    }

    fn lanes(&self, program: &Program) -> usize {
        // The rest of the budget is for the variables that flattening adds to the frame.
        let affordable = self.lane_memory / 2 / (self.threads * frame_bytes(program)).max(1);
        self.lanes.unwrap_or_else(|| self.target.lanes(program).min(1 << affordable.max(1).ilog2()))
    }

    fn machine(&self) -> Machine {
        let vector_bytes = self.target.vector_bits() as u32 / 8;
        let across_units =
            Mapping::Vectors { bytes: vector_bytes, registers: self.target.vector_registers() };
        Machine::Processor(Processor { threads: self.threads, vector_bytes, lanes: self.lanes, across_units })
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn slice_budget(&self) -> u32 {
        1 << 23
    }

    fn load(&self, lane_program: LaneProgram) -> Result<Box<dyn LoadedProgram>, DeviceError> {
        let object =
            cache::code((&lane_program).into(), &self.target, || object(&lane_program, &self.target))?;
        // SAFETY: the object is new, or the cache has checked that this build made it of the same program and target.
        let code = unsafe { NativeCode::load(&object)? };
        Ok(Box::new(CpuKernel {
            code,
            lanes: lane_program.lanes,
            least_bytes: lane_program.program.buffers.iter().map(|buffer| buffer.min_bytes).collect(),
            frame_bytes: group_frame_bytes(&lane_program),
            frames: Pool::new(),
        }))
    }
}

/// Keeps a frame's vectors from straddling cache lines, and threads from sharing one.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

struct CpuKernel {
    code: NativeCode,
    lanes: usize,
    least_bytes: Vec<usize>,
    frame_bytes: usize,
    frames: Pool<Vec<CacheLine>>,
}

impl LoadedProgram for CpuKernel {
    fn code_bytes(&self) -> usize {
        self.code.bytes()
    }

    fn worker_lanes(&self) -> usize {
        self.lanes
    }

    fn worker<'a>(&'a self, _: u32, buffers: &[&'a dyn Memory]) -> Result<Box<dyn Worker + 'a>, DeviceError> {
        let storages: Vec<&Storage> = downcast(buffers)?;
        let is_enough = |(storage, &least): (&&Storage, &usize)| storage.bytes() >= least;
        if storages.len() != self.least_bytes.len() || !storages.iter().zip(&self.least_bytes).all(is_enough)
        {
            return Err(DeviceError::internal("a kernel's buffers do not match its program"));
        }
        let argument = |storage: &Storage| BufferArgument {
            address: storage.words().as_ptr().cast_mut().cast(),
            bytes: storage.bytes() as u64,
        };
        let frame = self.frames.take_or(|| {
            memory::check_room(self.frame_bytes, "the frames of lanes")?;
            Ok(vec![CacheLine([0; 64]); self.frame_bytes.div_ceil(size_of::<CacheLine>())])
        })?;
        let buffers = storages.into_iter().map(argument).collect();
        Ok(Box::new(Group { kernel: self, frame, buffers, storages: PhantomData }))
    }
}

struct Group<'a> {
    kernel: &'a CpuKernel,
    frame: Vec<CacheLine>,
    buffers: Vec<BufferArgument>,
    storages: PhantomData<&'a Storage>,
}

impl Worker for Group<'_> {
    fn run_slice(&mut self) -> Result<(), DeviceError> {
        // SAFETY: the frame is this group's own and of the kernel's size. The buffers were checked against
        // the program, are borrowed for as long as the group lives, and consist of atomics, which may be
        // written through a shared reference.
        unsafe { self.kernel.code.run(self.frame.as_mut_ptr().cast(), &self.buffers) };
        Ok(())
    }

    fn retire(self: Box<Self>) {
        self.kernel.frames.put(self.frame);
    }
}
