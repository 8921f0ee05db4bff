//! A sampler's checkpoint: its plan, and each finished segment under a digest of all that decides it.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use psyforge_formats::{Checkpoint, Header, Log};
use psyforge_runtime::{Result, digest};
use serde::{Deserialize, Serialize};

use super::nuts::{STATISTICS, Segment, Stand, Tuning, Walked};
use super::{Plan, to_json};

/// Without a checkpoint it keeps nothing.
#[derive(Default)]
pub(super) struct Store(Option<Mutex<Kept>>);

struct Kept {
    plan: Option<Plan>,
    segments: HashMap<String, Walked>,
    log: Log,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Note {
    Plan(Box<Plan>),
    /// The frame's rows are the segment's draws. Those of tuning are not kept.
    Segment(String, Stand),
}

impl Store {
    pub(super) fn resume(checkpoint: Checkpoint, header: &Header) -> Result<Store> {
        let (mut plan, mut segments) = (None, HashMap::new());
        let log = checkpoint.resume(header, |note, rows| {
            match note {
                Note::Plan(own) => plan = Some(*own),
                Note::Segment(digest, to) => _ = segments.insert(digest, Walked { to, rows }),
            }
            Result::Ok(())
        })?;
        Ok(Store(Some(Mutex::new(Kept { plan, segments, log }))))
    }

    fn kept(&self) -> Option<MutexGuard<'_, Kept>> {
        self.0.as_ref().map(|kept| kept.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The plan that is kept, or else the one that `make` gives.
    pub(super) fn plan(&self, make: impl FnOnce() -> Result<Plan>) -> Result<Plan> {
        if let Some(plan) = self.kept().and_then(|mut kept| kept.plan.take()) {
            return Ok(plan);
        }
        let plan = make()?;
        self.kept().map(|mut kept| kept.log.append(&Note::Plan(plan.clone().into()), &[], 1)).transpose()?;
        Ok(plan)
    }

    /// The same for a segment.
    pub(super) fn walked(&self, segment: &Segment, walk: impl FnOnce() -> Result<Walked>) -> Result<Walked> {
        let name = digest(to_json(segment)?.as_bytes());
        if let Some(walked) = self.kept().and_then(|mut kept| kept.segments.remove(&name)) {
            return Ok(walked);
        }
        let walked = walk()?;
        let (rows, width) = (
            if segment.tuning == Tuning::None { &walked.rows[..] } else { &[] },
            STATISTICS.len() + walked.to.position.len(),
        );
        self.kept()
            .map(|mut kept| kept.log.append(&Note::Segment(name, walked.to.clone()), rows, width))
            .transpose()?;
        Ok(walked)
    }
}
