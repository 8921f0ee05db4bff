//! Finds the free parameters that the data cannot determine: those without effect, and those that others can undo.
//!
//! Points are those of the unit cube, and a *cost* is a negative log-likelihood. A parameter's *slice* is the
//! interval within which it fits well with the others held still, and its *profile* is that interval with the others free.

use nalgebra::DMatrix;
use psyforge_runtime::Result;

use super::noisy;
use super::profile::FALL_AT_95;
use super::session::{NEARBY, Session};
use crate::random::Draws;
use crate::{Fit, derive_seed};

/// The shares of its range at which a parameter is tried for an effect, and the further points around which it is.
const TRIED: [f64; 4] = [0.03, 0.31, 0.62, 0.97];
const FURTHER_POINTS: usize = 4;
/// Steps from a point are halved up to this many times.
const HALVINGS: i32 = 16;
/// The curvature is measured over steps that raise the cost by about this much.
const GENTLE_RISE: f64 = 0.02;
/// A parameter is a suspect if freeing the others widens its interval this many times, by the curvature at the maximum.
const SUSPECT_WIDENING: f64 = 10.0;
/// It is also a suspect if its bootstrap interval is this many times wider than its slice. A parameter that moves so far along
/// another's ridge is undetermined too.
const SUSPECT_SPREAD: f64 = 2.0;
/// It is undetermined if its profile is this many times wider than its slice and only bounds end it, or this many anyway.
const WIDENING_TO_BOUNDS: f64 = 3.0;
const WIDENING_ANYWAY: f64 = 30.0;
/// A profile is followed for at most this many steps, of which this many may go too far.
const MOST_STEPS: usize = 30;
const MOST_OVERSHOOTS: usize = 4;
/// A coordinate this near a face of the cube is at a bound.
const AT_BOUND: f64 = 0.01;

fn moved(point: &[f64], axis: usize, value: f64) -> Vec<f64> {
    [&point[..axis], &[value.clamp(0.0, 1.0)], &point[axis + 1..]].concat()
}

/// The least and the greatest value of an undetermined parameter that fit as well as the best.
type Extent = Option<(f64, f64)>;

fn widen(extent: &mut Extent, values: [f64; 2]) {
    let (first, last) = extent.unwrap_or((values[0], values[0]));
    *extent = Some((values.into_iter().fold(first, f64::min), values.into_iter().fold(last, f64::max)));
}

fn is_at_bound(coordinate: f64) -> bool {
    !(AT_BOUND..=1.0 - AT_BOUND).contains(&coordinate)
}

impl Session<'_, '_> {
    /// Why there is no fit, if some free parameter changes the likelihood neither at the best point nor elsewhere.
    pub(super) fn idle_parameter(&mut self, best: &[f64]) -> Result<Option<String>> {
        let mut rng = Draws::new(derive_seed(self.likelihood.seed(), "effects", 0));
        let further = (0..FURTHER_POINTS).map(|_| best.iter().map(|_| rng.uniform()).collect());
        let mut idle: Vec<usize> = (0..best.len()).collect();
        for point in [best.to_vec()].into_iter().chain(further) {
            let points: Vec<_> =
                idle.iter().flat_map(|&axis| TRIED.map(|value| moved(&point, axis, value))).collect();
            let costs = if points.is_empty() {
                Vec::new()
            } else {
                self.costs(&noisy::rough_request(self.likelihood), &points)?
            };
            let mut of_axes = costs.chunks(TRIED.len());
            let is_flat = |costs: &[f64]| {
                costs.iter().all(|cost| (cost - costs[0]).abs() <= 1e-12 * (1.0 + cost.abs()))
            };
            idle.retain(|_| of_axes.next().is_some_and(is_flat));
        }
        Ok((!idle.is_empty()).then(|| {
            let verb = if idle.len() == 1 { "has" } else { "have" };
            format!(
                "{} {verb} no effect on the likelihood: {}",
                self.names(&idle),
                self.likelihood.causes_of_no_effect()
            )
        }))
    }

