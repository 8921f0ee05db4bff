//! Lets chains on threads of their own share each launch, which pays on a device whose launches are slow to start.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use psyforge_runtime::{Error, Result};

use super::target::{Height, Target};

pub(super) struct Meeting<'a> {
    target: Target<'a>,
    room: Mutex<Room>,
    changed: Condvar,
}

#[derive(Default)]
struct Room {
    /// The chains that have not yet left.
    present: usize,
    waiting: Vec<(usize, Vec<f64>)>,
    /// For each chain, its height; or none, if the launch failed on another chain's thread.
    answers: HashMap<usize, Option<Height>>,
}

/// One chain's place in a meeting, which it gives up when this is dropped.
pub(super) struct Seat<'m, 'a>(&'m Meeting<'a>, usize);

impl<'a> Meeting<'a> {
    pub(super) fn new(target: Target<'a>) -> Meeting<'a> {
        Meeting { target, room: Mutex::default(), changed: Condvar::new() }
    }

    pub(super) fn join(&self, chain: usize) -> Seat<'_, 'a> {
        self.room().present += 1;
        Seat(self, chain)
    }

    fn room(&self) -> MutexGuard<'_, Room> {
        self.room.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seat<'_, '_> {
    /// Waits until every chain wants a height. The last to come launches for all.
    pub(super) fn height(&self, numbers: Vec<f64>) -> Result<Height> {
        let (meeting, chain, mut room) = (self.0, self.1, self.0.room());
        room.waiting.push((chain, numbers));
        loop {
            if let Some(answer) = room.answers.remove(&chain) {
                return answer.ok_or(Error::Interrupted);
            } else if room.waiting.len() < room.present {
                room = meeting.changed.wait(room).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            let (chains, numbers): (Vec<_>, Vec<_>) = room.waiting.drain(..).unzip();
            room.answers.extend(chains.iter().map(|&chain| (chain, None)));
            meeting.changed.notify_all();
            let heights = meeting.target.heights(&numbers)?;
            room.answers.extend(chains.into_iter().zip(heights.into_iter().map(Some)));
        }
    }
}

impl Drop for Seat<'_, '_> {
    fn drop(&mut self) {
        self.0.room().present -= 1;
        self.0.changed.notify_all();
    }
}
