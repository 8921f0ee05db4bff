//! The coordinates in which the sampler moves. In them the posterior is close to a standard normal distribution.
//!
//! Given the common coordinates and a covariance, a quadratic stand-in for the likelihood makes each level's effects
//! normal. The sampler's *position* holds them as standard scores of that distribution (Tan, 2021). For an effect of which
//! the data says much this is the centred form, and for one of which it says little the non-centred form, so each effect of
//! each participant gets the form that suits it. A poor quadratic slows the sampler, but cannot change the posterior.
//!
//! A position has a number for each coordinate, and then those of the covariances.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::covariance::Covariance;
use super::expansion::Expansion;
use super::target::{State, Target};

/// With the curvature along each axis scaled to 1, no direction counts as flatter than this.
const FLATTEST: f64 = 1e-9;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Geometry {
    /// By grouping and level.
    levels: Vec<Vec<Level>>,
    /// The head's common numbers and standard scores are `centre + whitening × position`.
    centre: DVector<f64>,
    whitening: DMatrix<f64>,
    /// For each grouping, the centre and the scale of each number of its covariance.
    covariances: Vec<Vec<[f64; 2]>>,
}

/// The quadratic in one level's effects `u`, given the earlier numbers `y`: `u · (pull - cross y) - u · own u / 2`.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Level {
    own: DMatrix<f64>,
    cross: DMatrix<f64>,
    pull: DVector<f64>,
}

/// The distribution of one level's effects, in units in which their prior is a standard normal distribution.
struct Conditional {
    /// The linear term of the level's quadratic.
    pull: DVector<f64>,
    /// `own × factor`.
    pushed: DMatrix<f64>,
    /// The lower Cholesky factor of the precision. The mean is its inverse transpose times `shift`.
    root: DMatrix<f64>,
    shift: DVector<f64>,
}

/// A state, with what its derivatives need.
pub(super) struct Placed {
    pub state: State,
    factors: Vec<DMatrix<f64>>,
    /// By grouping and level, with the level's effects in the units of the conditional.
    conditionals: Vec<Vec<(Conditional, DVector<f64>)>>,
}

impl Level {
    /// A quadratic that curves the wrong way in some direction is turned over there. `lost` gets the curvature that this
    /// would otherwise take from the earlier numbers.
    fn new(
        own: DMatrix<f64>,
        mut cross: DMatrix<f64>,
        factor: &DMatrix<f64>,
        lost: &mut DMatrix<f64>,
    ) -> Level {
        let mut own = (own.transpose() + own) / 2.0;
        let eigen = factor.tr_mul(&(&own * factor)).symmetric_eigen();
        for (&value, vector) in
            eigen.eigenvalues.iter().zip(eigen.eigenvectors.column_iter()).filter(|(value, _)| **value < 0.0)
        {
            let (coupling, back) = (
                cross.tr_mul(&(factor * vector)),
                factor.tr_solve_upper_triangular(&vector).unwrap_or(vector.into()),
            );
            own.ger(-2.0 * value, &back, &back, 1.0);
            cross.ger(-2.0 * value / value.min(-1.0), &back, &coupling, 1.0);
            lost.view_mut((0, 0), (coupling.len(), coupling.len())).ger(
                -2.0 * value / value.min(-1.0).powi(2),
                &coupling,
                &coupling,
                1.0,
            );
        }
        Level { pull: DVector::zeros(own.nrows()), own, cross }
    }

    fn given(&self, earlier: &[f64], factor: &DMatrix<f64>) -> Conditional {
        let mut pull = self.pull.clone();
        pull.gemv(-1.0, &self.cross, &nalgebra::DVectorView::from_slice(earlier, self.cross.ncols()), 1.0);
        let pushed = &self.own * factor;
        let mut precision = factor.tr_mul(&pushed);
        (0..pull.len()).for_each(|effect| precision[(effect, effect)] += 1.0);
        // Only an overflow can make this fail, and NaN then rules the position out.
        let root = precision.cholesky().map_or_else(|| &pushed * f64::NAN, |cholesky| cholesky.unpack());
        let mut shift = factor.tr_mul(&pull);
        root.solve_lower_triangular_unchecked_mut(&mut shift);
        Conditional { pull, pushed, root, shift }
    }
}

