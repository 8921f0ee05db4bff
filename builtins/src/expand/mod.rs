//! The routines that stand in for the IR's high-level operations.

mod arrays;
pub(crate) mod maths;

use psyforge_ir::passes::{self, Routines};
use psyforge_ir::{
    Accuracy, Array, ArrayOp, Builder, Diffusion, Distribution, Elements, Generator, MathsOp, Program,
    StreamDecl, Value,
};

use self::maths::Elementary;
use crate::Maths;
use crate::random::{ExactSource, FastSource};

/// Replaces a program's maths functions, draws, diffusion steps and array operations by scalar arithmetic and loops.
pub fn expand(program: Program) -> Program {
    passes::expand(program, &Builtins)
}

struct Builtins;

fn maths_for(b: &Builder, like: Value, accuracy: Accuracy) -> Maths<'_> {
    Maths::new(b, like.ty(), accuracy == Accuracy::Native)
}

impl Routines for Builtins {
    fn maths(&self, b: &Builder, op: MathsOp, accuracy: Accuracy, x: Value) -> Value {
        Elementary(maths_for(b, x, accuracy)).apply(op, x)
    }

    fn pow(&self, b: &Builder, accuracy: Accuracy, x: Value, y: Value) -> Value {
        Elementary(maths_for(b, x, accuracy)).pow(x, y)
    }

    fn draw(&self, b: &Builder, stream: &StreamDecl, distribution: Distribution) -> Value {
        match stream.generator {
            Generator::Fast(real, accuracy) => {
                FastSource::of(Maths::new(b, real, accuracy == Accuracy::Native), stream).draw(distribution)
            }
            Generator::Mt19937 | Generator::Philox4x64 => ExactSource::of(stream).draw(b, distribution),
        }
    }

    /// Only the last operations wait for the evidence, so that the steps of a loop overlap in the processor.
    fn diffuse(&self, b: &Builder, diffusion: &Diffusion) -> Value {
        let Diffusion { evidence, drift, noise, step, normal, leak, accuracy } = *diffusion;
        let m = maths_for(b, evidence, accuracy);
        let spread = m.mul(noise, m.root(step));
        let Some(leak) = leak else { return m.fma(spread, normal, m.add(evidence, m.mul(drift, step))) };
        let decay = m.exp(m.mul(m.mul(-0.5, leak), step));
        let change = m.add(m.mul(drift, m.mul(step, decay)), m.mul(m.mul(spread, decay), normal));
        m.add(m.mul(evidence, m.mul(decay, decay)), change)
    }

    fn array(&self, b: &Builder, op: ArrayOp, operands: &[Elements], into: Option<Array>) -> Vec<Value> {
        arrays::expand(b, op, operands, into)
    }
}
