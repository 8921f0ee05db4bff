//! How a likelihood asks a smooth density for sums of log-likelihoods, and for their derivatives.

use psyforge_core::graph::ParameterTarget;
use psyforge_runtime::trials::Batch;
use psyforge_runtime::{Flag, Result};

use super::Query;

/// A parameter that gets a value in each row of an experiment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Varied {
    pub target: ParameterTarget,
    pub role: Role,
}

/// Where a varied parameter's values come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// They follow from the point.
    Free,
    Fixed(f64),
    /// They are read from the data.
    Read,
}

/// Where a density puts the derivatives with respect to a free parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Direction {
    pub index: usize,
    /// If not, a row's derivative is with respect to the parameter's value in that row alone. If so, the parameter acts
    /// through the network, and so perhaps on later rows, and may share its direction with others. The derivative is then
    /// that for moving the parameters of all rows at once, each as fast as its *seed* says.
    pub is_seeded: bool,
}

impl Direction {
    /// The number of directions that some parameters have between them.
    pub(crate) fn count(directions: &[Option<Direction>]) -> usize {
        directions.iter().flatten().map(|direction| direction.index + 1).max().unwrap_or(0)
    }
}

/// One number that a likelihood needs of a row.
#[derive(Clone, Debug)]
pub(crate) enum Term {
    /// The answer to a query.
    Answer(Query),
    /// The sum of the log-likelihoods of some responses, with lapses mixed in.
    Trials {
        choice: usize,
        /// In rising order.
        times: Vec<f64>,
        /// Which of a point's shares of lapses they have.
        lapse: usize,
        /// Their density in a lapse.
        of_lapse: f64,
    },
}

/// Points at which to work out some terms.
#[derive(Clone, Copy)]
pub(crate) struct Summation<'a> {
    pub batch: Batch<'a>,
    /// The shares of lapses, by point.
    pub lapses: &'a [f64],
    /// If derivatives are wanted, the seed of each seeded parameter, by row.
    pub seeds: Option<&'a [f64]>,
}

/// The terms at one point.
#[derive(Clone, Debug)]
pub(crate) struct Sums {
    /// Each term's value. If derivatives are wanted, one follows for each direction, and then one for the share of lapses
    /// if that is free.
    pub numbers: Vec<f64>,
    /// The trials with a likelihood of 0, which the sums leave out.
    pub impossible: f64,
}

/// Works out a fixed list of terms.
pub(crate) trait Summer: Send + Sync {
    /// The terms at each point that is not flagged, and what the modeller should know.
    fn sum(&self, summation: Summation) -> Result<(Vec<SumsOrFlag>, Vec<String>)>;
}

type SumsOrFlag = std::result::Result<Sums, Flag>;
