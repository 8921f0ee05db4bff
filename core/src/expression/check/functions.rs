//! The functions that an expression can call.

use super::scope::{Checked, Scope};
use crate::expression::{DIFFUSE, Form, Operator, Reduction, Shape, Term, Variate};
use crate::path::suggest;

#[derive(Clone, Copy)]
enum Meaning {
    Each(Operator),
    Reduce(Reduction),
    Dot,
    Len,
    Zeros,
    Normal,
    Uniform,
    Draw(Variate),
}

/// A rejection sampler takes a varying count of random numbers. It is reckoned at one block of the fast generator.
const DRAWS_BY_REJECTION: usize = 4;

/// Each function's name, its number of arguments and its meaning.
const FUNCTIONS: &[(&str, usize, Meaning)] = &[
    ("abs", 1, Meaning::Each(Operator::Abs)),
    ("floor", 1, Meaning::Each(Operator::Floor)),
    ("sqrt", 1, Meaning::Each(Operator::Sqrt)),
    ("exp", 1, Meaning::Each(Operator::Exp)),
    ("log", 1, Meaning::Each(Operator::Log)),
    ("sin", 1, Meaning::Each(Operator::Sin)),
    ("cos", 1, Meaning::Each(Operator::Cos)),
    ("arcsin", 1, Meaning::Each(Operator::Arcsin)),
    ("arccos", 1, Meaning::Each(Operator::Arccos)),
    ("arctan", 1, Meaning::Each(Operator::Arctan)),
    ("sinh", 1, Meaning::Each(Operator::Sinh)),
    ("tanh", 1, Meaning::Each(Operator::Tanh)),
    ("coth", 1, Meaning::Each(Operator::Coth)),
    ("csch", 1, Meaning::Each(Operator::Csch)),
    ("erf", 1, Meaning::Each(Operator::Erf)),
    ("erfc", 1, Meaning::Each(Operator::Erfc)),
    ("normal_cdf", 1, Meaning::Each(Operator::NormalCdf)),
    ("pow", 2, Meaning::Each(Operator::Power)),
    ("is_close", 2, Meaning::Each(Operator::IsClose)),
    ("where", 3, Meaning::Each(Operator::Where)),
    ("clip", 3, Meaning::Each(Operator::Clip)),
    ("min", 2, Meaning::Each(Operator::Minimum)),
    ("min", 1, Meaning::Reduce(Reduction::Min)),
    ("max", 2, Meaning::Each(Operator::Maximum)),
    ("max", 1, Meaning::Reduce(Reduction::Max)),
    ("sum", 1, Meaning::Reduce(Reduction::Sum)),
    ("prod", 1, Meaning::Reduce(Reduction::Product)),
    ("mean", 1, Meaning::Reduce(Reduction::Mean)),
    ("argmin", 1, Meaning::Reduce(Reduction::ArgMin)),
    ("argmax", 1, Meaning::Reduce(Reduction::ArgMax)),
    ("dot", 2, Meaning::Dot),
    ("len", 1, Meaning::Len),
    ("zeros", 1, Meaning::Zeros),
    ("normal", 0, Meaning::Normal),
    ("normal", 1, Meaning::Normal),
    ("uniform", 0, Meaning::Uniform),
    ("uniform", 1, Meaning::Uniform),
    ("beta", 2, Meaning::Draw(Variate::Beta)),
    ("beta", 3, Meaning::Draw(Variate::Beta)),
    ("gamma", 1, Meaning::Draw(Variate::Gamma)),
    ("gamma", 2, Meaning::Draw(Variate::Gamma)),
    ("gamma", 3, Meaning::Draw(Variate::Gamma)),
    ("truncated_normal", 4, Meaning::Draw(Variate::TruncatedNormal)),
    ("truncated_normal", 5, Meaning::Draw(Variate::TruncatedNormal)),
];

