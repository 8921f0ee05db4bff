//! Finds the inputs that an expression compares with something, and so can tell a code in.

use std::collections::HashMap;
use std::ops::Range;

use super::{Expression, Form, Operator, Statement, Term};

impl Expression {
    /// Whether some of these numbers of `variable`, or a plain copy of them, are an operand of a comparison.
    pub(crate) fn compares(&self, numbers: &Range<usize>) -> bool {
        let mut search = Search { numbers, copies: HashMap::new() };
        search.in_block(&self.script.body) || search.in_term(&self.result)
    }
}

struct Search<'a> {
    numbers: &'a Range<usize>,
    /// For each local that holds a part of `variable`, where that part starts.
    copies: HashMap<usize, usize>,
}

impl Search<'_> {
    fn in_block(&mut self, block: &[Statement]) -> bool {
        block.iter().any(|statement| match statement {
            Statement::Assign(local, term) => {
                let is_found = self.in_term(term);
                match self.start_of(term) {
                    Some(start) => self.copies.insert(*local, start),
                    None => self.copies.remove(local),
                };
                is_found
            }
            Statement::AssignPart(_, _, term) => self.in_term(term),
            Statement::If(arms, otherwise) => {
                arms.iter().any(|arm| self.in_term(&arm.condition) || self.in_block(&arm.body))
                    || self.in_block(otherwise)
            }
            Statement::For { body, .. } => self.in_block(body),
            Statement::Print(..) => false,
        })
    }

    fn in_term(&self, term: &Term) -> bool {
        let is_here = match &term.form {
            Form::Each(operator, operands) => {
                is_comparison(*operator) && operands.iter().any(|operand| self.is_sought(operand))
            }
            Form::Chain(first, links) => links.iter().enumerate().any(|(index, link)| {
                is_comparison(link.operator)
                    && (self.is_sought(&link.operand) || index == 0 && self.is_sought(first))
            }),
            _ => false,
        };
        is_here || term.form.operands().into_iter().any(|operand| self.in_term(operand))
    }

    fn is_sought(&self, term: &Term) -> bool {
        self.start_of(term)
            .is_some_and(|start| start < self.numbers.end && self.numbers.start < start + term.shape.size())
    }

    /// Where a term starts in `variable`, if it is just a part of that.
    fn start_of(&self, term: &Term) -> Option<usize> {
        match &term.form {
            Form::Variable => Some(0),
            Form::Local(local) => self.copies.get(local).copied(),
            Form::Part(whole, part) if part.indices.is_empty() => Some(self.start_of(whole)? + part.start),
            _ => None,
        }
    }
}

fn is_comparison(operator: Operator) -> bool {
    use Operator::{Clip, Equal, Greater, GreaterOrEqual, IsClose, Less, LessOrEqual, Maximum, NotEqual};
    matches!(
        operator,
        Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual | IsClose | Maximum | Clip
    )
}
