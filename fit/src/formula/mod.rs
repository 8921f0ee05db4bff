//! Formulas, which say how a parameter follows from columns of the data, and ties, which say how it follows from other
//! parameters.
//!
//! | File | Job |
//! | --- | --- |
//! | `tokens` | Cuts a text into names, numbers and symbols |
//! | `terms` | Reads the right side of a formula, in lme4's notation |
//! | `arithmetic` | Reads, computes and differentiates the right side of a tie, or what `I(...)` holds |
//! | `contrasts` | The ways to code a factor's levels as numbers |
//! | `matrix` | Turns terms into the columns of a design matrix |

mod arithmetic;
mod contrasts;
mod matrix;
mod terms;
mod tokens;

use psyforge_runtime::{Error, Result};

pub(crate) use arithmetic::{Arithmetic, Operand, Tape};
pub(crate) use matrix::{Coder, Label, MatrixColumn};
pub(crate) use terms::{GroupTerm, Terms, Variable};
pub(crate) use tokens::{Parsed, Token, Tokens};

/// The scale on which a parameter is a sum of effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    Identity,
    Log,
    Logit,
}

impl Link {
    /// The parameter's value at a sum of effects.
    pub(crate) fn value(self, sum: f64) -> f64 {
        match self {
            Link::Identity => sum,
            Link::Log => libm::exp(sum),
            Link::Logit => 1.0 / (1.0 + libm::exp(-sum)),
        }
    }

    /// How fast the parameter moves with the sum, where it has this value.
    pub(crate) fn slope(self, value: f64) -> f64 {
        match self {
            Link::Identity => 1.0,
            Link::Log => value,
            Link::Logit => value * (1.0 - value),
        }
    }

    /// A range of the parameter on this scale, if it has one there. An end that would be infinite is drawn in by a
    /// twentieth of the range.
    pub(crate) fn range(self, (low, high): (f64, f64)) -> Option<(f64, f64)> {
        let (margin, logit) = ((high - low) / 20.0, |share: f64| libm::log(share / (1.0 - share)));
        let inner = (if low == 0.0 { margin } else { low }, if high == 1.0 { 1.0 - margin } else { high });
        match self {
            Link::Identity => Some((low, high)),
            Link::Log => (low >= 0.0).then(|| (libm::log(inner.0), libm::log(high))),
            Link::Logit => (low >= 0.0 && high <= 1.0).then(|| (logit(inner.0), logit(inner.1))),
        }
    }
}

/// `PATH ~ TERMS`, `log(PATH) ~ TERMS` or `logit(PATH) ~ TERMS`.
#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub text: String,
    pub path: String,
    pub link: Link,
    pub terms: Terms,
}

/// `PATH = ARITHMETIC`
#[derive(Clone, Debug)]
pub(crate) struct Tie {
    pub text: String,
    pub path: String,
    pub arithmetic: Arithmetic,
}

/// All that a problem's option `formulas` says.
#[derive(Clone, Debug, Default)]
pub(crate) struct Formulas {
    pub formulas: Vec<Formula>,
    pub ties: Vec<Tie>,
}

impl Formulas {
    pub(crate) fn parse(texts: &[String]) -> Result<Formulas> {
        let mut all = Formulas::default();
        for text in texts {
            all.add(text.trim()).map_err(|fault| in_formula(text, fault))?;
        }
        Ok(all)
    }

    fn add(&mut self, text: &str) -> Parsed<()> {
        if let Some((left, right)) = text.split_once('~') {
            let (link, path) = left_side(left.trim())?;
            self.formulas.push(Formula { text: text.into(), path, link, terms: Terms::parse(right)? });
        } else if let Some((left, right)) = text.split_once('=') {
            let (Link::Identity, path) = left_side(left.trim())? else {
                return Err("the left side of a tie is a bare parameter".into());
            };
            let mut tokens = Tokens::new(right)?;
            let arithmetic = Arithmetic::parse(&mut tokens)?;
            tokens.finish()?;
            self.ties.push(Tie { text: text.into(), path, arithmetic });
        } else {
            return Err("expected `PARAMETER ~ TERMS`, or a tie such as `v2 = 1 - v1`".into());
        }
        Ok(())
    }

    /// The columns that the formulas' terms read, except those that only group trials.
    pub(crate) fn covariates(&self) -> impl Iterator<Item = &str> {
        self.formulas.iter().flat_map(|formula| formula.terms.variables()).flat_map(Variable::columns)
    }

    pub(crate) fn group_terms(&self) -> impl Iterator<Item = &GroupTerm> {
        self.formulas.iter().flat_map(|formula| &formula.terms.groups)
    }

    /// The names that the ties read. Each is a parameter or a column.
    pub(crate) fn operands(&self) -> impl Iterator<Item = &str> {
        self.ties.iter().flat_map(|tie| &tie.arithmetic.operands).map(|operand| operand.name.as_str())
    }
}

/// An error about one formula or tie.
pub(crate) fn in_formula(text: &str, fault: impl std::fmt::Display) -> Error {
    Error::Argument(format!("in `{}`: {fault}", text.trim()))
}

fn left_side(text: &str) -> Parsed<(Link, String)> {
    let call = text
        .strip_suffix(')')
        .and_then(|call| call.split_once('('))
        .filter(|_| !text.starts_with(['"', '`']));
    let (link, path) = match call.map(|(function, path)| (function.trim(), path.trim())) {
        None => (Link::Identity, text),
        Some(("log", path)) => (Link::Log, path),
        Some(("logit", path)) => (Link::Logit, path),
        Some((other, _)) => return Err(format!("`{other}` is no link; choose `log` or `logit`")),
    };
    match path.trim_matches('`') {
        "" => Err("the left side must name a parameter".into()),
        path => Ok((link, path.into())),
    }
}
