//! Sweeps and searches: their grids, their reductions, and that only the seed decides their bits.

use psyforge::Inspection;
use psyforge::ndarray::Axis;
use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{alone, counter, diffusion, formula, given};
use crate::target::{Target, assert_mentions, bits, refusal};

crate::checks! {
    energy_follows_swept_weights,
    every_point_gets_its_own_values,
    a_point_equals_a_run_with_its_values_set,
    a_stated_first_value_is_kept_but_not_compiled_in,
    one_weight_of_a_wide_matrix_can_be_swept,
    each_offset_has_its_own_path,
    bits_do_not_depend_on_threads_lanes_or_chunks,
    published_models_give_the_bits_of_the_interpreter,
    a_shared_stage_changes_no_bit,
    a_shared_stage_keeps_its_flags_and_its_steps,
    means_are_those_of_the_raw_results,
    nothing_but_the_swept_paths_is_compiled_in,
    a_search_finds_the_first_best_point,
    threads_can_share_a_simulator,
    bad_grids_are_refused,
}

fn every_point_gets_its_own_values(target: Target) -> Outcome {
    let function = UserDefinedFunction::new("100 * a + 10 * b[0] + b[1] + variable")
        .parameters([("a", Numbers::from(0.0)), ("b", [7.0, 8.0].into())]);
    let sweep =
        Sweep::new(given("f", [0.0, 0.5])).grid("a", [1.0, 2.0, 3.0]).grid("f.b[1]", [4.0, 5.0]).estimates(2);
    let results = formula(function).compile(target.options().chunk(5))?.sweep(&sweep)?;
    assert_eq!(results.get("f")?.shape(), [3, 2, 2, 2, 1]);
    let points = [174.0, 175.0, 274.0, 275.0, 374.0, 375.0];
    target.assert_close(&results.values, &points.map(|x| [x, x + 0.5, x, x + 0.5]).concat());
    Ok(())
}

/// Swept values are arguments and set ones are folded; the first outputs depend on both.
fn a_point_equals_a_run_with_its_values_set(target: Target) -> Outcome {
    let layer = RecurrentTransferMechanism::new("layer")
        .input_shapes(3)
        .function(Logistic::new())
        .integrator_mode(true);
    let (model, inputs) = (alone(layer), Inputs::new().with("layer", [[0.3, -0.2, 0.1]; 4]));
    let axes = [("gain", [1.0, 2.5]), ("initial_value", [0.0, -0.7]), ("hetero", [1.0, -0.4])];
    let sweep =
        axes.iter().fold(Sweep::new(inputs.clone()), |sweep, (path, values)| sweep.grid(*path, *values));
    let swept = bits(&target.compile(&model)?.sweep(&sweep)?.values);
    for (point, swept) in swept.chunks(12).enumerate() {
        let mut model = model.clone();
        for (axis, (path, values)) in axes.iter().enumerate() {
            model.set(path, values[point >> (2 - axis) & 1])?;
        }
        assert_eq!(swept, bits(&target.compile(&model)?.run(&inputs)?.values), "point {point}");
    }
    Ok(())
}

fn a_stated_first_value_is_kept_but_not_compiled_in(target: Target) -> Outcome {
    let layer = |units: u32| {
        let port = OutputPort::new("RESULT").initial_value((0..units).map(f64::from).collect::<Vec<_>>());
        let layer = RecurrentTransferMechanism::new("layer").input_shapes(units as usize);
        alone(layer.auto(1.0).hetero(0.0).output_ports([port]))
    };
    let sweep = Sweep::new(Inputs::new()).grid("slope", [2.0]);
    let doubled: Vec<f64> = (0..20).map(|unit| f64::from(2 * unit)).collect();
    target.assert_close(&target.compile(&layer(20))?.sweep(&sweep)?.values, &doubled);
    let statements = |units| -> psyforge::Result<usize> {
        Ok(Inspection::of_sweep(&layer(units), &target.options(), &sweep)?.statistics()?.statements)
    };
    assert!(statements(400)? < 2 * statements(20)?);
    Ok(())
}

