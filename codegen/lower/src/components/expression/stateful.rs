//! Functions whose expressions keep state from one call to the next.

use psyforge_builtins::{Place, Vector};
use psyforge_core::expression::{Expression, Process, Script};
use psyforge_core::graph::{ComponentId, Graph};
use psyforge_ir::{Type, Value};

use super::{Evaluator, truth};
use crate::numeric::constants;
use crate::storage::step_table::{Action, Tabulation};
use crate::storage::{Declarations, Site};

/// 1 once `setup` has run since the last reset. The spaces keep it apart from the modeller's names.
const IS_SET_UP: &str = "is set up";

/// A function with state, while code for it is being generated.
#[derive(Clone, Copy)]
pub(crate) struct Stateful<'a> {
    site: Site<'a>,
    value: &'a Expression,
    process: &'a Process,
}

fn parts(graph: &Graph, id: ComponentId) -> Option<(&Expression, &Process)> {
    let value = graph[id].function.as_ref()?.expression.as_ref()?;
    Some((value, value.process.as_deref()?))
}

pub(crate) fn declare_state(state: &mut Declarations) {
    let Some((_, process)) = parts(state.graph, state.id) else { return };
    for (name, initial) in &process.state {
        state.reals(name, initial.values().len());
    }
    if !process.setup.body.is_empty() {
        state.count(IS_SET_UP);
    }
}

impl<'a> Stateful<'a> {
    /// The component at `site`, if it is such a function.
    pub(crate) fn at(site: Site<'a>) -> Option<Stateful<'a>> {
        parts(site.cx.graph, site.id).map(|(value, process)| Stateful { site, value, process })
    }

    fn state(self) -> Vec<Place> {
        self.process.state.iter().map(|(name, _)| self.site.state(name)).collect()
    }

    fn run<'v>(self, script: &Script, variable: &'v Vector) -> Evaluator<'v>
    where
        'a: 'v,
    {
        Evaluator::run(self.site, script, &self.state(), variable)
    }

    pub(crate) fn reset(self) {
        let m = self.site.m;
        for (place, (_, initial)) in self.state().iter().zip(&self.process.state) {
            place.write(&m, &constants(m, initial.values()));
        }
        self.site.slot(IS_SET_UP).into_iter().for_each(|slot| slot.now.set(&m, 0));
    }

    /// It waits for a call, and does not follow the reset at once, so that it sees the input and the modulation.
    pub(crate) fn set_up(self, variable: &Vector) {
        let m = self.site.m;
        let Some(slot) = self.site.slot(IS_SET_UP) else { return };
        m.when(m.eq(slot.now.get(&m), 0), || _ = self.run(&self.process.setup, variable));
        slot.now.set(&m, 1);
    }

    /// Notes that the function has been set up, without doing so, and says whether it had been reset until now.
    pub(crate) fn pass_over(self, mark: Value) -> Value {
        let m = self.site.m;
        let Some(slot) = self.site.slot(IS_SET_UP) else { return true.into() };
        let was_reset = m.eq(slot.now.get(&m), 0);
        slot.now.set(&m, mark);
        was_reset
    }

    pub(super) fn update(self, variable: &Vector) {
        self.run(&self.process.update, variable);
    }

    fn latest_input(self) -> Place {
        let Site { cx, m, id, .. } = self.site;
        let len = cx.graph[id].function.iter().flat_map(|function| &function.input).sum();
        cx.scratch(id, "latest_input", m.real(), len)
    }

    /// An update whose value is left to [`latest_value`](Self::latest_value).
    pub(crate) fn step(self, variable: &Vector) {
        self.latest_input().write(&self.site.m, variable);
        self.update(variable);
    }

    pub(crate) fn latest_value(self) -> Vector {
        self.value(&self.latest_input().view(&self.site.m))
    }

    pub(super) fn value(self, variable: &Vector) -> Vector {
        self.run(&self.value.script, variable).term(&self.value.result, true.into())
    }

    /// Whether the clocks have their initial values, so that the step table holds from here on.
    pub(crate) fn clocks_are_at_start(self, tabulation: &Tabulation) -> Value {
        let (m, state) = (self.site.m, self.state());
        let bits = |number| m.bitcast(number, if m.real() == Type::F32 { Type::I32 } else { Type::I64 });
        tabulation.clocks.iter().fold(true.into(), |all, &clock| {
            let initial = constants(m, self.process.state[clock].1.values());
            let alike = state[clock].view(&m).zip(&m, &initial, |now, first| m.eq(bits(now), bits(first)));
            alike.fold(&m, all, |all, is_alike| m.and(all, is_alike))
        })
    }

    /// Takes only the clocks through one step, and gives the number in each of the function's columns of the step table.
    pub(crate) fn step_clocks(self, tabulation: &Tabulation) -> Vec<Value> {
        let (m, mut numbers) = (self.site.m, Vec::new());
        let unread = Vector::scalar(m.number(0.0));
        let test = self.process.finished_when.iter().map(|test| (&test.script, &tabulation.test));
        for (script, actions) in [(&self.process.update, &tabulation.update)].into_iter().chain(test) {
            let evaluator = Evaluator::before(self.site, script, &self.state(), &unread);
            for action in actions {
                match *action {
                    Action::Run(statement) => evaluator.block(std::slice::from_ref(statement), 0),
                    Action::Tabulate(term) => numbers.extend(
                        evaluator.term(term, true.into()).broadcast(&m, term.shape.size()).values(&m),
                    ),
                }
            }
        }
        numbers
    }

    pub(crate) fn is_finished(self) -> Value {
        let m = self.site.m;
        let Some(test) = &self.process.finished_when else { return true.into() };
        let unread = Vector::scalar(m.number(0.0));
        truth(m, self.run(&test.script, &unread).term(&test.result, true.into()).element(&m, 0))
    }
}
