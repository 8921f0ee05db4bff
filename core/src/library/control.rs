//! Mechanisms that modulate others.

use super::mechanisms::mechanism;
use super::{
    Condition, ControlSignal, Count, Function, GatingSignal, InputPort, List, Modulation, NoiseStreamPolicy,
    Sizes,
};
use crate::Numbers;
use crate::schema::macros::component;
use crate::schema::{Extent, optional_parameter, parameter};

mechanism! { component,
    /// Sets parameters from its input.
    ///
    /// If its value has an item for each signal, each signal takes its own; otherwise all take the first.
    ControlMechanism {
        /// Output ports to read. Each gets an input port of its own size.
        monitor_for_control: List<String>,
        /// The output ports.
        control_signals: List<ControlSignal>,
        /// Multiplicative by default.
        modulation: Modulation,
    }
}

mechanism! { component,
    /// A [`ControlMechanism`] for ports.
    GatingMechanism {
        /// Output ports to read. Each gets an input port of its own size.
        monitor_for_gating: List<String>,
        /// The output ports.
        gating_signals: List<GatingSignal>,
        /// Multiplicative by default.
        modulation: Modulation,
    }
}

mechanism! { component,
    /// A locus coeruleus: an oscillator whose recovery variable `w` sets a gain, which every signal takes.
    ///
    /// Its `function` is a [`FitzHughNagumoIntegrator`](super::FitzHughNagumoIntegrator). Its value is the gain,
    /// and then that function's.
    LCControlMechanism {
        /// The gain where `w` is 0. Default 0.5.
        base_level_gain: Numbers = parameter(0.5).scalar().unmodulable(),
        /// What the gain rises by for each unit of `w`. Default 3.
        scaling_factor_gain: Numbers = parameter(3.0).scalar().unmodulable(),
        /// Output ports to read. Each gets an input port of its own size.
        monitor_for_control: List<String>,
        /// The output ports.
        control_signals: List<ControlSignal>,
        /// Multiplicative by default.
        modulation: Modulation,
    }
}

component! {
    /// What a controller's simulations give to an input, in place of the trial's own.
    ///
    /// `input` is an input port of the simulated composition: `node.port`, or `node` for its first.
    StateFeature(input: String) {
        /// An output port, read when the search begins.
        source: String,
        /// An input port whose input from outside is taken. By default, `input` itself.
        shadow: String,
        /// A constant.
        value: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
        /// Output ports that are added to it, each as a projection without a matrix would bring it.
        plus: List<String>,
        /// Applied once in each search, for example to average over trials. The entries of a `Buffer` are the
        /// inputs of successive simulated trials, and repeat if there are more of those.
        function: Function,
    }
}

component! {
    /// A composition's controller. Each time it runs, it simulates a trial for each allocation of its signals,
    /// from a copy of the live state, and keeps the one with the best outcome less costs.
    ///
    /// `objective_mechanism` is the node or the output port that gives the outcome: one number, unless there is a
    /// `compute_net_outcome`.
    OptimizationControlMechanism(name: String, objective_mechanism: String) {
        /// A [`GridSearch`](super::GridSearch).
        function: Function,
        /// More nodes or ports, which are added to the outcome.
        objective_plus: List<String>,
        /// Scores a simulation, in place of the sum of those ports less the cost. Its input has a row for each of
        /// them, and a last one for the cost.
        compute_net_outcome: Function,
        /// Makes that cost from a row of the signals' own. By default they are added.
        combine_costs: Function,
        /// Whether each simulation has a copy of the state, as by default. If not, they run in turn on the live model.
        search_statefulness: bool,
        /// The signals, each with its `allocation_samples` or its `sample_function`.
        control_signals: List<ControlSignal>,
        /// Multiplicative by default.
        modulation: Modulation,
        /// The inputs of the simulations that are not the trial's own.
        state_features: List<StateFeature>,
        /// The trials in each simulation, of which the last gives the outcome. By default 1, or one for each entry of
        /// a state feature's `Buffer`.
        num_trials_per_estimate: Count,
        /// Simulates each allocation with this many seeds, and takes the mean. The live model then has the first.
        num_estimates: Count,
        /// Where the estimates' seeds start. Default 0.
        initial_seed: Count,
        /// Uses the same seeds in every search.
        same_seed_for_all_allocations: bool,
        /// Independent by default.
        noise_stream_policy: NoiseStreamPolicy,
        /// The seeds that the estimates set. By default all of the composition's, in order. An empty name only takes up a place.
        random_variables: List<String>,
    }
}
