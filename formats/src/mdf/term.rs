//! Text in the expression language, with the shape that NumPy would give its value.

use serde_json::Value;

use super::Outcome;

/// No lengths for a number, one for a list and two for a matrix.
pub(super) type Shape = Vec<usize>;

#[derive(Clone)]
pub(super) struct Term {
    pub text: String,
    pub shape: Shape,
    pub kind: Kind,
    /// If the text is an operation in brackets, the [`precedence`] of the operator that is applied last.
    precedence: Option<usize>,
}

const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

/// How tightly an operator of the expression language binds.
fn precedence(operator: &str) -> Option<usize> {
    let levels: [&[&str]; 8] =
        [&["or"], &["and"], &["not"], &COMPARISONS, &["+", "-"], &["*", "/", "//", "%"], &["sign"], &["**"]];
    levels.iter().position(|level| level.contains(&operator))
}

/// Python gives some operators other meanings on truth values and on its own lists.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Numbers,
    Truth,
    List,
}

impl Term {
    pub(super) fn new(text: impl Into<String>, shape: Shape) -> Term {
        Term { text: text.into(), shape, kind: Kind::Numbers, precedence: None }
    }

    pub(super) fn of_kind(self, kind: Kind) -> Term {
        Term { kind, ..self }
    }

    /// An operation on each number. The template has `$0`, `$1` and so on for the operands.
    pub(super) fn each(template: &str, operands: &[Term]) -> Outcome<Term> {
        let shape =
            operands.iter().try_fold(Shape::new(), |shape, operand| broadcast(&shape, &operand.shape))?;
        let fill = |text: String, (place, operand): (usize, &Term)| {
            text.replace(&format!("${place}"), &operand.text)
        };
        Ok(Term::new(operands.iter().enumerate().fold(template.into(), fill), shape))
    }

    /// An infix operation on each number.
    ///
    /// It drops the brackets of an operand that needs none. They would make `a + b + c` nest as deep as it is long.
    pub(super) fn infix(left: Term, operator: &str, right: &Term) -> Outcome<Term> {
        let shape = broadcast(&left.shape, &right.shape)?;
        let precedence = precedence(operator);
        let groups_leftwards = !(operator == "**" || COMPARISONS.contains(&operator));
        let mut text = left.text;
        if left.precedence > precedence || left.precedence == precedence && groups_leftwards {
            text.pop();
        } else {
            text.insert(0, '(');
        }
        text.extend([" ", operator, " ", right.as_operand(precedence), ")"]);
        Ok(Term { precedence, ..Term::new(text, shape) })
    }

    /// `-` or `not` before each number.
    pub(super) fn prefix(operator: &str, operand: &Term) -> Term {
        let precedence = precedence(if operator == "-" { "sign" } else { operator });
        let text = format!("({operator} {})", operand.as_operand(precedence));
        Term { precedence, ..Term::new(text, operand.shape.clone()) }
    }

    /// The text to write after an operator of this precedence.
    fn as_operand(&self, precedence: Option<usize>) -> &str {
        if self.precedence > precedence { self.bare() } else { &self.text }
    }

    /// The value of the first pair whose test holds, or else `otherwise`.
    pub(super) fn cases(pairs: Vec<(Term, Term)>, otherwise: Term) -> Outcome<Term> {
        // `where` takes a test for each number, but nests. `if` takes only one number, but chains.
        if pairs.is_empty() || pairs.iter().any(|(test, _)| size(&test.shape) > 1) {
            let choose = |rest, (test, value)| Term::each("where($0, $1, $2)", &[test, value, rest]);
            return pairs.into_iter().try_rfold(otherwise, choose);
        }
        let (mut text, mut shape) = (String::from("("), otherwise.shape.clone());
        for (test, value) in &pairs {
            shape = broadcast(&broadcast(&test.shape, &value.shape)?, &shape)?;
            text.extend([value.bare(), " if ", test.bare(), " else "]);
        }
        text.extend([otherwise.bare(), ")"]);
        Ok(Term::new(text, shape))
    }

    /// The text without the brackets around an operation.
    pub(super) fn bare(&self) -> &str {
        if self.precedence.is_some() { &self.text[1..self.text.len() - 1] } else { &self.text }
    }

    pub(super) fn list(items: &[Term]) -> Outcome<Term> {
        let inner = &items.first().ok_or("an empty list cannot be imported")?.shape;
        if inner.len() > 1 || items.iter().any(|item| item.shape != *inner) {
            return Err("only numbers, lists and matrices can be imported".into());
        }
        let texts: Vec<&str> = items.iter().map(|item| item.text.as_str()).collect();
        Ok(Term::new(format!("[{}]", texts.join(", ")), [&[items.len()], &inner[..]].concat()))
    }

    /// A number, or nested lists of them.
    pub(super) fn literal(value: &Value) -> Outcome<Term> {
        match value {
            Value::Bool(truth) => Ok(Term::new(u8::from(*truth).to_string(), Vec::new())),
            Value::Number(number) => Ok(Term::new(format!("({number})"), Vec::new())),
            Value::Array(items) => Term::list(&items.iter().map(Term::literal).collect::<Outcome<Vec<_>>>()?),
            _ => Err(format!("`{value}` is not a number")),
        }
    }

    /// The same numbers as one list. The text is repeated, so it should be a name.
    pub(super) fn flattened(&self) -> String {
        match self.shape[..] {
            [rows, columns] => {
                let numbers = (0..rows * columns)
                    .map(|at| format!("{}[{}][{}]", self.text, at / columns, at % columns));
                format!("[{}]", numbers.collect::<Vec<_>>().join(", "))
            }
            [_] => self.text.clone(),
            _ => format!("[{}]", self.text),
        }
    }

    /// The inverse of that.
    pub(super) fn unflattened(list: &str, shape: &Shape) -> Term {
        let text = match shape[..] {
            [rows, columns] => {
                let rows = (0..rows).map(|row| format!("{list}[{}:{}]", row * columns, (row + 1) * columns));
                format!("[{}]", rows.collect::<Vec<_>>().join(", "))
            }
            [_] => list.into(),
            _ => format!("{list}[0]"),
        };
        Term::new(text, shape.clone())
    }
}

/// NumPy's rule, where the expression language has it too: one number goes with anything, and a list with each row.
pub(super) fn broadcast(a: &Shape, b: &Shape) -> Outcome<Shape> {
    let (short, long) = if (a.len(), size(a)) <= (b.len(), size(b)) { (a, b) } else { (b, a) };
    match size(short) == 1 || long.ends_with(short) {
        true => Ok(long.clone()),
        false => Err(format!("arrays of the shapes {a:?} and {b:?} cannot be combined")),
    }
}

pub(super) fn size(shape: &Shape) -> usize {
    shape.iter().product()
}

pub(super) fn zeros(shape: &[usize]) -> Value {
    shape.split_first().map_or(0.into(), |(&len, rest)| vec![zeros(rest); len].into())
}
