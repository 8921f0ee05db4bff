//! A fit's checkpoint: the scores of every request, under its digest.
//!
//! A fit is a function of those, so resuming is running it again. No optimiser's state is stored.

use std::collections::HashMap;

use psyforge_formats::{Checkpoint, Header, Log};
use psyforge_runtime::Result;

use crate::Score;

#[derive(Debug)]
pub(super) struct Memory {
    scores: HashMap<String, Vec<Score>>,
    log: Log,
}

impl Memory {
    pub(super) fn resume(checkpoint: Checkpoint, header: &Header) -> Result<Memory> {
        let mut scores = HashMap::new();
        let log = checkpoint.resume(header, |digest, numbers| {
            scores.insert(digest, numbers.as_chunks().0.to_vec());
            Result::Ok(())
        })?;
        Ok(Memory { scores, log })
    }

    pub(super) fn recall(&self, digest: &str) -> Option<Vec<Score>> {
        self.scores.get(digest).cloned()
    }

    pub(super) fn keep(&mut self, digest: &str, scores: &[Score]) -> Result<()> {
        self.log.append(&digest, scores.as_flattened(), 2)
    }
}
