//! Reads the right side of a formula, in the notation of Wilkinson and Rogers (1973) with lme4's group terms.

use super::arithmetic::Arithmetic;
use super::contrasts::{self, Contrast};
use super::tokens::{Parsed, Token, Tokens};

/// Crossing many factors would otherwise take the memory of the machine.
const MOST_TERMS: usize = 1000;

/// A column of the data, or something that is made from columns.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// As it was typed.
    pub name: String,
    pub(super) kind: Kind,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// A covariate if the column holds numbers, and else a factor.
    Column,
    Factor(String, Contrast),
    Computed(Arithmetic, Scaling),
}

/// What is done to a covariate's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scaling {
    None,
    Centre,
    Standardise,
}

impl Variable {
    /// The columns of the data that it reads.
    pub(crate) fn columns(&self) -> Vec<&str> {
        match &self.kind {
            Kind::Column => vec![&self.name],
            Kind::Factor(column, _) => vec![column],
            Kind::Computed(arithmetic, _) => {
                arithmetic.operands.iter().map(|operand| &*operand.name).collect()
            }
        }
    }
}

impl PartialEq for Variable {
    fn eq(&self, other: &Variable) -> bool {
        self.name == other.name
    }
}

/// One variable, or the interaction of several.
pub(super) type Term = Vec<Variable>;

