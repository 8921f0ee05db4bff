//! Matsumoto and Nishimura's Mersenne Twister, and the way that NumPy's `RandomState` draws from it.

mod gradual;
mod lookahead;
mod seeding;

use psyforge_ir::{Builder, Generator, Type, Value};

pub(super) use self::gradual::Gradual;
pub(super) use self::lookahead::Lookahead;
use self::seeding::FirstPass;
use super::retry;
use super::state::Parts;
use crate::expand::maths::power_of_two;
use crate::{Maths, Place};

const WORDS: u32 = Generator::TWISTER_WORDS;
/// How far ahead lies the word that the recurrence adds in.
const MIDDLE: u32 = 397;
const TOP_BIT: u32 = 1 << 31;

/// [`Generator::state`] says what each part holds.
pub(crate) struct Mt19937 {
    /// Unless renewal is gradual, only seeding and twisting write this, so that a snapshot seldom has to copy it.
    words: Place,
    position: Place,
    normal: Place,
    has_normal: Place,
    lookahead: Option<Lookahead>,
    gradual: Option<Gradual>,
}

impl Mt19937 {
    pub(super) fn over(state: &mut Parts) -> Mt19937 {
        let [words, position, normal, has_normal] = [(); 4].map(|()| state.place());
        let (lookahead, gradual) = (Lookahead::over(state.rest()), Gradual::over(state.rest()));
        Mt19937 { words, position, normal, has_normal, lookahead, gradual }
    }

    pub(super) fn is_gradual(&self) -> bool {
        self.gradual.is_some()
    }

    fn forget_lookahead(&self, b: &Builder) {
        self.lookahead.iter().for_each(|lookahead| lookahead.forget(b));
    }

    fn move_to(&self, b: &Builder, position: Value) {
        self.position.set(b, position);
        self.lookahead.iter().for_each(|lookahead| lookahead.lose_place(b));
    }

    pub fn seed(&self, b: &Builder, key: &[Value]) {
        let load = |_, index| self.words.element(b, index);
        let first_pass = if self.gradual.is_some() { FirstPass::Repeated } else { FirstPass::Stored(&load) };
        seeding::seed(b, &[key], first_pass, &|_, index, word| self.words.set_element(b, index, word));
        self.restart(b);
    }

    pub fn seed_from_batch(&self, b: &Builder, key_of: &dyn Fn(Value) -> [Value; 2]) {
        match self.lookahead {
            Some(_) => {
                seeding::seed_from_batch(b, &self.words, key_of);
                self.restart(b);
            }
            None => self.seed(b, &key_of(0u32.into())),
        }
    }

    /// Sets all the state but the words, which have just been seeded.
    fn restart(&self, b: &Builder) {
        self.move_to(b, WORDS.into());
        self.normal.set(b, 0.0);
        self.has_normal.set(b, 0);
        self.forget_lookahead(b);
        self.gradual.iter().for_each(|gradual| gradual.restart(b));
    }

    pub fn skip(&self, b: &Builder, words: u64) {
        assert!(self.gradual.is_none(), "a stream that is renewed gradually cannot skip");
        let (twists, words) = (words / u64::from(WORDS), words % u64::from(WORDS));
        let twists = u32::try_from(twists).expect("MT19937 cannot skip that far");
        b.for_each(twists, |_| self.twist(b));
        self.move_to(b, b.add(self.position.get(b), words));
        b.when(b.gt(self.position.get(b), WORDS), || {
            self.twist(b);
            self.position.set(b, b.sub(self.position.get(b), WORDS));
        });
    }

    pub fn keep_normal(&self, b: &Builder, normal: Value) {
        self.normal.set(b, b.convert(normal, Type::F64));
        self.has_normal.set(b, 1);
        self.lookahead.iter().for_each(|lookahead| lookahead.lose_place(b));
    }

    pub fn raw(&self, b: &Builder) -> Value {
        temper(b, self.next_word(b))
    }

