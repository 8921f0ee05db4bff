//! Lays out each kind of picture.

use psyforge_formats::figure::{Figure, Panel, Series, Style};
use psyforge_runtime::Result;

use super::PictureKind;
use super::conditions::Conditions;
use super::labels::{shortened, wrapped};
use super::measures::{Cell, Mark, Wanted, mark};
use crate::likelihood::{Outcomes, Responses};
use crate::{Likelihood, quantile};

/// The quantiles of a quantile-probability plot and of a delta plot.
const QUANTILES: [f64; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];
const SPEED_BINS: usize = 5;
const HISTOGRAM_BINS: usize = 36;
/// The points of the model's density.
const DENSITY_POINTS: usize = 108;
/// A learning curve has at most so many points, and fewer if a point would stand for less than the next number of trials.
const LEARNING_BINS: usize = 12;
const LEAST_TRIALS_IN_BIN: usize = 16;
/// Times are worked out for about so many distinct conditions in all, and for at least the next number in each cell.
const TIMED_CONDITIONS: usize = 256;
const LEAST_TIMED_CONDITIONS: usize = 5;
/// More curves than this get a panel each.
const MOST_CURVES: usize = 6;
/// The characters that fit across the smallest panel, and across the narrowest figure.
const PANEL_WIDTH: usize = 36;
const FIGURE_WIDTH: usize = 58;
const GREY: usize = 7;
const SECONDS: &str = "response time (s)";

pub(super) struct Drawing<'a> {
    pub groups: &'a [(&'a Likelihood, &'a [f64])],
    /// For each group.
    pub outcomes: Vec<Outcomes>,
    pub conditions: Conditions,
    /// Whether the outcomes are errors and correct responses.
    pub correct: bool,
}

type Key = Vec<(String, Option<usize>)>;
/// Points of the data and of the model, each as its place along the bottom and along the side.
type Points = Vec<[Mark; 2]>;

