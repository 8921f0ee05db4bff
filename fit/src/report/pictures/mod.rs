//! Pictures of a fit: the data against the model, and profile likelihoods.
//!
//! `conditions` sorts the trials into the sets that are drawn. `measures` takes shares and quantiles of each set's observed
//! and predicted responses, and averages them over participants. `panels` lays those out, and `labels` fits the text to them.

mod conditions;
mod labels;
mod measures;
mod panels;

use psyforge_formats::figure::{Figure, Panel, Series, Style};
use psyforge_runtime::Result;
use serde::Deserialize;

use crate::likelihood::Outcomes;
use crate::optimise::FALL_AT_95;
use crate::{Likelihood, Profile, refuse};
use conditions::Conditions;
pub(crate) use labels::shortened;
use panels::Drawing;

/// What a picture of the data against the model shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PictureKind {
    /// Choices and mean times by condition, and each condition's distribution of times.
    #[default]
    Summary,
    /// The quantiles of each response's times, over its probability.
    QuantileProbability,
    /// The difference between two conditions' quantiles, over their mean.
    Delta,
    /// Accuracy in each fifth of the responses, from the fastest to the slowest.
    ConditionalAccuracy,
    /// Choices and mean times over the trials since the model started.
    Learning,
}

impl PictureKind {
    /// Its name in the command and in Python.
    pub fn name(self) -> &'static str {
        match self {
            PictureKind::Summary => "summary",
            PictureKind::QuantileProbability => "quantile-probability",
            PictureKind::Delta => "delta",
            PictureKind::ConditionalAccuracy => "conditional-accuracy",
            PictureKind::Learning => "learning",
        }
    }
}

/// A picture of the data against the model.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Picture {
    kind: PictureKind,
    by: Vec<String>,
    correct: Option<String>,
}

impl Picture {
    /// A picture whose conditions are those that the model's parameters and inputs depend on.
    pub fn new(kind: PictureKind) -> Picture {
        Picture { kind, ..Picture::default() }
    }

