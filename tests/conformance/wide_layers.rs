//! One wide model of each kind, against its equations in plain arithmetic. The widths are odd, so that no tile fits.

use psyforge::ndarray::{Array1, Array2, Axis, s};
use psyforge::prelude::*;
use psyforge::{DeviceSpec, Inspection, Listing};

use crate::Outcome;
use crate::subjects::alone;
use crate::target::{Target, assert_mentions, bits};

crate::checks! {
    a_recurrent_layer_settles,
    a_noisy_layer_has_the_same_bits_however_many_simulations_there_are,
    a_network_learns_pattern_by_pattern,
    a_network_learns_in_minibatches_with_adam,
    a_network_that_only_runs_takes_its_trials_in_batches,
    a_flag_in_a_batch_names_its_own_trial,
    a_layer_learns_from_its_own_activity,
    units_compete,
    a_memory_finds_the_nearest_entry,
    the_mapping_follows_the_shapes_and_the_simulations,
}

/// Numbers between `-size` and `size` that follow no pattern of a tile.
fn table(rows: usize, columns: usize, size: f64) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| {
        size * ((row * row + 3 * column * (row + 2) + column * column) as f64).sin()
    })
}

fn nested(table: &Array2<f64>) -> Vec<Vec<f64>> {
    table.outer_iter().map(|row| row.to_vec()).collect()
}

fn recurrent(weights: &Array2<f64>) -> RecurrentTransferMechanism {
    RecurrentTransferMechanism::new("layer")
        .input_shapes(weights.nrows())
        .function(Tanh::new())
        .matrix(nested(weights))
}

fn a_recurrent_layer_settles(target: Target) -> Outcome {
    let (weights, inputs) = (table(43, 43, 0.2), table(5, 43, 1.0));
    let model = alone(recurrent(&weights).integrator_mode(true).integration_rate(0.25));
    let (mut state, mut expected) = (Array1::<f64>::zeros(43), Vec::new());
    for row in inputs.outer_iter() {
        state = 0.75 * &state + 0.25 * (&row + &state.mapv(f64::tanh).dot(&weights));
        expected.extend(state.mapv(f64::tanh));
    }
    target
        .assert_close(&target.compile(&model)?.run(&Inputs::new().with("layer", inputs))?.values, &expected);
    Ok(())
}

fn a_noisy_layer_has_the_same_bits_however_many_simulations_there_are(target: Target) -> Outcome {
    let model = alone(recurrent(&table(37, 37, 0.2)).noise(NormalDist::new()));
    let first_two = |options: Options, estimates| -> psyforge::Result<Vec<u64>> {
        let sweep = Sweep::new(Inputs::new().with("layer", table(2, 37, 1.0))).estimates(estimates).seed(1);
        Ok(bits(model.compile(options)?.sweep(&sweep)?.values.iter().take(2 * 2 * 37)))
    };
    let expected = first_two(target.options().device(DeviceSpec::Host), 2)?;
    for estimates in [2, target.estimates() / 10] {
        assert_eq!(first_two(target.options(), estimates)?, expected, "with {estimates} estimates");
    }
    Ok(())
}

/// A network with a hidden layer, as a model and as plain arithmetic.
struct Perceptron {
    layers: [Array2<f64>; 2],
    patterns: Array2<f64>,
    targets: Array2<f64>,
}

impl Perceptron {
    fn new(trials: usize) -> Perceptron {
        Perceptron {
            layers: [table(53, 41, 0.2), table(41, 3, 0.3)],
            patterns: table(trials, 53, 1.0),
            targets: table(trials, 3, 0.5),
        }
    }

    fn composition(&self) -> Composition {
        Composition::new("network")
            .node(ProcessingMechanism::new("first").input_shapes(53))
            .node(ProcessingMechanism::new("hidden").input_shapes(41).function(Tanh::new()))
            .node(ProcessingMechanism::new("last").input_shapes(3))
            .projection(MappingProjection::new("first", "hidden").matrix(nested(&self.layers[0])))
            .projection(MappingProjection::new("hidden", "last").matrix(nested(&self.layers[1])))
    }

    fn taught(&self) -> Composition {
        self.composition().node(ProcessingMechanism::new("target").input_shapes(3))
    }

    fn inputs(&self) -> Inputs {
        Inputs::new().with("first", self.patterns.clone()).with("target", self.targets.clone())
    }

