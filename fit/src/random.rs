//! The random numbers that a fit draws on the host: for resampling, for the survey, and for simulated lapses.
//!
//! A model's own noise comes from its kernel, and not from here.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha20Rng;

/// A stream of random numbers. It is ChaCha20, whose output is fixed by a published standard, so a seed gives the same
/// fit on every machine and with later versions of `rand`.
pub(crate) struct Draws(ChaCha20Rng);

impl Draws {
    /// The seed is the first eight bytes of the cipher's key, and the rest are 0.
    pub(crate) fn new(seed: u64) -> Draws {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        Draws(ChaCha20Rng::from_seed(key))
    }

    /// A number from 0 to below 1.
    pub(crate) fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    /// An index below `len`, which must be positive.
    pub(crate) fn index(&mut self, len: usize) -> usize {
        self.0.random_range(0..len as u64) as usize
    }

    /// A standard normal number, by the method of Box and Muller.
    pub(crate) fn normal(&mut self) -> f64 {
        (-2.0 * libm::log(1.0 - self.uniform())).sqrt() * libm::cos(std::f64::consts::TAU * self.uniform())
    }

    /// The indices below `len`, in a random order.
    pub(crate) fn shuffled(&mut self, len: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..len).collect();
        (1..len).for_each(|place| order.swap(place, self.index(place + 1)));
        order
    }

    /// A seed for another stream.
    pub(crate) fn seed(&mut self) -> u64 {
        self.0.random()
    }
}

/// A seed for one of the things that a fit draws, so that none shares its numbers with another.
pub(crate) fn derive_seed(seed: u64, purpose: &str, index: u32) -> u64 {
    let digest = psyforge_runtime::digest(format!("{seed} {purpose} {index}").as_bytes());
    u64::from_str_radix(&digest[..16], 16).unwrap_or(seed)
}

#[cfg(test)]
mod tests {
    use super::Draws;

    /// The start of ChaCha20's keystream under a key of zeros, from RFC 8439, appendix A.1.
    const KEYSTREAM: [[u8; 8]; 2] =
        [[0x76, 0xb8, 0xe0, 0xad, 0xa0, 0xf1, 0x3d, 0x90], [0x40, 0x5d, 0x6a, 0xe5, 0x53, 0x86, 0xbd, 0x28]];

    /// This fails if a new version of `rand` turns the stream into numbers in another way, which would change fits.
    #[test]
    fn draws_follow_the_published_keystream() {
        let (mut draws, [first, second]) = (Draws::new(0), KEYSTREAM.map(u64::from_le_bytes));
        assert_eq!(draws.uniform(), (first >> 11) as f64 / 2_f64.powi(53));
        assert_eq!(draws.index(1_000_000) as u128, (u128::from(second) * 1_000_000) >> 64);
    }
}
