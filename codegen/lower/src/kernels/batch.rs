//! Whether a kernel's trials should run in batches, whose products with a matrix become one matrix product.

use psyforge_builtins::UNROLL_LIMIT;
use psyforge_core::graph::{Graph, Optimizer};

/// Smaller batches gain too little, and larger ones no longer fit a processor's caches.
const TRIALS: std::ops::RangeInclusive<u32> = 4..=64;
/// The batch of a network that does not learn.
const PLAIN_TRIALS: u32 = 32;
/// A network with fewer weights in its largest matrix keeps them in the first cache anyway.
const LEAST_WEIGHTS: usize = 2048;

/// Whether a model has a layer whose units are an array, and not separate variables.
pub fn has_wide_layer(graph: &Graph) -> bool {
    graph.ports.iter().any(|port| port.width > UNROLL_LIMIT)
}

/// Trials that are likely not to depend on each other. The IR's passes check that before they rely on it.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub trials: u32,
    /// The optimiser whose minibatch they are part of.
    pub optimizer: Option<&'a Optimizer>,
}

impl Batch<'_> {
    /// The batch that suits a model, if any. Without a minibatch, only a kernel that `is_alone` gains from one, since the
    /// items of any other already share their weights.
    pub(super) fn find(graph: &Graph, is_alone: bool) -> Option<Batch<'_>> {
        let has_large_matrix = graph
            .parameters
            .iter()
            .any(|own| own.value.rank() == 2 && own.value.values().len() >= LEAST_WEIGHTS);
        let is_plain = graph.compositions.iter().all(|composition| composition.controller.is_none())
            && !graph.can_end_early()
            && graph
                .mechanisms
                .iter()
                .all(|mechanism| mechanism.learning.is_none() && mechanism.stepping.is_none());
        let trials = match &graph.top().optimizer {
            Some(optimizer) => {
                let size = optimizer.minibatch_size.min(optimizer.epoch_size.unwrap_or(u32::MAX)).max(1);
                size / size.div_ceil(*TRIALS.end())
            }
            None if is_alone && is_feed_forward(graph) => PLAIN_TRIALS,
            None => 1,
        };
        (has_large_matrix && is_plain && TRIALS.contains(&trials))
            .then_some(Batch { trials, optimizer: graph.top().optimizer.as_ref() })
    }
}

fn is_feed_forward(graph: &Graph) -> bool {
    let mut functions = graph.components.iter().filter_map(|component| component.function.as_ref());
    graph.plastic.is_empty()
        && !functions.any(|function| function.keeps_state())
        && graph.mechanisms.iter().all(|mechanism| !mechanism.kind.is_recurrent())
}
