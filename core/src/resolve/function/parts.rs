//! Resolves the functions that are fields of other functions.

use super::{Opened, open};
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{ComponentId, Entry, Function};
use crate::library::FunctionKind as Kind;
use crate::limits;
use crate::resolve::Resolver;
use crate::schema::Reader;

impl Resolver {
    pub(super) fn parts(
        &mut self,
        id: ComponentId,
        reader: &Reader,
        function: &Function,
        variable: &Shape,
    ) -> Result<()> {
        match function.kind {
            Kind::Stability | Kind::Energy | Kind::Entropy if reader.get("transfer_fct").is_some() => {
                let opened = stateless(reader, "transfer_fct", None)?;
                self.part(id, opened, Shape::Vector(variable.size()), &function.input)
            }
            _ => Ok(()),
        }
    }

    /// Resolves a function that must give items of the sizes `output`, as a field of `whole`.
    fn part(&mut self, whole: ComponentId, opened: Opened, variable: Shape, output: &[usize]) -> Result<()> {
        let wholes = std::iter::successors(Some(whole), |&id| self.graph[id].parent);
        if wholes.count() > 2 * limits::NESTING {
            return Err(opened.reader.error("is nested too deeply"));
        }
        let name = opened.reader.path.name().to_owned();
        let misfit = opened.reader.error(format!("must give items of sizes {output:?}"));
        let id = self.function(opened, whole, variable)?;
        self.enter(whole, &name, Entry::Function(id));
        if self.output_of(id) == output { Ok(()) } else { Err(misfit) }
    }
}

fn stateless(reader: &Reader, name: &str, default: Option<Kind>) -> Result<Opened> {
    open(&reader.part(name), default)?.require(|kind| !kind.keeps_state(), "a function without state")
}
