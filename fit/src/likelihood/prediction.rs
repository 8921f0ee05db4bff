//! The distribution of responses that the model predicts for sets of trials, lapses and windows included.
//!
//! It comes from the density's own answers, so it is the distribution that the likelihood scores, whatever the density.
//! The chances of the choices are asked for every trial. Densities are asked on a grid of times, for a sample of the
//! trials' conditions if there are many.

use indexmap::{IndexMap, IndexSet};
use psyforge_formats::Column;
use psyforge_runtime::{Error, Result};

use super::scorer::Scorer;
use super::{Likelihood, Observation};
use crate::data::expand;
use crate::density::Query;
use crate::quantile;

/// The grid has so many even bins up to half the time of the fastest responses, where a model that fits has few.
const EARLY_BINS: usize = 12;
/// It then has so many bins, each wider than the last by one factor, up to twice the time of the slowest responses.
const BINS: usize = 144;
/// If the grid's last density would add less than this share over half the grid's length, the grid holds all responses.
const NEGLIGIBLE_TAIL: f64 = 0.02;

/// How choices are grouped for a picture: as they are, or into errors and correct responses.
pub(crate) struct Outcomes {
    pub count: usize,
    /// For each trial, the correct choice. The outcome is then 1 for that choice and 0 for any other.
    pub correct: Option<Vec<usize>>,
}

impl Outcomes {
    pub(crate) fn of(&self, trial: usize, choice: usize) -> usize {
        self.correct.as_ref().map_or(choice, |correct| usize::from(correct[trial] == choice))
    }
}

/// The responses in a set of trials, as they were observed or as the model predicts them.
pub(crate) struct Responses {
    /// The number of trials, if the responses were observed.
    pub observed: Option<usize>,
    /// For each outcome, its share of the trials.
    pub shares: Vec<f64>,
    /// The same for the responses that have a time. The slices may end before all of these have come.
    pub timed: Vec<f64>,
    /// In the order of their times.
    pub slices: Vec<Slice>,
}

/// The responses within a span of time. One observed response is a slice of no width.
pub(crate) struct Slice {
    pub from: f64,
    pub to: f64,
    /// For each outcome, its share of all trials.
    pub shares: Vec<f64>,
}

/// Trials that have one distribution of outcomes.
struct Alike {
    /// One of them.
    trial: usize,
    /// Their row of the experiment.
    row: usize,
    count: f64,
    lapse: f64,
    /// For each choice, the model's chance of a response that the data would have kept.
    of_model: Vec<f64>,
    /// The chance of any outcome that would have been scored, lapses included.
    scored: f64,
    /// For each outcome, its chance among those; and that of the responses that have a time.
    shares: Vec<f64>,
    timed: Vec<f64>,
}

impl Likelihood {
    /// Whether a column is the observed choice or time.
    pub(crate) fn is_response(&self, column: Column) -> bool {
        let mut responses = self.problem.choice.iter().chain(&self.problem.rt);
        responses.any(|(_, name)| self.data.table.column(name).is_ok_and(|own| own.name() == column.name()))
    }

    /// Whether a column that the model reads can act on its own trial. A learner's choice and reward act only later.
    pub(crate) fn precedes_response(&self, column: Column, point: &[f64]) -> Result<bool> {
        self.check(point)?;
        let fed: Vec<&String> = self.problem.inputs.iter().flat_map(|(_, columns)| columns).collect();
        let is_input = expand(&self.data.table, &fed)?.iter().any(|input| input.name() == column.name());
        Ok(!self.is_response(column) && (!is_input || self.acts_at_once(column, point)?))
    }

    /// For each trial, how many came before it since the model last started afresh.
    pub(crate) fn positions_in_sequence(&self) -> Result<Vec<usize>> {
        let is_trial = |trial: &usize| self.data.observations[*trial] != Observation::NoTrial;
        let trials: Vec<usize> = (0..self.data.rows.len()).filter(is_trial).collect();
        let rows: Vec<usize> = trials.iter().map(|&trial| self.data.rows[trial]).collect();
        let starts = self.plan.restarts.starts(&self.data.table, &rows)?;
        let mut positions = vec![0; self.data.rows.len()];
        for (index, trial) in trials.into_iter().enumerate() {
            positions[trial] = index - starts[starts.partition_point(|start| *start <= index) - 1];
        }
        Ok(positions)
    }

