//! A kernel's signature, and the code that unpacks its arguments. The crate's page has the layout.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::types::BasicMetadataTypeEnum;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use inkwell::{AddressSpace, IntPredicate};
use psyforge_ir::passes::{LaneProgram, frame_bytes};
use psyforge_ir::{Access, Program};

use super::instructions::{Code, Val, returned};
use crate::Target;
use crate::error::Result;

/// The symbol of every kernel.
pub const KERNEL_NAME: &str = "psyforge_kernel";
/// In place of an offset in shared memory, says that a buffer is to be read where it is.
pub const NOT_STAGED: u64 = u64::MAX;

const PTX_KERNEL_CONVENTION: u32 = 71;
const GLOBAL_MEMORY: u16 = 1;
const SHARED_MEMORY: u16 = 3;

/// The size of the frame of one group of lanes.
pub fn group_frame_bytes(lane_program: &LaneProgram) -> usize {
    frame_bytes(&lane_program.program) * lane_program.lanes
}

/// Where each array starts in a group's frame. Wider elements come first, so that all are aligned.
pub(super) fn array_offsets(lane_program: &LaneProgram) -> Vec<u64> {
    let arrays = &lane_program.program.arrays;
    let mut order: Vec<usize> = (0..arrays.len()).collect();
    order.sort_by_key(|&array| std::cmp::Reverse(arrays[array].ty.bytes()));
    let (mut offsets, mut end) = (vec![0; arrays.len()], 0);
    for array in order {
        offsets[array] = end;
        end += u64::from(arrays[array].len) * (arrays[array].ty.bytes() * lane_program.lanes) as u64;
    }
    offsets
}

pub(super) struct Arguments<'ctx> {
    /// The group's frame.
    pub frame: Val<'ctx>,
    /// On a GPU, the thread's number within its group.
    pub lane: Option<Val<'ctx>>,
    pub buffers: Vec<BoundBuffer<'ctx>>,
}

pub(super) struct BoundBuffer<'ctx> {
    pub address: Val<'ctx>,
    pub bytes: Val<'ctx>,
}

pub(super) fn declare<'ctx>(
    context: &'ctx Context,
    module: &Module<'ctx>,
    program: &Program,
    target: &Target,
) -> FunctionValue<'ctx> {
    let parameters: Vec<BasicMetadataTypeEnum> = if target.is_gpu() {
        let (address, number) = (context.ptr_type(GLOBAL_MEMORY.into()).into(), context.i64_type().into());
        std::iter::once(address)
            .chain(program.buffers.iter().flat_map(|_| [address, number, number]))
            .collect()
    } else {
        vec![context.ptr_type(AddressSpace::default()).into(); 2]
    };
    let function = module.add_function(KERNEL_NAME, context.void_type().fn_type(&parameters, false), None);
    add_attributes(context, function, target);
    if target.is_gpu() {
        function.set_call_conventions(PTX_KERNEL_CONVENTION);
    }
    function
}

/// For any function whose first parameter is the frame.
pub(super) fn add_attributes(context: &Context, function: FunctionValue, target: &Target) {
    let flag = |name| context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0);
    let for_target = match target.is_gpu() {
        true => flag("convergent"),
        false => context.create_string_attribute("probe-stack", "inline-asm"),
    };
    for attribute in [flag("nounwind"), flag("noinline"), for_target] {
        function.add_attribute(AttributeLoc::Function, attribute);
    }
    function.add_attribute(AttributeLoc::Param(0), flag("noalias"));
}

pub(super) fn unpack_for_processor<'ctx>(
    code: &Code<'_, 'ctx>,
    program: &Program,
) -> Result<Arguments<'ctx>> {
    let parameters = code.function.get_params();
    let (frame, table, word) = (parameters[0], parameters[1], code.int_type(64));
    let field = |ty, number: u64| code.load(ty, code.address(word, table, code.int(64, number)));
    let buffers = (0..program.buffers.len() as u64).map(|buffer| {
        Ok(BoundBuffer { address: field(table.get_type(), 2 * buffer)?, bytes: field(word, 2 * buffer + 1)? })
    });
    Ok(Arguments { frame, lane: None, buffers: buffers.collect::<Result<_>>()? })
}

pub(super) fn unpack_for_gpu<'ctx>(
    code: &Code<'_, 'ctx>,
    lane_program: &LaneProgram,
) -> Result<Arguments<'ctx>> {
    let register =
        |name| code.resize(returned(code.call(&format!("llvm.nvvm.read.ptx.sreg.{name}.x"), &[], &[])?)?, 64);
    let (thread, block_size) = (register("tid")?, register("ntid")?);
    let in_grid = code.op(Op::Add, code.op(Op::Mul, register("ctaid")?, block_size)?, thread)?;
    let (lanes, parameters) = (lane_program.lanes as u64, code.function.get_params());
    let group = code.op_with(Op::UDiv, in_grid, lanes)?;
    let frame_offset = code.op_with(Op::Mul, group, group_frame_bytes(lane_program) as u64)?;

    let shared =
        code.module.add_global(code.context.i8_type().array_type(0), Some(SHARED_MEMORY.into()), "staged");
    shared.set_linkage(Linkage::External);
    shared.set_alignment(8);
    let mut buffers = Vec::new();
    for (declaration, &[address, bytes, offset]) in
        lane_program.program.buffers.iter().zip(parameters[1..].as_chunks().0)
    {
        let mut buffer = BoundBuffer { address, bytes };
        if declaration.access == Access::Shared {
            let block = Block { thread, size: block_size, shared: shared.as_pointer_value().into() };
            buffer.address = block.stage(code, &buffer, offset)?;
        }
        buffers.push(buffer);
    }
    code.call("llvm.nvvm.barrier.cta.sync.aligned.all", &[], &[code.int(32, 0)])?;
    Ok(Arguments {
        frame: code.address(code.int_type(8), parameters[0], frame_offset),
        lane: Some(code.op_with(Op::URem, thread, lanes)?),
        buffers,
    })
}

/// The threads that share one shared memory.
struct Block<'ctx> {
    thread: Val<'ctx>,
    size: Val<'ctx>,
    shared: Val<'ctx>,
}

impl<'ctx> Block<'ctx> {
    /// Copies a buffer to `offset` in shared memory, unless told not to, and gives the address to read.
    fn stage(
        &self,
        code: &Code<'_, 'ctx>,
        buffer: &BoundBuffer<'ctx>,
        offset: Val<'ctx>,
    ) -> Result<Val<'ctx>> {
        let (word, zero) = (code.int_type(64), code.int(64, 0));
        let is_staged = code.compare_with(IntPredicate::NE, offset, NOT_STAGED)?;
        let copy = code.address(code.int_type(8), self.shared, code.select(is_staged, offset, zero)?);
        let words = code.select(is_staged, code.op_with(Op::UDiv, buffer.bytes, 8)?, zero)?;
        let in_range = |at| code.compare(IntPredicate::ULT, at, words);
        code.iterate(self.thread, in_range, |at| {
            code.store(
                code.address(word, copy, at),
                code.load(word, code.address(word, buffer.address, at))?,
            )?;
            code.op(Op::Add, at, self.size)
        })?;
        let generic = |address| {
            code.cast(Op::AddrSpaceCast, address, code.context.ptr_type(AddressSpace::default()).into())
        };
        code.select(is_staged, generic(copy)?, generic(buffer.address)?)
    }
}
