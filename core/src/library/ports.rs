//! Ports, modulatory signals and projections.

use super::{Count, Function, List, Modulation, Operation};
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
        /// Applied to that item.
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
    ($(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        component! {
            $(#[doc = $doc])*
            $name(name: String, modulates: List<String>) {
                /// By default its mechanism's.
                modulation: Modulation,
                /// Turns the allocation into the signal. By default they are equal.
                function: Function,
                $($fields)*
            }
        }
    };
}

signal! {
    /// An output port that modulates parameters, given by their paths, or ports as a [`GatingSignal`] does.
    ControlSignal {
        /// What the signal holds until its mechanism first runs. Default 1.
        default_allocation: Numbers,
        /// The allocations that a controller tries.
        allocation_samples: Numbers,
        /// Charges a controller for the signal's value.
        intensity_cost_function: Function,
        /// Charges a controller for the signal's change.
        adjustment_cost_function: Function,
        /// An integrator that charges a controller for the signal's history.
        duration_cost_function: Function,
    }
}

signal! {
    /// An output port that modulates ports: `node.port`, or `node` for its first input port.
    GatingSignal {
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
        /// Leaves the projection out when nodes are put in order, so it delivers its latest value.
        feedback: bool,
    }
}
