//! The [expected value of control](crate::evc_stroop_single), with noisy perception.
//!
//! One simulation no longer tells how good an allocation is, so the controller takes the mean of three, each
//! with seeds of its own.
//!
//! Shenhav, Botvinick and Cohen (2013), *Neuron* 79, 217-240.

use psyforge_core::{Model, ModelError};

use crate::Entry;
pub use crate::evc_stroop_single::inputs;
use crate::evc_stroop_single::{controlled, controller};

pub(crate) const ENTRY: Entry = Entry {
    name: "evc_stroop",
    description: "The expected value of control under noise, with three estimates of each allocation",
    citation: "Shenhav, Botvinick & Cohen (2013), Neuron 79, 217-240",
    model,
    inputs,
    learns: false,
};

/// The model.
pub fn model() -> Result<Model, ModelError> {
    controlled(0.15, controller().num_estimates(3).initial_seed(74).same_seed_for_all_allocations(true))
}
