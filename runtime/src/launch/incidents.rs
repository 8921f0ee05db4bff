//! What happens in valid simulations that the modeller should still be warned of.

use std::collections::BTreeMap;

use psyforge_lower::abi::buffer;
use serde::{Deserialize, Serialize};

use super::{Buffers, CompiledKernel};
use crate::Result;

/// How often each kind of incident has happened.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Incidents {
    /// Simulations in which a controller passed over a flagged allocation.
    pub passed_over: u64,
    /// By mechanism, the trials in which `max_executions_before_finished` stopped it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub cut_short: BTreeMap<String, u64>,
}

impl Incidents {
    /// The size of a kernel's buffer of incidents.
    pub(super) fn bytes(kernel: &CompiledKernel) -> usize {
        4 * (1 + kernel.capped.len())
    }

    /// Reads what a kernel has counted, and sets its counts back to 0.
    pub(super) fn take(kernel: &CompiledKernel, buffers: &mut Buffers) -> Result<Incidents> {
        if !kernel.has_incidents {
            return Ok(Incidents::default());
        }
        let counts =
            buffers.download_records::<1>(buffer::INCIDENTS, 0..1 + kernel.capped.len())?.into_flattened();
        buffers.write(buffer::INCIDENTS, &vec![0; Incidents::bytes(kernel)])?;
        let cut_short = kernel.capped.iter().zip(&counts[1..]).filter(|(_, count)| **count > 0);
        Ok(Incidents {
            passed_over: counts[0].into(),
            cut_short: cut_short.map(|(path, &count)| (path.clone(), count.into())).collect(),
        })
    }

    /// Adds other counts, multiplied by `times`.
    pub(crate) fn add(&mut self, more: &Incidents, times: u64) {
        self.passed_over += times * more.passed_over;
        for (path, count) in more.cut_short.iter().filter(|_| times > 0) {
            *self.cut_short.entry(path.clone()).or_default() += times * count;
        }
    }

    /// A warning for each mechanism that was cut short.
    pub(crate) fn warnings_of_limits(&self) -> impl Iterator<Item = String> {
        self.cut_short.iter().map(|(path, &count)| {
            let trials = if count == 1 { "trial" } else { "trials" };
            format!("`{path}` reached `max_executions_before_finished` in {count} {trials}, and stopped unfinished")
        })
    }
}