impl Conditional {
    /// The effects in its units, at some standard scores.
    fn at(&self, scores: &[f64]) -> DVector<f64> {
        let mut effects = DVector::from_row_slice(scores) + &self.shift;
        self.root.tr_solve_lower_triangular_unchecked_mut(&mut effects);
        effects
    }

    /// A matrix that, times its transpose, is the covariance of the effects themselves.
    fn spread(&self, factor: &DMatrix<f64>) -> DMatrix<f64> {
        self.root.solve_lower_triangular_unchecked(&factor.transpose()).transpose()
    }
}

impl Geometry {
    /// The geometry that suits an expansion, if the covariances are near these.
    pub(super) fn new(target: &Target, expansion: &Expansion, covariances: &[Vec<f64>]) -> Geometry {
        let (Expansion { centre, head, own, .. }, factors) = (expansion, target.factors(covariances));
        let (size, mut slopes) = (head.ncols(), expansion.slopes.clone());
        // The quadratic in the head, once the last grouping has been integrated out.
        let mut curvature = (head.rows(0, size) + head.rows(0, size).transpose()) / 2.0;
        let mut levels = Vec::new();
        for (Covariance { grouping, .. }, factor) in target.covariances().zip(&factors).rev() {
            let (width, earlier, is_last) = (grouping.effects.len(), grouping.first, grouping.first == size);
            let mut ignored = DMatrix::zeros(earlier, earlier);
            let level = |level: usize| {
                let first = grouping.coordinates(level).start;
                let mut level = match is_last {
                    true => Level::new(
                        own.rows(first - size, width).into(),
                        head.rows(first, width).into(),
                        factor,
                        &mut curvature,
                    ),
                    false => {
                        let [own, cross] = [(first, width), (0, earlier)]
                            .map(|(column, len)| curvature.view((first, column), (width, len)).into());
                        Level::new(own, cross, factor, &mut ignored)
                    }
                };
                level.pull = slopes.rows(first, width)
                    + &level.own * centre.rows(first, width)
                    + &level.cross * centre.rows(0, earlier);
                if is_last {
                    let conditional = level.given(centre.as_slice(), factor);
                    let (moved, spread) = (
                        factor * conditional.at(&vec![0.0; width]) - centre.rows(first, width),
                        conditional.spread(factor),
                    );
                    slopes.rows_mut(0, size).gemv_tr(-1.0, &level.cross, &moved, 1.0);
                    let coupled = level.cross.tr_mul(&spread);
                    curvature.gemm(-1.0, &coupled, &coupled.transpose(), 1.0);
                }
                level
            };
            levels.insert(0, (0..grouping.levels.len()).map(level).collect());
        }
        let scales = target.covariances().zip(covariances).map(|(Covariance { grouping, .. }, numbers)| {
            numbers.iter().map(|&number| [number, (grouping.levels.len() as f64).sqrt().recip()]).collect()
        });
        let (covariances, whitening) = (scales.collect(), DMatrix::identity(size, size));
        let mut geometry = Geometry { levels, centre: DVector::zeros(size), whitening, covariances };
        geometry.whiten(target, centre.as_slice(), slopes.rows(0, size).into(), curvature);
        geometry
    }