    /// The outputs of all trials. `step` gets a layer's number and its gradient, and gives what to take off its weights.
    fn outputs(&self, minibatch: usize, mut step: impl FnMut(usize, Array2<f64>) -> Array2<f64>) -> Vec<f64> {
        let (mut layers, mut outputs) = (self.layers.clone(), Vec::new());
        let [patterns, targets] =
            [&self.patterns, &self.targets].map(|rows| rows.axis_chunks_iter(Axis(0), minibatch));
        for (x, y) in patterns.zip(targets) {
            let hidden = x.dot(&layers[0]).mapv(f64::tanh);
            let output = hidden.dot(&layers[1]);
            let error = 2.0 * (&output - &y) / y.len() as f64;
            let at_hidden = error.dot(&layers[1].t()) * hidden.mapv(|h| 1.0 - h * h);
            layers[0] -= &step(0, x.t().dot(&at_hidden));
            layers[1] -= &step(1, hidden.t().dot(&error));
            outputs.extend(output);
        }
        outputs
    }
}

fn a_network_learns_pattern_by_pattern(target: Target) -> Outcome {
    let (network, rates) = (Perceptron::new(6), [0.01, 0.02, 0.03]);
    let model = network.taught().optimizer(SGD::new(["last"], ["target"])).build()?;
    let sweep = Sweep::new(network.inputs()).grid("learning_rate", rates).learn(true).outputs(["last"]);
    let expected = rates.map(|rate| network.outputs(1, |_, gradient| rate * gradient)).concat();
    target.assert_close(&target.compile(&model)?.sweep(&sweep)?.values, &expected);
    Ok(())
}

/// The second call starts in the middle of a minibatch, and so does not have whole batches at first.
fn a_network_learns_in_minibatches_with_adam(target: Target) -> Outcome {
    let network = Perceptron::new(26);
    let optimizer = Adam::new(["last"], ["target"]).learning_rate(0.001).minibatch_size(7);
    let mut simulator = target.compile(&network.taught().optimizer(optimizer).build()?)?;
    let mut moments = network.layers.each_ref().map(|layer| (0, 0.0 * layer, 0.0 * layer));
    let expected = network.outputs(7, |layer, gradient| {
        let (steps, mean, square) = &mut moments[layer];
        (*steps, *mean, *square) =
            (*steps + 1, 0.9 * &*mean + 0.1 * &gradient, 0.999 * &*square + 0.001 * &gradient * &gradient);
        0.001 * &*mean
            / (1.0 - 0.9f64.powi(*steps))
            / square.mapv(|x| (x / (1.0 - 0.999f64.powi(*steps))).sqrt() + 1e-8)
    });
    let mut outputs = Vec::new();
    for trials in [s![..9, ..], s![9.., ..]] {
        let [patterns, targets] =
            [&network.patterns, &network.targets].map(|rows| rows.slice(trials).to_owned());
        outputs.extend(
            simulator.learn(&Inputs::new().with("first", patterns).with("target", targets))?.get("last")?,
        );
    }
    target.assert_close(&outputs, &expected);
    Ok(())
}

fn a_network_that_only_runs_takes_its_trials_in_batches(target: Target) -> Outcome {
    let network = Perceptron::new(70);
    let (model, inputs) =
        (network.composition().build()?, Inputs::new().with("first", network.patterns.clone()));
    assert!(Inspection::of_run(&model, &target.options()).listing(Listing::Ir)?.contains("(batch)"));
    let (mut simulator, expected) =
        (target.compile(&model)?, network.outputs(70, |_, gradient| 0.0 * gradient));
    target.assert_close(&simulator.run(&inputs)?.values, &expected);
    simulator.run(&Inputs::new().with("first", network.patterns.slice(s![..64, ..]).to_owned()))?;
    target.assert_close(&simulator.state()?["last.value"], &expected[63 * 3..64 * 3]);
    Ok(())
}

fn a_flag_in_a_batch_names_its_own_trial(target: Target) -> Outcome {
    let mut network = Perceptron::new(64);
    network.patterns.slice_mut(s![37..40, ..]).fill(0.0);
    let root = UserDefinedFunction::new("1 / variable[0][0]");
    let model = network
        .composition()
        .node(ProcessingMechanism::new("inverse").input_shapes(3).function(root))
        .projection(MappingProjection::new("last", "inverse"))
        .build()?;
    let Err(psyforge::Error::Flagged { flag, completed }) =
        target.compile(&model)?.run(&Inputs::new().with("first", network.patterns))
    else {
        return Err("dividing by zero was not flagged".into());
    };
    assert_eq!((flag.trial, completed.values.nrows()), (37, 37));
    Ok(())
}

