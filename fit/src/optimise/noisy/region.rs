//! The region of the unit cube in which a noisy likelihood is sampled, and the quadratic that is fitted to the samples.
//!
//! A region is an ellipsoid. *Offsets* are coordinates in which it is the unit ball. The search reshapes it until the
//! log-likelihood falls by about as much to every point of its surface.

use nalgebra::{DMatrix, DVector};

use crate::random::Draws;
use crate::{moments, quantile};

/// The fall that is wanted unless noise or skew asks for another. It is reached at about 2.4 standard errors.
const USUAL_FALL: f64 = 3.0;
const LEAST_FALL: f64 = 0.4;
/// The fall is at least this many times the noise, so that the curvature stands out.
const FALL_OVER_NOISE: f64 = 6.0;
/// The greatest length of an axis of the region.
const LONGEST: f64 = 0.3;
/// A region whose longest axis is shorter than this is too small for a ridge to bend in it.
pub(super) const SHORTEST_RIDGE: f64 = 0.05;
/// The offset of the inner samples, at which any likelihood is quadratic, so that they show the noise alone.
const INNER: f64 = 0.25;
/// The longest step along any axis, as an offset.
const REACH: f64 = 5.0;
/// A flatter curvature than this share of the wanted one is not believed.
const FLATTEST: f64 = 0.1;

#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub centre: DVector<f64>,
    /// Turns an offset into a displacement.
    axes: DMatrix<f64>,
    fall: f64,
    /// The greatest length of an axis. It drops when the likelihood turns out to bend within the region.
    longest: f64,
}

/// A quadratic in the offsets, fitted to samples of the log-likelihood.
pub(super) struct Quadratic {
    slopes: DVector<f64>,
    /// Minus the second derivatives.
    curvature: DMatrix<f64>,
    /// The covariance of the slopes.
    slope_errors: DMatrix<f64>,
    /// The standard deviation of the samples about it.
    scatter: f64,
    /// The part of that which is noise, and not the likelihood's own shape.
    pub noise: f64,
}

/// Where a quadratic is highest.
pub(super) struct Step {
    pub to: DVector<f64>,
    /// How much higher it is there than at the centre.
    pub gain: f64,
    /// How much of that gain the errors of the slopes would give on average. It is also what they cost.
    pub loss: f64,
}

impl Region {
    pub(super) fn new(centre: &[f64], radii: &[f64]) -> Region {
        let radii =
            DVector::from_iterator(radii.len(), radii.iter().map(|radius| radius.clamp(1e-3, LONGEST)));
        Region {
            centre: DVector::from_column_slice(centre),
            axes: DMatrix::from_diagonal(&radii),
            fall: USUAL_FALL,
            longest: LONGEST,
        }
    }

    /// How far it reaches along each coordinate.
    pub(super) fn radii(&self) -> Vec<f64> {
        self.axes.row_iter().map(|row| row.norm()).collect()
    }

    /// The number of pairs of inner samples, which come first.
    fn inner_pairs(&self) -> usize {
        self.centre.len() + 4
    }

    /// Pairs of opposite points, enough to fit a quadratic and to test it, and then the centre.
    pub(super) fn samples(&self, draws: &mut Draws) -> Vec<DVector<f64>> {
        let size = self.centre.len();
        let mut random = |columns: usize| DMatrix::from_fn(size, columns, |_, _| draws.uniform() - 0.5);
        let (turn, inner) = (random(size).qr().q(), random(self.inner_pairs()));
        let inner = inner.column_iter().map(|column| column.normalize() * INNER);
        let outer = (0..size).flat_map(|first| (0..=first).map(move |second| (first, second))).map(
            |(first, second)| {
                let sign = if (first + second) % 2 == 0 { 1.0 } else { -1.0 };
                (turn.column(first) + turn.column(second) * sign).normalize()
            },
        );
        let shape = &self.axes * self.axes.transpose();
        let pairs = inner
            .chain(outer)
            .flat_map(|offset| [1.0, -1.0].map(|sign| &self.centre + &self.axes * &offset * sign));
        pairs.map(|point| into_cube(point, &shape)).chain([self.centre.clone()]).collect()
    }

