//! The words through which a host steers a lane program.
//!
//! They stand at the start of the *control* buffer, and the lines that it prints follow. The host binds
//! that buffer as both of the last two arguments: the first of them is read-only, so that the words
//! which only the host writes are uniform.

use crate::{Buffer, Builder, Expr, Type, Value};

/// A word of the control buffer, in the order of [`Control`]'s fields.
#[derive(Clone, Copy)]
pub(super) enum Word {
    Next,
    End,
    Budget,
    Drain,
    Busy,
    Lines,
}

impl Word {
    pub(super) fn load(self, b: &Builder, control: Buffer) -> Value {
        b.load(control, Type::I32, self as u32)
    }

    pub(super) fn increment(self, b: &Builder, control: Buffer) -> Value {
        b.compute(Type::I32, Expr::Increment(control, self as u32))
    }
}

/// What the host writes before a *slice*, which is one run of a lane program, and reads after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Control {
    /// The next item to claim. Lanes that find none may leave it beyond `end`.
    pub next: u32,
    /// One past the last item to claim.
    pub end: u32,
    /// How much each lane group may do, in units of [`cost`](super::cost), up to [`Control::MOST_BUDGET`].
    /// Any budget makes progress.
    pub budget: u32,
    /// Whether a group that finds no item to claim runs on. If not, it returns for another range.
    pub drain: bool,
    /// Goes up by the number of lanes that are left in the middle of an item.
    pub busy: u32,
    /// Goes up by the number of lines printed.
    pub lines: u32,
}

impl Control {
    /// The size in the control buffer.
    pub const BYTES: usize = 24;
    /// The largest budget.
    pub const MOST_BUDGET: u32 = 1 << 29;

    /// The bytes to write.
    pub fn encode(self) -> [u8; Control::BYTES] {
        let words = [self.next, self.end, self.budget, self.drain.into(), self.busy, self.lines];
        std::array::from_fn(|at| words[at / 4].to_le_bytes()[at % 4])
    }

    /// The meaning of the bytes read.
    pub fn decode(bytes: [u8; Control::BYTES]) -> Control {
        let word = |word: Word| u32::from_le_bytes(std::array::from_fn(|at| bytes[4 * word as usize + at]));
        Control {
            next: word(Word::Next),
            end: word(Word::End),
            budget: word(Word::Budget),
            drain: word(Word::Drain) != 0,
            busy: word(Word::Busy),
            lines: word(Word::Lines),
        }
    }
}
