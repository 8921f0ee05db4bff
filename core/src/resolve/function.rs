//! Resolves functions, and settles the shape of what each gives.

use super::Resolver;
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{ComponentId, Function};
use crate::library::FunctionKind as Kind;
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
        let Opened { kind, reader } =
            opened.require(|kind| kind != Kind::GridSearch, "a function of its input")?;
        let id = self.declare(&reader, Some(parent));
        let input = variable.widths();
        let expression = (kind == Kind::UserDefinedFunction)
            .then(|| self.expression(id, &reader, variable))
            .transpose()?;
        let output = match &expression {
            Some(expression) => expression.result.shape.widths(),
            None => output_of(kind, &reader, &input)?,
        };
        self.complete(id, &reader, Function { kind, input, output, expression })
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
        self.complete(
            id,
            &reader,
            Function { kind, input: Vec::new(), output: units.to_vec(), expression: None },
        )
    }

    fn complete(&mut self, id: ComponentId, reader: &Reader, function: Function) -> Result<ComponentId> {
        self.fields(id, reader, &function.input, &[])?;
        self.generator(id, reader, function.output.iter().sum::<usize>() - time_items(function.kind))?;
        self.graph.components[id.0].function = Some(function);
        Ok(id)
    }

    /// The items that a resolved function gives.
    pub(super) fn output_of(&self, id: ComponentId) -> Vec<usize> {
        self.graph[id].function.iter().flat_map(|function| function.output.iter().copied()).collect()
    }
}

/// How many of a function's outputs are times, which take no noise.
fn time_items(kind: Kind) -> usize {
    usize::from(kind == Kind::DriftDiffusionIntegrator)
}

fn output_of(kind: Kind, reader: &Reader, input: &[usize]) -> Result<Vec<usize>> {
    let needs = |what: &str| {
        Err(reader.error(format!("{} needs {what}, not input ports of sizes {input:?}", kind.name())))
    };
    match (kind, input) {
        (Kind::NormalDist | Kind::UniformDist, _) => Ok(vec![1]),
        (Kind::DriftDiffusionAnalytical, [1]) => Ok(vec![1; 8]),
        (Kind::DriftDiffusionAnalytical, _) => needs("one number"),
        (Kind::DriftDiffusionIntegrator, [width]) => Ok(vec![*width, 1]),
        (Kind::Stability, [width]) => {
            Resolver::require_matrix(reader, *width, *width, "for its input").map(|()| vec![1])
        }
        (Kind::DriftDiffusionIntegrator | Kind::Stability, _) => needs("one vector"),
        (Kind::Distance, [a, b]) if a == b => Ok(vec![1]),
        (Kind::Distance, _) => needs("two vectors of one size"),
        (Kind::LinearCombination, [first, rest @ ..]) if rest.iter().all(|width| width == first) => {
            let unitwise = ["scale", "offset"]
                .map(|name| reader.get(name).and_then(|stated| stated.setting.as_numbers()));
            match unitwise.iter().flatten().all(|value| value.widths().len() == 1) {
                true => Ok(vec![*first]),
                false => Err(reader
                    .error("`scale` and `offset` apply after combining, so neither can have several rows")),
            }
        }
        (Kind::LinearCombination, _) => needs("vectors of one size"),
        _ => Ok(input.to_vec()),
    }
}
