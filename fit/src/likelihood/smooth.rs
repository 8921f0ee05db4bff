//! Scores a likelihood whose density has derivatives, and chains those to the coordinates of a point.
//!
//! The density adds up the trials that have a response time by itself, on the device. What is left for the host is one
//! term for each row and choice, and the chances: those of omissions, of choices without a time, and of windows.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use psyforge_runtime::Result;
use psyforge_runtime::trials::Batch;

use super::cells::{Extended, Source};
use super::design::Design;
use super::scorer::{Event, Scorer};
use super::{Likelihood, Score};
use crate::density::{Direction, Query, Summation, Summer, Sums, Term};

/// A score, and its derivative with respect to each coordinate if those were asked for.
pub(super) type Sloped = (Score, Vec<f64>);

/// The scored trials of one sample, as terms of a density.
pub(super) struct Smooth {
    summer: Box<dyn Summer>,
    /// Each term's row. The sums of trials come first.
    rows: Vec<usize>,
    /// For each sum of trials, which of `lapses` it has.
    pooled: Vec<usize>,
    chances: Vec<Chance>,
    /// The distinct sources of the share of lapses.
    lapses: Vec<Source>,
    directions: usize,
    passes: Vec<Pass>,
    least_chance: f64,
}

/// The log of an event's chance, which some trials add or, for a window, take away.
struct Chance {
    /// The terms that add up to the model's chance.
    terms: Range<usize>,
    of_lapse: f64,
    lapse: usize,
    /// The number of trials. It is negative for a window.
    weight: f64,
}

/// One launch with derivatives. More than one is needed if a direction serves several coordinates within one sequence.
struct Pass {
    /// For each row, the seed of each seeded parameter.
    seeds: Vec<f64>,
    /// For each row and direction, the coordinate whose derivative that gives.
    coordinates: Vec<Option<u32>>,
}

impl Smooth {
    pub(super) fn new(
        likelihood: &Likelihood,
        scorer: &Scorer,
        directions: &[Option<Direction>],
    ) -> Result<Smooth> {
        let design = scorer.design(likelihood);
        let (mut lapses, mut pools, mut events) =
            (IndexMap::new(), IndexMap::<_, Vec<f64>>::new(), IndexMap::new());
        for scored in scorer.trials.iter().filter(|scored| scored.weight > 0.0) {
            let source = design.lapses[scored.trial];
            let lapse = lapses.insert_full(source.bits(), source).0;
            let mut count = |event: &Event, weight: f64| {
                let key = (event.queries.clone(), event.of_lapse.to_bits(), lapse, weight < 0.0);
                *events.entry(key).or_insert(0.0) += weight;
            };
            match scorer.queries[scored.observed.queries.clone()] {
                // Without choices, a density is a sum over all of the model's, which a block cannot take the log of.
                [(row, Query::Density { choice, time, .. })] if likelihood.problem.choice.is_some() => {
                    let pool =
                        pools.entry((row, choice, lapse, scored.observed.of_lapse.to_bits())).or_default();
                    pool.extend(std::iter::repeat_n(time, scored.weight as usize));
                }
                _ => count(&scored.observed, scored.weight),
            }
            scored.kept.iter().for_each(|kept| count(kept, -scored.weight));
        }
        pools.sort_keys();
        pools.values_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let pooled = pools.keys().map(|&(_, _, lapse, _)| lapse).collect();
        let of_pool = |((row, choice, lapse, of_lapse), times)| {
            (row, Term::Trials { choice, times, lapse, of_lapse: f64::from_bits(of_lapse) })
        };
        let (mut terms, mut chances): (Vec<_>, Vec<_>) =
            (pools.into_iter().map(of_pool).collect(), Vec::new());
        for ((queries, of_lapse, lapse, _), weight) in events {
            let first = terms.len();
            terms.extend(scorer.queries[queries].iter().map(|&(row, query)| (row, Term::Answer(query))));
            chances.push(Chance {
                terms: first..terms.len(),
                of_lapse: f64::from_bits(of_lapse),
                lapse,
                weight,
            });
        }
        Ok(Smooth {
            summer: likelihood.density.prepare_sums(
                &design.experiment,
                &likelihood.choices_of(design),
                &terms,
            )?,
            rows: terms.iter().map(|(row, _)| *row).collect(),
            pooled,
            chances,
            lapses: lapses.into_values().collect(),
            directions: Direction::count(directions),
            passes: passes(design, directions),
            least_chance: scorer.least_chance,
        })
    }

    /// Roughly the numbers that one point takes in memory.
    pub(super) fn numbers_per_point(&self) -> usize {
        self.rows.len() * (2 + self.directions)
    }

