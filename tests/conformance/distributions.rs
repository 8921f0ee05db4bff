//! Each distribution against its quantiles, far into both tails.

use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{formula, given};
use crate::target::{Target, assert_mentions};

crate::checks! {
    draws_fall_below_each_quantile_as_often_as_they_should,
    parameters_outside_a_distribution_flag_the_draws_that_are_used,
}

const CHANCES: [f64; 7] = [1e-5, 1e-3, 0.1, 0.5, 0.9, 1.0 - 1e-3, 1.0 - 1e-5];

/// The quantiles are SciPy's.
#[rustfmt::skip]
fn distributions() -> [(Function, [f64; 7]); 12] {
    [
        (NormalDist::new().mean(1.0).standard_deviation(2.0).into(),
            [-7.5297816, -5.1804646, -1.5631031, 1.0, 3.5631031, 7.1804646, 9.5297816]),
        (UniformToNormalDist::new().into(),
            [-4.2648908, -3.0902323, -1.2815516, 0.0, 1.2815516, 3.0902323, 4.2648908]),
        (UniformDist::new().low(-1.0).high(3.0).into(),
            [-0.99996, -0.996, -0.6, 1.0, 2.6, 2.996, 2.99996]),
        (ExponentialDist::new().beta(2.0).into(),
            [2.00001e-05, 0.0020010007, 0.21072103, 1.3862944, 4.6051702, 13.815511, 23.025851]),
        (GammaDist::new().dist_shape(0.5).into(),
            [7.8539816e-11, 7.8539857e-07, 0.007895387, 0.22746821, 1.3527717, 5.4137831, 9.7557105]),
        (GammaDist::new().dist_shape(6.0).scale(0.5).into(),
            [0.23489869, 0.55355233, 1.575949, 2.8350806, 4.6373369, 8.2273726, 11.269037]),
        (WaldDist::new().mean(2.0).scale(5.0).into(),
            [0.20767751, 0.32981145, 0.7967003, 1.6731165, 3.6132068, 9.5176487, 15.90858]),
        (UserDefinedFunction::new("beta(0.7, 0.9)").into(),
            [8.1047054e-08, 5.8328203e-05, 0.041873409, 0.40682216, 0.88974095, 0.99932699, 0.99999596]),
        (UserDefinedFunction::new("beta(0.4, 5)").into(),
            [4.9813944e-14, 4.9813945e-09, 0.00049884983, 0.030344239, 0.21314488, 0.65537641, 0.85918646]),
        (UserDefinedFunction::new("gamma(2.5, 2)").into(),
            [0.032484399, 0.2102126, 1.610308, 4.3514602, 9.2363569, 20.515006, 30.85619]),
        (UserDefinedFunction::new("truncated_normal(1, 2, -1, 2)").into(),
            [-0.99995596, -0.99560094, -0.59944377, 0.62206354, 1.7072058, 1.9969744, 1.9999697]),
        (UserDefinedFunction::new("truncated_normal(-30, 1, 0, inf)").into(),
            [3.3296585e-07, 3.331306e-05, 0.0035079232, 0.023070468, 0.076570337, 0.22913043, 0.3809261]),
    ]
}

fn draws_fall_below_each_quantile_as_often_as_they_should(target: Target) -> Outcome {
    let mut composition = Composition::new("distributions");
    for (index, (distribution, quantiles)) in distributions().into_iter().enumerate() {
        let (draw, below) = (format!("draw {index}"), format!("below {index}"));
        let test = UserDefinedFunction::new("variable[0] < quantiles").parameters([("quantiles", quantiles)]);
        composition = composition
            .node(ProcessingMechanism::new(&draw).function(distribution))
            .node(ProcessingMechanism::new(&below).function(test))
            .connect(draw, below);
    }
    // Exact streams are NumPy's, draw for draw, so only the fast one is in question.
    let (estimates, trials) = (target.estimates(), if target.device == DeviceSpec::Host { 2 } else { 25 });
    let sweep = Sweep::new(Inputs::new()).trials(trials).estimates(estimates).seed(3).reduce(Reduction::Mean);
    let (shares, draws) =
        (target.compile(&composition.build()?)?.sweep(&sweep)?, estimates as f64 * trials as f64);
    for index in 0..distributions().len() {
        let by_trial = shares.get(&format!("below {index}"))?;
        for (share, chance) in by_trial.columns().into_iter().filter_map(|share| share.mean()).zip(CHANCES) {
            // Five standard errors, and a count or two for tails that are seldom reached.
            let allowed = 5.0 * (chance * (1.0 - chance) / draws).sqrt() + 2.0 / draws;
            assert!((share - chance).abs() < allowed, "distribution {index}: {share}, not {chance}");
        }
    }
    Ok(())
}

fn parameters_outside_a_distribution_flag_the_draws_that_are_used(target: Target) -> Outcome {
    for (draw, name) in
        [("beta(x, 1)", "beta"), ("gamma(x)", "gamma"), ("truncated_normal(0, 1, 0, x)", "truncated")]
    {
        let text = format!("x = variable[0][0]; {draw} if x > -2 else 7");
        let mut simulator = target.compile(&formula(UserDefinedFunction::new(text)))?;
        target.assert_close(&simulator.run(&given("f", [-3.0]))?.values, &[7.0]);
        let error = simulator.run(&given("f", [1.0, -1.0])).err().ok_or("it drew")?;
        assert_mentions(&error.to_string(), &["`f", name]);
    }
    Ok(())
}
