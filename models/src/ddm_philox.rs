//! The [diffusion](crate::ddm), with Philox as the generator of its exact stream.
//!
//! Ratcliff (1978), *Psychological Review* 85, 59-108. The generator is from Salmon, Moraes, Dror and
//! Shaw (2011).

use psyforge_core::library::{Algorithm, RandomState};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::{Entry, ddm};

pub(crate) const ENTRY: Entry = Entry {
    name: "ddm_philox",
    description: "A diffusion to one of two bounds that draws its noise from Philox",
    citation: "Ratcliff (1978), Psychological Review 85, 59-108; Salmon, Moraes, Dror & Shaw (2011)",
    model,
    inputs,
    learns: false,
};

/// The model.
pub fn model() -> Result<Model, ModelError> {
    ddm::diffusion("ddm_philox", RandomState::new().algorithm(Algorithm::Philox))
}

/// Those of the diffusion.
pub fn inputs() -> Inputs {
    ddm::inputs()
}
