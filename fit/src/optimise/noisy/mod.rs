//! The search of a likelihood that has Monte Carlo error.

use psyforge_runtime::Result;

use super::methods::{Descent, Minimum};
use super::session::{NEARBY, Session};
use crate::likelihood::Sample;
use crate::{Fit, Request, moments};

/// A search first scouts with this many times fewer estimates.
const SCOUTING_DIVISOR: u32 = 8;
/// It scouts with all of them if that would leave fewer than this.
const LEAST_SCOUTING_ESTIMATES: u32 = 100;
/// Scouting only has to find the right region, so its tolerance is coarse.
const SCOUTING_TOLERANCE: f64 = 5.0;
/// Likelihoods with other noise, whose spread is the Monte Carlo error.
const REPLICATES: u32 = 12;

impl Session<'_, '_> {
    /// Surveys the box, scouts from the best of that with few estimates, and refines with all.
    pub(super) fn search_noisy(
        &mut self,
        request: &Request,
        prefix: &str,
        takes_starts: bool,
    ) -> Result<Minimum> {
        let few = Some(request.estimates / SCOUTING_DIVISOR).filter(|few| *few >= LEAST_SCOUTING_ESTIMATES);
        let scouting = Request { estimates: few.unwrap_or(request.estimates), ..request.clone() };
        let budget = self.evaluations.saturating_add(self.budget());
        self.activity = format!("{prefix}surveying");
        let (mut start, mut radii) = (self.survey(&scouting, takes_starts)?, None);
        if !start.is_empty() {
            self.activity = format!("{prefix}scouting");
            let most_evaluations = budget.saturating_sub(self.evaluations) / 2;
            let descent = Descent {
                tolerance: SCOUTING_TOLERANCE,
                most_evaluations,
                ..self.descent(request, start, None)
            };
            let scout = self.descend(&scouting, descent, |free| free.to_vec())?;
            (start, radii) = (
                scout.point,
                Some(scout.radii.iter().map(|radius| (2.0 * radius).max(NEARBY / 10.0)).collect()),
            );
            if !matches!(request.sample, Sample::Resampled { .. }) {
                let (error, _) = self.error_at(request, &self.to_point(&start))?;
                self.tolerate(error);
            }
        }
        self.activity = format!("{prefix}refining");
        let descent = Descent {
            most_evaluations: budget.saturating_sub(self.evaluations),
            ..self.descent(request, start, radii)
        };
        self.descend(request, descent, |free| free.to_vec())
    }

    /// Gives a fit the Monte Carlo error of its log-likelihood.
    pub(super) fn measure_error(&mut self, fit: &mut Fit) -> Result<()> {
        self.activity = "measuring the error".into();
        let (error, lost) = self.error_at(&self.likelihood.request(&[]), &fit.point())?;
        fit.log_likelihood_error = error;
        fit.warnings.extend((lost > 0).then(|| {
            format!("with other noise the likelihood was 0 in {lost} of {REPLICATES} tries; allow for lapses, or take more estimates")
        }));
        Ok(())
    }

    /// The Monte Carlo error at a point, and how many of the replicates had no likelihood to count towards it.
    fn error_at(&mut self, request: &Request, point: &[f64]) -> Result<(f64, usize)> {
        let mut replicates = Vec::new();
        for noise in 1..=REPLICATES {
            let scores = self.score(&Request { noise, points: vec![point.to_vec()], ..request.clone() })?;
            replicates.extend(scores.iter().filter(|[_, impossible]| *impossible == 0.0).map(|[sum, _]| sum));
        }
        let error = if replicates.len() > 1 { moments(&replicates).1 } else { f64::NAN };
        Ok((error, REPLICATES as usize - replicates.len()))
    }
}
