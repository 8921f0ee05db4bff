//! The verifier. It checks that:
//!
//! - every variable, array, buffer, stream, function and temporary that is named exists;
//! - every array has an element, and every map an evaluation;
//! - a temporary is defined once, and used with that type, after its definition and within its block;
//! - operands and results have the types that their operations take and give, conditions are bools,
//!   and indices are `i32`, or `i64` in a map;
//! - no bool goes to or from a buffer, and only `write` buffers are stored to or incremented;
//! - only a kernel has `barrier` and `accumulate`, and it has no `item`, map, call, long loop, print or
//!   high-level operation;
//! - a stream has the state that its generator needs;
//! - an array operation's operands and destination have the lengths that it needs, and it does not read its destination;
//! - the body of an `each` only defines temporaries, and does not read the memory that the `each` writes;
//! - a function calls only those defined before it;
//! - no long loop or map is inside a short loop, a `for` or a fold;
//! - a map's body writes no buffer, and reads no variable, array or buffer that its fold writes;
//! - a uniform variable is set only to uniform values, and it is set and `count` and `barrier` are used
//!   only in uniform code: outside maps, where every enclosing `if` and `loop` has a uniform condition.
//!
//! The last three hold through calls too. It does not check that storage is written before it is read,
//! that loops end, that work items keep to their own elements of a buffer, or what a `for` promises of its rounds.
//!
//! The time taken is linear in the program, plus one walk over the code that each map reaches.

mod high_level;

use std::collections::BTreeSet;

use crate::text::Headline;
use crate::{
    Access, ArrayDecl, Block, Buffer, BufferDecl, Expr, Map, Memory, Program, Stmt, Temp, Type, Uniformity,
    Value, Var, VarDecl,
};

/// A broken rule of the IR, which is a bug in whatever wrote the program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: `{statement}`: {message}")]
pub struct VerifyError {
    /// The function, and the statement's position in each enclosing block, counting from 0.
    pub place: String,
    /// The first line of the statement in the text form.
    pub statement: String,
    /// The rule that it breaks.
    pub message: String,
}

/// Checks that a program is well formed, and reports the first statement that is not.
pub fn verify(program: &Program) -> Result<(), VerifyError> {
    verify_as(program, false)
}

/// The same for the program of a kernel.
pub(crate) fn verify_kernel(program: &Program) -> Result<(), VerifyError> {
    verify_as(program, true)
}

fn verify_as(program: &Program, is_kernel: bool) -> Result<(), VerifyError> {
    if let Some((id, array)) = program.arrays.iter().enumerate().find(|(_, array)| array.len == 0) {
        return Err(VerifyError {
            place: "declarations".into(),
            statement: format!("array a{id} {:?}", array.name),
            message: "an array needs at least one element".into(),
        });
    }
    let mut verifier = Verifier {
        program,
        is_kernel,
        uniformity: Uniformity::of(program),
        temps: vec![Status::Undefined; program.temps as usize],
        visible: Vec::new(),
        functions: Vec::new(),
        trail: Vec::new(),
    };
    for (id, stream) in program.streams.iter().enumerate() {
        let statement = format!("stream s{id} {:?}", stream.name);
        verifier.stream(stream).map_err(|message| VerifyError {
            place: "declarations".into(),
            statement,
            message,
        })?;
    }
    for (id, function) in program.functions.iter().enumerate() {
        let effects = verifier.block(&function.body);
        let effects = effects.map_err(|why| verifier.error(&format!("f{id} {:?}", function.name), why))?;
        verifier.functions.push(effects);
    }
    verifier.block(&program.body).map(drop).map_err(|why| verifier.error("body", why))
}

/// The outcome of a check, before the place of a failure is attached.
type Checked<T = ()> = Result<T, String>;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}
use require;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Undefined,
    Visible(Type),
    OutOfScope,
}