fn a_layer_learns_from_its_own_activity(target: Target) -> Outcome {
    let (mut weights, inputs) = (table(29, 29, 0.1), table(5, 29, 1.0));
    let rule = LearningMechanism::new("rule", "layer", "layer").function(Hebbian::new().learning_rate(0.02));
    let model = Composition::new("hebbian").node(recurrent(&weights)).node(rule).build()?;
    let (mut activity, mut expected) = (Array1::<f64>::zeros(29), Vec::new());
    for row in inputs.outer_iter() {
        activity = (&row + &activity.dot(&weights)).mapv(f64::tanh);
        weights +=
            &Array2::from_shape_fn(
                (29, 29),
                |(i, j)| if i == j { 0.0 } else { 0.02 * activity[i] * activity[j] },
            );
        expected.extend(&activity);
    }
    target.assert_close(
        target.compile(&model)?.learn(&Inputs::new().with("layer", inputs))?.get("layer")?,
        &expected,
    );
    Ok(())
}

fn units_compete(target: Target) -> Outcome {
    let inputs = table(4, 35, 1.0);
    let race = LCAMechanism::new("layer")
        .input_shapes(35)
        .function(ReLU::new())
        .leak(0.5)
        .competition(0.05)
        .time_step_size(0.1);
    let (mut state, mut expected) = (Array1::<f64>::zeros(35), Vec::new());
    for row in inputs.outer_iter() {
        let activity = state.mapv(|x| x.max(0.0));
        state = &state + 0.1 * (&row - 0.05 * (activity.sum() - &activity) - 0.5 * &state);
        expected.extend(state.mapv(|x| x.max(0.0)));
    }
    target.assert_close(
        &target.compile(&alone(race))?.run(&Inputs::new().with("layer", inputs.clone()))?.values,
        &expected,
    );

    // Five winners end above the threshold of 0, and they are the units with the greatest inputs.
    let winners =
        KWTAMechanism::new("layer").input_shapes(35).function(Linear::new()).k_value(5.0).threshold(0.0);
    let first = inputs.slice(s![1..2, ..]).to_owned();
    let shifted = target.compile(&alone(winners))?.run(&Inputs::new().with("layer", first.clone()))?.values;
    let is_winner = first.map(|own| first.iter().filter(|&other| other > own).count() < 5);
    assert_eq!(shifted.mapv(|x| x > 0.0), is_winner);
    Ok(())
}

fn a_memory_finds_the_nearest_entry(target: Target) -> Outcome {
    // Two whole batches of entries, and some more.
    let (entries, wanted) = (table(70, 19, 1.0), [3, 40, 63, 69]);
    let cues = entries.select(Axis(0), &wanted) + table(4, 19, 0.02);
    let store =
        ContentAddressableMemory::new().initializer(nested(&entries)).max_entries(80).storage_prob(0.0);
    let model = alone(EpisodicMemoryMechanism::new("memory").input_shapes(19).function(store));
    let recalled = target.compile(&model)?.run(&Inputs::new().with("memory", cues))?.values;
    target.assert_close(&recalled, &entries.select(Axis(0), &wanted).into_iter().collect::<Vec<_>>());
    Ok(())
}

fn the_mapping_follows_the_shapes_and_the_simulations(target: Target) -> Outcome {
    let mapping =
        |device: &str, units: usize, estimates: u64| -> Result<String, Box<dyn std::error::Error>> {
            let (model, options) = (
                alone(recurrent(&table(units, units, 0.1))),
                target.options().device(device.parse::<DeviceSpec>()?),
            );
            Ok(Inspection::of_sweep(&model, &options, &Sweep::new(Inputs::new()).estimates(estimates))?
                .listing(Listing::Mapping)?)
        };
    assert_mentions(&mapping("cpu", 100, 1)?, &["takes a core"]);
    assert_mentions(&mapping("cpu", 100, 1 << 20)?, &["one lane"]);
    assert_mentions(&mapping("cuda", 4, 1)?, &["one lane"]);
    assert_mentions(&mapping("cuda", 100, 10)?, &["takes a work-group"]);
    assert_mentions(&mapping("cuda", 100, 1 << 20)?, &["tile of 32"]);
    Ok(())
}
