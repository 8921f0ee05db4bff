//! Adds a normal non-decision time to the decision times of a block's trials.
//!
//! Each trial needs an integral over decision times, and trials with similar response times need the same ones. So they
//! share the nodes, at which the decision's density is costly, and differ only in the normal weight of each node.

use psyforge_builtins::Maths;
use psyforge_ir::{Array, Type, Value};

use super::kernel::MOST_TRIALS;
use super::law::{NORMAL_REACH, Responses};
use super::quadrature::{Integrand, is_rough};
use super::real::{Real, count_to};

/// Trials share their nodes if their times lie at most this many standard deviations apart, on average.
const MOST_SPACING: f64 = 4.0;
/// Nor do they share them if the mean is within this many standard deviations of 0, where each trial's weights end abruptly.
const LEAST_MEAN: f64 = 5.5;
/// A panel must be accurate for a trial once it comes within this many standard deviations of where that trial's integrand is large.
const NEAR: f64 = 3.0;
/// The loops over trials skip them in runs of this many.
const RUN: u32 = 4;

/// The integrals of some trials. The variable is the non-decision time of the slowest, in standard deviations from the mean.
struct Shared<'a, 'r> {
    responses: &'r Responses<'a, 'r>,
    m: Maths<'a>,
    count: Value,
    /// How far each trial's own non-decision time lies below the variable.
    leads: Array,
    /// The variable at which the decision time is 0.
    latest: Real<'a>,
    sums: [Array; 2],
    totals: Array,
}

/// Gives `visit` the density at each of `count` response times, which come in rising order.
pub(super) fn each_density<'a: 'r, 'r>(
    responses: &'r Responses<'a, 'r>,
    count: Value,
    time: impl Fn(Value) -> Real<'a>,
    visit: impl FnOnce(Real<'a>),
) {
    let (delay, m) = (responses.delay, responses.delay.mean.m);
    let span = (time(m.sub(count, 1)) - time(0u32.into())) / delay.scale();
    let is_shared =
        m.and(span.lt(MOST_SPACING * Real::of_count(m, count)), delay.mean.gt(LEAST_MEAN * delay.scale()));
    let (together, done) = (m.select(is_shared, count, 1), m.local("done", 0u32));
    let [leads, fine, coarse, totals] =
        ["leads", "fine", "coarse", "totals"].map(|name| m.array(name, Type::F64, MOST_TRIALS as u32));
    m.repeat_long(|| {
        let time = |trial: Value| time(m.add(m.get(done), m.min(trial, m.sub(together, 1))));
        let slowest = time(together);
        let latest = (slowest - delay.mean) / delay.scale();
        let shared = Shared { responses, m, count: together, leads, latest, sums: [fine, coarse], totals };
        shared.for_trials(|trial| {
            m.store(leads, trial, ((slowest - time(trial)) / delay.scale()).value);
            m.store(totals, trial, m.number(0.0));
        });
        // A response far faster than the mean non-decision time is explained by the far tail.
        let (least, most) = (latest.min(0.0) - NORMAL_REACH, shared.load(leads, 0u32.into()) + NORMAL_REACH);
        responses.rules.integrate(responses.stretch_of_delays(slowest, least, most), &shared);
        count_to(m, together, false, |trial| {
            visit(responses.with_clipped(time(trial), shared.load(totals, trial)))
        });
        m.update(done, |done| m.add(done, together));
        m.lt_signed(m.get(done), count)
    });
}

impl<'a> Shared<'a, '_> {
    fn load(&self, array: Array, trial: Value) -> Real<'a> {
        Real::new(self.m, self.m.load(array, Type::F64, trial))
    }

    /// The loops have a fixed length, so that all lanes are at the same index. The last run repeats the slowest trial.
    fn for_trials(&self, body: impl FnOnce(Value)) {
        let m = self.m;
        m.for_each(MOST_TRIALS as u32 / RUN, |run| {
            let first = m.mul(run, RUN);
            m.when(m.lt(first, self.count), || m.for_each(RUN, |index| body(m.add(first, index))));
        });
    }
}

impl<'a> Integrand<'a> for Shared<'a, '_> {
    fn open(&self) {
        self.for_trials(|trial| {
            self.sums.into_iter().for_each(|sums| self.m.store(sums, trial, self.m.number(0.0)))
        });
    }

    fn add(&self, x: Real<'a>, time: Real<'a>, weights: [Real<'a>; 2]) {
        let density = self.responses.of_decision(time);
        let weighted = weights.map(|weight| weight * density);
        self.for_trials(|trial| {
            let normal = (x - self.load(self.leads, trial)).normal_density();
            for (sums, weighted) in self.sums.into_iter().zip(weighted) {
                self.m.store(sums, trial, normal.fma(weighted, self.load(sums, trial)).value);
            }
        });
    }

    fn is_rough(&self, width: Real<'a>, end: Real<'a>) -> Value {
        let (m, found) = (self.m, self.m.local("rough", false));
        self.for_trials(|trial| {
            let is_near = end.gt(self.latest.min(self.load(self.leads, trial)) - NEAR);
            let sums = self.sums.map(|sums| self.load(sums, trial));
            m.update(found, |found| {
                m.or(found, m.and(is_near, is_rough(sums, width, self.load(self.totals, trial), 0.0)))
            });
        });
        m.get(found)
    }

    fn accept_if(&self, condition: Value, width: Real<'a>) {
        self.for_trials(|trial| {
            let before = self.load(self.totals, trial);
            let total = self.load(self.sums[0], trial).fma(width, before).if_else(condition, before);
            self.m.store(self.totals, trial, total.value);
        });
    }
}
