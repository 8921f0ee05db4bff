//! The kernels that answer a likelihood's questions about a process: one for densities, and one for chances.
//!
//! An item is a *block*: one question, or some trials with the same row and choice, whose log-likelihoods it adds up.

use psyforge_builtins::Maths;
use psyforge_core::graph::{Method, ProcessKind};
use psyforge_ir::passes::{Derivatives, Directions};
use psyforge_ir::{Access, Builder, Program, Type, Value};

use super::diffusion::Diffusion;
use super::law::{Law, Responses};
use super::numerical::Tabulated;
use super::process::{Description, Place, Process, Source};
use super::quadrature::Rules;
use super::race::Race;
use super::real::Real;
use super::{Form, Model};
use crate::density::Direction;

/// The names of these kernels' own buffers.
pub(super) mod buffer {
    /// A [`Launch`](super::Launch).
    pub const LAUNCH: &str = "blocks_launch";
    /// A [`Block`](super::Block) for each block.
    pub const BLOCKS: &str = "blocks";
    /// As `f64`, for each block: the density of a lapse and then its times, or the two times between which a chance lies.
    pub const TIMES: &str = "times";
    /// As `f64`, the shares of lapses at each point.
    pub const LAPSES: &str = "lapses";
    /// The [rules](super::super::quadrature::RULES) of quadrature.
    pub const RULES: &str = "rules";
    /// An `f64` for each item, with its derivatives.
    pub const SUMS: &str = "block_sums";
    /// An `i32` for each item: its impossible trials, plus [`TROUBLE`](super::TROUBLE) times the number of any trouble.
    pub const TALLIES: &str = "block_tallies";
}

/// The most trials in a block. It fixes the order of additions, so it must not depend on the device.
pub(super) const MOST_TRIALS: usize = 32;
/// A trial with a lower likelihood is impossible. Its derivatives would overflow.
const LEAST_LIKELIHOOD: f64 = 1e-300;
/// A walk is too coarse for a diffusion to stand for it if one step's noise or drift covers more than this share of the
/// way to a bound.
const COARSEST_STEP: f64 = 0.2;

/// The unit of a block that asks for the chance that no choice is ever made.
pub(super) const NO_UNIT: u32 = u32::MAX;
/// The lapse of a block that asks one question, and gets its answer and not a log.
pub(super) const NO_LAPSE: u32 = u32::MAX;
/// More than the trials of any block.
pub(super) const TROUBLE: u32 = 1 << 16;

/// What can be wrong with a process. The numbers are those in the tallies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trouble {
    CoarseSteps = 1,
    NotFinite,
    NoNoise,
    StartOutside,
}

impl Trouble {
    pub(super) fn of_tally(tally: u32) -> Option<Trouble> {
        let all = [Trouble::CoarseSteps, Trouble::NotFinite, Trouble::NoNoise, Trouble::StartOutside];
        all.into_iter().find(|&trouble| trouble as u32 == tally / TROUBLE)
    }

    /// What is wrong, as the rest of a sentence about the mechanism.
    pub(super) fn complaint(self) -> &'static str {
        match self {
            Trouble::CoarseSteps => {
                "takes steps that are too coarse for a diffusion to stand for it closely; pass `density=\"simulated\"`"
            }
            Trouble::NotFinite => "has a drift or a bound that is NaN or infinite",
            Trouble::NoNoise => "has no noise, or no spread of its drift, so its times have no density",
            Trouble::StartOutside => "can start at or beyond its bound",
        }
    }
}

/// What a block asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Density,
    Chance,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub row: u32,
    /// The model's code of the choice, or [`NO_UNIT`].
    pub unit: u32,
    /// Where its numbers start in [`buffer::TIMES`], and how many follow the first.
    pub first: u32,
    pub count: u32,
    /// Which of a point's shares of lapses its trials have, or [`NO_LAPSE`].
    pub lapse: u32,
}

impl Block {
    pub(super) fn words(&self) -> [u32; 5] {
        [self.row, self.unit, self.first, self.count, self.lapse]
    }
}

/// What one launch works on. Its items are consecutive blocks, by point and estimate.
#[derive(Clone, Copy, Debug)]
pub(super) struct Launch {
    pub first_block: usize,
    pub blocks: usize,
    /// The first point, counted within the group that the model's kernel has just simulated.
    pub first_point: usize,
    pub estimates: usize,
    /// The rows of the experiment, and the shares of lapses at each point.
    pub rows: usize,
    pub lapses: usize,
    /// The rows that have a numerical table at each of this launch's points.
    pub first_tabulated: usize,
    pub tabulated: usize,
}

impl Launch {
    pub(super) fn words(self) -> [u32; 8] {
        let Launch { first_block, blocks, first_point, estimates, rows, lapses, first_tabulated, tabulated } =
            self;
        [first_block, blocks, first_point, estimates, rows, lapses, first_tabulated, tabulated]
            .map(|word| word as u32)
    }
}