fn one_weight_of_a_wide_matrix_can_be_swept(target: Target) -> Outcome {
    let weights = Numbers::matrix(20, 2, |row, column| (row * column) as f64);
    let model = Composition::new("model")
        .node(ProcessingMechanism::new("wide").input_shapes(20))
        .node(ProcessingMechanism::new("narrow").input_shapes(2))
        .projection(MappingProjection::new("wide", "narrow").matrix(weights))
        .build()?;
    let sweep = Sweep::new(Inputs::new().with("wide", [[1.0; 20]]))
        .grid("matrix[0]", [1.0, 2.0])
        .grid("matrix[39]", [0.0, 100.0]);
    let sums = [1.0, 171.0, 1.0, 271.0, 2.0, 171.0, 2.0, 271.0];
    target.assert_close(&target.compile(&model)?.sweep(&sweep)?.values, &sums);
    Ok(())
}

fn each_offset_has_its_own_path(target: Target) -> Outcome {
    let node = TransferMechanism::new("node")
        .function(Logistic::new().offset(0.25))
        .integrator_mode(true)
        .integration_rate(1.0);
    let (simulator, sweep) = (target.compile(&alone(node))?, Sweep::new(given("node", [1.0])));
    let results = simulator.sweep(&sweep.clone().grid("node.integrator_function.offset", [0.0, 0.5]))?;
    target.assert_close(&results.values, &[1.0_f64, 1.5].map(|x| 1.0 / (1.0 + (-x).exp()) + 0.25));
    let message = refusal(simulator.sweep(&sweep.grid("node.offset", [0.0])));
    assert_mentions(&message, &["node.function.offset", "node.integrator_function.offset"]);
    Ok(())
}

/// Every way of dividing up the work that the target's device has.
fn arrangements(target: Target) -> Vec<Options> {
    let base = target.options();
    let mut all = vec![base.clone(), base.clone().chunk(1), base.clone().chunk(700)];
    match target.device {
        DeviceSpec::Cpu => all.extend(
            [(1, 1), (3, 2), (2, 4), (5, 8), (1, 16), (2, 64)]
                .map(|(threads, lanes)| base.clone().threads(threads).lanes(lanes)),
        ),
        DeviceSpec::Host => all.push(base.lanes(4)),
        DeviceSpec::Cuda(_) => all.push(base.shared_memory(false)),
        _ => {}
    }
    all
}

fn bits_do_not_depend_on_threads_lanes_or_chunks(target: Target) -> Outcome {
    let model = diffusion(1.0, 0.1);
    let base = Sweep::new(given("decision", [0.5, -1.0]))
        .grid("threshold", [0.5, 1.0, 0.7])
        .seed(11)
        .noise(NoiseMode::Fresh);
    let sweeps = [
        base.clone().estimates(70),
        base.clone().estimates(1100).reduce(Reduction::Mean),
        base.estimates(9).rng(Rng::Exact),
    ];
    let all = |options: Options| -> psyforge::Result<Vec<Vec<u64>>> {
        let simulator = model.compile(options)?;
        sweeps.iter().map(|sweep| Ok(bits(&simulator.sweep(sweep)?.values))).collect()
    };
    let reference = all(target.options().device(DeviceSpec::Host))?;
    for options in arrangements(target) {
        assert!(all(options.clone())? == reference, "{options:?}");
    }
    Ok(())
}

fn published_models_give_the_bits_of_the_interpreter(target: Target) -> Outcome {
    for entry in psyforge::models::all() {
        let model = entry.model()?;
        let (path, value) = model
            .parameters()
            .find(|(path, value)| path.name() != "seed" && value.as_scalar().is_some())
            .ok_or("no parameter")?;
        let value = value.values()[0];
        let sweep = Sweep::new(entry.inputs())
            .trials(3)
            .grid(path.to_string(), [value, value * 0.9])
            .estimates(5)
            .seed(3);
        let expected = model.compile(target.options().device(DeviceSpec::Host).chunk(3))?.sweep(&sweep)?;
        assert_eq!(expected.report.flagged, 0, "{}", entry.name());
        assert!(
            bits(&target.compile(&model)?.sweep(&sweep)?.values) == bits(&expected.values),
            "{}",
            entry.name()
        );
    }
    Ok(())
}

fn means_are_those_of_the_raw_results(target: Target) -> Outcome {
    let simulator = target.compile(&diffusion(1.0, 0.1))?;
    for estimates in [1, 255, 256, 257, 900] {
        let sweep = Sweep::new(given("decision", [0.5, -1.0]))
            .grid("threshold", [0.5, 1.0])
            .estimates(estimates)
            .seed(2);
        let expected = simulator.sweep(&sweep)?.values.mean_axis(Axis(1)).ok_or("no estimates")?;
        let means = simulator.sweep(&sweep.reduce(Reduction::Mean))?.values;
        assert_eq!(means.shape(), [2, 2, 2]);
        assert!(
            means.iter().zip(&expected).all(|(mean, expected)| (mean - expected).abs() < 1e-12),
            "{means} and {expected}"
        );
    }
    Ok(())
}

