//! Matsumoto and Nishimura's Mersenne Twister, and the way that NumPy's `RandomState` draws from it.

use psyforge_ir::{Builder, Type, Value};

use super::{draw_twice, retry};
use crate::maths::power_of_two;
use crate::vector::pick;
use crate::{Maths, Place};

const WORDS: u32 = 624;
/// How far ahead lies the word that the recurrence adds in.
const MIDDLE: u32 = 397;
const TOP_BIT: u32 = 1 << 31;

#[derive(Clone, Debug)]
pub(super) struct Mt19937 {
    /// Only seeding and twisting write this, so that a snapshot seldom has to copy it.
    words: Place,
    /// How many of the words have been used.
    position: Place,
    /// The polar method's other variate, if `has_normal` is 1.
    normal: Place,
    has_normal: Place,
}

impl Mt19937 {
    pub fn new(b: &Builder, name: &str) -> Mt19937 {
        let place = |field: &str, ty, len| Place::new(b, &format!("{name}.{field}"), ty, len);
        Mt19937 {
            words: place("words", Type::I32, WORDS as usize),
            position: place("position", Type::I32, 1),
            normal: place("normal", Type::F64, 1),
            has_normal: place("has_normal", Type::I32, 1),
        }
    }

    pub fn fields(&self) -> Vec<(&'static str, Place)> {
        let Mt19937 { words, position, normal, has_normal } = self.clone();
        vec![("words", words), ("position", position), ("normal", normal), ("has_normal", has_normal)]
    }

    /// The seeding that the authors call `init_by_array`.
    pub fn seed(&self, b: &Builder, key: &[Value]) {
        let previous = b.local("previous", 19_650_218u32);
        let spread = |multiplier: u32| {
            let word = b.get(previous);
            b.mul(b.xor(word, b.shr(word, 30)), multiplier)
        };
        b.for_each(WORDS, |index| {
            self.words.set_element(b, index, b.get(previous));
            b.set(previous, b.add(spread(1_812_433_253), b.add(index, 1)));
        });

        // Two passes stir each word with the one before, going round all words but the first.
        b.set(previous, self.words.element(b, 0));
        let stir = |step: Value, multiplier: u32, addend: &dyn Fn(Value) -> Value| {
            let index = b.add(wrap(b, step, WORDS - 1), 1);
            let word = b.add(b.xor(self.words.element(b, index), spread(multiplier)), addend(index));
            self.words.set_element(b, index, word);
            b.set(previous, word);
        };
        b.for_each(WORDS, |step| {
            let (_, part) = b.div_rem(step, key.len());
            stir(step, 1_664_525, &|_| b.add(pick(b, key, part), part));
        });
        b.for_each(WORDS - 1, |step| stir(b.add(step, 1), 1_566_083_941, &|index| b.sub(0, index)));

        self.words.set_element(b, 0, TOP_BIT.into());
        self.position.set(b, WORDS);
        self.normal.set(b, 0.0);
        self.has_normal.set(b, 0);
    }

    pub fn skip(&self, b: &Builder, words: u64) {
        let (twists, words) = (words / u64::from(WORDS), words % u64::from(WORDS));
        let twists = u32::try_from(twists).expect("MT19937 cannot skip that far");
        b.for_each(twists, |_| self.twist(b));
        self.position.set(b, b.add(self.position.get(b), words));
        b.when(b.gt(self.position.get(b), WORDS), || {
            self.twist(b);
            self.position.set(b, b.sub(self.position.get(b), WORDS));
        });
    }

    pub fn keep_normal(&self, b: &Builder, normal: Value) {
        self.normal.set(b, b.convert(normal, Type::F64));
        self.has_normal.set(b, 1);
    }

    pub fn raw(&self, b: &Builder) -> Value {
        self.skip(b, 1);
        let word = self.words.element(b, b.sub(self.position.get(b), 1));
        let word = b.xor(word, b.shr(word, 11));
        let word = b.xor(word, b.and(b.shl(word, 7), 0x9D2C_5680u32));
        let word = b.xor(word, b.and(b.shl(word, 15), 0xEFC6_0000u32));
        b.xor(word, b.shr(word, 18))
    }

    pub fn uniform(&self, b: &Builder) -> Value {
        let (high, low) = draw_twice(b, Type::I32, || self.raw(b));
        let top_bits = |word, count: u32| b.convert_signed(b.shr(word, 32 - count), Type::F64);
        b.mul(b.fma(top_bits(high, 27), power_of_two(26), top_bits(low, 26)), power_of_two(-53))
    }

    /// Marsaglia's polar method.
    pub fn normal(&self, m: Maths) -> Value {
        let b = m.builder();
        let (result, has_normal) = (b.local("normal", self.normal.get(b)), self.has_normal.get(b));
        b.when(b.eq(has_normal, 0), || {
            let [x, y, square] = ["x", "y", "square"].map(|name| b.var(name, Type::F64));
            retry(b, || {
                let (first, second) = draw_twice(b, Type::F64, || b.fma(self.uniform(b), 2.0, -1.0));
                let sum = b.add(b.mul(first, first), b.mul(second, second));
                b.set(x, first);
                b.set(y, second);
                b.set(square, sum);
                b.or(b.ge(sum, 1.0), b.eq(sum, 0.0))
            });
            let square = b.get(square);
            let stretch = b.sqrt(b.div(b.mul(-2.0, m.log(square)), square));
            self.normal.set(b, b.mul(stretch, b.get(x)));
            b.set(result, b.mul(stretch, b.get(y)));
        });
        self.has_normal.set(b, b.xor(has_normal, 1));
        b.get(result)
    }

    /// Masks words to the bits that can matter, until one is in range. The bound is at least 2.
    pub fn below(&self, b: &Builder, bound: Value) -> Value {
        let mask = [1, 2, 4, 8, 16].into_iter().fold(b.sub(bound, 1), |mask, by| b.or(mask, b.shr(mask, by)));
        let result = b.var("below", Type::I32);
        retry(b, || {
            b.set(result, b.and(self.raw(b), mask));
            b.ge(b.get(result), bound)
        });
        b.get(result)
    }

    fn twist(&self, b: &Builder) {
        b.for_each(WORDS, |index| {
            let ahead = |by: u32| self.words.element(b, wrap(b, b.add(index, by), WORDS));
            let joined = b.or(b.and(self.words.element(b, index), TOP_BIT), b.and(ahead(1), !TOP_BIT));
            let feedback = b.and(b.sub(0, b.and(joined, 1)), 0x9908_B0DFu32);
            self.words.set_element(b, index, b.xor(ahead(MIDDLE), b.xor(b.shr(joined, 1), feedback)));
        });
    }
}

/// An index below twice `len`, modulo `len`. If the subtraction wraps round, it loses.
fn wrap(b: &Builder, index: Value, len: u32) -> Value {
    b.min(index, b.sub(index, len))
}
