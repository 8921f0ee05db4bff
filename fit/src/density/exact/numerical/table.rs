//! Reads the density of a passage at one bound from its table.
//!
//! At short times, the density from a start at a distance `d` is close to `t^-power exp(-d² / (2 noise² t))`, whatever the
//! drift. Its log, less the log of that, is smooth, so that difference is what is interpolated. Times that are too short
//! for the grids take it from the passage through a straight bound, which is exact as the time goes to 0.

use std::f64::consts::TAU;

use psyforge_ir::{Access, Buffer, Type, Value};

use super::super::law::Law;
use super::super::process::{Description, Place, Source, Unit};
use super::super::real::Real;
use super::solve::cubic_weights;
use super::{MOST_NODES, buffer};

/// The first numbers of a table. For each node but the first, `log density + power × log time` follows.
#[derive(Clone, Copy)]
pub(super) enum Header {
    Nodes,
    Horizon,
    /// The first node from which the table is interpolated.
    First,
    /// The chance of a passage within the first eighth of the nodes, and after the last node but two.
    Early,
    Beyond,
    /// In the lower bound's table, the chance of no passage at either bound.
    Never,
}

pub(super) const HEADER: usize = 6;
pub(super) const LEN: usize = HEADER + MOST_NODES;
/// Interpolation may exceed the higher of the two nearest nodes by at most this much in the log.
const MOST_SWING: f64 = 0.5;

/// The power of time in the density at short times. A start that reaches the bound has no such limit.
pub(super) fn power(description: &Description) -> f64 {
    match (description.has_beta_start(), description.has_spread_start()) {
        (true, _) => 0.0,
        (false, true) => 0.5,
        (false, false) => 1.5,
    }
}

pub(super) fn time_at<'a>(s: Real<'a>, horizon: Real<'a>) -> Real<'a> {
    horizon * s.square() * s
}

pub(in super::super) struct Tabulated<'a, 's> {
    pub tables: Buffer,
    source: &'s Source<'a>,
    place: Place,
    /// The process at time 0, and 1 for the upper bound or -1 for the lower.
    first: Unit<'a>,
    side: Real<'a>,
    /// Where the lower bound's table starts, and where this bound's does.
    lower: Value,
    own: Value,
    power: f64,
    /// The distance `d` from the nearest start, and `d² / (2 noise²)` unless the start is beta-distributed.
    distance: Real<'a>,
    gap: Option<Real<'a>>,
    zero: Real<'a>,
}

impl<'a, 's> Tabulated<'a, 's> {
    pub(in super::super) fn new(source: &'s Source<'a>, place: Place, table: Value, is_upper: Value) -> Self {
        let (m, first) = (source.m, source.process(place, None, None).unit(0u32.into()));
        let side = Real::new(m, 1.0).if_else(is_upper, -1.0);
        let distance = first.bound - side * first.start - first.start_spread / 2.0;
        let lower = m.mul(table, 2 * LEN);
        Tabulated {
            tables: m.buffer(buffer::TABLES, Access::Read, 0),
            source,
            place,
            first,
            side,
            lower,
            own: m.add(lower, m.select(is_upper, LEN, 0)),
            power: power(source.description),
            distance,
            gap: (!source.description.has_beta_start()).then(|| (distance / first.noise).square() / 2.0),
            zero: distance.with(0.0),
        }
    }

    fn load(&self, start: Value, index: Value) -> Real<'a> {
        let m = self.zero.m;
        self.zero.with(m.load(self.tables, Type::F64, m.add(start, index)))
    }

    fn header(&self, field: Header) -> Real<'a> {
        self.load(self.own, (field as u32).into())
    }

    /// A field that is the same at every point near this one. Rounding it says so to the differentiation.
    fn count(&self, field: Header) -> Real<'a> {
        self.header(field).floor()
    }

    fn time_of(&self, node: Real<'a>) -> Real<'a> {
        time_at(node / self.count(Header::Nodes), self.header(Header::Horizon))
    }

    /// The smooth part of the log density at a node.
    fn smooth(&self, node: Real<'a>) -> Real<'a> {
        let entry = self.load(self.own, (node + HEADER).to_count());
        self.gap.map_or(entry, |gap| entry + gap / self.time_of(node))
    }

    /// The smooth part if the bound had moved in a straight line up to this time, under the drift of half way there.
    fn sketch(&self, time: Real<'a>) -> Real<'a> {
        let Tabulated { first, side, distance, .. } = *self;
        let variance = first.noise.square();
        let at = |time, position| self.source.process(self.place, Some(time), position).unit(0u32.into());
        let position = side * (first.bound - distance / 2.0);
        let midway = at(time / 2.0, Some(position));
        let closing = (first.bound - at(time, None).bound.max(0.0)) / time;
        let speed = side * (midway.drift - midway.leak * position) + closing;
        let tilt =
            speed * (distance - speed * time / 2.0) + (first.drift_sd * distance).square() / (2.0 * variance);
        let height = if first.start_spread.is_zero() {
            distance / first.noise
        } else {
            // The mean over the starts, with `1 - exp(-2x)` written so that it keeps its digits.
            let range = first.start_spread.max(1e-9);
            let rise = (range * (distance + range / 2.0) / (2.0 * variance * time)).tanh();
            first.noise / range * 2.0 * rise / (1.0 + rise)
        };
        tilt / variance + (height / TAU.sqrt()).log()
    }

    /// The smooth part before the first node that is interpolated from.
    fn before_first(&self, time: Real<'a>) -> Real<'a> {
        let first = self.count(Header::First);
        let (log, begin) = (self.smooth(first), self.time_of(first));
        if self.gap.is_some() {
            return (log - self.sketch(begin)).fma(time / begin, self.sketch(time));
        }
        // A power of the time that meets the table there, and gives the right chance of so early a passage.
        let exponent = (log.exp() * begin / self.header(Header::Early).max(1e-300)).min(50.0) - 1.0;
        exponent.fma((time / begin).log(), log)
    }
}

impl<'a> Law<'a> for Tabulated<'a, '_> {
    fn density(&self, time: Real<'a>) -> Real<'a> {
        let (nodes, first, log_time) = (self.count(Header::Nodes), self.count(Header::First), time.log());
        let at = nodes * ((log_time - self.header(Header::Horizon).log()) / 3.0).exp();
        let below = at.floor().max(first).min(nodes - 3.0);
        let logs = [-1.0, 0.0, 1.0, 2.0].map(|offset| self.smooth(below + offset));
        let weights = cubic_weights(at - below);
        let smooth = (1..4).fold(weights[0] * logs[0], |sum, index| weights[index].fma(logs[index], sum));
        let smooth =
            smooth.min(logs[1].max(logs[2]) + MOST_SWING).unless(at.lt(first), || self.before_first(time));
        let log = log_time.fma(-self.power, smooth);
        self.gap.map_or(log, |gap| log - gap / time).exp()
    }

    fn span(&self) -> [Real<'a>; 2] {
        let first = self.time_of(self.count(Header::First));
        let earliest = self.gap.map_or(4.0 * first, |gap| (gap / 40.0).max(1e-12).min(first));
        [earliest, self.time_of(self.count(Header::Nodes) - 2.0)]
    }

    fn beyond(&self) -> Option<Real<'a>> {
        Some(self.header(Header::Beyond))
    }

    fn never(&self) -> Option<Real<'a>> {
        Some(self.load(self.lower, (Header::Never as u32).into()))
    }
}