    fn next_word(&self, b: &Builder) -> Value {
        if let Some(gradual) = &self.gradual {
            return gradual.next_word(b, self);
        }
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
            self.move_to(b, b.add(position, N));
        };
        let one_by_one = || {
            b.for_each(N as u32, |_| {
                words.windows(2).for_each(|pair| b.set(pair[0], b.get(pair[1])));
                b.set(words[N - 1], self.next_word(b));
            });
        };
        match &self.gradual {
            None => b.branch(b.le(position, WORDS - N as u32), straight, one_by_one),
            Some(gradual) if N == 4 => {
                let at_once = || {
                    words.into_iter().zip(gradual.next_four(b, self)).for_each(|(var, word)| b.set(var, word))
                };
                b.branch(b.eq(b.and(position, 3), 0), at_once, one_by_one)
            }
            Some(_) => words.into_iter().for_each(|word| b.set(word, self.next_word(b))),
        }
        words.map(|word| temper(b, b.get(word)))
    }

    pub fn uniform(&self, b: &Builder) -> Value {
        let [high, low] = self.raws(b);
        fraction(b, high, low)
    }

    pub fn normal(&self, m: Maths) -> Value {
        match &self.lookahead {
            Some(lookahead) => lookahead.normal(m, self),
            None => self.plain_normal(m),
        }
    }

    /// Marsaglia's polar method.
    fn plain_normal(&self, m: Maths) -> Value {
        let b = m.builder();
        let (result, has_normal) = (b.local("normal", self.normal.get(b)), self.has_normal.get(b));
        b.when(b.eq(has_normal, 0), || {
            let [kept, first] = self.draw_pair(m);
            self.normal.set(b, kept);
            b.set(result, first);
        });
        self.has_normal.set(b, b.xor(has_normal, 1));
        b.get(result)
    }

    fn draw_pair(&self, m: Maths) -> [Value; 2] {
        let b = m.builder();
        let [x, y, square] = ["x", "y", "square"].map(|name| b.var(name, Type::F64));
        retry(b, || {
            let raws: [Value; 4] = self.raws(b);
            let point = [0, 2].map(|at| coordinate(b, raws[at], raws[at + 1]));
            b.set(x, point[0]);
            b.set(y, point[1]);
            b.set(square, square_of(b, point));
            is_rejected(b, b.get(square))
        });
        let square = b.get(square);
        let stretch = m.sqrt(stretch_squared(m, square, m.log(square)));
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
            self.words.set_element(b, index, renewed(b, own, next, middle));
        };
        const BEHIND: u32 = WORDS - MIDDLE;
        b.for_each(BEHIND, |index| step(index, b.add(index, 1), b.add(index, MIDDLE)));
        let behind = |middle: Value| step(b.add(middle, BEHIND), b.add(middle, BEHIND + 1), middle);
        // A loop that never reads what it has written gets whole vectors. That is worth more code only to a lone lane.
        let counts: &[u32] = if self.lookahead.is_some() { &[224, 168, 4] } else { &[MIDDLE - 1] };
        counts.iter().fold(0, |first, &count| {
            b.for_each(count, |index| behind(b.add(index, first)));
            first + count
        });
        step((WORDS - 1).into(), 0u32.into(), (MIDDLE - 1).into());
        self.forget_lookahead(b);
    }
}

/// The word that replaces `own`, given the word after it and the one that is `MIDDLE` ahead.
fn renewed(b: &Builder, own: Value, next: Value, middle: Value) -> Value {
    let joined = b.or(b.and(own, TOP_BIT), b.and(next, !TOP_BIT));
    let feedback = b.and(b.sub(0, b.and(joined, 1)), 0x9908_B0DFu32);
    b.xor(middle, b.xor(b.shr(joined, 1), feedback))
}

/// A coordinate of a candidate of the polar method: twice a [`fraction`], less 1. No step of that rounds.
fn coordinate(b: &Builder, high: Value, low: Value) -> Value {
    b.fma(top_bits(b, high, 27), power_of_two(-26), b.fma(top_bits(b, low, 26), power_of_two(-52), -1.0))
}

/// The square of a candidate's distance from the origin.
fn square_of(b: &Builder, [x, y]: [Value; 2]) -> Value {
    b.add(b.mul(x, x), b.mul(y, y))
}

fn is_rejected(b: &Builder, square: Value) -> Value {
    b.or(b.ge(square, 1.0), b.eq(square, 0.0))
}

/// The square of what turns the coordinates of an accepted point into normals. `log` is that of the point's `square`.
fn stretch_squared(m: Maths, square: Value, log: Value) -> Value {
    m.div(m.mul(-2.0, log), square)
}

fn temper(b: &Builder, word: Value) -> Value {
    let word = b.xor(word, b.shr(word, 11));
    let word = b.xor(word, b.and(b.shl(word, 7), 0x9D2C_5680u32));
    let word = b.xor(word, b.and(b.shl(word, 15), 0xEFC6_0000u32));
    b.xor(word, b.shr(word, 18))
}

/// 53 bits of two words, as a number from 0 up to 1.
fn fraction(b: &Builder, high: Value, low: Value) -> Value {
    b.mul(b.fma(top_bits(b, high, 27), power_of_two(26), top_bits(b, low, 26)), power_of_two(-53))
}

fn top_bits(b: &Builder, word: Value, count: u32) -> Value {
    b.convert_signed(b.shr(word, 32 - count), Type::F64)
}

/// An index below twice `len`, modulo `len`. If the subtraction wraps round, it loses.
fn wrap(b: &Builder, index: Value, len: u32) -> Value {
    b.min(index, b.sub(index, len))
}
