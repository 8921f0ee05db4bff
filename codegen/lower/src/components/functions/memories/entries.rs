//! A list of entries in storage of a fixed size, the oldest first. The unused room holds zeros.

use psyforge_builtins::{Place, UNROLL_LIMIT, Vector};
use psyforge_core::Key;
use psyforge_core::graph::Function;
use psyforge_core::library::{Buffer, Count, DictionaryMemory};
use psyforge_ir::{Rounds, Value};

use crate::numeric::for_below;
use crate::storage::{Declarations, Site};

const ENTRIES: &str = "entries";
const COUNT: &str = "entry_count";
/// The entries that are compared with a cue side by side.
const BATCH: u32 = 32;
/// A memory has one of these fields, which says how many entries it has room for.
const CAPACITIES: [Key<Count>; 3] =
    [DictionaryMemory::FIELDS.max_entries, Buffer::FIELDS.history, Buffer::FIELDS.capacity];

pub(super) fn declare_state(function: &Function, state: &mut Declarations) {
    let capacity = CAPACITIES.into_iter().find_map(|key| state.fields().count(key));
    state.reals(ENTRIES, capacity.unwrap_or(1) * function.input.iter().sum::<usize>());
    state.count(COUNT);
}

pub(crate) struct Entries<'a> {
    site: Site<'a>,
    numbers: Place,
    count: Place,
    pub width: usize,
    pub capacity: usize,
}

impl<'a> Entries<'a> {
    pub(crate) fn at(site: Site<'a>) -> Entries<'a> {
        let capacity = CAPACITIES.into_iter().find_map(|key| site.count(key)).unwrap_or(1);
        let numbers = site.state(ENTRIES);
        Entries { site, width: numbers.len() / capacity, numbers, count: site.state(COUNT), capacity }
    }

    /// How many there are, as an `i32`. A count that was set from outside cannot exceed the room.
    pub(crate) fn len(&self) -> Value {
        self.site.m.min(self.count.get(&self.site.m), self.capacity)
    }

    pub(super) fn is_full(&self) -> Value {
        self.site.m.eq(self.len(), self.capacity)
    }

    /// All the room, valid until the next change.
    pub(super) fn all(&self) -> Vector {
        self.numbers.view(&self.site.m)
    }

    /// One entry, valid until it changes.
    pub(crate) fn get(&self, index: Value) -> Vector {
        let m = self.site.m;
        self.numbers.view_at(&m, m.mul(index, self.width), self.width)
    }

    pub(super) fn set(&self, index: Value, entry: &Vector) {
        let m = self.site.m;
        self.numbers.write_at(&m, m.mul(index, self.width), entry);
    }

    /// Runs `body` with the index of each entry.
    pub(super) fn for_each(&self, body: impl FnOnce(Value)) {
        for_below(&self.site.m, self.len(), body);
    }

    /// Like [`for_each`](Self::for_each), for a `body` whose rounds do not depend on each other. Wide entries go in batches.
    pub(super) fn for_each_apart(&self, body: impl Fn(Value)) {
        let m = self.site.m;
        if self.width <= UNROLL_LIMIT || self.capacity < 2 * BATCH as usize {
            return self.for_each(body);
        }
        let (batches, rest) = m.div_rem(self.len(), BATCH);
        for_below(&m, batches, |batch| {
            m.for_rounds(BATCH, Rounds::Batch, |ahead| body(m.add(m.mul(batch, BATCH), ahead)))
        });
        for_below(&m, rest, |ahead| body(m.add(m.mul(batches, BATCH), ahead)));
    }

    /// Adds an entry, and forgets the oldest if there is no room.
    pub(super) fn push(&self, entry: &Vector) {
        let (m, last) = (self.site.m, self.capacity - 1);
        m.when(self.is_full(), || {
            // By way of a copy, since a loop that reads the array that it writes cannot be spread.
            m.for_each(last as u32, |index| self.set(index, &self.get(m.add(index, 1)).map(&m, |x| x)))
        });
        let index = m.min(self.len(), last);
        self.set(index, entry);
        self.count.set(&m, m.add(index, 1));
    }

    /// Forgets everything, and then lets `store` have each row of the `initializer`.
    pub(super) fn refill(&self, store: impl FnOnce(&Vector)) {
        let m = self.site.m;
        self.numbers.write(&m, &Vector::scalar(m.number(0.0)));
        self.count.set(&m, 0);
        let Some(rows) = self.site.optional(Buffer::FIELDS.initializer) else { return };
        m.for_each((rows.len() / self.width) as u32, |row| {
            let start = m.mul(row, self.width);
            store(&Vector::generate(&m, self.width, |unit| rows.element(&m, m.add(start, unit))));
        });
    }
}
