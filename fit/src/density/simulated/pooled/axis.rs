//! The scale of time on which a pool's density is a spline, and its bins.
//!
//! A *place* on that scale is the log of the time since an origin just before the fastest response. On it the steep
//! leading edge and the long tail of response times are about equally smooth, so evenly spaced knots suit both.

use super::regression::{Bin, Spline};

/// The origin lies at least as far before the fastest response as the response of this rank lies after it.
const EDGE_RANK: usize = 30;
/// So few times say little of their range, so it is widened.
const FEW: usize = 20;
/// Bins between two knots. With fewer, binning itself would blur the density.
const BINS_PER_INTERVAL: usize = 6;

pub(super) struct Axis {
    origin: f64,
    /// The times between which responses were simulated.
    pub range: (f64, f64),
    /// The places of those times.
    pub ends: (f64, f64),
}

impl Axis {
    /// `times` must not be empty. `step` is the model's time step, or 0.
    pub(super) fn new(times: &[f32], step: f64) -> Axis {
        let (mut shuffled, last) = (times.to_vec(), times.len() - 1);
        // The ranks fall, so each search needs only the times before the last one that was found.
        let ranks = [last, last * 19 / 20, last / 2, last / 20];
        let [high, late, median, early] = std::array::from_fn(|index| {
            at_rank(&mut shuffled[..=ranks[index.saturating_sub(1)]], ranks[index])
        });
        let rank = EDGE_RANK.min(last / 2);
        let (ranked, low) = (at_rank(&mut shuffled[..=last / 2], rank), at_rank(&mut shuffled[..=rank], 0));
        let margin = match times.len() {
            count @ ..FEW => (high - low).max(0.1 * high.abs()) / count as f64,
            _ => 0.0,
        };
        let margin = margin.max(1e-6 * high.abs()).max(1e-9);
        let (low, high) = (low - margin, high + margin);

        // With this origin the three quantiles are those of a log-normal distribution. It is far away without a skew.
        let skew = early + late - 2.0 * median;
        let gap = if skew > 0.0 { low - (early * late - median * median) / skew } else { f64::INFINITY };
        let gap = gap.min(2.0 * (median - low)).max(ranked - low).max(step).max(1e-4 * (high - low));
        let origin = low - gap;
        Axis { origin, range: (low, high), ends: (libm::log(gap), libm::log(high - origin)) }
    }

    /// The place of a time, and the places per second there. A time before the origin has none.
    pub(super) fn place(&self, time: f64) -> Option<(f64, f64)> {
        (time > self.origin).then(|| (libm::log(time - self.origin), 1.0 / (time - self.origin)))
    }

    /// Bins for a spline of about so many intervals. `lattice` has the model's time step, or 0, and one time that falls
    /// on a step. Bins then hold whole steps, so that no spline is tempted to follow the steps themselves.
    pub(super) fn grid(&self, intervals: usize, (step, on_step): (f64, f64)) -> Grid {
        let (count, (low, high)) = (intervals * BINS_PER_INTERVAL, self.range);
        let inner = (1..count).map(|edge| {
            let time = self.origin
                + libm::exp(self.ends.0 + (self.ends.1 - self.ends.0) * edge as f64 / count as f64);
            if step > 0.0 { on_step + step * (((time - on_step) / step).floor() + 0.5) } else { time }
        });
        let mut edges: Vec<f64> =
            inner.filter(|time| *time > low + step / 2.0 && *time < high - step / 2.0).collect();
        edges.dedup();
        let mut grid = Grid {
            intervals: intervals.min(edges.len().div_ceil(2)).max(1),
            ends: self.ends,
            edges,
            bins: Vec::new(),
        };
        let inner = grid.edges.iter().map(|time| libm::log(time - self.origin));
        let places: Vec<f64> = [self.ends.0].into_iter().chain(inner).chain([self.ends.1]).collect();
        let bin =
            |pair: &[f64]| Bin { spline: grid.spline(pair[0].midpoint(pair[1])), width: pair[1] - pair[0] };
        grid.bins = places.windows(2).map(bin).collect();
        grid
    }
}

/// The time of some rank. Afterwards the faster times come before it.
fn at_rank(times: &mut [f32], rank: usize) -> f64 {
    f64::from(*times.select_nth_unstable_by(rank, f32::total_cmp).1)
}

/// The knots of a cubic spline, and the bins in which responses are counted.
pub(super) struct Grid {
    pub intervals: usize,
    ends: (f64, f64),
    /// The times between the bins.
    edges: Vec<f64>,
    pub bins: Vec<Bin>,
}

impl Grid {
    pub(super) fn bin(&self, time: f32) -> usize {
        self.edges.partition_point(|edge| *edge < f64::from(time))
    }

    /// The B-splines at a place between the ends.
    pub(super) fn spline(&self, place: f64) -> Spline {
        let position = (place - self.ends.0) / (self.ends.1 - self.ends.0) * self.intervals as f64;
        let first = (position as usize).min(self.intervals - 1);
        let (after, before) = (position - first as f64, 1.0 + first as f64 - position);
        let (outer, inner) = (|x: f64| x * x * x / 6.0, |x: f64| 2.0 / 3.0 - x * x * (1.0 - x / 2.0));
        Spline { first, weights: [outer(before), inner(after), inner(before), outer(after)] }
    }
}
