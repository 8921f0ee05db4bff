//! Tests rules.

use psyforge_builtins::{Maths, Vector};
use psyforge_core::graph::{ComponentId, CompositionId, MechanismId, Quantity, Rule, Test};
use psyforge_core::library::{Comparison, Threshold, While};
use psyforge_ir::{Builder, Value};

use crate::components::functions::apply;
use crate::components::mechanism::{self, Lowering};
use crate::storage::counters::Counters;
use crate::storage::{Context, Site, Tag};

/// Whether a rule over a composition's counters holds now.
pub(super) fn holds(cx: &Context, id: CompositionId, rule: &Rule) -> Value {
    Running { cx, id }.tester().holds(rule, true.into())
}

/// Answers what a scheduler's counters cannot.
pub(super) trait Observer {
    /// Whether a node, which is this mechanism, passes its test for being finished.
    fn is_finished(&self, node: usize, mechanism: MechanismId) -> Value;
    /// Whether a number passes the test that a component describes.
    fn compare(&self, quantity: &Quantity, test: ComponentId) -> Value;
    /// Whether a component's function gives a number other than 0 for some items.
    fn passes(&self, items: &[Quantity], test: ComponentId) -> Value;
    /// Whether one of the graph's rules about another composition's mechanism holds.
    fn distant(&self, index: usize) -> Value;
}

#[derive(Clone, Copy)]
pub(super) struct Tester<'a> {
    pub b: &'a Builder,
    pub counters: &'a Counters,
    pub observer: &'a dyn Observer,
}

impl Tester<'_> {
    /// Whether a rule is `asked` about and holds. A rule that counts its successes counts them only when asked.
    pub(super) fn holds(self, rule: &Rule, asked: Value) -> Value {
        self.b.and(asked, self.answer(rule, asked))
    }

    fn answer(self, rule: &Rule, asked: Value) -> Value {
        let Tester { b, counters, observer } = self;
        match *rule {
            Rule::Fixed(value) => value.into(),
            Rule::Not(ref rule) => b.not(self.answer(rule, asked)),
            Rule::All(ref rules) => {
                rules.iter().fold(true.into(), |all, rule| b.and(all, self.answer(rule, b.and(asked, all))))
            }
            Rule::Any(ref rules) => rules
                .iter()
                .fold(false.into(), |any, rule| b.or(any, self.answer(rule, b.and(asked, b.not(any))))),
            Rule::Limited(ref rule, successes, most) => {
                let holds = self.holds(rule, b.and(asked, b.lt(counters.get(b, successes), most)));
                counters.bump(b, successes, holds);
                holds
            }
            Rule::Finished(node, mechanism) => observer.is_finished(node, mechanism),
            Rule::Compare(ref quantity, test) => observer.compare(quantity, test),
            Rule::Passes(ref items, test) => observer.passes(items, test),
            Rule::Distant(index) => observer.distant(index),
            Rule::Total(ref each, least) => b.ge(
                each.iter().fold(0u32.into(), |total: Value, &one| b.add(total, counters.get(b, one))),
                least,
            ),
            Rule::Count(counter, test, n) => {
                let count = counters.get(b, counter);
                match test {
                    Test::Below => b.lt(count, n),
                    Test::Equal => b.eq(count, n),
                    Test::AtLeast => b.ge(count, n),
                    Test::Above => b.gt(count, n),
                    Test::Remainder(remainder) => b.eq(b.div_rem(count, n).1, remainder),
                }
            }
        }
    }
}

/// Observes a composition as it runs.
pub(super) struct Running<'a> {
    pub cx: &'a Context<'a>,
    pub id: CompositionId,
}

impl Running<'_> {
    pub(super) fn tester(&self) -> Tester<'_> {
        Tester { b: self.cx.m.builder(), counters: &self.cx.counters[self.id.0], observer: self }
    }

    fn read(&self, quantity: &Quantity) -> Vector {
        let (cx, m) = (self.cx, self.cx.m);
        // No call of the component is under way.
        let site = |id| cx.site(id, Tag::IsFinished);
        let (whole, part) = match *quantity {
            Quantity::State(id, ref field, ref part) => (site(id).state(field).view(&m), part),
            Quantity::Port(port, ref part) => (cx.state.port(port).view(&m), part),
            Quantity::Parameter(id, ref part) => {
                return cx
                    .base_value(id)
                    .slice(&m, part.start, part.len())
                    .map(&m, |x| m.convert(x, m.real()));
            }
            Quantity::Reading(id, ref reading) => {
                return Lowering::new(site(cx.graph[id].component), id).read(reading);
            }
        };
        whole.slice(&m, part.start, part.len())
    }
}

impl Observer for Running<'_> {
    fn is_finished(&self, _: usize, mechanism: MechanismId) -> Value {
        mechanism::is_finished(self.cx, mechanism)
    }

    fn distant(&self, index: usize) -> Value {
        self.tester().answer(&self.cx.graph.distant_rules[index], true.into())
    }

    fn passes(&self, items: &[Quantity], test: ComponentId) -> Value {
        let (m, site) = (self.cx.m, self.cx.site(test, Tag::Execute));
        let function = site.function(While::FIELDS.function).expect("a `While` has a function");
        let input = Vector::concat(&m, &items.iter().map(|item| self.read(item)).collect::<Vec<_>>());
        m.ne(apply(site, function, Tag::Execute, Some(&input)).element(&m, 0), 0.0)
    }

    fn compare(&self, quantity: &Quantity, test: ComponentId) -> Value {
        let own = Threshold::FIELDS;
        let (m, site) = (self.cx.m, self.cx.site(test, Tag::Execute));
        let (number, threshold) = (self.read(quantity).element(&m, 0), site.scalar(own.threshold));
        match site.choice(own.comparator) {
            Comparison::Less => m.lt(number, threshold),
            Comparison::LessOrEqual => m.le(number, threshold),
            Comparison::Greater => m.gt(number, threshold),
            Comparison::GreaterOrEqual => m.ge(number, threshold),
            Comparison::Equal => is_close(m, site, number, threshold),
            _ => m.not(is_close(m, site, number, threshold)),
        }
    }
}

fn is_close(m: Maths, tolerances: Site, number: Value, threshold: Value) -> Value {
    let own = Threshold::FIELDS;
    let margin = m.add(tolerances.scalar(own.atol), m.mul(tolerances.scalar(own.rtol), m.abs(threshold)));
    m.le(m.abs(m.sub(number, threshold)), margin)
}
