//! Pictures of draws, and of the data that they predict.

use indexmap::IndexMap;
use psyforge_formats::figure::{Figure, Panel, Series, Style};
use psyforge_runtime::Result;
use serde::Deserialize;

use super::{Posterior, Predictions, Responses, Variable};
use crate::report::shortened;
use crate::{moments, quantile, refuse};

/// More would be too small to read.
const MOST_PANELS: usize = 16;
/// The most characters of a panel's title.
const TITLE: usize = 40;
/// A trace shows at most so many draws of each chain, and at most so many chains.
const TRACED_DRAWS: usize = 500;
const TRACED_CHAINS: usize = 8;
const BINS: usize = 40;
/// So many simulated data sets are drawn over the observed times.
const DRAWN_SETS: usize = 12;
/// Up to so many levels are named along the bottom of a panel.
const NAMED_LEVELS: usize = 12;

/// What a picture of draws shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PosteriorPicture {
    /// The distribution of each parameter, coefficient, standard deviation and correlation, with its 95% interval.
    #[default]
    Effects,
    /// The course of each of those in each chain.
    Traces,
    /// How far each participant, or other level of a grouping, lies from the mean of all.
    Participants,
}

impl Posterior {
    /// A picture of the draws. [`Predictions::figure`] draws what they predict.
    pub fn figure(&self, kind: PosteriorPicture) -> Result<Figure> {
        kind.of(&self.origin.model, &self.variables, self.chains)
    }
}

impl PosteriorPicture {
    /// The picture of some variables of a model with this name. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn of(self, model: &str, variables: &[Variable], chains: usize) -> Result<Figure> {
        let (of_levels, common): (Vec<_>, Vec<_>) =
            variables.iter().partition(|variable| variable.is_of_levels());
        let shown = if common.is_empty() { &of_levels } else { &common };
        let entries = shown.iter().flat_map(|own| {
            own.entries().into_iter().map(|(index, name)| (in_lines(&name), own.draws_of(index)))
        });
        let (subject, mut panels, key): (_, Vec<Panel>, _) = match self {
            PosteriorPicture::Effects => {
                ("draws, with their mean and central 95%", entries.map(distribution).collect(), Vec::new())
            }
            PosteriorPicture::Traces => {
                let key = (0..chains.min(TRACED_CHAINS))
                    .map(|chain| (format!("chain {chain}"), Some(chain)))
                    .collect();
                ("traces", entries.map(|entry| trace(entry, chains)).collect(), key)
            }
            PosteriorPicture::Participants => (
                "differences from the mean of all, with 95% intervals",
                of_levels.into_iter().flat_map(levels).collect(),
                Vec::new(),
            ),
        };
        let all = panels.len();
        panels.truncate(MOST_PANELS);
        match all {
            0 => refuse(
                "there is nothing to draw; a picture of participants needs a group term, such as `(1|subject)`",
            ),
            1..=MOST_PANELS => Ok(Figure { title: format!("{model}: {subject}"), panels, key }),
            _ => Ok(Figure {
                title: format!("{model}: {subject}\nthe first {MOST_PANELS} of {all}"),
                panels,
                key,
            }),
        }
    }
}

/// A name as a title of a few lines. The names of correlations are long, and differ only within.
fn in_lines(name: &str) -> String {
    const LINE: usize = 30;
    let mut lines: Vec<String> = Vec::new();
    for part in shortened(name, 3 * LINE).split_inclusive(['|', '[', ' ']) {
        match lines.last_mut() {
            Some(line) if line.chars().count() + part.chars().count() <= LINE => line.push_str(part),
            _ => lines.push(shortened(part, TITLE)),
        }
    }
    lines.join("\n")
}

/// The middles of even bins between two ends, and the density of some values in each, of which `all` make 1.
fn histogram(values: impl Iterator<Item = f64>, [low, high]: [f64; 2], all: usize) -> [Vec<f64>; 2] {
    let (width, mut densities) = ((high - low).max(1e-12) / BINS as f64, vec![0.0; BINS]);
    for value in values.filter(|value| (low..=high).contains(value)) {
        densities[(((value - low) / width) as usize).min(BINS - 1)] += 1.0 / (all as f64 * width);
    }
    [(0..BINS).map(|bin| low + (bin as f64 + 0.5) * width).collect(), densities]
}

/// The central 95% of the values that are not NaN, with their median between its ends.
fn interval(values: &[f64]) -> [f64; 3] {
    let known: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    [0.025, 0.5, 0.975].map(|share| quantile(&known, share))
}

