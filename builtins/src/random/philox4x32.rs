//! The Philox function of Salmon, Moraes, Dror and Shaw (2011), and its 32-bit form.

use psyforge_ir::{Builder, Value};

pub(super) const ROUNDS: u32 = 10;

/// The constants of Philox at one word size.
pub(super) struct Philox {
    pub multipliers: [u64; 2],
    pub key_steps: [u64; 2],
}

impl Philox {
    /// Round number `round` of the function. Its key is `key`, stepped that many times.
    pub fn round(&self, b: &Builder, round: Value, key: [Value; 2], words: [Value; 4]) -> [Value; 4] {
        let round = b.convert(round, key[0].ty());
        let key = [0, 1].map(|i| b.add(key[i], b.mul(round, self.key_steps[i])));
        let [first, second] = self.multipliers;
        // The key meets the word that is not multiplied, which keeps it off the longest path.
        [
            b.xor(b.mul_high(words[2], second), b.xor(words[1], key[0])),
            b.mul(words[2], second),
            b.xor(b.mul_high(words[0], first), b.xor(words[3], key[1])),
            b.mul(words[0], first),
        ]
    }
}

/// Philox4x32-10: four random `i32` words for each key and counter.
pub fn philox4x32(b: &Builder, key: [Value; 2], counter: [Value; 4]) -> [Value; 4] {
    let philox = Philox { multipliers: [0xD251_1F53, 0xCD9E_8D57], key_steps: [0x9E37_79B9, 0xBB67_AE85] };
    (0..ROUNDS).fold(counter, |words, round| philox.round(b, round.into(), key, words))
}

/// Derives a key from another and two `i32` words.
pub fn mix_key(b: &Builder, key: [Value; 2], words: [Value; 2]) -> [Value; 2] {
    // No stream reaches this trial and block, so a derived key is never also a draw.
    let reserved = u32::MAX.into();
    let [first, second, ..] = philox4x32(b, key, [words[0], words[1], reserved, reserved]);
    [first, second]
}
