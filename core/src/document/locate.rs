//! Finds where a setting stands in the text that it came from.
//!
//! Serde carries no positions, but every parser adds one to an error. So this reads the text again,
//! and fails on purpose at the setting, or at the nearest thing around it that was written.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{Location, Step};

pub(crate) struct Locator<'a>(&'a [Step]);

impl<'a> Locator<'a> {
    pub(crate) fn new(location: &'a Location) -> Locator<'a> {
        Locator(&location.0)
    }

    /// A locator for each enclosing setting in turn, starting with this one.
    pub(crate) fn outwards(self) -> impl Iterator<Item = Locator<'a>> {
        (1..=self.0.len()).rev().map(move |depth| Locator(&self.0[..depth]))
    }
}

impl<'de> DeserializeSeed<'de> for Locator<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

/// Anything but a list or a table is refused by the provided methods, and that is as deep as it goes.
impl<'de> Visitor<'de> for Locator<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the way to a setting")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<(), A::Error> {
        let [Step::Index(wanted), rest @ ..] = self.0 else { return Err(A::Error::custom("here")) };
        for _ in 0..*wanted {
            seq.next_element::<IgnoredAny>()?;
        }
        seq.next_element_seed(Locator(rest))?;
        IgnoredAny.visit_seq(seq).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let [Step::Key(wanted), rest @ ..] = self.0 else { return Err(A::Error::custom("here")) };
        while let Some(key) = map.next_key::<String>()? {
            match key == *wanted {
                true => map.next_value_seed(Locator(rest))?,
                false => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