/// An upright line for each interval, at 0, 1 and so on.
fn lines_of(intervals: &[[f64; 3]]) -> Series {
    let x = (0..intervals.len()).flat_map(|place| [place as f64; 3]).collect();
    Series::new(
        Style::Line,
        "",
        0,
        x,
        intervals.iter().flat_map(|&[low, _, high]| [low, high, f64::NAN]).collect(),
    )
}

fn places(count: usize) -> Vec<f64> {
    (0..count).map(|place| place as f64).collect()
}

fn distribution((name, draws): (String, Vec<f64>)) -> Panel {
    let [x, y] =
        histogram(draws.iter().copied(), [0.001, 0.999].map(|share| quantile(&draws, share)), draws.len());
    let ([low, _, high], height) = (interval(&draws), y.iter().copied().fold(0.0, f64::max));
    let zero = (x[0] < 0.0 && x[BINS - 1] > 0.0)
        .then(|| Series::new(Style::Guide, "", 7, vec![0.0; 2], vec![0.0, height]));
    let series = [
        Series::new(Style::Bars, "", 0, x, y),
        Series::new(Style::Line, "", 0, vec![low, high], vec![0.06 * height; 2]),
        Series::new(Style::Dots, "", 0, vec![moments(&draws).0], vec![0.06 * height]),
    ];
    Panel { series: series.into_iter().chain(zero).collect(), ..Panel::new(name, "", "density") }
}

fn trace((name, draws): (String, Vec<f64>), chains: usize) -> Panel {
    let len = (draws.len() / chains).max(1);
    let line = |(chain, draws): (usize, &[f64])| {
        let (x, y) = draws
            .iter()
            .enumerate()
            .step_by(len.div_ceil(TRACED_DRAWS))
            .map(|(draw, &value)| (draw as f64, value))
            .unzip();
        Series::new(Style::Line, "", chain, x, y)
    };
    Panel {
        series: draws.chunks(len).take(TRACED_CHAINS).enumerate().map(line).collect(),
        ..Panel::new(name, "draw", "")
    }
}

/// A panel whose levels are named along the bottom, if they are few and short.
fn panel_of_levels(
    title: &str,
    (bottom, side): (&str, &str),
    names: Vec<String>,
    series: Vec<Series>,
) -> Panel {
    let fits = names.len() <= NAMED_LEVELS
        && names.iter().all(|name| names.len() * (name.chars().count() + 1) <= TITLE);
    let bottom = shortened(bottom, TITLE - 10) + if fits { "" } else { ", by rank" };
    Panel {
        series,
        categories: if fits { names } else { Vec::new() },
        ..Panel::new(shortened(title, TITLE), bottom, side)
    }
}

/// A panel for each column of a term, with the levels in the order of their effects.
fn levels(variable: &Variable) -> Vec<Panel> {
    let (grouping, columns) = (&variable.dimensions[0], variable.dimensions.get(1));
    let width = variable.size() / grouping.levels.len().max(1);
    let panel = |column: usize| {
        let of_level = |(level, name): (usize, &psyforge_formats::Level)| {
            (interval(&variable.draws_of(level * width + column)), name.to_string())
        };
        let mut all: Vec<_> = grouping.levels.iter().enumerate().map(of_level).collect();
        all.sort_by(|a, b| a.0[1].total_cmp(&b.0[1]));
        let (intervals, names): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let zero = Series::new(Style::Guide, "", 7, vec![0.0, names.len() as f64 - 1.0], vec![0.0; 2]);
        let medians = Series::new(
            Style::Dots,
            "",
            0,
            places(names.len()),
            intervals.iter().map(|own| own[1]).collect(),
        );
        let title = columns.map_or(variable.name.clone(), |columns| {
            format!("{}[{}]", variable.name, columns.levels[column % columns.levels.len()])
        });
        panel_of_levels(&title, (&grouping.name, ""), names, vec![zero, lines_of(&intervals), medians])
    };
    (0..width).map(panel).collect()
}

/// A number that describes some trials of one data set.
#[derive(Clone, Copy)]
enum Measure {
    Share(usize),
    Quantile(f64),
}

