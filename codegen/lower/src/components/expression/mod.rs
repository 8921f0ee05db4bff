//! The lowering of the expression language. Every value is a flat vector.

mod branches;
mod clocks;
mod draws;
mod stateful;

use std::f64::consts::SQRT_2;

use psyforge_builtins::random::Distribution;
use psyforge_builtins::{Maths, Matrix, Place, UNROLL_LIMIT, Vector};
use psyforge_core::expression::{
    Case, Expression, Form, Link, Operator, Part, Reduction, Script, Shape, Statement, Term,
};
use psyforge_ir::passes::written_vars;
use psyforge_ir::{Diffusion, Type, Value, Var};

pub(crate) use clocks::plan_table;
pub(crate) use stateful::{Stateful, declare_state};

use crate::numeric::{clip, cycled, erf, maximum, mean, minimum};
use crate::storage::{CauseKind, Site, Tag};

/// Where an expression's parameters come from, and where its effects go.
#[derive(Clone, Copy)]
enum Scope<'a> {
    Component(Site<'a>),
    /// No model is being lowered. The variable is set if an index is out of range.
    Formula(&'a dyn Fn(&str) -> Vector, Var),
}

struct Evaluator<'a> {
    m: Maths<'a>,
    scope: Scope<'a>,
    variable: &'a Vector,
    locals: Vec<Place>,
}

/// The value of an expression without state, whose parameters are those of `site`.
pub(crate) fn evaluate(site: Site, expression: &Expression, variable: &Vector) -> Vector {
    Evaluator::run(site, &expression.script, &[], variable).term(&expression.result, true.into())
}

/// The value of an expression that has no statements and draws nothing, with its parameters given by name. An index out of
/// range makes it NaN.
pub fn formula(
    m: Maths,
    expression: &Expression,
    variable: &Vector,
    parameter: &dyn Fn(&str) -> Vector,
) -> Vector {
    let is_spoilt = m.local("is_spoilt", false);
    let evaluator =
        Evaluator { m, scope: Scope::Formula(parameter, is_spoilt), variable, locals: Vec::new() };
    let (code, value) = m.block(|| evaluator.term(&expression.result, true.into()));
    let may_be_spoilt = written_vars(&code).contains(&is_spoilt);
    code.into_iter().for_each(|stmt| m.emit(stmt));
    // Without an index, a constant stays a constant, which its user can see.
    let is_spoilt = if may_be_spoilt { m.get(is_spoilt) } else { false.into() };
    value.map(&m, |number| m.select(is_spoilt, f64::NAN, number))
}

/// The body of a function that is written as an expression, if it has one with the tag of `site`.
pub(crate) fn function(site: Site, expression: &Expression, variable: &Vector) -> Option<Vector> {
    match (Stateful::at(site), site.tag) {
        (None, Tag::Execute | Tag::Initialize) => Some(evaluate(site, expression, variable)),
        (Some(stateful), Tag::Execute) => {
            stateful.set_up(variable);
            stateful.update(variable);
            Some(stateful.value(variable))
        }
        (Some(stateful), Tag::Initialize) => Some(stateful.value(variable)),
        (Some(stateful), Tag::Reset) => {
            stateful.reset();
            Some(stateful.value(&Vector::splat(site.m.number(0.0), variable.len())))
        }
        _ => None,
    }
}

