//! How a drawing of a wire cube comes to be seen either from above or from below.
//!
//! Each view has a unit for each corner. A unit supports its three neighbours in the same view and
//! opposes its own corner in the other, so the network settles on one whole view. A trial is five updates.
//!
//! Rumelhart, Smolensky, McClelland and Hinton (1986), *Parallel Distributed Processing*, volume 2,
//! chapter 14.

use psyforge_core::library::{
    AfterNCalls, Always, Composition, Logistic, MappingProjection, TransferMechanism,
};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;
use crate::stimuli::Sampler;

pub(crate) const ENTRY: Entry = Entry {
    name: "necker",
    description: "Sixteen units that settle on one view of the Necker cube",
    citation: "Rumelhart, Smolensky, McClelland & Hinton (1986), Parallel Distributed Processing 2, ch. 14",
    model,
    inputs,
    learns: false,
};

/// A unit's number has a bit for each axis of the cube, and one for the view.
const UNITS: usize = 16;
const VIEW_BIT: usize = 8;

/// The weight between two units whose numbers differ in just this bit.
const WEIGHTS: [(usize, f64); 4] = [(1, 0.7), (2, 0.7), (4, 0.7), (VIEW_BIT, -2.1)];

fn name(unit: usize) -> String {
    format!("{}_{}", if unit & VIEW_BIT == 0 { "above" } else { "below" }, unit & !VIEW_BIT)
}

/// The model.
pub fn model() -> Result<Model, ModelError> {
    let mut cube = Composition::new("necker").termination(AfterNCalls::new(name(0), 5));
    for unit in 0..UNITS {
        let corner = TransferMechanism::new(name(unit))
            .function(Logistic::new().gain(2.0))
            .integrator_mode(true)
            .integration_rate(0.3)
            .condition(Always::new());
        cube = cube.node(corner);
        for (bit, weight) in WEIGHTS {
            cube = cube.projection(MappingProjection::new(name(unit), name(unit ^ bit)).matrix([[weight]]));
        }
    }
    cube.build()
}

/// Twenty trials of noise, which favours neither view.
pub fn inputs() -> Inputs {
    let mut sampler = Sampler::new(41);
    (0..UNITS).fold(Inputs::new(), |inputs, unit| {
        inputs.with(name(unit), (0..20).map(|_| 0.5 * sampler.normal()).collect::<Vec<_>>())
    })
}
