//! The diffusion in closed form: where it starts, and its moments at any drift.

use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{alone, given};
use crate::target::{Target, Tolerance};

crate::checks! {
    a_start_is_a_position_unless_the_convention_is_psyneulinks,
    the_moments_keep_their_digits_at_any_drift,
}

/// For each drift, the mean, variance and skew of the decision time at the upper bound and then at the lower, for a
/// threshold of 0.1, a noise of 0.5 and a start of 0.03. They are derivatives of the log of its Laplace transform,
/// taken with mpmath in 120 digits.
const MOMENTS: [(f64, [f64; 6]); 8] = [
    (0.0, [3.08e-2, 9.346773333333e-4, 2.243884877863, 4.68e-2, 1.120704e-3, 1.845069185609]),
    (1e-6, [3.08e-2, 9.346773333332e-4, 2.243884877863, 4.68e-2, 1.120704e-3, 1.845069185609]),
    (
        0.0123,
        [
            3.079971718827e-2,
            9.346579322156e-4,
            2.243886493382,
            4.679966090055e-2,
            1.120683054876e-3,
            1.845067229228,
        ],
    ),
    (
        -0.5,
        [
            3.034054422141e-2,
            9.034057090949e-4,
            2.246515298119,
            4.624816438408e-2,
            1.086907049292e-3,
            1.841839919321,
        ],
    ),
    (
        1.2,
        [
            2.835061097353e-2,
            7.737188596114e-4,
            2.257975471269,
            4.383520991224e-2,
            9.458790624085e-4,
            1.826581325516,
        ],
    ),
    (
        1.3,
        [
            2.796973395856e-2,
            7.499704500393e-4,
            2.260163960087,
            4.336881670856e-2,
            9.198824196545e-4,
            1.823402760222,
        ],
    ),
    (
        -4.0,
        [
            1.663585622402e-2,
            2.085566500279e-4,
            2.286040703255,
            2.849645507605e-2,
            2.985901253388e-4,
            1.664868029616,
        ],
    ),
    (
        3e3,
        [
            2.333333333333e-5,
            6.481481481481e-13,
            1.035098339014e-1,
            4.333333333333e-5,
            1.203703703704e-12,
            7.595545253127e-2,
        ],
    ),
];

fn a_start_is_a_position_unless_the_convention_is_psyneulinks(target: Target) -> Outcome {
    let (threshold, noise, stated) = (0.8, 0.7_f64, -0.5_f64);
    let from_odds = noise * noise / 2.0 * ((threshold + stated) / (threshold - stated)).ln();
    for (convention, start) in
        [(DiffusionConvention::Standard, stated), (DiffusionConvention::PsyNeuLink, from_odds)]
    {
        let solution =
            DriftDiffusionAnalytical::new().threshold(threshold).noise(noise).convention(convention);
        let model = alone(
            DDM::new("decision")
                .function(solution)
                .output_ports(["PROBABILITY_UPPER_THRESHOLD", "RESPONSE_TIME"]),
        );
        let sweep = Sweep::new(given("decision", [1.0, -0.4])).grid("starting_value", [stated]).seed(1);
        let expected = [1.0, -0.4].map(|drift: f64| {
            let scale = |distance: f64| (-2.0 * drift * distance / (noise * noise)).exp_m1();
            let upper = scale(start + threshold) / scale(2.0 * threshold);
            // By Wald's identity, the drift times the mean time is the mean distance.
            [upper, 0.2 + ((2.0 * upper - 1.0) * threshold - start) / drift]
        });
        target.assert_close(&target.compile(&model)?.sweep(&sweep)?.values, expected.as_flattened());
    }
    Ok(())
}

fn the_moments_keep_their_digits_at_any_drift(target: Target) -> Outcome {
    let solution =
        DriftDiffusionAnalytical::new().threshold(0.1).noise(0.5).starting_value(0.03).non_decision_time(0.0);
    let ports = ["CORRECT", "INCORRECT"]
        .map(|side| ["MEAN", "VARIANCE", "SKEW"].map(|moment| format!("RT_{side}_{moment}")));
    let model = alone(
        DDM::new("decision")
            .function(solution)
            .output_ports(ports.concat().iter().map(String::as_str).collect::<Vec<_>>()),
    );
    let run = target.compile(&model)?.run(&given("decision", MOMENTS.map(|(drift, _)| drift)))?;
    let ratios: Vec<f64> = run
        .values
        .iter()
        .zip(MOMENTS.iter().flat_map(|(_, known)| known))
        .map(|(got, known)| got / known)
        .collect();
    target.assert_within(Tolerance { rtol: 1e-11, atol: 0.0 }, "the ratio", &ratios, &[1.0; 48]);
    Ok(())
}
