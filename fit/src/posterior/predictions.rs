//! The data sets that a model gives at some draws, beside the observed one.

use psyforge_runtime::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{Likelihood, Observation, Picture, Variable, derive_seed, refuse};

/// The responses in a likelihood's scored trials, in one data set or in several.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Responses {
    /// The number by which messages call each trial's row.
    pub rows: Vec<usize>,
    /// Each choice as the data spells it. There are none if choices are not fitted.
    pub labels: Vec<String>,
    /// By data set and trial, the index of the choice. It is NaN without a response.
    pub choices: Vec<f64>,
    /// Likewise the time in seconds, or NaN. It is empty if times are not fitted.
    pub times: Vec<f64>,
}

/// Data sets that were simulated at draws from a posterior, or from the priors.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Predictions {
    /// The data itself.
    pub observed: Responses,
    /// One data set for each draw. One at which the model could not be simulated has no responses.
    pub simulated: Responses,
    /// Ways to sort the trials, each with a name and a label for each trial: by condition, and by each grouping.
    pub splits: Vec<(String, Vec<String>)>,
    /// What the modeller should know.
    pub warnings: Vec<String>,
}

impl Likelihood {
    fn scored_trials(&self) -> impl Iterator<Item = usize> {
        (0..self.rows().len()).filter(|&trial| self.observations()[trial].is_scored())
    }

    pub(crate) fn observed(&self) -> Responses {
        self.responses(&[self.observations().to_vec()])
    }

    fn responses(&self, sets: &[Vec<Observation>]) -> Responses {
        let all = || sets.iter().flat_map(|set| self.scored_trials().map(|trial| set[trial]));
        let choice = |observation| {
            if let Observation::Response { choice, .. } = observation { choice as f64 } else { f64::NAN }
        };
        Responses {
            rows: self.scored_trials().map(|trial| self.data.table.row_number(self.rows()[trial])).collect(),
            labels: if self.problem.choice.is_some() { self.choices().into() } else { Vec::new() },
            choices: all().map(choice).collect(),
            times: all()
                .take_while(|_| self.problem.rt.is_some())
                .map(|own| own.time().unwrap_or(f64::NAN))
                .collect(),
        }
    }

    /// So many data sets, at draws that are spread evenly over some variables'. A model that is fed the responses is fed the
    /// observed ones, unless the problem has rules of feedback. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn predictions(&self, variables: &[Variable], sets: usize) -> Result<Predictions> {
        let all = self.points_of(variables)?;
        let sets = sets.min(all.len());
        let points: Vec<_> = (0..sets).map(|set| &all[set * all.len() / sets]).collect();
        let (mut sets, mut failures) = (Vec::new(), Vec::new());
        for (index, point) in (0..).zip(&points) {
            let seed = derive_seed(self.seed(), "prediction", index);
            let set = match self.problem.feedback.is_empty() {
                true => self.predict(point, seed, 1).map(|mut sets| sets.remove(0)),
                false => self.simulate(point, seed),
            };
            sets.push(match set {
                Err(Error::NoFit(reason)) => {
                    failures.push(reason);
                    vec![Observation::Missing; self.rows().len()]
                }
                set => self.data.window.mask(&set?),
            });
        }
        let warning = failures.first().map(|first| {
            format!(
                "the model could not be simulated at {} of {} draws, as here: {first}",
                failures.len(),
                points.len()
            )
        });
        match &warning {
            None if points.is_empty() => return refuse("predictions need at least 1 data set"),
            Some(warning) if failures.len() == points.len() => return Err(Error::NoFit(warning.clone())),
            _ => {}
        }
        let sound =
            sets.iter().position(|set| set.iter().any(|own| *own != Observation::Missing)).unwrap_or(0);
        let conditions = Picture::conditions_of(self, points[sound])?;
        let mut splits = vec![(
            "condition".to_owned(),
            self.scored_trials().map(|trial| conditions[trial].clone()).collect(),
        )];
        let rows: Vec<usize> = self.scored_trials().map(|trial| self.rows()[trial]).collect();
        for grouping in &self.coordinates.groupings {
            let levels = grouping.read(&self.data.table, &rows)?.into_iter();
            splits.push((
                grouping.name.clone(),
                levels.map(|level| grouping.levels[level].1.clone()).collect(),
            ));
        }
        Ok(Predictions {
            observed: self.observed(),
            simulated: self.responses(&sets),
            splits,
            warnings: Vec::from_iter(warning),
        })
    }
}
