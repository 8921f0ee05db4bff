//! Modules of SPIR-V, and the check that comes before LLVM writes one.
//!
//! LLVM's back end for SPIR-V takes only part of LLVM IR. On the rest it gives up, or writes code that is
//! wrong or crashes a driver. So a module is held against a list of what is known to work.

use inkwell::module::Module;
use inkwell::types::AnyTypeEnum;
use inkwell::values::{AnyValue, BasicValueEnum, InstructionOpcode as Op, InstructionValue};
use psyforge_ir::kernel::Signature;

use crate::error::{Error, Result};

const OPCODES: &[Op] = {
    use Op::*;
    &[
        Add,
        Sub,
        Mul,
        UDiv,
        URem,
        And,
        Or,
        Xor,
        Shl,
        LShr,
        AShr,
        FAdd,
        FSub,
        FMul,
        FDiv,
        FNeg,
        ICmp,
        FCmp,
        Select,
        Trunc,
        ZExt,
        SExt,
        FPTrunc,
        FPExt,
        FPToSI,
        SIToFP,
        UIToFP,
        BitCast,
        AddrSpaceCast,
        Alloca,
        Load,
        Store,
        AtomicRMW,
        GetElementPtr,
        Br,
        Switch,
        Phi,
        Call,
        Return,
    ]
};
const INTRINSICS: [&str; 7] = ["fabs", "floor", "fma", "roundeven", "sqrt", "umax", "umin"];
const INTEGER_WIDTHS: [u32; 3] = [1, 32, 64];

/// A kernel as a module of SPIR-V.
///
/// Only [`spirv`](crate::spirv()) makes one, so it is never damaged, and its signature is that of its code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spirv {
    pub(crate) bytes: Vec<u8>,
    pub(crate) signature: Signature,
    pub(crate) uses_f64: bool,
}

impl Spirv {
    /// The module. Its one entry point is [`KERNEL_NAME`](crate::KERNEL_NAME).
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What a launch must supply.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Whether it needs a device that has `f64`.
    pub fn uses_f64(&self) -> bool {
        self.uses_f64
    }
}

/// Refuses a module that has anything which the back end is not known to take.
pub(crate) fn audit(module: &Module) -> Result<()> {
    let refuse =
        |what: &str| Err(Error::Llvm(format!("its back end for SPIR-V cannot take `{}`", what.trim())));
    for function in module.get_functions() {
        let name = function.get_name().to_string_lossy();
        let intrinsic = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
        if intrinsic.is_some_and(|intrinsic| !INTRINSICS.contains(&intrinsic)) {
            return refuse(&name);
        }
        let mut instructions = function.get_basic_block_iter().flat_map(|block| block.get_instructions());
        if let Some(instruction) = instructions.find(|&instruction| !is_supported(instruction)) {
            return refuse(&instruction.print_to_string().to_string());
        }
    }
    Ok(())
}

fn is_supported(instruction: InstructionValue) -> bool {
    let opcode = instruction.get_opcode();
    let is_plain = |ty: AnyTypeEnum| match ty {
        AnyTypeEnum::IntType(int) => INTEGER_WIDTHS.contains(&int.get_bit_width()),
        AnyTypeEnum::FloatType(float) => matches!(float.get_bit_width(), 32 | 64),
        other => other.is_pointer_type() || other.is_void_type(),
    };
    let is_good_operand = |operand: BasicValueEnum| match operand {
        // This would give 1 in place of -1.
        BasicValueEnum::IntValue(int) if opcode == Op::SIToFP && int.get_type().get_bit_width() == 1 => false,
        _ => is_plain(operand.as_any_value_enum().get_type()),
    };
    OPCODES.contains(&opcode)
        && is_plain(instruction.get_type())
        && instruction.get_operands().flatten().filter_map(|operand| operand.value()).all(is_good_operand)
}

#[cfg(test)]
mod tests {
    use inkwell::context::Context;
    use inkwell::memory_buffer::MemoryBuffer;

    use super::audit;

    fn audited(instruction: &str) -> Result<(), String> {
        let text =
            format!("define void @f(i1 %b, i64 %n, double %x, ptr %p) {{\n{instruction}\nret void\n}}\0");
        let (context, file) =
            (Context::create(), MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), ""));
        audit(&context.create_module_from_ir(file).unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn what_the_back_end_cannot_take_is_named() {
        assert_eq!(audited("%r = uitofp i1 %b to double"), Ok(()));
        for (instruction, culprit) in [
            ("%r = zext i64 %n to i128", "i128"),
            ("%r = trunc i64 %n to i33", "i33"),
            ("%r = sitofp i1 %b to double", "sitofp i1"),
            ("store <4 x float> zeroinitializer, ptr %p", "<4 x float>"),
            ("%r = load {i32, i32}, ptr %p", "{ i32, i32 }"),
            ("%r = call double @llvm.maximum.f64(double %x, double %x)", "llvm.maximum"),
            ("%r = frem double %x, %x", "frem"),
        ] {
            assert!(audited(instruction).unwrap_err().contains(culprit), "{instruction}");
        }
    }
}
