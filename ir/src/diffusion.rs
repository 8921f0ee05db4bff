//! One time step of a diffusion.

use crate::{Accuracy, Builder, Stmt, Value};

/// The evidence one step later, under `dx = (drift - leak * x) dt + noise dW`. All operands are floats of one type.
///
/// Without a leak this is Euler and Maruyama's step, rounded as
/// `fma(noise * sqrt(step), normal, evidence + drift * step)`.
///
/// With one, half of it acts before the drift and the noise and half after. With `d = exp(-0.5 * leak * step)`, that is
/// `evidence * (d * d) + (drift * (step * d) + noise * sqrt(step) * d * normal)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Diffusion {
    /// Where the process stands.
    pub evidence: Value,
    /// Its mean change in a unit of time.
    pub drift: Value,
    /// The standard deviation of its change in a unit of time.
    pub noise: Value,
    /// The length of the step.
    pub step: Value,
    /// A standard normal draw.
    pub normal: Value,
    /// The rate at which evidence decays.
    pub leak: Option<Value>,
    /// The accuracy of the exponential and the square root.
    pub accuracy: Accuracy,
}

impl Diffusion {
    /// Each operand, with its label in the text form.
    pub(crate) fn operands(mut self) -> Vec<(&'static str, Value)> {
        self.operands_mut().map(|(label, value)| (label, *value)).collect()
    }

    pub(crate) fn operands_mut(&mut self) -> impl Iterator<Item = (&'static str, &mut Value)> {
        let Diffusion { evidence, drift, noise, step, normal, leak, .. } = self;
        [("evidence", evidence), ("drift", drift), ("noise", noise), ("step", step), ("normal", normal)]
            .into_iter()
            .chain(leak.as_mut().map(|leak| ("leak", leak)))
    }
}

impl Builder {
    /// The evidence after a step of a diffusion.
    pub fn diffuse(&self, step: Diffusion) -> Value {
        let result = self.temp(step.evidence.ty());
        self.emit(Stmt::Diffuse(result, step.into()));
        result.into()
    }
}
