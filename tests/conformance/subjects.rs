//! Small models that several topics use.

use psyforge::prelude::*;

pub fn alone(node: impl Into<Node>) -> Model {
    Composition::new("model").node(node).build().expect("a valid model")
}

/// A diffusion to bounds at ±1, with the outputs `DECISION_OUTCOME` and `RESPONSE_TIME`.
pub fn diffusion(noise: f64, step: f64) -> Model {
    let walk = DriftDiffusionIntegrator::new().noise(noise).threshold(1.0).time_step_size(step);
    alone(DDM::new("decision").function(walk).output_ports(["DECISION_OUTCOME", "RESPONSE_TIME"]))
}

/// Adds up its input.
pub fn counter() -> Model {
    alone(IntegratorMechanism::new("counter").function(SimpleIntegrator::new()))
}

/// A node `f` that computes an expression of its one input.
pub fn formula(function: UserDefinedFunction) -> Model {
    alone(ProcessingMechanism::new("f").function(function))
}

/// One number for each trial.
pub fn given<const TRIALS: usize>(node: &str, numbers: [f64; TRIALS]) -> Inputs {
    Inputs::new().with(node, numbers)
}
