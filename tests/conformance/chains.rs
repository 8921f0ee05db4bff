//! Long chains of operators and of `else if`, which are flat however long they are.

use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{alone, given};
use crate::target::{Target, bits};

crate::checks! {
    a_chain_rounds_as_its_steps_do_one_by_one,
    a_chain_broadcasts_at_each_step,
    only_the_first_arm_that_holds_runs,
    a_condition_after_the_chosen_arm_neither_draws_nor_flags,
    a_parameter_may_be_used_only_for_its_length,
}

fn results<const N: usize>(
    target: Target,
    function: UserDefinedFunction,
    inputs: &[f64; N],
) -> psyforge::Result<Vec<f64>> {
    let mut simulator = target.compile(&alone(ProcessingMechanism::new("f").function(function)))?;
    let run = simulator.run(&given("f", *inputs))?;
    Ok(run.values.into_iter().collect())
}

fn of_x(body: &str) -> UserDefinedFunction {
    UserDefinedFunction::new(format!("x = variable[0][0]\n{body}"))
}

fn a_chain_rounds_as_its_steps_do_one_by_one(target: Target) -> Outcome {
    let (mut steps, mut chains) = (String::new(), Vec::new());
    for (name, operators) in
        [("a", ["+", "-"]), ("b", ["*", "/"]), ("c", ["and", "and"]), ("d", ["or", "or"])]
    {
        let links: Vec<String> =
            (0..150).map(|i| format!(" {} {}", operators[i % 2], 1.0 + i as f64 / 7.0)).collect();
        steps += &format!("{name} = x\n");
        steps.extend(links.iter().map(|link| format!("{name} = {name}{link}\n")));
        chains.push(format!("x{}", links.concat()));
    }
    let inputs = [0.0, 0.1, -3e5];
    let flat = results(target, of_x(&format!("[{}]", chains.join(", "))), &inputs)?;
    assert_eq!(bits(&flat), bits(&results(target, of_x(&format!("{steps}[a, b, c, d]")), &inputs)?));
    target.assert_close(&flat[..1], &[-75.0 / 7.0]);
    Ok(())
}

fn a_chain_broadcasts_at_each_step(target: Target) -> Outcome {
    let text = "x * 2 + [1, 2] - [[10, 20], [30, 40]] + (0 if x < 0 else [5, 6] if x < 2 else 7)";
    target.assert_close(
        &results(target, of_x(text), &[1.0, 2.0])?,
        &[-2., -10., -22., -30., 2., -7., -18., -27.],
    );
    Ok(())
}

fn only_the_first_arm_that_holds_runs(target: Target) -> Outcome {
    for arms in [3, 150] {
        let blocks: String =
            (0..arms).map(|i| format!("if x <= {i} {{ y = {i}; x = -1; runs += 1 }} else ")).collect();
        let cases: String = (0..arms).map(|i| format!("{i} if x <= {i} else ")).collect();
        let text = format!("runs = 0; z = {cases} -1\n{blocks} {{ y = -1; runs += 1 }}\n[y, z, runs]");
        let last = f64::from(arms - 1);
        let found = results(target, of_x(&text), &[-5.0, 0.5, last, 1e3])?;
        assert_eq!(found, [[0.0, 0.0, 1.0], [1.0, 1.0, 1.0], [last, last, 1.0], [-1.0, -1.0, 1.0]].concat());
    }
    Ok(())
}

fn a_condition_after_the_chosen_arm_neither_draws_nor_flags(target: Target) -> Outcome {
    let skipped = " else if uniform() > [1, 2][x] { y = 2 }".repeat(20);
    let guarded = format!(
        "y = 0; if x > 5 {{ y = 1 }}{skipped}; [y, 1 if x > 5 else 2 if [1, 2][x] else 3, uniform()]"
    );
    let expected = results(target, of_x("[1, 1, uniform()]").seed(3), &[9.0])?;
    assert_eq!(results(target, of_x(&guarded).seed(3), &[9.0])?, expected);
    Ok(())
}

fn a_parameter_may_be_used_only_for_its_length(target: Target) -> Outcome {
    let function =
        of_x("x * len(gains) + len(2 * gains[1:]) + len(normal(4))").parameters([("gains", [5.0; 3])]);
    assert_eq!(results(target, function, &[10.0])?, [36.0]);
    Ok(())
}

/// Takes the longest chains and the deepest nests through the whole compiler, on the stack that Rust gives a new thread.
pub fn fit_a_small_stack() -> Outcome {
    let (tokens, depth) = (psyforge::limits::EXPRESSION_TOKENS - 20, psyforge::limits::EXPRESSION_DEPTH - 4);
    let cases = [
        (format!("x{}", " + x".repeat(tokens / 2)), (tokens / 2 + 1) as f64),
        (format!("x{}", " and x".repeat(tokens / 2)), 1.0),
        (format!("{}7", "0 if x < 0 else ".repeat(tokens / 6)), 7.0),
        (format!("{}{{ x = 7 }}; x", "if x < 0 { x = 0 } else ".repeat(tokens / 10)), 7.0),
        (format!("{}x{}", "abs(".repeat(depth), ")".repeat(depth)), 1.0),
        (format!("{}x{}", "x * (".repeat(depth / 2), ")".repeat(depth / 2)), 1.0),
        (format!("{}x = 7{}; x", "if x < 0 {} else if x { ".repeat(depth), " }".repeat(depth)), 7.0),
    ];
    let check = move || {
        let target = Target { device: DeviceSpec::Host, precision: Precision::F64 };
        for (text, expected) in cases {
            let model = alone(ProcessingMechanism::new("f").function(of_x(&text)));
            assert!(model.clone() == model);
            let run = target.compile(&model).unwrap().run(&given("f", [1.0])).unwrap();
            assert_eq!(run.values.as_slice(), Some(&[expected][..]), "{text:.40}");
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check)?.join().map_err(|_| "it panicked".into())
}
