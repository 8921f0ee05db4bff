//! A fit's checkpoint: the scores of every request, under its digest.
//!
//! A fit is a function of those, so resuming is running it again. No optimiser's state is stored.

use std::collections::HashMap;

use psyforge_formats::{Checkpoint, Header, Log};
use psyforge_runtime::Result;

use crate::Score;

#[derive(Debug)]
pub(super) struct StoredScores {
    scores: HashMap<String, Vec<Score>>,
    log: Log,
}

impl StoredScores {
    pub(super) fn resume(checkpoint: Checkpoint, header: &Header) -> Result<StoredScores> {
        let mut scores = HashMap::new();
        let log = checkpoint.resume(header, |digest, numbers| {
            scores.insert(digest, numbers.as_chunks().0.to_vec());
            Result::Ok(())
        })?;
        Ok(StoredScores { scores, log })
    }

    pub(super) fn recall(&self, digest: &str) -> Option<Vec<Score>> {
        self.scores.get(digest).cloned()
    }

    pub(super) fn keep(&mut self, digest: &str, scores: &[Score]) -> Result<()> {
        self.log.append(&digest, scores.as_flattened(), 2)
    }
}
