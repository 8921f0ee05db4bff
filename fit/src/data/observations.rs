//! What happened in each trial.

use serde::{Deserialize, Serialize};

/// What happened in a trial.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Observation {
    /// A response in time.
    Response {
        /// Its position among the choices.
        choice: usize,
        /// In seconds, if response times are fitted and the choice is not one to withhold a response.
        time: Option<f64>,
    },
    /// No response by the deadline.
    Omission,
    /// No response, or half of one, and no deadline to score that by.
    Missing,
    /// Whatever it was, it is not to be scored.
    Masked,
    /// A row with no response and nothing that sets a condition, such as a screen of instructions.
    NoTrial,
}

impl Observation {
    /// Whether it enters the likelihood.
    pub fn is_scored(self) -> bool {
        matches!(self, Observation::Response { .. } | Observation::Omission)
    }

    pub(crate) fn time(self) -> Option<f64> {
        if let Observation::Response { time, .. } = self { time } else { None }
    }
}

/// What became of the rows that the filters kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trials {
    /// Responses and omissions.
    pub scored: usize,
    /// The omissions among the scored trials.
    pub omissions: usize,
    /// Missing responses, which are not scored.
    pub missing: usize,
    /// Masked rows, which are not scored either.
    pub masked: usize,
}

impl Trials {
    pub(crate) fn of(observations: &[Observation]) -> Trials {
        let count = |wanted| observations.iter().filter(|observation| **observation == wanted).count();
        Trials {
            scored: observations.iter().filter(|observation| observation.is_scored()).count(),
            omissions: count(Observation::Omission),
            missing: count(Observation::Missing),
            masked: count(Observation::Masked),
        }
    }
}
