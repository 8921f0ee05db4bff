//! Pictures of a fit: the data against the model, and profile likelihoods.

use std::collections::BTreeMap;

use psyforge_formats::figure::{Figure, Panel, Series, Style};
use psyforge_formats::{Column, Level};
use psyforge_runtime::Result;

use crate::data::expand;
use crate::optimise::FALL_AT_95;
use crate::{Likelihood, Observation, Profile, moments, quantile, refuse};

/// More conditions would be too small to read.
const MOST_CONDITIONS: usize = 12;
/// A column of numbers with more levels than that is cut into so many ranges.
const RANGES: usize = 6;
/// About how many responses of the model are drawn.
const DRAWN: usize = 150_000;
const BINS: usize = 36;

/// Trials that are drawn together.
struct Condition {
    name: String,
    /// Where it lies along the bottom, if one column of numbers tells the conditions apart.
    position: Option<f64>,
    trials: Vec<usize>,
}

impl Likelihood {
    /// The data against the model at a point: choices and mean times by condition, and each condition's times.
    ///
    /// The columns `by` tell conditions apart. By default those that feed the model do, unless that makes too many.
    #[doc(hidden)]
    pub fn figure(&self, point: &[f64], by: &[impl AsRef<str>]) -> Result<Figure> {
        let (axis, conditions) = self.conditions_by(by)?;
        let repeats = DRAWN.div_ceil(self.trials().scored);
        let simulated = self.predict_kept(point, repeats)?;
        let gather = |sets: &[&[Observation]], condition: &Condition| -> Vec<Observation> {
            let all = sets.iter().flat_map(|set| condition.trials.iter().map(|&trial| set[trial]));
            all.filter(|observation| observation.is_scored()).collect()
        };
        let simulated: Vec<&[Observation]> = simulated.iter().map(Vec::as_slice).collect();
        let pairs: Vec<_> = conditions
            .iter()
            .map(|condition| [&[self.observations()], &simulated[..]].map(|sets| gather(sets, condition)))
            .collect();
        let comparison = Comparison { likelihood: self, axis, conditions: &conditions, pairs: &pairs };

        let mut panels: Vec<Panel> = self.problem.choice.iter().map(|_| comparison.shares()).collect();
        if self.problem.rt.is_some() {
            let times: Vec<f64> =
                self.observations().iter().filter_map(|observation| observation.time()).collect();
            let end = Some(1.1 * quantile(&times, 0.995)).filter(|end| end.is_finite()).unwrap_or(1.0);
            panels.push(comparison.mean_times());
            panels.extend((0..conditions.len()).map(|condition| comparison.distribution(condition, end)));
        }
        Ok(Figure { title: self.title("data (dots, bars) and model (lines)"), panels })
    }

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
        Figure { title: self.title("profile likelihoods"), panels: profiles.iter().map(panel).collect() }
    }

    fn title(&self, what: &str) -> String {
        let group = self.group().map(|group| format!(", {group}"));
        format!("{}{}: {what}", self.origin().model, group.unwrap_or_default())
    }

    /// Refuses columns by which [`figure`](Self::figure) could not draw.
    #[doc(hidden)]
    pub fn check_figure(&self, by: &[impl AsRef<str>]) -> Result<()> {
        self.conditions_by(by).map(drop)
    }

    /// What tells the conditions apart, and the conditions.
    fn conditions_by(&self, by: &[impl AsRef<str>]) -> Result<(String, Vec<Condition>)> {
        let trials: Vec<usize> =
            (0..self.data.rows.len()).filter(|&trial| self.observations()[trial].is_scored()).collect();
        let rows: Vec<usize> = trials.iter().map(|&trial| self.data.rows[trial]).collect();
        let named = if by.is_empty() {
            self.problem.covariates().collect()
        } else {
            by.iter().map(AsRef::as_ref).collect::<Vec<_>>()
        };
        let mut factors: Vec<Factor> = Vec::new();
        for column in expand(&self.data.table, &named)? {
            let factor = Factor::new(column, &rows)?;
            // A factor that follows from another adds nothing.
            if factor.levels.len() > 1 && !factors.iter().any(|other| factor.follows_from(other)) {
                factors.push(factor);
            }
        }
        let mut cells: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
        for (position, &trial) in trials.iter().enumerate() {
            cells
                .entry(factors.iter().map(|factor| factor.indices[position]).collect())
                .or_default()
                .push(trial);
        }
        if cells.len() > MOST_CONDITIONS && !by.is_empty() {
            return refuse(format!("a picture holds {MOST_CONDITIONS} conditions, not {}", cells.len()));
        } else if cells.len() > MOST_CONDITIONS || factors.is_empty() {
            return Ok((
                String::new(),
                vec![Condition { name: "all trials".into(), position: None, trials }],
            ));
        }
        let condition = |(key, trials): (Vec<usize>, _)| {
            let levels: Vec<&Level> =
                factors.iter().zip(key).map(|(factor, index)| &factor.levels[index]).collect();
            let position = if let [Level::Number(number)] = levels[..] { Some(*number) } else { None };
            Condition {
                name: levels.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
                position,
                trials,
            }
        };
        let axis = factors.iter().map(|factor| factor.name).collect::<Vec<_>>().join(", ");
        Ok((axis, cells.into_iter().map(condition).collect()))
    }
}

/// A column's levels, and each trial's.
struct Factor<'t> {
    name: &'t str,
    levels: Vec<Level>,
    indices: Vec<usize>,
}

