//! Reads model files of format 1, in which `DriftDiffusionAnalytical` had no `convention` and followed PsyNeuLink's.

use crate::Choice;
use crate::document::{Location, Setting};
use crate::graph::{Entry, Graph, Parameter};
use crate::library::{DiffusionConvention, FunctionKind};

const CONVENTION: &str = "convention";

/// One analytic diffusion of a model.
struct Diffusion {
    /// Where its `convention` stands in the document, or would.
    location: Location,
    convention: Option<DiffusionConvention>,
    /// Whether it can start anywhere but midway between its bounds, which is where the conventions agree.
    is_biased: bool,
}

fn diffusions(graph: &Graph) -> impl Iterator<Item = Diffusion> {
    let diffusion = |start: &Parameter| {
        let component = &graph[start.component];
        let is_analytic = component.function.as_ref()?.kind == FunctionKind::DriftDiffusionAnalytical;
        let Entry::Keyword(keyword) = component.fields.get(CONVENTION).filter(|_| is_analytic)? else {
            return None;
        };
        Some(Diffusion {
            location: start.location.sibling(CONVENTION),
            convention: DiffusionConvention::from_keyword(keyword),
            is_biased: start.value.values() != [0.0] || !start.modulators.is_empty(),
        })
    };
    graph
        .parameters
        .iter()
        .filter(|parameter| parameter.path.name() == "starting_value")
        .filter_map(diffusion)
}

/// The document in today's format, unless it reads the same in both. A biased diffusion keeps the numbers that it gave.
pub(crate) fn migrate(document: &Setting, graph: &Graph) -> Option<Setting> {
    let mut biased = diffusions(graph).filter(|diffusion| diffusion.is_biased).peekable();
    biased.peek()?;
    let mut migrated = document.clone();
    for Diffusion { location, .. } in biased {
        if migrated.table_at(&location.parent()).is_none_or(|table| !table.contains_key(CONVENTION)) {
            migrated.put(&location, DiffusionConvention::PsyNeuLink.into());
        }
    }
    Some(migrated)
}

/// The document as format 1 would state it. Only a biased start that is a position needs its `convention`.
pub(crate) fn restate(document: &Setting, graph: &Graph) -> Setting {
    let mut restated = document.clone();
    for Diffusion { location, convention, is_biased } in diffusions(graph) {
        if is_biased && convention == Some(DiffusionConvention::Standard) {
            restated.put(&location, DiffusionConvention::Standard.into());
        } else if let Some(table) = restated.table_at(&location.parent()) {
            table.shift_remove(CONVENTION);
        }
    }
    restated
}
