//! Answers the queries about one outcome, from the simulations of each pool of neighbouring rows.
//!
//! A pool starts as all rows. If its surface leaves a pattern in the counts, it gets more knots or a higher degree, and
//! failing that it is halved. So rows share their simulations only as far as those show that they may.

use super::GROUPS;
use super::polynomial::Polynomial;
use super::pool::Pool;
use super::responses::{OMITTED, Responses, UNLISTED};
use super::tree::{Node, Tree};
use crate::density::{Choices, Query};

const MOST_TERMS: usize = 15;
/// Fewer anchors than this are not pooled, since there is little to gain and too little to test.
const LEAST_POOLED: usize = 6;
/// A choice with fewer responses than this borrows the axis of all choices.
const LEAST_FOR_AXIS: usize = 100;

/// One query.
#[derive(Clone, Copy)]
pub(super) struct Asked {
    /// The position of its row in the tree's order.
    pub position: usize,
    /// Its place among the answers.
    pub index: usize,
    /// Its time, if it asks for a density.
    pub time: f64,
}

#[derive(Clone, Default)]
pub(super) struct Answer {
    pub value: f64,
    /// The mean square of the error of its log that the groups do not show.
    pub doubt: f64,
    /// If the error is measured, how far each group of the estimates moves its log.
    pub shifts: Vec<f64>,
}

impl Answer {
    /// Mixes in a share of another answer. Until [`finish`](Self::finish), the shifts are weighted by the values.
    fn add(&mut self, share: f64, other: &Answer) {
        self.value += share * other.value;
        self.doubt += share * other.doubt;
        self.shifts.resize(self.shifts.len().max(other.shifts.len()), 0.0);
        self.shifts
            .iter_mut()
            .zip(&other.shifts)
            .for_each(|(sum, shift)| *sum += share * other.value * shift);
    }

    fn finish(mut self) -> Answer {
        self.shifts.iter_mut().for_each(|shift| *shift /= self.value.max(f64::MIN_POSITIVE));
        self
    }
}

/// The simulations of one point.
pub(super) struct Simulations {
    pub tree: Tree,
    pub responses: Responses,
    /// For each of the tree's anchors, its row among the responses.
    pub places: Vec<usize>,
}

/// The work on one outcome at one point.
pub(super) struct Task<'a> {
    pub simulations: &'a Simulations,
    pub choices: &'a Choices,
    /// A query that names the outcome. If it asks for a density, its time does not matter.
    pub outcome: Query,
    /// Later responses are too far from every query to matter.
    pub latest: f64,
    pub measures_error: bool,
}

/// The simulated responses of a pool that have some outcome.
#[derive(Default)]
pub(super) struct Hits {
    pub times: Vec<f32>,
    groups: Vec<u8>,
    /// For each anchor, the number of hits up to its last.
    pub ends: Vec<usize>,
    /// A time as the model gave it, before it was spread over its step.
    pub on_step: f64,
}

impl Hits {
    pub(super) fn each(&self, mut visit: impl FnMut(usize, f32, usize)) {
        let mut start = 0;
        for (anchor, &end) in self.ends.iter().enumerate() {
            (start..end).for_each(|hit| visit(anchor, self.times[hit], self.groups[hit].into()));
            start = end;
        }
    }
}

