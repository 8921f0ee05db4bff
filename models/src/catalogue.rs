//! The models by name.

use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

/// A model in the catalogue.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) citation: &'static str,
    pub(crate) model: fn() -> Result<Model, ModelError>,
    pub(crate) inputs: fn() -> Inputs,
    pub(crate) learns: bool,
}

impl Entry {
    /// The name of its module and of its folder.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it is, in a line.
    pub fn description(&self) -> &'static str {
        self.description
    }

    /// Where it was published.
    pub fn citation(&self) -> &'static str {
        self.citation
    }

    /// Builds the model.
    pub fn model(&self) -> Result<Model, ModelError> {
        (self.model)()
    }

    /// Its example inputs.
    pub fn inputs(&self) -> Inputs {
        (self.inputs)()
    }

    /// Whether it is meant to run with learning on.
    pub fn learns(&self) -> bool {
        self.learns
    }
}

/// Every model, the simplest first.
pub fn all() -> &'static [Entry] {
    &[
        crate::ddm::ENTRY,
        crate::ddm_philox::ENTRY,
        crate::ddm_analytic::ENTRY,
        crate::full_diffusion::ENTRY,
        crate::collapsing_bounds::ENTRY,
        crate::leaky_diffusion::ENTRY,
        crate::dmc::ENTRY,
        crate::ssp::ENTRY,
        crate::learning_diffusion::ENTRY,
        crate::racing_diffusion::ENTRY,
        crate::ballistic_accumulators::ENTRY,
        crate::lca::ENTRY,
        crate::stroop_botvinick::ENTRY,
        crate::necker::ENTRY,
        crate::multirate::ENTRY,
        crate::nested_gating::ENTRY,
        crate::episodic_memory::ENTRY,
        crate::xor_backprop::ENTRY,
        crate::lc_gilzenrat::ENTRY,
        crate::stability_flexibility::ENTRY,
        crate::predator_prey::ENTRY,
        crate::evc_stroop_single::ENTRY,
        crate::evc_stroop::ENTRY,
    ]
}

/// The model with this name.
pub fn find(name: &str) -> Option<&'static Entry> {
    all().iter().find(|entry| entry.name == name)
}