fn nothing_but_the_swept_paths_is_compiled_in(target: Target) -> Outcome {
    let simulator = target.compile(&diffusion(1.0, 0.1))?;
    let first = simulator.sweep(&Sweep::new(given("decision", [0.5])).grid("threshold", [0.5]).seed(1))?;
    let other =
        Sweep::new(given("decision", [0.1, 0.2, 0.3])).grid("decision.threshold", linspace(0.2, 1.0, 9));
    let second = simulator.sweep(&other.estimates(30).seed(2).noise(NoiseMode::Fresh))?;
    assert_eq!((first.values.len(), second.values.len(), simulator.compilations()), (2, 9 * 30 * 3 * 2, 1));
    Ok(())
}

fn a_search_finds_the_first_best_point(target: Target) -> Outcome {
    let bowl = UserDefinedFunction::new("[0, (abs(a) - 3) ** 2 + (b - 7) ** 2 + variable[0][0]]")
        .parameters([("a", 0.0), ("b", 0.0)]);
    let sweep = Sweep::new(given("f", [1.0, 3.0]))
        .grid("a", linspace(-10.0, 10.0, 21))
        .grid("b", linspace(0.0, 30.0, 31));
    for options in [target.options(), target.options().chunk(300)] {
        let simulator = formula(bowl.clone()).compile(options)?;
        let least = simulator.search(&sweep, &Goal::minimize("f[1]"))?;
        assert_eq!(
            (least.point, least.index, least.score),
            (vec![("a".into(), -3.0), ("b".into(), 7.0)], 7 * 31 + 7, 2.0)
        );
        let most = simulator.search(&sweep.clone().estimates(3), &Goal::maximize("f[1]"))?;
        assert_eq!((most.index, most.score), (30, 49.0 + 529.0 + 2.0));
        let many = Sweep::new(given("f", [1.0])).grid("b", [5.0, 8.0, 6.0]).estimates(600);
        assert_eq!(simulator.search(&many, &Goal::minimize("f[1]"))?.index, 1);
        assert_mentions(&refusal(simulator.search(&sweep, &Goal::minimize("f"))), &["one unit", "[1]"]);
    }
    Ok(())
}

fn threads_can_share_a_simulator(target: Target) -> Outcome {
    let simulator = target.compile(&diffusion(1.0, 0.1))?;
    let sweep = |seed| {
        simulator
            .sweep(&Sweep::new(given("decision", [0.5])).estimates(300).seed(seed))
            .map(|results| bits(&results.values))
    };
    let together = std::thread::scope(|scope| {
        [1, 2, 3].map(|seed| scope.spawn(move || sweep(seed))).map(|thread| thread.join())
    });
    for (seed, results) in (1..).zip(together) {
        assert!(results.map_err(|_| "a thread panicked")?? == sweep(seed)?);
    }
    assert_eq!(simulator.compilations(), 1);
    Ok(())
}

fn bad_grids_are_refused(target: Target) -> Outcome {
    let simulator = target.compile(&diffusion(1.0, 0.1))?;
    let refuse = |sweep: Sweep, parts: &[&str]| assert_mentions(&refusal(simulator.sweep(&sweep)), parts);
    let base = || Sweep::new(given("decision", [0.5]));
    let huge = ["rate", "noise", "threshold", "offset", "initializer"]
        .iter()
        .fold(base(), |sweep, path| sweep.grid(*path, linspace(0.1, 1.0, 100)));
    refuse(base().grid("threshold", []), &["no values", "threshold"]);
    refuse(base().grid("treshold", [1.0]), &["treshold", "threshold"]);
    refuse(base().grid("threshold", [1.0]).grid("decision.threshold", [2.0]), &["twice"]);
    refuse(base().grid("seed", [1.0]), &["seed", "estimates"]);
    refuse(base().estimates(0), &["estimates", "not 0"]);
    refuse(base().estimates(1 << 32), &["estimates", "4294967296"]);
    refuse(huge.clone().noise(NoiseMode::Fresh), &["10000000000"]);
    assert_eq!(simulator.prepare(&huge)?.outline().points(), 10_000_000_000);
    refuse(huge, &["MiB", "stream"]);
    assert_eq!(
        target
            .compile(&counter())?
            .sweep(&Sweep::new(given("counter", [])).estimates(2).reduce(Reduction::Mean))?
            .values
            .len(),
        0
    );
    Ok(())
}

