//! Tests whether a surface leaves any pattern in the simulated counts.

use super::regression::{Counts, Surface};

/// A misfit is taken for chance below this many standard deviations of Pearson's statistic, and for real above the next.
const POSSIBLE: f64 = 1.5;
const CERTAIN: f64 = 3.5;
/// The shares of the responses at which time is cut into periods. The tails have periods of their own, since they move
/// most from row to row.
const PERIODS: [f64; 5] = [0.02, 0.15, 0.5, 0.85, 0.98];

/// Pearson's statistic, less what chance alone would give.
#[derive(Clone, Copy, Default)]
pub(super) struct Misfit {
    excess: f64,
    /// The standard deviation of the excess, if the surface is right.
    spread: f64,
}

impl Misfit {
    /// Each cell has its count, the expected count and the variance. The fit used up `fitted` degrees of freedom.
    fn new(cells: impl Iterator<Item = [f64; 3]>, fitted: f64) -> Misfit {
        let (mut statistic, mut freedom) = (0.0, 0.0);
        for [count, expected, variance] in cells {
            // The 1 keeps a single response in an almost empty cell from deciding the test.
            statistic += (count - expected).powi(2) / (variance + 1.0);
            freedom += variance / (variance + 1.0);
        }
        let freedom = (freedom - fitted).max(1.0);
        Misfit { excess: statistic - freedom, spread: (2.0 * freedom).sqrt() }
    }

    /// How far the misfit is believed, from 0 to 1. A richer surface gets this share of the answer, since a sharp
    /// threshold would make the likelihood jump.
    pub(super) fn credence(self) -> f64 {
        if self.spread > 0.0 {
            ((self.excess / self.spread - POSSIBLE) / (CERTAIN - POSSIBLE)).clamp(0.0, 1.0)
        } else {
            0.0
        }
    }

    /// The excess that chance is unlikely to explain. Divided by the responses, it is the mean squared error of the log density.
    pub(super) fn unexplained(self) -> f64 {
        (self.excess - self.spread).max(0.0)
    }

    /// The misfit of the spline, with all anchors taken together.
    pub(super) fn in_time(counts: &Counts, surface: &Surface) -> Misfit {
        let bins = counts.counts.chunks(counts.anchors).zip(surface.expected.chunks(counts.anchors));
        let cells = bins.map(|(counts, expected)| {
            let expected = expected.iter().copied().map(f64::from).sum();
            [counts.iter().copied().map(f64::from).sum(), expected, expected]
        });
        Misfit::new(cells, counts.splines as f64)
    }

    /// The misfit of the polynomial. A few large groups of neighbouring anchors show a smooth pattern best, and only
    /// many small groups show a ragged one, so several sizes are tried.
    pub(super) fn across_rows(counts: &Counts, surface: &Surface) -> Misfit {
        let (anchors, terms) = (counts.anchors, counts.width());
        if anchors <= terms {
            return Misfit::default();
        }
        let mut groups = (3 * terms).max(8).min(anchors);
        let mut worst = Misfit::of_groups(counts, surface, groups);
        while groups < anchors && worst.credence() < 1.0 {
            groups = (8 * groups).min(anchors);
            let finer = Misfit::of_groups(counts, surface, groups);
            // Each further test is a further chance of a false alarm, so it must clear a higher bar.
            let finer = Misfit { excess: finer.excess - finer.spread, ..finer };
            if finer.credence() > worst.credence() {
                worst = finer;
            }
        }
        worst
    }

    fn of_groups(counts: &Counts, surface: &Surface, groups: usize) -> Misfit {
        let (anchors, terms) = (counts.anchors, counts.width() as f64);
        let total: f64 = surface.expected.iter().copied().map(f64::from).sum();
        let (mut cells, mut before, mut periods) =
            (vec![[0.0; 3]; groups * (PERIODS.len() + 1)], 0.0, Vec::new());
        for (observed, expected) in counts.counts.chunks(anchors).zip(surface.expected.chunks(anchors)) {
            let share = expected.iter().copied().map(f64::from).sum::<f64>() / total;
            let period = PERIODS.partition_point(|cut| *cut < before + share / 2.0);
            before += share;
            periods.push(period);
            for (anchor, (&count, &expected)) in observed.iter().zip(expected).enumerate() {
                let (cell, expected) =
                    (&mut cells[period * groups + anchor * groups / anchors], f64::from(expected));
                cell[0] += f64::from(count);
                cell[1] += expected;
                cell[2] += if counts.is_timed {
                    expected
                } else {
                    expected * (1.0 - expected / counts.estimates).max(0.0)
                };
            }
        }
        periods.dedup();
        // Each anchor has a fixed number of simulations, so a group's total of a common choice hardly varies.
        let share = if counts.is_timed { total / (counts.estimates * anchors as f64) } else { 0.0 };
        Misfit::new(cells.into_iter(), terms * periods.len() as f64 + share * (groups as f64 - terms))
    }
}
