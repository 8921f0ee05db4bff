//! Host memory for a buffer.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::{Const, Type};

/// The bytes behind a [`Buffer`](crate::Buffer) on the host, which threads may share.
///
/// It holds little-endian 32-bit words, and at least one element of any type. Only 4-byte alignment
/// is promised.
#[derive(Debug)]
pub struct Storage {
    words: Vec<AtomicU32>,
}

impl Storage {
    /// Zeros, with the size rounded up to a positive multiple of 8 bytes.
    pub fn zeroed(bytes: usize) -> Storage {
        Storage { words: (0..bytes.div_ceil(8).max(1) * 2).map(|_| AtomicU32::new(0)).collect() }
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
        self.words.len() * 4
    }

    /// The underlying words.
    pub fn words(&self) -> &[AtomicU32] {
        &self.words
    }

    /// The element of type `ty` at `index`, which must be in range.
    pub fn get(&self, ty: Type, index: usize) -> Const {
        let word = |at: usize| u64::from(self.words[at].load(Relaxed));
        let bits = if ty.bytes() == 4 { word(index) } else { word(2 * index) | word(2 * index + 1) << 32 };
        Const::from_bits(ty, bits)
    }

    /// Writes the element of the value's type at `index`, which must be in range.
    pub fn set(&self, index: usize, value: Const) {
        let words = value.ty().bytes() / 4;
        for part in 0..words {
            self.words[index * words + part].store((value.bits() >> (32 * part)) as u32, Relaxed);
        }
    }

    pub(crate) fn add(&self, index: usize, amount: u32) -> u32 {
        self.words[index].fetch_add(amount, Relaxed)
    }
}
