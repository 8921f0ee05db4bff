//! Shares, means and quantiles of responses, taken in the same way from the data and from the model.

use crate::likelihood::{Outcomes, Responses, Slice};
use crate::{Likelihood, Observation, moments, quantile};

/// An observed quantile needs at least this many responses on its nearer side, counting fractions.
const LEAST_BEYOND_QUANTILE: f64 = 0.99;
/// The model has no mean time if the grid of times holds less than this share of its responses.
const LEAST_COVERED: f64 = 0.9;

/// A number, with its standard error if it was observed. NaN means that there are too few responses for it.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    pub value: f64,
    pub error: f64,
}

const UNKNOWN: Measure = Measure { value: f64::NAN, error: f64::NAN };

impl Measure {
    /// A weighted sum of two independent measures.
    pub(super) fn combined(self, other: Measure, [own, others]: [f64; 2]) -> Measure {
        Measure {
            value: own * self.value + others * other.value,
            error: (own * self.error).hypot(others * other.error),
        }
    }
}

/// One set of trials in each group: what was observed, and what the model predicts.
pub(super) struct Cell(pub Vec<[Responses; 2]>);

/// A measure of the data and of the model, averaged over the groups whose data has it.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub data: f64,
    /// The standard error over groups or, with one group, over its trials.
    pub error: f64,
    pub model: f64,
}

pub(super) fn mark<const N: usize>(cells: [&Cell; N], measure: impl Fn([&Responses; N]) -> Measure) -> Mark {
    let both = |group: usize| [0, 1].map(|side| measure(cells.map(|cell| &cell.0[group][side])));
    // Where the data has nothing to compare, the model's few responses are mostly lapses.
    let known: Vec<[Measure; 2]> =
        (0..cells[0].0.len()).map(both).filter(|[data, _]| !data.value.is_nan()).collect();
    let [(data, spread), (model, _)] =
        [0, 1].map(|side| moments(&known.iter().map(|both| both[side].value).collect::<Vec<_>>()));
    let error = if let [[only, _]] = known[..] { only.error } else { spread / (known.len() as f64).sqrt() };
    Mark { data, error, model }
}

/// Which responses a measure is of: those of one outcome, or all.
pub(super) type Wanted = Option<usize>;

fn part(shares: &[f64], wanted: Wanted) -> f64 {
    wanted.map_or_else(|| shares.iter().sum(), |outcome| shares[outcome])
}

impl Responses {
    pub(super) fn observed(likelihood: &Likelihood, trials: &[usize], outcomes: &Outcomes) -> Responses {
        let (mut counts, mut timed, mut slices) =
            (vec![0.0; outcomes.count], vec![0.0; outcomes.count], Vec::new());
        let total = trials.len() as f64;
        for &trial in trials {
            let Observation::Response { choice, time } = likelihood.observations()[trial] else { continue };
            let outcome = outcomes.of(trial, choice);
            counts[outcome] += 1.0;
            if let Some(time) = time {
                timed[outcome] += 1.0;
                let shares = (0..outcomes.count).map(|own| f64::from(own == outcome) / total).collect();
                slices.push(Slice { from: time, to: time, shares });
            }
        }
        slices.sort_by(|a, b| a.from.total_cmp(&b.from));
        counts.iter_mut().chain(&mut timed).for_each(|count| *count /= total);
        Responses { observed: Some(trials.len()), shares: counts, timed, slices }
    }

    /// A share of the trials that make up `of_all` of this set.
    fn proportion(&self, value: f64, of_all: f64) -> Measure {
        let trials = of_all * self.observed.map_or(f64::NAN, |trials| trials as f64);
        Measure { value, error: (value * (1.0 - value) / (trials - 1.0)).abs().sqrt() }
    }

    pub(super) fn share(&self, outcome: usize) -> Measure {
        self.proportion(self.shares[outcome], 1.0)
    }

    pub(super) fn omissions(&self) -> Measure {
        self.proportion(1.0 - part(&self.shares, None), 1.0)
    }

