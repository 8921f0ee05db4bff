//! Simulations that gave no valid result.

use std::fmt;

use psyforge_lower::Cause;
use serde::{Deserialize, Serialize};

use crate::FlagKind;

/// How one item of a launch ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Status {
    /// If the item was flagged, the index of the kernel's cause.
    pub cause: Option<usize>,
    /// The trial in which it was flagged. A run that was not flagged tells here whether it has ended.
    pub trial: u32,
}

impl Status {
    pub(super) const BYTES: usize = 8;

    pub(super) fn from_words([code, trial]: [u32; 2]) -> Status {
        Status { cause: (code as usize).checked_sub(1), trial }
    }

    pub(crate) fn is_flagged(self) -> bool {
        self.cause.is_some()
    }
}

/// Why one simulation gave no valid result, and which it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Flag {
    /// What kind of trouble it was.
    #[serde(with = "crate::stored::kind")]
    pub kind: FlagKind,
    /// The path of the node, port or parameter at fault.
    pub subject: String,
    /// The trial in which it happened.
    pub trial: u64,
    /// In a sweep, each swept parameter and its value.
    #[serde(with = "crate::stored::point")]
    pub point: Vec<(String, f64)>,
    /// In a sweep, the estimate.
    pub estimate: Option<u32>,
    complaint: String,
}

impl Flag {
    pub(super) fn new(cause: &Cause, trial: u64, step_limit: u32) -> Flag {
        let complaint = match cause.kind {
            FlagKind::StepLimit => format!("{} within the step limit of {step_limit}", cause.complaint),
            _ => cause.complaint.clone(),
        };
        Flag {
            kind: cause.kind,
            subject: cause.subject.clone(),
            trial,
            point: Vec::new(),
            estimate: None,
            complaint,
        }
    }

    /// A flag for parameter values that leave a trial without a density. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn outside_domain(subject: &str, complaint: &str, trial: usize) -> Flag {
        let cause =
            Cause { kind: FlagKind::InvalidParameter, subject: subject.into(), complaint: complaint.into() };
        Flag::new(&cause, trial as u64, 0)
    }

    /// The name of its kind, such as `step_limit`.
    pub fn kind_name(&self) -> &'static str {
        crate::stored::kind::name(self.kind)
    }

    /// What was wrong with the subject, as the rest of a sentence.
    pub fn complaint(&self) -> &str {
        &self.complaint
    }

    pub(crate) fn in_sweep(self, point: Vec<(String, f64)>, estimate: u32) -> Flag {
        Flag { point, estimate: Some(estimate), ..self }
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.point.iter().map(|(path, value)| format!("{path} = {value}"));
        let place = place.chain(self.estimate.map(|estimate| format!("estimate {estimate}")));
        let place: Vec<String> = place.chain([format!("trial {}", self.trial)]).collect();
        write!(f, "`{}` {} ({})", self.subject, self.complaint, place.join(", "))
    }
}
