//! Renews each word as it is drawn, in place of a twist of the whole block.
//!
//! The lanes of a GPU reach the ends of their blocks at different times, so each would twist alone while the others
//! wait. Here all lanes do the same work for each draw. The draws are the same, but the words from the position on
//! are still those of the block before.

use psyforge_ir::{Builder, Location, Value, Var};

use super::{MIDDLE, Mt19937, TOP_BIT, WORDS, renewed, wrap};

#[derive(Clone, Copy, Debug)]
pub(in crate::random) struct Gradual {
    /// The word at the position, which the last renewal has loaded already.
    upcoming: Var,
}

impl Gradual {
    /// Declares the working space to add to a stream's state.
    pub fn declare(b: &Builder) -> Vec<Location> {
        vec![Location::Var(b.local("upcoming", TOP_BIT))]
    }

    /// The working space of a stream, if it is what [`declare`](Self::declare) gave.
    pub fn over(space: &[Location]) -> Option<Gradual> {
        if let &[Location::Var(upcoming)] = space { Some(Gradual { upcoming }) } else { None }
    }

    /// Follows seeding, which always gives word 0 the same value.
    pub(super) fn restart(&self, b: &Builder) {
        b.set(self.upcoming, TOP_BIT);
    }

    pub(super) fn next_word(&self, b: &Builder, twister: &Mt19937) -> Value {
        let index = wrap(b, twister.position.get(b), WORDS);
        let [next, middle] =
            [1, MIDDLE].map(|ahead| twister.words.element(b, wrap(b, b.add(index, ahead), WORDS)));
        let word = renewed(b, b.get(self.upcoming), next, middle);
        twister.words.set_element(b, index, word);
        twister.position.set(b, b.add(index, 1));
        b.set(self.upcoming, next);
        word
    }

    /// The next four words, from a position that is a multiple of 4.
    ///
    /// Its indices show a compiler that they need no clamp and lie side by side, so that a GPU moves four words at once.
    pub(super) fn next_four(&self, b: &Builder, twister: &Mt19937) -> [Value; 4] {
        const QUADS: u32 = WORDS / 4;
        let ahead = |quad: Value, quads: u32| b.min(wrap(b, b.add(quad, quads), QUADS), QUADS - 1);
        let five_from = |quad: Value| -> [Value; 5] {
            let at = |word| if word < 4 { b.add(b.mul(quad, 4), word) } else { b.mul(ahead(quad, 1), 4) };
            std::array::from_fn(|word| twister.words.element(b, at(word)))
        };
        let quad = ahead(b.shr(twister.position.get(b), 2), 0);
        let (start, own, middle) = (b.mul(quad, 4), five_from(quad), five_from(ahead(quad, MIDDLE / 4)));
        let words = std::array::from_fn(|at| renewed(b, own[at], own[at + 1], middle[at + 1]));
        words.iter().enumerate().for_each(|(at, &word)| twister.words.set_element(b, b.add(start, at), word));
        twister.position.set(b, b.add(start, 4));
        b.set(self.upcoming, own[4]);
        words
    }
}