    /// What the model predicts at a point for each set of scored trials, given their observed inputs.
    ///
    /// Times are worked out for at most `most_conditions` of the distinct conditions in a set.
    pub(crate) fn predict_sets(
        &self,
        point: &[f64],
        sets: &[Vec<usize>],
        outcomes: &Outcomes,
        most_conditions: usize,
    ) -> Result<Vec<Responses>> {
        let sets = self.chances(point, sets, outcomes)?;
        let mut predicted: Vec<Responses> =
            sets.iter().map(|set| without_times(set, outcomes.count)).collect();
        let Some(grid) = self.grid() else { return Ok(predicted) };

        let samples: Vec<_> = sets.iter().map(|set| sample(set, most_conditions)).collect();
        let mut queries = Vec::new();
        for (alike, _) in samples.iter().flatten() {
            let bins =
                (0..self.data.labels.len()).flat_map(|choice| self.kept_bins(&grid, alike.trial, choice));
            queries
                .extend(bins.filter(|(bin, ..)| *bin < grid.of_model).map(|(.., query)| (alike.row, query)));
        }
        let mut densities = self.ask(point, queries)?.into_iter();
        for (responses, sample) in predicted.iter_mut().zip(samples) {
            let slice =
                |ends: &[f64]| Slice { from: ends[0], to: ends[1], shares: vec![0.0; outcomes.count] };
            responses.slices = grid.edges.windows(2).map(slice).collect();
            let mut sampled = vec![0.0; outcomes.count];
            for (alike, weight) in sample {
                for choice in 0..self.data.labels.len() {
                    let outcome = outcomes.of(alike.trial, choice);
                    for (bin, chance) in self.chances_of_bins(&grid, alike, choice, &mut densities) {
                        responses.slices[bin].shares[outcome] += weight * chance;
                    }
                }
                sampled.iter_mut().zip(&alike.timed).for_each(|(sum, timed)| *sum += weight * timed);
            }
            // The sample gives each outcome's times, and all the trials give its share.
            for (outcome, &sampled) in sampled.iter().enumerate().filter(|(_, sampled)| **sampled > 0.0) {
                let scale = responses.timed[outcome] / sampled;
                responses.slices.iter_mut().for_each(|slice| slice.shares[outcome] *= scale);
            }
        }
        Ok(predicted)
    }

    fn ask(&self, point: &[f64], queries: Vec<(usize, Query)>) -> Result<Vec<f64>> {
        if queries.is_empty() {
            return Ok(Vec::new());
        }
        let answers = self.answer_one(&Scorer::asking(self, queries)?, point)?;
        answers.map_err(|flag| Error::NoFit(self.describe_flag(&self.design, &flag)))
    }

    /// Each set's trials, gathered by their distribution, with the chances of their outcomes.
    fn chances(&self, point: &[f64], sets: &[Vec<usize>], outcomes: &Outcomes) -> Result<Vec<Vec<Alike>>> {
        self.check(point)?;
        let choices = (0..self.data.labels.len()).flat_map(|choice| self.data.choices.chosen(choice));
        let tallies: Vec<Query> = choices.chain([Query::Omitted]).collect();
        let rows: IndexSet<usize> =
            sets.iter().flatten().filter_map(|&trial| self.design.conditions[trial]).collect();
        let answers = self.ask(
            point,
            rows.iter().flat_map(|&row| tallies.iter().map(move |&query| (row, query))).collect(),
        )?;

        let extended = self.design.cells.extend(point);
        let gather = |set: &Vec<usize>| {
            let mut gathered = IndexMap::new();
            for &trial in set {
                let Some((position, &row)) =
                    self.design.conditions[trial].and_then(|row| rows.get_full(&row))
                else {
                    continue;
                };
                let lapse = self.design.lapse(trial, &extended);
                let window = self.data.window.kept(trial).map(|(index, _)| index);
                let key =
                    (row, window, lapse.to_bits(), outcomes.correct.as_ref().map(|correct| correct[trial]));
                let answered =
                    tallies.iter().copied().zip(answers[position * tallies.len()..].iter().copied());
                gathered
                    .entry(key)
                    .or_insert_with(|| self.alike((trial, row), lapse, answered, outcomes))
                    .count += 1.0;
            }
            gathered.sort_unstable_keys();
            gathered.into_values().filter(|alike| alike.scored > 0.0).collect()
        };
        Ok(sets.iter().map(gather).collect())
    }

    fn alike(
        &self,
        (trial, row): (usize, usize),
        lapse: f64,
        answered: impl Iterator<Item = (Query, f64)>,
        outcomes: &Outcomes,
    ) -> Alike {
        let (kept, no_go) = (self.data.window.kept(trial).map(|(_, kept)| kept), self.data.no_go);
        let scores_silence =
            kept.is_none_or(|kept| kept.silence) && (no_go.is_some() || self.data.deadline(trial).is_some());
        let (mut shares, mut timed) = (vec![0.0; outcomes.count], vec![0.0; outcomes.count]);
        let (mut of_model, mut scored) = (vec![0.0; self.data.labels.len()], 0.0);
        for (query, answer) in answered {
            let chance = (1.0 - lapse) * answer + lapse * self.lapse_answer(trial, query);
            let choice = match query {
                Query::Chosen { choice, segment }
                    if kept.is_none_or(|kept| kept.responses[choice][segment]) =>
                {
                    of_model[choice] += answer;
                    Some(choice)
                }
                Query::Omitted if scores_silence => no_go,
                _ => continue,
            };
            scored += chance;
            if let Some(choice) = choice {
                shares[outcomes.of(trial, choice)] += chance;
                timed[outcomes.of(trial, choice)] += if Some(choice) == no_go { 0.0 } else { chance };
            }
        }
        shares.iter_mut().chain(&mut timed).for_each(|share| *share /= scored);
        Alike { trial, row, count: 0.0, lapse, of_model, scored, shares, timed }
    }

