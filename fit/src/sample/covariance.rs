//! The covariance of a grouping's effects, from numbers without bounds.
//!
//! There is one number for each effect's standard deviation, and then one for each two effects of a block: the inverse
//! hyperbolic tangent of their partial correlation. Under an LKJ prior those are independent (Lewandowski, Kurowicka and
//! Joe, 2009).

use nalgebra::DMatrix;

use super::distribution::Distribution;
use super::priors::GroupPriors;
use crate::likelihood::Grouping;

#[derive(Clone, Copy)]
pub(super) struct Covariance<'a> {
    pub grouping: &'a Grouping,
    pub priors: &'a GroupPriors,
}

/// The place of one partial correlation in the factor.
struct Pair {
    row: usize,
    column: usize,
    /// Its prior is a beta distribution with both shapes equal to this, stretched from -1 to 1.
    shape: f64,
}

impl Covariance<'_> {
    /// Each row's pairs come together, from its last column to its first.
    fn pairs(&self) -> impl Iterator<Item = Pair> {
        self.grouping.blocks.iter().zip(&self.priors.shapes).flat_map(|((_, block), &shape)| {
            let (start, end) = (block.start, block.end);
            let pair =
                move |row, column| Pair { row, column, shape: shape + (column - start - 1) as f64 / 2.0 };
            (start..end).flat_map(move |row| (row + 1..end).rev().map(move |column| pair(row, column)))
        })
    }

    /// The numbers at which some shares of their priors lie below them.
    pub(super) fn quantiles(&self, mut share: impl FnMut() -> f64) -> Vec<f64> {
        let beta = |Pair { shape, .. }| Distribution::parse(&format!("Beta({shape}, {shape})")).ok();
        let mut numbers: Vec<f64> = self.priors.sigmas.iter().map(|prior| prior.quantile(share())).collect();
        numbers
            .extend(self.pairs().map(|pair| beta(pair).map_or(0.0, |prior| prior.quantile(share()) / 2.0)));
        numbers
    }

    /// An upper triangular matrix that, times its transpose, is the covariance. Each row is as long as its standard deviation.
    pub(super) fn factor(&self, numbers: &[f64]) -> DMatrix<f64> {
        let count = self.priors.sigmas.len();
        let mut factor = DMatrix::zeros(count, count);
        for (effect, prior) in self.priors.sigmas.iter().enumerate() {
            factor[(effect, effect)] = prior.constrain(numbers[effect])[0];
        }
        for (Pair { row, column, .. }, &number) in self.pairs().zip(&numbers[count..]) {
            factor[(row, column)] = factor[(row, row)] * libm::tanh(number);
            factor[(row, row)] /= libm::cosh(number);
        }
        factor
    }

    /// Gives the log density of the numbers. `slopes` gets its derivatives, plus those that act through the factor.
    pub(super) fn pull_back(
        &self,
        numbers: &[f64],
        factor: &DMatrix<f64>,
        of_factor: &DMatrix<f64>,
        slopes: &mut [f64],
    ) -> f64 {
        let (count, products, mut density) = (self.priors.sigmas.len(), factor.component_mul(of_factor), 0.0);
        for (effect, prior) in self.priors.sigmas.iter().enumerate() {
            let ([sigma, stretch], [own, slope]) = prior.at(numbers[effect]);
            slopes[effect] = slope + products.row(effect).sum() * stretch / sigma;
            density += own;
        }
        for (place, Pair { row, column, shape }) in (count..).zip(self.pairs()) {
            let (tanh, cosh) = (libm::tanh(numbers[place]), libm::cosh(numbers[place]));
            // The entries to the left share what this one leaves of the row's length.
            let left = factor.view((row, row), (1, column - row)).norm();
            let of_left = products.view((row, row), (1, column - row)).sum();
            slopes[place] = of_factor[(row, column)] * left / cosh - tanh * (of_left + 2.0 * shape);
            density -= 2.0 * shape * libm::log(cosh);
        }
        density
    }
}
