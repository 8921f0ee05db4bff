//! Runs small programs on the interpreter.

use psyforge_builtins::expand;
use psyforge_ir::passes::simplify;
use psyforge_ir::{Builder, Distribution, Interpreter, Program, Storage, Type, Value, verify};

/// What is done to a program before it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Nothing, so the interpreter computes the high-level operations itself.
    Written,
    /// The passes that come before any device runs it.
    Expanded,
}

/// Runs the first `items` work items of the builder's program in one form, and gives that form.
pub fn run(b: Builder, form: Form, items: usize, buffers: &[&Storage]) -> Program {
    let checked = |program: Program| {
        verify(&program).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(program.to_string().parse().as_ref(), Ok(&program));
        program
    };
    let mut program = checked(b.finish());
    if form == Form::Expanded {
        program = checked(expand(checked(simplify(&program))));
        program.body.iter().for_each(|outer| outer.walk(&mut |stmt| assert!(!stmt.is_high_level())));
    }
    Interpreter::new(&program).run_items(0..items as u32, buffers);
    program
}

/// Each kind of distribution, with parameters that reach each of its methods.
#[allow(dead_code, reason = "only the tests of streams call it")]
pub fn distributions(real: Type) -> Vec<Distribution> {
    use Distribution::*;
    let number = |x| Value::number(real, x);
    let gammas = [0.0, 0.3, 1.0, 6.0].map(|shape| Gamma { shape: number(shape) });
    let chances = [0.0, 0.3, 0.8, 1.0, f64::NAN].map(|chance| Bernoulli { chance: number(chance) });
    let bounds = [0u32, 1, 5, 3 << 30].map(|bound| Below { bound: bound.into() });
    let others =
        [Uniform, Normal, NormalByInversion, Exponential, Wald { mean: number(2.0), scale: number(5.0) }];
    [&gammas[..], &chances, &bounds, &others].concat()
}
