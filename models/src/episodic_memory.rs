//! A memory of outcomes, looked up by the cues that came with them.
//!
//! Each trial recalls the stored pair whose cue is nearest, and then stores its own. Either can fail, and the
//! oldest of eight entries is forgotten.
//!
//! After the dictionary of Pritzel et al. (2017), *Neural episodic control*, ICML.

use psyforge_core::library::{
    Composition, DictionaryMemory, EpisodicMemoryMechanism, OutputPort, ProcessingMechanism,
};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;
use crate::stimuli::Sampler;

pub(crate) const ENTRY: Entry = Entry {
    name: "episodic_memory",
    description: "A key-value memory that can fail and forgets its oldest entries",
    citation: "After Pritzel et al. (2017), Neural episodic control, ICML",
    model,
    inputs,
    learns: false,
};

const UNITS: usize = 4;
const PROTOTYPES: u32 = 5;
const TRIALS: usize = 24;

/// The model.
pub fn model() -> Result<Model, ModelError> {
    let dictionary = DictionaryMemory::new().storage_prob(0.85).retrieval_prob(0.9).max_entries(8).seed(101);
    let memory = EpisodicMemoryMechanism::new("memory")
        .input_shapes([UNITS; 2])
        .input_ports(["KEY_INPUT", "VALUE_INPUT"])
        .function(dictionary)
        .output_ports([OutputPort::new("KEY_OUTPUT").item(0), OutputPort::new("VALUE_OUTPUT").item(1)]);
    Composition::new("episodic_memory")
        .nodes(["cue", "outcome"].map(|name| ProcessingMechanism::new(name).input_shapes(UNITS)))
        .node(memory)
        .connect("cue", "memory.KEY_INPUT")
        .connect("outcome", "memory.VALUE_INPUT")
        .build()
}

/// Cues that are noisy copies of five prototypes, each with a random outcome.
pub fn inputs() -> Inputs {
    let mut sampler = Sampler::new(102);
    let prototypes = sampler.rows_between::<UNITS>(0.1, 1.0, PROTOTYPES as usize);
    let shown: Vec<_> = (0..TRIALS).map(|_| prototypes[sampler.at_most(PROTOTYPES - 1) as usize]).collect();
    let cues: Vec<_> =
        shown.iter().map(|prototype| prototype.map(|unit| unit + 0.03 * sampler.normal())).collect();
    Inputs::new().with("cue", cues).with("outcome", sampler.rows_between::<UNITS>(0.1, 1.0, TRIALS))
}
