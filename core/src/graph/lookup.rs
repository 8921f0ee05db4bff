//! Finds a parameter by its path, in a time that does not grow with the model.

use std::collections::HashMap;

use super::{Graph, ParameterId, ParameterTarget};
use crate::error::{ModelError, Result};
use crate::path::{self, Path};

/// For each name, the parameters that have it somewhere in their path or an alias, in order.
#[derive(Clone, Debug, Default)]
pub(super) struct ParameterIndex {
    by_name: HashMap<String, Vec<ParameterId>>,
    /// The parameters whose paths need quotes. Text may also spell such a path without them.
    quoted: Vec<ParameterId>,
}

impl ParameterIndex {
    fn of(graph: &Graph) -> ParameterIndex {
        let mut index = ParameterIndex::default();
        for (path, id) in graph.parameter_paths((0..graph.parameters.len()).map(ParameterId)) {
            for name in path.segments() {
                index.by_name.entry(name.clone()).or_default().push(id);
            }
            if path.to_string() != path.segments().join(".") {
                index.quoted.push(id);
            }
        }
        index
    }

    /// A few parameters, among which are all that `text` can name.
    fn candidates(&self, text: &str) -> Vec<ParameterId> {
        let wanted = Path::parse(text).unwrap_or_default();
        let holders =
            wanted.segments().iter().map(|name| self.by_name.get(name).map_or(&[][..], Vec::as_slice));
        let mut candidates = [holders.min_by_key(|ids| ids.len()).unwrap_or_default(), &self.quoted].concat();
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }
}

impl Graph {
    /// Each path and alias of some parameters.
    fn parameter_paths(
        &self,
        ids: impl Iterator<Item = ParameterId>,
    ) -> impl Iterator<Item = (&Path, ParameterId)> {
        ids.flat_map(|id| [&self[id].path].into_iter().chain(&self[id].aliases).map(move |path| (path, id)))
    }

    /// The parameter, or with `path[i]` the element of one, that `text` names.
    pub fn find_parameter(&self, text: &str) -> Result<ParameterTarget> {
        let (name, element) = split_index(text);
        let candidates = self.parameter_index.get_or_init(|| ParameterIndex::of(self)).candidates(name);
        // Only a failure needs all parameters, to suggest the nearest.
        let parameter =
            path::find("parameter", name, &Path::default(), self.parameter_paths(candidates.into_iter()))
                .or_else(|_| self.parameter_within(&Path::default(), name))
                .map_err(ModelError::new)?;
        let len = self[parameter].value.values().len();
        match element {
            Some(element) if element >= len => {
                let path = &self[parameter].path;
                Err(ModelError::new(format!(
                    "`{text}` is out of range: `{path}` has {len} numbers, counted from 0"
                )))
            }
            _ => Ok(ParameterTarget { parameter, element: element.filter(|_| len > 1) }),
        }
    }

    pub(crate) fn parameter_within(
        &self,
        scope: &Path,
        text: &str,
    ) -> std::result::Result<ParameterId, String> {
        let names = self.parameter_paths((0..self.parameters.len()).map(ParameterId));
        path::find("parameter", text, scope, names)
    }
}

/// `path[i]` as its path and its index. Any other text is all path.
pub fn split_index(text: &str) -> (&str, Option<usize>) {
    let indexed = text.strip_suffix(']').and_then(|text| text.rsplit_once('['));
    indexed.and_then(|(path, index)| Some((path, Some(index.trim().parse().ok()?)))).unwrap_or((text, None))
}
