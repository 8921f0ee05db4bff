//! The kernel that integrates the Fokker-Planck equation on one grid.
//!
//! The evidence is measured in bounds, so that the bounds stay at -1 and 1 however they move. The chance at each node
//! flows to its neighbours by central differences. A step in time is implicit, and symmetric like Crank and Nicolson's, so
//! its error is a series in the square of the step, which extrapolation needs.

use std::f64::consts::{FRAC_PI_2, PI};

use psyforge_builtins::Maths;
use psyforge_core::graph::DecisionProcess;
use psyforge_ir::passes::Derivatives;
use psyforge_ir::{Access, Array, Buffer, Builder, Program, Type, Value};

use super::super::kernel::{Trouble, trouble};
use super::super::process::{Description, Place, Source, Unit};
use super::super::real::{Real, Variable, count_to};
use super::{LEAST_INTERVALS, MOST_INTERVALS, buffer};

/// A task is a place in the grid of parameters, the intervals, the steps to the horizon and in all, where the passages
/// go, and the horizon.
pub(super) const TASK: usize = 6;
/// After the horizon, time is also stretched by the exponential of this times `(s - 1)²`. That reaches 10,000 horizons at 1.5.
const TAIL_GROWTH: f64 = 32.0;
/// A bound counts as within this factor of its first height, so that one which falls to 0 forces a choice.
const BOUND_RANGE: f64 = 1e6;
/// A step in which less than this passes ends the solution, once most has passed.
const EXHAUSTED: f64 = 1e-150;
/// A spread of the drift is followed for so many standard deviations, with at most so many drifts on each side.
const DRIFT_REACH: f64 = 5.0;
const MOST_DRIFTS: f64 = 60.0;

/// The numbers that a grid of so many steps leaves.
pub(super) fn len(steps: usize) -> usize {
    2 * (steps + 1)
}

struct Grid<'a> {
    m: Maths<'a>,
    source: Source<'a>,
    place: Place,
    /// The process at time 0.
    first: Unit<'a>,
    intervals: Value,
    steps: Value,
    horizon: Real<'a>,
    passages: Buffer,
    offset: Value,
    /// The chance at each node, and the two results of eliminating the nodes below it.
    chances: Array,
    ratios: Array,
    partial: Array,
}

pub(in super::super) fn write(description: &Description, calls: usize) -> (Program, Derivatives) {
    let b = Builder::new("fokker-planck");
    let m = Maths::new(&b, Type::F64, false);
    let source = Source::declare(m, description, calls);
    let (tasks, passages) =
        (b.buffer(buffer::TASKS, Access::Read, 0), b.buffer(buffer::PASSAGES, Access::Write, 0));
    let derivatives = Derivatives {
        nudges: source.nudges,
        buffers: vec![source.records(), (passages, description.of_evidence)],
    };
    let task = |index: usize| Real::new(m, b.load(tasks, Type::F64, b.add(b.mul(b.item(), TASK), index)));
    let [place, intervals, steps, all_steps, offset] = std::array::from_fn(|index| task(index).to_count());
    let place = Place { row: place, simulation: place };
    let process = source.process(place, None, None);
    let [chances, ratios, partial] =
        ["chances", "ratios", "partial"].map(|name| b.array(name, Type::F64, MOST_INTERVALS as u32 + 1));
    let first = process.unit(0u32.into());
    let grid = Grid {
        m,
        source,
        place,
        first,
        intervals,
        steps,
        horizon: task(5),
        passages,
        offset,
        chances,
        ratios,
        partial,
    };

    count_to(m, b.mul(b.add(steps, 1), 2), false, |index| {
        b.store(passages, b.add(offset, index), m.number(0.0))
    });
    b.when(b.le(trouble(description, &process), Trouble::CoarseSteps as u32), || {
        if first.drift_sd.is_zero() {
            return grid.solve(all_steps, first.drift_sd, first.drift_sd.with(1.0));
        }
        // The trapezoid rule is exact to five digits with this spacing, even for the passages at the horizon.
        let spacing = 1.3 / ((first.drift_sd / first.noise).square() * grid.horizon + 1.7).sqrt();
        let each_side = (DRIFT_REACH / spacing + 1.0).floor().min(MOST_DRIFTS);
        count_to(m, each_side.fma(2.0, 1.0).to_count(), true, |index| {
            let z = (Real::of_count(m, index) - each_side) * spacing;
            grid.solve(all_steps, z * first.drift_sd, z.normal_density() * spacing);
        });
    });
    (b.finish(), derivatives)
}

