//! Building, printing and parsing syntax trees.

use fastrand::Rng;
use psyforge_core::expression::syntax::{Expr, Infix, Program, Stmt};

use crate::assert_mentions;

const SYMBOLS: [&str; 15] =
    ["or", "and", "<", "<=", ">", ">=", "==", "!=", "+", "-", "*", "/", "//", "%", "**"];

fn some<T>(rng: &mut Rng, most: usize, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..=most)).map(|_| make(rng)).collect()
}

fn random_name(rng: &mut Rng) -> &'static str {
    rng.choice(["x", "_e1", "variable", "range", "θ", "note"]).unwrap()
}

fn random_expr(rng: &mut Rng, depth: usize) -> Expr {
    let part = |rng: &mut Rng| random_expr(rng, depth - 1);
    match rng.usize(..if depth == 0 { 4 } else { 15 }) {
        0 => rng.i32(-3..4).into(),
        1 => f64::from_bits(rng.u64(..)).into(),
        2 => rng.choice([0.1, -2.5e-7, 1e16, f64::NEG_INFINITY, f64::NAN]).unwrap().into(),
        3 => Expr::name(random_name(rng)),
        4 => Expr::list(some(rng, 3, part)),
        5 => Expr::call(random_name(rng), some(rng, 3, part)),
        6 => -part(rng),
        7 => !part(rng),
        8 => Expr::cases(some(rng, 2, |rng| (part(rng), part(rng))), part(rng)),
        9 => part(rng).at(part(rng)),
        10 => part(rng).slice(some(rng, 1, part).pop(), some(rng, 1, part).pop()),
        _ => part(rng).infix(Infix::from_symbol(rng.choice(SYMBOLS).unwrap()).unwrap(), part(rng)),
    }
}

fn random_block(rng: &mut Rng, depth: usize) -> Vec<Stmt> {
    let expr = |rng: &mut Rng| random_expr(rng, 3);
    let block = |rng: &mut Rng| random_block(rng, depth - 1);
    let arm = |rng: &mut Rng| (expr(rng), block(rng));
    some(rng, 3, |rng| match rng.usize(..if depth == 0 { 3 } else { 5 }) {
        0 => Stmt::assign(random_name(rng), expr(rng)),
        1 => Stmt::store(Expr::name(random_name(rng)).at(expr(rng)), expr(rng)),
        2 => Stmt::add_to(Expr::name(random_name(rng)), expr(rng)),
        3 => Stmt::branch(arm(rng), some(rng, 2, arm), block(rng)),
        _ => Stmt::repeat(random_name(rng), some(rng, 3, expr), block(rng)),
    })
}

#[test]
fn a_printed_tree_parses_back_to_itself() {
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let program = Program { body: random_block(rng, 2), result: rng.bool().then(|| random_expr(rng, 5)) };
        let text = program.to_text().unwrap();
        assert!(Program::parse(&text) == Ok(program), "seed {seed}:\n{text}");
    }
}

#[test]
fn only_the_brackets_that_precedence_needs_are_printed() {
    for (written, printed) in [
        ("((a + b)) + (c * d)", "a + b + c * d"),
        ("a - (b - c)", "a - (b - c)"),
        ("((a + b) * c + d) * e", "((a + b) * c + d) * e"),
        ("(a ** b) ** (c ** d)", "(a ** b) ** c ** d"),
        ("(-2) ** a + (-(2 ** a))", "(-2) ** a + -2 ** a"),
        ("(a < b) == (not c)", "(a < b) == (not c)"),
        ("x[1:] *= +2.0; print(x,y)", "x[1:] *= 2\nprint(x, y)"),
    ] {
        assert_eq!(Program::parse(written).unwrap().to_text().unwrap(), printed);
    }
}

#[test]
fn a_built_tree_has_the_limits_of_a_text() {
    let x = || Expr::name("x");
    let text = |expr: Expr| Program::from(expr).to_text();
    let sum = (0..40_000).fold(x(), |sum, _| sum + x());
    assert_eq!(Program::parse(&text(sum.clone()).unwrap()), Ok(sum.into()));

    assert_mentions(
        text((0..100_000).fold(x(), |inner, _| inner.exp())).unwrap_err(),
        &["nested more than 128"],
    );
    assert_mentions(text((0..100).fold(x(), |inner, _| &inner * &inner)).unwrap_err(), &["more than 100000"]);
    let blocks = (0..100_000).fold(Vec::new(), |body, _| vec![Stmt::branch((x(), body), [], Vec::new())]);
    assert_mentions(Program::from(blocks).to_text().unwrap_err(), &["nested more than 128"]);
    assert_mentions(text(Expr::name("a + b")).unwrap_err(), &["`a + b` cannot be a name"]);
    assert_mentions(
        Program::from(vec![Stmt::store(x() + 1, 2)]).to_text().unwrap_err(),
        &["can be assigned to"],
    );
}