/// Writes a kernel, and says how to differentiate it. The last direction is that of the share of lapses, if it is free.
pub(super) fn write(model: &Model, kind: Kind, calls: usize) -> (Program, Derivatives) {
    let (b, description) = (Builder::new("exact density"), &model.description);
    let m = Maths::new(&b, Type::F64, false);
    let source = Source::declare(m, description, calls);
    let launch = b.buffer(buffer::LAUNCH, Access::Read, 32);
    let [blocks, times, lapses, rules] = [buffer::BLOCKS, buffer::TIMES, buffer::LAPSES, buffer::RULES]
        .map(|name| b.buffer(name, Access::Read, 0));
    let [sums, tallies] = [buffer::SUMS, buffer::TALLIES].map(|name| b.buffer(name, Access::Write, 0));
    let directions = Direction::count(&description.directions);
    let all: Directions = (0..directions + usize::from(model.has_free_lapse)).collect();
    let mut derivatives = Derivatives { nudges: source.nudges, buffers: vec![source.records(), (sums, all)] };

    let [first_block, block_count, first_point, estimates, rows, lapse_count, first_tabulated, tabulated] =
        std::array::from_fn(|word| b.load(launch, Type::I32, word));
    let (simulation, block) = b.div_rem(b.item(), block_count);
    let (ahead, estimate) =
        if model.is_noisy { b.div_rem(simulation, estimates) } else { (simulation, 0u32.into()) };
    let record = b.mul(b.add(first_block, block), 5);
    let [row, unit, first, count, lapse] =
        std::array::from_fn(|word| b.load(blocks, Type::I32, b.add(record, word)));
    let point = b.add(first_point, ahead);
    let place = b.add(b.mul(point, rows), row);
    let place = Place { row: place, simulation: b.add(b.mul(place, estimates), estimate) };
    let process = source.process(place, None, None);

    let (rules, is_upper) = (Rules(rules), b.eq(unit, 1));
    let law: Box<dyn Law> = match model.form {
        Form::Diffusion => Box::new(Diffusion::new(&process.unit(0u32.into()), is_upper, rules)),
        Form::Race => {
            let has_positive_drifts = description.process.has_positive_drifts;
            Box::new(Race { process: &process, winner: unit, has_positive_drifts, rules })
        }
        Form::Numerical => {
            let table = b.add(b.mul(ahead, tabulated), b.sub(row, first_tabulated));
            let law = Tabulated::new(&source, place, table, is_upper);
            derivatives.buffers.push((law.tables, description.of_evidence));
            Box::new(law)
        }
    };
    let responses = Responses { law: &*law, delay: process.delay, rules };
    let number = |index: Value| Real::new(m, b.load(times, Type::F64, b.add(first, index)));
    let (total, impossible) = (Real::new(m, 0.0).variable(), b.local("impossible", 0u32));
    let add_densities = || {
        let is_sum = b.ne(lapse, NO_LAPSE);
        let share = Real::new(m, b.load(lapses, Type::F64, b.add(b.mul(point, lapse_count), lapse)));
        let share =
            if model.has_free_lapse { source.nudged(share, directions) } else { share }.if_else(is_sum, 0.0);
        let (kept, guessed) = (1.0 - share, share * number(0u32.into()));
        responses.each_density(
            count,
            |trial| number(b.add(trial, 1)),
            |density| {
                let likelihood = density.fma(kept, guessed);
                let is_possible = b.and(likelihood.gt(LEAST_LIKELIHOOD), likelihood.lt(f64::INFINITY));
                total.add(likelihood.log().if_else(is_sum, likelihood).if_else(is_possible, 0.0));
                b.update(impossible, |count| {
                    b.add(count, b.convert(b.and(is_sum, b.not(is_possible)), Type::I32))
                });
            },
        );
    };
    let add_chance = || {
        b.branch(
            b.eq(unit, NO_UNIT),
            || law.never().into_iter().for_each(|chance| total.set(chance.max(0.0))),
            || total.set(responses.chance(number(0u32.into()), number(1u32.into())).max(0.0)),
        )
    };
    let trouble = trouble(description, &process);
    b.when(b.le(trouble, Trouble::CoarseSteps as u32), || match kind {
        Kind::Density => add_densities(),
        Kind::Chance => add_chance(),
    });
    b.store(sums, b.item(), total.get().value);
    b.store(tallies, b.item(), b.add(b.mul(trouble, TROUBLE), b.get(impossible)));
    drop(law);
    (b.finish(), derivatives)
}

/// The number of the worst trouble that a process has at time 0, or 0.
pub(super) fn trouble(description: &Description, process: &Process) -> Value {
    let (m, worst) = (process.m, process.m.local("trouble", 0u32));
    let unless = |is_fine: Value, trouble: Trouble| {
        m.update(worst, |worst| m.max(worst, m.select(is_fine, 0, trouble as u32)))
    };
    m.for_each(process.units as u32, |index| {
        let unit = process.unit(index);
        let overshoot =
            process.walk.map_or(unit.bound.with(0.0), |[deviation, _]| Method::OVERSHOOT * deviation);
        let (room, spread) = match description.process.kind {
            ProcessKind::Diffusion if description.has_beta_start() => (unit.bound, unit.bound.with(0.0)),
            ProcessKind::Diffusion => (unit.bound - overshoot - unit.start.abs(), unit.start_spread / 2.0),
            ProcessKind::Race | ProcessKind::Ballistic => (unit.bound - unit.start, unit.start_spread),
        };
        let is_ballistic = description.process.kind == ProcessKind::Ballistic;
        unless(m.or(m.is_nan(room.value), m.and(room.gt(0.0), room.ge(spread))), Trouble::StartOutside);
        unless(if is_ballistic { unit.drift_sd } else { unit.noise }.gt(0.0), Trouble::NoNoise);
        unless(m.is_finite(room.value), Trouble::NotFinite);
        if let Some([deviation, step]) = process.walk {
            unless(deviation.max(unit.drift.abs() * step).le(COARSEST_STEP * room), Trouble::CoarseSteps);
        }
    });
    m.get(worst)
}
