//! What happens in valid simulations that the modeller should still be warned of.

use std::collections::BTreeMap;

use psyforge_backends::DeviceBuffer;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::kernels::{Compiled, download_words};

/// Counts of such things.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Incidents {
    /// Simulations in which a controller passed over a flagged allocation.
    pub passed_over: u64,
    /// By mechanism, the trials in which `max_executions_before_finished` stopped it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub cut_short: BTreeMap<String, u64>,
}

impl Incidents {
    /// The contents of a kernel's buffer of incidents before it has counted any.
    pub(crate) fn cleared(kernel: &Compiled) -> Vec<u8> {
        vec![0; 4 * (1 + kernel.capped.len())]
    }

    /// What a kernel has counted, which clears its counts.
    pub(crate) fn take(kernel: &Compiled, buffer: &mut DeviceBuffer) -> Result<Incidents> {
        if !kernel.has_incidents {
            return Ok(Incidents::default());
        }
        let counts = download_words(buffer, 0, 1 + kernel.capped.len())?;
        buffer.write(0, &Incidents::cleared(kernel))?;
        let cut_short = kernel.capped.iter().zip(&counts[1..]).filter(|(_, count)| **count > 0);
        Ok(Incidents {
            passed_over: counts[0].into(),
            cut_short: cut_short.map(|(path, &count)| (path.clone(), count.into())).collect(),
        })
    }

    /// Adds some more, each of which stands for so many.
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
