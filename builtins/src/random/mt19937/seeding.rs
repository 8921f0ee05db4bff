//! The seeding that MT19937's authors call `init_by_array`.
//!
//! It starts from a fixed sequence of words, and stirs each word with the one before it in two passes. The first pass
//! adds the key. Each pass goes round all words but word 0, and the second starts from where the first ends. So all
//! 1,247 steps depend on each other, and the only way to more speed is to seed several streams side by side.

use psyforge_ir::{Array, Builder, Type, Value, Var};

use super::{TOP_BIT, WORDS};
use crate::Place;

/// The streams that are seeded side by side: enough to keep a processor busy while each waits for its last step.
const BATCH: u32 = 4;

/// How the second pass comes by the words of the first.
pub(super) enum FirstPass<'a> {
    /// They are stored, and this loads one back, given the stream's number and the word's index.
    Stored(&'a dyn Fn(usize, Value) -> Value),
    /// They are computed again. That suits a GPU, on which a load costs far more than a step.
    Repeated,
}

/// Seeds a stream for each key, of one or two words. `store` gets a stream's number, an index and the word for it.
pub(super) fn seed(
    b: &Builder,
    keys: &[&[Value]],
    first_pass: FirstPass,
    store: &dyn Fn(usize, Value, Value),
) {
    let spread = |word: Value, multiplier: u32| b.mul(b.xor(word, b.shr(word, 30)), multiplier);
    let next_fixed = |previous, index: Value| b.add(spread(previous, 1_812_433_253), index);
    let stir_in = |word, previous, addend: Value| b.add(b.xor(word, spread(previous, 1_664_525)), addend);
    let stir_out = |word, previous, index: Value| b.sub(b.xor(word, spread(previous, 1_566_083_941)), index);
    // What the first pass adds at an even index, and at an odd one.
    let addends: Vec<[Value; 2]> =
        keys.iter().map(|key| [key.get(1).map_or(key[0], |&second| b.add(second, 1)), key[0]]).collect();
    let locals =
        |values: &[Value]| -> Vec<Var> { values.iter().map(|&value| b.local("stirred", value)).collect() };
    // Two words a round, so that the choice of addend is a constant.
    let from_word_2 = |step: &dyn Fn(Value, usize)| {
        b.for_each(WORDS / 2 - 1, |round| (0..2).for_each(|odd| step(b.add(b.mul(round, 2), 2 + odd), odd)));
    };

    let (fixed_0, one) = (Value::from(19_650_218u32), Value::from(1u32));
    let fixed_1 = next_fixed(fixed_0, one);
    let words_1: Vec<Value> = addends.iter().map(|addend| stir_in(fixed_1, fixed_0, addend[1])).collect();
    let (fixed, first) = (b.local("fixed", fixed_1), locals(&words_1));
    let step_first = |index: Value, odd: usize| {
        b.update(fixed, |previous| next_fixed(previous, index));
        for (&stirred, addend) in first.iter().zip(&addends) {
            b.update(stirred, |previous| stir_in(b.get(fixed), previous, addend[odd]));
        }
    };
    from_word_2(&|index, odd| {
        step_first(index, odd);
        if let FirstPass::Stored(_) = first_pass {
            first.iter().enumerate().for_each(|(stream, &stirred)| store(stream, index, b.get(stirred)));
        }
    });

    // The first pass ends by coming round to word 1 again.
    let again = |stream: usize| stir_in(words_1[stream], b.get(first[stream]), addends[stream][0]);
    let words_1_again: Vec<Value> = (0..keys.len()).map(again).collect();
    let second = locals(&words_1_again);
    b.set(fixed, fixed_1);
    first.iter().zip(&words_1).for_each(|(&stirred, &word)| b.set(stirred, word));
    from_word_2(&|index, odd| {
        if let FirstPass::Repeated = first_pass {
            step_first(index, odd);
        }
        for (stream, &stirred) in second.iter().enumerate() {
            let word = match first_pass {
                FirstPass::Stored(load) => load(stream, index),
                FirstPass::Repeated => b.get(first[stream]),
            };
            b.update(stirred, |previous| stir_out(word, previous, index));
            store(stream, index, b.get(stirred));
        }
    });
    for (stream, (&stirred, &word)) in second.iter().zip(&words_1_again).enumerate() {
        store(stream, 0u32.into(), TOP_BIT.into());
        store(stream, one, stir_out(word, b.get(stirred), one));
    }
}

/// Seeds `words` from the key of this item. `key_of` gives the key of the item that is so many after this one.
///
/// The lane remembers the words of a batch of keys from one item to the next. Which keys those are changes only the
/// time that this takes: an array holds zeros or what the lane left there, and a batch is used only if its key matches.
pub(super) fn seed_from_batch(b: &Builder, words: &Place, key_of: &dyn Fn(Value) -> [Value; 2]) {
    // The words of each stream, and then each stream's key.
    let batch: Array = b.array("seeded", Type::I32, BATCH * (WORDS + 2));
    let load = |index: Value| b.load(batch, Type::I32, index);
    let word_at = |stream: Value, index: Value| b.add(b.mul(stream, WORDS), index);
    let key_at = |stream: Value| [0, 1].map(|part| b.add(b.mul(stream, 2), BATCH * WORDS + part));

    let (key, found) = (key_of(0u32.into()), b.local("found", BATCH));
    b.for_each(BATCH, |stream| {
        let [first, second] = key_at(stream).map(load);
        let is_seeded = b.eq(load(word_at(stream, 0u32.into())), TOP_BIT);
        let is_match = b.and(is_seeded, b.and(b.eq(first, key[0]), b.eq(second, key[1])));
        b.update(found, |found| b.select(is_match, stream, found));
    });
    b.when(b.eq(b.get(found), BATCH), || {
        b.for_each(BATCH, |stream| {
            key_at(stream).into_iter().zip(key_of(stream)).for_each(|(at, part)| b.store(batch, at, part))
        });
        // The other keys are only guesses.
        key_at(0u32.into()).into_iter().zip(key).for_each(|(at, part)| b.store(batch, at, part));
        let keys: Vec<[Value; 2]> = (0..BATCH).map(|stream| key_at(stream.into()).map(load)).collect();
        let at = |stream: usize, index| word_at((stream as u32).into(), index);
        let keys: Vec<&[Value]> = keys.iter().map(|key| &key[..]).collect();
        let first_pass = FirstPass::Stored(&|stream, index| load(at(stream, index)));
        seed(b, &keys, first_pass, &|stream, index, word| b.store(batch, at(stream, index), word));
        b.set(found, 0);
    });
    let found = b.min(b.get(found), BATCH - 1);
    b.for_each(WORDS, |index| words.set_element(b, index, load(word_at(found, index))));
}
