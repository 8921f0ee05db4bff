//! Terms that a step loop reads from a table have the values that it would compute.

use psyforge::Inspection;
use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{alone, formula, given};
use crate::target::{Target, bits};

crate::checks! {
    only_costly_terms_of_clocks_and_steady_parameters_are_tabulated,
    each_point_reads_its_own_row_and_goes_on_beyond_it,
    a_table_changes_no_bit_of_a_noisy_race,
    a_clock_that_is_not_reset_does_not_read_from_the_start,
}

/// Enough simulations at one point that the table is filled, though only to 1,024 steps.
const ESTIMATES: u64 = 130;

/// Gives the first step at which `exp(-t / tau)` is below its input, which is `t = -tau ln(input)` rounded up.
fn decay(update: &str) -> UserDefinedFunction {
    UserDefinedFunction::new("t")
        .parameters([("tau", 1.0), ("unit", 1.0)])
        .state([("t", 0.0), ("level", 0.0)])
        .update(format!("{update}; level = variable[0][0]"))
        .finished_when("exp(-t / tau) < level")
}

fn only_costly_terms_of_clocks_and_steady_parameters_are_tabulated(target: Target) -> Outcome {
    let has_table = |model: &Model| -> psyforge::Result<bool> {
        Ok(Inspection::of_run(model, &target.options()).lowered_ir()?.contains("step_table"))
    };
    assert!(has_table(&formula(decay("t += unit")))?);
    for update in ["t += unit * level", "t += unit * uniform()", "t += 1; if level > 0 { t += unit }"] {
        assert!(!has_table(&formula(decay(update)))?, "{update}");
    }
    assert!(!has_table(&formula(decay("t += unit").setup("t = variable[0][0]")))?);
    assert!(!has_table(&formula(decay("t += unit").finished_when("t ** 2 > exp(tau)")))?);

    let control = ControlMechanism::new("control").control_signals([ControlSignal::new("signal", ["f.tau"])]);
    let node = ProcessingMechanism::new("f").function(decay("t += unit"));
    assert!(!has_table(&Composition::new("modulated").node(control).node(node).build()?)?);
    Ok(())
}

fn each_point_reads_its_own_row_and_goes_on_beyond_it(target: Target) -> Outcome {
    // With these rows a trial takes 7 to 1,386 steps. The clock moves by a swept amount too.
    let (taus, units, levels) = ([20.0, 2000.0], [1.0, 2.0], [0.5]);
    let sweep = Sweep::new(given("f", levels)).grid("tau", taus).grid("unit", units).estimates(ESTIMATES);
    let results = target.compile(&formula(decay("t += unit")))?.sweep(&sweep)?;
    let time = |tau: f64, unit: f64| (tau * 2f64.ln() / unit).ceil() * unit;
    let expected =
        taus.map(|tau| units.map(|unit| vec![time(tau, unit); ESTIMATES as usize]).concat()).concat();
    assert_eq!(results.values.into_iter().collect::<Vec<_>>(), expected);
    Ok(())
}

/// Chunks of a few simulations are too small for a table, so they compute every step.
fn a_table_changes_no_bit_of_a_noisy_race(target: Target) -> Outcome {
    let race = RacingDiffusion::new()
        .bound("threshold * exp(-(t / scale) ** 2.5)")
        .parameters([("scale", [0.5, 0.8, 0.6])])
        .time_step_size(0.02);
    let model = alone(ProcessingMechanism::new("race").input_shapes(3).function(race));
    let sweep = Sweep::new(Inputs::new().with("race", [[1.0, 0.5, 0.0]])).estimates(ESTIMATES).seed(5);
    let sweep = sweep.grid("race.scale[1]", [0.3, 0.9]).grid("race.threshold", [1.0, 1.5]);
    let computed = model.compile(target.options().chunk(50))?.sweep(&sweep)?;
    assert_eq!(bits(&target.compile(&model)?.sweep(&sweep)?.values), bits(&computed.values));
    for lanes in [2, 4, 32].into_iter().filter(|_| target.device == psyforge::DeviceSpec::Cpu) {
        let read = model.compile(target.options().lanes(lanes))?.sweep(&sweep)?;
        assert_eq!(bits(&read.values), bits(&computed.values), "{lanes} lanes");
    }
    Ok(())
}

fn a_clock_that_is_not_reset_does_not_read_from_the_start(target: Target) -> Outcome {
    let node =
        ProcessingMechanism::new("f").function(decay("t += unit")).reset_stateful_function_when(Never::new());
    let mut model = alone(node);
    model.set("tau", 100.0)?;
    // The first trial ends at 70, and each later one after a single step.
    let results = target.compile(&model)?.run_with(&Run::new(given("f", [0.5])).trials(200))?;
    assert_eq!(results.values.into_iter().collect::<Vec<_>>(), (70..270).map(f64::from).collect::<Vec<_>>());
    Ok(())
}
