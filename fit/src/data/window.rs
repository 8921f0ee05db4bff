//! Which responses a trial could have had, and still have been scored.
//!
//! Dropping trials for their time or their choice changes what the data is a sample of. So each trial's likelihood is
//! divided by the chance of a response that would have been kept.

use indexmap::IndexSet;
use psyforge_formats::{Clause, Condition, Table};
use psyforge_runtime::Result;

use super::Observation;
use super::implied_cuts::Remainder;
use super::reader::Reader;
use super::selection::{Selection, reads, reads_response};
use crate::Problem;
use crate::density::Cut;

/// The responses that would have been kept in a trial.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub(crate) struct Kept {
    /// By choice, and then by segment of time.
    pub responses: Vec<Vec<bool>>,
    /// Whether a trial without a timed response would have been kept.
    pub silence: bool,
}

/// What would have been kept in each trial.
#[derive(Clone, Debug, Default)]
pub(crate) struct Window {
    /// The times, in order, between which the segments lie.
    pub cuts: Vec<Cut>,
    /// The distinct patterns of what is kept.
    kinds: Vec<Kept>,
    /// For each trial, the index of its pattern, or none if every response would have been kept.
    of_trials: Vec<Option<usize>>,
}

/// One group's trials, from which its window is worked out.
pub(crate) struct GroupTrials<'a> {
    pub problem: &'a Problem,
    pub table: &'a Table,
    pub reader: &'a Reader<'a>,
    pub selection: &'a Selection,
    /// The table's row of each trial.
    pub rows: &'a [usize],
    /// Whether a row of the table belongs to the group.
    pub is_member: &'a dyn Fn(usize) -> bool,
    /// The columns that trim the tails of the whole table's times.
    pub trimmers: &'a [String],
    /// The latest of their deadlines.
    pub deadline: Option<f64>,
}

impl Window {
    /// If some trials without a response were dropped, it masks the others, and the likelihood is that given a response.
    pub(crate) fn new(
        trials: &GroupTrials,
        observations: &mut [Observation],
        warnings: &mut Vec<String>,
    ) -> Result<Window> {
        let GroupTrials { problem, table, reader, selection, .. } = *trials;
        if problem.ignores_window() {
            return Ok(Window::default());
        }
        let range = problem
            .stated_window()
            .map_or((0.0, f64::INFINITY), |(low, high)| (low, high.unwrap_or(f64::INFINITY)));
        trials.check_range(range, observations)?;
        let Remainder { range, drops_silence, has_one_choice } =
            trials.remainder(range, observations, warnings)?;
        let filters =
            || selection.filters.iter().flat_map(Condition::clauses).filter(|clause| trials.selects(clause));
        let masks: Vec<&Condition> = selection
            .masks
            .iter()
            .filter(|mask| mask.clauses().iter().any(|clause| reads_response(problem, table, clause)))
            .collect();

        let is_filtered = filters().next().is_some() || problem.stated_window().is_some();
        let has_silence = observations.iter().any(|&observation| reader.is_silent(observation));
        let is_cut_short = trials.deadline.is_some_and(|deadline| range.1 < deadline);
        let keeps_silence = !drops_silence && !is_cut_short && (has_silence || !is_filtered);
        let silent =
            observations.iter_mut().filter(|observation| !keeps_silence && reader.is_silent(**observation));
        silent.for_each(|observation| *observation = Observation::Masked);
        // Without a deadline, a trial without a response is never scored, and is no outcome unless a window says so.
        let has_outcome = trials.deadline.is_some() || reader.no_go.is_some();
        let is_whole = |kept: &Kept| {
            kept.responses.iter().flatten().all(|is_kept| *is_kept)
                && (kept.silence || !has_outcome && problem.stated_window().is_none())
        };

        let cuts = trials.cuts(range, filters().chain(masks.iter().flat_map(|mask| mask.clauses())));
        let kept = |active: &[&Condition], only: Option<usize>| {
            let is_kept = |choice: usize, time: f64| {
                let holds = |clause: &Clause| trials.holds_for(clause, choice, time);
                let masks = |mask: &&Condition| mask.clauses().iter().all(holds);
                only.is_none_or(|only| only == choice)
                    && range.0 <= time
                    && time <= range.1
                    && filters().all(holds)
                    && !active.iter().any(masks)
            };
            let of_choice = |choice: usize| {
                let times = middles(&cuts);
                times
                    .map(
                        |time| {
                            if Some(choice) == reader.no_go { keeps_silence } else { is_kept(choice, time) }
                        },
                    )
                    .collect()
            };
            Kept {
                responses: (0..reader.choices.len()).map(of_choice).collect(),
                silence: keeps_silence && has_outcome,
            }
        };
        let mut patterns = IndexSet::new();
        let only = observations.iter().map(|observation| match *observation {
            Observation::Response { choice, .. } if has_one_choice => Some(choice),
            _ => None,
        });
        let of_trials = trials.active(&masks)?.into_iter().zip(only);
        let indices: Vec<usize> = of_trials.map(|pattern| patterns.insert_full(pattern).0).collect();
        let kinds = patterns
            .iter()
            .map(|(active, only)| kept(&active.iter().map(|&mask| masks[mask]).collect::<Vec<_>>(), *only));
        let kinds: Vec<Kept> = kinds.collect();
        Ok(match kinds.iter().all(is_whole) {
            true => Window::default(),
            false => {
                let of_trials = indices
                    .into_iter()
                    .map(|index| Some(index).filter(|&index| !is_whole(&kinds[index])))
                    .collect();
                Window { cuts, kinds, of_trials }
            }
        })
    }

