//! The builder's arithmetic.

use crate::{BinaryOp, Builder, CastOp, Expr, Type, UnaryOp, Value};

/// A value, or a literal that takes its type from the operands beside it.
pub trait Operand: Copy {
    /// The type, if the operand has one of its own.
    fn own_type(self) -> Option<Type> {
        None
    }

    /// The operand as a value. A literal gets the type `ty`.
    fn typed(self, ty: Type) -> Value;
}

impl Operand for Value {
    fn own_type(self) -> Option<Type> {
        Some(self.ty())
    }

    fn typed(self, _: Type) -> Value {
        self
    }
}

impl Operand for bool {
    fn own_type(self) -> Option<Type> {
        Some(Type::Bool)
    }

    fn typed(self, _: Type) -> Value {
        self.into()
    }
}

impl Operand for f64 {
    fn typed(self, ty: Type) -> Value {
        Value::number(ty, self)
    }
}

macro_rules! integer_operands {
    ($($int:ty),*) => {$(
        impl Operand for $int {
            fn typed(self, ty: Type) -> Value {
                if ty.is_float() { Value::number(ty, self as f64) } else { Value::from_bits(ty, self as u64) }
            }
        }
    )*};
}
integer_operands!(i32, u32, u64, usize);

/// The type that operands share. Literals alone count as `i32`.
fn common_type<const N: usize>(types: [Option<Type>; N]) -> Type {
    types.into_iter().flatten().next().unwrap_or(Type::I32)
}

macro_rules! unary_methods {
    ($($method:ident => $op:ident,)*) => {$(
        #[doc = concat!("See [`UnaryOp::", stringify!($op), "`].")]
        pub fn $method(&self, a: Value) -> Value {
            self.unary(UnaryOp::$op, a)
        }
    )*};
}

macro_rules! binary_methods {
    ($($method:ident => $op:ident,)*) => {$(
        #[doc = concat!("See [`BinaryOp::", stringify!($op), "`].")]
        pub fn $method(&self, a: impl Operand, b: impl Operand) -> Value {
            self.binary(BinaryOp::$op, a, b)
        }
    )*};
}

macro_rules! cast_methods {
    ($($method:ident => $op:ident,)*) => {$(
        #[doc = concat!("See [`CastOp::", stringify!($op), "`].")]
        pub fn $method(&self, a: Value, to: Type) -> Value {
            self.compute(to, Expr::Cast(CastOp::$op, a))
        }
    )*};
}

impl Builder {
    unary_methods! {
        neg => Neg,
        abs => Abs,
        sqrt => Sqrt,
        floor => Floor,
        round => Round,
        not => Not,
    }

    binary_methods! {
        add => Add,
        sub => Sub,
        mul => Mul,
        div => Div,
        mul_high => MulHigh,
        min => Min,
        max => Max,
        and => And,
        or => Or,
        xor => Xor,
        shl => Shl,
        shr => Shr,
        shr_signed => ShrSigned,
        eq => Eq,
        ne => Ne,
        lt => Lt,
        le => Le,
        lt_signed => LtSigned,
    }

    cast_methods! {
        convert => Convert,
        convert_signed => FromSigned,
        to_signed => ToSigned,
        bitcast => Bitcast,
    }

    /// Applies any unary operation.
    pub fn unary(&self, op: UnaryOp, a: Value) -> Value {
        self.compute(a.ty(), Expr::Unary(op, a))
    }

    /// Applies any binary operation.
    pub fn binary(&self, op: BinaryOp, a: impl Operand, b: impl Operand) -> Value {
        let ty = common_type([a.own_type(), b.own_type()]);
        let result = if op.is_comparison() { Type::Bool } else { ty };
        self.compute(result, Expr::Binary(op, a.typed(ty), b.typed(ty)))
    }

    /// Greater. False with a NaN.
    pub fn gt(&self, a: impl Operand, b: impl Operand) -> Value {
        self.lt(b, a)
    }

    /// Greater or equal. False with a NaN.
    pub fn ge(&self, a: impl Operand, b: impl Operand) -> Value {
        self.le(b, a)
    }

    /// The quotient and the remainder of two integers.
    pub fn div_rem(&self, a: Value, b: impl Operand) -> (Value, Value) {
        let quotient = self.div(a, b);
        (quotient, self.sub(a, self.mul(quotient, b)))
    }

    /// `a * b + c` on floats, rounded once.
    pub fn fma(&self, a: impl Operand, b: impl Operand, c: impl Operand) -> Value {
        let ty = common_type([a.own_type(), b.own_type(), c.own_type()]);
        self.compute(ty, Expr::Fma(a.typed(ty), b.typed(ty), c.typed(ty)))
    }

    /// `a` if the condition holds, else `b`.
    pub fn select(&self, condition: Value, a: impl Operand, b: impl Operand) -> Value {
        let ty = common_type([a.own_type(), b.own_type()]);
        self.compute(ty, Expr::Select(condition, a.typed(ty), b.typed(ty)))
    }
}
