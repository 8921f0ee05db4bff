//! What is added up for each number of a reduced sweep, and the mean that comes of it.

use psyforge_core::graph::{Graph, PortId};

/// Whether some simulations of a model can lack a value for these ports, so that a mean needs counts of its own.
pub(super) fn have_gaps(graph: &Graph, ports: &[PortId]) -> bool {
    let stand_ins = graph.stand_ins();
    graph.can_end_early() || ports.iter().any(|port| stand_ins.contains_key(port))
}

/// One number of the results, added up over the simulations that are not flagged.
#[derive(Clone, Copy, Debug)]
pub(super) struct Total {
    pub sum: f64,
    /// The values in the sum.
    pub counted: f64,
    /// The values in the sum, and the stand-ins that were left out of it.
    pub reached: f64,
}

impl Total {
    /// Reads the numbers that the summing kernel gives for one column. With gaps those are the sum and both counts.
    /// Without gaps the kernel gives only the sum, and both counts are `all`.
    pub(super) fn new(numbers: &[f64], all: f64) -> Total {
        match *numbers {
            [sum, counted, reached] => Total { sum, counted, reached },
            _ => Total { sum: numbers[0], counted: all, reached: all },
        }
    }

    /// NaN if there are no values.
    pub(super) fn mean(self) -> f64 {
        if self.counted > 0.0 { self.sum / self.counted } else { f64::NAN }
    }
}
