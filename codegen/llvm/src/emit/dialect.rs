//! How each kind of GPU spells address spaces, indices, barriers and its own instructions.

use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::llvm_sys::core::{LLVMGlobalSetMetadata, LLVMMDNodeInContext2, LLVMValueAsMetadata};
use inkwell::module::Linkage;
use inkwell::types::{BasicMetadataTypeEnum, BasicType, FunctionType};
use inkwell::values::{
    AsValueRef, BasicMetadataValueEnum, CallSiteValue, FunctionValue, InstructionOpcode as Op,
};
use inkwell::{AddressSpace as Number, IntPredicate};
use psyforge_ir::UnaryOp;
use psyforge_ir::kernel::{AddressSpace, Index, Signature};

use super::entry::{PTX_ALIGNMENT, attribute};
use super::instructions::{Code, Ty, Val, returned};
use crate::error::{Error, Result};

// LLVM's calling conventions.
const PTX_KERNEL: u32 = 71;
const SPIR_FUNCTION: u32 = 75;
const SPIR_KERNEL: u32 = 76;
/// These leave each thread 128 registers.
const RESIDENT_THREADS: usize = 512;
/// OpenCL's `CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE`.
const FENCE_ALL: u64 = 3;

/// The language that a GPU takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
    Ptx,
    Spirv,
}