impl Scope<'_> {
    pub(super) fn call(&mut self, name: &str, mut arguments: Vec<Term>) -> Checked<Term> {
        if name == DIFFUSE {
            return self.each(Operator::Diffuse, arguments);
        }
        let named = || FUNCTIONS.iter().filter(|(known, ..)| *known == name);
        let Some(&(.., meaning)) = named().find(|(_, arity, _)| *arity == arguments.len()) else {
            let mut names: Vec<&str> = FUNCTIONS.iter().map(|(name, ..)| *name).collect();
            names.dedup();
            let mut arities: Vec<String> = named().map(|(_, arity, _)| arity.to_string()).collect();
            arities.sort_unstable();
            return Err(self.fault(match arities.is_empty() {
                false => {
                    format!("`{name}` takes {} arguments, not {}", arities.join(" or "), arguments.len())
                }
                true => format!("there is no function `{name}`{}", suggest(name, names)),
            }));
        };
        match meaning {
            Meaning::Each(operator) => self.each(operator, arguments),
            Meaning::Reduce(reduction) => {
                self.make(Shape::Scalar, Form::Reduce(reduction, arguments.remove(0).into()))
            }
            Meaning::Dot => self.dot(arguments.remove(0), arguments.remove(0)),
            Meaning::Len => match &arguments[0].shape {
                Shape::Scalar => Err(self.fault("a number has no length")),
                Shape::Vector(len) => self.number(*len as f64),
                Shape::Rows(widths) => self.number(widths.len() as f64),
            },
            Meaning::Zeros => self.make(self.list_of(&arguments[0])?, Form::Number(0.0)),
            Meaning::Normal | Meaning::Uniform => {
                let shape = arguments.first().map_or(Ok(Shape::Scalar), |len| self.list_of(len))?;
                self.draw(
                    name,
                    shape,
                    if matches!(meaning, Meaning::Normal) { Form::Normal } else { Form::Uniform },
                    1,
                )
            }
            Meaning::Draw(variate) => self.draw_with_parameters(name, variate, arguments),
        }
    }

    fn list_of(&self, len: &Term) -> Checked<Shape> {
        match self.whole_number(len)? as usize {
            0 => Err(self.fault("a list cannot be empty")),
            len => Ok(Shape::Vector(len)),
        }
    }

    /// `cost` is how many random numbers each number of the result takes.
    fn draw(&mut self, name: &str, shape: Shape, form: Form, cost: usize) -> Checked<Term> {
        self.allow_effect(name)?;
        let term = self.make(shape, form)?;
        if self.open_lengths == 0 {
            // The limit on work has just bounded this product.
            self.draws += self.rounds as usize * term.shape.size() * cost;
        }
        Ok(term)
    }

    /// As in NumPy, a gamma's scale is 1 by default, and an argument after the parameters is the number of draws.
    fn draw_with_parameters(
        &mut self,
        name: &str,
        variate: Variate,
        mut arguments: Vec<Term>,
    ) -> Checked<Term> {
        let (parameters, cost) = match variate {
            Variate::Beta | Variate::Gamma => (2, DRAWS_BY_REJECTION),
            Variate::TruncatedNormal => (4, 1),
        };
        if arguments.len() < parameters {
            arguments.push(self.number(1.0)?);
        }
        let count = arguments.split_off(parameters);
        let common = self.common_shape(arguments.iter().map(|argument| &argument.shape))?;
        let shape = count.first().map_or(Ok(common.clone()), |len| self.list_of(len))?;
        if common.size() != 1 && common.widths() != shape.widths() {
            return Err(self.fault(format!("`{name}` cannot draw {shape} from parameters that are {common}")));
        }
        self.draw(name, shape, Form::Draw(variate, arguments), cost)
    }

    fn dot(&mut self, left: Term, right: Term) -> Checked<Term> {
        let (a, b) = (&left.shape, &right.shape);
        let shape = match (a, a.as_matrix(), b, b.as_matrix()) {
            (Shape::Vector(_), _, _, _) if a == b => Shape::Scalar,
            (Shape::Vector(len), _, _, Some((rows, columns))) if *len == rows => Shape::Vector(columns),
            (_, Some((rows, columns)), Shape::Vector(len), _) if *len == columns => Shape::Vector(rows),
            _ => return Err(self.fault(format!("`dot` cannot multiply {a} by {b}"))),
        };
        self.make(shape, Form::Dot(left.into(), right.into()))
    }
}
