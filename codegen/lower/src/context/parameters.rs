//! Parameter values: folded, read from the struct, swept or modulated.

use std::collections::HashMap;

use psyforge_builtins::{Maths, Place, UNROLL_LIMIT, Vector};
use psyforge_core::Domain;
use psyforge_core::graph::{Graph, MechanismId, Modulator, ParameterId, ParameterTarget};
use psyforge_core::library::Modulation;
use psyforge_ir::{Type, Value};

use super::structs::{self, Nest};
use super::{CauseKind, Context, Tag};
use crate::functions;
use crate::numeric::constants;

pub(super) struct Parameters {
    pub nest: Nest<ParameterId>,
    offsets: HashMap<ParameterId, usize>,
    /// The lane's own copy of each swept parameter.
    swept: HashMap<ParameterId, Place>,
    /// The modulated parameters of each mechanism and its parts.
    modulated: HashMap<MechanismId, Vec<ParameterId>>,
    /// What is added to each seed that a controller's estimates keep apart from the others.
    seed_offsets: HashMap<ParameterId, usize>,
}

impl Parameters {
    pub(super) fn declare(m: Maths, graph: &Graph, swept: &[ParameterTarget]) -> Parameters {
        let nest = structs::parameters(graph, m.real());
        let offsets = nest.leaves().iter().map(|&(offset, id)| (id, offset)).collect();
        let copy = |id: ParameterId| {
            Place::new(&m, &graph[id].path.to_string(), m.real(), graph[id].value.values().len())
        };
        let swept = swept.iter().map(|target| (target.parameter, copy(target.parameter))).collect();
        let mut modulated = HashMap::<_, Vec<_>>::new();
        for (index, parameter) in
            graph.parameters.iter().enumerate().filter(|(_, parameter)| !parameter.modulators.is_empty())
        {
            if let Some(mechanism) = graph.mechanism_of(parameter.component) {
                modulated.entry(mechanism).or_default().push(ParameterId(index));
            }
        }
        let estimates = graph.searches().filter_map(|search| search.estimates.as_ref());
        let independent = estimates.filter(|estimates| estimates.independent);
        let seed_offsets = independent
            .flat_map(|estimates| estimates.seeds.iter().zip(0..))
            .filter_map(|(seed, offset)| Some(((*seed)?, offset)))
            .collect();
        Parameters { nest, offsets, swept, modulated, seed_offsets }
    }
}