/// Whether a term has every variable of another.
pub(super) fn contains(whole: &[Variable], part: &[Variable]) -> bool {
    part.iter().all(|variable| whole.contains(variable))
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Terms {
    /// What was said of the intercept, if anything was.
    intercept: Option<bool>,
    /// In order of their number of variables.
    pub(super) terms: Vec<Term>,
    /// Variables that are added without a coefficient.
    pub offsets: Vec<Variable>,
    pub groups: Vec<GroupTerm>,
}

/// `(terms | columns)`: effects that differ between the levels of some columns.
#[derive(Clone, Debug)]
pub(crate) struct GroupTerm {
    pub terms: Terms,
    pub columns: Vec<String>,
    /// Terms with one label are correlated with each other, across formulas.
    pub label: Option<String>,
    pub is_correlated: bool,
}

impl Terms {
    pub(super) fn parse(text: &str) -> Parsed<Terms> {
        let mut tokens = Tokens::new(text)?;
        let terms = Terms::sum(&mut tokens)?;
        if matches!(tokens.peek(0), Token::Symbol("|" | "||")) {
            return Err("a group term goes between brackets, as in `(1|subject)`".into());
        }
        tokens.finish().map(|()| terms)
    }

    pub(super) fn has_intercept(&self) -> bool {
        self.intercept.unwrap_or(true)
    }

    /// Every use of a variable, in its group terms too.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &Variable> {
        let of_groups = self.groups.iter().flat_map(|group| &group.terms.terms);
        self.terms.iter().chain(of_groups).flatten().chain(&self.offsets)
    }

    fn of(terms: impl IntoIterator<Item = Term>) -> Parsed<Terms> {
        let mut all = Terms::default();
        terms.into_iter().try_for_each(|term| all.add(term)).map(|()| all)
    }

    fn add(&mut self, term: Term) -> Parsed<()> {
        if self.terms.len() == MOST_TERMS {
            return Err(format!("it has more than {MOST_TERMS} terms"));
        } else if !self.terms.iter().any(|other| other.len() == term.len() && contains(other, &term)) {
            self.terms.insert(self.terms.partition_point(|other| other.len() <= term.len()), term);
        }
        Ok(())
    }

    /// The terms of something that takes part in an interaction.
    fn plain(self) -> Parsed<Vec<Term>> {
        match self.intercept.is_none() && self.offsets.is_empty() && self.groups.is_empty() {
            true => Ok(self.terms),
            false => {
                Err("0, 1, an offset and a group term can only be added; write arithmetic within `I(...)`"
                    .into())
            }
        }
    }

    fn sum(tokens: &mut Tokens) -> Parsed<Terms> {
        let (mut all, mut is_added) = (Terms::default(), !tokens.take("-"));
        loop {
            let mut next = Terms::product(tokens)?;
            all.intercept = next.intercept.take().map(|stated| stated == is_added).or(all.intercept);
            if is_added {
                next.terms.into_iter().try_for_each(|term| all.add(term))?;
                all.offsets.extend(next.offsets);
                all.groups.extend(next.groups);
            } else {
                let gone = next.plain()?;
                all.terms
                    .retain(|term| !gone.iter().any(|gone| gone.len() == term.len() && contains(gone, term)));
            }
            is_added = tokens.take("+");
            if !is_added && !tokens.take("-") {
                return Ok(all);
            }
        }
    }

    /// `a * b` is `a + b + a:b`, and `a / b` is `a + a:b`.
    fn product(tokens: &mut Tokens) -> Parsed<Terms> {
        let mut all = Terms::interaction(tokens)?;
        while let Token::Symbol(symbol @ ("*" | "/")) = tokens.peek(0) {
            tokens.advance();
            let (left, right) = (all.plain()?, Terms::interaction(tokens)?.plain()?);
            let further: Vec<Term> = match symbol {
                "*" => right.iter().cloned().chain(crossed(&left, &right)).collect(),
                _ => crossed(&[left.concat()], &right).collect(),
            };
            all = Terms::of(left.into_iter().chain(further))?;
        }
        Ok(all)
    }

    fn interaction(tokens: &mut Tokens) -> Parsed<Terms> {
        let mut all = Terms::power(tokens)?;
        while tokens.take(":") {
            all = Terms::of(crossed(&all.plain()?, &Terms::power(tokens)?.plain()?))?;
        }
        Ok(all)
    }

    /// `(a + b + c)^2` has each variable, and the interaction of each two.
    fn power(tokens: &mut Tokens) -> Parsed<Terms> {
        let (base, text) = tokens.nested(Terms::atom)?;
        if !(tokens.take("^") || tokens.take("**")) {
            return Ok(base);
        }
        match (base.plain()?, tokens.advance()) {
            (base, Token::Number(power)) if base.len() > 1 && power >= 1.0 && power.fract() == 0.0 => {
                let mut rounds = 1..base.len().min(power as usize);
                rounds.try_fold(Terms::of(base.clone())?, |all, _| Terms::of(crossed(&all.terms, &base)))
            }
            _ => {
                Err(format!("a power crosses the terms of a sum; for that of a number, write `I({text}^2)`"))
            }
        }
    }

    fn atom(tokens: &mut Tokens) -> Parsed<Terms> {
        match (tokens.peek(0), tokens.peek(1)) {
            (Token::Number(number @ (0.0 | 1.0)), _) => {
                tokens.advance();
                Ok(Terms { intercept: Some(number == 1.0), ..Terms::default() })
            }
            (Token::Symbol("("), _) => {
                tokens.advance();
                let inner = Terms::sum(tokens)?;
                let is_grouped = matches!(tokens.peek(0), Token::Symbol("|" | "||"));
                let inner = if is_grouped { inner.grouped(tokens)? } else { inner };
                tokens.expect(")").map(|()| inner)
            }
            (Token::Name(function), Token::Symbol("(")) => {
                let (kind, name) = tokens.nested(|tokens| call(function, tokens))?;
                let variable = Variable { name: name.into(), kind };
                match function {
                    "offset" => Ok(Terms { offsets: vec![variable], ..Terms::default() }),
                    _ => Terms::of([vec![variable]]),
                }
            }
            (Token::Name(name), _) => {
                tokens.advance();
                Terms::of([vec![Variable { name: name.into(), kind: Kind::Column }]])
            }
            _ => tokens.expected("a column, 0 or 1"),
        }
    }

    /// Reads the rest of a group term that starts with these terms. `a/b` gives one group term for `a` and one for `a:b`.
    fn grouped(self, tokens: &mut Tokens) -> Parsed<Terms> {
        let (is_correlated, mut label) = (tokens.advance() == Token::Symbol("|"), None);
        if let (Token::Name(_) | Token::Number(_), Token::Symbol("|"), true) =
            (tokens.peek(0), tokens.peek(1), is_correlated)
        {
            label = Some(contrasts::level(tokens)?);
            tokens.advance();
        }
        let groupings = Terms::sum(tokens)?.plain()?;
        if !(self.groups.is_empty() && self.offsets.is_empty()) {
            return Err("a group term cannot hold another, or an offset".into());
        } else if self.terms.is_empty() && !self.has_intercept() {
            return Err("a group term has no effect in it".into());
        } else if let Some(call) =
            groupings.iter().flatten().find(|variable| !matches!(variable.kind, Kind::Column))
        {
            return Err(format!("trials are grouped by a plain column, not by `{}`", call.name));
        }
        let group = |term: Term| {
            let columns = term.into_iter().map(|variable| variable.name).collect();
            GroupTerm { terms: self.clone(), columns, label: label.clone(), is_correlated }
        };
        Ok(Terms { groups: groupings.into_iter().map(group).collect(), ..Terms::default() })
    }
}

