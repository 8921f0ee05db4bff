//! A digest of what a fit scored, which tells whether two log-likelihoods are of the same data.
//!
//! Result files hold it, so what enters it and how must never change. It does not depend on the model, on lapses, on the
//! names of columns, on the codes of the choices or on the unit in which times were written.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Likelihood, Observation};

/// The bits of each sum that are kept.
const KEPT: u64 = (1 << 48) - 1;
const SCORED: [&str; 3] = ["choices", "times", "both"];

/// Identifies the trials that a fit scored. It is written as `both-RESPONSES-WINDOWS-ORDER`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct DataDigest {
    /// An index into `SCORED`.
    scored: usize,
    /// A sum over trials, so that the digests of groups add up to that of their whole.
    responses: u64,
    /// The same of each response with its window and, for an omission, its deadline.
    windows: u64,
    /// This alone depends on the order of the trials.
    order: u32,
}

/// The output function of SplitMix64.
fn mix(hash: u64, word: u64) -> u64 {
    let z = (hash ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// Single precision hides the rounding of a change of unit, or of a column of singles.
fn bits_of(time: Option<f64>) -> u64 {
    time.map_or(u64::MAX, |time| (time as f32).to_bits().into())
}

impl DataDigest {
    pub(crate) fn of(likelihood: &Likelihood) -> DataDigest {
        let (problem, data) = (&likelihood.problem, &likelihood.data);
        let hash_of = |label: &String| {
            let plain = label
                .parse::<f64>()
                .map_or_else(|_| label.to_lowercase(), |number| (number + 0.0).to_string());
            plain.bytes().filter(|_| problem.choice.is_some()).fold(1, |hash, byte| mix(hash, byte.into()))
        };
        let labels: Vec<u64> = data.labels.iter().map(hash_of).collect();
        // A model may have choices that nobody made, and lists its choices in an order of its own.
        let made = data.observations.iter().filter_map(|observation| match *observation {
            Observation::Response { choice, .. } => Some((labels[choice], choice)),
            _ => None,
        });
        let made: BTreeMap<u64, usize> = made.collect();

        let scored = if problem.rt.is_none() { 0 } else { 1 + usize::from(problem.choice.is_some()) };
        let (mut digest, mut order, mut windows) = (DataDigest::empty(scored), 0, HashMap::new());
        for (trial, &observation) in data.observations.iter().enumerate().filter(|(_, seen)| seen.is_scored())
        {
            let choice =
                if let Observation::Response { choice, .. } = observation { labels[choice] } else { 0 };
            let (response, deadline) = (mix(choice, bits_of(observation.time())), data.deadline(trial));
            let window = data.window.kept(trial).map_or(0, |(index, kept)| {
                *windows.entry((index, bits_of(deadline))).or_insert_with(|| {
                    let spans = |choice: usize| kept_spans(likelihood, &kept.responses[choice], deadline);
                    let words =
                        made.iter().flat_map(|(&label, &choice)| spans(choice).into_iter().chain([label]));
                    words.fold(1 + u64::from(kept.silence), mix)
                })
            });
            // The density of a response in time does not depend on the deadline.
            let is_silent =
                observation == Observation::Omission || problem.rt.is_some() && observation.time().is_none();
            let windows = mix(mix(response, window), bits_of(deadline.filter(|_| is_silent)));
            digest =
                digest.with(DataDigest { responses: response & KEPT, windows: windows & KEPT, ..digest });
            order = mix(order, response);
        }
        DataDigest { order: order as u32, ..digest }
    }

    fn empty(scored: usize) -> DataDigest {
        DataDigest { scored, responses: 0, windows: 0, order: 0 }
    }

    /// The digest of the trials of both, in no order.
    pub(super) fn with(self, other: DataDigest) -> DataDigest {
        let (responses, windows) =
            ((self.responses + other.responses) & KEPT, (self.windows + other.windows) & KEPT);
        DataDigest { responses, windows, ..DataDigest::empty(self.scored) }
    }

    pub(super) fn in_no_order(self) -> DataDigest {
        DataDigest { order: 0, ..self }
    }

    /// How the two differ in what of a response they score, if they do.
    pub(crate) fn other_kind(self, other: DataDigest) -> Option<String> {
        let [own, others] =
            [self, other].map(|digest| ["only choices", "only times", "choices and times"][digest.scored]);
        (own != others).then(|| format!("the first scores {own}, and the second {others}"))
    }

    /// How two digests of equally many trials differ otherwise, if they do.
    pub(crate) fn other_trials(self, other: DataDigest) -> Option<&'static str> {
        if self.responses != other.responses {
            Some(
                "the responses differ; check the rows, the masks, the labels of the choices and the unit of the times",
            )
        } else if self.windows != other.windows {
            Some(
                "the same responses are scored under other windows or deadlines (`window`, `deadline`, or a filter on the responses)",
            )
        } else {
            (self.order != other.order).then_some("they are other trials with like responses, or the same in another order; sort the rows alike")
        }
    }
}

/// The starts and the ends of the spans of time in which a choice is kept, however the segments divide those.
fn kept_spans(likelihood: &Likelihood, segments: &[bool], deadline: Option<f64>) -> Vec<u64> {
    let mut ends = Vec::new();
    for segment in (0..segments.len()).filter(|&segment| segments[segment]) {
        let (start, end) = likelihood.data.choices.segment(segment);
        let [start, end] =
            [start, end].map(|time| bits_of(Some(deadline.map_or(time, |deadline| time.min(deadline)))));
        if start != end {
            if ends.pop_if(|last| *last == start).is_none() {
                ends.push(start);
            }
            ends.push(end);
        }
    }
    ends
}

impl fmt::Display for DataDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:012x}-{:012x}-{:08x}", SCORED[self.scored], self.responses, self.windows, self.order)
    }
}

impl FromStr for DataDigest {
    type Err = String;

    fn from_str(text: &str) -> Result<DataDigest, String> {
        let parse = || {
            let [scored, responses, windows, order] = text.split('-').collect::<Vec<_>>()[..] else {
                return None;
            };
            let sum = |digits: &str| u64::from_str_radix(digits, 16).ok().filter(|sum| *sum <= KEPT);
            Some(DataDigest {
                scored: SCORED.iter().position(|known| *known == scored)?,
                responses: sum(responses)?,
                windows: sum(windows)?,
                order: u32::from_str_radix(order, 16).ok()?,
            })
        };
        parse().ok_or_else(|| "is no digest of a fit's data".into())
    }
}

impl From<DataDigest> for String {
    fn from(digest: DataDigest) -> String {
        digest.to_string()
    }
}

impl TryFrom<String> for DataDigest {
    type Error = String;

    fn try_from(text: String) -> Result<DataDigest, String> {
        text.parse()
    }
}
