//! Types, constants and values.

use crate::op::named_enum;

named_enum! {
    /// The type of a value. Integers wrap, and are unsigned unless an operation says otherwise.
    Type {
        /// True or false. Never stored in a buffer.
        Bool = "bool",
        /// A 32-bit integer.
        I32 = "i32",
        /// A 64-bit integer.
        I64 = "i64",
        /// An IEEE 754 single.
        F32 = "f32",
        /// An IEEE 754 double.
        F64 = "f64",
    }
}

impl Type {
    /// The bytes that one element takes in memory, which is also its alignment.
    pub fn bytes(self) -> usize {
        match self {
            Type::Bool | Type::I32 | Type::F32 => 4,
            Type::I64 | Type::F64 => 8,
        }
    }

    /// The number of significant bits.
    pub fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 => 64,
        }
    }

    /// Whether this is `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// Whether this is `i32` or `i64`.
    pub fn is_int(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    pub(crate) fn all_ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

/// A typed bit pattern. Two constants are equal when their bits are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Const {
    ty: Type,
    bits: u64,
}

impl Const {
    /// The constant with the low bits of `bits`.
    pub fn from_bits(ty: Type, bits: u64) -> Const {
        Const { ty, bits: bits & ty.all_ones() }
    }

    /// The nearest constant to `number`. Negative integers are two's complement.
    pub fn from_f64(ty: Type, number: f64) -> Const {
        let bits = match ty {
            Type::Bool => u64::from(number != 0.0),
            Type::I32 | Type::I64 if number < 0.0 => number as i64 as u64,
            Type::I32 | Type::I64 => number as u64,
            Type::F32 => u64::from((number as f32).to_bits()),
            Type::F64 => number.to_bits(),
        };
        Const::from_bits(ty, bits)
    }

    /// The constant's type.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// The bits, zero-extended.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The number that the constant stands for; integers read as unsigned.
    pub fn to_f64(self) -> f64 {
        match self.ty {
            Type::Bool | Type::I32 | Type::I64 => self.bits as f64,
            Type::F32 => f64::from(f32::from_bits(self.bits as u32)),
            Type::F64 => f64::from_bits(self.bits),
        }
    }
}

/// A value that is defined once, and is visible until the end of the block that defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Temp {
    /// Below [`Program::temps`](crate::Program::temps).
    pub id: u32,
    /// The type of the value.
    pub ty: Type,
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// Known at compile time.
    Const(Const),
    /// Computed by an earlier statement.
    Temp(Temp),
}

impl Value {
    /// The nearest constant of type `ty` to `number`.
    pub fn number(ty: Type, number: f64) -> Value {
        Value::Const(Const::from_f64(ty, number))
    }

    /// The constant of type `ty` with these bits.
    pub fn from_bits(ty: Type, bits: u64) -> Value {
        Value::Const(Const::from_bits(ty, bits))
    }

    /// The value's type.
    pub fn ty(self) -> Type {
        match self {
            Value::Const(constant) => constant.ty,
            Value::Temp(temp) => temp.ty,
        }
    }

    /// The constant, if the value is one.
    pub fn as_const(self) -> Option<Const> {
        match self {
            Value::Const(constant) => Some(constant),
            Value::Temp(_) => None,
        }
    }

    /// The truth of a constant condition.
    pub fn as_bool(self) -> Option<bool> {
        self.as_const().map(|constant| constant.bits != 0)
    }
}

impl From<Const> for Value {
    fn from(constant: Const) -> Value {
        Value::Const(constant)
    }
}

impl From<Temp> for Value {
    fn from(temp: Temp) -> Value {
        Value::Temp(temp)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value::from_bits(Type::Bool, truth.into())
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Value {
        Value::from_bits(Type::I32, number.into())
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Value {
        Value::from_bits(Type::I64, number)
    }
}
