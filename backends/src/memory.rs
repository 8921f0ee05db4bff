//! The memory of the `host` and `cpu` devices.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use psyforge_ir::{Storage, Type};

use crate::DeviceError;
use crate::backend::Memory;

/// How much output one launch should leave in main memory.
pub(crate) const CHUNK_BYTES: usize = 32 << 20;

/// The size of a huge page on x86-64, and on 64-bit Arm with pages of 4 KiB.
pub(crate) const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Zeroed main memory.
pub(crate) fn allocate(bytes: usize) -> Result<Box<dyn Memory>, DeviceError> {
    let mut room = Vec::new();
    room.try_reserve_exact(Storage::capacity_for(bytes))
        .map_err(|_| DeviceError::OutOfMemory { bytes, purpose: "a buffer" })?;
    prefer_huge_pages(room.spare_capacity_mut());
    Ok(Box::new(Storage::zeroed_in(room, bytes)))
}

/// A vector of zeros, of a primitive type, for numbers on their way to or from a device.
///
/// A large one takes no memory until it is written, and then takes huge pages if the system has them.
pub fn zeros<T: Clone + Default>(len: usize, purpose: &'static str) -> Result<Vec<T>, DeviceError> {
    check_room(len.saturating_mul(size_of::<T>()), purpose)?;
    let mut zeros = vec![T::default(); len];
    prefer_huge_pages(&mut zeros);
    Ok(zeros)
}

/// Asks Linux to back memory with huge pages. With small pages, first writing a large array mostly waits for page faults.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "this is a call to the operating system")]
fn prefer_huge_pages<T>(memory: &mut [T]) {
    let (start, bytes) = (memory.as_mut_ptr().cast::<u8>(), size_of_val(memory));
    let before = start.addr().wrapping_neg() % HUGE_PAGE_BYTES;
    let whole_pages = bytes.saturating_sub(before) / HUGE_PAGE_BYTES;
    if whole_pages > 0 {
        // SAFETY: the range lies within `memory`, and this advice changes neither its contents nor who may use it.
        // A system without huge pages refuses the advice, which does no harm.
        unsafe {
            libc::madvise(start.add(before).cast(), whole_pages * HUGE_PAGE_BYTES, libc::MADV_HUGEPAGE)
        };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &mut [T]) {}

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

    fn read_reals(&self, ty: Type, first: usize, into: &mut [f64]) -> Result<(), DeviceError> {
        let words = &self.words()[first * ty.bytes() / 4..];
        if ty == Type::F32 {
            into.iter_mut()
                .zip(words)
                .for_each(|(place, word)| *place = f32::from_bits(word.load(Relaxed)).into());
        } else {
            for (place, [low, high]) in into.iter_mut().zip(words.as_chunks().0) {
                *place = f64::from_bits(u64::from(low.load(Relaxed)) | u64::from(high.load(Relaxed)) << 32);
            }
        }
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
