//! The storage of a stream, in the order in which the IR lists it.

use psyforge_ir::{Buffer, Builder, Generator, Location, Memory, Part, StreamDecl};

use crate::Place;

/// Declares some parts of a generator's state. The tables are a buffer, so they are not among the results.
pub(super) fn declare(
    b: &Builder,
    stream: &str,
    parts: &[(&'static str, Part)],
) -> Vec<(&'static str, Place)> {
    let place = |&(name, part): &(&'static str, Part)| {
        let (ty, len) = match part {
            Part::Vars(ty, count) => (ty, count),
            Part::Array(ty, len) => (ty, len as usize),
            Part::Tables => return None,
        };
        Some((name, Place::new(b, &format!("{stream}.{name}"), ty, len)))
    };
    parts.iter().filter_map(place).collect()
}

/// Hands out the state of a verified stream, part after part.
pub(super) struct Parts<'a> {
    parts: std::vec::IntoIter<(&'static str, Part)>,
    locations: &'a [Location],
}

impl<'a> Parts<'a> {
    pub(super) fn of(stream: &'a StreamDecl) -> Parts<'a> {
        Parts { parts: Generator::state(stream.generator).into_iter(), locations: &stream.state }
    }

    /// The next part, which must be variables or an array.
    pub(super) fn place(&mut self) -> Place {
        let var = |location: &Location| if let Location::Var(var) = *location { Some(var) } else { None };
        let place = match (self.parts.next(), self.locations) {
            (Some((_, Part::Vars(ty, count))), next) => {
                Place::of_vars(next[..count].iter().filter_map(var).collect(), ty)
            }
            (Some((_, Part::Array(ty, len))), &[Location::Memory(Memory::Array(array)), ..]) => {
                Place::of_array(array, ty, len as usize)
            }
            _ => unreachable!("the verifier checks a stream's state"),
        };
        self.locations = &self.locations[place.locations().len()..];
        place
    }

    /// The next part, which must be the tables.
    pub(super) fn tables(&self) -> Buffer {
        match self.locations {
            &[Location::Memory(Memory::Buffer(buffer)), ..] => buffer,
            _ => unreachable!("the verifier checks a stream's state"),
        }
    }

    /// What follows the parts that have been handed out.
    pub(super) fn rest(&self) -> &'a [Location] {
        self.locations
    }
}