    /// Whether anything would have been kept in every trial.
    pub(crate) fn is_whole(&self) -> bool {
        self.kinds.is_empty()
    }

    /// What would have been kept in a trial, with a number that tells it from the rest; unless anything would have.
    pub(crate) fn kept(&self, trial: usize) -> Option<(usize, &Kept)> {
        self.of_trials.get(trial).copied().flatten().map(|index| (index, &self.kinds[index]))
    }

    /// Whether a trial would have been kept with this outcome.
    pub(crate) fn keeps(&self, trial: usize, observation: Observation) -> bool {
        self.kept(trial).is_none_or(|(_, kept)| match observation {
            Observation::Response { choice, time } => {
                let before = self.cuts.iter().filter(|cut| time.is_some_and(|time| time > cut.threshold()));
                kept.responses[choice][before.count()]
            }
            _ => kept.silence,
        })
    }

    /// The outcomes of all trials, with those masked that would not have been kept.
    pub(crate) fn mask(&self, observations: &[Observation]) -> Vec<Observation> {
        let mask = |(trial, &seen): (usize, &Observation)| {
            if self.keeps(trial, seen) { seen } else { Observation::Masked }
        };
        observations.iter().enumerate().map(mask).collect()
    }

    /// The whole window, in a form that can be hashed.
    pub(crate) fn contents(&self) -> impl serde::Serialize {
        let cuts: Vec<_> = self.cuts.iter().map(|cut| (cut.time, cut.closes_segment)).collect();
        (cuts, &self.kinds, &self.of_trials)
    }
}

/// A time within each segment.
fn middles(cuts: &[Cut]) -> impl Iterator<Item = f64> {
    let starts = [0.0].into_iter().chain(cuts.iter().map(|cut| cut.time));
    starts
        .enumerate()
        .map(|(index, start)| cuts.get(index).map_or(start + 1.0, |end| start.midpoint(end.time)))
}

impl GroupTrials<'_> {
    /// Whether a filter's comparison keeps only some choices or some stretch of times, or may drop the misses.
    fn selects(&self, clause: &Clause) -> bool {
        // No stretch of times equals a number, so only `!=` says something of one.
        let is_listing = reads(self.table, clause, &self.problem.rt) && clause.limit().is_none();
        reads_response(self.problem, self.table, clause)
            && (!is_listing || self.holds_for(clause, 0, std::f64::consts::E))
    }

    /// Whether a comparison would hold for a response. A comparison of any other column is taken to hold.
    fn holds_for(&self, clause: &Clause, choice: usize, time: f64) -> bool {
        if reads(self.table, clause, &self.problem.rt) {
            clause.holds_for(&(time * self.reader.per_second).to_string())
        } else {
            !reads(self.table, clause, &self.problem.choice)
                || clause.holds_for(&self.reader.choices[choice].0)
        }
    }

    /// For each trial, the masks whose comparisons of other columns than the responses' all hold.
    fn active(&self, masks: &[&Condition]) -> Result<Vec<Vec<usize>>> {
        let mut active = vec![(0..masks.len()).collect::<Vec<_>>(); self.rows.len()];
        for (index, mask) in masks.iter().enumerate() {
            for clause in
                mask.clauses().iter().filter(|clause| !reads_response(self.problem, self.table, clause))
            {
                let verdicts = active.iter_mut().zip(clause.test(self.table, self.rows)?);
                verdicts
                    .filter(|(_, verdict)| *verdict != Ok(Some(true)))
                    .for_each(|(active, _)| active.retain(|own| *own != index));
            }
        }
        Ok(active)
    }

    fn cuts<'c>(&self, (low, high): (f64, f64), clauses: impl Iterator<Item = &'c Clause>) -> Vec<Cut> {
        let limits =
            clauses.filter(|clause| reads(self.table, clause, &self.problem.rt)).filter_map(Clause::limit);
        let limits = limits.map(|(limit, closes_segment)| (limit / self.reader.per_second, closes_segment));
        let cuts = limits
            .chain([(low, false), (high, true)])
            .map(|(time, closes_segment)| Cut { time, closes_segment });
        let mut cuts: Vec<Cut> =
            cuts.filter(|cut| cut.time > 0.0 && cut.time < self.deadline.unwrap_or(f64::INFINITY)).collect();
        cuts.sort_by(|a, b| a.time.total_cmp(&b.time));
        cuts.dedup_by_key(|cut| cut.time);
        cuts
    }

    fn check_range(&self, (low, high): (f64, f64), observations: &[Observation]) -> Result<()> {
        let [first, last] = [(low, false), (high, true)]
            .map(|(time, closes_segment)| Cut { time, closes_segment }.threshold());
        let is_outside =
            |observation: &Observation| observation.time().is_some_and(|time| time < first || time > last);
        let Some((trial, column)) = observations.iter().position(is_outside).zip(self.reader.rt) else {
            return Ok(());
        };
        let complaint =
            format!("is outside the window from {low} to {high} s; to cut the data here, use a filter");
        Err(column.refuse(self.rows[trial], complaint).into())
    }
}
