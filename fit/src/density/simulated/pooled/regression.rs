//! Fits a smooth surface to counts of simulated responses, by penalised maximum likelihood.
//!
//! The surface is the product of a spline in time and a polynomial in the rows' features. It gives the log of a density,
//! or the log odds of an outcome without a time. Either problem is concave, so Newton's method finds its one maximum.

use nalgebra::{DMatrix, DVector};

const MOST_ITERATIONS: usize = 60;
/// The fit ends when a further step would gain less log-likelihood than about this.
const SETTLED: f64 = 1e-4;
/// Priors keep the surface in hand where few responses fall, and weigh nothing elsewhere. These are the precisions of
/// the third differences of the mean spline, and of the second differences and the sizes of the other splines.
const MEAN_ROUGHNESS: f64 = 0.1;
const EFFECT_ROUGHNESS: f64 = 0.3;
const EFFECT_SIZE: f64 = 0.02;
/// Keeps the equations solvable if there are fewer bins than coefficients.
const MEAN_SLOPE: f64 = 1e-3;
/// The responses that a density is credited with beforehand, in a bell over its bins. A choice that was too rare to be
/// simulated is then unlikely, and not impossible.
const PRIOR_RESPONSES: f64 = 0.5;

/// The B-splines that are not 0 at some place.
#[derive(Clone, Copy)]
pub(super) struct Spline {
    pub first: usize,
    pub weights: [f64; 4],
}

impl Spline {
    /// The only spline of an outcome without a time.
    pub(super) const CONSTANT: Spline = Spline { first: 0, weights: [1.0, 0.0, 0.0, 0.0] };

    fn parts(&self) -> impl Iterator<Item = (usize, f64)> + use<> {
        (self.first..).zip(self.weights).filter(|(_, weight)| *weight != 0.0)
    }

