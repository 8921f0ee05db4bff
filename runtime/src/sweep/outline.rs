//! The shape of a sweep's results, and the work units into which the sweep can be split.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use psyforge_lower::kernels::BLOCK;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Axis, Grid};
use crate::{Error, Output, Result};

/// A reduced sweep's estimates are split into spans until the sweep has about this many work units. Stored shards number
/// their results by work unit, so this number must not change.
const UNITS_WANTED: u64 = 4096;

/// The shape of a sweep's results, which is known before it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Outline {
    #[serde(flatten)]
    pub(super) grid: Grid,
    pub(super) trials: usize,
    pub(super) outputs: Vec<Output>,
    pub(super) reduced: bool,
    /// Whether the sweep is reduced and can have gaps: results that a simulation lacks, from an omission or an early end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) has_gaps: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) ends_early: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) skip_flagged: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) stand_ins: BTreeMap<String, Vec<String>>,
    pub(super) seed: u64,
    pub(super) warnings: Vec<String>,
}

impl Serialize for Outline {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Outline::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Outline, D::Error> {
        let outline = Some(Outline::deserialize(deserializer)?).filter(Outline::is_consistent);
        outline.ok_or_else(|| D::Error::custom("the sizes of the sweep do not agree"))
    }
}

impl Outline {
    fn is_consistent(&self) -> bool {
        let points =
            self.axes().iter().try_fold(1u64, |points, axis| points.checked_mul(axis.values.len() as u64));
        let follow = |end, output: &Output| {
            (output.columns.start == end && !output.columns.is_empty()).then_some(output.columns.end)
        };
        points == Some(self.points())
            && self.points().checked_mul(self.estimates().into()).is_some_and(|simulations| simulations > 0)
            && self.outputs.iter().try_fold(0, follow).is_some_and(|width| width > 0)
            && self.trials.checked_mul(self.width()).and_then(|len| len.checked_mul(3)).is_some()
    }

    /// The axes of the grid.
    pub fn axes(&self) -> &[Axis] {
        &self.grid.axes
    }

    /// The number of points in the grid.
    pub fn points(&self) -> u64 {
        self.grid.points
    }

    /// The value on each axis at a point. Points are numbered with the last axis fastest.
    pub fn point(&self, index: u64) -> Vec<f64> {
        self.axes().iter().zip(self.grid.positions(index)).map(|(axis, at)| axis.values[at]).collect()
    }

    /// The simulations at each point.
    pub fn estimates(&self) -> u32 {
        self.grid.estimates
    }

    /// Whether the results hold only the means over the estimates.
    pub fn is_reduced(&self) -> bool {
        self.reduced
    }

    /// Whether the sweep is reduced and its simulations can end early, so that each trial's mean comes with a count.
    pub fn has_counts(&self) -> bool {
        self.reduced && self.ends_early
    }

    /// Whether means leave out flagged simulations, and do not read NaN.
    pub fn skips_flagged(&self) -> bool {
        self.skip_flagged
    }

    /// Makes the means leave out flagged simulations. Shards hold the same sums either way, so a merge can still choose.
    #[doc(hidden)]
    pub fn skip_flagged(&mut self) {
        self.skip_flagged = true;
    }

    /// For each output that can hold an omission's stand-in, the ports that show which trials were omissions. Such a
    /// port may be missing from the outputs, and then was not recorded.
    #[doc(hidden)]
    pub fn stand_ins(&self) -> &BTreeMap<String, Vec<String>> {
        &self.stand_ins
    }

    /// The trials in each simulation.
    pub fn trials(&self) -> usize {
        self.trials
    }

    /// The recorded ports, in order.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// The numbers in one trial's results.
    pub fn width(&self) -> usize {
        self.outputs.last().map_or(0, |last| last.columns.end)
    }

    /// The warnings that are known before the sweep runs, such as that a node was given no input.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How many *work units* the sweep has. A work unit is a simulation or, if the sweep is reduced, a span of estimates.
    #[doc(hidden)]
    pub fn units(&self) -> u64 {
        self.points() * self.units_per_point()
    }

    /// How many numbers a work unit gives: its results, or their sums. With gaps, two counts follow each sum.
    #[doc(hidden)]
    pub fn unit_len(&self) -> usize {
        self.trials * self.width() * self.numbers_per_total()
    }

    pub(super) fn numbers_per_total(&self) -> usize {
        if self.has_gaps { 3 } else { 1 }
    }

    /// The estimates in a work unit.
    ///
    /// A mean must not depend on how the sweep was split. So a span holds a power of two of blocks, which makes its sum
    /// one node of the binary tree in which all the point's blocks are added up.
    pub(super) fn span(&self) -> u64 {
        let blocks = u64::from(self.estimates().div_ceil(BLOCK));
        let spans = (UNITS_WANTED / self.points()).max(1);
        if self.reduced { blocks.div_ceil(spans).next_power_of_two() * u64::from(BLOCK) } else { 1 }
    }

    pub(super) fn units_per_point(&self) -> u64 {
        u64::from(self.estimates()).div_ceil(self.span())
    }

    /// The simulations of some work units. Simulations are numbered by point, and then by estimate.
    pub(super) fn simulations_of(&self, units: &Range<u64>) -> Range<u64> {
        let per_point = self.units_per_point();
        let first =
            |unit: u64| unit / per_point * u64::from(self.estimates()) + unit % per_point * self.span();
        first(units.start)..first(units.end)
    }
}

/// One of several nearly equal parts of a job, written `INDEX/COUNT`. Indices count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "StoredShard")]
pub struct Shard {
    index: u32,
    count: u32,
}

#[derive(Deserialize)]
struct StoredShard {
    index: u32,
    count: u32,
}

impl TryFrom<StoredShard> for Shard {
    type Error = Error;

    fn try_from(StoredShard { index, count }: StoredShard) -> Result<Shard> {
        Shard::new(index, count)
    }
}

impl Shard {
    /// The job as its own only part.
    pub const WHOLE: Shard = Shard { index: 0, count: 1 };

    /// Part `index` of `count`.
    pub fn new(index: u32, count: u32) -> Result<Shard> {
        match index < count {
            true => Ok(Shard { index, count }),
            false => Err(Error::Argument(format!(
                "there is no shard {index}/{count}: shards count from 0, and stay below their number"
            ))),
        }
    }

    /// Which part it is.
    pub fn index(self) -> u32 {
        self.index
    }

    /// How many parts there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// Its part of `0..len`.
    pub fn of(self, len: u64) -> Range<u64> {
        let cut = |index: u32| (u128::from(len) * u128::from(index) / u128::from(self.count)) as u64;
        cut(self.index)..cut(self.index + 1)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Shard> {
        match text.split_once('/').map(|(index, count)| (index.trim().parse(), count.trim().parse())) {
            Some((Ok(index), Ok(count))) => Shard::new(index, count),
            _ => Err(Error::Argument(format!("`{text}` is not a shard such as 0/4"))),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
