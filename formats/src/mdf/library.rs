//! MDF's standard functions, and the Python functions that its expressions may call.

use super::Outcome;
use super::expression::Script;
use super::term::Term;

/// Each function of each number: its names, its number of arguments, and its text.
const ELEMENTWISE: &[(&[&str], usize, &str)] = &[
    (
        &["exp", "log", "sqrt", "sin", "cos", "sinh", "tanh", "floor", "arctan", "arcsin", "arccos"],
        1,
        "$f($0)",
    ),
    (&["abs", "fabs", "absolute"], 1, "abs($0)"),
    (&["atan"], 1, "arctan($0)"),
    (&["asin"], 1, "arcsin($0)"),
    (&["acos"], 1, "arccos($0)"),
    (&["tan"], 1, "(sin($0) / cos($0))"),
    (&["cosh"], 1, "((exp($0) + exp(-$0)) / 2)"),
    (&["ceil"], 1, "(-floor(-$0))"),
    (&["sign"], 1, "(($0 > 0) - ($0 < 0))"),
    (&["square"], 1, "($0 * $0)"),
    (&["array", "asarray", "float"], 1, "$0"),
    (&["pow", "power"], 2, "pow($0, $1)"),
    (&["maximum"], 2, "max($0, $1)"),
    (&["minimum"], 2, "min($0, $1)"),
    (&["where", "clip"], 3, "$f($0, $1, $2)"),
];
const REDUCTIONS: [&str; 7] = ["sum", "prod", "mean", "min", "max", "argmin", "argmax"];
const BUILT_IN: [&str; 3] = ["abs", "float", "pow"];

/// The expression of a standard function, over its arguments.
pub(super) fn standard(name: &str) -> Outcome<String> {
    Ok(match name {
        "linear" => "variable0 * slope + intercept".into(),
        "logistic" => "1 / (1 + math.exp(offset - gain * (variable0 + bias)))".into(),
        "exponential" => "scale * math.exp(rate * variable0 + bias) + offset".into(),
        "sin" | "cos" | "tan" | "sinh" | "cosh" | "tanh" | "arcsin" | "arccos" | "arctan" => {
            format!("scale * numpy.{name}(variable0)")
        }
        "MatMul" => "A @ B".into(),
        "Relu" => "A * (A > 0)".into(),
        _ => return Err(format!("the function `{name}` cannot be imported")),
    })
}

pub(super) fn call(script: &mut Script, spelt: &str, mut arguments: Vec<Term>) -> Outcome<Term> {
    let in_module = spelt.strip_prefix("math.").or(spelt.strip_prefix("numpy."));
    let name = in_module.or(BUILT_IN.contains(&spelt).then_some(spelt)).unwrap_or_default();
    let count = arguments.len();
    if let Some((.., text)) =
        ELEMENTWISE.iter().find(|(names, arity, _)| names.contains(&name) && *arity == count)
    {
        if text.matches("$0").count() > 1 {
            arguments[0] = script.hold("argument", arguments[0].clone());
        }
        return Term::each(&text.replace("$f", name), &arguments);
    }
    let reduced = |name: &str, term: &Term| Ok(Term::new(format!("{name}({})", term.text), Vec::new()));
    match (spelt, &arguments[..]) {
        ("numpy.dot" | "numpy.matmul", [left, right]) => product(script, left.clone(), right.clone()),
        ("len", [whole]) if !whole.shape.is_empty() => reduced(spelt, whole),
        ("sum" | "min" | "max", [list]) if list.shape.len() == 1 => reduced(spelt, list),
        ("min" | "max", [_, _]) => Term::each(&format!("{spelt}($0, $1)"), &arguments),
        (_, [whole]) if REDUCTIONS.contains(&name) => reduced(name, whole),
        _ => Err(format!("this call of `{spelt}` cannot be imported")),
    }
}

/// NumPy's `@`.
pub(super) fn product(script: &mut Script, left: Term, right: Term) -> Outcome<Term> {
    let (a, b) = (left.shape.clone(), right.shape.clone());
    if a.is_empty() || a.last() != b.first() {
        return Err(format!("arrays of the shapes {a:?} and {b:?} cannot be multiplied"));
    }
    let dot = |left: &str, right: &Term, shape: &[usize]| {
        Term::new(format!("dot({left}, {})", right.text), shape.to_vec())
    };
    match (&a[..], &b[..]) {
        (&[rows, _], [_, _]) => {
            let (left, right) = (script.hold("left", left), script.hold("right", right));
            Term::list(
                &(0..rows)
                    .map(|row| dot(&format!("{}[{row}]", left.text), &right, &b[1..]))
                    .collect::<Vec<_>>(),
            )
        }
        _ => Ok(dot(&left.text, &right, &[&a[..a.len() - 1], &b[1..]].concat())),
    }
}
