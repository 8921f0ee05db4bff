//! Matrices that change as a model runs.

use psyforge_core::graph::{Graph, LEARNT_MATRIX, ParameterId, ParameterTarget};
use psyforge_core::{Model, Numbers};

use crate::{Result, Simulator};

fn state_path(graph: &Graph, matrix: ParameterId) -> String {
    graph[graph[matrix].component].path.join(LEARNT_MATRIX).to_string()
}

impl Simulator {
    /// The model with each matrix as it stands now, to save or to sweep. Its other state is the initial one.
    pub fn learnt_model(&self) -> Result<Model> {
        let (graph, state, mut model) = (self.model.graph(), self.state()?, self.model.clone());
        for &matrix in &graph.plastic {
            let rows = state[&state_path(graph, matrix)].chunks(graph[matrix].value.widths()[0]);
            model.set(
                &graph[matrix].path.to_string(),
                Numbers::from(rows.map(<[f64]>::to_vec).collect::<Vec<_>>()),
            )?;
        }
        Ok(model)
    }

    /// Makes a change to a matrix replace what has been learnt of it.
    pub(crate) fn overwrite_learnt(&mut self, target: ParameterTarget) -> Result<()> {
        let graph = self.model.graph();
        if self.state.is_none() || !graph.plastic.contains(&target.parameter) {
            return Ok(());
        }
        let (path, stated) = (state_path(graph, target.parameter), graph[target.parameter].value.values());
        let mut weights = self.state()?[&path].clone();
        let changed = target.element.map_or(0..stated.len(), |element| element..element + 1);
        weights[changed.clone()].copy_from_slice(&stated[changed]);
        self.set_state([(path, weights)])
    }
}
