//! The context of a lowering: every component's storage, and each of its functions, made once.
//!
//! Nothing here knows what any component computes.

pub mod abi;
pub(crate) mod counters;
mod fields;
mod image;
pub(crate) mod layout;
mod parameters;
pub(crate) mod probes;
mod site;
mod state;
mod status;
pub(crate) mod step_table;
mod streams;
mod structs;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use psyforge_builtins::{Maths, Place, Vector};
use psyforge_core::graph::{
    ComponentId, CompositionId, Graph, MechanismId, Omitter, ParameterId, ParameterTarget, PortId,
};
use psyforge_ir::{Builder, Function, Stmt, Type, Value, Var};

use abi::{Buffers, Word};
use counters::Counters;
pub(crate) use fields::Fields;
pub use image::StateField;
pub(crate) use image::StateImage;
pub(crate) use site::Site;
pub(crate) use state::{Declarations, NET_INPUT, Slot, State, VALUE};
pub use status::{Cause, CauseKind};

use crate::{LowerError, Options};

/// Which of a component's functions is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tag {
    /// One call.
    Execute,
    /// Computes first outputs from the default input, without noise and without advancing any state.
    Initialize,
    /// Puts an integrator back to its start.
    Reset,
    /// A mechanism's test for being finished.
    IsFinished,
    /// A function's derivative, from its input.
    Derivative,
    /// A function's derivative, from its output.
    DerivativeOut,
    /// One simulated trial of a composition, for its controller.
    Evaluate,
    /// A call of a matrix memory that retrieves and then stores, whatever its `operation`.
    Access,
    /// The scheduler's test of whether an external memory's next call is such an access.
    AccessIsDue,
}

impl Tag {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Tag::Execute => "execute",
            Tag::Initialize => "initialize",
            Tag::Reset => "reset",
            Tag::IsFinished => "is_finished",
            Tag::Derivative => "derivative",
            Tag::DerivativeOut => "derivative_out",
            Tag::Evaluate => "evaluate",
            Tag::Access => "access",
            Tag::AccessIsDue => "access_is_due",
        }
    }
}

/// Asks a kernel to record what a decision starts from, and not to make the decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProcessRecord {
    /// A mechanism whose decision has a process.
    pub decision: MechanismId,
    /// The calls after which the decision counts as finished: 1, unless the mechanism takes one step in each call.
    pub calls: usize,
}

impl ProcessRecord {
    /// The complaint of the flag on a trial that does not make exactly one decision.
    pub const IRREGULAR: &str = "does not make one whole decision in each trial";
}

/// What lowering a model took.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// Functions generated.
    pub functions: usize,
    /// Requests for a function that had been generated already.
    pub reuses: usize,
    /// Struct types derived.
    pub structs: usize,
    /// The time for all of it.
    pub time: Duration,
}

pub(crate) struct Context<'a> {
    pub graph: &'a Graph,
    pub options: &'a Options,
    pub m: Maths<'a>,
    pub buffers: Buffers,
    pub state: State,
    pub streams: streams::Streams,
    pub status: status::Status,
    /// The counters of each composition's scheduler.
    pub counters: Vec<Counters>,
    /// Where the current trial's row starts among the inputs.
    pub input_offset: Var,
    /// Whether a kernel keeps the values of controllers' grid points.
    pub records_searches: bool,
    /// The decision that the kernel records and does not make, if there is one.
    pub process_record: Option<ProcessRecord>,
    /// Whether the loop over trials, and not each trial, has the top composition's optimiser take its step.
    pub defers_step: Cell<bool>,
    /// The mechanisms whose omissions leave a stand-in in each port.
    pub stand_ins: BTreeMap<PortId, Vec<Omitter>>,
    pub step_table: Option<step_table::StepTable<'a>>,
    pub probes: Option<probes::Probes<'a>>,
    parameters: parameters::Parameters,
    /// Copies of ports from the start of a time step, for readers that run in that same step.
    frozen: HashMap<(CompositionId, PortId), Place>,
    frozen_for: HashMap<(PortId, MechanismId), CompositionId>,
    scratch: RefCell<HashMap<(ComponentId, &'static str), Place>>,
    /// Each function, by its component, its tag and whether it has probes.
    functions: RefCell<HashMap<(ComponentId, Tag, bool), Function>>,
    /// The functions being generated, innermost last.
    open: RefCell<Vec<String>>,
    names: RefCell<HashMap<String, usize>>,
    consumed: RefCell<HashSet<(ComponentId, String)>>,
    problems: RefCell<Vec<LowerError>>,
    reuses: Cell<usize>,
}