    /// The grid of times, if any were observed. Wherever a distribution jumps there is an edge.
    fn grid(&self) -> Option<Grid> {
        let times: Vec<f64> =
            self.data.observations.iter().filter_map(|observation| observation.time()).collect();
        let (start, end) = (quantile(&times, 0.01) / 2.0, 2.0 * quantile(&times, 0.995));
        let lapses = self.lapse_range().into_iter().flat_map(|(low, high)| [low, high]);
        let jumps =
            self.data.choices.cuts.iter().map(|cut| cut.time).chain(self.data.choices.deadline).chain(lapses);
        let early = (0..EARLY_BINS).map(|bin| start * bin as f64 / EARLY_BINS as f64);
        let later = (0..BINS).map(|bin| start * libm::pow(end / start, bin as f64 / BINS as f64));
        let mut edges: Vec<f64> = early.chain(later).chain([end]).chain(jumps).collect();
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        (start > 0.0).then(|| Grid { of_model: edges.partition_point(|edge| *edge < end), edges })
    }

    /// The bins in which the data would have kept a choice: the index of each, its width, and the query of its density.
    fn kept_bins(&self, grid: &Grid, trial: usize, choice: usize) -> Vec<(usize, f64, Query)> {
        let (deadline, model_deadline) = (self.data.deadline(trial), self.data.model_deadline(trial));
        let bin = |(bin, ends): (usize, &[f64])| {
            let (from, to) = (ends[0], deadline.map_or(ends[1], |deadline| deadline.min(ends[1])));
            let time = from.midpoint(to);
            let is_kept = self.data.window.keeps(trial, Observation::Response { choice, time: Some(time) });
            let query = Query::Density { choice, time, model_deadline };
            (from < to && is_kept && Some(choice) != self.data.no_go).then_some((bin, to - from, query))
        };
        grid.edges.windows(2).enumerate().filter_map(bin).collect()
    }

    /// A choice's chance in each of its [kept bins](Self::kept_bins). It takes their answers from `densities`.
    fn chances_of_bins(
        &self,
        grid: &Grid,
        alike: &Alike,
        choice: usize,
        densities: &mut impl Iterator<Item = f64>,
    ) -> Vec<(usize, f64)> {
        let bins = self.kept_bins(grid, alike.trial, choice);
        let (mut of_model, mut tail) = (Vec::new(), 0.0);
        for &(bin, width, _) in &bins {
            let density = if bin < grid.of_model { densities.next().unwrap_or(0.0) } else { 0.0 };
            tail = if bin + 1 == grid.of_model { density * grid.edges[bin] / 2.0 } else { tail };
            of_model.push(density * width);
        }
        // The grid and any smoothing lose or gain a little. Only what lies beyond the grid is truly missing.
        let sum: f64 = of_model.iter().sum();
        let scale = if sum > 0.0 { alike.of_model[choice] / sum } else { 0.0 };
        let scale = if tail < NEGLIGIBLE_TAIL * sum { scale } else { scale.min(1.0) };
        let chance = |(&(bin, width, query), of_model): (&(usize, f64, Query), f64)| {
            let of_lapse = width * self.lapse_answer(alike.trial, query);
            (bin, ((1.0 - alike.lapse) * scale * of_model + alike.lapse * of_lapse) / alike.scored)
        };
        bins.iter().zip(of_model).map(chance).collect()
    }
}

struct Grid {
    edges: Vec<f64>,
    /// The model is asked about so many of the bins. Those after them hold only lapses.
    of_model: usize,
}

fn without_times(set: &[Alike], outcomes: usize) -> Responses {
    let trials: f64 = set.iter().map(|alike| alike.count).sum();
    let mean = |of: fn(&Alike) -> &[f64]| {
        let share =
            |outcome: usize| set.iter().map(|alike| alike.count * of(alike)[outcome]).sum::<f64>() / trials;
        (0..outcomes).map(share).collect()
    };
    Responses {
        observed: None,
        shares: mean(|alike| &alike.shares),
        timed: mean(|alike| &alike.timed),
        slices: Vec::new(),
    }
}

/// At most so many of a set's conditions, each with a weight. They are evenly spaced in the order of their chances.
fn sample(set: &[Alike], most: usize) -> Vec<(&Alike, f64)> {
    if set.len() <= most {
        return set.iter().map(|alike| (alike, alike.count)).collect();
    }
    let mut ordered: Vec<&Alike> = set.iter().collect();
    ordered.sort_by(|a, b| a.shares[0].total_cmp(&b.shares[0]));
    let (spacing, mut passed) = (set.iter().map(|alike| alike.count).sum::<f64>() / most as f64, 0.0);
    let weigh = |alike: &Alike| {
        let before = f64::round(passed / spacing);
        passed += alike.count;
        f64::round(passed / spacing) - before
    };
    let weights: Vec<f64> = ordered.iter().copied().map(weigh).collect();
    ordered.into_iter().zip(weights).filter(|(_, weight)| *weight > 0.0).collect()
}
