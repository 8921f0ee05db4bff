//! Runs small programs on the interpreter.

use psyforge_ir::{Builder, Interpreter, Program, Storage, verify};

/// Verifies the builder's program, and runs its first `items` work items.
pub fn run(b: Builder, items: usize, buffers: &[&Storage]) -> Program {
    let program = b.finish();
    verify(&program).unwrap_or_else(|error| panic!("{error}"));
    Interpreter::new(&program).run_items(0..items as u32, buffers);
    program
}