impl<'t> Factor<'t> {
    /// Too many numbers become ranges with equally many levels, each named by its middle one.
    fn new(column: Column<'t>, rows: &[usize]) -> Result<Factor<'t>> {
        let (mut levels, mut indices) = column.levels(rows)?;
        if let (count @ MOST_CONDITIONS.., Some(Level::Number(_))) = (levels.len() - 1, levels.first()) {
            indices.iter_mut().for_each(|index| *index = *index * RANGES / (count + 1));
            let rounded = |range: usize| match levels[(2 * range + 1) * count / (2 * RANGES)] {
                Level::Number(middle) => Level::Number(format!("{middle:.2e}").parse().unwrap_or(middle)),
                ref label => label.clone(),
            };
            levels = (0..RANGES).map(rounded).collect();
        }
        Ok(Factor { name: column.name(), levels, indices })
    }

    fn follows_from(&self, other: &Factor) -> bool {
        let mut own = vec![None; other.levels.len()];
        other
            .indices
            .iter()
            .zip(&self.indices)
            .all(|(&theirs, index)| own[theirs].get_or_insert(index) == &index)
    }
}

struct Comparison<'a> {
    likelihood: &'a Likelihood,
    axis: String,
    conditions: &'a [Condition],
    /// For each condition, what was observed and what was simulated.
    pairs: &'a [[Vec<Observation>; 2]],
}

impl Comparison<'_> {
    /// With two choices, the second is usually the correct one, and so gets the first colour.
    fn colour(&self, choice: usize) -> usize {
        if self.likelihood.choices().len() == 2 { 1 - choice } else { choice }
    }

    fn label(&self, choice: usize) -> String {
        let column = self.likelihood.problem.choice.as_ref();
        column
            .map(|(_, column)| format!("{column} = {}", self.likelihood.choices()[choice]))
            .unwrap_or_default()
    }

    /// A panel with the conditions along the bottom. `measure` gives a choice's values, whose mean is drawn.
    fn by_condition(
        &self,
        panel: Panel,
        choices: &[usize],
        measure: impl Fn(&[Observation], usize) -> Vec<f64>,
    ) -> Panel {
        let positions: Option<Vec<f64>> =
            self.conditions.iter().map(|condition| condition.position).collect();
        let names =
            self.conditions.iter().filter(|_| positions.is_none()).map(|condition| condition.name.clone());
        let x = positions
            .clone()
            .unwrap_or_else(|| (0..self.conditions.len()).map(|index| index as f64).collect());
        let series = choices.iter().flat_map(|&choice| {
            let summary = |side: usize| -> (Vec<f64>, Vec<f64>) {
                let values = self.pairs.iter().map(|pair| measure(&pair[side], choice));
                values
                    .map(|values| (moments(&values).0, moments(&values).1 / (values.len() as f64).sqrt()))
                    .unzip()
            };
            let ((observed, error), (simulated, _), colour) = (summary(0), summary(1), self.colour(choice));
            // Where the data has nothing to compare, the model's few responses are mostly lapses.
            let simulated = simulated
                .iter()
                .zip(&observed)
                .map(|(&model, data)| if data.is_nan() { f64::NAN } else { model });
            let dots = Series { error, ..Series::new(Style::Dots, "", colour, x.clone(), observed.clone()) };
            let (x, y) = match (&x[..], simulated.collect::<Vec<_>>()) {
                (&[only], y) => (vec![only - 0.3, only + 0.3], y.repeat(2)),
                (_, y) => (x.clone(), y),
            };
            [Series::new(Style::Line, self.label(choice), colour, x, y), dots]
        });
        Panel { x_label: self.axis.clone(), categories: names.collect(), series: series.collect(), ..panel }
    }

    fn shares(&self) -> Panel {
        let count = self.likelihood.choices().len();
        let choices: Vec<usize> = (usize::from(count == 2)..count).collect();
        self.by_condition(Panel::new("Choices", "", "share of trials"), &choices, |observations, wanted| {
            let is_wanted = |observation: &Observation| matches!(*observation, Observation::Response { choice, .. } if choice == wanted);
            observations.iter().map(|observation| f64::from(is_wanted(observation))).collect()
        })
    }

    fn mean_times(&self) -> Panel {
        let choices: Vec<usize> = (0..self.likelihood.choices().len()).rev().collect();
        self.by_condition(Panel::new("Mean response time", "", "seconds"), &choices, times_of)
    }

    /// Of two choices, the first is drawn downwards.
    fn distribution(&self, condition: usize, end: f64) -> Panel {
        let (count, [observed, simulated]) = (self.likelihood.choices().len(), &self.pairs[condition]);
        let series = |choice: usize, style: Style, observations: &[Observation], bins: usize| {
            let (width, sign) = (end / bins as f64, if count == 2 && choice == 0 { -1.0 } else { 1.0 });
            let mut heights = vec![0.0; bins];
            for time in times_of(observations, choice).into_iter().filter(|time| *time < end) {
                heights[((time / width) as usize).min(bins - 1)] +=
                    sign / (width * observations.len() as f64);
            }
            Series::new(
                style,
                "",
                self.colour(choice),
                (0..bins).map(|bin| (bin as f64 + 0.5) * width).collect(),
                heights,
            )
        };
        let bars = (0..count).map(|choice| series(choice, Style::Bars, observed, BINS));
        let lines = (0..count).map(|choice| series(choice, Style::Line, simulated, BINS));
        let name = &self.conditions[condition].name;
        let title = if self.axis.is_empty() { name.clone() } else { format!("{} = {name}", self.axis) };
        Panel { series: bars.chain(lines).collect(), ..Panel::new(title, "response time (s)", "density") }
    }
}

fn times_of(observations: &[Observation], wanted: usize) -> Vec<f64> {
    let time = |observation: &Observation| match *observation {
        Observation::Response { choice, time } if choice == wanted => time,
        _ => None,
    };
    observations.iter().filter_map(time).collect()
}