    /// The times of the observed responses.
    fn times(&self, wanted: Wanted) -> Vec<f64> {
        self.slices.iter().filter(|slice| part(&slice.shares, wanted) > 0.0).map(|slice| slice.from).collect()
    }

    pub(super) fn mean_time(&self, wanted: Wanted) -> Measure {
        if self.observed.is_some() {
            let times = self.times(wanted);
            let (value, spread) = moments(&times);
            return Measure { value, error: spread / (times.len() as f64).sqrt() };
        }
        let shares =
            || self.slices.iter().map(|slice| (part(&slice.shares, wanted), slice.from.midpoint(slice.to)));
        let covered: f64 = shares().map(|(share, _)| share).sum();
        match covered >= LEAST_COVERED * part(&self.timed, wanted) {
            true => Measure {
                value: shares().map(|(share, time)| share * time).sum::<f64>() / covered,
                ..UNKNOWN
            },
            false => UNKNOWN,
        }
    }

    /// The time by which a share of the wanted responses have come.
    pub(super) fn quantile(&self, wanted: Wanted, share: f64) -> Measure {
        if self.observed.is_some() {
            let times = self.times(wanted);
            let count = times.len() as f64;
            // The share of responses below a true quantile is binomial.
            let reach = (share * (1.0 - share) / count).sqrt();
            let [low, value, high] =
                [-reach, 0.0, reach].map(|shift| quantile(&times, (share + shift).clamp(0.0, 1.0)));
            let is_enough = count * share.min(1.0 - share) >= LEAST_BEYOND_QUANTILE;
            return if is_enough { Measure { value, error: (high - low) / 2.0 } } else { UNKNOWN };
        }
        let mut left = share * part(&self.timed, wanted);
        for Slice { from, to, shares } in &self.slices {
            let own = part(shares, wanted);
            if own > 0.0 && own >= left {
                return Measure { value: from + (to - from) * left / own, ..UNKNOWN };
            }
            left -= own;
        }
        UNKNOWN
    }

    /// Of the responses between two quantiles of all times: their mean time, and the share that have an outcome.
    pub(super) fn between(&self, low: f64, high: f64, outcome: usize) -> [Measure; 2] {
        let timed = part(&self.timed, None);
        let (mut before, mut taken, mut time, mut with_outcome) = (0.0, 0.0, 0.0, 0.0);
        for Slice { from, to, shares } in &self.slices {
            let own = part(shares, None);
            let [first, last] = [low, high].map(|end| ((end * timed - before) / own).clamp(0.0, 1.0));
            if own > 0.0 {
                taken += (last - first) * own;
                time += (last - first) * own * (from + (to - from) * first.midpoint(last));
                with_outcome += (last - first) * shares[outcome];
            }
            before += own;
        }
        let is_enough =
            self.observed.is_none() || self.slices.len() as f64 * (high - low) >= LEAST_BEYOND_QUANTILE;
        match is_enough && taken >= LEAST_COVERED * (high - low) * timed {
            true => {
                [Measure { value: time / taken, ..UNKNOWN }, self.proportion(with_outcome / taken, taken)]
            }
            false => [UNKNOWN; 2],
        }
    }

    /// The mean density of an outcome from one time up to another.
    pub(super) fn density(&self, outcome: usize, start: f64, end: f64) -> Measure {
        let within = |&Slice { from, to, ref shares }: &Slice| match to > from {
            true => shares[outcome] * (to.min(end) - from.max(start)).max(0.0) / (to - from),
            false => shares[outcome] * f64::from(from >= start),
        };
        let slices = &self.slices[self.slices.partition_point(|slice| slice.to < start)..];
        let share: f64 = slices.iter().take_while(|slice| slice.from < end).map(within).sum();
        if self.shares[outcome].is_nan() {
            UNKNOWN
        } else {
            Measure { value: share / (end - start), ..UNKNOWN }
        }
    }
}