impl<'a> Evaluator<'a> {
    /// Runs a script, whose first locals are `state`.
    fn run(site: Site<'a>, script: &Script, state: &[Place], variable: &'a Vector) -> Evaluator<'a> {
        let evaluator = Evaluator::before(site, script, state, variable);
        // Lowering refuses a parameter that is never asked for, and taking a length does not ask.
        script.measured.iter().for_each(|name| _ = site.named_parameter(name));
        evaluator.block(&script.body, 0);
        evaluator
    }

    /// Declares a script's locals, and runs none of it.
    fn before(site: Site<'a>, script: &Script, state: &[Place], variable: &'a Vector) -> Evaluator<'a> {
        let declare = |shape: &Shape| Place::new(&site.m, "local", site.m.real(), shape.size());
        let locals = state.iter().cloned().chain(script.locals[state.len()..].iter().map(declare));
        Evaluator { m: site.m, scope: Scope::Component(site), variable, locals: locals.collect() }
    }

    /// The component that draws or prints.
    fn site(&self) -> Site<'a> {
        match self.scope {
            Scope::Component(site) => site,
            Scope::Formula(..) => unreachable!("the checker allows a formula no effects"),
        }
    }

    /// `depth` counts the blocks of the IR that are open within this script.
    fn block(&self, statements: &[Statement], depth: usize) {
        let m = self.m;
        let value = |term| self.term(term, true.into());
        for statement in statements {
            match statement {
                Statement::Assign(local, term) => self.locals[*local].write(&m, &value(term)),
                Statement::AssignPart(local, part, term) => {
                    // A copy, since it may be a view of the very numbers that it replaces.
                    let (new, start) = (value(term).map(&m, |x| x), self.start_of(part, true.into()));
                    let put = |index: Value| {
                        self.locals[*local].set_element(&m, m.add(start, index), new.element(&m, index))
                    };
                    match part.shape.size() as u32 {
                        len if len as usize <= UNROLL_LIMIT => (0..len).map(Value::from).for_each(put),
                        len => m.for_each(len, put),
                    }
                }
                Statement::If(arms, otherwise) => self.branches(arms, otherwise, depth),
                Statement::For { local, start, step, count, body } => {
                    let round = |index| {
                        let counter = m.fma(m.convert_signed(index, m.real()), *step, *start);
                        self.locals[*local].write(&m, &Vector::scalar(counter));
                        self.block(body, depth + 1);
                    };
                    // A loop that never runs still reads its parameters.
                    if *count == 0 { drop(m.block(|| round(0u32.into()))) } else { m.for_each(*count, round) }
                }
                Statement::Print(label, terms) => {
                    let values: Vec<Value> = terms.iter().flat_map(|term| value(term).values(&m)).collect();
                    let site = self.site();
                    if site.tag != Tag::Initialize {
                        m.print(&format!("{}: {label}", site.cx.label(site.id)), &values);
                    }
                }
            }
        }
    }

    /// `wanted` is false in the arm of a conditional that is not chosen, where a bad index does no harm.
    fn term(&self, term: &Term, wanted: Value) -> Vector {
        if let Scope::Component(site) = self.scope
            && let Some(value) = site.cx.tabulated(term)
        {
            return value;
        }
        let (m, len) = (self.m, term.shape.size());
        let all = |terms: &[Term]| terms.iter().map(|term| self.term(term, wanted)).collect::<Vec<_>>();
        match &term.form {
            Form::Number(number) => Vector::splat(m.number(*number), len),
            Form::Variable => self.variable.clone(),
            Form::Parameter(name) => match self.scope {
                Scope::Component(site) => site.named_parameter(name),
                Scope::Formula(parameter, _) => parameter(name),
            },
            Form::Local(local) => self.locals[*local].view(&m),
            Form::Normal => self.site().draws(len, Distribution::Normal),
            Form::Uniform => self.site().draws(len, Distribution::Uniform),
            Form::Draw(variate, parameters) => {
                draws::draw(self.site(), *variate, &all(parameters), len, wanted)
            }
            Form::List(items) => Vector::concat(&m, &all(items)),
            Form::Part(whole, part) if part.indices.is_empty() => {
                self.term(whole, wanted).slice(&m, part.start, len)
            }
            Form::Part(whole, part) => {
                let (whole, start) = (self.term(whole, wanted), self.start_of(part, wanted));
                Vector::generate(&m, len, |index| whole.element(&m, m.add(start, index)))
            }
            Form::Each(operator, operands) => {
                self.apply(*operator, self.term(&operands[0], wanted), &operands[1..], len, wanted)
            }
            Form::Chain(first, links) => self.chain(first, links, wanted),
            Form::Cases(cases, otherwise) => self.cases(cases, otherwise, wanted),
            Form::Reduce(reduction, operand) => {
                Vector::scalar(reduce(m, *reduction, &self.term(operand, wanted)))
            }
            Form::Dot(left, right) => {
                let (a, b) = (self.term(left, wanted), self.term(right, wanted));
                match (left.shape.as_matrix(), right.shape.as_matrix()) {
                    (Some((rows, columns)), _) => {
                        Matrix { rows, columns, elements: a }.vxm_transposed(&m, &b)
                    }
                    (_, Some((rows, columns))) => Matrix { rows, columns, elements: b }.vxm(&m, &a),
                    _ => Vector::scalar(a.dot(&m, &b)),
                }
            }
        }
    }

    fn chain(&self, first: &Term, links: &[Link], wanted: Value) -> Vector {
        let mut result = self.term(first, wanted);
        for Link { operator, operand, shape } in links {
            result = self.apply(*operator, result, std::slice::from_ref(operand), shape.size(), wanted);
        }
        result
    }

    /// Computes every condition and value in the order written, and then chooses from the last back to the first.
    fn cases(&self, cases: &[Case], otherwise: &Term, mut wanted: Value) -> Vector {
        let (m, mut computed) = (self.m, Vec::new());
        for case in cases {
            let condition = self.term(&case.condition, wanted);
            let holds = truth(m, condition.element(&m, 0));
            computed.push((condition, self.term(&case.value, m.and(wanted, holds)), case.shape.size()));
            wanted = m.and(wanted, m.not(holds));
        }
        computed.into_iter().rfold(self.term(otherwise, wanted), |rest, (condition, value, len)| {
            each(m, Operator::Where, &[condition, value, rest], len)
        })
    }

    /// Every operand is computed, but a first that is one number can guard the others as it would in Python.
    fn apply(&self, operator: Operator, first: Vector, rest: &[Term], len: usize, wanted: Value) -> Vector {
        let m = self.m;
        let holds = (first.len() == 1).then(|| truth(m, first.element(&m, 0)));
        let mut operands = vec![first];
        for term in rest {
            let guard = match (operator, operands.len(), holds) {
                (Operator::Where | Operator::And, 1, Some(holds)) => holds,
                (Operator::Where | Operator::Or, _, Some(holds)) => m.not(holds),
                _ => true.into(),
            };
            operands.push(self.term(term, m.and(wanted, guard)));
        }
        each(m, operator, &operands, len)
    }

    fn start_of(&self, part: &Part, wanted: Value) -> Value {
        let m = self.m;
        part.indices.iter().fold((part.start as u32).into(), |start, index| {
            let written = self.term(&index.term, wanted).element(&m, 0);
            let position = m.select(m.lt(written, 0.0), m.add(written, index.len), written);
            let inside = m.and(
                m.and(m.ge(position, 0.0), m.lt(position, index.len)),
                m.eq(position, m.floor(position)),
            );
            let complaint = format!("used an index that is not one of the {} positions", index.len);
            let is_outside = m.and(wanted, m.not(inside));
            match self.scope {
                Scope::Component(site) => site.flag_if(is_outside, CauseKind::IndexOutOfRange, complaint),
                Scope::Formula(_, is_spoilt) => m.update(is_spoilt, |is_spoilt| m.or(is_spoilt, is_outside)),
            }
            m.add(start, m.mul(m.to_signed(m.select(inside, position, 0.0), Type::I32), index.stride))
        })
    }
}

