//! What a simulator keeps from one job to the next changes no result, and neither does the size of a job's arrays.

use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{alone, formula, given};
use crate::target::Target;

crate::checks! {
    a_change_reaches_the_next_sweep_and_the_next_reset,
    a_large_matrix_that_learns_starts_from_its_stated_weights,
    a_chunk_is_streamed_in_pieces_of_bounded_size,
}

fn a_change_reaches_the_next_sweep_and_the_next_reset(target: Target) -> Outcome {
    let counter = IntegratorMechanism::new("sum").function(SimpleIntegrator::new().initializer(1.0));
    let (mut simulator, inputs) = (target.compile(&alone(counter))?, given("sum", [2.0, 2.0]));
    for (start, rate) in [(1.0, 1.0), (5.0, 2.0), (-3.0, 0.5)] {
        simulator.set("initializer", start)?;
        simulator.set("sum.function.rate", rate)?;
        let expected = [start + 2.0 * rate, start + 4.0 * rate];
        for _ in 0..2 {
            simulator.reset();
            target.assert_close(&simulator.run(&inputs)?.values, &expected);
            target.assert_close(&simulator.sweep(&Sweep::new(inputs.clone()))?.values, &expected);
        }
    }
    Ok(())
}

fn a_large_matrix_that_learns_starts_from_its_stated_weights(target: Target) -> Outcome {
    const UNITS: usize = 270;
    let weights = Numbers::matrix(UNITS, UNITS, |row, column| (row * UNITS + column) as f64);
    let layer = |name: &str| ProcessingMechanism::new(name).input_shapes(UNITS);
    let model = Composition::new("wide")
        .node(layer("x"))
        .node(layer("y"))
        .node(layer("target"))
        .projection(MappingProjection::new("x", "y").matrix(weights.clone()))
        .optimizer(SGD::new(["y"], ["target"]).minibatch_size(2))
        .build()?;
    let state = target.compile(&model)?.state()?;
    let matrices: Vec<_> = state.iter().filter(|(path, _)| path.ends_with(".learnt_matrix")).collect();
    assert!(matrices.len() == 1 && matrices[0].1 == weights.values(), "{:?}", state.keys());

    let structs = psyforge::Inspection::of_run(&model, &target.options()).structs()?;
    for layout in [&structs[0].1.parameters, &structs[0].1.state] {
        let text = layout.to_string();
        let arrays = text
            .lines()
            .filter(|line| line.contains("270") && line.ends_with(']') || line.ends_with("[72900]"));
        let offsets: Vec<usize> =
            arrays.filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect();
        assert!(!offsets.is_empty() && offsets.iter().all(|offset| offset % 64 == 0), "{text}");
    }
    Ok(())
}

fn a_chunk_is_streamed_in_pieces_of_bounded_size(target: Target) -> Outcome {
    if target.device == psyforge::DeviceSpec::Host {
        // The interpreter would take long over so many numbers, and the pieces are cut alike for every device.
        return Ok(());
    }
    let simulator =
        target.compile(&formula(UserDefinedFunction::new("variable / a").parameters([("a", 1.0)])))?;
    // A quotient by 0 is flagged, here in the second piece.
    let values = (0..2500).map(|point| if point == 2400 { 0.0 } else { 0.5f64.powi(point % 8) });
    let sweep = Sweep::new(given("f", [3.0])).trials(1000).grid("a", values);
    let (mut next, mut pieces) = (0, 0);
    let report = simulator.prepare(&sweep)?.stream(|chunk| {
        assert!(chunk.first_point == next && 8 * chunk.values.len() <= 16 << 20);
        for (point, values) in (next..).zip(chunk.values.outer_iter()) {
            let (expected, ends) = (f64::from(3 << (point % 8)), [values[[0, 0, 0]], values[[0, 999, 0]]]);
            assert!(ends.iter().all(|&end| if point == 2400 { end.is_nan() } else { end == expected }));
        }
        (next, pieces) = (next + chunk.flagged.len() as u64, pieces + 1);
        psyforge::Result::Ok(())
    })?;
    assert_eq!((next, pieces, report.flagged, report.flags[0].point[0].1), (2500, 2, 1, 0.0));
    Ok(())
}
