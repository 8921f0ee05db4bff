//! A builder that knows a model's precision, and writes elementary functions.

use std::ops::Deref;

use psyforge_ir::{Accuracy, Builder, Expr, MathsOp, Stmt, Type, UnaryOp, Value};

/// A [`Builder`] that also knows elementary functions. Each works in the type of its operand.
///
/// `docs/reference/numbers.md` gives the error of each function, once it is expanded.
#[derive(Clone, Copy)]
pub struct Maths<'b> {
    builder: &'b Builder,
    real: Type,
    native: bool,
}

impl Deref for Maths<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.builder
    }
}

macro_rules! maths_methods {
    ($($method:ident => $op:ident,)*) => {$(
        #[doc = concat!("See [`MathsOp::", stringify!($op), "`].")]
        pub fn $method(&self, x: Value) -> Value {
            self.compute(x.ty(), Expr::Maths(MathsOp::$op, self.accuracy(x.ty()), x))
        }
    )*};
}

impl<'b> Maths<'b> {
    /// Maths for a model whose numbers have type `real`. `native` allows approximations in `f32`.
    pub fn new(builder: &'b Builder, real: Type, native: bool) -> Maths<'b> {
        Maths { builder, real, native }
    }

    /// The builder that receives the code.
    pub fn builder(&self) -> &'b Builder {
        self.builder
    }

    /// The type of the model's numbers.
    pub fn real(&self) -> Type {
        self.real
    }

    /// The nearest constant of the model's type.
    pub fn number(&self, x: f64) -> Value {
        Value::number(self.real, x)
    }

    /// The accuracy that operations on numbers of this type are allowed.
    pub fn accuracy(&self, ty: Type) -> Accuracy {
        if self.is_native(ty) { Accuracy::Native } else { Accuracy::Portable }
    }

    pub(crate) fn is_native(&self, ty: Type) -> bool {
        self.native && ty == Type::F32
    }

    maths_methods! {
        exp => Exp,
        log => Log,
        sin => Sin,
        cos => Cos,
        arcsin => Arcsin,
        arccos => Arccos,
        arctan => Arctan,
        sinh => Sinh,
        tanh => Tanh,
        coth => Coth,
        csch => Csch,
    }

    /// `x` to the power of `y`. A constant exponent of 0, 1, 2, 3, -1 or 0.5 expands to a few operations.
    pub fn pow(&self, x: Value, y: Value) -> Value {
        self.compute(x.ty(), Expr::Pow(self.accuracy(x.ty()), x, y))
    }

    /// The square root: correctly rounded, unless native maths is allowed.
    pub fn root(&self, x: Value) -> Value {
        self.unary(if self.is_native(x.ty()) { UnaryOp::NativeSqrt } else { UnaryOp::Sqrt }, x)
    }

    /// NumPy's `isclose`: `a` equals `b`, or `b` is finite and `|a - b| <= atol + rtol * |b|`.
    pub fn is_close(&self, a: Value, b: Value, rtol: f64, atol: f64) -> Value {
        let near = self.le(self.abs(self.sub(a, b)), self.add(atol, self.mul(rtol, self.abs(b))));
        self.or(self.and(near, self.is_finite(b)), self.eq(a, b))
    }

    /// Whether `x` is not a number.
    pub fn is_nan(&self, x: Value) -> Value {
        self.ne(x, x)
    }

    /// Whether `x` is neither infinite nor NaN.
    pub fn is_finite(&self, x: Value) -> Value {
        self.lt(self.abs(x), f64::INFINITY)
    }

    /// Writes a line with a label and values when the kernel gets here, for debugging.
    pub fn print(&self, label: &str, values: &[Value]) {
        self.emit(Stmt::Print(label.into(), values.to_vec()));
    }
}
