//! Whether the best point of a likelihood is a fit at all, and the likely cause if it is not.

use psyforge_runtime::Result;

use super::cells::Source;
use super::scorer::Scorer;
use super::{Likelihood, Observation};
use crate::density::{Evaluation, Query};

/// The share of simulated responses that may be none of the choices before that is worth a warning.
const TOLERATED_UNLISTED: f64 = 0.01;
/// A bound on a time that is this many times the slowest response was probably typed in milliseconds.
const FAR_TOO_LONG: f64 = 20.0;

/// The most points, and the most rows, at which a density is tried out.
const MOST_TRIED: usize = 8;

/// What the model's responses at a point show.
#[derive(Default)]
pub(crate) struct Diagnosis {
    /// Why the point is no fit, if it is none.
    pub failure: Option<String>,
    pub warnings: Vec<String>,
}

impl Likelihood {
    /// Compiles the model, and says why its density does not suit it, if that shows at typical points: the middle of the
    /// bounds, and that with one parameter a quarter of the way up.
    pub(super) fn try_out(&self) -> Result<Option<String>> {
        if !self.density.is_exact() {
            return self.design.experiment.check().map(|()| None);
        }
        let point =
            |lowered| self.coordinates.point_at(|family| if Some(family) == lowered { 0.25 } else { 0.5 });
        let families = self.coordinates.families().into_iter().map(Some);
        let points: Vec<_> = [None].into_iter().chain(families).take(MOST_TRIED).map(point).collect();
        let time = self.data.observations.iter().find_map(|observation| observation.time());
        let query = time.map_or(Query::Chosen { choice: 0, segment: 0 }, |time| Query::Density {
            choice: 0,
            time,
            model_deadline: None,
        });
        let rows = (0..self.conditions()).step_by(self.conditions().div_ceil(MOST_TRIED));
        let evaluation = Scorer::asking(self, rows.map(|row| (row, query)).collect())?.answer(
            self,
            &points,
            self.seed(),
        )?;
        Ok(self.density.misfit(&evaluation, self.problem.density))
    }

    pub(crate) fn diagnose(&self, point: &[f64]) -> Result<Diagnosis> {
        let scorer = self.own_scorer()?;
        let Evaluation { mut answers, mut warnings } = scorer.answer(self, &[point.to_vec()], self.seed())?;
        let Ok(answers) = answers.remove(0) else { return Ok(Diagnosis::default()) };
        let (unmade, unlisted) = self.mismatches(point)?;
        if let (Some(unmade), Some(unlisted)) = (unmade.first(), &unlisted) {
            let advice = "give each of the data's labels the model's code (`choices`, `--choices`)";
            return Ok(Diagnosis { failure: Some(format!("{unmade}, and {unlisted}; {advice}")), warnings });
        }
        warnings.extend(unmade.into_iter().chain(unlisted));

        let point = &self.design.cells.extend(point);
        let of_lapses = scorer.trials.iter().map(|scored| {
            let [model, lapse] = scorer.parts(self, scored, &answers, point);
            lapse / (model + lapse)
        });
        let share = of_lapses.sum::<f64>() / scorer.trials.len() as f64;
        // A modeller who states that most trials are lapses means it.
        let stated = self
            .design
            .lapses
            .iter()
            .find_map(|lapse| if let Source::Known(lapse) = lapse { Some(*lapse) } else { None });
        let failure = (share > stated.unwrap_or(0.0).midpoint(1.0)).then(|| {
            let cause = self.hint_of_milliseconds().unwrap_or_else(|| {
                "check the unit of the times, the bounds of the free parameters, and how the choices are coded".into()
            });
            format!("at the best point, lapses explain {:.0}% of the trials and the model only the rest; {cause}", 100.0 * share)
        });
        Ok(Diagnosis { failure, warnings })
    }

    /// Names a parameter whose bounds look like milliseconds, if there is one.
    pub(super) fn hint_of_milliseconds(&self) -> Option<String> {
        let slowest =
            self.data.observations.iter().filter_map(|observation| observation.time()).reduce(f64::max)?;
        let free = self
            .free()
            .iter()
            .find(|free| free.path.contains("non_decision") && free.bounds.1 > FAR_TOO_LONG * slowest)?;
        let (low, high) = free.bounds;
        Some(format!("`{}` is in seconds, but its bounds {low} and {high} look like milliseconds", free.path))
    }

    /// The likely reasons why a free parameter has no effect.
    pub(crate) fn causes_of_no_effect(&self) -> String {
        let general = match self.problem.rt {
            Some(_) => "it may multiply an input of 0, or act on a node that does not feed the responses",
            None => "it may act only on response times, which are not fitted, or multiply an input of 0",
        };
        Some(self.design.experiment.warnings().join("; "))
            .filter(|unfed| !unfed.is_empty())
            .unwrap_or(general.into())
    }

    /// The choices of the data that the model never makes at a point, and its responses that are none of the choices.
    fn mismatches(&self, point: &[f64]) -> Result<(Vec<String>, Option<String>)> {
        if self.density.is_exact() {
            return Ok(Default::default());
        }
        let (rows, count) = (self.conditions(), self.data.labels.len());
        let asked = (0..count).flat_map(|choice| self.data.choices.chosen(choice)).chain([Query::Unlisted]);
        let scorer =
            Scorer::asking(self, asked.flat_map(|query| (0..rows).map(move |row| (row, query))).collect())?;
        let Ok(answers) = self.answer_one(&scorer, point)? else { return Ok(Default::default()) };
        let of_choices = answers.chunks(rows * (self.data.choices.cuts.len() + 1));
        let shares: Vec<f64> = of_choices.map(|answers| answers.iter().sum::<f64>() / rows as f64).collect();

        let is_observed = |wanted| {
            let is_wanted = |seen: &Observation| matches!(seen, Observation::Response { choice, .. } if *choice == wanted);
            Some(wanted) != self.data.no_go && self.data.observations.iter().any(is_wanted)
        };
        let unmade = (0..count).filter(|&choice| shares[choice] == 0.0 && is_observed(choice));
        let unmade = unmade.map(|choice| {
            format!("the model never makes the choice {}, which the data has", self.data.labels[choice])
        });
        let unlisted = (shares[count] > TOLERATED_UNLISTED).then(|| {
            format!(
                "{:.0}% of the model's responses are none of the choices {}",
                100.0 * shares[count],
                self.data.labels.join(", ")
            )
        });
        Ok((unmade.collect(), unlisted))
    }
}