fn truth(m: Maths, number: Value) -> Value {
    m.ne(number, 0.0)
}

/// An operation at each of `len` places. Shorter operands repeat.
fn each(m: Maths, operator: Operator, operands: &[Vector], len: usize) -> Vector {
    Vector::generate(&m, len, |index| {
        let values: Vec<Value> = operands.iter().map(|operand| cycled(&m, operand, index, len)).collect();
        operate(m, operator, &values)
    })
}

fn operate(m: Maths, operator: Operator, operands: &[Value]) -> Value {
    let (a, b, c) = (operands[0], operands[1 % operands.len()], operands[2 % operands.len()]);
    let number = |holds: Value| m.convert(holds, m.real());
    match operator {
        Operator::Negate => m.neg(a),
        Operator::Not => number(m.not(truth(m, a))),
        Operator::Abs => m.abs(a),
        Operator::Floor => m.floor(a),
        Operator::Sqrt => m.root(a),
        Operator::Exp => m.exp(a),
        Operator::Log => m.log(a),
        Operator::Sin => m.sin(a),
        Operator::Cos => m.cos(a),
        Operator::Arcsin => m.arcsin(a),
        Operator::Arccos => m.arccos(a),
        Operator::Arctan => m.arctan(a),
        Operator::Sinh => m.sinh(a),
        Operator::Tanh => m.tanh(a),
        Operator::Coth => m.coth(a),
        Operator::Csch => m.csch(a),
        Operator::Erf => erf(m, a),
        Operator::Erfc => m.mul(2.0, m.normal_below(m.mul(-SQRT_2, a))),
        Operator::NormalCdf => m.normal_below(a),
        Operator::Add => m.add(a, b),
        Operator::Subtract => m.sub(a, b),
        Operator::Multiply => m.mul(a, b),
        Operator::Divide => m.div(a, b),
        Operator::FloorDivide => floor_division(m, a, b).0,
        Operator::Remainder => floor_division(m, a, b).1,
        Operator::Power => m.pow(a, b),
        Operator::Minimum => minimum(m, a, b),
        Operator::Maximum => maximum(m, a, b),
        Operator::And => number(m.and(truth(m, a), truth(m, b))),
        Operator::Or => number(m.or(truth(m, a), truth(m, b))),
        Operator::Less => number(m.lt(a, b)),
        Operator::LessOrEqual => number(m.le(a, b)),
        Operator::Greater => number(m.gt(a, b)),
        Operator::GreaterOrEqual => number(m.ge(a, b)),
        Operator::Equal => number(m.eq(a, b)),
        Operator::NotEqual => number(m.ne(a, b)),
        Operator::IsClose => number(m.is_close(a, b, 1e-5, 1e-8)),
        Operator::Where => m.select(truth(m, a), b, c),
        Operator::Clip => clip(&m, a, b, c),
        Operator::Diffuse => m.diffuse(Diffusion {
            evidence: a,
            drift: b,
            noise: c,
            step: operands[3],
            normal: operands[4],
            leak: Some(operands[5]),
            accuracy: m.accuracy(m.real()),
        }),
    }
}

