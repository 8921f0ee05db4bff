//! Replaces the high-level operations by scalar arithmetic and loops, which is all that a back end knows.

use super::edit::{blocks_mut, for_each_value_mut};
use crate::{
    Accuracy, Array, ArrayOp, ArrayStmt, Block, Builder, Destination, Diffusion, Distribution, Elements,
    Expr, MathsOp, Program, Rounds, Stmt, StreamDecl, Temp, Value,
};

/// The code for each high-level operation. The crate `psyforge-builtins` has it.
///
/// Each method appends statements to `b`. They may hold simpler high-level operations, which are expanded in turn.
pub trait Routines {
    /// An elementary function of `x`.
    fn maths(&self, b: &Builder, op: MathsOp, accuracy: Accuracy, x: Value) -> Value;
    /// `x` to the power of `y`.
    fn pow(&self, b: &Builder, accuracy: Accuracy, x: Value, y: Value) -> Value;
    /// The next draw of a stream.
    fn draw(&self, b: &Builder, stream: &StreamDecl, distribution: Distribution) -> Value;
    /// The next `count` draws of a stream, if they can be made side by side. [`finish_draw`](Self::finish_draw) completes each.
    fn draw_ahead(
        &self,
        b: &Builder,
        stream: &StreamDecl,
        distribution: Distribution,
        count: u32,
    ) -> Option<Elements>;
    /// A draw, from its element among those that were made ahead.
    fn finish_draw(
        &self,
        b: &Builder,
        stream: &StreamDecl,
        distribution: Distribution,
        element: Value,
    ) -> Value;
    /// The evidence after one step of a diffusion.
    fn diffuse(&self, b: &Builder, step: &Diffusion) -> Value;
    /// The results of an array operation. With an array to go `into`, it stores them there and returns none.
    fn array(&self, b: &Builder, op: ArrayOp, operands: &[Elements], into: Option<Array>) -> Vec<Value>;
}

/// Expands every maths function, draw, diffusion step and array operation of a program.
pub fn expand(program: Program, routines: &dyn Routines) -> Program {
    expand_with(program, routines, true)
}

/// Like [`expand`], but leaves the maths functions, whose derivatives are known only while they are whole.
pub fn expand_all_but_maths(program: Program, routines: &dyn Routines) -> Program {
    expand_with(program, routines, false)
}

fn expand_with(mut program: Program, routines: &dyn Routines, expands_maths: bool) -> Program {
    let (streams, body) = (std::mem::take(&mut program.streams), std::mem::take(&mut program.body));
    let mut functions = std::mem::take(&mut program.functions);
    let b = Builder::resume(program);
    let mut expander =
        Expander { b: &b, routines, expands_maths, streams: &streams, replacements: Vec::new() };
    for function in &mut functions {
        function.body = expander.inner_block(std::mem::take(&mut function.body));
    }
    expander.block(body);
    Program { functions, ..b.finish() }
}

struct Expander<'a> {
    b: &'a Builder,
    routines: &'a dyn Routines,
    expands_maths: bool,
    streams: &'a [StreamDecl],
    /// By a temporary's id, the value that stands for it now.
    replacements: Vec<Option<Value>>,
}

impl Expander<'_> {
    fn block(&mut self, block: Block) {
        block.into_iter().for_each(|stmt| self.statement(stmt));
    }

    fn inner_block(&mut self, block: Block) -> Block {
        self.b.block(|| self.block(block)).0
    }

    fn statement(&mut self, mut stmt: Stmt) {
        let (b, routines, streams) = (self.b, self.routines, self.streams);
        // Inner blocks come first, since they define a loop's condition and what is yielded.
        for inner in blocks_mut(&mut stmt) {
            *inner = self.inner_block(std::mem::take(inner));
        }
        let mut is_changed = false;
        for_each_value_mut(&mut stmt, |value| {
            let old = std::mem::replace(value, self.current(*value));
            is_changed |= old != *value;
        });
        match stmt {
            Stmt::Let(temp, Expr::Maths(op, accuracy, x)) if self.expands_maths => {
                self.replace(&[temp], || vec![routines.maths(b, op, accuracy, x)])
            }
            Stmt::Let(temp, Expr::Pow(accuracy, x, y)) if self.expands_maths => {
                self.replace(&[temp], || vec![routines.pow(b, accuracy, x, y)])
            }
            Stmt::Let(temp, Expr::Draw(stream, distribution)) => {
                self.replace(&[temp], || vec![routines.draw(b, &streams[stream.0 as usize], distribution)])
            }
            // Folding goes on here, so that a routine can tell a constant operand, such as the exponent of a square.
            Stmt::Let(temp, expr) if is_changed => self.stand_for(temp, b.compute(temp.ty, expr)),
            Stmt::Diffuse(temp, step) => self.replace(&[temp], || vec![routines.diffuse(b, &step)]),
            Stmt::Array(stmt) => {
                let ArrayStmt { op, operands, destination } = *stmt;
                match destination {
                    Destination::Temps(temps) => {
                        self.replace(&temps, || routines.array(b, op, &operands, None))
                    }
                    Destination::Array(array) => {
                        self.replace(&[], || routines.array(b, op, &operands, Some(array)))
                    }
                }
            }
            Stmt::Each(each) => b.emit(each.into_loop(b, Rounds::InTurn)),
            other => b.emit(other),
        }
    }

    /// Appends what a routine writes, expanded in turn, and lets its results stand for `temps`.
    fn replace(&mut self, temps: &[Temp], routine: impl FnOnce() -> Vec<Value>) {
        let (code, results) = self.b.block(routine);
        self.block(code);
        for (&temp, result) in temps.iter().zip(results) {
            self.stand_for(temp, self.current(result));
        }
    }

    fn stand_for(&mut self, temp: Temp, value: Value) {
        let id = temp.id as usize;
        self.replacements.resize(self.replacements.len().max(id + 1), None);
        self.replacements[id] = Some(value);
    }

    fn current(&self, value: Value) -> Value {
        match value {
            Value::Temp(temp) => self.replacements.get(temp.id as usize).copied().flatten().unwrap_or(value),
            Value::Const(_) => value,
        }
    }
}
