//! The cuts of times and choices that are made through other columns, as a column of outliers makes them.
//!
//! Such a column does not say where it cuts. That is inferred from the responses that it keeps and leaves out.

use std::collections::HashMap;

use psyforge_formats::{Clause, Column, Condition};
use psyforge_runtime::Result;

use super::Observation;
use super::reader::Reader;
use super::selection::{Selection, reads};
use super::window::GroupTrials;
use crate::{Problem, quantile, refuse};

/// A column is taken to cut the responses only if it keeps this many trials, and leaves out this many distinct times.
const LEAST_KEPT: usize = 20;
const LEAST_LEFT_OUT: usize = 3;
/// The times that it leaves out must also begin close to the kept ones: within the span of this many outermost kept times.
const EDGE_TRIALS: usize = 10;
/// The chance with which a column that has nothing to do with the times may be taken to cut them.
const RISK: f64 = 1e-6;
/// The slowest times end at an edge if their scaled gaps are less than this share of the others'. In a tail they are alike.
const SHARPNESS: f64 = 0.15;
/// A column trims the tails if it leaves out this many trials, of which this share lie outside these quantiles of the rest.
const LEAST_TRIMMED: usize = 20;
const SHARE_IN_TAILS: f64 = 0.9;
const BODY: [f64; 2] = [0.1, 2.0 / 3.0];

/// What is left of a group's responses.
pub(crate) struct Remainder {
    /// The times that are kept.
    pub range: (f64, f64),
    /// Whether some trial without a response is left out for that.
    pub drops_silence: bool,
    /// Whether each condition keeps just one choice, as when errors are left out.
    pub has_one_choice: bool,
}

impl GroupTrials<'_> {
    /// Narrows a stated range of times by what other columns cut.
    pub(crate) fn remainder(
        &self,
        range: (f64, f64),
        observations: &[Observation],
        warnings: &mut Vec<String>,
    ) -> Result<Remainder> {
        let GroupTrials { reader, selection, .. } = self;
        let has_silence =
            |outcomes: &[Observation]| outcomes.iter().any(|&outcome| reader.is_silent(outcome));
        let mut by_others = vec![false; self.table.rows()];
        selection.left_out.iter().flat_map(|(_, rows)| rows).for_each(|&row| by_others[row] = true);
        let masked = self.rows.iter().filter(|&&row| selection.is_masked[row] && !by_others[row]);
        let drops_silence = has_silence(&self.outcomes(selection.cut.iter().chain(masked).copied()).1);
        let mut remainder = Remainder { range, drops_silence, has_one_choice: false };

        let kept = sorted_times(observations);
        let (fastest, slowest) = (kept.first().unwrap_or(&0.0), kept.last().unwrap_or(&0.0));
        let count_among =
            |times: &[f64]| times.iter().filter(|time| (fastest..=slowest).contains(time)).count();
        let mut parts: Vec<_> = (selection.left_out.iter())
            .map(|(columns, rows)| (columns, self.outcomes(rows.iter().copied())))
            .map(|(columns, (rows, outcomes))| (columns, sorted_times(&outcomes), rows, outcomes))
            .collect();
        // The plainest explanation of an edge comes first.
        parts.sort_by_cached_key(|(_, times, ..)| count_among(times));
        for (columns, left_out, rows, outcomes) in parts {
            let (before, among) = (remainder.range, count_among(&left_out));
            let is_explained =
                among > 0 && self.limits().chain([before.1]).any(|limit| is_beside(&kept, limit));
            let (low, high) = if is_explained { (None, None) } else { edges(&kept, &left_out) };
            remainder.range = (low.unwrap_or(0.0).max(before.0), high.unwrap_or(f64::INFINITY).min(before.1));
            let (cuts_times, cuts_choices) =
                (remainder.range != before, self.keeps_one_choice(observations, &rows, &outcomes)?);
            if cuts_times {
                let (low, high) = remainder.range;
                warnings.push(format!(
                    "`{columns}` leaves out all times outside {low} to {high} s, so the likelihood is renormalised to the rest"
                ));
            }
            warnings.extend(cuts_choices.then(|| {
                format!("`{columns}` keeps only one choice in each condition, so the likelihood is that given the choice")
            }));
            if among >= LEAST_LEFT_OUT && self.trimmers.contains(columns) {
                return refuse(format!(
                    "`{columns}` leaves out fast or slow responses, but at no one limit, which biases a fit; state each limit \
                     as a mask, such as `block == 1 and rt > 2`, or set `window` to `ignore` to fit without a correction"
                ));
            }
            remainder.has_one_choice |= cuts_choices;
            remainder.drops_silence |= has_silence(&outcomes)
                && (cuts_times || cuts_choices || among == 0 && !has_silence(observations));
        }
        Ok(remainder)
    }

    /// The times, in seconds, at which the deadline and the conditions on the time end the responses.
    fn limits(&self) -> impl Iterator<Item = f64> {
        let clauses = self.selection.filters.iter().chain(&self.selection.masks).flat_map(Condition::clauses);
        let limits =
            clauses.filter(|clause| reads(self.table, clause, &self.problem.rt)).filter_map(Clause::limit);
        limits.map(|(limit, _)| limit / self.reader.per_second).chain(self.deadline)
    }

    /// The rows, among those given, that belong to the group and can be read; and what happened in each.
    fn outcomes(&self, rows: impl Iterator<Item = usize>) -> (Vec<usize>, Vec<Observation>) {
        let read = |row: usize| Some((row, self.reader.read(row, self.deadline).ok()?));
        rows.filter(|&row| (self.is_member)(row)).filter_map(read).unzip()
    }

    /// Whether the kept trials of each condition share a choice, and those that are left out of it have others.
    fn keeps_one_choice(
        &self,
        kept: &[Observation],
        rows: &[usize],
        left_out: &[Observation],
    ) -> Result<bool> {
        let covariates = self.problem.covariates(self.table)?;
        let response = |(&row, observation): (&usize, &Observation)| match *observation {
            Observation::Response { choice, .. } => {
                Some((covariates.iter().map(|column| column.text(row)).collect::<Vec<_>>(), choice))
            }
            _ => None,
        };
        let mut choices = HashMap::new();
        let mut responses = self.rows.iter().zip(kept).filter_map(response);
        if kept.len() < LEAST_KEPT
            || !responses.all(|(condition, choice)| *choices.entry(condition).or_insert(choice) == choice)
        {
            return Ok(false);
        }
        let differs = |(condition, choice)| Some(*choices.get(&condition)? != choice);
        let differences: Vec<bool> =
            rows.iter().zip(left_out).filter_map(response).filter_map(differs).collect();
        Ok(differences.len() >= LEAST_LEFT_OUT && !differences.contains(&false))
    }
}