impl Drawing<'_> {
    pub(super) fn figure(&self, kind: PictureKind, subject: &str) -> Result<Figure> {
        let trials: Vec<_> = self.conditions.all.iter().map(|condition| &condition.trials).collect();
        let (name, (panels, key)) = match kind {
            PictureKind::Summary => ("", self.summary(&self.cells(&trials)?)),
            PictureKind::QuantileProbability => {
                ("quantile-probability plot", self.quantiles(&self.cells(&trials)?))
            }
            PictureKind::Delta => ("delta plot", self.delta(&self.cells(&trials)?)),
            PictureKind::ConditionalAccuracy => {
                ("conditional accuracy", self.accuracy(&self.cells(&trials)?))
            }
            PictureKind::Learning => ("learning curves", self.learning()?),
        };
        let what = if kind == PictureKind::Summary {
            "data (dots, bars) and model (lines)".into()
        } else {
            format!("{name}: data (dots) and model (lines)")
        };
        Ok(Figure { title: format!("{}\n{what}", shortened(subject, FIGURE_WIDTH)), panels, key })
    }

    fn first(&self) -> &Likelihood {
        self.groups[0].0
    }

    fn outcome_count(&self) -> usize {
        self.outcomes[0].count
    }

    /// The observed and the predicted responses of some sets, each of which lists its trials by group.
    fn cells(&self, sets: &[&Vec<Vec<usize>>]) -> Result<Vec<Cell>> {
        let most = (TIMED_CONDITIONS / (sets.len() * self.groups.len())).max(LEAST_TIMED_CONDITIONS);
        let mut cells: Vec<Cell> = sets.iter().map(|_| Cell(Vec::new())).collect();
        for (group, (&(likelihood, point), outcomes)) in self.groups.iter().zip(&self.outcomes).enumerate() {
            let own: Vec<Vec<usize>> = sets.iter().map(|set| set[group].clone()).collect();
            let predicted = likelihood.predict_sets(point, &own, outcomes, most)?;
            for ((cell, trials), predicted) in cells.iter_mut().zip(&own).zip(predicted) {
                cell.0.push([Responses::observed(likelihood, trials, outcomes), predicted]);
            }
        }
        Ok(cells)
    }

    /// Of two outcomes, the second is usually the correct one, and so gets the first colour.
    fn colour(&self, outcome: usize) -> usize {
        if self.outcome_count() == 2 { 1 - outcome } else { outcome }
    }

    fn label(&self, outcome: usize) -> String {
        match &self.first().problem.choice {
            _ if self.correct => ["error", "correct"][outcome].into(),
            Some((_, column)) => {
                format!("{} = {}", shortened(column, 12), shortened(&self.first().choices()[outcome], 12))
            }
            None => String::new(),
        }
    }

    /// The outcomes whose shares are drawn. Of two, one says it all.
    fn shown(&self) -> Vec<usize> {
        let count = if self.first().problem.choice.is_some() { self.outcome_count() } else { 0 };
        (usize::from(count == 2)..count).collect()
    }

    fn share_label(&self, outcome: usize) -> String {
        if self.correct { "accuracy".into() } else { format!("share of {}", self.label(outcome)) }
    }

    fn summary(&self, cells: &[Cell]) -> (Vec<Panel>, Key) {
        let (all, axis) = (&self.conditions.all, self.conditions.columns.join(", "));
        let positions: Option<Vec<f64>> = all.iter().map(|condition| condition.position).collect();
        let names: Vec<String> = all.iter().map(|condition| condition.levels.join(", ")).collect();
        // Names that would print over each other give way to numbers.
        let is_numbered = positions.is_none()
            && (axis.chars().count() > PANEL_WIDTH
                || names.iter().any(|name| (name.chars().count() + 1) * names.len() > PANEL_WIDTH));
        let (x_label, categories) = match &positions {
            Some(_) => (axis, Vec::new()),
            None if is_numbered => {
                ("condition".into(), (1..=all.len()).map(|number| number.to_string()).collect())
            }
            None if axis.is_empty() => (axis, vec!["all trials".into()]),
            None => (axis, names),
        };
        let titled = |condition: usize, width: usize| {
            let mut parts = self.conditions.describe(condition);
            parts[0] =
                if is_numbered { format!("{}: {}", condition + 1, parts[0]) } else { parts[0].clone() };
            wrapped(&parts, width)
        };
        let x = positions.clone().unwrap_or_else(|| (0..all.len()).map(|index| index as f64).collect());
        let across = |colour: usize, measure: &dyn Fn(&Cell) -> Mark| {
            let points: Points = x.iter().zip(cells).map(|(&x, cell)| [fixed(x), measure(cell)]).collect();
            let mut series = curve(&points, colour, false);
            // A line between unordered conditions would suggest a trend, so each has a dash of its own.
            if positions.is_none() || x.len() == 1 {
                series[0].x = x.iter().flat_map(|x| [x - 0.3, x + 0.3, f64::NAN]).collect();
                series[0].y = points.iter().flat_map(|[_, y]| [y.model; 3]).collect();
            }
            series
        };
        let panel = |title: &str, y_label: &str, series: Vec<Series>| Panel {
            categories: categories.clone(),
            series,
            ..Panel::new(title, &x_label, y_label)
        };

        let (mut panels, mut key, has_times) = (Vec::new(), Key::new(), self.first().problem.rt.is_some());
        if self.first().problem.choice.is_some() {
            let named = if has_times { (0..self.outcome_count()).collect() } else { self.shown() };
            key.extend(named.into_iter().map(|outcome| (self.label(outcome), Some(self.colour(outcome)))));
            key.sort_by_key(|(_, colour)| *colour);
            let share = |outcome: usize| {
                across(self.colour(outcome), &|cell| mark([cell], |[each]| each.share(outcome)))
            };
            let mut series: Vec<Series> = self.shown().into_iter().flat_map(share).collect();
            if self.groups.iter().any(|(likelihood, _)| likelihood.trials().omissions > 0) {
                series.extend(across(GREY, &|cell| mark([cell], |[each]| each.omissions())));
                key.push(("no response".into(), Some(GREY)));
            }
            panels.push(panel("Choices", "share of trials", series));
        }
        if !has_times {
            for condition in (0..all.len()).filter(|_| is_numbered) {
                key.extend(titled(condition, FIGURE_WIDTH).lines().map(|line| (line.into(), None)));
            }
            return (panels, key);
        }
        let mean = |outcome: usize| {
            across(self.colour(outcome), &|cell| mark([cell], |[each]| each.mean_time(Some(outcome))))
        };
        panels.push(panel(
            "Mean response time",
            "seconds",
            (0..self.outcome_count()).rev().flat_map(mean).collect(),
        ));
        let observations = self.groups.iter().flat_map(|(likelihood, _)| likelihood.observations());
        let times: Vec<f64> = observations.filter_map(|observation| observation.time()).collect();
        let end = Some(1.1 * quantile(&times, 0.995)).filter(|end| end.is_finite()).unwrap_or(1.0);
        panels.extend(cells.iter().enumerate().map(|(condition, cell)| Panel {
            series: self.distribution(cell, end),
            ..Panel::new(titled(condition, PANEL_WIDTH), SECONDS, "density")
        }));
        (panels, key)
    }

    /// Of two outcomes, the first is drawn downwards.
    fn distribution(&self, cell: &Cell, end: f64) -> Vec<Series> {
        let series = |outcome: usize, style: Style, bins: usize| {
            let (width, sign) =
                (end / bins as f64, if self.outcome_count() == 2 && outcome == 0 { -1.0 } else { 1.0 });
            let point = |bin: usize| {
                let start = bin as f64 * width;
                let Mark { data, model, .. } =
                    mark([cell], |[each]| each.density(outcome, start, start + width));
                (start + width / 2.0, sign * if style == Style::Bars { data } else { model })
            };
            let (x, y) = (0..bins).map(point).unzip();
            Series::new(style, "", self.colour(outcome), x, y)
        };
        let bars = (0..self.outcome_count()).map(|outcome| series(outcome, Style::Bars, HISTOGRAM_BINS));
        bars.chain((0..self.outcome_count()).map(|outcome| series(outcome, Style::Line, DENSITY_POINTS)))
            .collect()
    }

    /// Each condition has a column of quantiles for each outcome, which stands at that outcome's probability.
    fn quantiles(&self, cells: &[Cell]) -> (Vec<Panel>, Key) {
        let of_quantile = |(colour, share): (usize, f64)| {
            let column = |cell: &Cell, outcome: usize| {
                [
                    mark([cell], |[each]| each.share(outcome)),
                    mark([cell], |[each]| each.quantile(Some(outcome), share)),
                ]
            };
            let columns =
                cells.iter().flat_map(|cell| (0..self.outcome_count()).map(move |outcome| (cell, outcome)));
            let mut points: Points = columns.map(|(cell, outcome)| column(cell, outcome)).collect();
            points.retain(|[_, y]| !y.data.is_nan());
            points.sort_by(|[a, _], [b, _]| a.model.total_cmp(&b.model));
            curve(&points, colour, true)
        };
        let series = QUANTILES.into_iter().enumerate().flat_map(of_quantile).collect();
        let title = match self.conditions.columns.as_slice() {
            [] => String::new(),
            [first, rest @ ..] => wrapped(&[&[format!("by {first}")], rest].concat(), FIGURE_WIDTH),
        };
        let key =
            QUANTILES.iter().enumerate().map(|(colour, share)| (format!("quantile {share}"), Some(colour)));
        (vec![Panel { series, ..Panel::new(title, "probability of the response", SECONDS) }], key.collect())
    }

    /// Each level of the first column is set against the level with the fastest responses.
    fn delta(&self, cells: &[Cell]) -> (Vec<Panel>, Key) {
        let no_go = self.first().data.no_go.filter(|_| !self.correct);
        let wanted: Wanted = (self.outcome_count() == 2 && no_go.is_none()).then_some(1);
        let speed = |level: usize| {
            let own = (0..cells.len()).filter(|&condition| self.conditions.first_level(condition) == level);
            let medians =
                own.map(|condition| mark([&cells[condition]], |[each]| each.quantile(wanted, 0.5)).data);
            let known: Vec<f64> = medians.filter(|median| !median.is_nan()).collect();
            if known.is_empty() { f64::INFINITY } else { crate::moments(&known).0 }
        };
        let mut curves = Vec::new();
        for set in self.conditions.contrasts() {
            let speed_of = |condition: &usize| speed(self.conditions.first_level(*condition));
            let fastest =
                set.iter().copied().min_by(|a, b| speed_of(a).total_cmp(&speed_of(b))).unwrap_or(set[0]);
            for &slower in set.iter().filter(|&&condition| condition != fastest) {
                let point = |share: f64| {
                    [[0.5, 0.5], [1.0, -1.0]].map(|weights| {
                        mark([&cells[slower], &cells[fastest]], |both| {
                            let [slower, fastest] = both.map(|each| each.quantile(wanted, share));
                            slower.combined(fastest, weights)
                        })
                    })
                };
                let mut name = self.conditions.describe(slower);
                name[0] += &format!(" minus {}", self.conditions.all[fastest].levels[0]);
                curves.push((name, vec![QUANTILES.map(point).into()]));
            }
        }
        let of = wanted.map_or(String::new(), |outcome| format!("responses: {}", self.label(outcome)));
        let (mut panels, key) =
            lay_out(&curves, &[Panel::new(of, "mean of the two quantiles (s)", "difference (s)")]);
        for panel in &mut panels {
            let x = || panel.series.iter().flat_map(|series| series.x.iter().copied());
            let ends = vec![x().fold(f64::NAN, f64::min), x().fold(f64::NAN, f64::max)];
            panel.series.insert(0, Series::new(Style::Guide, "", GREY, ends, vec![0.0; 2]));
        }
        (panels, key)
    }

    fn accuracy(&self, cells: &[Cell]) -> (Vec<Panel>, Key) {
        let of_outcome = |cell: &Cell, outcome: usize| {
            let point = |bin: usize| {
                let [low, high] = [bin, bin + 1].map(|edge| edge as f64 / SPEED_BINS as f64);
                [0, 1].map(|axis| mark([cell], |[each]| each.between(low, high, outcome)[axis]))
            };
            (0..SPEED_BINS).map(point).collect()
        };
        let curves = cells.iter().enumerate().map(|(condition, cell)| {
            (
                self.conditions.describe(condition),
                self.shown().into_iter().map(|outcome| of_outcome(cell, outcome)).collect(),
            )
        });
        let blank = |outcome: usize| Panel::new("", "mean response time (s)", self.share_label(outcome));
        lay_out(&curves.collect::<Vec<_>>(), &self.shown().into_iter().map(blank).collect::<Vec<_>>())
    }

    /// Trials are counted from the start of their sequence, and pooled in bins of that count.
    fn learning(&self) -> Result<(Vec<Panel>, Key)> {
        let positions = self.groups.iter().map(|(likelihood, _)| likelihood.positions_in_sequence());
        let positions = positions.collect::<Result<Vec<_>>>()?;
        let (all, longest) =
            (&self.conditions.all, positions.iter().flatten().copied().max().unwrap_or(0) + 1);
        let scored: usize = self.groups.iter().map(|(likelihood, _)| likelihood.trials().scored).sum();
        let width = longest.div_ceil((scored / (all.len() * LEAST_TRIALS_IN_BIN)).clamp(2, LEARNING_BINS));
        let bins = longest.div_ceil(width);

        let mut sets = vec![vec![Vec::new(); self.groups.len()]; all.len() * bins];
        let mut counts = vec![Vec::new(); sets.len()];
        for (index, condition) in all.iter().enumerate() {
            for (group, trials) in condition.trials.iter().enumerate() {
                for &trial in trials {
                    let set = index * bins + positions[group][trial] / width;
                    sets[set][group].push(trial);
                    counts[set].push(positions[group][trial] as f64 + 1.0);
                }
            }
        }
        let cells = self.cells(&sets.iter().collect::<Vec<_>>())?;
        // Each outcome's share has a panel, and then the mean time.
        let measures: Vec<Wanted> =
            self.shown().into_iter().map(Some).chain(self.first().problem.rt.iter().map(|_| None)).collect();
        let points = |condition: usize, measure: Wanted| {
            let point = |set: usize| {
                let y = mark([&cells[set]], |[each]| {
                    measure.map_or_else(|| each.mean_time(None), |outcome| each.share(outcome))
                });
                [fixed(crate::moments(&counts[set]).0), y]
            };
            (condition * bins..(condition + 1) * bins)
                .filter(|&set| !counts[set].is_empty())
                .map(point)
                .collect()
        };
        let curves = (0..all.len()).map(|condition| {
            (
                self.conditions.describe(condition),
                measures.iter().map(|&measure| points(condition, measure)).collect(),
            )
        });
        let x_label = match &self.first().problem.restart {
            Some(column) => format!("trial within {}", shortened(column, 20)),
            None => "trial".into(),
        };
        let blank = |measure: &Wanted| {
            Panel::new(
                "",
                &x_label,
                measure.map_or("mean response time (s)".into(), |outcome| self.share_label(outcome)),
            )
        };
        Ok(lay_out(&curves.collect::<Vec<_>>(), &measures.iter().map(blank).collect::<Vec<_>>()))
    }
}