    /// Marks the parameters that can move far from their fitted values at no cost, and warns of them.
    ///
    /// Following a profile costs a fit or two, so only suspects are followed. Noise hides the curvature of a simulated
    /// likelihood, so there only a bootstrap can raise suspicion.
    pub(super) fn find_undetermined(&mut self, fit: &mut Fit, best: &[f64]) -> Result<()> {
        let (is_smooth, is_resampled) =
            (!self.likelihood.is_noisy(), fit.parameters.iter().any(|each| each.interval().is_some()));
        if !fit.converged {
            return Ok(());
        }
        self.activity = "checking the parameters".into();
        let least = self.observed_costs(&[best.to_vec()])?[0];
        let limit = least + FALL_AT_95 + fit.log_likelihood_error.min(1.0);
        let mut extents = self.mirror_images(best, limit)?;
        if is_smooth || is_resampled {
            self.follow_ridges(fit, best, (least, limit), &mut extents)?;
        }
        let found: Vec<usize> = (0..best.len()).filter(|&axis| extents[axis].is_some()).collect();
        for (parameter, extent) in fit.parameters.iter_mut().zip(extents) {
            parameter.undetermined =
                extent.map(|(first, last)| (parameter.free.value_at(first), parameter.free.value_at(last)));
        }
        fit.warnings.extend((!found.is_empty()).then(|| {
            format!(
                "the data cannot determine {}: quite other values fit as well; fix one, or add data",
                self.names(&found)
            )
        }));
        Ok(())
    }

    /// The extents of the parameters whose sign can be turned at no cost, alone or all together, although 0 fits badly.
    fn mirror_images(&mut self, best: &[f64], limit: f64) -> Result<Vec<Extent>> {
        let free = self.likelihood.free();
        let zeros: Vec<f64> = free.iter().map(|free| free.place_of(0.0)).collect();
        let image = |axis: usize| free[axis].place_of(-free[axis].value_at(best[axis]));
        let signed: Vec<usize> = (0..best.len()).filter(|&axis| (0.0..=1.0).contains(&image(axis))).collect();
        let sets: Vec<&[usize]> = signed.chunks(1).chain((signed.len() > 1).then_some(&signed[..])).collect();
        let with = |axes: &[usize], value: &dyn Fn(usize) -> f64| {
            axes.iter().fold(best.to_vec(), |point, &axis| moved(&point, axis, value(axis)))
        };
        let points = sets.iter().flat_map(|axes| [with(axes, &image), with(axes, &|axis| zeros[axis])]);
        let costs = self.observed_costs(&points.collect::<Vec<_>>())?;
        let mut extents = vec![None; best.len()];
        for (axes, costs) in sets.iter().zip(costs.chunks(2)) {
            if costs[0] <= limit
                && costs[1] > limit
                && extents.iter().all(|extent| axes.len() == 1 || Option::is_none(extent))
            {
                axes.iter().for_each(|&axis| widen(&mut extents[axis], [best[axis], image(axis)]));
            }
        }
        Ok(extents)
    }