/// The times below and above which all are left out, if that is no chance. Both lists are sorted.
fn edges(kept: &[f64], left_out: &[f64]) -> (Option<f64>, Option<f64>) {
    if kept.len() < LEAST_KEPT || left_out.chunk_by(|a, b| a == b).count() < LEAST_LEFT_OUT {
        return (None, None);
    }
    let (fastest, slowest) = (kept[0], kept[kept.len() - 1]);
    let (faster, rest) = left_out.split_at(left_out.partition_point(|time| *time < fastest));
    let (among, slower) = rest.split_at(rest.partition_point(|time| *time <= slowest));
    // GroupTrials may be left out for other reasons too, and then some of those happen to be the outermost.
    let share = among.len() as f64 / (among.len() + kept.len()) as f64;
    let is_no_chance = |outer: &[f64]| share.powi(outer.len() as i32) < RISK;
    let low =
        faster.last().filter(|&time| is_no_chance(faster) && fastest - time <= kept[EDGE_TRIALS] - fastest);
    let high = slower.first().filter(|&&time| is_no_chance(slower) && is_beside(kept, time));
    // A slower condition or participant also goes on where the kept times end, but those then fade out.
    match among.is_empty() || high.is_some() && ends_at_an_edge(kept) {
        true => (low.map(|&time| roundest(time, fastest)), high.map(|&time| roundest(slowest, time))),
        false => (None, None),
    }
}

/// Whether a time is about that at which some sorted times end.
fn is_beside(times: &[f64], time: f64) -> bool {
    let outermost = &times[times.len().saturating_sub(EDGE_TRIALS + 1)..];
    outermost.first().zip(outermost.last()).is_some_and(|(first, last)| (time - last).abs() <= last - first)
}

/// In an exponential tail, the gaps between sorted times are alike once each is multiplied by its rank from the end.
fn ends_at_an_edge(times: &[f64]) -> bool {
    let gaps = (1..).zip(times.windows(2).rev()).map(|(rank, pair)| f64::from(rank) * (pair[1] - pair[0]));
    let gaps: Vec<f64> = gaps.take((times.len() / 2).max(2 * EDGE_TRIALS)).collect();
    let (outer, inner) = gaps.split_at(EDGE_TRIALS);
    let mean = |gaps: &[f64]| gaps.iter().sum::<f64>() / gaps.len() as f64;
    mean(outer) < SHARPNESS * mean(inner)
}

/// The columns that leave out scattered trials from the tails of the times, in the table as a whole.
pub(crate) fn trimmers(
    problem: &Problem,
    covariates: &[Column],
    reader: &Reader,
    selection: &Selection,
) -> Vec<String> {
    let times_in = |rows: &mut dyn Iterator<Item = usize>| {
        sorted_times(&rows.filter_map(|row| reader.read(row, problem.deadline).ok()).collect::<Vec<_>>())
    };
    let candidates = selection.left_out.iter().filter(|(_, rows)| {
        rows.len() >= LEAST_TRIMMED && 2 * rows.chunk_by(|a, b| a + 1 == *b).count() > rows.len()
    });
    let is_covariate = |name: &str| covariates.iter().any(|own| own.name().eq_ignore_ascii_case(name));
    let trims = |(columns, rows): &&(String, Vec<usize>)| {
        let kept = times_in(&mut selection.rows.iter().copied().filter(|&row| !selection.is_masked[row]));
        let [fastest, low, high, slowest] = [0.0, BODY[0], BODY[1], 1.0].map(|share| quantile(&kept, share));
        let mut among = times_in(&mut rows.iter().copied());
        among.retain(|time| (fastest..=slowest).contains(time));
        let in_tails = among.iter().filter(|time| !(low..=high).contains(time)).count();
        let is_trim = in_tails >= LEAST_TRIMMED && in_tails as f64 >= SHARE_IN_TAILS * among.len() as f64;
        is_trim && 4 * among.len() < kept.len() && !is_covariate(columns)
    };
    candidates.filter(trims).map(|(columns, _)| columns.clone()).collect()
}

fn sorted_times(observations: &[Observation]) -> Vec<f64> {
    let mut times: Vec<f64> = observations.iter().filter_map(|observation| observation.time()).collect();
    times.sort_by(f64::total_cmp);
    times
}

/// The number with the fewest decimals from `low` to `high`, which is the likeliest to have been the limit.
fn roundest(low: f64, high: f64) -> f64 {
    let rounded = (0..9)
        .map(|decimals| 10_f64.powi(decimals))
        .map(|scale| (low.midpoint(high) * scale).round() / scale);
    rounded.into_iter().find(|number| (low..=high).contains(number)).unwrap_or(low.midpoint(high))
}
