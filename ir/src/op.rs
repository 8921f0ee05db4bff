//! The operations, each declared once with its name and its typing rule.

use crate::Type;

/// Declares an enum whose variants have a name in the text form.
macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[$name] = &[$($name::$variant,)*];

            /// The name in the text form.
            pub fn name(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)*
                }
            }

            /// The variant with this name.
            pub fn from_name(name: &str) -> Option<$name> {
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    /// An operation whose result has the type of its one operand.
    ///
    /// The `Native` ones are a device's own `f32` approximations, so their bits differ between
    /// devices. All others are exact or correctly rounded.
    UnaryOp {
        /// Flips the sign of a float.
        Neg = "neg",
        /// Clears the sign of a float.
        Abs = "abs",
        /// The square root.
        Sqrt = "sqrt",
        /// Rounds a float down to a whole number.
        Floor = "floor",
        /// Rounds a float to the nearest whole number, ties to even.
        Round = "round",
        /// Flips every bit of an integer or a bool.
        Not = "not",
        /// About 2 to the power of the operand.
        NativeExp2 = "native_exp2",
        /// About the base-2 logarithm.
        NativeLog2 = "native_log2",
        /// About the sine.
        NativeSin = "native_sin",
        /// About the cosine.
        NativeCos = "native_cos",
        /// About the square root.
        NativeSqrt = "native_sqrt",
        /// About the reciprocal.
        NativeRecip = "native_recip",
    }
}

impl UnaryOp {
    /// Whether this is a device's own approximation.
    pub fn is_native(self) -> bool {
        use UnaryOp::*;
        matches!(self, NativeExp2 | NativeLog2 | NativeSin | NativeCos | NativeSqrt | NativeRecip)
    }

    /// Whether the operation is defined on `ty`.
    pub fn accepts(self, ty: Type) -> bool {
        match self {
            UnaryOp::Not => !ty.is_float(),
            _ if self.is_native() => ty == Type::F32,
            _ => ty.is_float(),
        }
    }
}

named_enum! {
    /// An operation on two operands of one type. None traps.
    BinaryOp {
        /// The sum.
        Add = "add",
        /// The difference.
        Sub = "sub",
        /// The product.
        Mul = "mul",
        /// The quotient. An integer divisor of 0 counts as 1.
        Div = "div",
        /// The high half of the double-width product of two integers.
        MulHigh = "mul_high",
        /// The first operand if it is less than the second, else the second; so NaN wins only there.
        Min = "min",
        /// The first operand if it is greater than the second, else the second.
        Max = "max",
        /// Bitwise and.
        And = "and",
        /// Bitwise or.
        Or = "or",
        /// Bitwise exclusive or.
        Xor = "xor",
        /// Shifts left. Every shift takes its distance modulo the width.
        Shl = "shl",
        /// Shifts right, bringing in zeros.
        Shr = "shr",
        /// Shifts right, copying the sign bit.
        ShrSigned = "shr_signed",
        /// Equal. False with a NaN.
        Eq = "eq",
        /// Not equal. True with a NaN.
        Ne = "ne",
        /// Less. False with a NaN.
        Lt = "lt",
        /// Less or equal. False with a NaN.
        Le = "le",
        /// Less, reading integers as two's complement.
        LtSigned = "lt_signed",
    }
}

impl BinaryOp {
    /// Whether the result is a bool, whatever the operands are.
    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Eq | Ne | Lt | Le | LtSigned)
    }

    /// Whether the operation is defined on `ty`.
    pub fn accepts(self, ty: Type) -> bool {
        use BinaryOp::*;
        match self {
            Add | Sub | Mul | Div | Min | Max | Eq | Ne | Lt | Le => ty != Type::Bool,
            And | Or | Xor => !ty.is_float(),
            MulHigh | Shl | Shr | ShrSigned | LtSigned => ty.is_int(),
        }
    }
}

named_enum! {
    /// A change of type.
    CastOp {
        /// Keeps the number: between floats, between integers (dropping high bits), from an integer
        /// to a float, or from a bool to 0 or 1.
        Convert = "convert",
        /// From a two's complement integer to a float.
        FromSigned = "from_signed",
        /// From a float to a two's complement integer, towards zero. Saturates, and NaN gives 0.
        ToSigned = "to_signed",
        /// Keeps the bits, between an integer and a float of one width.
        Bitcast = "bitcast",
    }
}

impl CastOp {
    /// Whether the cast is defined between these types.
    pub fn accepts(self, from: Type, to: Type) -> bool {
        match self {
            CastOp::Convert => from != to && (to.is_float() || to.is_int() && !from.is_float()),
            CastOp::FromSigned => from.is_int() && to.is_float(),
            CastOp::ToSigned => from.is_float() && to.is_int(),
            CastOp::Bitcast => from != to && from.bits() == to.bits(),
        }
    }
}

named_enum! {
    /// An elementary function of one float. It treats infinities, zeros and NaN as C99 does.
    MathsOp {
        /// `e` to the power of the operand.
        Exp = "exp",
        /// The natural logarithm.
        Log = "log",
        /// The sine of an angle in radians.
        Sin = "sin",
        /// The cosine of an angle in radians.
        Cos = "cos",
        /// The angle from -π/2 to π/2 that has this sine.
        Arcsin = "arcsin",
        /// The angle from 0 to π that has this cosine.
        Arccos = "arccos",
        /// The angle from -π/2 to π/2 that has this tangent.
        Arctan = "arctan",
        /// The hyperbolic sine.
        Sinh = "sinh",
        /// The hyperbolic tangent.
        Tanh = "tanh",
        /// The hyperbolic cotangent.
        Coth = "coth",
        /// The hyperbolic cosecant.
        Csch = "csch",
    }
}

/// How close the expansion of a high-level operation must come to the true value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accuracy {
    /// Within 4 ulp, and with the same bits on every device.
    Portable,
    /// In `f32`, the device's own approximations may be used. In `f64` this is the same as `Portable`.
    Native,
}