    /// The coefficients that act at this place in a row with these terms, each with its factor.
    pub(super) fn factors<'a>(&self, terms: &'a [f64]) -> impl Iterator<Item = (usize, f64)> + use<'a> {
        self.parts().flat_map(move |(spline, weight)| {
            terms.iter().enumerate().map(move |(term, value)| (spline * terms.len() + term, weight * value))
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Bin {
    /// The splines at its middle.
    pub spline: Spline,
    pub width: f64,
}

/// What is counted, and where.
pub(super) struct Counts<'a> {
    /// Whether the counts are those of a density. If not there is one bin, and the surface gives log odds.
    pub is_timed: bool,
    pub bins: &'a [Bin],
    pub splines: usize,
    /// The polynomial's terms, by anchor.
    pub terms: Vec<f64>,
    pub anchors: usize,
    /// The simulations of each anchor.
    pub estimates: f64,
    /// By bin and anchor.
    pub counts: Vec<u32>,
}

pub(super) struct Surface {
    /// By spline and term.
    pub coefficients: DVector<f64>,
    /// The covariance of the coefficients, if each count varied on its own.
    pub covariance: DMatrix<f64>,
    /// The counts that the surface expects, by bin and anchor.
    pub expected: Vec<f32>,
}

/// The penalised log-likelihood at some coefficients, with its derivatives.
struct Expansion {
    value: f64,
    slopes: DVector<f64>,
    curvature: DMatrix<f64>,
}

impl Counts<'_> {
    pub(super) fn width(&self) -> usize {
        self.terms.len() / self.anchors
    }

    /// The surface that fits best, unless rounding defeats the equations.
    pub(super) fn fit(&self) -> Option<Surface> {
        let (penalty, mut expected) = (self.penalty(), vec![0.0; self.counts.len()]);
        let mut coefficients = self.start();
        let mut here = self.expand(&coefficients, &penalty, &mut expected);
        for iteration in 1.. {
            let factors = here.curvature.clone().cholesky()?;
            let step = factors.solve(&here.slopes);
            if step.dot(&here.slopes) < SETTLED || iteration == MOST_ITERATIONS {
                return Some(Surface { coefficients, covariance: factors.inverse(), expected });
            }
            // The value is a sum of millions, so allow for its rounding.
            let least = here.value - 1e-12 * here.value.abs();
            (coefficients, here) = (0..30).find_map(|halvings| {
                let tried = &coefficients + &step * 0.5_f64.powi(halvings);
                let there = self.expand(&tried, &penalty, &mut expected);
                (there.value >= least).then_some((tried, there))
            })?;
        }
        None
    }

    /// Coefficients that roughly follow the counts of all anchors together.
    fn start(&self) -> DVector<f64> {
        let (mut counted, mut exposed) = (vec![0.0; self.splines], vec![0.0; self.splines]);
        for (bin, counts) in self.bins.iter().zip(self.counts.chunks(self.anchors)) {
            let count = counts.iter().map(|&count| f64::from(count)).sum::<f64>() + 0.1;
            for (spline, weight) in bin.spline.parts() {
                counted[spline] += weight * count;
                exposed[spline] += weight * bin.width * self.estimates * self.anchors as f64;
            }
        }
        let mut coefficients = DVector::zeros(self.splines * self.width());
        for (spline, (counted, exposed)) in counted.into_iter().zip(exposed).enumerate() {
            let against = if self.is_timed { exposed } else { (exposed - counted).max(0.1) };
            coefficients[spline * self.width()] =
                if exposed > 0.0 { libm::log(counted / against) } else { 0.0 };
        }
        coefficients
    }

    fn penalty(&self) -> DMatrix<f64> {
        let width = self.width();
        let mut penalty = DMatrix::zeros(self.splines * width, self.splines * width);
        let mut add = |term: usize, difference: &[f64], precision: f64| {
            for first in 0..(self.splines + 1).saturating_sub(difference.len()) {
                for (row, a) in (first..).zip(difference) {
                    for (column, b) in (first..).zip(difference) {
                        penalty[(row * width + term, column * width + term)] += precision * a * b;
                    }
                }
            }
        };
        add(0, &[1.0, -3.0, 3.0, -1.0], MEAN_ROUGHNESS);
        add(0, &[1.0, -1.0], MEAN_SLOPE);
        for term in 1..width {
            add(term, &[1.0, -2.0, 1.0], EFFECT_ROUGHNESS);
            add(term, &[1.0], EFFECT_SIZE);
        }
        penalty
    }

    fn expand(&self, coefficients: &DVector<f64>, penalty: &DMatrix<f64>, expected: &mut [f32]) -> Expansion {
        let (width, pull) = (self.width(), penalty * coefficients);
        let mut sum =
            Expansion { value: -0.5 * pull.dot(coefficients), slopes: -pull, curvature: penalty.clone() };
        // The polynomial in one bin, and the derivatives with respect to it.
        let (mut polynomial, mut slopes, mut curvature) =
            (vec![0.0; width], vec![0.0; width], vec![0.0; width * width]);
        let cells = self.counts.chunks(self.anchors).zip(expected.chunks_mut(self.anchors));
        for (index, (bin, (counts, expected))) in self.bins.iter().zip(cells).enumerate() {
            for (term, value) in polynomial.iter_mut().enumerate() {
                *value = bin
                    .spline
                    .parts()
                    .map(|(spline, weight)| weight * coefficients[spline * width + term])
                    .sum();
            }
            slopes.fill(0.0);
            curvature.fill(0.0);
            let prior = if self.is_timed { self.prior(index) } else { 0.0 };
            for ((terms, &count), expected) in self.terms.chunks_exact(width).zip(counts).zip(expected) {
                let (count, mut level) = (f64::from(count) + prior, 0.0);
                for term in 0..width {
                    level += terms[term] * polynomial[term];
                }
                let (mean, variance, normaliser) = self.moments(level, bin.width);
                sum.value += count * level - normaliser;
                *expected = mean as f32;
                for row in 0..width {
                    slopes[row] += (count - mean) * terms[row];
                    let weight = variance * terms[row];
                    for column in 0..=row {
                        curvature[row * width + column] += weight * terms[column];
                    }
                }
            }
            for (spline, weight) in bin.spline.parts() {
                (0..width).for_each(|row| sum.slopes[spline * width + row] += weight * slopes[row]);
                for (other, other_weight) in bin.spline.parts() {
                    for row in 0..width {
                        for column in 0..width {
                            sum.curvature[(spline * width + row, other * width + column)] +=
                                weight * other_weight * curvature[row.max(column) * width + row.min(column)];
                        }
                    }
                }
            }
        }
        sum
    }

    /// The mean and the variance of a count at some level of the surface, and the log of its distribution's normaliser.
    #[inline]
    fn moments(&self, level: f64, width: f64) -> (f64, f64, f64) {
        if self.is_timed {
            let mean = self.estimates * width * libm::exp(level);
            return (mean, mean, mean);
        }
        let mean = self.estimates * logistic(level);
        (
            mean,
            mean * logistic(-level),
            self.estimates * (level.max(0.0) + libm::log1p(libm::exp(-level.abs()))),
        )
    }

    /// The share of [`PRIOR_RESPONSES`] of one anchor in a bin.
    fn prior(&self, bin: usize) -> f64 {
        let (bins, place) = (self.bins.len() as f64, (bin as f64 + 0.5) / self.bins.len() as f64);
        PRIOR_RESPONSES * 30.0 * (place * (1.0 - place)).powi(2) / (bins * self.anchors as f64)
    }
}

pub(super) fn logistic(odds: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-odds))
}

impl Surface {
    /// The surface at some [factors](Spline::factors).
    pub(super) fn level(&self, factors: &[(usize, f64)]) -> f64 {
        factors.iter().map(|&(index, factor)| factor * self.coefficients[index]).sum()
    }

    /// The variance of that level.
    pub(super) fn variance(&self, factors: &[(usize, f64)]) -> f64 {
        let (size, covariance, mut sum) = (self.coefficients.len(), self.covariance.as_slice(), 0.0);
        for &(column, outer) in factors {
            for &(row, inner) in factors {
                sum += outer * inner * covariance[column * size + row];
            }
        }
        sum
    }
}