/// For each kind of statement that may not stand everywhere, one that some code holds or calls.
#[derive(Clone, Copy, Default)]
struct Effects<'p> {
    long: Option<&'p Stmt>,
    uniform: Option<&'p Stmt>,
    buffer_write: Option<&'p Stmt>,
}

impl<'p> Effects<'p> {
    fn or(self, other: Effects<'p>) -> Effects<'p> {
        Effects {
            long: self.long.or(other.long),
            uniform: self.uniform.or(other.uniform),
            buffer_write: self.buffer_write.or(other.buffer_write),
        }
    }
}

fn forbid(found: Option<&Stmt>, context: &str) -> Checked {
    found.map_or(Ok(()), |stmt| Err(format!("`{}` may not be inside {context}", Headline(stmt))))
}

fn same_type(what: &str, found: Type, expected: Type) -> Checked {
    require!(found == expected, "{what} is {found}, not {expected}");
    Ok(())
}

struct Verifier<'p> {
    program: &'p Program,
    is_kernel: bool,
    uniformity: Uniformity,
    temps: Vec<Status>,
    /// The ids of the visible temporaries, innermost last.
    visible: Vec<u32>,
    /// The effects of the functions checked so far, which are the ones that may be called.
    functions: Vec<Effects<'p>>,
    /// The statement being checked and those around it, each with its position in its block.
    trail: Vec<(usize, &'p Stmt)>,
}

impl<'p> Verifier<'p> {
    fn error(&self, function: &str, message: String) -> VerifyError {
        let positions: Vec<_> = self.trail.iter().map(|(position, _)| position.to_string()).collect();
        VerifyError {
            place: format!("{function}, statement {}", positions.join(".")),
            statement: self.trail.last().map(|(_, stmt)| Headline(stmt).to_string()).unwrap_or_default(),
            message,
        }
    }

    fn scope<T>(&mut self, check: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        let outer = self.visible.len();
        let result = check(self);
        for id in self.visible.drain(outer..) {
            self.temps[id as usize] = Status::OutOfScope;
        }
        result
    }

