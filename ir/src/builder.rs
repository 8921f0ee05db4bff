//! Writes programs: declarations, memory and control flow.

use std::cell::RefCell;

use crate::{
    Access, Array, ArrayDecl, Block, Buffer, BufferDecl, Distribution, Expr, Function, FunctionDecl, Map,
    Memory, Operand, Program, Rounds, Stmt, Stream, StreamDecl, Temp, Type, Value, Var, VarDecl, fold,
};

/// Appends statements to a [`Program`], folding constants where that keeps every bit.
///
/// Its methods take `&self`, so that expressions nest and blocks are closures:
///
/// ```
/// use psyforge_ir::{Access, Builder, Interpreter, Storage, Type};
///
/// let b = Builder::new("squares");
/// let out = b.buffer("out", Access::Write, 0);
/// let x = b.convert(b.item(), Type::F64);
/// b.when(b.gt(x, 1.0), || b.store(out, b.item(), b.mul(x, x)));
///
/// let results = Storage::zeroed(4 * 8);
/// Interpreter::new(&b.finish()).run_items(0..4, &[&results]);
/// assert_eq!(results.to_f64s(Type::F64), [0.0, 0.0, 4.0, 9.0]);
/// ```
pub struct Builder {
    /// Its body is the innermost open block.
    program: RefCell<Program>,
}

impl Builder {
    /// Starts an empty program.
    pub fn new(name: &str) -> Builder {
        Builder::resume(Program { name: name.into(), ..Program::default() })
    }

    /// Goes on writing at the end of a program.
    pub fn resume(program: Program) -> Builder {
        Builder { program: RefCell::new(program) }
    }

    /// The finished program.
    pub fn finish(self) -> Program {
        self.program.into_inner()
    }

    /// Declares the next argument of a launch.
    pub fn buffer(&self, name: &str, access: Access, min_bytes: usize) -> Buffer {
        let decl = BufferDecl { name: name.into(), access, min_bytes };
        Buffer(push(&mut self.program.borrow_mut().buffers, decl))
    }

    /// Declares a variable.
    pub fn var(&self, name: &str, ty: Type) -> Var {
        Var(push(&mut self.program.borrow_mut().vars, VarDecl { name: name.into(), ty, uniform: false }))
    }

    /// Declares a variable that all lanes share.
    pub fn uniform_var(&self, name: &str, ty: Type) -> Var {
        Var(push(&mut self.program.borrow_mut().vars, VarDecl { name: name.into(), ty, uniform: true }))
    }

    /// Declares a variable and sets it here.
    pub fn local(&self, name: &str, initial: impl Into<Value>) -> Var {
        let initial = initial.into();
        let var = self.var(name, initial.ty());
        self.set(var, initial);
        var
    }

    /// Declares scratch memory.
    pub fn array(&self, name: &str, ty: Type, len: u32) -> Array {
        Array(push(
            &mut self.program.borrow_mut().arrays,
            ArrayDecl { name: name.into(), ty, len, contiguous: false },
        ))
    }

    /// Makes an array [contiguous](ArrayDecl::contiguous).
    pub fn keep_contiguous(&self, array: Array) {
        self.program.borrow_mut().arrays[array.0 as usize].contiguous = true;
    }

    /// Declares a random stream over state that is declared already.
    pub fn stream(&self, decl: StreamDecl) -> Stream {
        Stream(push(&mut self.program.borrow_mut().streams, decl))
    }

    /// The next draw of a stream.
    pub fn draw(&self, stream: Stream, distribution: Distribution) -> Value {
        let generator = self.program.borrow().stream(stream).generator;
        self.compute(distribution.result(generator), Expr::Draw(stream, distribution))
    }

    /// Defines a function, without calling it.
    pub fn function(&self, name: &str, body: impl FnOnce()) -> Function {
        let (body, ()) = self.block(body);
        Function(push(&mut self.program.borrow_mut().functions, FunctionDecl { name: name.into(), body }))
    }

    /// A temporary that no statement defines yet.
    pub fn temp(&self, ty: Type) -> Temp {
        let mut program = self.program.borrow_mut();
        program.temps += 1;
        Temp { id: program.temps - 1, ty }
    }

    /// Appends a statement as it is.
    pub fn emit(&self, stmt: Stmt) {
        self.program.borrow_mut().body.push(stmt);
    }