    /// Makes the head a standard normal distribution, under a quadratic in its numbers around `centre`.
    fn whiten(
        &mut self,
        target: &Target,
        centre: &[f64],
        mut slopes: DVector<f64>,
        mut curvature: DMatrix<f64>,
    ) {
        let size = slopes.len();
        let covariances: Vec<Vec<f64>> =
            self.covariances.iter().map(|own| own.iter().map(|[centre, _]| *centre).collect()).collect();
        // How the head's numbers move with its scores.
        let mut jacobian = DMatrix::identity(size, size);
        for ((Covariance { grouping, .. }, factor), levels) in
            target.covariances().zip(target.factors(&covariances)).zip(&self.levels)
        {
            let (width, covariance) = (grouping.effects.len(), &factor * factor.transpose());
            let precision = covariance.try_inverse().unwrap_or_else(|| DMatrix::zeros(width, width));
            for (index, level) in levels.iter().enumerate().filter(|_| grouping.first < size) {
                let (first, spread) =
                    (grouping.coordinates(index).start, level.given(centre, &factor).spread(&factor));
                let through_earlier =
                    -(&spread * spread.transpose()) * &level.cross * jacobian.rows(0, grouping.first);
                jacobian.rows_mut(first, width).copy_from(&through_earlier);
                jacobian.view_mut((first, first), (width, width)).copy_from(&spread);
                slopes.rows_mut(first, width).gemv(
                    -1.0,
                    &precision,
                    &DVector::from_row_slice(&centre[first..][..width]),
                    1.0,
                );
                let mut block = curvature.view_mut((first, first), (width, width));
                block += &precision;
            }
        }
        // A number that nothing constrains still gets a finite scale.
        for (index, scale) in target.scales().into_iter().enumerate().take(target.priors.common.len()) {
            curvature[(index, index)] += 0.1 / scale.powi(2);
        }
        let precision = jacobian.tr_mul(&(curvature * &jacobian));
        let scales = DMatrix::from_diagonal(&precision.diagonal().map(|own| own.abs().sqrt().recip()));
        let here = self.position(target, &State { numbers: centre.into(), covariances });
        if size > 0 {
            let mut eigen = (&scales * precision * &scales).symmetric_eigen();
            eigen.eigenvalues.apply(|value| *value = value.abs().max(FLATTEST).sqrt().recip());
            self.whitening = scales * eigen.recompose();
        }
        self.centre = DVector::from_row_slice(&here[..size])
            + &self.whitening * self.whitening.tr_mul(&jacobian.tr_mul(&slopes));
    }

    /// The length of a position.
    pub(super) fn len(&self, target: &Target) -> usize {
        target.len() + self.covariances.iter().map(Vec::len).sum::<usize>()
    }

    /// The state at which the quadratic is highest.
    pub(super) fn mode(&self, target: &Target) -> Placed {
        self.place(target, &vec![0.0; self.len(target)])
    }

    /// The state at a position.
    pub(super) fn place(&self, target: &Target, position: &[f64]) -> Placed {
        let (size, (own, mut rest)) = (self.centre.len(), position.split_at(target.len()));
        let mut numbers = own.to_vec();
        numbers[..size].copy_from_slice(
            (&self.centre + &self.whitening * DVector::from_row_slice(&own[..size])).as_slice(),
        );
        let covariances = self.covariances.iter().map(|scales| {
            let own = rest.split_off(..scales.len()).unwrap_or_default();
            scales.iter().zip(own).map(|([centre, scale], position)| centre + scale * position).collect()
        });
        let covariances: Vec<Vec<f64>> = covariances.collect();
        let (factors, mut conditionals) = (target.factors(&covariances), Vec::new());
        for ((Covariance { grouping, .. }, levels), factor) in
            target.covariances().zip(&self.levels).zip(&factors)
        {
            let place_level = |(index, level): (usize, &Level)| {
                let (conditional, own) =
                    (level.given(&numbers, factor), &mut numbers[grouping.coordinates(index)]);
                let effects = conditional.at(own);
                own.copy_from_slice((factor * &effects).as_slice());
                (conditional, effects)
            };
            conditionals.push(levels.iter().enumerate().map(place_level).collect());
        }
        Placed { state: State { numbers, covariances }, factors, conditionals }
    }

    /// The position of a state.
    pub(super) fn position(&self, target: &Target, State { numbers, covariances }: &State) -> Vec<f64> {
        let (size, mut position) = (self.centre.len(), numbers.clone());
        for ((Covariance { grouping, .. }, levels), factor) in
            target.covariances().zip(&self.levels).zip(target.factors(covariances))
        {
            for (index, level) in levels.iter().enumerate() {
                let (conditional, own) =
                    (level.given(numbers, &factor), &mut position[grouping.coordinates(index)]);
                let effects = factor.solve_upper_triangular_unchecked(&DVector::from_row_slice(own));
                own.copy_from_slice((conditional.root.tr_mul(&effects) - conditional.shift).as_slice());
            }
        }
        let mut head = DVector::from_row_slice(&position[..size]) - &self.centre;
        if size > 0 {
            self.whitening.clone().lu().solve_mut(&mut head);
        }
        position[..size].copy_from_slice(head.as_slice());
        let of_covariances = covariances.iter().flatten().zip(self.covariances.iter().flatten());
        position.extend(of_covariances.map(|(number, [centre, scale])| (number - centre) / scale));
        position
    }