impl Dialect {
    pub(super) fn pointer(self, context: &Context, space: AddressSpace) -> Ty<'_> {
        let number: u16 = match (self, space) {
            (_, AddressSpace::Private) | (Dialect::Ptx, AddressSpace::Generic) => 0,
            // A launch cannot supply PTX's constant memory.
            (_, AddressSpace::Global) | (Dialect::Ptx, AddressSpace::Constant) => 1,
            (Dialect::Spirv, AddressSpace::Constant) => 2,
            (_, AddressSpace::Local) => 3,
            (Dialect::Spirv, AddressSpace::Generic) => 4,
        };
        context.ptr_type(Number::from(number)).into()
    }

    /// The type of the argument for a pointer. PTX has one local memory, and takes an offset into it.
    pub(super) fn pointer_argument(self, context: &Context, space: AddressSpace) -> Ty<'_> {
        match (self, space) {
            (Dialect::Ptx, AddressSpace::Local) => context.i64_type().into(),
            _ => self.pointer(context, space),
        }
    }

    /// The pointer that such an argument stands for.
    pub(super) fn unpack_pointer<'ctx>(self, code: &Code<'_, 'ctx>, argument: Val<'ctx>) -> Val<'ctx> {
        if argument.is_pointer_value() {
            return argument;
        }
        let memory = code.module.get_global("local_memory").unwrap_or_else(|| {
            let space =
                self.pointer(code.context, AddressSpace::Local).into_pointer_type().get_address_space();
            let memory =
                code.module.add_global(code.context.i8_type().array_type(0), Some(space), "local_memory");
            memory.set_linkage(Linkage::External);
            memory.set_alignment(PTX_ALIGNMENT as u32);
            memory
        });
        code.address(code.int_type(8), memory.as_pointer_value().into(), argument)
    }

    pub(super) fn mark_kernel(self, code: &Code, signature: &Signature) {
        let Code { context, function, .. } = *code;
        function.set_call_conventions(if self == Dialect::Ptx { PTX_KERNEL } else { SPIR_KERNEL });
        match (self, signature.lanes()) {
            // Told how many threads a multiprocessor is to hold, the assembler spends the registers that leaves on early loads.
            (Dialect::Ptx, _) => {
                if let Some(groups) = signature.groups() {
                    let resident = if groups.meeting > 1 { groups.items } else { RESIDENT_THREADS };
                    for (name, number) in
                        [("nvvm.maxntid", groups.items), ("nvvm.minctasm", (resident / groups.items).max(1))]
                    {
                        function.add_attribute(
                            AttributeLoc::Function,
                            context.create_string_attribute(name, &number.to_string()),
                        );
                    }
                }
            }
            (Dialect::Spirv, 1) if !signature.is_scalar() => {}
            // Intel's compiler for processors takes this to mean that it should not vectorise across work
            // items. For a single run, that would take most of its time for nothing.
            (Dialect::Spirv, 1) => {
                let vector = context.f32_type().vec_type(4).get_poison().into();
                annotate(context, function, "vec_type_hint", &[vector, code.int(32, 0)]);
            }
            (Dialect::Spirv, lanes) => {
                annotate(context, function, "intel_reqd_sub_group_size", &[code.int(32, lanes as u64)]);
            }
        }
    }

    /// The calling convention of a function that is not a kernel.
    pub(super) fn convention(self) -> u32 {
        if self == Dialect::Spirv { SPIR_FUNCTION } else { 0 }
    }

    /// An index as an `i32`. Both dialects number the fastest dimension 0, where the IR has it last.
    pub(super) fn index<'ctx>(
        self,
        code: &Code<'_, 'ctx>,
        signature: &Signature,
        index: Index,
        dimension: usize,
    ) -> Result<Val<'ctx>> {
        let axis = signature.dimensions() - 1 - dimension;
        if self == Dialect::Spirv {
            let name = match index {
                Index::GlobalId => "get_global_id",
                Index::GlobalSize => "get_global_size",
                Index::LocalId => "get_local_id",
                Index::LocalSize => "get_local_size",
                Index::GroupId => "get_group_id",
                Index::GroupCount => "get_num_groups",
            };
            return code.resize(opencl(code, name, code.int_type(64), &[code.int(32, axis as u64)])?, 32);
        }
        let register = |name| {
            returned(code.call(
                &format!("llvm.nvvm.read.ptx.sreg.{name}.{}", ["x", "y", "z"][axis]),
                &[],
                &[],
            )?)
        };
        match index {
            Index::GlobalId => {
                code.op(Op::Add, code.op(Op::Mul, register("ctaid")?, register("ntid")?)?, register("tid")?)
            }
            Index::GlobalSize => code.op(Op::Mul, register("nctaid")?, register("ntid")?),
            Index::LocalId => register("tid"),
            Index::LocalSize => register("ntid"),
            Index::GroupId => register("ctaid"),
            Index::GroupCount => register("nctaid"),
        }
    }

    /// The number of the work item's sub-group in the grid, and of its lane in that, each as an `i64`.
    pub(super) fn group_and_lane<'ctx>(
        self,
        code: &Code<'_, 'ctx>,
        signature: &Signature,
    ) -> Result<[Val<'ctx>; 2]> {
        let index = |index, dimension| self.index(code, signature, index, dimension);
        let lanes = signature.lanes() as u64;
        let (group, lane) = if self == Dialect::Spirv && lanes > 1 {
            // SYCL does not say which work items form a sub-group, so ask.
            let ask = |name| opencl(code, name, code.int_type(32), &[]);
            let earlier = code.op(Op::Mul, index(Index::GroupId, 0)?, ask("get_num_sub_groups")?)?;
            (code.op(Op::Add, earlier, ask("get_sub_group_id")?)?, ask("get_sub_group_local_id")?)
        } else {
            let mut id = index(Index::GlobalId, 0)?;
            for dimension in 1..signature.dimensions() {
                let scaled = code.op(Op::Mul, id, index(Index::GlobalSize, dimension)?)?;
                id = code.op(Op::Add, scaled, index(Index::GlobalId, dimension)?)?;
            }
            (code.op_with(Op::UDiv, id, lanes)?, code.op_with(Op::URem, id, lanes)?)
        };
        Ok([code.resize(group, 64)?, code.resize(lane, 64)?])
    }

    /// Waits for the work items of so many work-groups.
    pub(super) fn barrier(self, code: &Code, groups: usize) -> Result<()> {
        match self {
            Dialect::Ptx if groups > 1 => grid_barrier(code, groups),
            Dialect::Ptx => {
                code.call("llvm.nvvm.barrier.cta.sync.aligned.all", &[], &[code.int(32, 0)]).map(drop)
            }
            Dialect::Spirv if groups > 1 => {
                Err(Error::UnsupportedTarget("SPIR-V has no barrier across work-groups".into()))
            }
            Dialect::Spirv => {
                let ty = code.context.void_type().fn_type(&[code.int_type(32).into()], false);
                call_opencl(code, "barrier", ty, &[code.int(32, FENCE_ALL)]).map(drop)
            }
        }
    }

    /// In how many lanes of the sub-group something holds.
    pub(super) fn count<'ctx>(self, code: &Code<'_, 'ctx>, truth: Val<'ctx>) -> Result<Val<'ctx>> {
        match self {
            Dialect::Ptx => {
                let votes = code.call("llvm.nvvm.vote.ballot.sync", &[], &[code.int(32, u64::MAX), truth])?;
                code.apply("llvm.ctpop", &[returned(votes)?])
            }
            Dialect::Spirv => {
                opencl(code, "sub_group_reduce_add", code.int_type(32), &[code.resize(truth, 32)?])
            }
        }
    }

    /// A condition on which all lanes agree, in a form that says so. All lanes must get here together.
    ///
    /// Intel's compiler for processors cannot tell, and would mask every value in a loop that it controls.
    pub(super) fn unanimous<'ctx>(self, code: &Code<'_, 'ctx>, truth: Val<'ctx>) -> Result<Val<'ctx>> {
        if self == Dialect::Ptx {
            return Ok(truth);
        }
        let args = [code.resize(truth, 32)?, code.int(32, 0)];
        code.compare_with(IntPredicate::NE, opencl(code, "sub_group_broadcast", code.int_type(32), &args)?, 0)
    }

    /// The device's own instruction for one of the `Native` operations.
    pub(super) fn approximate<'ctx>(
        self,
        code: &Code<'_, 'ctx>,
        op: UnaryOp,
        a: Val<'ctx>,
    ) -> Result<Val<'ctx>> {
        let instruction = match op {
            UnaryOp::NativeRecip if self == Dialect::Spirv => {
                return code.op(Op::FDiv, code.context.f32_type().const_float(1.0).into(), a);
            }
            // OpenCL's `native_` functions have no bound on their error, so these are its plain ones.
            _ if self == Dialect::Spirv => {
                return opencl(code, op.name().trim_start_matches("native_"), a.get_type(), &[a]);
            }
            UnaryOp::NativeExp2 => "ex2",
            UnaryOp::NativeLog2 => "lg2",
            UnaryOp::NativeSin => "sin",
            UnaryOp::NativeCos => "cos",
            UnaryOp::NativeSqrt => "sqrt",
            _ => "rcp",
        };
        // The intrinsics for these change names between LLVM versions.
        inline_ptx(code, &format!("{instruction}.approx.ftz.f32 $0, $1;"), "=f,f", a)
    }
}

