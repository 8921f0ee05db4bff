//! Three integrators on different clocks, as an example of scheduling.
//!
//! One runs in every pass, one after every third run of that, and one in every second pass. A trial ends when
//! the slowest has run twice.

use psyforge_core::library::{
    AdaptiveIntegrator, AfterNCalls, AfterPass, Composition, EveryNCalls, EveryNPasses, IntegratorMechanism,
    ProcessingMechanism,
};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "multirate",
    description: "Three integrators on different clocks",
    citation: "An example of scheduling, and from no paper",
    model,
    inputs,
    learns: false,
};

/// The model.
pub fn model() -> Result<Model, ModelError> {
    let averaging =
        |name, rate: f64| IntegratorMechanism::new(name).function(AdaptiveIntegrator::new().rate(rate));
    Composition::new("multirate")
        .node(averaging("fast", 0.5))
        .node(averaging("slow", 0.25).condition(EveryNCalls::new("fast", 3)))
        .node(averaging("beat", 0.1).condition(EveryNPasses::new(2)))
        .node(ProcessingMechanism::new("total").condition(AfterPass::new(1)))
        .pathway(["fast", "slow", "total"])
        .pathway(["fast", "beat", "total"])
        .termination(AfterNCalls::new("slow", 2))
        .build()
}

/// Six numbers.
pub fn inputs() -> Inputs {
    Inputs::new().with("fast", [1.0, -2.0, 0.5, 3.0, 0.0, 1.5])
}
