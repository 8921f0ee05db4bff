//! How each kind of mechanism gets from its input to its value.

use psyforge_builtins::Vector;
use psyforge_core::graph::ComponentId;
use psyforge_core::library::NodeKind;

use super::{Lowering, VALUE};
use crate::CauseKind;
use crate::context::Tag;
use crate::functions::{self, apply};
use crate::numeric::{all_finite, clip, constants, cycled, plus};

impl Lowering<'_> {
    fn is_integrating_ddm(self) -> bool {
        self.mechanism.kind == NodeKind::DDM && self.mechanism.stepping.is_some()
    }

    /// The functions among the mechanism's parts that keep state.
    fn integrators(self) -> Vec<ComponentId> {
        let (site, graph) = (self.site, self.site.cx.graph);
        let signals = self.mechanism.output_ports.iter().filter_map(|&port| graph[port].signal.as_ref());
        let costs = signals.flat_map(|signal| crate::controller::cost_functions(site.at(signal.component)));
        let functions =
            [site.function("integrator_function"), site.function("function")].into_iter().chain(costs);
        let integrates = |&id: &ComponentId| {
            graph[id].function.as_ref().is_some_and(|function| function.kind.is_integrator())
        };
        functions.flatten().filter(integrates).collect()
    }

    /// Resets them all, and gives the value of the first.
    pub(super) fn reset_integrators(self) -> Option<Vector> {
        let starts: Vec<Vector> =
            self.integrators().into_iter().map(|id| apply(self.site, id, Tag::Reset, None)).collect();
        starts.into_iter().next()
    }

    /// One iteration's computation.
    pub(super) fn advance(self, variable: &Vector) {
        let (site, m) = (self.site, self.site.m);
        let value = self.compute(variable);
        if !self.is_integrating_ddm() {
            site.slot(VALUE).into_iter().for_each(|slot| slot.advance(&m, &value));
        }
        if self.mechanism.kind == NodeKind::IntegratorMechanism {
            m.when(m.ne(site.scalar("reset"), 0.0), || self.restart_value());
        }
    }

    /// Brings the value up to date. A diffusion's is its integrator's state, so its steps need not copy it.
    pub(super) fn settle(self) {
        if self.is_integrating_ddm() {
            let state = functions::diffusion_state(self.site.at(self.site.own_function()));
            self.site.state(VALUE).write(&self.site.m, &state);
        }
    }

    pub(super) fn compute_first_value(self) {
        let m = self.site.m;
        let value = match self.mechanism.kind {
            // It has no input, and its signals start at their default allocations.
            NodeKind::OptimizationControlMechanism => Vector::scalar(m.number(f64::NAN)),
            _ => self.compute(&constants(m, &self.mechanism.default_input())),
        };
        self.site.state(VALUE).write(&m, &value);
    }

    /// Resets the integrator, and makes the value follow. A clip does not apply.
    pub(super) fn restart_value(self) {
        let site = self.site;
        let Some(mut value) = self.reset_integrators() else { return };
        if self.mechanism.kind.is_transfer() {
            value = apply(site, site.own_function(), Tag::Execute, Some(&value));
        }
        site.state(VALUE).write(&site.m, &value);
    }

    fn compute(self, variable: &Vector) -> Vector {
        let site = self.site;
        let function = |input: &Vector| apply(site, site.own_function(), site.inner_tag(), Some(input));
        match self.mechanism.kind {
            kind if kind.is_transfer() => self.clipped(function(&self.transfer_input(variable))),
            NodeKind::DDM if !self.is_integrating_ddm() => self.draw_decision(&function(variable)),
            _ => function(variable),
        }
    }

    fn transfer_input(self, variable: &Vector) -> Vector {
        let (site, m) = (self.site, self.site.m);
        if let Some(integrator) = site.function("integrator_function") {
            return apply(site, integrator, site.inner_tag(), Some(variable));
        }
        let (noise, len) = (functions::noise(site), variable.len());
        Vector::generate(&m, len, |unit| plus(&m, variable.element(&m, unit), cycled(&m, &noise, unit, len)))
    }

    fn clipped(self, value: Vector) -> Vector {
        let (site, m) = (self.site, self.site.m);
        let Some(id) = site.parameter_id("clip") else { return value };
        let bounds = site.parameter("clip");
        let (low, high) = (bounds.element(&m, 0), bounds.element(&m, 1));
        let path = &site.cx.graph[id].path;
        site.cx.flag_if(
            m.gt(low, high),
            CauseKind::InvalidParameter,
            path,
            "must have its lower bound first",
        );
        value.map(&m, |x| clip(&m, x, low, high))
    }

    /// An analytic DDM's value, from the closed form: a sampled bound first, and both probabilities.
    fn draw_decision(self, solution: &Vector) -> Vector {
        let (site, m) = (self.site, self.site.m);
        let (time, lower) = (solution.element(&m, 0), solution.element(&m, 1));
        self.require_finite(&solution.slice(&m, 0, 2));
        let threshold = site.at(site.own_function()).scalar("threshold");
        let decision = m.select(m.lt(site.uniform(), lower), m.neg(threshold), threshold);
        Vector::concat(
            &m,
            &[Vector::from_values(vec![decision, time, m.sub(1.0, lower), lower]), solution.slice(&m, 2, 6)],
        )
    }

    /// Flags a NaN before it can turn into a plausible decision.
    pub(super) fn require_finite(self, numbers: &Vector) {
        let (cx, m) = (self.site.cx, self.site.m);
        if self.site.tag != Tag::Initialize {
            cx.flag_if(
                m.not(all_finite(m, numbers)),
                CauseKind::NotFinite,
                cx.label(self.site.id),
                "became NaN or infinite",
            );
        }
    }
}