/// Brings the threads of a warp together after a branch.
///
/// NVIDIA's assembler should do that by itself. But in CUDA 13.0 it fails to if the branch ends at the head of a loop that
/// starts with the same branch, and part of a warp then passes a barrier for all of it.
pub(super) fn rejoin_warp(code: &Code) -> Result<()> {
    code.call("llvm.nvvm.bar.warp.sync", &[], &[code.int(32, u64::MAX)]).map(drop)
}

/// The first thread of each block counts its arrival, and waits until the count reaches the next multiple of the number of
/// `blocks`, a power of two. All blocks must be running at once, and no other launch of the module. It needs compute
/// capability 7.0.
fn grid_barrier(code: &Code, blocks: usize) -> Result<()> {
    let word = code.int_type(32);
    let arrivals = code.module.get_global("arrivals").unwrap_or_else(|| {
        let space =
            Dialect::Ptx.pointer(code.context, AddressSpace::Global).into_pointer_type().get_address_space();
        let arrivals = code.module.add_global(word, Some(space), "arrivals");
        arrivals.set_initializer(&word.const_zero());
        arrivals
    });
    // The release and the acquire pass on, and take in, what the whole block stores before and loads after.
    let text = format!(
        "{{ .reg .pred waits; .reg .b32 last, count; \
        mov.u32 count, %tid.x; setp.ne.u32 waits, count, 0; @waits bra DONE; \
        atom.add.release.gpu.global.u32 last, [$0], 1; or.b32 last, last, {}; \
        WAIT: ld.acquire.gpu.global.u32 count, [$0]; sub.u32 count, count, last; setp.le.s32 waits, count, 0; @waits bra WAIT; \
        DONE: }}",
        blocks - 1
    );
    let arrivals = arrivals.as_pointer_value();
    let ty = code.context.void_type().fn_type(&[arrivals.get_type().into()], false);
    let meet = code.context.create_inline_asm(ty, text, "l,~{memory}".into(), true, false, None, false);
    Dialect::Ptx.barrier(code, 1)?;
    code.builder.build_indirect_call(ty, meet, &[arrivals.into()], "")?;
    Dialect::Ptx.barrier(code, 1)
}

