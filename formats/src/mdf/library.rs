//! MDF's standard functions, and the Python functions that its expressions may call.

use psyforge_core::expression::syntax::Expr;

use super::Outcome;
use super::expression::Script;
use super::term::Term;

/// Python's functions of each number that the expression language has too: their names there and here, and their
/// number of arguments.
const ELEMENTWISE: &[(&[&str], &str, usize)] = &[
    (&["exp"], "exp", 1),
    (&["log"], "log", 1),
    (&["sqrt"], "sqrt", 1),
    (&["sin"], "sin", 1),
    (&["cos"], "cos", 1),
    (&["sinh"], "sinh", 1),
    (&["tanh"], "tanh", 1),
    (&["floor"], "floor", 1),
    (&["abs", "fabs", "absolute"], "abs", 1),
    (&["arctan", "atan"], "arctan", 1),
    (&["arcsin", "asin"], "arcsin", 1),
    (&["arccos", "acos"], "arccos", 1),
    (&["pow", "power"], "pow", 2),
    (&["maximum"], "max", 2),
    (&["minimum"], "min", 2),
    (&["where"], "where", 3),
    (&["clip"], "clip", 3),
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

pub(super) fn call(script: &mut Script, spelt: &str, arguments: Vec<Term>) -> Outcome<Term> {
    let in_module = spelt.strip_prefix("math.").or(spelt.strip_prefix("numpy."));
    let name = in_module.or(BUILT_IN.contains(&spelt).then_some(spelt)).unwrap_or_default();
    let known =
        ELEMENTWISE.iter().find(|(names, _, arity)| names.contains(&name) && *arity == arguments.len());
    if let Some(&(_, function, _)) = known {
        return Term::each(arguments, |operands| Expr::call(function, operands));
    }
    if let [argument] = &arguments[..]
        && let Some(term) = by_formula(script, name, argument.clone())
    {
        return Ok(term);
    }
    let reduced = |name: &str, term: &Term| Ok(Term::scalar(Expr::call(name, [term.expr.clone()])));
    match (spelt, &arguments[..]) {
        ("numpy.dot" | "numpy.matmul", [left, right]) => product(script, left.clone(), right.clone()),
        ("len", [whole]) if !whole.shape.is_empty() => reduced(spelt, whole),
        ("sum" | "min" | "max", [list]) if list.shape.len() == 1 => reduced(spelt, list),
        ("min" | "max", [_, _]) => Term::each(arguments, |operands| Expr::call(spelt, operands)),
        (_, [whole]) if REDUCTIONS.contains(&name) => reduced(name, whole),
        _ => Err(format!("this call of `{spelt}` cannot be imported")),
    }
}

/// A function of each number that the expression language lacks, in terms of those that it has.
fn by_formula(script: &mut Script, name: &str, argument: Term) -> Option<Term> {
    let formula: fn(Expr) -> Expr = match name {
        "array" | "asarray" | "float" => return Some(argument.map(|x| x)),
        "ceil" => return Some(argument.map(|x| -(-x).floor())),
        "tan" => |x| Expr::call("sin", [x.clone()]) / Expr::call("cos", [x]),
        "cosh" => |x| (x.exp() + (-x).exp()) / 2,
        "sign" => |x| x.gt(0) - x.lt(0),
        "square" => |x| &x * &x,
        _ => return None,
    };
    // These formulas read the argument twice.
    Some(script.hold("argument", argument).map(formula))
}

/// NumPy's `@`.
pub(super) fn product(script: &mut Script, left: Term, right: Term) -> Outcome<Term> {
    let (a, b) = (left.shape.clone(), right.shape.clone());
    if a.is_empty() || a.last() != b.first() {
        return Err(format!("arrays of the shapes {a:?} and {b:?} cannot be multiplied"));
    }
    let dot = |left: Expr, right: &Term, shape: &[usize]| {
        Term::new(Expr::call("dot", [left, right.expr.clone()]), shape.to_vec())
    };
    match (&a[..], &b[..]) {
        (&[rows, _], [_, _]) => {
            let (left, right) = (script.hold("left", left), script.hold("right", right));
            Term::list(&(0..rows).map(|row| dot(left.expr.at(row), &right, &b[1..])).collect::<Vec<_>>())
        }
        _ => Ok(dot(left.expr, &right, &[&a[..a.len() - 1], &b[1..]].concat())),
    }
}
