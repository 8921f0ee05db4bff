//! NumPy's `Philox` bit generator, and the way that its `Generator` draws from it.

use psyforge_ir::{Builder, Type, Value};

use super::philox4x32::{Philox, ROUNDS};
use super::retry;
use super::state::Parts;
use crate::expand::maths::power_of_two;
use crate::{Place, Vector};

const PHILOX: Philox = Philox {
    multipliers: [0xD2E7_470E_E14C_6C93, 0xCA5A_8263_9512_1157],
    key_steps: [0x9E37_79B9_7F4A_7C15, 0xBB67_AE85_84CA_A73B],
};

const BLOCK_WORDS: u32 = 4;

/// [`Generator::state`](psyforge_ir::Generator::state) says what each part holds.
pub(crate) struct Philox4x64 {
    key: Place,
    counter: Place,
    block: Place,
    position: Place,
    half: Place,
    has_half: Place,
}

impl Philox4x64 {
    pub(super) fn over(state: &mut Parts) -> Philox4x64 {
        let [key, counter, block, position, half, has_half] = [(); 6].map(|()| state.place());
        Philox4x64 { key, counter, block, position, half, has_half }
    }

    pub fn seed(&self, b: &Builder, words: &[Value]) {
        let halves = seed_sequence(b, words).map(|half| b.convert(half, Type::I64));
        let key = halves.chunks(2).map(|pair| b.or(pair[0], b.shl(pair[1], 32)));
        self.key.write(b, &Vector::from_values(key.collect()));
        self.counter.set(b, 0);
        self.block.write(b, &Vector::scalar(0u64.into()));
        self.position.set(b, BLOCK_WORDS);
        self.half.set(b, 0);
        self.has_half.set(b, 0);
    }

    pub fn skip(&self, b: &Builder, words: u64) {
        let (blocks, words) = (words / u64::from(BLOCK_WORDS), words % u64::from(BLOCK_WORDS));
        let position = b.add(self.position.get(b), words);
        let spills = b.gt(position, BLOCK_WORDS);
        self.position.set(b, b.select(spills, b.sub(position, BLOCK_WORDS), position));
        b.when(b.or(spills, blocks > 0), || self.advance(b, b.add(b.convert(spills, Type::I64), blocks)));
    }

    pub fn raw(&self, b: &Builder) -> Value {
        self.skip(b, 1);
        self.block.element(b, b.sub(self.position.get(b), 1))
    }

    pub fn uniform(&self, b: &Builder) -> Value {
        b.mul(b.convert_signed(b.shr(self.raw(b), 11), Type::F64), power_of_two(-53))
    }

    /// Lemire's method. The bound is at least 2.
    pub fn below(&self, b: &Builder, bound: Value) -> Value {
        let (_, surplus) = b.div_rem(b.sub(0, bound), bound);
        let result = b.var("below", Type::I32);
        retry(b, || {
            let word = self.half_word(b);
            b.set(result, b.mul_high(word, bound));
            b.lt(b.mul(word, bound), surplus)
        });
        b.get(result)
    }

    fn half_word(&self, b: &Builder) -> Value {
        let (result, has_half) = (b.local("half_word", self.half.get(b)), self.has_half.get(b));
        b.when(b.eq(has_half, 0), || {
            let word = self.raw(b);
            b.set(result, b.convert(word, Type::I32));
            self.half.set(b, b.convert(b.shr(word, 32), Type::I32));
        });
        self.has_half.set(b, b.xor(has_half, 1));
        b.get(result)
    }

    /// Moves the counter on and computes its block.
    fn advance(&self, b: &Builder, blocks: Value) {
        let (counter, zero) = (b.add(self.counter.get(b), blocks), Value::from(0u64));
        self.counter.set(b, counter);
        self.block.write(b, &Vector::from_values(vec![counter, zero, zero, zero]));
        let key = [0, 1].map(|i| self.key.element(b, i));
        b.for_each(ROUNDS, |round| {
            let words = PHILOX.round(b, round, key, [0, 1, 2, 3].map(|i| self.block.element(b, i)));
            self.block.write(b, &Vector::from_values(words.into()));
        });
    }
}

/// The first four words that NumPy's `SeedSequence` generates from up to four words of entropy.
fn seed_sequence(b: &Builder, entropy: &[Value]) -> [Value; 4] {
    let fold_halves = |word: Value| b.xor(word, b.shr(word, 16));
    let hasher = |mut multiplier: u32, step: u32| {
        move |word: Value| {
            let masked = b.xor(word, multiplier);
            multiplier = multiplier.wrapping_mul(step);
            fold_halves(b.mul(masked, multiplier))
        }
    };
    let mut hash = hasher(0x43B0_D7E5, 0x931E_8875);
    let mut pool = [0, 1, 2, 3].map(|i| hash(entropy.get(i).copied().unwrap_or(0u32.into())));
    for source in 0..pool.len() {
        for target in (0..pool.len()).filter(|&target| target != source) {
            let (kept, added) =
                (b.mul(pool[target], 0xCA01_F9DDu32), b.mul(hash(pool[source]), 0x4973_F715u32));
            pool[target] = fold_halves(b.sub(kept, added));
        }
    }
    pool.map(hasher(0x8B51_F9DD, 0x58F3_8DED))
}