    /// The quadratic through the log-likelihoods of the [`samples`](Self::samples), unless too few are finite.
    pub(super) fn fit(&self, samples: &[DVector<f64>], values: &[f64]) -> Option<Quadratic> {
        let (size, inverse) = (self.centre.len(), self.axes.clone().try_inverse()?);
        let pairs = || (0..size).flat_map(|first| (0..=first).map(move |second| (first, second)));
        let finite: Vec<f64> = values.iter().copied().filter(|value| value.is_finite()).collect();
        let (terms, median) = (1 + size + pairs().count(), quantile(&finite, 0.5));
        if finite.len() < (terms + 3).max(values.len() * 3 / 4) {
            return None;
        }
        let (mut design, mut heights) = (DMatrix::zeros(samples.len(), terms), DVector::zeros(samples.len()));
        for (row, (sample, value)) in
            samples.iter().zip(values).enumerate().filter(|(_, (_, value))| value.is_finite())
        {
            // A sample that fell off a cliff says little about the top.
            let weight = 1.0 / (1.0 + ((median - value).max(0.0) / (5.0 * self.fall)).powi(2)).sqrt();
            let offset = &inverse * (sample - &self.centre);
            let products = pairs().map(|(a, b)| -offset[a] * offset[b] * if a == b { 0.5 } else { 1.0 });
            for (column, term) in [1.0].into_iter().chain(offset.iter().copied()).chain(products).enumerate()
            {
                design[(row, column)] = weight * term;
            }
            heights[row] = weight * (value - median);
        }
        let covariance =
            (design.tr_mul(&design) + DMatrix::identity(terms, terms) * 1e-4).cholesky()?.inverse();
        let coefficients = &covariance * design.tr_mul(&heights);
        let residuals = heights - design * &coefficients;
        let scatter = (residuals.norm_squared() / (finite.len() - terms) as f64).sqrt();
        // A skew moves the two samples of a pair in opposite ways, so it leaves their sum alone.
        let sums: Vec<f64> =
            residuals.as_slice().chunks(2).take(self.inner_pairs()).map(|pair| pair[0] + pair[1]).collect();
        let mut curvature = DMatrix::zeros(size, size);
        for ((a, b), &value) in pairs().zip(&coefficients.as_slice()[1 + size..]) {
            (curvature[(a, b)], curvature[(b, a)]) = (value, value);
        }
        Some(Quadratic {
            slopes: coefficients.rows(1, size).into(),
            curvature,
            slope_errors: covariance.view((1, 1), (size, size)) * scatter.powi(2),
            scatter,
            noise: (moments(&sums).1 / std::f64::consts::SQRT_2).min(scatter),
        })
    }

    /// The highest point of a quadratic within the cube and within reach.
    pub(super) fn step(&self, quadratic: &Quadratic) -> Step {
        let eigen = quadratic.curvature.clone().symmetric_eigen();
        let slopes = eigen.eigenvectors.tr_mul(&quadratic.slopes);
        let believed = eigen
            .eigenvalues
            .zip_map(&slopes, |value, slope| value.max(FLATTEST * 2.0 * self.fall).max(slope.abs() / REACH));
        let with = |values: &DVector<f64>| {
            &eigen.eigenvectors * DMatrix::from_diagonal(values) * eigen.eigenvectors.transpose()
        };
        let spread = with(&believed.map(f64::recip));
        let to = into_cube(
            &self.centre + &self.axes * &spread * &quadratic.slopes,
            &(&self.axes * &spread * self.axes.transpose()),
        );
        let offset =
            self.axes.clone().lu().solve(&(&to - &self.centre)).unwrap_or_else(|| DVector::zeros(to.len()));
        let gain = quadratic.slopes.dot(&offset) - 0.5 * offset.dot(&(with(&believed) * &offset));
        Step { to, gain, loss: 0.5 * (spread * &quadratic.slope_errors).trace() }
    }

    /// The point so many steps from the centre.
    pub(super) fn along(&self, step: &Step, steps: f64) -> DVector<f64> {
        self.within_cube(&self.centre + (&step.to - &self.centre) * steps)
    }

