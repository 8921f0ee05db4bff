//! Exact likelihoods and their gradients, against those of the processor. `python/tests/package` holds those to references.

use psyforge::prelude::*;
use psyforge::{Likelihood, Problem, Table};

use crate::Outcome;
use crate::subjects::alone;
use crate::target::{Target, bits};

crate::checks! {
    a_closed_form_has_the_bits_of_the_processor,
    a_numerical_density_has_the_bits_of_the_processor,
}

const TRIALS: &str = "x,choice,rt\n1,1,0.45\n1,0,0.8\n-0.5,0,0.52\n-0.5,1,1.1\n1,,\n";

fn compare(target: Target, diffusion: GeneralizedDiffusion) -> Outcome {
    let model = alone(ProcessingMechanism::new("node").function(diffusion));
    let problem =
        Problem::new().input("node", ["x"]).choice("DECISION_OUTCOME", "choice").rt("RESPONSE_TIME", "rt");
    let problem =
        problem.free("rate", -5.0, 5.0).free("threshold", 0.2, 2.0).free("non_decision_time", 0.0, 0.4);
    let problem = problem.deadline(1.5).lapse(0.02).seed(1);
    let gradient = |target: Target| -> Result<Vec<u64>, Box<dyn std::error::Error>> {
        let likelihood = Likelihood::new(target.compile(&model)?, Table::parse(TRIALS, &[])?, &problem)?;
        let (value, slopes) = likelihood.gradient(&[1.2, 0.8, 0.25])?;
        assert!(value.is_finite() && slopes.iter().all(|slope| slope.is_normal()), "{value}, {slopes:?}");
        Ok(bits(slopes.iter().chain([&value])))
    };
    assert_eq!(gradient(target)?, gradient(Target { device: DeviceSpec::Cpu, ..target })?);
    Ok(())
}

fn a_closed_form_has_the_bits_of_the_processor(target: Target) -> Outcome {
    compare(target, GeneralizedDiffusion::new().drift_sd(0.5))
}

fn a_numerical_density_has_the_bits_of_the_processor(target: Target) -> Outcome {
    compare(target, GeneralizedDiffusion::new().leak(1.0))
}