    /// Turns the target's gradient at a placed state into that of the position's log density, and gives what the effects
    /// and the covariances add to that density. It goes back through the steps of [`place`](Self::place).
    pub(super) fn pull_back(&self, target: &Target, placed: &Placed, slopes: &mut Vec<f64>) -> f64 {
        let (size, mut density, mut end) = (self.centre.len(), 0.0, self.len(target));
        slopes.resize(end, 0.0);
        for (index, covariance @ Covariance { grouping, .. }) in target.covariances().enumerate().rev() {
            let (factor, width) = (&placed.factors[index], grouping.effects.len());
            let [mut of_factor, mut of_root, mut of_precision] =
                [(); 3].map(|()| DMatrix::zeros(width, width));
            for (place, (level, (conditional, effects))) in
                self.levels[index].iter().zip(&placed.conditionals[index]).enumerate()
            {
                let (Conditional { pull, pushed, root, shift }, own) =
                    (conditional, &mut slopes[grouping.coordinates(place)]);
                density -= effects.norm_squared() / 2.0 + libm::log(root.diagonal().product());
                let of_effects = DVector::from_row_slice(own);
                let mut of_scores = factor.tr_mul(&of_effects) - effects;
                root.solve_lower_triangular_unchecked_mut(&mut of_scores);
                own.copy_from_slice(of_scores.as_slice());
                let of_pull = root.tr_solve_lower_triangular_unchecked(&of_scores);

                // The derivative of a Cholesky factor, as in Murray (2016). `of_root` has been multiplied by the root's transpose.
                let scores = root.tr_mul(effects);
                for (row, column) in (0..width).flat_map(|row| (0..=row).map(move |column| (row, column))) {
                    let entry = -scores[row] * of_scores[column]
                        - of_scores[row] * shift[column]
                        - f64::from(row == column);
                    (of_root[(row, column)], of_root[(column, row)]) = (entry, entry);
                }
                root.tr_solve_lower_triangular_unchecked_mut(&mut of_root);
                of_root.transpose_to(&mut of_precision);
                root.tr_solve_lower_triangular_unchecked_mut(&mut of_precision);
                of_factor.gemm(1.0, pushed, &of_precision, 1.0);
                of_factor.ger(1.0, &of_effects, effects, 1.0);
                of_factor.ger(1.0, pull, &of_pull, 1.0);
                let mut earlier = nalgebra::DVectorViewMut::from_slice(slopes, grouping.first);
                earlier.gemv_tr(-1.0, &level.cross, &(factor * of_pull), 1.0);
            }
            let (scales, numbers) = (&self.covariances[index], &placed.state.covariances[index]);
            end -= scales.len();
            let own = &mut slopes[end..][..scales.len()];
            density += covariance.pull_back(numbers, factor, &of_factor, own);
            own.iter_mut().zip(scales).for_each(|(slope, [_, scale])| *slope *= scale);
        }
        let head = self.whitening.tr_mul(&DVector::from_row_slice(&slopes[..size]));
        slopes[..size].copy_from_slice(head.as_slice());
        density
    }
}

impl Placed {
    /// For each grouping, the root mean square of each effect over the levels, with its uncertainty counted in.
    pub(super) fn sizes_of_effects(&self) -> Vec<DVector<f64>> {
        let of_grouping = |(conditionals, factor): (&Vec<(Conditional, DVector<f64>)>, &DMatrix<f64>)| {
            let squares = conditionals.iter().map(|(conditional, effects)| {
                (factor * effects).map(|effect| effect * effect)
                    + conditional.spread(factor).map(|part| part * part).column_sum()
            });
            squares.sum::<DVector<f64>>().map(|sum| (sum / conditionals.len() as f64).sqrt())
        };
        self.conditionals.iter().zip(&self.factors).map(of_grouping).collect()
    }
}