    /// Widens the extents of the parameters that lie along a ridge.
    fn follow_ridges(
        &mut self,
        fit: &Fit,
        best: &[f64],
        (least, limit): (f64, f64),
        extents: &mut [Extent],
    ) -> Result<()> {
        let slices = (0..best.len()).map(|axis| self.slice(best, axis)).collect::<Result<Vec<_>>>()?;
        let widths: Vec<f64> = slices.iter().map(|slice| slice.width(limit)).collect();
        let widenings = match self.likelihood.is_noisy() {
            true => vec![1.0; best.len()],
            false => self.widenings(best, least, &slices)?,
        };
        // For each parameter, the two values at which its profile ends, if it has been followed.
        let mut ends = vec![None; best.len()];
        let mut is_on_ridge = vec![false; best.len()];
        for (axis, parameter) in fit.parameters.iter().enumerate() {
            let (width, free) = (widths[axis], &parameter.free);
            let spread =
                parameter.interval().map_or(0.0, |(first, last)| free.place_of(last) - free.place_of(first));
            if widenings[axis] < SUSPECT_WIDENING
                && spread < SUSPECT_SPREAD * width
                && width.max(spread) < 0.5
            {
                continue;
            }
            let (first, is_first_bound) = self.extent(best, axis, -width, limit)?;
            let (last, is_last_bound) = self.extent(best, axis, width, limit)?;
            let (span, only_bounds_end_it) = (last[axis] - first[axis], is_first_bound && is_last_bound);
            if span > WIDENING_ANYWAY * width
                || only_bounds_end_it && span > (WIDENING_TO_BOUNDS * width).min(0.8)
            {
                for other in 0..best.len() {
                    if other == axis
                        || self.moves_along(other, widths[other], [&first, &last], limit - least)?
                    {
                        widen(&mut extents[other], [first[other], last[other]]);
                        is_on_ridge[other] = true;
                    }
                }
            }
            ends[axis] = Some([first[axis], last[axis]]);
        }
        // A parameter may be able to go further than the ridge of another took it.
        for axis in (0..best.len()).filter(|&axis| is_on_ridge[axis]) {
            let mut end = |step| self.extent(best, axis, step, limit).map(|(point, _)| point[axis]);
            let own = ends[axis].map_or_else(|| Result::Ok([end(-widths[axis])?, end(widths[axis])?]), Ok)?;
            widen(&mut extents[axis], own);
        }
        Ok(())
    }

    /// Whether a parameter differs between the ends of a ridge by much more than the width of its slice.
    ///
    /// The slice can be far wider at the best point than elsewhere on the ridge, and the search may have stopped anywhere
    /// on it. So the slices at the ends count too. A slice reaches as far as the cost rises by less than `rise`.
    fn moves_along(&mut self, axis: usize, width_at_best: f64, ends: [&[f64]; 2], rise: f64) -> Result<bool> {
        let distance = (ends[1][axis] - ends[0][axis]).abs();
        let mut narrowest = width_at_best;
        for end in ends {
            if distance <= SUSPECT_SPREAD * narrowest {
                let limit = self.observed_costs(&[end.to_vec()])?[0] + rise;
                narrowest = narrowest.min(self.slice(end, axis)?.width(limit));
            }
        }
        Ok(distance > SUSPECT_SPREAD * narrowest)
    }