    /// The score at each point that is not flagged, and what the modeller should know.
    pub(super) fn score(
        &self,
        design: &Design,
        points: &[Vec<f64>],
        wants_slopes: bool,
    ) -> Result<(Vec<Option<Sloped>>, Vec<String>)> {
        let points = &design.extend(points);
        let batch = Batch { points: points.len(), values: &design.values(points), estimates: 1, seed: 0 };
        let lapses: Vec<f64> =
            points.iter().flat_map(|point| self.lapses.iter().map(|lapse| lapse.at(point))).collect();
        let start = |point: &Extended| {
            let has_shares = self.lapses.iter().all(|lapse| (0.0..=1.0).contains(&lapse.at(point)));
            has_shares.then(|| ([0.0; 2], vec![0.0; if wants_slopes { design.cells.len() } else { 0 }]))
        };
        let (mut scores, mut warnings): (Vec<_>, _) = (points.iter().map(start).collect(), Vec::new());
        for (number, pass) in self.passes.iter().enumerate().take(if wants_slopes { usize::MAX } else { 1 }) {
            let sums;
            let seeds = wants_slopes.then_some(&pass.seeds[..]);
            (sums, warnings) = self.summer.sum(Summation { batch, lapses: &lapses, seeds })?;
            for ((score, sums), point) in scores.iter_mut().zip(sums).zip(points) {
                *score = sums.ok().zip(score.take()).map(|(sums, (_, mut slopes))| {
                    (self.add_up(&sums, point, (pass, number == 0), &mut slopes), slopes)
                });
            }
        }
        for (score, point) in scores.iter_mut().zip(points).filter(|_| wants_slopes) {
            score.iter_mut().for_each(|(_, slopes)| design.cells.pull_back(point, slopes));
        }
        Ok((scores, warnings))
    }

    /// Gives the score, and adds one pass's part of the slopes, unless that list is empty.
    fn add_up(
        &self,
        sums: &Sums,
        point: &Extended,
        (pass, is_first): (&Pass, bool),
        slopes: &mut [f64],
    ) -> Score {
        let (width, wants_slopes) = (sums.numbers.len() / self.rows.len(), !slopes.is_empty());
        let numbers = |term: usize| &sums.numbers[term * width..][..width];
        let chain = |slopes: &mut [f64], term: usize, factor: f64| {
            let coordinates = &pass.coordinates[self.rows[term] * self.directions..][..self.directions];
            for (coordinate, slope) in coordinates.iter().zip(&numbers(term)[1..]) {
                coordinate.iter().for_each(|&coordinate| slopes[coordinate as usize] += factor * slope);
            }
        };
        let of_lapse = |lapse: usize| self.lapses[lapse].coordinate().filter(|_| wants_slopes && is_first);
        let [mut total, mut impossible] = [0.0, sums.impossible];
        for (term, &lapse) in self.pooled.iter().enumerate() {
            total += numbers(term)[0];
            chain(slopes, term, 1.0);
            of_lapse(lapse).into_iter().for_each(|coordinate| slopes[coordinate] += numbers(term)[width - 1]);
        }
        for event in &self.chances {
            let (share, of_model) = (
                self.lapses[event.lapse].at(point),
                event.terms.clone().map(|term| numbers(term)[0]).sum::<f64>(),
            );
            let chance = (1.0 - share) * of_model + share * event.of_lapse;
            if event.weight < 0.0 && chance < self.least_chance {
                total += event.weight * libm::log(self.least_chance);
            } else if chance > 0.0 {
                total += event.weight * libm::log(chance);
                event
                    .terms
                    .clone()
                    .for_each(|term| chain(slopes, term, event.weight * (1.0 - share) / chance));
                let slope = event.weight * (event.of_lapse - of_model) / chance;
                of_lapse(event.lapse).into_iter().for_each(|coordinate| slopes[coordinate] += slope);
            } else {
                impossible += event.weight;
            }
        }
        [total, impossible]
    }
}

/// Plans the launches that give the derivative with respect to every coordinate.
fn passes(design: &Design, directions: &[Option<Direction>]) -> Vec<Pass> {
    let (rows, count) = (design.experiment.rows(), Direction::count(directions));
    let of_kind = |is_seeded: bool| {
        let all = directions.iter().enumerate().filter_map(|(place, direction)| Some((place, (*direction)?)));
        all.filter(|(_, direction)| direction.is_seeded == is_seeded)
            .map(|(place, own)| (place, own.index))
            .collect::<Vec<_>>()
    };
    let (seeded, coordinate) =
        (of_kind(true), |row: usize, place: usize| design.source(row, place).coordinate());
    let empty = || Pass { seeds: vec![0.0; rows * seeded.len()], coordinates: vec![None; rows * count] };
    let mut passes = vec![empty()];
    for (place, direction) in of_kind(false) {
        (0..rows).for_each(|row| {
            passes[0].coordinates[row * count + direction] = coordinate(row, place).map(|own| own as u32)
        });
    }
    let starts = design.experiment.starts();
    for (&first, &end) in starts.iter().zip(starts[1..].iter().chain([&rows])) {
        let mut taken = vec![0; count];
        for (column, &(place, direction)) in seeded.iter().enumerate() {
            for own in (first..end).filter_map(|row| coordinate(row, place)).collect::<IndexSet<_>>() {
                if taken[direction] == passes.len() {
                    passes.push(empty());
                }
                let pass = &mut passes[taken[direction]];
                taken[direction] += 1;
                for row in first..end {
                    pass.seeds[row * seeded.len() + column] = f64::from(coordinate(row, place) == Some(own));
                    pass.coordinates[row * count + direction] = Some(own as u32);
                }
            }
        }
    }
    passes
}
