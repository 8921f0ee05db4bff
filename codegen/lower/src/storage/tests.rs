use psyforge_core::library::{Composition, IntegratorMechanism, Logistic, SimpleIntegrator};

use super::*;
use crate::Streams;

fn with_context<T>(use_it: impl FnOnce(Context, ComponentId) -> T) -> T {
    let counter = IntegratorMechanism::new("counter").function(SimpleIntegrator::new());
    let model = Composition::new("model").node(counter).build().unwrap();
    let options = Options {
        real: Type::F64,
        native_maths: false,
        lanes_are_threads: false,
        streams: Streams::Own,
        arguments: Default::default(),
        debug_info: false,
    };
    let b = Builder::new("test");
    use_it(
        Context::new(&b, model.graph(), &options, &[], |m, graph, state| {
            (0..graph.components.len())
                .for_each(|id| state.declarations(m, graph, ComponentId(id)).reals("previous_value", 1))
        }),
        model.graph().find_function("counter.function").unwrap(),
    )
}

#[test]
fn a_function_is_generated_once_for_each_tag() {
    with_context(|cx, id| {
        let first = cx.define(id, Tag::Execute, |_| ());
        assert_eq!(cx.define(id, Tag::Execute, |_| panic!("generated twice")), first);
        assert_ne!(cx.define(id, Tag::Reset, |_| ()), first);
        let (_, statistics) = cx.finish().unwrap();
        assert_eq!((statistics.functions, statistics.reuses), (2, 1));
    });
}

#[test]
fn parameters_and_state_that_no_lowering_reads_are_reported() {
    with_context(|cx, id| {
        cx.site(id, Tag::Execute).parameter(SimpleIntegrator::FIELDS.rate);
        cx.require_all_consumed();
        let problems: Vec<String> = cx.problems.borrow().iter().map(ToString::to_string).collect();
        let reported =
            |name: &str| problems.contains(&format!("the lowering of counter.function ignores `{name}`"));
        assert!(reported("offset") && reported("previous_value") && !reported("rate"), "{problems:?}");
    });
}

#[test]
fn reading_a_field_that_is_not_declared_is_a_bug_and_not_a_panic() {
    let outcome = with_context(|cx, id| {
        cx.site(id, Tag::Execute).parameter(Logistic::FIELDS.gain);
        cx.finish()
    });
    assert_eq!(outcome.unwrap_err().to_string(), "counter.function has no parameter `gain`");
}

#[test]
fn names_are_made_unique() {
    with_context(|cx, _| {
        assert_eq!(["a", "a", "b"].map(|name| cx.unique_name(name.into())), ["a", "a#1", "b"])
    });
}
