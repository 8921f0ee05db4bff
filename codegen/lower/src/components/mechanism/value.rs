//! How each kind of mechanism gets from its input to its value.

use psyforge_builtins::Vector;
use psyforge_core::graph::{ComponentId, Function};
use psyforge_core::library::{
    ControlSignal, DriftDiffusionAnalytical, IntegratorMechanism, LCControlMechanism, NodeKind,
    RecurrentTransferMechanism, StateFeature, TimerMechanism, TransferMechanism,
};

use super::Lowering;
use crate::components::expression::Stateful;
use crate::components::functions::{self, apply};
use crate::components::learning;
use crate::numeric::{affine, all_finite, clip, constants, cycled, plus};
use crate::storage::{CauseKind, NET_INPUT, Site, Tag, VALUE};

/// The functions of a control signal's intensity, adjustment and duration costs.
pub(crate) fn cost_functions(signal: Site) -> [Option<ComponentId>; 3] {
    let own = ControlSignal::FIELDS;
    [own.intensity_cost_function, own.adjustment_cost_function, own.duration_cost_function]
        .map(|key| signal.function(key))
}

impl<'a> Lowering<'a> {
    /// The mechanism's function, if that has its own test for being finished.
    pub(super) fn stepping_function(self) -> Option<Stateful<'a>> {
        self.mechanism.stepping.and_then(|_| Stateful::at(self.site.at(self.site.own_function())))
    }

    /// Whether that function's setup can stay out of the step loop: working out the input twice has no effect.
    pub(super) fn sets_up_ahead(self) -> bool {
        self.mechanism.input_ports.iter().all(|port| port.function.is_none())
    }

    fn is_integrating_ddm(self) -> bool {
        self.mechanism.kind == NodeKind::DDM && self.mechanism.stepping.is_some()
    }

    fn keeps_state(self, id: ComponentId) -> bool {
        self.site.cx.graph[id].function.as_ref().is_some_and(Function::keeps_state)
    }

    /// Gives every part that keeps state its first one. A reset reaches only the mechanism's own function.
    pub(super) fn reset_every_function(self) {
        let (site, graph) = (self.site, self.site.cx.graph);
        let keys = RecurrentTransferMechanism::FIELDS;
        let own = [keys.integrator_function, keys.function, keys.combination_function]
            .map(|key| site.function(key));
        let inputs = self.mechanism.input_ports.iter().map(|port| port.function);
        let outputs = self.mechanism.output_ports.iter().map(|&port| graph[port].function);
        let parts = own.into_iter().chain(inputs).chain(outputs).flatten().chain(self.search_functions());
        parts.filter(|&id| self.keeps_state(id)).for_each(|id| _ = apply(site, id, Tag::Reset, None));
    }

    /// The functions of the mechanism's costs and state features, if it is a controller that searches.
    fn search_functions(self) -> Vec<ComponentId> {
        let (site, graph) = (self.site, self.site.cx.graph);
        let signals = self.mechanism.output_ports.iter().filter_map(|&port| graph[port].signal.as_ref());
        let costs = signals.flat_map(|signal| cost_functions(site.at(signal.component)));
        let features =
            graph.searches().filter(|search| search.mechanism == self.id).flat_map(|search| &search.features);
        costs
            .chain(features.map(|feature| site.at(feature.component).function(StateFeature::FIELDS.function)))
            .flatten()
            .collect()
    }

    /// One iteration's computation.
    pub(super) fn advance(self, variable: &Vector) {
        let (site, m) = (self.site, self.site.m);
        if let Some(function) = self.stepping_function() {
            self.remember(NET_INPUT, || variable.clone());
            if !self.sets_up_ahead() {
                function.set_up(variable);
            }
            return function.step(variable);
        }
        let value = self.compute(variable);
        if !self.is_integrating_ddm() {
            site.slot(VALUE).into_iter().for_each(|slot| slot.advance(&m, &value));
        }
        match self.mechanism.kind {
            NodeKind::IntegratorMechanism => {
                m.when(m.ne(site.scalar(IntegratorMechanism::FIELDS.reset), 0.0), || self.restart_value())
            }
            NodeKind::TimerMechanism => {
                m.when(m.ne(site.scalar(TimerMechanism::FIELDS.reset), 0.0), || self.restart_timer())
            }
            _ => {}
        }
    }

    /// Brings the value up to date. Where it follows from a function's state, the steps need not work it out.
    pub(super) fn settle(self) {
        if let Some(function) = self.stepping_function() {
            self.site.state(VALUE).write(&self.site.m, &function.latest_value());
        } else if self.is_integrating_ddm() {
            let state = functions::diffusion_state(self.site.at(self.site.own_function()));
            self.site.state(VALUE).write(&self.site.m, &state);
        }
    }

    pub(super) fn compute_first_value(self) {
        let m = self.site.m;
        let value = match self.mechanism.kind {
            // It has no input, and its signals start at their default allocations.
            NodeKind::OptimizationControlMechanism => Vector::scalar(m.number(f64::NAN)),
            _ if self.recurrent_port() == Some(1) => {
                self.compute(&constants(m, &self.mechanism.input_ports[0].default))
            }
            _ => self.compute(&constants(m, &self.mechanism.default_input())),
        };
        self.site.state(VALUE).write(&m, &value);
    }

    /// Resets the integrator, and makes the value follow. A clip does not apply.
    pub(super) fn restart_value(self) {
        let own = TransferMechanism::FIELDS;
        let site = self.site;
        let integrator = site.function(own.integrator_function).unwrap_or_else(|| site.own_function());
        let start = match site.optional(own.initial_value) {
            Some(start) => {
                let len = self.mechanism.value[0];
                Vector::generate(&site.m, len, |unit| cycled(&site.m, &start, unit, len))
            }
            None if self.keeps_state(integrator) => apply(site, integrator, Tag::Reset, None),
            None => return,
        };
        let value = match self.mechanism.kind {
            kind if kind.is_transfer() => apply(site, site.own_function(), Tag::Execute, Some(&start)),
            NodeKind::LCControlMechanism => self.with_gain(&start),
            _ => start,
        };
        site.state(VALUE).write(&site.m, &value);
    }

    fn compute(self, variable: &Vector) -> Vector {
        let m = self.site.m;
        if let Some(storage) = &self.mechanism.storage {
            return self.store_entry(storage, variable);
        }
        match self.mechanism.kind {
            NodeKind::ExternalMemoryMechanism => self.score_or_access(variable),
            NodeKind::KWTAMechanism => self.clipped(self.own_function(&self.favour_winners(variable))),
            NodeKind::ContrastiveHebbianMechanism => self.settle_once(variable),
            kind if kind.is_transfer() => self.transfer(variable),
            NodeKind::DDM if !self.is_integrating_ddm() => self.draw_decision(&self.own_function(variable)),
            NodeKind::TimerMechanism => self.tick(variable),
            NodeKind::LCControlMechanism => self.with_gain(&self.own_function(variable)),
            NodeKind::LearningMechanism => learning::signals(self.site, self.mechanism, variable),
            NodeKind::PredictionErrorMechanism => {
                let errors = self.own_function(variable);
                Vector::concat(&m, &[errors.slice(&m, 1, errors.len() - 1), Vector::scalar(m.number(0.0))])
            }
            _ => self.own_function(variable),
        }
    }

    pub(super) fn own_function(self, input: &Vector) -> Vector {
        self.remember(NET_INPUT, || input.clone());
        apply(self.site, self.site.own_function(), self.site.inner_tag(), Some(input))
    }

    pub(super) fn transfer(self, variable: &Vector) -> Vector {
        self.clipped(self.own_function(&self.transfer_input(variable)))
    }

    /// A locus coeruleus's value, from its oscillator's.
    fn with_gain(self, oscillator: &Vector) -> Vector {
        let own = LCControlMechanism::FIELDS;
        let (site, m, width) = (self.site, self.site.m, self.mechanism.value[0]);
        let (scale, base) = (site.scalar(own.scaling_factor_gain), site.scalar(own.base_level_gain));
        let gain =
            oscillator.slice(&m, self.mechanism.value[1], width).map(&m, |w| affine(&m, w, scale, base));
        Vector::concat(&m, &[gain, oscillator.clone()])
    }

    fn transfer_input(self, variable: &Vector) -> Vector {
        let (site, m) = (self.site, self.site.m);
        if let Some(integrator) = site.function(TransferMechanism::FIELDS.integrator_function) {
            return apply(site, integrator, site.inner_tag(), Some(variable));
        }
        let (noise, len) = (functions::noise(site), variable.len());
        Vector::generate(&m, len, |unit| plus(&m, variable.element(&m, unit), cycled(&m, &noise, unit, len)))
    }

    fn clipped(self, value: Vector) -> Vector {
        let own = TransferMechanism::FIELDS;
        let (site, m) = (self.site, self.site.m);
        let Some(id) = site.parameter_id(own.clip) else { return value };
        let bounds = site.parameter(own.clip);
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
        let threshold = site.at(site.own_function()).scalar(DriftDiffusionAnalytical::FIELDS.threshold);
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
