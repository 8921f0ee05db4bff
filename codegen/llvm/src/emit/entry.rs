//! A kernel's signature, and the code that unpacks its arguments. The crate's page has the layout.

use std::collections::HashMap;

use inkwell::IntPredicate;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::types::BasicMetadataTypeEnum;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use psyforge_ir::kernel::{
    AddressSpace, Binding, DataModel, Index, Input, Kernel, Member, ParameterId, Signature,
};
use psyforge_ir::passes::{LaneProgram, frame_bytes};
use psyforge_ir::{Program, Var};

use super::dialect::Dialect;
use super::instructions::{Code, Val, scalar_type};
use crate::error::Result;

/// The symbol of every kernel.
pub const KERNEL_NAME: &str = "psyforge_kernel";

/// In PTX, every array that a launch supplies must start at a multiple of this many bytes, in local memory too.
pub const PTX_ALIGNMENT: usize = 16;

/// The size of the frame of one group of lanes.
pub fn group_frame_bytes(lane_program: &LaneProgram) -> usize {
    frame_bytes(&lane_program.program) * lane_program.lanes
}

pub(super) struct Arguments<'ctx> {
    /// The group's frame.
    pub frame: Val<'ctx>,
    /// On a GPU, the work item's number within its group.
    pub lane: Option<Val<'ctx>>,
    pub buffers: Vec<BoundBuffer<'ctx>>,
    /// The variables that start with a value.
    pub inputs: Vec<(Var, Val<'ctx>)>,
}

#[derive(Clone, Copy)]
pub(super) struct BoundBuffer<'ctx> {
    pub address: Val<'ctx>,
    pub bytes: Val<'ctx>,
    /// The address is a multiple of this.
    pub alignment: u32,
}

pub(super) fn attribute(context: &Context, name: &str) -> Attribute {
    context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0)
}

/// For any function. `frame` says which parameter is the frame.
pub(super) fn add_attributes(context: &Context, function: FunctionValue, is_gpu: bool, frame: Option<usize>) {
    let for_target = match is_gpu {
        true => attribute(context, "convergent"),
        false => context.create_string_attribute("probe-stack", "inline-asm"),
    };
    for attribute in [attribute(context, "nounwind"), attribute(context, "noinline"), for_target] {
        function.add_attribute(AttributeLoc::Function, attribute);
    }
    if let Some(frame) = frame {
        function.add_attribute(AttributeLoc::Param(frame as u32), attribute(context, "noalias"));
    }
}

/// Opens the kernel for a processor.
pub(super) fn for_processor<'a, 'ctx>(
    context: &'ctx Context,
    module: &'a Module<'ctx>,
    program: &Program,
) -> Result<(Code<'a, 'ctx>, Arguments<'ctx>)> {
    let ty = context.void_type().fn_type(&[context.ptr_type(Default::default()).into(); 2], false);
    let code = Code::new(context, module, module.add_function(KERNEL_NAME, ty, None))?;
    add_attributes(context, code.function, false, Some(0));

    let parameters = code.function.get_params();
    let (frame, table, word) = (parameters[0], parameters[1], code.int_type(64));
    let field = |ty, number: u64| code.load(ty, code.address(word, table, code.int(64, number)));
    let buffers = (0..program.buffers.len() as u64).map(|buffer| {
        Ok(BoundBuffer {
            address: field(table.get_type(), 2 * buffer)?,
            bytes: field(word, 2 * buffer + 1)?,
            alignment: 4,
        })
    });
    let buffers = buffers.collect::<Result<_>>()?;
    Ok((code, Arguments { frame, lane: None, buffers, inputs: Vec::new() }))
}

