//! Numbers in a kernel, with operators, so that formulas read as they do on paper.

use std::ops::{Add, Div, Mul, Neg, Sub};

use psyforge_builtins::Maths;
use psyforge_ir::{Operand, Type, Value, Var};

/// An `f64` in a kernel. Each operation on it appends a statement.
#[derive(Clone, Copy)]
pub(super) struct Real<'a> {
    pub m: Maths<'a>,
    pub value: Value,
}

impl Operand for Real<'_> {
    fn own_type(self) -> Option<Type> {
        Some(Type::F64)
    }

    fn typed(self, _: Type) -> Value {
        self.value
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident,)*) => {$(
        impl<'a, T: Operand> $trait<T> for Real<'a> {
            type Output = Real<'a>;

            fn $method(self, other: T) -> Real<'a> {
                self.with(self.m.$method(self, other))
            }
        }

        impl<'a> $trait<Real<'a>> for f64 {
            type Output = Real<'a>;

            fn $method(self, other: Real<'a>) -> Real<'a> {
                other.with(other.m.$method(self, other))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div,);

impl<'a> Neg for Real<'a> {
    type Output = Real<'a>;

    fn neg(self) -> Real<'a> {
        self.with(self.m.neg(self.value))
    }
}

macro_rules! functions {
    ($($method:ident)*) => {$(
        pub(super) fn $method(self) -> Real<'a> {
            self.with(self.m.$method(self.value))
        }
    )*};
}

macro_rules! comparisons {
    ($($method:ident)*) => {$(
        pub(super) fn $method(self, other: impl Operand) -> Value {
            self.m.$method(self, other)
        }
    )*};
}

impl<'a> Real<'a> {
    functions!(abs sqrt floor exp log sin cos tanh normal_density normal_below mills_ratio);
    comparisons!(lt le gt ge);

    /// A number of any type as an `f64`.
    pub(super) fn new(m: Maths<'a>, number: impl Operand) -> Real<'a> {
        Real { m, value: m.convert(number.typed(Type::F64), Type::F64) }
    }

    /// An `i32` that is not negative.
    pub(super) fn of_count(m: Maths<'a>, count: Value) -> Real<'a> {
        Real { m, value: m.convert_signed(count, Type::F64) }
    }

    /// Another number in the same kernel.
    pub(super) fn with(self, number: impl Operand) -> Real<'a> {
        Real::new(self.m, number)
    }

    /// The whole part, as an `i32`.
    pub(super) fn to_count(self) -> Value {
        self.m.to_signed(self.value, Type::I32)
    }

    /// Whether it is known to be 0 as the kernel is written.
    pub(super) fn is_zero(self) -> bool {
        self.value.as_const().is_some_and(|number| number.to_f64() == 0.0)
    }

    pub(super) fn square(self) -> Real<'a> {
        self * self
    }

    /// `self * factor + term`, in one operation.
    pub(super) fn fma(self, factor: impl Operand, term: impl Operand) -> Real<'a> {
        self.with(self.m.fma(self, factor, term))
    }

    /// The lesser. If this number is NaN, the result is `other`.
    pub(super) fn min(self, other: impl Operand) -> Real<'a> {
        self.with(self.m.min(self, other))
    }

    /// The greater. If this number is NaN, the result is `other`.
    pub(super) fn max(self, other: impl Operand) -> Real<'a> {
        self.with(self.m.max(self, other))
    }

    /// This number if the condition holds, and else `other`.
    pub(super) fn if_else(self, condition: Value, other: impl Operand) -> Real<'a> {
        self.with(self.m.select(condition, self, other))
    }

    /// A variable that starts with this value.
    pub(super) fn variable(self) -> Variable<'a> {
        Variable { m: self.m, var: self.m.local("number", self.value) }
    }

    /// What `write` gives if the condition holds, and else this number. Only then does its code run.
    pub(super) fn unless(self, condition: Value, write: impl FnOnce() -> Real<'a>) -> Real<'a> {
        let result = self.variable();
        self.m.when(condition, || result.set(write()));
        result.get()
    }
}

/// A variable that holds a [`Real`].
#[derive(Clone, Copy)]
pub(super) struct Variable<'a> {
    m: Maths<'a>,
    var: Var,
}

impl<'a> Variable<'a> {
    pub(super) fn get(self) -> Real<'a> {
        Real::new(self.m, self.m.get(self.var))
    }

    pub(super) fn set(self, number: impl Operand) {
        self.m.set(self.var, number);
    }

    pub(super) fn add(self, term: Real<'a>) {
        self.set(self.get() + term);
    }
}

/// Runs `body` with each `i32` below `count`, which is at least 1 and need not be known as the kernel is written.
pub(super) fn count_to(m: Maths, count: Value, is_long: bool, body: impl FnOnce(Value)) {
    let index = m.local("index", 0u32);
    let round = || {
        body(m.get(index));
        m.update(index, |index| m.add(index, 1));
        m.lt_signed(m.get(index), count)
    };
    if is_long { m.repeat_long(round) } else { m.repeat(round) }
}
