//! A model with every name, shape and default settled: what the compiler reads.
//!
//! Nested compositions share one set of tables, so a projection that crosses a boundary is like any
//! other. Nothing here is part of the stable interface.

mod component;
mod control;
mod decision;
mod learning;
mod lookup;
mod mechanism;
mod omissions;
mod rule;
mod schedule;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::sync::OnceLock;

use indexmap::IndexMap;

pub use component::{Component, Entry, Function, Generator, Modulator, Parameter, ParameterTarget};
pub use control::{Controller, Estimates, Feature, FeatureSource, Search};
pub use decision::{
    ChoiceCoding, DECISION_OUTCOME, DECISION_VARIABLE, Decision, DecisionProcess, Method, NO_CHOICE,
    OMISSION, Omission, ProcessKind, RESPONSE_TIME, Spread, Varying,
};
pub use learning::{Learning, Optimizer, Storage};
pub use lookup::split_index;
pub use mechanism::{
    Afferent, InputPort, InputPortId, Mechanism, OutputPort, Reading, Regions, Signal, Source, Stepping,
    Weights,
};
pub use omissions::Omitter;
pub use rule::*;
pub use schedule::{Composition, Link, LinkKind, Node};

use crate::Numbers;
use crate::error::{ModelError, Result};
use crate::path::{self, Path};

/// The state field that holds a plastic matrix.
pub const LEARNT_MATRIX: &str = "learnt_matrix";

/// A resolved model.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Everything that has fields: compositions, mechanisms, functions, matrices.
    pub components: Vec<Component>,
    /// Every numeric parameter.
    pub parameters: Vec<Parameter>,
    /// Every mechanism, controllers included.
    pub mechanisms: Vec<Mechanism>,
    /// Every output port.
    pub ports: Vec<OutputPort>,
    /// Every composition, each after those nested in it.
    pub compositions: Vec<Composition>,
    /// Where the first trial starts from, by full path, if not from the components' own initial values.
    pub state: IndexMap<String, Numbers>,
    /// The matrices that change as the model runs. Such a parameter is only where a state field starts.
    pub plastic: BTreeSet<ParameterId>,
    /// The parameters of ports' functions that a gate takes the place of, as in PsyNeuLink.
    pub gated: BTreeSet<ParameterId>,
    /// The rules that watch a mechanism of another composition than their own. They read no counters.
    pub distant_rules: Vec<Rule>,
    /// For each `NWhen` that has no count of its own, the one whose count it uses.
    pub shared_counts: BTreeMap<ComponentId, ComponentId>,
    /// The names of output ports. A node's name stands for its first.
    pub(crate) port_names: path::Names<PortId>,
    /// Made at the first lookup, by when the resolver has added every parameter.
    parameter_index: OnceLock<lookup::ParameterIndex>,
}

macro_rules! ids {
    ($($id:ident indexes $table:ident of $item:ty,)*) => {$(
        #[doc = concat!("An index into [`Graph::", stringify!($table), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub usize);

        impl Index<$id> for Graph {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0]
            }
        }
    )*};
}

ids! {
    ComponentId indexes components of Component,
    ParameterId indexes parameters of Parameter,
    MechanismId indexes mechanisms of Mechanism,
    PortId indexes ports of OutputPort,
    CompositionId indexes compositions of Composition,
}

impl Graph {
    /// The outermost composition.
    pub fn top_id(&self) -> CompositionId {
        CompositionId(self.compositions.len() - 1)
    }

    /// The outermost composition.
    pub fn top(&self) -> &Composition {
        &self[self.top_id()]
    }

    /// Every controller's search, those of nested compositions first.
    pub fn searches(&self) -> impl Iterator<Item = &Search> {
        self.compositions.iter().filter_map(|composition| composition.controller.as_ref()?.search.as_ref())
    }

    /// Whether anything in the model learns.
    pub fn learns(&self) -> bool {
        self.mechanisms.iter().any(|mechanism| mechanism.learning.is_some() || mechanism.is_trained)
    }

    /// Whether a run can end before its inputs do.
    pub fn can_end_early(&self) -> bool {
        self.top().run_termination.fixed() != Some(false)
    }

    /// An input port.
    pub fn input_port(&self, (mechanism, position): InputPortId) -> &InputPort {
        &self[mechanism].input_ports[position]
    }

    /// The field `name` of a component, if that is a parameter.
    pub fn parameter_of(&self, component: ComponentId, name: &str) -> Option<ParameterId> {
        match self[component].fields.get(name)? {
            Entry::Parameter(id) => Some(*id),
            _ => None,
        }
    }

    /// The field `name` of a component, if that is a function.
    pub fn function_of(&self, component: ComponentId, name: &str) -> Option<ComponentId> {
        match self[component].fields.get(name)? {
            Entry::Function(id) => Some(*id),
            _ => None,
        }
    }

    /// The component of a node.
    pub fn component_of(&self, node: Node) -> &Component {
        match node {
            Node::Mechanism(id) => &self[self[id].component],
            Node::Composition(id) => &self[self[id].component],
        }
    }

    /// The path of a mechanism.
    pub fn path_of(&self, mechanism: MechanismId) -> &Path {
        &self.component_of(Node::Mechanism(mechanism)).path
    }

    /// The mechanism that a component is, or is part of.
    pub fn mechanism_of(&self, component: ComponentId) -> Option<MechanismId> {
        let position = |id| self.mechanisms.iter().position(|mechanism| mechanism.component == id);
        std::iter::successors(Some(component), |&id| self[id].parent).find_map(position).map(MechanismId)
    }

    /// The numbers in one trial's inputs: those of each input mechanism of the top composition in turn.
    pub fn input_width(&self) -> usize {
        self.top().inputs.iter().map(|&id| self[id].default_external_input().len()).sum()
    }

    /// The output port that `text` names, as `node.port` or as `node` for its first.
    pub fn find_port(&self, text: &str) -> Result<PortId> {
        self.port_within(&Path::default(), text).map_err(ModelError::new)
    }

    pub(crate) fn port_within(&self, scope: &Path, text: &str) -> std::result::Result<PortId, String> {
        self.port_names.find("node or output port", text, scope)
    }

    /// The function that `text` names, such as `layer.function`.
    pub fn find_function(&self, text: &str) -> Result<ComponentId> {
        let functions =
            self.components.iter().enumerate().filter(|(_, component)| component.function.is_some());
        let names = functions.map(|(index, component)| (&component.path, ComponentId(index)));
        path::find("function", text, &Path::default(), names).map_err(ModelError::new)
    }

    /// The one of some things that `text` names, in full or shortened. `what` is their kind, for the message.
    pub fn find_among<T: Copy + PartialEq>(what: &str, text: &str, things: &[(Path, T)]) -> Result<T> {
        let names = things.iter().map(|(path, thing)| (path, *thing));
        path::find(what, text, &Path::default(), names).map_err(ModelError::new)
    }

    /// The input mechanism that `text` names. A nested composition stands for its only one.
    pub fn find_input(&self, text: &str) -> Result<MechanismId> {
        let inputs = &self.top().inputs;
        let nested = self.compositions.iter().filter_map(|composition| match composition.inputs[..] {
            [only] if inputs.contains(&only) => Some((&self[composition.component].path, only)),
            _ => None,
        });
        let names = inputs.iter().map(|&id| (self.path_of(id), id)).chain(nested);
        path::find("input node", text, &Path::default(), names).map_err(ModelError::new)
    }
}