    /// Reshapes it to suit a quadratic, and says whether it already did: then the quadratic can be trusted.
    pub(super) fn reshape(&mut self, quadratic: &Quadratic) -> bool {
        let eigen = quadratic.curvature.clone().symmetric_eigen();
        let (wanted, steepest) = (2.0 * self.fall, eigen.eigenvalues.max());
        let is_skewed = quadratic.scatter > (0.15 * wanted.max(steepest / 2.0)).max(2.5 * quadratic.noise);
        let least = (FALL_OVER_NOISE * quadratic.noise).max(LEAST_FALL);
        let length = self.principal_axes()[0].norm();
        // A region that is far too wide shows a skew too, and that mends itself.
        let is_bent = is_skewed && length > 1.5 * SHORTEST_RIDGE && steepest < 8.0 * wanted;
        if is_bent {
            self.longest = (length / 2.0).max(SHORTEST_RIDGE);
        }
        let fall = if is_skewed {
            self.fall / if is_bent { 1.5 } else { 3.0 }
        } else {
            USUAL_FALL.min(1.5 * self.fall)
        };
        let fall = fall.max(least).min(4.0 * self.fall);
        let mut suits = steepest < 4.0 * wanted && (!is_skewed || self.fall <= 1.5 * least);
        let mut axes = &self.axes * &eigen.eigenvectors;
        for (index, mut axis) in axes.column_iter_mut().enumerate() {
            let (curvature, slope) =
                (eigen.eigenvalues[index], eigen.eigenvectors.column(index).dot(&quadratic.slopes));
            // Against a bound the likelihood falls by its slope, however flat it is.
            let (curvature, room) =
                (curvature.max(slope.abs().min(4.0 * wanted) / 4.0), self.longest / axis.norm());
            suits &= curvature > FLATTEST * wanted || room < 2.0;
            axis *= (2.0 * fall / curvature).sqrt().clamp(0.2, 3.0);
        }
        (self.axes, self.fall) = (axes, fall);
        let limited = self.principal_axes().into_iter().map(|axis| axis.cap_magnitude(self.longest));
        self.axes = DMatrix::from_columns(&limited.collect::<Vec<_>>());
        suits
    }

    /// Displacements to its surface that act independently on the likelihood. The first is the longest.
    pub(super) fn principal_axes(&self) -> Vec<DVector<f64>> {
        let turned = &self.axes * self.axes.tr_mul(&self.axes).symmetric_eigen().eigenvectors;
        let mut axes: Vec<DVector<f64>> = turned.column_iter().map(Into::into).collect();
        axes.sort_by(|a, b| b.norm().total_cmp(&a.norm()));
        axes
    }

    /// The point of the cube that the likelihood can least tell from this one.
    pub(super) fn within_cube(&self, point: DVector<f64>) -> DVector<f64> {
        into_cube(point, &(&self.axes * self.axes.transpose()))
    }

    /// Whether the likelihood has been seen to bend along the longest axis.
    pub(super) fn is_bent(&self) -> bool {
        self.longest < LONGEST
    }

    pub(super) fn shrink(&mut self) {
        self.axes *= 0.4;
    }

    /// The covariance of some coordinates with the others held still, if the curvature is well above its own error.
    pub(super) fn covariance(&self, quadratic: &Quadratic, coordinates: &[usize]) -> Option<DMatrix<f64>> {
        let inverse = self.axes.clone().try_inverse()?.select_columns(coordinates);
        let precision = inverse.tr_mul(&(&quadratic.curvature * &inverse));
        (&precision - inverse.tr_mul(&inverse) * (3.0 * quadratic.scatter).max(FLATTEST * self.fall))
            .cholesky()?;
        Some(precision.cholesky()?.inverse())
    }
}

/// The point of the unit cube that is nearest to another, if distances are those of a normal distribution with this
/// covariance. So a point that crosses a bound slides along the likelihood's ridge. This is Hildreth's method.
fn into_cube(mut point: DVector<f64>, covariance: &DMatrix<f64>) -> DVector<f64> {
    let mut pushes = vec![0.0; point.len()];
    for _ in 0..200 {
        let mut moved = 0.0_f64;
        for (axis, push) in pushes.iter_mut().enumerate() {
            let free = point[axis] - *push * covariance[(axis, axis)];
            let change = (free.clamp(0.0, 1.0) - free) / covariance[(axis, axis)] - *push;
            point.axpy(change, &covariance.column(axis), 1.0);
            *push += change;
            moved = moved.max((change * covariance[(axis, axis)]).abs());
        }
        if moved < 1e-9 {
            break;
        }
    }
    point.map(|coordinate| coordinate.clamp(0.0, 1.0))
}
