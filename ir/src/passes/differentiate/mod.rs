//! Forward-mode differentiation: beside each float, a program computes its derivatives in some *directions*.
//!
//! A program marks what it is differentiated by with *nudges*. A nudge is a load, at a constant index `d`, from a buffer
//! that is kept for that. Its value is 0, and its derivative is 1 in the direction `d`. So `x + nudge` has the value of
//! `x`, and everything that follows from it has a derivative with respect to `x`. Unlike a variable, a load survives the
//! passes that come before this one.
//!
//! `activity` finds the directions in which each variable and array can have a derivative, so that no code is written for
//! the others. `rules` has the derivative of each operation. Branches and loops stay as they are: the derivative is that
//! of the path which the values take.

mod activity;
mod rules;

use std::collections::HashMap;
use std::rc::Rc;

use self::activity::Activity;
use self::rules::Rule;
use crate::{Array, BinaryOp, Block, Buffer, Builder, Expr, Memory, Program, Stmt, Temp, Type, Value, Var};

/// A set of directions, each of which is a number below [`Directions::MOST`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Directions(u64);

impl Directions {
    /// The most directions in one program.
    pub const MOST: usize = u64::BITS as usize;

    /// How many there are.
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn iter(self) -> impl Iterator<Item = usize> {
        (0..Directions::MOST).filter(move |direction| self.0 >> direction & 1 == 1)
    }

    fn union(self, other: Directions) -> Directions {
        Directions(self.0 | other.0)
    }
}

impl FromIterator<usize> for Directions {
    fn from_iter<I: IntoIterator<Item = usize>>(directions: I) -> Directions {
        Directions(directions.into_iter().fold(0, |set, direction| set | 1 << direction))
    }
}

/// Where derivatives enter and leave a program.
#[derive(Clone, Debug)]
pub struct Derivatives {
    /// The buffer of the nudges. The result never reads it.
    pub nudges: Buffer,
    /// The buffers that hold derivatives. In these, each float is followed by its derivatives in the given directions, in
    /// rising order. The program indexes them as if it were not.
    pub buffers: Vec<(Buffer, Directions)>,
}

impl Derivatives {
    fn of_buffer(&self, buffer: Buffer) -> Option<Directions> {
        self.buffers.iter().find(|(own, _)| *own == buffer).map(|(_, directions)| *directions)
    }

    /// The direction of an expression that is a nudge.
    fn of_nudge(&self, expr: Expr) -> Option<usize> {
        match expr {
            Expr::Load(Memory::Buffer(buffer), Value::Const(index)) if buffer == self.nudges => {
                Some(index.bits() as usize)
            }
            _ => None,
        }
    }
}

/// Makes a program compute derivatives too, without changing its values.
///
/// The program must hold no call, no map, and no high-level operation but maths functions.
pub fn differentiate(program: &Program, wanted: &Derivatives) -> Program {
    let activity = Activity::of(program, wanted);
    let b = Builder::resume(Program { body: Block::new(), ..program.clone() });
    let label = |name: &str, direction| format!("d{direction} {name}");
    let vars = program.vars.iter().zip(activity.vars).map(|(var, directions)| {
        directions.iter().map(|direction| (direction, b.var(&label(&var.name, direction), var.ty))).collect()
    });
    let arrays = program.arrays.iter().zip(activity.arrays).map(|(array, directions)| {
        let declare = |direction| (direction, b.array(&label(&array.name, direction), array.ty, array.len));
        directions.iter().map(declare).collect()
    });
    let (vars, arrays) = (vars.collect(), arrays.collect());
    Differentiator { b: &b, wanted, vars, arrays, values: HashMap::new(), slopes: HashMap::new() }
        .block(&program.body);
    b.finish()
}

/// A derivative for each direction in which there is one, in rising order.
type Tangent = Vec<(usize, Value)>;

/// The derivatives of a value, as a multiple of a tangent that other values share.
///
/// A long calculation on one number, such as a series, then carries one derivative, however many directions there are.
#[derive(Clone)]
struct Slope {
    factor: Value,
    tangent: Rc<Tangent>,
}

