//! Parameter values: folded, read from the struct, swept or modulated.

use std::collections::HashMap;

use psyforge_builtins::{Maths, Place, UNROLL_LIMIT, Vector};
use psyforge_core::graph::{Graph, MechanismId, ParameterId, ParameterTarget};
use psyforge_ir::{Type, Value};

use super::structs::{self, Nest};
use super::{CauseKind, Context};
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

    /// The modulated parameters of a mechanism and its parts, each with the storage of its current value.
    pub(crate) fn modulated_parameters(
        &self,
        mechanism: MechanismId,
    ) -> impl Iterator<Item = (ParameterId, &Place)> {
        let ids = self.parameters.modulated.get(&mechanism).into_iter().flatten();
        ids.filter_map(|&id| Some((id, self.state.modulated(id)?)))
    }

    /// What is added to a modulated seed, if a controller's estimates keep that seed apart from the others.
    pub(crate) fn seed_offset(&self, seed: ParameterId) -> Option<usize> {
        self.parameters.seed_offsets.get(&seed).copied()
    }

    /// Flags the work item if a parameter's new value is not allowed. `must` starts the complaint.
    pub(crate) fn check_domain(&self, id: ParameterId, value: &Vector, must: &str) {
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