/// A layer that settles without noise, and sets the drift of a decision. `order` decides how they take turns.
fn staged(order: &str) -> Composition {
    let layer = LCAMechanism::new("layer")
        .input_shapes(2)
        .termination_measure(TerminationMeasure::Trial)
        .termination_threshold(20.0);
    let walk = DriftDiffusionIntegrator::new().noise(0.5).threshold(0.3).time_step_size(0.01);
    let decision = DDM::new("decision").function(walk);
    let (layer, decision) = match order {
        "interleaved" => (layer.execute_until_finished(false), decision.execute_until_finished(false)),
        _ => (layer, decision),
    };
    let inner = Composition::new("inner").node(layer.clone());
    let first: Node = if order == "nested" { inner.into() } else { layer.into() };
    let nodes = Composition::new("staged")
        .node(first)
        .node(decision)
        .projection(MappingProjection::new("layer", "decision").matrix([[1.0], [-1.0]]));
    match order {
        "interleaved" => nodes.termination(AfterNPasses::new(30)),
        "feedback" => {
            nodes.projection(MappingProjection::new("decision", "layer").feedback(true)).inputs(["layer"])
        }
        _ => nodes,
    }
}

fn staged_sweep() -> Sweep {
    let inputs = Inputs::new().with("layer", [[1.0, 0.0], [0.0, 1.0], [0.5, 0.4]]);
    Sweep::new(inputs).estimates(3).seed(1).outputs(["layer", "decision.RESPONSE_TIME"])
}

/// A chunk of one simulation has nothing to share, so it runs every node.
fn a_shared_stage_changes_no_bit(target: Target) -> Outcome {
    for order in ["plain", "nested", "interleaved", "feedback"] {
        let (model, sweep) = (staged(order).build()?, staged_sweep().grid("leak", [0.5, 3.0]));
        let shared = target.compile(&model)?.sweep(&sweep)?;
        let apart = model.compile(target.options().chunk(1))?.sweep(&sweep)?;
        assert_eq!(bits(&shared.values), bits(&apart.values), "{order}");
        let code = Inspection::of_sweep(&model, &target.options(), &sweep)?.lowered_ir()?;
        let buffer =
            code.lines().find(|line| line.contains("\"stage\"")).and_then(|line| line.split(' ').nth(1));
        assert_eq!(
            code.contains(&format!("load {},", buffer.ok_or("no buffer for a stage")?)),
            matches!(order, "plain" | "nested"),
            "{order}"
        );
    }
    Ok(())
}

/// The layer takes 20 of a trial's steps, or all of them; the decision takes some tens.
fn a_shared_stage_keeps_its_flags_and_its_steps(target: Target) -> Outcome {
    let (model, options) = (staged("plain").build()?, target.options().step_limit(60));
    let (shared, apart) = (model.compile(options.clone())?, model.compile(options.chunk(1))?);
    for steps in [vec![20.0], vec![20.0, 100.0]] {
        let sweep = staged_sweep().estimates(40).grid("termination_threshold", steps);
        let (shared, apart) = (shared.sweep(&sweep)?, apart.sweep(&sweep)?);
        assert_eq!(shared.flagged, apart.flagged);
        assert!(shared.report.flagged % 40 != 0, "some decisions should be in time, and some not");
        assert_eq!(shared.report.flags, apart.report.flags);
    }
    Ok(())
}

fn energy_follows_swept_weights(target: Target) -> Outcome {
    let layer =
        || RecurrentTransferMechanism::new("layer").input_shapes(2).output_ports(["RESULT", "ENERGY"]);
    for (layer, weights) in [(layer().hetero(0.0), "hetero"), (layer().matrix([[0.0; 2]; 2]), "layer.matrix")]
    {
        let sweep = Sweep::new(Inputs::new().with("layer", [[2.0, 3.0]])).grid(weights, [1.0, -0.5]);
        target.assert_close(target.compile(&alone(layer))?.sweep(&sweep)?.get("ENERGY")?, &[-6.0, 3.0]);
    }
    Ok(())
}
