//! What is known of each index before a program runs. An index that is known to be in range needs no clamp.

use crate::{BinaryOp, Expr, Program, Stmt, Temp, Type, Value};

/// The range, the alignment and the definition of each `i32` temporary of a program without calls.
#[derive(Clone, Debug)]
pub struct Bounds(Vec<Known>);

#[derive(Clone, Copy, Debug)]
struct Known {
    most: u32,
    /// The value is a multiple of two to this power.
    zero_bits: u32,
    expr: Option<Expr>,
}

const UNKNOWN: Known = Known { most: u32::MAX, zero_bits: 0, expr: None };

impl Bounds {
    /// Analyses a program's body.
    pub fn of(program: &Program) -> Bounds {
        Bounds::given(program, &[])
    }

    /// Analyses a program's body, given the largest values that some of its loads can have.
    pub fn given(program: &Program, largest: &[(Temp, u32)]) -> Bounds {
        let mut bounds = Bounds(vec![UNKNOWN; program.temps as usize]);
        largest.iter().for_each(|&(temp, most)| bounds.0[temp.id as usize].most = most);
        for outer in &program.body {
            outer.walk(&mut |stmt| match *stmt {
                Stmt::For { index, count, .. } => bounds.0[index.id as usize].most = count.saturating_sub(1),
                Stmt::Let(_, Expr::Load(..)) => {}
                Stmt::Let(temp, expr) if temp.ty == Type::I32 => {
                    let (most, zero_bits) = (bounds.most_of(expr), bounds.zero_bits_of(expr));
                    bounds.0[temp.id as usize] = Known { most, zero_bits, expr: Some(expr) };
                }
                _ => {}
            });
        }
        bounds
    }

    /// The largest value that an index can have.
    pub fn most(&self, index: Value) -> u32 {
        self.known(index).most
    }

    /// How many of an index's low bits are sure to be 0.
    pub fn zero_bits(&self, index: Value) -> u32 {
        self.known(index).zero_bits
    }

    /// An index as the sum of a value and a constant, which does not wrap around.
    pub fn split(&self, index: Value) -> (Value, u32) {
        match (index, self.known(index)) {
            (Value::Const(_), Known { most, .. }) => (0u32.into(), most),
            (_, Known { most, expr: Some(Expr::Binary(BinaryOp::Add, a, b)), .. })
                if most < u32::MAX && a.as_const().or(b.as_const()).is_some() =>
            {
                let (varying, constant) = if a.as_const().is_some() { (b, a) } else { (a, b) };
                let (base, offset) = self.split(varying);
                (base, offset + self.most(constant))
            }
            _ => (index, 0),
        }
    }

    /// The dividend and the constant divisor, if an expression is the remainder that `div_rem` writes.
    pub(crate) fn remainder(&self, expr: Expr) -> Option<(Value, u32)> {
        let Expr::Binary(BinaryOp::Sub, dividend, multiple) = expr else { return None };
        let Expr::Binary(BinaryOp::Mul, quotient, divisor) = self.known(multiple).expr? else { return None };
        let is_quotient = self.known(quotient).expr? == Expr::Binary(BinaryOp::Div, dividend, divisor);
        Some((dividend, divisor.as_const()?.bits() as u32)).filter(|&(_, divisor)| is_quotient && divisor > 0)
    }

    fn known(&self, index: Value) -> Known {
        match index {
            Value::Const(constant) => {
                let most = constant.bits() as u32;
                Known { most, zero_bits: most.trailing_zeros(), expr: None }
            }
            Value::Temp(temp) => self.0.get(temp.id as usize).copied().unwrap_or(UNKNOWN),
        }
    }

    fn most_of(&self, expr: Expr) -> u32 {
        match expr {
            Expr::Select(_, a, b) => self.most(a).max(self.most(b)),
            Expr::Binary(op, left, right) => {
                let (a, b, is_exact) = (self.most(left), self.most(right), right.as_const().is_some());
                match op {
                    BinaryOp::Add => a.saturating_add(b),
                    BinaryOp::Mul => a.saturating_mul(b),
                    BinaryOp::And | BinaryOp::Min => a.min(b),
                    BinaryOp::Max => a.max(b),
                    BinaryOp::Div if is_exact => a / b.max(1),
                    BinaryOp::Shr if is_exact => a >> (b % 32),
                    _ => self.remainder(expr).map_or(u32::MAX, |(_, divisor)| a.min(divisor - 1)),
                }
            }
            _ => u32::MAX,
        }
    }

    fn zero_bits_of(&self, expr: Expr) -> u32 {
        match expr {
            Expr::Binary(BinaryOp::Mul, a, b) => (self.zero_bits(a) + self.zero_bits(b)).min(u32::BITS),
            Expr::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Min | BinaryOp::Max, a, b)
            | Expr::Select(_, a, b) => self.zero_bits(a).min(self.zero_bits(b)),
            _ => 0,
        }
    }
}