impl<'a> Grid<'a> {
    fn number(&self, number: f64) -> Real<'a> {
        Real::new(self.m, number)
    }

    fn load(&self, array: Array, node: Value) -> Real<'a> {
        Real::new(self.m, self.m.load(array, Type::F64, node))
    }

    /// Runs `body` for each node above the lower bound, from the lowest or from the highest.
    ///
    /// The loops have a fixed length and skip the nodes that a grid lacks, so that all lanes are at the same index.
    fn for_nodes(&self, is_upwards: bool, body: impl FnOnce(Value)) {
        let m = self.m;
        m.for_each((MOST_INTERVALS / LEAST_INTERVALS) as u32, |run| {
            let skipped = m.mul(run, LEAST_INTERVALS);
            let highest =
                if is_upwards { m.add(skipped, LEAST_INTERVALS) } else { m.sub(MOST_INTERVALS, skipped) };
            m.when(m.le(highest, self.intervals), || {
                m.for_each(LEAST_INTERVALS as u32, |index| {
                    body(if is_upwards { m.add(m.add(skipped, index), 1) } else { m.sub(highest, index) })
                })
            });
        });
    }

    /// Adds to the chances of a passage at the lower and the upper bound in a step.
    fn record(&self, step: Value, passed: [Real<'a>; 2], weight: Real<'a>) {
        let m = self.m;
        for (side, passed) in passed.into_iter().enumerate() {
            let at = m.add(m.add(self.offset, m.mul(m.add(self.steps, 1), side)), m.min(step, self.steps));
            m.store(self.passages, at, passed.fma(weight, m.load(self.passages, Type::F64, at)).value);
        }
    }

    /// Solves the equation with something added to the drift, and adds its passages with a weight.
    fn solve(&self, all_steps: Value, shift: Real<'a>, weight: Real<'a>) {
        let m = self.m;
        let (total, at_once) = self.spread_start();
        let (weight, passed) = (weight / total, (at_once[0] + at_once[1]).variable());
        self.record(0u32.into(), at_once, weight);
        let (step, [time, bound]) =
            (m.local("step", 0u32), [self.number(0.0), self.first.bound].map(Real::variable));
        m.repeat_long(|| {
            let s = Real::of_count(m, m.add(m.get(step), 1)) / Real::of_count(m, self.steps);
            let end = self.horizon * s.square() * s * (TAIL_GROWTH * (s - 1.0).max(0.0).square()).exp();
            let height = self.source.process(self.place, Some(end), None).unit(0u32.into()).bound;
            // With the limits first, a NaN passes through.
            let height = (self.first.bound * BOUND_RANGE).min((self.first.bound / BOUND_RANGE).max(height));
            let [lower, upper] = self.advance([time.get(), end], [bound.get(), height], shift);
            self.record(m.get(step), [lower, upper], weight);
            passed.add(lower + upper);
            time.set(end);
            bound.set(height);
            m.update(step, |step| m.add(step, 1));
            let is_exhausted =
                m.and(passed.get().gt(0.999 * total), (lower.abs() + upper.abs()).lt(EXHAUSTED));
            m.and(m.lt(m.get(step), all_steps), m.not(is_exhausted))
        });
    }

    /// Shares the start out among the nodes. Gives its total weight, and how much of that passes each bound at once.
    fn spread_start(&self) -> (Real<'a>, [Real<'a>; 2]) {
        let (m, Unit { start, start_spread, bound, .. }) = (self.m, self.first);
        self.for_nodes(true, |node| m.store(self.chances, node, m.number(0.0)));
        let [total, lower, upper] = [self.number(0.0); 3].map(Real::variable);
        let points = if start_spread.is_zero() { 1u32.into() } else { m.mul(self.intervals, 2) };
        count_to(m, points, false, |point| {
            let share = (Real::of_count(m, point) + 0.5) / Real::of_count(m, points) - 0.5;
            let (position, weight) = match self.source.description.has_beta_start() {
                // In the angle whose sine the position is, the density has no pole for a shape above a half.
                true => {
                    let angle = 2.0 * share * (6.0 / start_spread.sqrt()).min(FRAC_PI_2);
                    (angle.sin(), (start_spread.fma(2.0, -1.0) * angle.cos().log()).exp())
                }
                false => (share.fma(start_spread, start) / bound, self.number(1.0)),
            };
            total.add(weight);
            self.deposit(position, weight, [lower, upper]);
        });
        (total.get(), [lower.get(), upper.get()])
    }

    /// Shares a weight among the four nearest nodes, so that its first three moments are right. A node beyond a bound
    /// counts as the negative of its mirror image.
    fn deposit(&self, position: Real<'a>, weight: Real<'a>, passed: [Variable<'a>; 2]) {
        let (m, intervals) = (self.m, Real::of_count(self.m, self.intervals));
        let at = (position + 1.0) * intervals / 2.0;
        let below = at.floor().min(intervals - 1.0).max(0.0);
        for (offset, share) in (-1..3).zip(cubic_weights(at - below)) {
            let (node, part) = (below + f64::from(offset), share * weight);
            let mirrored = node.abs().min(2.0 * intervals - node);
            let is_inside = m.and(mirrored.gt(0.0), mirrored.lt(intervals));
            let kept = part.if_else(m.eq(mirrored, node), -part).if_else(is_inside, 0.0);
            m.store(
                self.chances,
                mirrored.to_count(),
                (self.load(self.chances, mirrored.to_count()) + kept).value,
            );
            passed[0].add((part - kept).if_else(node.le(0.0), 0.0));
            passed[1].add((part - kept).if_else(node.ge(intervals), 0.0));
        }
    }

    /// Takes one step between two times and two heights of the bound. Gives what passes the lower bound and the upper.
    fn advance(
        &self,
        [begin, end]: [Real<'a>; 2],
        [before, after]: [Real<'a>; 2],
        shift: Real<'a>,
    ) -> [Real<'a>; 2] {
        let (m, duration, middle, bound) =
            (self.m, end - begin, (begin + end) / 2.0, (before * after).sqrt());
        let at = |position: Option<Real<'a>>| {
            self.source.process(self.place, Some(middle), position).unit(0u32.into())
        };
        let (centre, per_bound) = (at(None), 1.0 / bound);
        let (pull, push) =
            (centre.leak + (after / before).log() / duration, (centre.drift + shift) * per_bound);
        let depends_on_position = self.source.description.process.drift.base.reads(DecisionProcess::POSITION);
        let speed_at = |position: Real<'a>| {
            let push = if depends_on_position {
                (at(Some(position * bound)).drift + shift) * per_bound
            } else {
                push
            };
            (-pull).fma(position, push)
        };

        // The share of the step that is implicit. It is a half for a short step, and rises so that the slowest mode decays
        // about as it should in a long one. With a half, a bound that collapses would leave the chances swinging.
        let diffusion = (centre.noise * per_bound).square() / 2.0;
        let decay = duration * diffusion * (PI * PI / 4.0);
        let implicit = 0.5 + decay / decay.square().fma(4.0, 144.0).sqrt();
        let per_interval = Real::of_count(m, self.intervals) / 2.0;
        let (spreading, interval) =
            (implicit * duration * diffusion * per_interval.square(), 1.0 / per_interval);
        let (carrying, per_spreading) = (implicit * duration * per_interval / 2.0, 1.0 / spreading);
        // The shares that flow up and down across the face above a node. The last term keeps both positive under any drift.
        let flows = |node: Value| {
            let carried = carrying * speed_at((Real::of_count(m, node) + 0.5).fma(interval, -1.0));
            let spread = ((carried * per_spreading).square().square() * 0.125).fma(spreading, spreading);
            [spread + carried, spread - carried]
        };

        let lowest = flows(0u32.into());
        let [up, down, ratio, partial] =
            [lowest[0], lowest[1], self.number(0.0), self.number(0.0)].map(Real::variable);
        let leaving = self.number(0.0).variable();
        self.for_nodes(true, |node| {
            let ([next_up, next_down], is_inside) = (flows(node), m.lt(node, self.intervals));
            let pivot = 1.0 / (-up.get()).fma(ratio.get(), 1.0 + next_up + down.get());
            let solved =
                (up.get().fma(partial.get(), self.load(self.chances, node)) * pivot).if_else(is_inside, 0.0);
            leaving.set(up.get() * partial.get());
            ratio.set(next_down * pivot);
            partial.set(solved);
            m.store(self.ratios, node, ratio.get().value);
            m.store(self.partial, node, solved.value);
            up.set(next_up);
            down.set(next_down);
        });
        let (above, per_implicit) = (self.number(0.0).variable(), 1.0 / implicit);
        self.for_nodes(false, |node| {
            let (solved, old) = (
                self.load(self.ratios, node).fma(above.get(), self.load(self.partial, node)),
                self.load(self.chances, node),
            );
            m.store(self.chances, node, (solved - old).fma(per_implicit, old).value);
            above.set(solved);
        });
        [lowest[1] * above.get() * per_implicit, leaving.get() * per_implicit]
    }
}

/// Lagrange's weights of the nodes -1, 0, 1 and 2, at `x`.
pub(super) fn cubic_weights(x: Real) -> [Real; 4] {
    let [from_first, from_third, from_last] = [x + 1.0, x - 1.0, x - 2.0];
    let (inner, outer) = (x * from_third * (1.0 / 6.0), from_first * from_last * 0.5);
    [-inner * from_last, outer * from_third, -outer * x, inner * from_first]
}
