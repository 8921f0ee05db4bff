//! Fits ever richer surfaces to the responses of one pool, until one leaves no pattern, and answers queries from it.

use nalgebra::DMatrix;

use super::GROUPS;
use super::axis::Axis;
use super::misfit::Misfit;
use super::polynomial::Polynomial;
use super::regression::{Bin, Counts, Spline, Surface, logistic};
use super::task::{Answer, Asked, Hits, Open, Task};
use super::tree::Node;

const MOST_DEGREE: usize = 4;
/// Bounds the size of Newton's equations.
const MOST_COEFFICIENTS: usize = 300;
const MOST_INTERVALS: usize = 96;
/// A measurement takes this many times the best number of knots. That trades a bias, which no test could see, for
/// noise, which the groups show.
const MEASURING_KNOTS: f64 = 2.0;
/// A polynomial starts as a quadratic if there are this many responses for each coefficient.
const RESPONSES_PER_COEFFICIENT: usize = 10;
/// A density is 0 where the simulations of the whole pool would be expected to give fewer responses than the
/// exponential of this, in a unit of the axis.
const NEGLIGIBLE: f64 = -20.0;
/// A log density with more variance than this rests on a handful of responses, and so on the priors.
const VAGUE: f64 = 0.25;

pub(super) struct Pool<'a> {
    pub task: &'a Task<'a>,
    pub node: &'a Node,
    pub most_terms: usize,
    pub polynomial: Polynomial,
}