/// The interaction of each term on the left with each on the right.
fn crossed<'a>(left: &'a [Term], right: &'a [Term]) -> impl Iterator<Item = Term> + 'a {
    let joined = |left: &Term, right: &Term| {
        let mut term = Term::new();
        for variable in left.iter().chain(right) {
            term.extend((!term.contains(variable)).then(|| variable.clone()));
        }
        term
    };
    left.iter().flat_map(move |left| right.iter().map(move |right| joined(left, right)))
}

fn call(function: &str, tokens: &mut Tokens) -> Parsed<Kind> {
    let scaling = match function {
        "C" | "factor" | "as.factor" | "T" | "S" => None,
        "I" | "offset" => Some(Scaling::None),
        "center" | "centre" => Some(Scaling::Centre),
        "scale" | "standardize" | "standardise" => Some(Scaling::Standardise),
        _ => return Ok(Kind::Computed(Arithmetic::parse_call(tokens)?, Scaling::None)),
    };
    tokens.advance();
    tokens.expect("(")?;
    let kind = match (scaling, tokens.peek(0)) {
        (Some(scaling), _) => Kind::Computed(Arithmetic::parse(tokens)?, scaling),
        (None, Token::Name(column)) => {
            tokens.advance();
            let contrast = match (function, tokens.take(",")) {
                ("S", has_level) => Contrast::Sum(has_level.then(|| contrasts::level(tokens)).transpose()?),
                (_, false) => Contrast::Treatment(None),
                ("T", true) => Contrast::Treatment(Some(contrasts::level(tokens)?)),
                (_, true) => Contrast::parse(tokens)?,
            };
            Kind::Factor(column.into(), contrast)
        }
        (None, _) => return tokens.expected("a column"),
    };
    tokens.expect(")").map(|()| kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelt(terms: &Terms) -> String {
        let names =
            terms.terms.iter().map(|term| term.iter().map(|each| &*each.name).collect::<Vec<_>>().join(":"));
        let groups =
            terms.groups.iter().map(|group| format!("({}|{})", spelt(&group.terms), group.columns.join(":")));
        [u8::from(terms.has_intercept()).to_string()]
            .into_iter()
            .chain(names)
            .chain(groups)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn operators_expand_as_in_r() {
        for (text, expected) in [
            ("a * b * c - a:b:c", "1 a b c a:b a:c b:c"),
            ("(a + b + c)^2 - 1", "0 a b c a:b a:c b:c"),
            ("-1 + b:a + a / b + `x y`", "0 a x y b:a"),
            ("(a + b) / c", "1 a b a:b:c"),
            ("0 + I(x^2):C(g, Sum) + (0 + a|site/id)", "0 I(x^2):C(g, Sum) (0 a|site) (0 a|site:id)"),
        ] {
            assert_eq!(spelt(&Terms::parse(text).unwrap()), expected);
        }
    }

    #[test]
    fn no_sequence_of_tokens_makes_it_panic() {
        let parts = [
            "a", "(", ")", "|", "||", "+", "-", "*", ":", "^", "2", "1", "I", "C", "log", ",", "é", "`",
            "'x'", "==",
        ];
        let mut draws = crate::random::Draws::new(1);
        let read = (0..50_000).filter(|_| {
            let text: String = (0..draws.index(9)).map(|_| parts[draws.index(parts.len())]).collect();
            Terms::parse(&text).is_ok()
        });
        assert!(read.count() > 100 && Terms::parse(&"(".repeat(1000)).is_err());
    }
}
