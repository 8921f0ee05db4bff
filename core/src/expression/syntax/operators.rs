//! The operators of the language, and the shorthand that lets Rust code write them as formulas.

use std::ops;

use super::Expr;
use crate::expression::Operator;

/// How tightly an operator binds, from the loosest to the tightest. The order is Python's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Cases,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Power,
    Atom,
}

macro_rules! infix_operators {
    ($($name:ident $symbol:literal $precedence:ident,)*) => {
        /// An operator that stands between two operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Infix {
            $(#[doc = concat!("`", $symbol, "`")] $name,)*
        }

        impl Infix {
            /// The operator that is written so.
            pub fn from_symbol(symbol: &str) -> Option<Infix> {
                match symbol {
                    $($symbol => Some(Infix::$name),)*
                    _ => None,
                }
            }

            pub(super) fn symbol(self) -> &'static str {
                match self {
                    $(Infix::$name => $symbol,)*
                }
            }

            pub(super) fn precedence(self) -> Precedence {
                match self {
                    $(Infix::$name => Precedence::$precedence,)*
                }
            }

            pub(in crate::expression) fn meaning(self) -> Operator {
                match self {
                    $(Infix::$name => Operator::$name,)*
                }
            }
        }
    };
}

infix_operators! {
    Or "or" Or,
    And "and" And,
    Less "<" Comparison,
    LessOrEqual "<=" Comparison,
    Greater ">" Comparison,
    GreaterOrEqual ">=" Comparison,
    Equal "==" Comparison,
    NotEqual "!=" Comparison,
    Add "+" Sum,
    Subtract "-" Sum,
    Multiply "*" Product,
    Divide "/" Product,
    FloorDivide "//" Product,
    Remainder "%" Product,
    Power "**" Power,
}

/// An operator that stands before its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::expression) enum Prefix {
    Negate,
    Not,
}

impl Prefix {
    pub(super) fn precedence(self) -> Precedence {
        match self {
            Prefix::Negate => Precedence::Sign,
            Prefix::Not => Precedence::Not,
        }
    }

    pub(in crate::expression) fn meaning(self) -> Operator {
        match self {
            Prefix::Negate => Operator::Negate,
            Prefix::Not => Operator::Not,
        }
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Expr {
        expr.clone()
    }
}

impl From<f64> for Expr {
    fn from(number: f64) -> Expr {
        Expr::number(number)
    }
}

impl From<i32> for Expr {
    fn from(number: i32) -> Expr {
        Expr::number(number.into())
    }
}

impl From<usize> for Expr {
    fn from(number: usize) -> Expr {
        Expr::number(number as f64)
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $operator:ident,)*) => {$(
        arithmetic!($trait $method $operator: Expr);
        arithmetic!($trait $method $operator: &Expr);
    )*};
    ($trait:ident $method:ident $operator:ident: $expr:ty) => {
        impl<Right: Into<Expr>> ops::$trait<Right> for $expr {
            type Output = Expr;

            fn $method(self, right: Right) -> Expr {
                Expr::from(self).infix(Infix::$operator, right)
            }
        }

        impl ops::$trait<$expr> for f64 {
            type Output = Expr;

            fn $method(self, right: $expr) -> Expr {
                Expr::number(self).infix(Infix::$operator, right)
            }
        }
    };
}

arithmetic! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
}

macro_rules! prefixes {
    ($($trait:ident $method:ident $operator:ident: $expr:ty,)*) => {$(
        impl ops::$trait for $expr {
            type Output = Expr;

            fn $method(self) -> Expr {
                Expr::from(self).prefix(Prefix::$operator)
            }
        }
    )*};
}

prefixes! {
    Neg neg Negate: Expr,
    Neg neg Negate: &Expr,
    Not not Not: Expr,
    Not not Not: &Expr,
}

macro_rules! shorthand {
    (infix: $($method:ident $operator:ident),*; unary: $($unary:ident),*; binary: $($binary:ident),*;) => {
        impl Expr {
            $(
                #[doc = concat!("Builds [`Infix::", stringify!($operator), "`].")]
                pub fn $method(&self, right: impl Into<Expr>) -> Expr {
                    self.clone().infix(Infix::$operator, right)
                }
            )*
            $(
                #[doc = concat!("`", stringify!($unary), "(self)`")]
                pub fn $unary(&self) -> Expr {
                    Expr::call(stringify!($unary), [self.clone()])
                }
            )*
            $(
                #[doc = concat!("`", stringify!($binary), "(self, other)`")]
                pub fn $binary(&self, other: impl Into<Expr>) -> Expr {
                    Expr::call(stringify!($binary), [self.clone(), other.into()])
                }
            )*
        }
    };
}

shorthand! {
    infix: or Or, and And, lt Less, le LessOrEqual, gt Greater, ge GreaterOrEqual, equals Equal;
    unary: abs, floor, sqrt, exp;
    binary: min, max;
}

impl Expr {
    /// `where(self, then, otherwise)`, which chooses for each number.
    pub fn select(&self, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
        Expr::call("where", [self.clone(), then.into(), otherwise.into()])
    }

    /// `then if self else otherwise`, where `self` is one number.
    pub fn if_else(&self, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
        Expr::cases([(self.clone(), then.into())], otherwise.into())
    }
}
