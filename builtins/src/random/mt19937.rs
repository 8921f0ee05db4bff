//! Matsumoto and Nishimura's Mersenne Twister, and the way that NumPy's `RandomState` draws from it.

mod lookahead;

use psyforge_ir::{Builder, Generator, Type, Value};

pub(super) use self::lookahead::Lookahead;
use super::retry;
use super::state::Parts;
use crate::expand::maths::power_of_two;
use crate::vector::pick;
use crate::{Maths, Place};

const WORDS: u32 = Generator::TWISTER_WORDS;
/// How far ahead lies the word that the recurrence adds in.
const MIDDLE: u32 = 397;
const TOP_BIT: u32 = 1 << 31;

/// [`Generator::state`] says what each part holds.
pub(crate) struct Mt19937 {
    /// Only seeding and twisting write this, so that a snapshot seldom has to copy it.
    words: Place,
    position: Place,
    normal: Place,
    has_normal: Place,
    lookahead: Option<Lookahead>,
}

impl Mt19937 {
    pub(super) fn over(state: &mut Parts) -> Mt19937 {
        let [words, position, normal, has_normal] = [(); 4].map(|()| state.place());
        Mt19937 { words, position, normal, has_normal, lookahead: Lookahead::over(state.rest()) }
    }

    fn forget_lookahead(&self, b: &Builder) {
        self.lookahead.iter().for_each(|lookahead| lookahead.forget(b));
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
        self.forget_lookahead(b);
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
        temper(b, self.next_word(b))
    }

    fn next_word(&self, b: &Builder) -> Value {
        self.skip(b, 1);
        self.words.element(b, b.sub(self.position.get(b), 1))
    }

    /// The next raw words. Unless a twist falls among them, one test serves for all.
    fn raws<const N: usize>(&self, b: &Builder) -> [Value; N] {
        let (position, words) = (self.position.get(b), [(); N].map(|()| b.local("word", 0u32)));
        let straight = || {
            words
                .iter()
                .enumerate()
                .for_each(|(ahead, &word)| b.set(word, self.words.element(b, b.add(position, ahead))));
            self.position.set(b, b.add(position, N));
        };
        let one_by_one = || {
            b.for_each(N as u32, |_| {
                words.windows(2).for_each(|pair| b.set(pair[0], b.get(pair[1])));
                b.set(words[N - 1], self.next_word(b));
            });
        };
        b.branch(b.le(position, WORDS - N as u32), straight, one_by_one);
        words.map(|word| temper(b, b.get(word)))
    }

    pub fn uniform(&self, b: &Builder) -> Value {
        let [high, low] = self.raws(b);
        fraction(b, high, low)
    }

    /// Marsaglia's polar method.
    pub fn normal(&self, m: Maths) -> Value {
        let b = m.builder();
        let (result, has_normal) = (b.local("normal", self.normal.get(b)), self.has_normal.get(b));
        let accept = |[kept, first]: [Value; 2]| {
            self.normal.set(b, kept);
            b.set(result, first);
        };
        b.when(b.eq(has_normal, 0), || match &self.lookahead {
            Some(lookahead) => lookahead.draw_pair(m, self, &accept),
            None => accept(self.draw_pair(m)),
        });
        self.has_normal.set(b, b.xor(has_normal, 1));
        b.get(result)
    }

    fn draw_pair(&self, m: Maths) -> [Value; 2] {
        let b = m.builder();
        let [x, y, square] = ["x", "y", "square"].map(|name| b.var(name, Type::F64));
        retry(b, || {
            let point = Point::from_raws(b, self.raws(b));
            b.set(x, point.x);
            b.set(y, point.y);
            b.set(square, point.square);
            is_rejected(b, point.square)
        });
        let stretch = stretch(m, b.get(square));
        [x, y].map(|coordinate| b.mul(stretch, b.get(coordinate)))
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

    /// In stretches within which no index wraps round, so that a single lane can use its vectors for them.
    fn twist(&self, b: &Builder) {
        let step = |index: Value, next: Value, middle: Value| {
            let [own, next, middle] = [index, next, middle].map(|at| self.words.element(b, at));
            let joined = b.or(b.and(own, TOP_BIT), b.and(next, !TOP_BIT));
            let feedback = b.and(b.sub(0, b.and(joined, 1)), 0x9908_B0DFu32);
            self.words.set_element(b, index, b.xor(middle, b.xor(b.shr(joined, 1), feedback)));
        };
        const BEHIND: u32 = WORDS - MIDDLE;
        b.for_each(BEHIND, |index| step(index, b.add(index, 1), b.add(index, MIDDLE)));
        b.for_each(MIDDLE - 1, |middle| step(b.add(middle, BEHIND), b.add(middle, BEHIND + 1), middle));
        step((WORDS - 1).into(), 0u32.into(), (MIDDLE - 1).into());
        self.forget_lookahead(b);
    }
}

/// A candidate of the polar method.
struct Point {
    x: Value,
    y: Value,
    /// The square of its distance from the origin.
    square: Value,
}

impl Point {
    fn from_raws(b: &Builder, raws: [Value; 4]) -> Point {
        let [x, y] = [0, 2].map(|at| b.fma(fraction(b, raws[at], raws[at + 1]), 2.0, -1.0));
        Point { x, y, square: b.add(b.mul(x, x), b.mul(y, y)) }
    }
}

fn is_rejected(b: &Builder, square: Value) -> Value {
    b.or(b.ge(square, 1.0), b.eq(square, 0.0))
}

/// What turns the coordinates of an accepted point into normals.
fn stretch(m: Maths, square: Value) -> Value {
    m.sqrt(m.div(m.mul(-2.0, m.log(square)), square))
}

fn temper(b: &Builder, word: Value) -> Value {
    let word = b.xor(word, b.shr(word, 11));
    let word = b.xor(word, b.and(b.shl(word, 7), 0x9D2C_5680u32));
    let word = b.xor(word, b.and(b.shl(word, 15), 0xEFC6_0000u32));
    b.xor(word, b.shr(word, 18))
}

/// 53 bits of two words, as a number from 0 up to 1.
fn fraction(b: &Builder, high: Value, low: Value) -> Value {
    let top_bits = |word, count: u32| b.convert_signed(b.shr(word, 32 - count), Type::F64);
    b.mul(b.fma(top_bits(high, 27), power_of_two(26), top_bits(low, 26)), power_of_two(-53))
}

/// An index below twice `len`, modulo `len`. If the subtraction wraps round, it loses.
fn wrap(b: &Builder, index: Value, len: u32) -> Value {
    b.min(index, b.sub(index, len))
}
