//! The routines that stand in for the IR's high-level operations.

mod arrays;
pub(crate) mod maths;

use psyforge_ir::passes::{self, Derivatives, Routines};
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

/// Joins a simplified program's element-wise operations into few loops. See [`passes::fuse`].
pub fn fuse(program: &Program) -> Program {
    passes::fuse(program, &Builtins)
}

/// Makes a program also compute derivatives. See [`passes::differentiate`].
pub fn differentiate(program: &Program, wanted: &Derivatives) -> Program {
    let scalar = passes::serialise_maps(passes::expand_all_but_maths(passes::simplify(program), &Builtins));
    passes::differentiate(&passes::simplify(&scalar), wanted)
}

struct Builtins;

fn fast_source<'b>(b: &'b Builder, stream: &StreamDecl) -> Option<FastSource<'b>> {
    let Generator::Fast(real, accuracy) = stream.generator else { return None };
    Some(FastSource::of(Maths::new(b, real, accuracy == Accuracy::Native), stream))
}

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
        match fast_source(b, stream) {
            Some(source) => source.draw(distribution),
            None => ExactSource::of(stream).draw(b, distribution),
        }
    }

    fn draw_ahead(
        &self,
        b: &Builder,
        stream: &StreamDecl,
        distribution: Distribution,
        count: u32,
    ) -> Option<Elements> {
        fast_source(b, stream)?.draw_ahead(distribution, count)
    }

    fn finish_draw(
        &self,
        b: &Builder,
        stream: &StreamDecl,
        distribution: Distribution,
        element: Value,
    ) -> Value {
        fast_source(b, stream).map_or(element, |source| source.finish(distribution, element))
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