/// Attaches constants to a function. inkwell would unwrap a node that holds only one, and LLVM then crash.
#[allow(unsafe_code)]
fn annotate(context: &Context, function: FunctionValue, name: &str, constants: &[Val]) {
    // SAFETY: the function and the constants are live and of this context, and the node copies the list.
    unsafe {
        let mut parts: Vec<_> =
            constants.iter().map(|part| LLVMValueAsMetadata(part.as_value_ref())).collect();
        let node = LLVMMDNodeInContext2(context.raw(), parts.as_mut_ptr(), parts.len());
        LLVMGlobalSetMetadata(function.as_value_ref(), context.get_kind_id(name), node);
    }
}

pub(super) fn inline_ptx<'ctx>(
    code: &Code<'_, 'ctx>,
    text: &str,
    constraints: &str,
    a: Val<'ctx>,
) -> Result<Val<'ctx>> {
    let ty = a.get_type().fn_type(&[a.get_type().into()], false);
    let asm = code.context.create_inline_asm(ty, text.into(), constraints.into(), false, false, None, false);
    returned(code.builder.build_indirect_call(ty, asm, &[a.into()], "")?)
}

/// Calls one of OpenCL's built-in functions, which LLVM turns into an instruction of SPIR-V.
pub(super) fn opencl<'ctx>(
    code: &Code<'_, 'ctx>,
    name: &str,
    result: Ty<'ctx>,
    args: &[Val<'ctx>],
) -> Result<Val<'ctx>> {
    let types: Vec<BasicMetadataTypeEnum> = args.iter().map(|arg| arg.get_type().into()).collect();
    returned(call_opencl(code, name, result.fn_type(&types, false), args)?)
}

fn call_opencl<'ctx>(
    code: &Code<'_, 'ctx>,
    name: &str,
    ty: FunctionType<'ctx>,
    args: &[Val<'ctx>],
) -> Result<CallSiteValue<'ctx>> {
    let symbol = mangle(name, args)?;
    let function = code.module.get_function(&symbol).unwrap_or_else(|| {
        let function = code.module.add_function(&symbol, ty, None);
        function.set_call_conventions(SPIR_FUNCTION);
        function.add_attribute(AttributeLoc::Function, attribute(code.context, "convergent"));
        function
    });
    let args: Vec<BasicMetadataValueEnum> = args.iter().map(|&arg| arg.into()).collect();
    let call = code.builder.build_call(function, &args, "")?;
    call.set_call_convention(SPIR_FUNCTION);
    Ok(call)
}

/// The C++ symbol of a function whose integers are unsigned.
fn mangle(name: &str, args: &[Val]) -> Result<String> {
    let letter = |arg: &Val| match arg {
        Val::IntValue(int) => Ok(if int.get_type().get_bit_width() == 64 { 'm' } else { 'j' }),
        Val::FloatValue(float) if float.get_type().get_bit_width() == 32 => Ok('f'),
        _ => Err(Error::Llvm(format!("{name} takes no {}", arg.get_type()))),
    };
    let letters: String = args.iter().map(letter).collect::<Result<_>>()?;
    Ok(format!("_Z{}{name}{}", name.len(), if args.is_empty() { "v" } else { &letters }))
}
