//! A diffusion whose drift is the difference between two values that are learnt from feedback.
//!
//! The node `learner` takes each trial's choice, 0 or 1, and the feedback that followed. It passes on the difference as
//! it stood before the trial, and then moves the chosen value towards the feedback. A choice of -1 is an omission, and
//! teaches nothing. A fit feeds it the observed choices, so everything ahead of the decision is free of noise.
//!
//! Pedersen, Frank and Biele (2017), *Psychonomic Bulletin & Review* 24, 1234-1251.

use psyforge_core::library::{Composition, GeneralizedDiffusion, ProcessingMechanism, UserDefinedFunction};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "learning_diffusion",
    description: "A reinforcement-learning diffusion",
    citation: "Pedersen, Frank and Biele (2017), Psychonomic Bulletin & Review 24, 1234-1251",
    model,
    inputs,
    learns: false,
};

/// The model, with times in seconds. Its numbers are typical ones, and no fit from the paper.
pub fn model() -> Result<Model, ModelError> {
    let update = "\
        difference = values[1] - values[0]\n\
        choice = variable[0][0]\n\
        feedback = variable[0][1]\n\
        if choice != -1 { values[choice] += learning_rate * (feedback - values[choice]) }\n";
    let learning = UserDefinedFunction::new("difference")
        .parameters([("learning_rate", 0.1)])
        .state([("values", vec![0.5, 0.5]), ("difference", vec![0.0])])
        .update(update);
    let evidence = GeneralizedDiffusion::new().rate(3.0).threshold(0.9).non_decision_time(0.4).seed(8);
    Composition::new("learning_diffusion")
        .node(ProcessingMechanism::new("learner").input_shapes(2).function(learning))
        .node(ProcessingMechanism::new("decision").function(evidence))
        .connect("learner", "decision")
        .build()
}

/// The choices and the feedback of someone who comes to prefer the option 1, which pays more often.
pub fn inputs() -> Inputs {
    let choices = [0, 1, 0, 0, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1, 1, 0, 1, 1, 1];
    let feedback = [0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0, 1, 0, 1, 1, 1, 0, 1, 1, 0];
    let trials = choices.into_iter().zip(feedback).map(|(choice, paid)| [choice, paid].map(f64::from));
    Inputs::new().with("learner", trials.collect::<Vec<_>>())
}
