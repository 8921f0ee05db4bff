//! Host memory for a buffer.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::{Const, Type};

/// The bytes behind a [`Buffer`](crate::Buffer) on the host, which threads may share.
///
/// It holds little-endian 32-bit words, and at least one element of any type. The words start at a cache line, so that
/// vectors do not straddle two.
#[derive(Debug)]
pub struct Storage {
    room: Vec<AtomicU32>,
    /// How many words of `room` come before the first cache line.
    padding: usize,
}

const LINE_BYTES: usize = 64;

impl Storage {
    /// Zeros, with the size rounded up to a positive multiple of 8 bytes.
    pub fn zeroed(bytes: usize) -> Storage {
        Storage::zeroed_in(Vec::new(), bytes)
    }

    /// How many words a storage of this size allocates.
    pub fn capacity_for(bytes: usize) -> usize {
        bytes.div_ceil(8).max(1) * 2 + LINE_BYTES / 4
    }

    /// Like [`zeroed`](Self::zeroed), in memory that the caller has reserved.
    pub fn zeroed_in(mut room: Vec<AtomicU32>, bytes: usize) -> Storage {
        room.clear();
        room.reserve_exact(Storage::capacity_for(bytes));
        let padding = room.as_ptr().addr().wrapping_neg() % LINE_BYTES / 4;
        room.resize_with(padding + bytes.div_ceil(8).max(1) * 2, || AtomicU32::new(0));
        Storage { room, padding }
    }

    /// Holds a copy of these bytes, and then zeros up to a multiple of 8 bytes.
    pub fn from_bytes(bytes: &[u8]) -> Storage {
        let storage = Storage::zeroed(bytes.len());
        let (whole, rest) = bytes.as_chunks();
        let last = (!rest.is_empty()).then(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        for (word, &part) in storage.words().iter().zip(whole.iter().chain(&last)) {
            word.store(u32::from_le_bytes(part), Relaxed);
        }
        storage
    }

    /// Holds `numbers` as elements of type `ty`.
    pub fn from_f64s(ty: Type, numbers: &[f64]) -> Storage {
        let storage = Storage::zeroed(numbers.len() * ty.bytes());
        for (index, &number) in numbers.iter().enumerate() {
            storage.set(index, Const::from_f64(ty, number));
        }
        storage
    }

    /// Every element, read as type `ty`.
    pub fn to_f64s(&self, ty: Type) -> Vec<f64> {
        (0..self.bytes() / ty.bytes()).map(|index| self.get(ty, index).to_f64()).collect()
    }

    /// The size in bytes.
    pub fn bytes(&self) -> usize {
        self.words().len() * 4
    }

    /// The underlying words.
    pub fn words(&self) -> &[AtomicU32] {
        &self.room[self.padding..]
    }

    /// The element of type `ty` at `index`, which must be in range.
    pub fn get(&self, ty: Type, index: usize) -> Const {
        let word = |at: usize| u64::from(self.words()[at].load(Relaxed));
        let bits = if ty.bytes() == 4 { word(index) } else { word(2 * index) | word(2 * index + 1) << 32 };
        Const::from_bits(ty, bits)
    }

    /// Writes the element of the value's type at `index`, which must be in range.
    pub fn set(&self, index: usize, value: Const) {
        let words = value.ty().bytes() / 4;
        for part in 0..words {
            self.words()[index * words + part].store((value.bits() >> (32 * part)) as u32, Relaxed);
        }
    }

    pub(crate) fn add(&self, index: usize, amount: u32) -> u32 {
        self.words()[index].fetch_add(amount, Relaxed)
    }
}