impl Pool<'_> {
    /// Raises the polynomial's degree, if that is allowed with so many splines.
    fn raise(&mut self, splines: usize) -> bool {
        let most_terms = self.most_terms.min(MOST_COEFFICIENTS / splines);
        let raised = (self.polynomial.degree() < MOST_DEGREE).then(|| self.polynomial.raised(most_terms));
        raised.flatten().map(|raised| self.polynomial = raised).is_some()
    }

    /// Starts from a quadratic where the responses can carry one. The tests miss a small misfit, so it is safer to start rich.
    fn start_curved(&mut self, splines: usize, responses: usize) {
        let most_terms = self.most_terms.min(responses / (RESPONSES_PER_COEFFICIENT * splines));
        if let Some(raised) = self.polynomial.raised(most_terms) {
            self.polynomial = raised;
        }
    }

    fn count<'b>(
        &self,
        hits: &Hits,
        bins: &'b [Bin],
        splines: usize,
        bin: impl Fn(f32) -> usize,
    ) -> Counts<'b> {
        let anchors = hits.ends.len();
        let mut counts = vec![0; bins.len() * anchors];
        hits.each(|anchor, time, _| counts[bin(time) * anchors + anchor] += 1);
        let (terms, estimates) =
            (self.polynomial.at_anchors(), self.task.simulations.responses.estimates as f64);
        Counts { is_timed: splines > 1, bins, splines, terms, anchors, estimates, counts }
    }

    fn factors(&self, spline: Spline, asked: &Asked) -> Vec<(usize, f64)> {
        let terms: Vec<f64> = self.polynomial.at(asked.position - self.node.positions.start).collect();
        spline.factors(&terms).collect()
    }

    /// How far each group of the estimates moves the coefficients, to first order: a column for each group.
    fn shifts(
        &self,
        hits: &Hits,
        counts: &Counts,
        surface: &Surface,
        bin: impl Fn(f32) -> usize,
    ) -> DMatrix<f64> {
        let (size, width) = (surface.coefficients.len(), counts.width());
        if !self.task.measures_error {
            return DMatrix::zeros(size, 0);
        }
        let mut sums = DMatrix::zeros(size, GROUPS);
        let numbers = sums.as_mut_slice();
        hits.each(|anchor, time, group| {
            let (spline, terms) = (counts.bins[bin(time)].spline, &counts.terms[anchor * width..][..width]);
            for (offset, weight) in spline.weights.into_iter().enumerate().take(counts.splines) {
                let sums = &mut numbers[group * size + (spline.first + offset) * width..][..width];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
            }
        });
        let mean = sums.column_mean();
        sums.column_iter_mut().for_each(|mut column| column -= &mean);
        &surface.covariance * sums
    }

    /// `all` has the times that the axis must cover.
    pub(super) fn densities(mut self, hits: &Hits, all: &Hits, open: &mut Open) {
        let (step, responses) = (self.task.simulations.responses.step, hits.times.len());
        let axis = Axis::new(&all.times, step);
        // The best number of knots of a cubic spline grows very slowly with the responses.
        let richness = if self.task.measures_error { MEASURING_KNOTS } else { 1.0 };
        let mut intervals =
            ((1.4 * richness * libm::pow(responses as f64, 1.0 / 7.0)).round() as usize).max(2);
        self.start_curved(intervals + 3, responses);
        loop {
            let grid = axis.grid(intervals, (step, all.on_step));
            let counts = self.count(hits, &grid.bins, grid.intervals + 3, |time| grid.bin(time));
            let Some(surface) = counts.fit() else { return };
            let (in_time, across_rows) =
                (Misfit::in_time(&counts, &surface), Misfit::across_rows(&counts, &surface));
            let can_refine = grid.intervals == intervals && 2 * intervals <= MOST_INTERVALS;
            let (refine, widen) = (if can_refine { in_time.credence() } else { 0.0 }, across_rows.credence());

            let shifts = self.shifts(hits, &counts, &surface, |time| grid.bin(time));
            let misfit = (in_time.unexplained() + across_rows.unexplained()) / (responses as f64).max(1.0);
            // About one response is expected beyond the last one, which says how fast the density falls there.
            let [early_decay, late_decay] = [0, grid.bins.len() - 1].map(|bin| {
                let expected = &surface.expected[bin * counts.anchors..][..counts.anchors];
                (expected.iter().copied().map(f64::from).sum::<f64>() / grid.bins[bin].width).max(4.0)
            });
            // A response at the deadline is an omission, so the times that are counted end up to a step before it.
            let last = axis.place(axis.range.1 + step).map_or(axis.ends.1, |(place, _)| place);
            let least = NEGLIGIBLE - libm::log(counts.estimates * counts.anchors as f64);
            let answer = |asked: &Asked| {
                let (place, per_second) = axis.place(asked.time)?;
                let fall = (early_decay * (axis.ends.0 - place)).max(late_decay * (place - last)).max(0.0);
                let factors = self.factors(grid.spline(place.clamp(axis.ends.0, axis.ends.1)), asked);
                let (level, variance) = (surface.level(&factors) - fall, surface.variance(&factors));
                (level > least).then(|| Answer {
                    // The fitted density is about right on average, so its log is too low by half its variance.
                    value: per_second * libm::exp(level + variance.min(2.0 * VAGUE) / 2.0),
                    doubt: misfit + (variance - VAGUE).max(0.0) + (fall / 2.0).powi(2),
                    shifts: shifts_at(&shifts, &factors, 1.0),
                })
            };
            if !open.give((1.0 - refine) * (1.0 - widen), |asked| answer(asked).unwrap_or_default()) {
                return;
            } else if refine > widen && (2 * intervals + 3) * counts.width() <= MOST_COEFFICIENTS {
                intervals *= 2;
            } else if refine > widen || !self.raise(counts.splines) {
                return;
            }
        }
    }

    pub(super) fn chances(mut self, hits: &Hits, open: &mut Open) {
        let (count, all) = (hits.times.len(), hits.ends.len() * self.task.simulations.responses.estimates);
        if count == 0 || count == all {
            open.give(1.0, |_| Answer { value: (count / all) as f64, ..Answer::default() });
            return;
        }
        self.start_curved(1, count.min(all - count));
        loop {
            let counts = self.count(hits, &[Bin { spline: Spline::CONSTANT, width: 1.0 }], 1, |_| 0);
            let Some(surface) = counts.fit() else { return };
            let misfit = Misfit::across_rows(&counts, &surface);
            let shifts = self.shifts(hits, &counts, &surface, |_| 0);
            let answer = |asked: &Asked| {
                let factors = self.factors(Spline::CONSTANT, asked);
                let chance = if counts.width() == 1 {
                    count as f64 / all as f64
                } else {
                    logistic(surface.level(&factors))
                };
                let variance = (1.0 - chance).powi(2) * surface.variance(&factors);
                // Only a measurement corrects the log, so that the chances of a likelihood add up to 1.
                let bias = if self.task.measures_error { variance.min(2.0 * VAGUE) / 2.0 } else { 0.0 };
                Answer {
                    value: chance * libm::exp(bias),
                    doubt: (1.0 - chance) * misfit.unexplained() / count as f64 + (variance - VAGUE).max(0.0),
                    shifts: shifts_at(&shifts, &factors, 1.0 - chance),
                }
            };
            if !open.give(1.0 - misfit.credence(), answer) || !self.raise(1) {
                return;
            }
        }
    }
}

fn shifts_at(shifts: &DMatrix<f64>, factors: &[(usize, f64)], scale: f64) -> Vec<f64> {
    let shift =
        |column: &[f64]| scale * factors.iter().map(|&(index, factor)| factor * column[index]).sum::<f64>();
    shifts.as_slice().chunks(shifts.nrows()).map(shift).collect()
}