/// Opens the kernel for a GPU.
pub(super) fn for_gpu<'a, 'ctx>(
    context: &'ctx Context,
    module: &'a Module<'ctx>,
    kernel: &Kernel,
    dialect: Dialect,
) -> Result<(Code<'a, 'ctx>, Arguments<'ctx>)> {
    let signature = kernel.signature();
    let types = signature.flatten().map(|(.., model)| match model {
        DataModel::Scalar(ty) => scalar_type(context, ty).into(),
        DataModel::Pointer(space) => dialect.pointer_argument(context, space).into(),
        _ => unreachable!("a kernel form holds only scalars and pointers"),
    });
    let ty = context.void_type().fn_type(&types.collect::<Vec<BasicMetadataTypeEnum>>(), false);
    let code = Code::new(context, module, module.add_function(KERNEL_NAME, ty, None))?;
    let is_frames = |(id, member, _)| Some(id) == signature.frames() && member == Member::Data;
    add_attributes(context, code.function, true, signature.flatten().position(is_frames));
    if let (Dialect::Ptx, Some(frames)) = (dialect, signature.flatten().position(is_frames)) {
        // Knowing how the frames are aligned, LLVM joins neighbouring loads and stores.
        let align =
            context.create_enum_attribute(Attribute::get_named_enum_kind_id("align"), PTX_ALIGNMENT as u64);
        code.function.add_attribute(AttributeLoc::Param(frames as u32), align);
    }
    dialect.mark_kernel(&code, signature);

    let members = signature.flatten().map(|(id, member, _)| (id, member)).zip(code.function.get_params());
    let launch = Launch { code: &code, dialect, signature, members: members.collect() };
    let input = |&(var, input): &(Var, Input)| match input {
        Input::Index(index, dimension) => Ok((var, dialect.index(&code, signature, index, dimension)?)),
        Input::Member(parameter, member) => Ok((var, launch.members[&(parameter, member)])),
    };
    let [group, lane] = dialect.group_and_lane(&code, signature)?;
    let frame = match signature.frames() {
        Some(frames) => {
            let offset = code.op_with(Op::Mul, group, signature.group_frame_bytes() as u64)?;
            code.address(code.int_type(8), launch.data(frames)?.address, offset)
        }
        None => dialect.pointer(context, AddressSpace::Global).const_zero(),
    };
    let buffers = kernel.bindings().iter().map(|&binding| launch.bind(binding)).collect::<Result<_>>()?;
    let inputs = kernel.inputs().iter().map(input).collect::<Result<_>>()?;
    Ok((code, Arguments { frame, lane: Some(lane), buffers, inputs }))
}

/// The flattened arguments of a GPU's kernel.
struct Launch<'a, 'ctx> {
    code: &'a Code<'a, 'ctx>,
    dialect: Dialect,
    signature: &'a Signature,
    members: HashMap<(ParameterId, Member), Val<'ctx>>,
}

impl<'ctx> Launch<'_, 'ctx> {
    fn data(&self, array: ParameterId) -> Result<BoundBuffer<'ctx>> {
        let (code, member) = (self.code, |member| self.members[&(array, member)]);
        let bytes = code.op(Op::Mul, member(Member::ItemCount), member(Member::ItemSize))?;
        Ok(BoundBuffer {
            address: self.dialect.unpack_pointer(code, member(Member::Data)),
            bytes: code.op_with(Op::And, code.op_with(Op::Add, bytes, 7)?, !7)?,
            alignment: if self.dialect == Dialect::Ptx { PTX_ALIGNMENT as u32 } else { 4 },
        })
    }

    fn bind(&self, binding: Binding) -> Result<BoundBuffer<'ctx>> {
        let (original, local, offset) = match binding {
            Binding::Data(array) => return self.data(array),
            Binding::Part(array) => {
                let (code, whole) = (self.code, self.data(array)?);
                let bytes = code.int(64, self.signature.parameters()[array.0].min_bytes as u64);
                let group = code.resize(self.dialect.index(code, self.signature, Index::GroupId, 0)?, 64)?;
                let address = code.address(code.int_type(8), whole.address, code.op(Op::Mul, group, bytes)?);
                return Ok(BoundBuffer { address, bytes, ..whole });
            }
            Binding::Copied { original, local, offset } => (self.data(original)?, self.data(local)?, offset),
        };
        let code = self.code;
        let start = code.op_with(Op::Mul, code.resize(self.members[&(offset, Member::Value)], 64)?, 8)?;
        let fits = code.compare(IntPredicate::ULE, code.op(Op::Add, start, original.bytes)?, local.bytes)?;
        let copy = code.address(code.int_type(8), local.address, code.select(fits, start, code.int(64, 0))?);
        let generic = self.dialect.pointer(code.context, AddressSpace::Generic);
        let [copy, whole] =
            [copy, original.address].map(|address| code.cast(Op::AddrSpaceCast, address, generic));
        Ok(BoundBuffer { address: code.select(fits, copy?, whole?)?, alignment: 8, ..original })
    }
}