/// A place that is the same for the data and the model.
fn fixed(x: f64) -> Mark {
    Mark { data: x, error: f64::NAN, model: x }
}

/// The model's line, any rings at its points, and the data's dots.
fn curve(points: &[[Mark; 2]], colour: usize, has_rings: bool) -> Vec<Series> {
    let series = |style: Style, side: fn(&Mark) -> f64| {
        let (x, y) = points.iter().map(|[x, y]| (side(x), side(y))).unzip();
        Series::new(style, "", colour, x, y)
    };
    let rings = has_rings.then(|| series(Style::Rings, |mark| mark.model));
    let dots = Series {
        error: points.iter().map(|[_, y]| y.error).collect(),
        ..series(Style::Dots, |mark| mark.data)
    };
    [series(Style::Line, |mark| mark.model)].into_iter().chain(rings).chain([dots]).collect()
}

/// Draws named sets of curves, which have a curve for each of the `blanks`. A few sets share those panels, and a key names
/// their colours. Many sets, or sets with long names, each get panels of their own.
fn lay_out(sets: &[(Vec<String>, Vec<Points>)], blanks: &[Panel]) -> (Vec<Panel>, Key) {
    let names: Vec<String> = sets.iter().map(|(name, _)| name.join(", ")).collect();
    if sets.len() <= MOST_CURVES && names.iter().all(|name| name.chars().count() <= FIGURE_WIDTH) {
        let panel = |(index, blank): (usize, &Panel)| {
            let series =
                sets.iter().enumerate().flat_map(|(colour, (_, curves))| curve(&curves[index], colour, true));
            Panel { series: series.collect(), ..blank.clone() }
        };
        let key = names.into_iter().enumerate().map(|(colour, name)| (name, Some(colour)));
        return (blanks.iter().enumerate().map(panel).collect(), key.collect());
    }
    let mut panels = Vec::new();
    for (index, blank) in blanks.iter().enumerate() {
        // All panels of a measure have the same scale.
        let ends = |axis: usize| {
            let marks = sets.iter().flat_map(|(_, curves)| &curves[index]).map(|point| point[axis]);
            let values: Vec<f64> = marks.flat_map(|mark| [mark.data, mark.model]).collect();
            [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick))
        };
        let span =
            Some([ends(0), ends(1)]).filter(|span| span.as_flattened().iter().all(|end| end.is_finite()));
        panels.extend(sets.iter().map(|(name, curves)| Panel {
            title: wrapped(name, PANEL_WIDTH),
            series: curve(&curves[index], index, true),
            span,
            ..blank.clone()
        }));
    }
    (
        panels,
        blanks
            .iter()
            .filter(|blank| !blank.title.is_empty())
            .map(|blank| (blank.title.clone(), None))
            .collect(),
    )
}
