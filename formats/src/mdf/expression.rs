//! Translates MDF's expressions, which are Python's.

use std::collections::HashMap;
use std::f64::consts::E;

use psyforge_core::expression::syntax::{Expr, Infix, Stmt};
use serde_json::Value;

use super::term::{Kind, Term};
use super::{Outcome, library};

/// Each level here takes several of the expression language's own.
const MOST_DEPTH: usize = 40;
/// From the loosest to the tightest. `not` lies between the second and the third.
const LEVELS: [&[&str]; 7] = [
    &["or"],
    &["and"],
    &["<", "<=", ">", ">=", "==", "!="],
    &["|"],
    &["&"],
    &["+", "-"],
    &["*", "/", "//", "%", "@"],
];
const COMPARISONS: usize = 2;
/// `@` becomes a call, so a chain of them nests. The result so far gets a name after each so many.
const MOST_NESTED_PRODUCTS: usize = 8;

/// What the names of an expression stand for.
pub(super) type Names = HashMap<String, Term>;

/// The statements so far of one node's function.
#[derive(Clone, Default)]
pub(super) struct Script {
    pub statements: Vec<Stmt>,
    /// How often each name has been asked for.
    taken: HashMap<String, usize>,
}

impl Script {
    /// A name like this one that the expression language allows, and that nothing has yet.
    pub(super) fn fresh(&mut self, wanted: &str) -> String {
        const RESERVED: [&str; 11] =
            ["variable", "pi", "if", "else", "for", "in", "and", "or", "not", "print", "range"];
        let mut stem = wanted.replace(|c: char| !c.is_alphanumeric(), "_");
        if RESERVED.contains(&stem.as_str()) || !stem.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            stem.insert(0, '_');
        }
        match *self.taken.entry(stem.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => stem,
            uses => self.fresh(&format!("{stem}_{uses}")),
        }
    }

    /// Computes a term once, and gives a name for it.
    pub(super) fn hold(&mut self, name: &str, term: Term) -> Term {
        let name = self.fresh(name);
        self.statements.push(Stmt::assign(&name, term.expr));
        Term { expr: Expr::name(name), ..term }
    }

    /// The term for an expression, or for numbers.
    pub(super) fn translate(&mut self, stated: &Value, names: &Names) -> Outcome<Term> {
        let Value::String(text) = stated else { return Term::literal(stated) };
        let mut parser = Parser { rest: &tokens(text), names, script: self, depth: 0 };
        let term = parser.expression().and_then(|term| parser.expect("").map(|()| term));
        let shown: String = text.chars().take(80).collect();
        term.map(|term| term.of_kind(Kind::Numbers)).map_err(|message| format!("{message}, in `{shown}`"))
    }
}

/// Whether an expression has this name in it.
pub(super) fn mentions(stated: &Value, name: &str) -> bool {
    stated.as_str().is_some_and(|text| tokens(text).contains(&name))
}

/// A dotted name is one token.
pub(super) fn tokens(text: &str) -> Vec<&str> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let word_end = |from: usize| rest[from..].find(|c| !is_word(c)).map_or(rest.len(), |len| from + len);
        let mut end = word_end(0);
        if end == 0 {
            let is_pair = ["**", "//", "<=", ">=", "==", "!="].iter().any(|pair| rest.starts_with(pair));
            end = if is_pair { 2 } else { first.len_utf8() };
        } else if (first.is_ascii_digit() || first == '.')
            && rest[..end].ends_with(['e', 'E'])
            && rest[end..].starts_with(['+', '-'])
        {
            end = word_end(end + 1);
        }
        tokens.push(&rest[..end]);
        rest = rest[end..].trim_start();
    }
    tokens
}

