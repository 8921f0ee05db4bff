//! What a likelihood asks of a density.

use psyforge_runtime::Flag;

/// A time that was computed or recorded in `f32` may miss a deadline or a cut by this share.
pub const ROUNDING: f64 = 1e-6;

/// What a simulated response can be.
#[derive(Clone, Debug)]
pub struct Choices {
    /// The model's code for each choice.
    pub codes: Vec<f64>,
    /// Its code for no response, if it has one.
    pub omission: Option<f64>,
    /// A response at this time or later is an omission.
    pub deadline: Option<f64>,
    /// The times, in order, that part the segments within which responses are counted.
    pub cuts: Vec<Cut>,
}

/// A time at which a filter starts or stops keeping responses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    /// In seconds.
    pub time: f64,
    /// Whether a response at that very time belongs to the segment before it.
    pub closes_segment: bool,
}

impl Cut {
    /// The time after which a response is beyond the cut. One that a model's steps put on it may be off by rounding.
    pub fn threshold(self) -> f64 {
        self.time * if self.closes_segment { 1.0 + ROUNDING } else { 1.0 - ROUNDING }
    }
}

/// Something to estimate of a row. A choice is an index into [`Choices::codes`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Query {
    /// The density of a choice at a time.
    Density {
        /// The choice.
        choice: usize,
        /// A positive time.
        time: f64,
        /// The model's own deadline, at which its responses stop abruptly.
        edge: Option<f64>,
    },
    /// The chance of a choice before the deadline, within one segment of time.
    Chosen {
        /// The choice.
        choice: usize,
        /// The number of cuts before the segment.
        segment: usize,
    },
    /// The chance of no response.
    Omitted,
    /// The chance of a response that is none of the choices.
    Stray,
}

/// The answer to each query at one point, unless a simulation was flagged.
pub type Answers = std::result::Result<Vec<f64>, Flag>;