/// Python's `//` and `%`: the remainder has the divisor's sign.
fn floor_division(m: Maths, a: Value, b: Value) -> (Value, Value) {
    let quotient = m.floor(m.div(a, b));
    let remainder = m.fma(m.neg(quotient), b, a);
    // The division can round up to a whole number, as in 1 / 0.1.
    let too_many = m.and(m.ne(remainder, 0.0), m.xor(m.lt(remainder, 0.0), m.lt(b, 0.0)));
    (m.select(too_many, m.sub(quotient, 1.0), quotient), m.select(too_many, m.add(remainder, b), remainder))
}

fn reduce(m: Maths, reduction: Reduction, vector: &Vector) -> Value {
    let first = vector.element(&m, 0);
    match reduction {
        Reduction::Sum => vector.sum(&m),
        Reduction::Product => vector.product(&m),
        Reduction::Mean => mean(&m, vector),
        Reduction::Min => vector.fold(&m, first, |least, x| minimum(m, least, x)),
        Reduction::Max => vector.fold(&m, first, |most, x| maximum(m, most, x)),
        Reduction::ArgMin | Reduction::ArgMax => {
            let index = if reduction == Reduction::ArgMin { vector.argmin(&m) } else { vector.argmax(&m) };
            // A NaN must not turn into a plausible choice.
            let spoilt = vector.fold(&m, false.into(), |spoilt, x| m.or(spoilt, m.is_nan(x)));
            m.select(spoilt, f64::NAN, m.convert_signed(index, m.real()))
        }
    }
}