impl Measure {
    fn of(self, responses: &Responses, set: usize, trials: &[usize]) -> f64 {
        let first = set * responses.rows.len();
        let known = |all: &[f64]| {
            trials.iter().map(|trial| all[first + trial]).filter(|own| !own.is_nan()).collect::<Vec<_>>()
        };
        match self {
            Measure::Share(choice) => {
                moments(
                    &known(&responses.choices)
                        .iter()
                        .map(|own| f64::from(*own == choice as f64))
                        .collect::<Vec<_>>(),
                )
                .0
            }
            Measure::Quantile(share) => quantile(&known(&responses.times), share),
        }
    }
}

impl Predictions {
    /// The data against the simulated sets, for a model with this name: the times of each choice, and then the choices and
    /// the quantiles of the times in each condition and for each participant.
    pub fn figure(&self, model: &str) -> Figure {
        let (Predictions { observed, simulated, .. }, trials) = (self, self.observed.rows.len());
        let (sets, mut panels) = (simulated.choices.len() / trials.max(1), Vec::new());
        let times: Vec<f64> = observed.times.iter().copied().filter(|time| !time.is_nan()).collect();
        for choice in (0..observed.labels.len().clamp(1, 4)).filter(|_| !times.is_empty()) {
            let of_set = |responses: &Responses, set: usize| {
                let own = (set * trials..(set + 1) * trials)
                    .filter(|&index| responses.choices[index] == choice as f64);
                histogram(
                    own.map(|index| responses.times[index]),
                    [0.0, 1.2 * quantile(&times, 0.99)],
                    trials,
                )
            };
            let lines = (0..sets)
                .step_by(sets.div_ceil(DRAWN_SETS).max(1))
                .map(|set| (Style::Line, 0, of_set(simulated, set)));
            let series = [(Style::Bars, 1, of_set(observed, 0))]
                .into_iter()
                .chain(lines)
                .map(|(style, colour, [x, y])| Series::new(style, "", colour, x, y));
            let title = observed
                .labels
                .get(choice)
                .map_or(String::new(), |label| shortened(&format!("choice {label}"), TITLE));
            panels.push(Panel {
                series: series.collect(),
                ..Panel::new(title, "response time (s)", "density")
            });
        }
        let share = observed.labels.last().map(|label| {
            (format!("share of choice {label}"), "share", Measure::Share(observed.labels.len() - 1))
        });
        let quantiles = [
            ("fast responses: 10% quantile", 0.1),
            ("median time", 0.5),
            ("slow responses: 90% quantile", 0.9),
        ];
        let quantiles = quantiles.map(|(name, share)| (name.to_owned(), "seconds", Measure::Quantile(share)));
        let measures: Vec<_> =
            share.into_iter().chain(quantiles.into_iter().filter(|_| !times.is_empty())).collect();
        let mut key = vec![
            ("observed".to_owned(), Some(1)),
            ("simulated; upright lines hold 95% of the data sets".to_owned(), Some(0)),
        ];
        for (position, (name, labels)) in self.splits.iter().enumerate() {
            let mut levels: IndexMap<&str, Vec<usize>> = IndexMap::new();
            labels.iter().enumerate().for_each(|(trial, label)| levels.entry(label).or_default().push(trial));
            levels.sort_keys();
            let is_condition = position == 0;
            key.extend(
                (1..)
                    .zip(levels.keys())
                    .filter(|_| is_condition && levels.len() > 1)
                    .map(|(number, label)| (format!("{number}: {label}"), None)),
            );
            for (title, side, measure) in &measures {
                let of_level = |((label, trials), number): ((&&str, &Vec<usize>), usize)| {
                    let sets: Vec<f64> = (0..sets).map(|set| measure.of(simulated, set, trials)).collect();
                    (
                        measure.of(observed, 0, trials),
                        (interval(&sets), if is_condition { number.to_string() } else { label.to_string() }),
                    )
                };
                let mut all: Vec<_> = levels.iter().zip(1..).map(of_level).collect();
                all.sort_by(
                    |a, b| if is_condition { std::cmp::Ordering::Equal } else { a.0.total_cmp(&b.0) },
                );
                let (seen, (intervals, names)): (Vec<f64>, (Vec<_>, Vec<_>)) = all.into_iter().unzip();
                let series =
                    vec![lines_of(&intervals), Series::new(Style::Dots, "", 1, places(seen.len()), seen)];
                panels.push(panel_of_levels(title, (name, side), names, series));
            }
        }
        // The distributions come last, so that each split fills a row.
        let distributions = panels.len() - measures.len() * self.splits.len();
        panels.rotate_left(distributions);
        panels.truncate(MOST_PANELS);
        Figure { title: format!("{model}: the data against {sets} simulated data sets"), panels, key }
    }
}