impl Task<'_> {
    /// Answers queries, which are sorted by position. Each answer comes with the index of its query.
    pub(super) fn answer(&self, asked: &[Asked]) -> Vec<(usize, Answer)> {
        let (tree, mut answers) = (&self.simulations.tree, vec![Answer::default(); asked.len()]);
        // Each node that is still to be tried, with its share of the answers of its rows.
        let mut open: Vec<(usize, f64)> =
            if tree.pools { vec![(0, 1.0)] } else { asked.iter().map(|each| (each.position, 1.0)).collect() };
        open.dedup();
        while let Some((node, share)) = open.pop() {
            let node = &tree.nodes[node];
            let before = |position: usize| asked.partition_point(|each| each.position < position);
            let own = before(node.positions.start)..before(node.positions.end);
            let mut open_queries = Open { asked: &asked[own.clone()], answers: &mut answers[own], share };
            if !open_queries.asked.is_empty() {
                self.try_pool(node, &mut open_queries);
                let share = open_queries.share;
                open.extend(
                    node.halves.into_iter().flatten().filter(|_| share > 0.0).map(|half| (half, share)),
                );
            }
        }
        asked.iter().map(|each| each.index).zip(answers.into_iter().map(Answer::finish)).collect()
    }

    /// Answers from a node's rows as one pool, as far as they make one.
    fn try_pool(&self, node: &Node, open: &mut Open) {
        let tree = &self.simulations.tree;
        let anchors = tree.anchors_of(node).len();
        let is_all_simulated = anchors == node.positions.len();
        if is_all_simulated && (2..LEAST_POOLED).contains(&anchors) {
            return;
        }
        // Rows that are not simulated need the polynomial even if few anchors are left to test it.
        let most_terms = MOST_TERMS.min(if is_all_simulated { anchors / 2 } else { anchors }).max(1);
        let Some(polynomial) = Polynomial::linear(tree, node, most_terms) else { return };
        let pool = Pool { task: self, node, most_terms, polynomial };
        let is_timely = |time: f32| time > 0.0 && f64::from(time) < self.latest;
        match self.outcome {
            Query::Density { choice, .. } => {
                let hits = self.hits(node, |outcome, time| usize::from(outcome) == choice && is_timely(time));
                let others = (hits.times.len() < LEAST_FOR_AXIS)
                    .then(|| self.hits(node, |outcome, time| outcome < UNLISTED && is_timely(time)));
                match others.as_ref().unwrap_or(&hits) {
                    all if all.times.is_empty() => open.share = 0.0,
                    all => pool.densities(&hits, all, open),
                }
            }
            Query::Chosen { choice, segment } => {
                let segment_of = |time: f32| {
                    self.choices.cuts.iter().filter(|cut| f64::from(time) > cut.threshold()).count()
                };
                pool.chances(
                    &self.hits(node, |outcome, time| {
                        usize::from(outcome) == choice && segment_of(time) == segment
                    }),
                    open,
                )
            }
            Query::Omitted => pool.chances(&self.hits(node, |outcome, _| outcome == OMITTED), open),
            Query::Unlisted => pool.chances(&self.hits(node, |outcome, _| outcome == UNLISTED), open),
        }
    }

    fn hits(&self, node: &Node, is_hit: impl Fn(u16, f32) -> bool) -> Hits {
        let (Simulations { tree, responses, places }, mut hits) = (self.simulations, Hits::default());
        for place in &places[tree.anchors_of(node)] {
            for index in place * responses.estimates..(place + 1) * responses.estimates {
                if is_hit(responses.outcomes[index], responses.times[index]) {
                    if hits.times.is_empty() {
                        hits.on_step = responses.times[index].into();
                    }
                    hits.times.push(responses.spread_time(index) as f32);
                    hits.groups.push((index % GROUPS) as u8);
                }
            }
            hits.ends.push(hits.times.len());
        }
        hits
    }
}

/// The queries about a node's rows.
pub(super) struct Open<'a> {
    asked: &'a [Asked],
    answers: &'a mut [Answer],
    /// The share of their answers that is still to be given.
    share: f64,
}

impl Open<'_> {
    /// Gives some part of the open share, and says whether any is left.
    pub(super) fn give(&mut self, part: f64, answer: impl Fn(&Asked) -> Answer) -> bool {
        if part > 0.0 {
            self.answers
                .iter_mut()
                .zip(self.asked)
                .for_each(|(sum, asked)| sum.add(part * self.share, &answer(asked)));
        }
        self.share *= 1.0 - part;
        self.share > 0.0
    }
}