    /// Collects what `write` appends, instead of adding it to the open block.
    pub fn block<T>(&self, write: impl FnOnce() -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.program.borrow_mut().body);
        let result = write();
        (std::mem::replace(&mut self.program.borrow_mut().body, outer), result)
    }

    /// The value of an expression whose result has type `ty`.
    pub fn compute(&self, ty: Type, expr: Expr) -> Value {
        match fold::simplify(ty, expr) {
            fold::Folded::Value(value) => value,
            fold::Folded::Expr(expr) => {
                let temp = self.temp(ty);
                self.emit(Stmt::Let(temp, expr));
                temp.into()
            }
        }
    }

    /// The index of the work item within its launch.
    pub fn item(&self) -> Value {
        self.compute(Type::I32, Expr::Item)
    }

    /// Reads a variable.
    pub fn get(&self, var: Var) -> Value {
        self.compute(self.type_of(var), Expr::Get(var))
    }

    /// Assigns to a variable.
    pub fn set(&self, var: Var, value: impl Operand) {
        self.emit(Stmt::Set(var, value.typed(self.type_of(var))));
    }

    /// Replaces a variable's value by a function of it.
    pub fn update(&self, var: Var, change: impl FnOnce(Value) -> Value) {
        self.set(var, change(self.get(var)));
    }

    /// The type that a variable was declared with.
    pub fn type_of(&self, var: Var) -> Type {
        self.program.borrow().var(var).ty
    }

    /// Reads an element of type `ty`.
    pub fn load(&self, memory: impl Into<Memory>, ty: Type, index: impl Operand) -> Value {
        self.compute(ty, Expr::Load(memory.into(), index.typed(Type::I32)))
    }

    /// Writes an element of the value's type.
    pub fn store(&self, memory: impl Into<Memory>, index: impl Operand, value: impl Into<Value>) {
        self.emit(Stmt::Store(memory.into(), index.typed(Type::I32), value.into()));
    }

    /// Runs `then` if the condition holds.
    pub fn when(&self, condition: Value, then: impl FnOnce()) {
        self.branch(condition, then, || ());
    }

    /// Runs one of two blocks. With a constant condition, only that block is written.
    pub fn branch(&self, condition: Value, then: impl FnOnce(), otherwise: impl FnOnce()) {
        match condition.as_bool() {
            Some(true) => then(),
            Some(false) => otherwise(),
            None => {
                let (then, otherwise) = (self.block(then).0, self.block(otherwise).0);
                if !(then.is_empty() && otherwise.is_empty()) {
                    self.emit(Stmt::If { condition, then, otherwise });
                }
            }
        }
    }

    /// Runs `body` once, and again while it returns true. For loops that soon end whatever the model.
    pub fn repeat(&self, body: impl FnOnce() -> Value) {
        self.emit_loop(false, body);
    }

    /// Like [`repeat`](Self::repeat), for a loop whose length the model decides.
    pub fn repeat_long(&self, body: impl FnOnce() -> Value) {
        self.emit_loop(true, body);
    }

    pub(crate) fn emit_loop(&self, long: bool, body: impl FnOnce() -> Value) {
        let (body, again) = self.block(body);
        match again.as_bool() {
            Some(false) => self.program.borrow_mut().body.extend(body),
            _ => self.emit(Stmt::Loop { long, body, again }),
        }
    }

    /// Runs `body` with each index below `count`.
    pub fn for_each(&self, count: u32, body: impl FnOnce(Value)) {
        self.for_rounds(count, Rounds::InTurn, body);
    }

    /// Like [`for_each`](Self::for_each), with a promise about the rounds.
    pub fn for_rounds(&self, count: u32, rounds: Rounds, body: impl FnOnce(Value)) {
        match count {
            0 => {}
            1 => body(0u32.into()),
            _ => {
                let index = self.temp(Type::I32);
                let (body, ()) = self.block(|| body(index.into()));
                self.emit(Stmt::For { index, count, rounds, body });
            }
        }
    }

    /// Writes a [`Map`]. Both closures get the index, and `fold` also gets what `body` returned.
    pub fn map(
        &self,
        count: u64,
        body: impl FnOnce(Value) -> Vec<Value>,
        fold: impl FnOnce(Value, &[Value]),
    ) {
        let index = self.temp(Type::I64);
        let (body, results) = self.block(|| body(index.into()));
        let yields: Vec<_> = results.into_iter().map(|value| (value, self.temp(value.ty()))).collect();
        let seen: Vec<Value> = yields.iter().map(|&(_, temp)| temp.into()).collect();
        let (fold, ()) = self.block(|| fold(index.into(), &seen));
        self.emit(Stmt::Map(Box::new(Map { index, count, body, yields, fold })));
    }

    /// Whether a block may stand in a `for` loop: neither it nor a function that it calls has a long loop or a map.
    pub fn is_short(&self, block: &Block) -> bool {
        let mut is_short = true;
        self.program.borrow().walk_through_calls(block, |stmt| {
            is_short &= !matches!(stmt, Stmt::Loop { long: true, .. } | Stmt::Map(_));
        });
        is_short
    }

    /// The variable that will be declared next.
    pub(crate) fn next_var(&self) -> Var {
        Var(self.program.borrow().vars.len() as u32)
    }

    /// The declaration of an array.
    pub(crate) fn declaration(&self, array: Array) -> ArrayDecl {
        self.program.borrow().array(array).clone()
    }

    /// Runs a function.
    pub fn call(&self, function: Function) {
        self.emit(Stmt::Call(function));
    }
}

fn push<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    (list.len() - 1) as u32
}