impl Context<'_> {
    /// The value in the model. It is folded unless it is large, a seed, or has been changed.
    fn stated_value(&self, id: ParameterId) -> Vector {
        let (parameter, m) = (&self.graph[id], self.m);
        let (numbers, ty) = (parameter.value.values(), structs::parameter_type(parameter, m.real()));
        if ty.is_float() && numbers.len() <= UNROLL_LIMIT && !self.options.arguments.contains(&id) {
            return constants(m, numbers);
        }
        let offset = (self.parameters.offsets[&id] / ty.bytes()) as u32;
        Vector::view(self.buffers.parameters, ty, offset.into(), numbers.len())
    }

    /// The value before modulation.
    pub(crate) fn base_value(&self, id: ParameterId) -> Vector {
        self.consume_parameter(id);
        self.parameters.swept.get(&id).map_or_else(|| self.stated_value(id), |copy| copy.view(&self.m))
    }

    /// The value as of its mechanism's latest call.
    pub(crate) fn current_value(&self, id: ParameterId) -> Vector {
        self.state
            .modulated(id)
            .or(self.state.plastic(id))
            .map_or_else(|| self.base_value(id), |value| value.view(&self.m))
    }

    /// Gives the swept parameters their values at this point, and flags any that is not allowed.
    pub(crate) fn sweep_to(&self, targets: &[ParameterTarget], values: &[Value]) {
        for target in targets {
            self.parameters.swept[&target.parameter].write(&self.m, &self.stated_value(target.parameter));
        }
        for (target, &value) in targets.iter().zip(values) {
            let copy = &self.parameters.swept[&target.parameter];
            match target.element {
                Some(element) => copy.set_element(&self.m, element, value),
                None => copy.write(&self.m, &Vector::scalar(value)),
            }
            self.check_domain(target.parameter, &Vector::scalar(value), "must be");
        }
    }

    fn modulated_parameters(&self, mechanism: MechanismId) -> impl Iterator<Item = (ParameterId, &Place)> {
        let ids = self.parameters.modulated.get(&mechanism).into_iter().flatten();
        ids.filter_map(|&id| Some((id, self.state.modulated(id)?)))
    }

    /// Puts a mechanism's modulated parameters at their base values, as they are until it first runs.
    pub(crate) fn clear_modulation(&self, mechanism: MechanismId) {
        for (id, current) in self.modulated_parameters(mechanism) {
            current.write(&self.m, &self.base_value(id));
        }
    }

    /// Updates a mechanism's parameter ports from the signals that reach them.
    pub(crate) fn update_parameters(&self, mechanism: MechanismId) {
        self.modulated_parameters(mechanism).for_each(|(id, current)| self.update(id, current, mechanism));
    }

    /// Updates only the parameters that gates take the place of, which act whenever their port is updated.
    pub(crate) fn update_gates(&self, mechanism: MechanismId) {
        let gated = self.modulated_parameters(mechanism).filter(|(id, _)| self.graph.gated.contains(id));
        gated.for_each(|(id, current)| self.update(id, current, mechanism));
    }

    fn update(&self, id: ParameterId, current: &Place, mechanism: MechanismId) {
        let (m, parameter) = (self.m, &self.graph[id]);
        let is_seed = parameter.domain == Domain::Seed;
        let base = self.base_value(id);
        let mut base = if is_seed { base.map(&m, |seed| m.convert(seed, Type::F64)) } else { base };
        if self.graph.gated.contains(&id) {
            let scales =
                parameter.modulators.iter().any(|gate| gate.modulation == Modulation::Multiplicative);
            base = Vector::splat(m.number(f64::from(scales)), base.len());
        }
        let mut value = self.modulate(base, &parameter.modulators, mechanism);
        if let Some(&offset) = self.parameters.seed_offsets.get(&id) {
            value = value.map(&m, |seed| m.add(seed, offset));
        }
        self.check_domain(id, &value, "must stay, when modulated,");
        if is_seed {
            let seed = m.convert(m.to_signed(value.element(&m, 0), Type::I64), Type::I32);
            self.reseed(parameter.component, current.get(&m), seed);
            current.set(&m, seed);
        } else {
            current.write(&m, &value);
        }
    }

    /// `base` × the multiplicative signals + the additive signals, unless one overrides it.
    pub(crate) fn modulate(&self, base: Vector, modulators: &[Modulator], receiver: MechanismId) -> Vector {
        let (m, ty) = (self.m, base.ty());
        let arriving = |modulator: &Modulator| {
            let sent = self.read_port(modulator.sender, receiver);
            let through = |id| functions::apply(self.site(id, Tag::Execute), id, Tag::Execute, Some(&sent));
            (modulator.modulation, modulator.function.map_or(sent.clone(), through))
        };
        let arrived: Vec<_> = modulators.iter().map(arriving).collect();
        let signals =
            |wanted| arrived.iter().filter(move |(how, _)| *how == wanted).map(|(_, signal)| signal.clone());
        if let Some(signal) = signals(Modulation::Override).next() {
            return base.zip(&m, &signal, |_, x| m.convert(x, ty));
        }
        let scale =
            |value: Vector, signal| value.zip(&m, &signal, |x, factor| m.mul(x, m.convert(factor, ty)));
        let shift = |value: Vector, signal| value.zip(&m, &signal, |x, term| m.add(x, m.convert(term, ty)));
        let product = signals(Modulation::AdditiveProduct).reduce(|a, b| a.zip(&m, &b, |a, b| m.mul(a, b)));
        let addends = signals(Modulation::Additive).chain(product);
        addends.fold(signals(Modulation::Multiplicative).fold(base, scale), shift)
    }

    fn check_domain(&self, id: ParameterId, value: &Vector, must: &str) {
        let (m, parameter) = (self.m, &self.graph[id]);
        let (low, high, closed) = parameter.domain.bounds();
        let largest = if value.ty() == Type::F32 { f32::MAX.into() } else { f64::MAX };
        let (low, high) = (low.max(-largest), high.min(largest));
        let allowed = value.fold(&m, true.into(), |allowed, x| {
            let above = if closed { m.ge(x, low) } else { m.gt(x, low) };
            m.and(allowed, m.and(above, m.le(x, high)))
        });
        self.flag_if(
            m.not(allowed),
            CauseKind::InvalidParameter,
            &parameter.path,
            format!("{must} {}", parameter.domain),
        );
    }
}
