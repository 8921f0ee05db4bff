//! Resolves functions.

mod learning;
mod memories;
mod options;
mod parts;
mod shapes;

use super::Resolver;
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{ComponentId, Function};
use crate::library::{FunctionKind as Kind, NodeKind};
use crate::schema::{Reader, Stated};

/// A function whose fields are known, but not yet resolved.
pub(super) struct Opened {
    pub kind: Kind,
    pub reader: Reader,
}

pub(super) fn open(stated: &Stated, default: Option<Kind>) -> Result<Opened> {
    stated.open_member(Kind::MEMBERS, default).map(|(kind, reader)| Opened { kind, reader })
}

impl Opened {
    /// Refuses a kind that is not `allowed`, which `wanted` describes.
    pub(super) fn require(self, allowed: impl Fn(Kind) -> bool, wanted: &str) -> Result<Opened> {
        match allowed(self.kind) {
            true => Ok(self),
            false => Err(self.reader.error(format!("must be {wanted}, not {}", self.kind.name()))),
        }
    }
}

impl Resolver {
    /// Resolves a function of a mechanism's input ports, or of one vector.
    pub(super) fn function(
        &mut self,
        opened: Opened,
        parent: ComponentId,
        variable: Shape,
    ) -> Result<ComponentId> {
        let Opened { kind, mut reader } =
            opened.require(|kind| kind != Kind::GridSearch, "a function of its input")?;
        let id = self.declare(&reader, Some(parent));
        if kind.is_written() {
            let input = variable.widths();
            let expression = self.written_function(kind, id, &reader, variable)?;
            let plain = shapes::plain(kind, input, expression.items());
            self.graph.components[id.0].function = Some(Function { expression: Some(expression), ..plain });
            return Ok(id);
        }
        let idle = match self.is_function_of(id, NodeKind::ExternalMemoryMechanism) {
            true => reader.refuse(&["operation"], "is the mechanism's to decide").map(|()| Vec::new())?,
            false => options::settle(kind, &mut reader, &variable)?,
        };
        let function = shapes::of(kind, &reader, variable.widths())?;
        self.parts(id, &mut reader, &function, &variable)?;
        self.complete(id, &reader, function, &idle)
    }

    /// Resolves a distribution that gives a draw for each unit.
    pub(super) fn distribution(
        &mut self,
        stated: &Stated,
        parent: ComponentId,
        units: &[usize],
    ) -> Result<ComponentId> {
        let Opened { kind, reader } =
            open(stated, None)?.require(Kind::is_distribution, "a number or a distribution")?;
        let id = self.declare(&reader, Some(parent));
        self.complete(id, &reader, shapes::plain(kind, Vec::new(), units.to_vec()), &[])
    }

    /// Resolves all fields but the `idle` ones.
    fn complete(
        &mut self,
        id: ComponentId,
        reader: &Reader,
        function: Function,
        idle: &[&str],
    ) -> Result<ComponentId> {
        self.tally.units(function.output.iter().sum(), reader)?;
        let units = if function.kind.is_distribution() { &function.output } else { &function.input };
        self.fields(id, reader, units, idle)?;
        if !idle.contains(&"seed") {
            self.generator(id, reader, draws(&function))?;
        }
        self.graph.components[id.0].function = Some(function);
        Ok(id)
    }

    /// Whether a component is the `function` of this kind of mechanism.
    pub(super) fn is_function_of(&self, id: ComponentId, kind: NodeKind) -> bool {
        self.graph[id].parent.map(|parent| &self.graph[parent]).is_some_and(|owner| {
            owner.type_name == kind.name() && owner.path.join("function") == self.graph[id].path
        })
    }

    /// The items that a resolved function gives.
    pub(super) fn output_of(&self, id: ComponentId) -> Vec<usize> {
        self.graph[id].function.iter().flat_map(|function| function.output.iter().copied()).collect()
    }
}

/// How many numbers one call takes from the function's own stream; at most, or about, where that varies.
fn draws(function: &Function) -> usize {
    match function.kind {
        Kind::OneHot | Kind::MatrixMemory | Kind::OrnsteinUhlenbeckIntegrator => 1,
        Kind::SoftMax => function.input.len(),
        Kind::DriftDiffusionIntegrator => function.output[0],
        Kind::DriftOnASphereIntegrator => function.output[0] - 1,
        Kind::DictionaryMemory | Kind::ContentAddressableMemory => 3,
        Kind::BayesGLM => function.output[0] + 1,
        // Most attempts succeed, and each takes two draws.
        Kind::GammaDist => 4 * function.output.iter().sum::<usize>(),
        Kind::WaldDist => 2 * function.output.iter().sum::<usize>(),
        _ => function.output.iter().sum(),
    }
}
