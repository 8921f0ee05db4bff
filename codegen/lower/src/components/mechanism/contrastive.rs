//! The two phases of a contrastive Hebbian mechanism.

use std::ops::Range;

use psyforge_builtins::Vector;
use psyforge_core::graph::Mechanism;
use psyforge_core::library::{Clamp, ContrastiveHebbianMechanism, HebbianMode, PhaseEnd};
use psyforge_ir::{Type, Value};

use super::Lowering;
use crate::components::functions::apply;
use crate::storage::{Declarations, Tag};

const CURRENT: &str = "current_activity";
const MINUS: &str = "minus_phase_activity";
const PLUS: &str = "plus_phase_activity";
/// 1 in the plus phase.
const PHASE: &str = "execution_phase";
const STEPS: &str = "phase_execution_count";

pub(super) fn declare_state(mechanism: &Mechanism, state: &mut Declarations) {
    if mechanism.regions.is_some() {
        [CURRENT, MINUS, PLUS].into_iter().for_each(|name| state.reals(name, mechanism.value[0]));
        [PHASE, STEPS].into_iter().for_each(|name| state.count(name));
    }
}

impl Lowering<'_> {
    /// One iteration, which may end a phase.
    pub(super) fn settle_once(self, variable: &Vector) -> Vector {
        let (site, m) = (self.site, self.site.m);
        let zeros = Vector::splat(m.number(0.0), self.mechanism.value[0]);
        if site.tag == Tag::Initialize {
            [MINUS, PLUS].into_iter().for_each(|name| site.state(name).write(&m, &zeros));
            [PHASE, STEPS].into_iter().for_each(|name| site.state(name).set(&m, 0));
            let value = self.transfer(&zeros);
            site.state(CURRENT).write(&m, &value);
            return value;
        }
        let is_plus = m.ne(site.state(PHASE).get(&m), 0);
        let value = self.transfer(&self.clamped_input(variable, is_plus)).map(&m, |x| x);
        site.state(CURRENT).write(&m, &value);
        let steps = m.add(site.state(STEPS).get(&m), 1);
        let change = value.zip(&m, &self.value(), |now, before| m.abs(m.sub(now, before))).max(&m);
        let own = ContrastiveHebbianMechanism::FIELDS;
        let phases = [
            (own.minus_phase_termination_condition, own.minus_phase_termination_threshold),
            (own.plus_phase_termination_condition, own.plus_phase_termination_threshold),
        ];
        let [minus_ends, plus_ends] = phases.map(|(condition, threshold)| {
            let threshold = site.scalar(threshold);
            match site.choice(condition) {
                PhaseEnd::Count => m.ge(m.convert_signed(steps, m.real()), threshold),
                _ => m.le(change, threshold),
            }
        });
        let ends = m.select(is_plus, plus_ends, minus_ends);
        site.state(STEPS).set(&m, m.select(ends, 0, steps));
        m.when(ends, || {
            site.state(PHASE).set(&m, m.convert(m.not(is_plus), Type::I32));
            m.branch(is_plus, || site.state(PLUS).write(&m, &value), || self.end_minus_phase(&value));
        });
        value
    }

    fn end_minus_phase(self, value: &Vector) {
        let own = ContrastiveHebbianMechanism::FIELDS;
        let (site, m) = (self.site, self.site.m);
        site.state(MINUS).write(&m, value);
        if let (false, Some(integrator)) =
            (site.is_on(own.continuous), site.function(own.integrator_function))
        {
            site.state(CURRENT).write(&m, &apply(site, integrator, Tag::Reset, None));
        }
    }

    /// The recurrent input, which a finished mechanism starts without, with the input and the target on their units.
    fn clamped_input(self, variable: &Vector, is_plus: Value) -> Vector {
        let keys = ContrastiveHebbianMechanism::FIELDS;
        let (site, m) = (self.site, self.site.m);
        let is_first = m.and(self.was_finished(), m.eq(self.iterations().get(&m), 0));
        let recurrent =
            self.recurrent_input(&site.state(CURRENT).view(&m)).map(&m, |x| m.select(is_first, 0.0, x));
        let is_hard = site.choice(keys.clamp) == Clamp::Hard;
        let clamp = |layer: Vector, units: Range<usize>, input: Vector, acts: Value| {
            let clamped = layer
                .slice(&m, units.start, units.len())
                .zip(&m, &input, |own, x| m.select(acts, if is_hard { x } else { m.add(own, x) }, own));
            Vector::concat(
                &m,
                &[
                    layer.slice(&m, 0, units.start),
                    clamped,
                    layer.slice(&m, units.end, layer.len() - units.end),
                ],
            )
        };
        let is_simple = site.choice(keys.mode) == HebbianMode::Simple;
        let inputs = self.mechanism.input_ports[0].default.len();
        let layer = clamp(recurrent, 0..inputs, variable.slice(&m, 0, inputs), m.or(is_plus, !is_simple));
        match self.mechanism.regions.as_ref().map(|regions| regions.target.clone()) {
            Some(units) if !units.is_empty() && !is_simple => {
                clamp(layer, units.clone(), variable.slice(&m, inputs, units.len()), is_plus)
            }
            _ => layer,
        }
    }

    /// Whether the latest iteration ended the plus phase.
    pub(super) fn has_settled(self) -> Value {
        let m = self.site.m;
        m.eq(m.or(self.site.state(PHASE).get(&m), self.site.state(STEPS).get(&m)), 0)
    }
}