impl<'a> Context<'a> {
    /// `declare_state` adds the state fields that the components' own code needs.
    pub(crate) fn new(
        b: &'a Builder,
        graph: &'a Graph,
        options: &'a Options,
        swept: &[ParameterTarget],
        declare_state: fn(Maths, &Graph, &mut State),
    ) -> Self {
        let m = Maths::new(b, options.real, options.native_maths);
        let parameters = parameters::Parameters::declare(m, graph, swept);
        let key_bytes = 8 * graph.components.iter().filter(|component| component.generator.is_some()).count();
        let buffers = Buffers::declare(b, parameters.nest.top().bytes(), key_bytes);
        let mut state = State::declare(m, graph, declare_state);
        let streams = streams::Streams::declare(m, graph, options.streams, buffers.tables, &mut state);
        let counters = graph
            .compositions
            .iter()
            .map(|composition| Counters::declare(b, graph, composition, Some(&mut state)))
            .collect();

        let (mut frozen, mut frozen_for) = (HashMap::new(), HashMap::new());
        for (index, composition) in graph.compositions.iter().enumerate() {
            for link in composition.links_within_sets() {
                let copy = || {
                    Place::new(
                        b,
                        &format!("{} (frozen)", graph[link.sender].path),
                        m.real(),
                        graph[link.sender].width,
                    )
                };
                frozen.entry((CompositionId(index), link.sender)).or_insert_with(copy);
                frozen_for.insert((link.sender, link.receiver), CompositionId(index));
            }
        }
        Context {
            graph,
            options,
            m,
            buffers,
            state,
            streams,
            status: status::Status::declare(b),
            counters,
            input_offset: b.var("input_offset", Type::I32),
            records_searches: false,
            process_record: None,
            defers_step: Cell::new(false),
            stand_ins: graph.stand_ins(),
            step_table: None,
            probes: None,
            parameters,
            frozen,
            frozen_for,
            scratch: RefCell::default(),
            functions: RefCell::default(),
            open: RefCell::default(),
            names: RefCell::default(),
            consumed: RefCell::default(),
            problems: RefCell::default(),
            reuses: Cell::new(0),
        }
    }

    /// A component's path, or the model's name for the top composition.
    pub(crate) fn label(&self, component: ComponentId) -> String {
        match self.graph[component].parent {
            Some(_) => self.graph[component].path.to_string(),
            None => self.graph.top().name.clone(),
        }
    }

    /// The function of a component with a tag, which `generate` writes if it does not exist yet.
    pub(crate) fn define(&self, component: ComponentId, tag: Tag, generate: impl FnOnce(Site)) -> Function {
        if let Some(function) = self.defined(component, tag) {
            self.reuses.set(self.reuses.get() + 1);
            return function;
        }
        let name = self.unique_name(format!("{}.{}", self.label(component), tag.name()));
        self.open.borrow_mut().push(name.clone());
        let function = self.m.function(&name, || {
            self.mark_origin();
            generate(self.site(component, tag));
        });
        self.open.borrow_mut().pop();
        self.functions.borrow_mut().insert(self.function_key(component, tag), function);
        function
    }

    /// The function of a component with a tag, if it has been generated.
    pub(crate) fn defined(&self, component: ComponentId, tag: Tag) -> Option<Function> {
        self.functions.borrow().get(&self.function_key(component, tag)).copied()
    }