    fn names(&self, axes: &[usize]) -> String {
        axes.iter()
            .map(|&axis| format!("`{}`", self.likelihood.free()[axis].name))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn observed_costs(&mut self, points: &[Vec<f64>]) -> Result<Vec<f64>> {
        if points.is_empty() { Ok(Vec::new()) } else { self.costs(&self.observed.clone(), points) }
    }

    fn slice(&mut self, best: &[f64], axis: usize) -> Result<Slice> {
        let steps = (0..=HALVINGS).flat_map(|halvings| [-1.0, 1.0].map(|sign| sign * 0.5_f64.powi(halvings)));
        let points: Vec<_> = steps.map(|step| moved(best, axis, best[axis] + step)).collect();
        let costs = self.observed_costs(&points)?;
        Ok(Slice(points.iter().map(|point| point[axis] - best[axis]).zip(costs).collect()))
    }

    /// How many times wider each parameter's interval is with the others free, going by the curvature at the maximum.
    fn widenings(&mut self, best: &[f64], least: f64, slices: &[Slice]) -> Result<Vec<f64>> {
        let gentle = (0..best.len()).filter_map(|axis| Some((axis, slices[axis].gentle_step(least)?)));
        let axes: Vec<(usize, (f64, f64))> = gentle.collect();
        let pairs: Vec<(usize, usize)> = (0..axes.len()).flat_map(|i| (0..i).map(move |j| (i, j))).collect();
        let diagonal = |&(i, j): &(usize, usize)| {
            let step = |point: Vec<f64>, (axis, (step, _)): (usize, (f64, f64)), sign: f64| {
                moved(&point, axis, best[axis] + sign * step)
            };
            [-1.0, 1.0].map(|sign| step(step(best.to_vec(), axes[i], sign), axes[j], sign))
        };
        let costs = self.observed_costs(&pairs.iter().flat_map(diagonal).collect::<Vec<_>>())?;
        let mut curvature = DMatrix::<f64>::identity(axes.len(), axes.len());
        for (&(i, j), costs) in pairs.iter().zip(costs.chunks(2)) {
            let [own, other] = [i, j].map(|index| axes[index].1.1);
            let mixed = (costs[0] + costs[1] - 2.0 * least - own - other) / (2.0 * (own * other).sqrt());
            (curvature[(i, j)], curvature[(j, i)]) = (mixed.clamp(-1.0, 1.0), mixed.clamp(-1.0, 1.0));
        }
        let mut widenings = vec![1.0; best.len()];
        if let Some(eigen) = (!axes.is_empty()).then(|| curvature.symmetric_eigen()) {
            for (row, &(axis, _)) in eigen.eigenvectors.row_iter().zip(&axes) {
                let parts =
                    row.iter().zip(&eigen.eigenvalues).map(|(part, value)| part * part / value.max(1e-6));
                widenings[axis] = parts.sum::<f64>().sqrt();
            }
        }
        Ok(widenings)
    }

    /// The point to which a parameter can go while the others keep the cost within a limit, and whether a bound is what stops it.
    fn extent(&mut self, best: &[f64], axis: usize, mut step: f64, limit: f64) -> Result<(Vec<f64>, bool)> {
        let meets_bound = |point: &[f64]| {
            point.iter().zip(best).any(|(&now, &before)| is_at_bound(now) && !is_at_bound(before))
        };
        let (mut point, mut slopes, mut overshoots, mut is_bound) =
            (best.to_vec(), vec![0.0; best.len()], 0, false);
        for _ in 0..MOST_STEPS {
            let distance = (point[axis] + step).clamp(0.0, 1.0) - point[axis];
            if distance == 0.0 || overshoots == MOST_OVERSHOOTS {
                return Ok((point, distance == 0.0 || is_bound));
            }
            // A ridge is likely to go on as it has gone.
            let ahead: Vec<f64> = point
                .iter()
                .zip(&slopes)
                .map(|(now, slope)| (now + slope * distance).clamp(0.0, 1.0))
                .collect();
            let (next, cost) = self.best_with(
                axis,
                &moved(&ahead, axis, point[axis] + distance),
                distance.abs().min(NEARBY),
            )?;
            is_bound = meets_bound(&next) || meets_bound(&point);
            if cost <= limit {
                slopes = next.iter().zip(&point).map(|(now, before)| (now - before) / distance).collect();
                point = next;
                step *= if overshoots == 0 { 1.6 } else { 1.0 };
            } else {
                (step, overshoots) = (distance / 3.0, overshoots + 1);
            }
        }
        Ok((point, is_bound))
    }
}

/// The costs as one parameter moves alone: pairs of steps down and up, from the longest to the shortest, each with its cost.
struct Slice(Vec<(f64, f64)>);

impl Slice {
    /// Roughly how wide the stretch is within which the cost stays below a limit.
    fn width(&self, limit: f64) -> f64 {
        let reach = |side: usize| {
            let within = self.0.iter().skip(side).step_by(2).rev().take_while(|(_, cost)| *cost <= limit);
            within.last().map_or(0.5_f64.powi(HALVINGS), |(step, _)| step.abs())
        };
        // The limit lies between the last step within it and the next, which is twice as long.
        (std::f64::consts::SQRT_2 * (reach(0) + reach(1))).min(1.0)
    }

    /// A step that can be taken both ways and raises the cost a little, with the second difference that it gives.
    fn gentle_step(&self, least: f64) -> Option<(f64, f64)> {
        let even = self.0.chunks(2).filter(|pair| (pair[0].0 + pair[1].0).abs() < 1e-12);
        let mut differences = even.map(|pair| (pair[1].0, pair[0].1 + pair[1].1 - 2.0 * least));
        differences
            .find(|(_, difference)| *difference <= 4.0 * GENTLE_RISE)
            .filter(|(_, difference)| *difference > 1e-7)
    }
}
