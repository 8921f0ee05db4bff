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
    /// The model's own deadline in each row of the experiment. It is empty if the model has none.
    pub model_deadlines: Vec<f64>,
    /// The times, in order, that part the segments within which responses are counted.
    pub cuts: Vec<Cut>,
}

impl Choices {
    /// The time from which a response in a row of the experiment is an omission.
    pub fn deadline_of_row(&self, row: usize) -> Option<f64> {
        self.deadline.into_iter().chain(self.model_deadlines.get(row).copied()).reduce(f64::min)
    }

    /// The times at which a segment starts and ends.
    pub fn segment(&self, segment: usize) -> (f64, f64) {
        let cut = |index: usize| self.cuts.get(index).map_or(f64::INFINITY, |cut| cut.time);
        (segment.checked_sub(1).map_or(0.0, cut), cut(segment))
    }

    /// The queries whose answers add up to the chance of a choice at any time before the deadline.
    pub fn chosen(&self, choice: usize) -> impl Iterator<Item = Query> + use<> {
        (0..=self.cuts.len()).map(move |segment| Query::Chosen { choice, segment })
    }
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
    /// The time after which a response is beyond the cut. It allows for rounding, since a model's steps
    /// can put a response on the cut itself.
    pub fn threshold(self) -> f64 {
        self.time * if self.closes_segment { 1.0 + ROUNDING } else { 1.0 - ROUNDING }
    }
}

/// Something that a likelihood asks about one row of an experiment. A choice is an index into [`Choices::codes`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Query {
    /// The density of a choice at a time.
    Density {
        /// The choice.
        choice: usize,
        /// A positive time.
        time: f64,
        /// The model's own deadline, at which its responses stop abruptly.
        model_deadline: Option<f64>,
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
    Unlisted,
}

/// The answer to each query at one point, unless a simulation was flagged.
pub type Answers = std::result::Result<Vec<f64>, Flag>;

/// The answers at each point of a batch.
pub struct Evaluation {
    pub answers: Vec<Answers>,
    /// What the modeller should know of the simulations.
    pub warnings: Vec<String>,
}