    /// A call in a controller's simulations records nothing, so it cannot share the code of a call with probes.
    fn function_key(&self, component: ComponentId, tag: Tag) -> (ComponentId, Tag, bool) {
        (
            component,
            tag,
            tag == Tag::Execute && self.probes.as_ref().is_some_and(|probes| probes.is_live.get()),
        )
    }

    /// Writes code in which no probe records.
    pub(crate) fn unprobed<T>(&self, write: impl FnOnce() -> T) -> T {
        let was_live = self.probes.as_ref().map(|probes| (probes, probes.is_live.replace(false)));
        let written = write();
        was_live.into_iter().for_each(|(probes, was_live)| probes.is_live.set(was_live));
        written
    }

    pub(crate) fn call(&self, function: Function) {
        self.m.call(function);
        self.mark_origin();
    }

    fn mark_origin(&self) {
        if self.options.debug_info {
            let origin = self.open.borrow().last().cloned();
            self.m.emit(Stmt::Origin(origin.unwrap_or_else(|| self.graph.top().name.clone())));
        }
    }

    fn unique_name(&self, name: String) -> String {
        let mut names = self.names.borrow_mut();
        let uses = names.entry(name.clone()).and_modify(|uses| *uses += 1).or_default();
        if *uses == 0 { name } else { format!("{name}#{uses}") }
    }

    /// Whether this launch learns.
    pub(crate) fn is_learning(&self) -> Value {
        Word::Learning.is_set(&self.m, self.buffers.launch)
    }

    /// A component's view of the context.
    pub(crate) fn site(&self, id: ComponentId, tag: Tag) -> Site<'_> {
        Site { cx: self, m: self.m, id, tag }
    }

    /// Storage that a component's functions share, but that holds nothing from one trial to the next.
    pub(crate) fn scratch(&self, component: ComponentId, name: &'static str, ty: Type, len: usize) -> Place {
        let declare = || Place::new(&self.m, &format!("{}.{name}", self.label(component)), ty, len);
        self.scratch.borrow_mut().entry((component, name)).or_insert_with(declare).clone()
    }

    /// A port's value as a receiver sees it.
    pub(crate) fn read_port(&self, port: PortId, receiver: MechanismId) -> Vector {
        let frozen =
            self.frozen_for.get(&(port, receiver)).map(|&composition| &self.frozen[&(composition, port)]);
        frozen.unwrap_or(self.state.port(port)).view(&self.m)
    }

    /// Copies a port's value, for the nodes that read it later in this time step of a composition.
    pub(crate) fn freeze(&self, composition: CompositionId, port: PortId) {
        self.frozen[&(composition, port)].write(&self.m, &self.state.port(port).view(&self.m));
    }

    fn consume(&self, component: ComponentId, field: &str) {
        self.consumed.borrow_mut().insert((component, field.into()));
    }

    pub(crate) fn consume_parameter(&self, parameter: ParameterId) {
        self.consume(self.graph[parameter].component, self.graph[parameter].path.name());
    }

    pub(crate) fn report(&self, problem: LowerError) {
        self.problems.borrow_mut().push(problem);
    }

    /// Checks that nothing that a component declares was left unread, and so without effect.
    pub(crate) fn require_all_consumed(&self) {
        let consumed = self.consumed.borrow();
        for (index, component) in self.graph.components.iter().enumerate() {
            let id = ComponentId(index);
            let declared = component.fields.keys().map(String::as_str).chain(self.state.declared_names(id));
            for name in declared.filter(|&name| !consumed.contains(&(id, name.into()))) {
                self.report(LowerError::Internal(format!(
                    "the lowering of {} ignores `{name}`",
                    self.label(id)
                )));
            }
        }
    }

    /// The causes that the kernel can flag and what it took, or the first thing that went wrong.
    pub(crate) fn finish(self) -> Result<(Vec<Cause>, Statistics), LowerError> {
        let statistics = Statistics {
            functions: self.functions.borrow().len(),
            reuses: self.reuses.get(),
            ..Statistics::default()
        };
        self.problems.into_inner().into_iter().next().map_or(Ok((self.status.into_causes(), statistics)), Err)
    }
}

#[cfg(test)]
mod tests;
