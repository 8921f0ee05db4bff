//! The second derivatives of a cost, from differences of its gradient, and the standard errors that follow from them.

use nalgebra::{DMatrix, DVector};
use psyforge_runtime::Result;

use super::bfgs::Sounding;
use super::session::Session;
use crate::{Fit, FittedParameter, Request};

/// The step in the unit cube with which each parameter's curvature is first measured, and the longest that follows.
const FIRST_STEP: f64 = 1e-4;
const LONGEST_STEP: f64 = 1e-2;
/// The step that follows, in standard errors with the other parameters held still.
const STEP_IN_ERRORS: f64 = 0.05;
/// With the curvature along each axis scaled to 1, a direction with less than this counts as flat.
const FLAT: f64 = 1e-6;

/// The curvature along the axes that are not pinned at a bound.
pub(super) struct Curvature {
    axes: Vec<usize>,
    all_axes: usize,
    /// The root of each axis's own curvature, and the second derivatives divided by those.
    scales: DVector<f64>,
    scaled: DMatrix<f64>,
}

impl Curvature {
    /// The inverse, over all axes, with each eigenvalue changed first.
    fn inverse(&self, changed: impl Fn(f64) -> f64) -> DMatrix<f64> {
        let mut inverse = DMatrix::zeros(self.all_axes, self.all_axes);
        if !self.axes.is_empty() {
            let mut eigen = self.scaled.clone().symmetric_eigen();
            eigen.eigenvalues.apply(|value| *value = changed(*value).recip());
            for (index, entry) in eigen.recompose().iter().enumerate() {
                let (i, j) = (index % self.axes.len(), index / self.axes.len());
                inverse[(self.axes[i], self.axes[j])] = entry / (self.scales[i] * self.scales[j]);
            }
        }
        inverse
    }

    /// An inverse that always points downhill, and takes no long step along a ridge.
    pub(super) fn for_search(&self) -> DMatrix<f64> {
        self.inverse(|value| value.abs().max(1e3 * FLAT))
    }
}

impl Session<'_, '_> {
    pub(super) fn curvature(&mut self, request: &Request, at: &Sounding) -> Result<Curvature> {
        let axes: Vec<usize> = (0..at.point.len()).filter(|&axis| !at.is_pinned(axis)).collect();
        let rough = self.differences(request, at, &axes, &vec![FIRST_STEP; axes.len()])?;
        let steps: Vec<f64> = rough
            .diagonal()
            .iter()
            .map(|own| (STEP_IN_ERRORS / own.abs().sqrt()).min(LONGEST_STEP))
            .collect();
        let second = self.differences(request, at, &axes, &steps)?;
        let scales = second.diagonal().map(|own| own.abs().sqrt().max(1e-3));
        let entry = |i: usize, j: usize| second[(i, j)].midpoint(second[(j, i)]) / (scales[i] * scales[j]);
        let scaled = DMatrix::from_fn(axes.len(), axes.len(), entry);
        Ok(Curvature { axes, all_axes: at.point.len(), scales, scaled })
    }

    /// Central differences of the gradient, or one-sided ones beside a bound or the edge of the model's domain.
    fn differences(
        &mut self,
        request: &Request,
        at: &Sounding,
        axes: &[usize],
        steps: &[f64],
    ) -> Result<DMatrix<f64>> {
        let moved = |(&axis, &step): (&usize, &f64)| {
            let step = step.min(self.likelihood.free()[axis].longest_step(at.point[axis]));
            [-step, step].map(|step| {
                let mut point = at.point.clone();
                point[axis] = (point[axis] + step).clamp(0.0, 1.0);
                point
            })
        };
        let points = axes.iter().zip(steps).flat_map(moved).collect();
        let found = self.sound(request, points)?;
        let entry = |i: usize, j: usize| {
            let [below, above] = [0, 1].map(|side| found[2 * j + side].as_ref().unwrap_or(at));
            let distance = above.point[axes[j]] - below.point[axes[j]];
            if distance > 0.0 { (above.slopes[axes[i]] - below.slopes[axes[i]]) / distance } else { 0.0 }
        };
        Ok(DMatrix::from_fn(axes.len(), axes.len(), entry))
    }

    /// Gives a fit the standard errors and the correlations that the curvature at its maximum implies.
    pub(super) fn find_standard_errors(&mut self, fit: &mut Fit, best: &[f64]) -> Result<()> {
        if best.is_empty() || !fit.converged {
            return Ok(());
        }
        let request = self.likelihood.request(&[]);
        let Some(at) = self.sound(&request, vec![DVector::from_row_slice(best)])?.remove(0) else {
            return Ok(());
        };
        let curvature = self.curvature(&request, &at)?;
        let covariance = curvature.inverse(|value| value.max(FLAT));
        // A variance that depends on where flatness is cut off comes from a flat direction.
        let with_flatter = curvature.inverse(|value| value.max(FLAT / 10.0));
        let is_curved = |&axis: &usize| with_flatter[(axis, axis)] < 1.5 * covariance[(axis, axis)];
        let axes: Vec<usize> = (0..best.len()).filter(is_curved).collect();
        set_standard_errors(fit, &axes, &covariance.select_rows(&axes).select_columns(&axes));
        Ok(())
    }
}

/// Gives a fit the errors that follow from the covariance of some axes of the unit cube. A parameter that is at a bound,
/// or undetermined, gets none.
pub(super) fn set_standard_errors(fit: &mut Fit, axes: &[usize], covariance: &DMatrix<f64>) {
    let has_error = |(_, axis): &(usize, &usize)| {
        !fit.parameters[**axis].at_bound && fit.parameters[**axis].undetermined.is_none()
    };
    let kept: Vec<(usize, &usize)> = axes.iter().enumerate().filter(has_error).collect();
    if !kept.is_empty() {
        fit.correlations = vec![vec![None; fit.parameters.len()]; fit.parameters.len()];
    }
    for &(i, &axis) in &kept {
        let FittedParameter { free, value, standard_error, .. } = &mut fit.parameters[axis];
        *standard_error = Some(covariance[(i, i)].sqrt() * free.slope_at(free.place_of(*value)));
        for &(j, &other) in &kept {
            fit.correlations[axis][other] =
                Some(covariance[(i, j)] / (covariance[(i, i)] * covariance[(j, j)]).sqrt());
        }
    }
}