    /// Tells the conditions apart by these columns. A delta plot contrasts the levels of the first.
    #[must_use]
    pub fn by(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Picture {
        Picture { by: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Draws correct responses and errors in place of the choices. This names the column that holds each trial's correct
    /// choice, or else the choice that is always correct.
    #[must_use]
    pub fn correct(self, column_or_choice: impl Into<String>) -> Picture {
        Picture { correct: Some(column_or_choice.into()), ..self }
    }

    /// The picture of a likelihood at a point.
    pub fn of(&self, likelihood: &Likelihood, point: &[f64]) -> Result<Figure> {
        self.of_groups(&[(likelihood, point)])
    }

    /// The picture of the mean over the groups of [`Likelihood::by`], each at its own point.
    pub fn of_groups(&self, groups: &[(&Likelihood, &[f64])]) -> Result<Figure> {
        let likelihoods: Vec<&Likelihood> = groups.iter().map(|(likelihood, _)| *likelihood).collect();
        let outcomes = self.outcomes(&likelihoods)?;
        let columns = match self.by.is_empty() {
            true => self.default_columns(groups[0])?,
            false => self.by.clone(),
        };
        let conditions = Conditions::new(&likelihoods, &columns, !self.by.is_empty())?;
        self.check_conditions(&conditions)?;
        let subject = match likelihoods[..] {
            [only] => only.subject(),
            _ => format!("{}, mean of {} fits", likelihoods[0].origin().model, likelihoods.len()),
        };
        Drawing { groups, outcomes, conditions, correct: self.correct.is_some() }.figure(self.kind, &subject)
    }

    /// The condition of each scored trial in words, as the default picture would tell them apart.
    pub(crate) fn conditions_of(likelihood: &Likelihood, point: &[f64]) -> Result<Vec<String>> {
        let conditions =
            Conditions::new(&[likelihood], &Picture::default().default_columns((likelihood, point))?, false)?;
        let mut described = vec![String::new(); likelihood.rows().len()];
        for (index, condition) in conditions.all.iter().enumerate() {
            condition.trials[0]
                .iter()
                .for_each(|&trial| described[trial] = conditions.describe(index).join(", "));
        }
        Ok(described)
    }

    /// Refuses, before a fit, a picture that could not be drawn at any point.
    #[doc(hidden)]
    pub fn check(&self, likelihoods: &[&Likelihood]) -> Result<()> {
        self.outcomes(likelihoods)?;
        let covariates = likelihoods[0].problem.covariates(&likelihoods[0].data.table)?;
        let covariates = covariates.iter().map(|column| column.name().into()).collect();
        let columns = if self.by.is_empty() { &covariates } else { &self.by };
        self.check_conditions(&Conditions::new(likelihoods, columns, !self.by.is_empty())?)
    }

    fn check_conditions(&self, conditions: &Conditions) -> Result<()> {
        match self.kind == PictureKind::Delta && conditions.contrasts().is_empty() {
            true => {
                refuse("a delta plot needs two conditions to contrast; name their column (`by`, `--plot-by`)")
            }
            false => Ok(()),
        }
    }

    /// The columns that a trial's response depends on. Scoring by the correct choice makes that column needless.
    fn default_columns(&self, (likelihood, point): (&Likelihood, &[f64])) -> Result<Vec<String>> {
        let table = &likelihood.data.table;
        let correct =
            self.correct.as_ref().and_then(|name| table.column(name).ok()).map(|column| column.name());
        let mut names = Vec::new();
        for column in likelihood.problem.covariates(table)? {
            if Some(column.name()) != correct
                && !names.iter().any(|name| name == column.name())
                && likelihood.precedes_response(column, point)?
            {
                names.push(column.name().into());
            }
        }
        Ok(names)
    }

    /// How each group's choices are drawn. It refuses data that lacks what this kind of picture shows.
    fn outcomes(&self, likelihoods: &[&Likelihood]) -> Result<Vec<Outcomes>> {
        let Some(first) = likelihoods.first() else { return refuse("there is no fit to draw") };
        let is_alike = |other: &&Likelihood| {
            std::sync::Arc::ptr_eq(&other.data.table, &first.data.table) && other.choices() == first.choices()
        };
        let (has_choices, has_times) = (first.problem.choice.is_some(), first.problem.rt.is_some());
        let name = self.kind.name();
        match self.kind {
            _ if !likelihoods.iter().all(is_alike) => {
                refuse("fits that are drawn together must be groups of one table, with the same choices")
            }
            _ if self.correct.is_some() && !has_choices => {
                refuse("a correct choice is named, but no choice is fitted")
            }
            PictureKind::QuantileProbability | PictureKind::ConditionalAccuracy
                if !(has_choices && has_times) =>
            {
                refuse(format!("a {name} plot needs a fit of both choices and response times"))
            }
            PictureKind::Delta if !has_times => refuse("a delta plot needs a fit of response times"),
            _ => likelihoods.iter().map(|likelihood| self.outcomes_of(likelihood)).collect(),
        }
    }

    fn outcomes_of(&self, likelihood: &Likelihood) -> Result<Outcomes> {
        let (labels, data) = (likelihood.choices(), &likelihood.data);
        let Some(name) = &self.correct else { return Ok(Outcomes { count: labels.len(), correct: None }) };
        let listed = labels.join(", ");
        let correct = match data.table.column(name) {
            Ok(column) => {
                let choice = |(&row, observation): (&usize, &crate::Observation)| {
                    let choice = labels.iter().position(|label| column.holds(row, label));
                    let complaint = || column.refuse(row, format!("is none of the choices {listed}")).into();
                    choice.or((!observation.is_scored()).then_some(0)).ok_or_else(complaint)
                };
                data.rows.iter().zip(&data.observations).map(choice).collect::<Result<_>>()?
            }
            Err(_) => {
                let is_named = |label: &String| {
                    label.eq_ignore_ascii_case(name)
                        || name.parse::<f64>().is_ok_and(|own| label.parse() == Ok(own))
                };
                let Some(choice) = labels.iter().position(is_named) else {
                    return refuse(format!(
                        "the correct choice `{name}` is no column, and none of the choices {listed}"
                    ));
                };
                vec![choice; data.rows.len()]
            }
        };
        Ok(Outcomes { count: 2, correct: Some(correct) })
    }
}

impl Likelihood {
    /// Each profile, with the level that bounds its 95% interval.
    #[doc(hidden)]
    pub fn figure_of_profiles(&self, profiles: &[Profile]) -> Figure {
        let best =
            profiles.iter().flat_map(|profile| &profile.log_likelihoods).copied().fold(f64::MIN, f64::max);
        let panel = |Profile { name, values, log_likelihoods }: &Profile| {
            let falls: Vec<f64> =
                log_likelihoods.iter().map(|log_likelihood| log_likelihood - best).collect();
            let ends = values.first().into_iter().chain(values.last()).copied().collect();
            let series = vec![
                Series::new(Style::Guide, "95% interval", 1, ends, vec![-FALL_AT_95; 2]),
                Series::new(Style::Line, "", 0, values.clone(), falls.clone()),
                Series::new(Style::Dots, "", 0, values.clone(), falls),
            ];
            Panel { series, ..Panel::new("", name, "log-likelihood less the best") }
        };
        let title = format!("{}: profile likelihoods", self.subject());
        Figure { title, panels: profiles.iter().map(panel).collect(), key: Vec::new() }
    }

    /// The model's name, and the group's.
    fn subject(&self) -> String {
        let group = self.group().map(|group| format!(", {group}"));
        format!("{}{}", self.origin().model, group.unwrap_or_default())
    }
}