impl Slope {
    fn new(ty: Type, tangent: Tangent) -> Option<Slope> {
        (!tangent.is_empty()).then(|| Slope { factor: Value::number(ty, 1.0), tangent: tangent.into() })
    }

    fn shares_tangent(&self, other: &Slope) -> bool {
        Rc::ptr_eq(&self.tangent, &other.tangent)
    }

    fn directions(&self) -> Directions {
        self.tangent.iter().map(|(direction, _)| *direction).collect()
    }

    fn part(&self, direction: usize) -> Option<Value> {
        self.tangent.iter().find(|(own, _)| *own == direction).map(|(_, part)| *part)
    }
}

struct Differentiator<'a> {
    b: &'a Builder,
    wanted: &'a Derivatives,
    /// For each variable and each array of the original, those that hold its derivatives.
    vars: Vec<Vec<(usize, Var)>>,
    arrays: Vec<Vec<(usize, Array)>>,
    /// What stands for each temporary of the original, and its derivatives.
    values: HashMap<Temp, Value>,
    slopes: HashMap<Temp, Slope>,
}

impl Differentiator<'_> {
    fn value(&self, original: Value) -> Value {
        match original {
            Value::Temp(temp) => self.values.get(&temp).copied().unwrap_or(original),
            Value::Const(_) => original,
        }
    }

    fn slope(&self, original: Value) -> Option<&Slope> {
        match original {
            Value::Temp(temp) => self.slopes.get(&temp),
            Value::Const(_) => None,
        }
    }

    fn derivative(&self, original: Value, direction: usize) -> Value {
        let product =
            self.slope(original).and_then(|slope| Some(self.b.mul(slope.factor, slope.part(direction)?)));
        product.unwrap_or(Value::number(original.ty(), 0.0))
    }

    fn block(&mut self, block: &Block) {
        block.iter().for_each(|stmt| self.statement(stmt));
    }

    fn inner_block(&mut self, block: &Block) -> Block {
        self.b.block(|| self.block(block)).0
    }

    fn statement(&mut self, stmt: &Stmt) {
        let b = self.b;
        match *stmt {
            Stmt::Let(temp, expr) => {
                let (value, slope) = self.expression(temp.ty, expr);
                self.values.insert(temp, value);
                self.slopes.extend(slope.map(|slope| (temp, slope)));
            }
            Stmt::Set(var, value) => {
                b.set(var, self.value(value));
                for &(direction, var) in &self.vars[var.0 as usize] {
                    b.set(var, self.derivative(value, direction));
                }
            }
            Stmt::Store(memory, index, value) => {
                let (own, of_derivatives) = self.locate(memory, self.value(index));
                b.store(memory, own, self.value(value));
                for (direction, memory, index) in of_derivatives {
                    b.store(memory, index, self.derivative(value, direction));
                }
            }
            Stmt::If { condition, ref then, ref otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|arm| self.inner_block(arm));
                b.emit(Stmt::If { condition: self.value(condition), then, otherwise });
            }
            Stmt::Loop { long, ref body, again } => {
                let body = self.inner_block(body);
                b.emit(Stmt::Loop { long, body, again: self.value(again) });
            }
            Stmt::For { index, count, rounds, ref body } => {
                b.emit(Stmt::For { index, count, rounds, body: self.inner_block(body) })
            }
            Stmt::Print(ref label, ref values) => {
                b.emit(Stmt::Print(label.clone(), values.iter().map(|&value| self.value(value)).collect()))
            }
            Stmt::Origin(_) => b.emit(stmt.clone()),
            _ => panic!("only scalar code without calls can be differentiated"),
        }
    }

    /// The index at which an element of memory now lies, and the direction and the place of each of its derivatives.
    fn locate(&self, memory: Memory, index: Value) -> (Value, Vec<(usize, Memory, Value)>) {
        match memory {
            Memory::Array(array) => {
                let arrays = self.arrays[array.0 as usize].iter();
                (index, arrays.map(|&(direction, array)| (direction, array.into(), index)).collect())
            }
            Memory::Buffer(buffer) => {
                let Some(directions) = self.wanted.of_buffer(buffer) else { return (index, Vec::new()) };
                let first = self.b.mul(index, 1 + directions.len());
                let place = |(direction, ahead): (usize, u32)| (direction, memory, self.b.add(first, ahead));
                (first, directions.iter().zip(1..).map(place).collect())
            }
        }
    }

    fn expression(&self, ty: Type, expr: Expr) -> (Value, Option<Slope>) {
        let (b, nothing) = (self.b, Value::number(ty, -0.0));
        // Adding a negative zero changes no number, so the builder folds it away.
        if let Some(direction) = self.wanted.of_nudge(expr) {
            return (nothing, Slope::new(ty, vec![(direction, Value::number(ty, 1.0))]));
        }
        let renamed = expr.map_operands(|operand| self.value(operand));
        let is_nudge = |operand| self.value(operand) == nothing && self.slope(operand).is_some();
        match renamed {
            Expr::Get(var) => {
                let parts = self.vars[var.0 as usize].iter().map(|&(direction, var)| (direction, b.get(var)));
                (b.get(var), Slope::new(ty, parts.collect()))
            }
            Expr::Load(memory, index) => {
                let (own, of_derivatives) = self.locate(memory, index);
                let load = |(direction, memory, index)| (direction, b.load(memory, ty, index));
                (b.load(memory, ty, own), Slope::new(ty, of_derivatives.into_iter().map(load).collect()))
            }
            _ => {
                let scales_nudge =
                    matches!(expr, Expr::Binary(BinaryOp::Mul, ..)) && expr.operands().any(is_nudge);
                let value = if scales_nudge { nothing } else { b.compute(ty, renamed) };
                let operands: Vec<Value> = expr.operands().collect();
                let is_active =
                    ty.is_float() && operands.iter().any(|&operand| self.slope(operand).is_some());
                (value, is_active.then(|| self.apply(rules::of(b, renamed, value), ty, &operands)).flatten())
            }
        }
    }

    fn apply(&self, rule: Rule, ty: Type, operands: &[Value]) -> Option<Slope> {
        let b = self.b;
        let slopes = || operands.iter().filter_map(|&operand| self.slope(operand));
        let directions = slopes().map(Slope::directions).fold(Directions::default(), Directions::union);
        let by_direction = |part: &dyn Fn(usize) -> Value| {
            Slope::new(ty, directions.iter().map(|direction| (direction, part(direction))).collect())
        };
        match rule {
            Rule::Constant => None,
            Rule::Convert => {
                by_direction(&|direction| b.convert(self.derivative(operands[0], direction), ty))
            }
            Rule::Either(condition) => {
                let [.., first, second] = *operands else { return None };
                match (self.slope(first), self.slope(second)) {
                    (Some(one), Some(other)) if one.shares_tangent(other) => {
                        Some(Slope { factor: b.select(condition, one.factor, other.factor), ..one.clone() })
                    }
                    // A factor of 0 would not do, since the arm that is not chosen may have a derivative of NaN.
                    _ => by_direction(&|direction| {
                        b.select(
                            condition,
                            self.derivative(first, direction),
                            self.derivative(second, direction),
                        )
                    }),
                }
            }
            Rule::Partials(partials) => {
                let mut terms: Vec<Slope> = Vec::new();
                for (&operand, partial) in operands.iter().zip(partials) {
                    let Some(slope) = self.slope(operand) else { continue };
                    match terms.iter_mut().find(|term| term.shares_tangent(slope)) {
                        Some(term) => term.factor = b.fma(partial, slope.factor, term.factor),
                        None => terms.push(Slope { factor: b.mul(partial, slope.factor), ..slope.clone() }),
                    }
                }
                if terms.len() == 1 {
                    return terms.pop();
                }
                by_direction(&|direction| {
                    let parts = terms.iter().filter_map(|term| Some((term.factor, term.part(direction)?)));
                    parts.fold(Value::number(ty, -0.0), |sum, (factor, part)| b.fma(factor, part, sum))
                })
            }
        }
    }
}