    fn block(&mut self, block: &'p Block) -> Checked<Effects<'p>> {
        self.scope(|this| this.statements(block))
    }

    fn statements(&mut self, block: &'p Block) -> Checked<Effects<'p>> {
        let mut effects = Effects::default();
        for (position, stmt) in block.iter().enumerate() {
            self.trail.push((position, stmt));
            effects = effects.or(self.statement(stmt)?);
            self.trail.pop();
        }
        Ok(effects)
    }

    fn statement(&mut self, stmt: &'p Stmt) -> Checked<Effects<'p>> {
        match stmt {
            Stmt::Barrier | Stmt::Accumulate(..) => {
                require!(self.is_kernel, "it may stand only in a kernel");
            }
            Stmt::Let(_, Expr::Item)
            | Stmt::Loop { long: true, .. }
            | Stmt::Map(_)
            | Stmt::Call(_)
            | Stmt::Print(..) => {
                require!(!self.is_kernel, "it may not stand in a kernel");
            }
            _ => {
                require!(!(self.is_kernel && stmt.is_high_level()), "it may not stand in a kernel");
            }
        }
        let mut effects = Effects::default();
        match stmt {
            Stmt::Let(temp, expr) => {
                same_type("the result", temp.ty, self.expr(temp.ty, expr)?)?;
                self.define(*temp)?;
                effects.uniform = matches!(expr, Expr::Count(_)).then_some(stmt);
                effects.buffer_write = matches!(expr, Expr::Increment(..)).then_some(stmt);
            }
            Stmt::Set(var, value) => {
                let decl = self.var(*var)?;
                self.expect("the value", *value, decl.ty)?;
                require!(
                    !decl.uniform || self.uniformity.is_uniform(*value),
                    "{var} is uniform, but {value} varies"
                );
                effects.uniform = decl.uniform.then_some(stmt);
            }
            Stmt::Store(memory, index, value) => {
                self.element(*memory, *index, self.value(*value)?)?;
                if let Memory::Buffer(buffer) = memory {
                    self.writable(*buffer)?;
                    effects.buffer_write = Some(stmt);
                }
            }
            Stmt::If { condition, then, otherwise } => {
                effects = self.block(then)?.or(self.block(otherwise)?);
                self.condition(*condition, effects)?;
            }
            Stmt::Loop { long, body, again } => {
                effects = self.scope(|this| {
                    let effects = this.statements(body)?;
                    this.condition(*again, effects).map(|()| effects)
                })?;
                if !long {
                    forbid(effects.long, "a short loop")?;
                }
                effects.long = long.then_some(stmt);
            }
            Stmt::For { index, body, .. } => {
                same_type("the index", index.ty, Type::I32)?;
                effects = self.scope(|this| this.define(*index).and_then(|()| this.statements(body)))?;
                forbid(effects.long, "a for")?;
            }
            Stmt::Map(map) => effects = Effects { long: Some(stmt), ..self.scope(|this| this.map(map))? },
            Stmt::Call(function) => {
                let callee = self.functions.get(function.0 as usize);
                effects = *callee.ok_or_else(|| format!("{function} is not defined before this call"))?;
            }
            Stmt::Print(_, values) => values.iter().try_for_each(|&value| self.value(value).map(drop))?,
            Stmt::Origin(_) => {}
            Stmt::Barrier => effects.uniform = Some(stmt),
            Stmt::Accumulate(buffer, _, amount) => {
                self.writable(*buffer)?;
                self.expect("the amount", *amount, Type::I32)?;
            }
            Stmt::Diffuse(result, step) => self.diffusion(*result, step)?,
            Stmt::Array(stmt) => self.array(stmt)?,
            Stmt::Each(each) => {
                effects = self.each(each)?;
                if let Memory::Buffer(buffer) = each.memory {
                    self.writable(buffer)?;
                    effects.buffer_write = Some(stmt);
                }
            }
        }
        Ok(effects)
    }

    fn map(&mut self, map: &'p Map) -> Checked<Effects<'p>> {
        require!(map.count > 0, "a map needs at least one evaluation");
        same_type("the index", map.index.ty, Type::I64)?;
        self.define(map.index)?;
        let body = self.scope(|this| {
            let effects = this.statements(&map.body)?;
            map.yields.iter().try_for_each(|&(value, temp)| this.expect("a yield", value, temp.ty))?;
            Ok(effects)
        })?;
        map.yields.iter().try_for_each(|&(_, temp)| self.define(temp))?;
        let fold = self.statements(&map.fold)?;
        forbid(body.buffer_write, "a map's body")?;
        forbid(fold.long, "a fold")?;
        forbid(body.or(fold).uniform, "a map")?;
        let (program, mut read, mut written) = (self.program, BTreeSet::new(), BTreeSet::new());
        program.walk_through_calls(&map.body, |stmt| {
            program.for_each_read(stmt, |location| _ = read.insert(location))
        });
        program.walk_through_calls(&map.fold, |stmt| {
            program.for_each_written(stmt, |location| _ = written.insert(location))
        });
        match read.intersection(&written).next() {
            Some(location) => Err(format!("the body reads {location}, which the fold writes")),
            None => Ok(fold),
        }
    }

    /// Checks the condition of an `if` or a loop against the code that it controls.
    fn condition(&self, condition: Value, controlled: Effects) -> Checked {
        self.expect("the condition", condition, Type::Bool)?;
        forbid(controlled.uniform.filter(|_| !self.uniformity.is_uniform(condition)), "varying control flow")
    }

    /// The type of an expression. Casts and loads give the `declared` one.
    fn expr(&self, declared: Type, expr: &Expr) -> Checked<Type> {
        Ok(match *expr {
            Expr::Unary(op, a) => {
                let ty = self.value(a)?;
                require!(op.accepts(ty), "{op} is not defined on {ty}");
                ty
            }
            Expr::Binary(op, a, b) => {
                let ty = self.common_type(a, &[b])?;
                require!(op.accepts(ty), "{op} is not defined on {ty}");
                if op.is_comparison() { Type::Bool } else { ty }
            }
            Expr::Fma(a, b, c) => {
                let ty = self.common_type(a, &[b, c])?;
                require!(ty.is_float(), "fma is not defined on {ty}");
                ty
            }
            Expr::Select(condition, a, b) => {
                self.expect("the condition", condition, Type::Bool)?;
                self.common_type(a, &[b])?
            }
            Expr::Cast(op, a) => {
                let from = self.value(a)?;
                require!(op.accepts(from, declared), "{op} is not defined from {from} to {declared}");
                declared
            }
            Expr::Get(var) => self.var(var)?.ty,
            Expr::Load(memory, index) => self.element(memory, index, declared).map(|()| declared)?,
            Expr::Item => Type::I32,
            Expr::Increment(buffer, _) => self.writable(buffer).map(|()| Type::I32)?,
            Expr::Count(condition) => {
                self.expect("the condition", condition, Type::Bool).map(|()| Type::I32)?
            }
            Expr::Maths(op, _, a) => {
                let ty = self.value(a)?;
                require!(ty.is_float(), "{op} is not defined on {ty}");
                ty
            }
            Expr::Pow(_, a, b) => {
                let ty = self.common_type(a, &[b])?;
                require!(ty.is_float(), "pow is not defined on {ty}");
                ty
            }
            Expr::Draw(stream, distribution) => self.draw(stream, distribution)?,
        })
    }

    fn element(&self, memory: Memory, index: Value, ty: Type) -> Checked {
        self.expect("the index", index, Type::I32)?;
        match memory {
            Memory::Array(array) => {
                let decl: &ArrayDecl = declared(&self.program.arrays, array.0, array)?;
                same_type("the element", ty, decl.ty)
            }
            Memory::Buffer(buffer) => {
                require!(ty != Type::Bool, "a buffer cannot hold a bool");
                self.buffer(buffer).map(drop)
            }
        }
    }

    fn writable(&self, buffer: Buffer) -> Checked {
        require!(self.buffer(buffer)?.access == Access::Write, "{buffer} is read-only");
        Ok(())
    }

    fn buffer(&self, buffer: Buffer) -> Checked<&'p BufferDecl> {
        declared(&self.program.buffers, buffer.0, buffer)
    }

    fn var(&self, var: Var) -> Checked<&'p VarDecl> {
        declared(&self.program.vars, var.0, var)
    }

    fn common_type(&self, first: Value, others: &[Value]) -> Checked<Type> {
        let ty = self.value(first)?;
        others.iter().try_for_each(|&other| self.expect("an operand", other, ty)).map(|()| ty)
    }

    fn expect(&self, what: &str, value: Value, ty: Type) -> Checked {
        same_type(what, self.value(value)?, ty)
    }

    fn value(&self, value: Value) -> Checked<Type> {
        let Value::Temp(temp) = value else { return Ok(value.ty()) };
        match self.temps.get(temp.id as usize) {
            Some(&Status::Visible(ty)) if ty == temp.ty => Ok(ty),
            Some(Status::Visible(ty)) => Err(format!("{value} is defined as {ty}, but used as {}", temp.ty)),
            Some(Status::OutOfScope) => Err(format!("{value} is out of scope")),
            Some(Status::Undefined) | None => Err(format!("{value} is not defined yet")),
        }
    }

    fn define(&mut self, temp: Temp) -> Checked {
        let (id, limit) = (temp.id, self.program.temps);
        require!(id < limit, "%{id} is not among the program's {limit} temporaries");
        require!(self.temps[id as usize] == Status::Undefined, "%{id} is defined twice");
        self.temps[id as usize] = Status::Visible(temp.ty);
        self.visible.push(id);
        Ok(())
    }
}

fn declared<T>(decls: &[T], id: u32, name: impl std::fmt::Display) -> Checked<&T> {
    decls.get(id as usize).ok_or_else(|| format!("{name} is not declared"))
}
