//! Resolves a modeller's own function.

use super::Resolver;
use crate::error::Result;
use crate::expression::{self, Expression, Shape};
use crate::graph::ComponentId;
use crate::schema::{Extent, Reader, optional_parameter};

impl Resolver {
    pub(super) fn expression(
        &mut self,
        id: ComponentId,
        reader: &Reader,
        variable: Shape,
    ) -> Result<Expression> {
        let mut shapes = Vec::new();
        for stated in reader.part("parameters").entries(&reader.path)? {
            let field = optional_parameter().extent(Extent::Free);
            let parameter = self.parameter(id, stated.path.name(), &field, &stated, &[])?;
            shapes.push((stated.path.name().to_owned(), Shape::from(&self.graph[parameter].value)));
        }
        let source = reader.part("expression");
        expression::parse(source.text()?, variable, &shapes).map_err(|message| source.error(message))
    }
}