struct Parser<'a> {
    rest: &'a [&'a str],
    names: &'a Names,
    script: &'a mut Script,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// The next token, which is empty at the end.
    fn take(&mut self) -> &'a str {
        self.rest.split_off_first().copied().unwrap_or_default()
    }

    fn take_one_of(&mut self, wanted: &[&str]) -> Option<&'a str> {
        wanted.contains(self.rest.first()?).then(|| self.take())
    }

    fn expect(&mut self, wanted: &str) -> Outcome<()> {
        match self.take() {
            token if token == wanted => Ok(()),
            token => Err(unexpected(token)),
        }
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<Term>) -> Outcome<Term> {
        if self.depth == MOST_DEPTH {
            return Err(format!("it nests more than {MOST_DEPTH} deep"));
        }
        self.depth += 1;
        let term = parse(self);
        self.depth -= 1;
        term
    }

    fn expression(&mut self) -> Outcome<Term> {
        let operand = |parser: &mut Self| parser.nested(|parser| parser.binary(0));
        let (mut value, mut pairs) = (operand(self)?, Vec::new());
        while self.take_one_of(&["if"]).is_some() {
            let test = operand(self)?;
            self.expect("else")?;
            pairs.push((test, std::mem::replace(&mut value, operand(self)?)));
        }
        Term::cases(pairs, value)
    }

    fn binary(&mut self, level: usize) -> Outcome<Term> {
        let Some(operators) = LEVELS.get(level) else { return self.signed() };
        if level == COMPARISONS && self.take_one_of(&["not"]).is_some() {
            return Ok(self
                .nested(|parser| parser.binary(level))?
                .map(|operand| !operand)
                .of_kind(Kind::Truth));
        }
        let (mut left, mut products) = (self.binary(level + 1)?, 0);
        while let Some(operator) = self.take_one_of(operators) {
            let right = self.binary(level + 1)?;
            left = self.operate(operator, left, right)?;
            if level == COMPARISONS {
                return Ok(left.of_kind(Kind::Truth));
            }
            products += usize::from(operator == "@");
            if products == MOST_NESTED_PRODUCTS {
                (left, products) = (self.script.hold("product", left), 0);
            }
        }
        Ok(left)
    }

    fn operate(&mut self, operator: &str, left: Term, right: Term) -> Outcome<Term> {
        let are_truths = left.kind == Kind::Truth && right.kind == Kind::Truth;
        let is_array = |term: &Term| term.kind != Kind::List && !term.shape.is_empty();
        let has_plain_list = [&left, &right].iter().any(|term| term.kind == Kind::List)
            && !is_array(&left)
            && !is_array(&right);
        match operator {
            _ if has_plain_list => Err(format!("`{operator}` on a Python list cannot be imported")),
            "@" => library::product(self.script, left, right),
            "and" | "&" if are_truths => Ok(left.infix(Infix::And, right)?.of_kind(Kind::Truth)),
            "or" | "|" if are_truths => Ok(left.infix(Infix::Or, right)?.of_kind(Kind::Truth)),
            "and" | "&" | "or" | "|" => Err(format!("`{operator}` can be imported only between comparisons")),
            "+" if are_truths => {
                Err("`+` between comparisons, which may mean `or`, cannot be imported".into())
            }
            _ => left.infix(Infix::from_symbol(operator).ok_or_else(|| unexpected(operator))?, right),
        }
    }

    fn signed(&mut self) -> Outcome<Term> {
        match self.take_one_of(&["-", "+"]) {
            Some("-") => return Ok(self.nested(Self::signed)?.map(|operand| -operand)),
            Some(_) => return self.nested(Self::signed),
            None => {}
        }
        let mut base = self.atom()?;
        while self.take_one_of(&["["]).is_some() {
            base = self.items("]")?.into_iter().try_fold(base, indexed)?;
        }
        if self.take_one_of(&["**"]).is_none() {
            return Ok(base);
        }
        let exponent = self.nested(Self::signed)?;
        self.operate("**", base, exponent)
    }

    fn atom(&mut self) -> Outcome<Term> {
        let number = |number: f64| Ok(Term::scalar(number));
        match self.take() {
            "(" => self.expression().and_then(|term| self.expect(")").map(|()| term)),
            "[" => Ok(Term::list(&self.items("]")?)?.of_kind(Kind::List)),
            token if token.starts_with(|c: char| c.is_ascii_digit() || c == '.') => token
                .parse()
                .ok()
                .filter(|x: &f64| x.is_finite())
                .map_or_else(|| Err(unexpected(token)), number),
            token if !token.starts_with(|c: char| c.is_alphabetic() || c == '_') => Err(unexpected(token)),
            name if self.take_one_of(&["("]).is_some() => {
                let arguments = self.items(")")?;
                library::call(self.script, name, arguments)
            }
            name if self.names.contains_key(name) => Ok(self.names[name].clone()),
            "math.pi" | "numpy.pi" => Ok(Term::scalar(Expr::name("pi"))),
            "math.e" | "numpy.e" => number(E),
            name @ ("True" | "False") => Ok(Term::literal(&(name == "True").into())?.of_kind(Kind::Truth)),
            name => Err(format!("`{name}` is not known here")),
        }
    }

    /// Expressions between commas, up to a closing bracket.
    fn items(&mut self, close: &str) -> Outcome<Vec<Term>> {
        let mut items = Vec::new();
        while self.take_one_of(&[close]).is_none() {
            items.push(self.expression()?);
            if self.take_one_of(&[","]).is_none() {
                return self.expect(close).map(|()| items);
            }
        }
        Ok(items)
    }
}

fn indexed(whole: Term, index: Term) -> Outcome<Term> {
    match whole.shape.split_first().filter(|_| index.shape.is_empty()) {
        Some((_, rest)) => Ok(Term::new(whole.expr.at(index.expr), rest.to_vec())),
        None => Err("only an array can be indexed, and only by one number".into()),
    }
}

fn unexpected(token: &str) -> String {
    if token.is_empty() { "it ends too soon".into() } else { format!("`{token}` cannot be imported here") }
}
