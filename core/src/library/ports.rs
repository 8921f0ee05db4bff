//! Ports, modulatory signals and projections.

use super::{Count, Function, List, MaskOperation, MatrixOperation, Modulation, Operation};
use crate::Numbers;
use crate::schema::macros::component;
use crate::schema::{Extent, optional_parameter};

component! {
    /// Combines the projections that reach a mechanism. A bare name converts to one.
    InputPort(name: String) {
        /// The sum by default.
        combine: Operation,
        /// Keeps the port from taking part of the inputs, should its mechanism be an input node.
        internal_only: bool,
        /// Applied to what arrives.
        function: Function,
        /// The default of what arrives, if `function` changes its size. With a row for each projection in turn,
        /// `function` takes them apart, and not combined.
        variable: Numbers,
        /// An input port of an input node, whose part of each trial's inputs this one gets too.
        shadow_inputs: String,
    }
}

component! {
    /// Publishes part of a mechanism's value. A bare name converts to one.
    ///
    /// A standard name, such as `RESPONSE_TIME` or `MEAN`, brings its own meaning, unless `item` is given.
    OutputPort(name: String) {
        /// Which item of the mechanism's value the port reads. By default the port's own position, or the
        /// first item if there are not that many.
        item: Count,
        /// What the port reads, in place of an `item`. Several things are the rows of its function's input.
        ///
        /// Each is `value`, `variable` or one of the mechanism's parameters or state fields, with any indices, as in
        /// `value[0][2]`; or `is_finished_flag`, `num_executions_before_finished`, or `num_executions.TRIAL` and the like.
        variable: List<String>,
        /// Applied to what it reads.
        function: Function,
        /// What the port holds until its mechanism first runs. By default, what the mechanism computes
        /// from its default input without noise.
        initial_value: Numbers,
    }
}

impl From<&str> for InputPort {
    fn from(name: &str) -> InputPort {
        InputPort::new(name)
    }
}

impl From<&str> for OutputPort {
    fn from(name: &str) -> OutputPort {
        OutputPort::new(name)
    }
}

macro_rules! signal {
    ($(#[doc = $doc:literal])* $name:ident through $projection:ident { $($fields:tt)* }) => {
        component! {
            /// Takes a signal to one more `receiver`, through a `function` that keeps no state and draws nothing.
            $projection(name: String, receiver: String, function: Function) {}
        }

        component! {
            $(#[doc = $doc])*
            $name(name: String, modulates: List<String>) {
                /// By default its mechanism's.
                modulation: Modulation,
                /// Turns the allocation into the signal. By default they are equal.
                function: Function,
                /// Further targets, each of which gets a function of the signal.
                projections: List<$projection>,
                $($fields)*
            }
        }
    };
}

signal! {
    /// An output port that modulates parameters, given by their paths, or ports as a [`GatingSignal`] does.
    ControlSignal through ControlProjection {
        /// What the signal holds until its mechanism first runs. Default 1.
        default_allocation: Numbers,
        /// The allocations that a controller tries.
        allocation_samples: Numbers,
        /// A distribution from which each search draws those anew.
        sample_function: Function,
        /// How many it draws.
        num_samples: Count,
        /// Charges a controller for the signal's value.
        intensity_cost_function: Function,
        /// Charges a controller for the signal's change.
        adjustment_cost_function: Function,
        /// An integrator that charges a controller for the signal's history.
        duration_cost_function: Function,
        /// Makes one cost of those three, of which any that is absent counts as 0. By default they are added.
        combine_costs_function: Function,
    }
}

signal! {
    /// An output port that modulates ports: `node.port`, or `node` for its first input port.
    GatingSignal through GatingProjection {
        /// What the signal holds until its mechanism first runs. Default 0.5.
        default_allocation: Numbers,
    }
}

component! {
    /// Carries an output port to an input port. Each is `node.port`, or `node` for its first port.
    MappingProjection(sender: String, receiver: String) {
        /// By default `sender_to_receiver`, with the names of the two mechanisms.
        name: String,
        /// A row for each unit of the sender. By default the identity if the sizes agree, else all ones.
        matrix: Numbers = optional_parameter().extent(Extent::Free),
        /// As in a [`MatrixTransform`](super::MatrixTransform). The dot product by default.
        operation: MatrixOperation,
        /// As in that function. False by default.
        normalize: bool,
        /// Leaves the projection out when nodes are put in order, so it delivers its latest value.
        feedback: bool,
        /// Whether an optimiser may train its `matrix`, as by default.
        learnable: bool,
        /// Replaces the optimiser's own.
        learning_rate: Numbers = optional_parameter().scalar().unmodulable(),
        /// Changes the `matrix`, for good, each time the projection is used: one number, or one for each weight.
        mask: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
        /// Multiplication by default.
        mask_operation: MaskOperation,
    }
}
