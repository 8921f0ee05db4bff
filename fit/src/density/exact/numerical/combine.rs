//! The kernel that makes a row's tables from its three grids, by Richardson's extrapolation, and gives their error.

use psyforge_builtins::Maths;
use psyforge_ir::passes::Derivatives;
use psyforge_ir::{Access, Buffer, Builder, Program, Type, Value};
use psyforge_runtime::launch::buffer::NUDGES;

use super::super::process::Description;
use super::super::real::{Real, count_to};
use super::table::{self, Header};
use super::{LEAST_STEPS, buffer};

/// A task is where the passages of each grid lie, from the coarsest; the number of the table; the steps of the middle
/// grid, which are the table's nodes; and the horizon.
pub(super) const TASK: usize = 6;
/// A step in which less than this passes counts as having this much.
const LEAST_CHANCE: f64 = 1e-290;
/// A log density falls by at most this much from one node to the next, so that interpolation cannot swing wildly.
const STEEPEST_FALL: f64 = 30.0;
/// Logs that differ by much more than this between two grids are too far from their limit to be extrapolated.
const MOST_DIFFERENCE: f64 = 2.0;
/// The grids follow the rising flank from where a unit of log time holds this share of the passages, at the first level.
const FAINTEST_SHARE: f64 = 3e-2;
/// The error is relative to the chance of a passage before the horizon, which counts as at least this.
const LEAST_TOTAL: f64 = 1e-3;
/// A smaller chance of no passage at all is rounding.
const LEAST_NEVER: f64 = 1e-5;

/// One grid's passages at one bound.
#[derive(Clone, Copy)]
struct Passages<'a> {
    m: Maths<'a>,
    buffer: Buffer,
    first: Value,
    /// Its steps within one step of the coarsest grid.
    fineness: u32,
}

impl<'a> Passages<'a> {
    fn in_step(self, step: Value) -> Real<'a> {
        Real::new(self.m, self.m.load(self.buffer, Type::F64, self.m.add(self.first, step)))
    }

    /// What passes within one step of the coarsest grid.
    fn in_coarse_step(self, step: Value) -> Real<'a> {
        let first = self.m.mul(step, self.fineness);
        (1..self.fineness)
            .fold(self.in_step(first), |sum, ahead| sum + self.in_step(self.m.add(first, ahead)))
    }

    /// The log of what passes at a node in the length of one of the middle grid's steps, from the steps on both sides.
    fn log_at(self, node: Value) -> Real<'a> {
        let (m, steps) = (self.m, self.fineness / 2);
        let [before, after] =
            [1, 0].map(|back| self.in_step(m.sub(m.mul(node, steps), back)).max(LEAST_CHANCE).log());
        (before + after) / 2.0 + libm::log(steps.into())
    }
}

/// The limit of two results whose errors go as the square of the step, of which the second has half the step.
fn extrapolate<'a>(coarse: Real<'a>, fine: Real<'a>) -> Real<'a> {
    fine + (fine - coarse) / 3.0
}

pub(in super::super) fn write(description: &Description) -> (Program, Derivatives) {
    let b = Builder::new("extrapolation");
    let m = Maths::new(&b, Type::F64, false);
    let [nudges, tasks, passages] =
        [NUDGES, buffer::TASKS, buffer::PASSAGES].map(|name| b.buffer(name, Access::Read, 0));
    let [tables, errors] = [buffer::TABLES, buffer::ERRORS].map(|name| b.buffer(name, Access::Write, 0));
    let buffers = [passages, tables].map(|buffer| (buffer, description.of_evidence)).into();
    let task = |index: usize| Real::new(m, b.load(tasks, Type::F64, b.add(b.mul(b.item(), TASK), index)));
    let (zero, size, horizon, power) = (Real::new(m, 0.0), task(4), task(5), table::power(description));
    let (nodes, coarse_steps) = (size.to_count(), b.shr(size.to_count(), 1));
    let [error, before_horizon, ever] = [zero; 3].map(Real::variable);
    let start_of = |side: Value| b.mul(b.add(b.mul(task(3).to_count(), 2), side), table::LEN);

    b.for_each(2, |side| {
        let grids = [0, 1, 2].map(|grid| {
            let first = b.add(task(grid).to_count(), b.mul(side, b.add(b.shl(coarse_steps, grid), 1)));
            Passages { m, buffer: passages, first, fineness: 1 << grid }
        });
        let [total, early, latest] = [zero; 3].map(Real::variable);
        let with_error = |[coarse, middle, fine]: [Real<'_>; 3]| {
            let [rough, best] =
                [extrapolate(coarse, middle), extrapolate(middle, fine)].map(|x| zero.with(x));
            error.add((best - rough).abs());
            best
        };
        // The chances before the first node that is interpolated at, and after the last.
        let least_first = b.shr(nodes, 3);
        let first_steps = [zero; 3].map(Real::variable);
        count_to(m, coarse_steps, false, |step| {
            let (passed, is_early) =
                (grids.map(|grid| grid.in_coarse_step(step)), b.lt(b.mul(step, 2), least_first));
            // Only the sum of the first steps is used, so only its error counts.
            (0..3).for_each(|grid| first_steps[grid].add(passed[grid].if_else(is_early, 0.0)));
            latest.set(with_error(passed.map(|passed| zero.if_else(is_early, passed))));
            total.add(latest.get());
        });
        early.set(with_error(first_steps.map(|sum| sum.get())));
        let (total, later) = (
            total.get() + early.get(),
            with_error(grids.map(|grid| grid.in_step(b.mul(coarse_steps, grid.fineness)))),
        );
        before_horizon.add(total);
        ever.add(total + later);

        let faintest = FAINTEST_SHARE * total / (size / (2 * LEAST_STEPS) as f64).square();
        let (first, previous) = (b.local("first", b.sub(nodes, 5)), zero.with(f64::NEG_INFINITY).variable());
        count_to(m, b.sub(nodes, 1), false, |index| {
            let (node, [_, middle, fine]) = (b.add(index, 1), grids);
            let (finest, count) = (fine.log_at(node), Real::of_count(m, node));
            let difference = finest - middle.log_at(node);
            let log = finest + difference / 3.0 / (1.0 + (difference / MOST_DIFFERENCE).square().square());
            previous.set(log.max(previous.get() - STEEPEST_FALL));
            // A step of the middle grid lasts `3 time / node`.
            let time = table::time_at(count / size, horizon);
            let entry = previous.get() + (count / 3.0).log() + (power - 1.0) * time.log();
            b.store(tables, b.add(start_of(side), b.add(node, table::HEADER)), entry.value);
            let is_followed =
                b.and(b.ge(node, least_first), (fine.in_step(b.mul(node, 2)) * count).gt(1.5 * faintest));
            b.update(first, |first| b.select(is_followed, b.min(first, node), first));
        });
        let first = Real::of_count(m, if description.has_beta_start() { least_first } else { b.get(first) });
        let header = [
            (Header::Nodes, size),
            (Header::Horizon, horizon),
            (Header::First, first),
            (Header::Early, early.get()),
            (Header::Beyond, later + latest.get()),
        ];
        header
            .into_iter()
            .for_each(|(field, number)| b.store(tables, b.add(start_of(side), field as u32), number.value));
    });
    let never = 1.0 - ever.get();
    b.store(
        tables,
        b.add(start_of(0u32.into()), Header::Never as u32),
        never.if_else(never.gt(LEAST_NEVER), 0.0).value,
    );
    b.store(errors, b.item(), (error.get() / before_horizon.get().max(LEAST_TOTAL)).value);
    (b.finish(), Derivatives { nudges, buffers })
}
