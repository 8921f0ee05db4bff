//! The memory of the `host` and `cpu` devices.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use psyforge_ir::Storage;

use crate::DeviceError;
use crate::backend::Memory;

/// How much output one launch should leave in main memory.
pub(crate) const CHUNK_BYTES: usize = 32 << 20;

/// Zeroed main memory.
pub(crate) fn allocate(bytes: usize) -> Result<Box<dyn Memory>, DeviceError> {
    check_room(bytes, "a buffer")?;
    Ok(Box::new(Storage::zeroed(bytes)))
}

/// Asks the allocator first, because an ordinary allocation that fails ends the process.
pub(crate) fn check_room(bytes: usize, purpose: &'static str) -> Result<(), DeviceError> {
    let mut trial = Vec::<u8>::new();
    let outcome = trial.try_reserve_exact(bytes);
    std::hint::black_box(&trial);
    outcome.map_err(|_| DeviceError::OutOfMemory { bytes, purpose })
}

impl Memory for Storage {
    fn bytes(&self) -> usize {
        Storage::bytes(self)
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        let patch = |at: usize, part: &[u8]| {
            for (at, &byte) in (at..).zip(part) {
                let mut word = word_at(self, at).load(Relaxed).to_le_bytes();
                word[at % 4] = byte;
                word_at(self, at).store(u32::from_le_bytes(word), Relaxed);
            }
        };
        let (head, rest) = bytes.split_at(head_len(offset, bytes.len()));
        let (middle, tail) = rest.as_chunks();
        patch(offset, head);
        for (word, &part) in self.words()[offset.div_ceil(4)..].iter().zip(middle) {
            word.store(u32::from_le_bytes(part), Relaxed);
        }
        patch(offset + bytes.len() - tail.len(), tail);
        Ok(())
    }

    fn read(&self, offset: usize, into: &mut [u8]) -> Result<(), DeviceError> {
        let pick = |at: usize, part: &mut [u8]| {
            for (at, byte) in (at..).zip(part) {
                *byte = word_at(self, at).load(Relaxed).to_le_bytes()[at % 4];
            }
        };
        let end = offset + into.len();
        let (head, rest) = into.split_at_mut(head_len(offset, into.len()));
        let (middle, tail) = rest.as_chunks_mut();
        pick(offset, head);
        for (word, part) in self.words()[offset.div_ceil(4)..].iter().zip(middle) {
            *part = word.load(Relaxed).to_le_bytes();
        }
        pick(end - tail.len(), tail);
        Ok(())
    }
}

fn word_at(storage: &Storage, byte: usize) -> &AtomicU32 {
    &storage.words()[byte / 4]
}

/// How many of `len` bytes from `offset` come before a word begins.
fn head_len(offset: usize, len: usize) -> usize {
    (offset.next_multiple_of(4) - offset).min(len)
}
