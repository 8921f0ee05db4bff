//! Reads MDF's collections of parts, each of which may be a map keyed by id, or a list whose items hold their ids.
//!
//! MDF's own library loads both forms. It writes a parameter's conditions as a list, and all else as maps.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::schema::Named;

/// A part of a model that may state its own `id`.
pub(super) trait Part {
    fn id(&self) -> Option<&str>;
}

/// Parts that others refer to, so that each needs an id of its own.
pub(super) fn by_id<'de, D: Deserializer<'de>, T: Deserialize<'de> + Part>(
    from: D,
) -> Result<Named<T>, D::Error> {
    let mut named = Named::new();
    for (place, (id, part)) in from.deserialize_any(Parts(PhantomData))?.into_iter().enumerate() {
        let id =
            id.ok_or_else(|| Error::custom(format!("item {place} of the list needs an `id` that is text")))?;
        if named.insert(id.clone(), part).is_some() {
            return Err(Error::custom(format!("the id `{id}` is in the list twice")));
        }
    }
    Ok(named)
}

/// Parts of which only the order matters.
pub(super) fn in_order<'de, D: Deserializer<'de>, T: Deserialize<'de> + Part>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    Ok(from.deserialize_any(Parts(PhantomData))?.into_iter().map(|(_, part)| part).collect())
}

/// Gives the parts in the order written, each with its id. As in MDF, a key overrides an id within the part.
struct Parts<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + Part> Visitor<'de> for Parts<T> {
    type Value = Vec<(Option<String>, T)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map keyed by id, or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut parts = Vec::new();
        while let Some((id, part)) = map.next_entry()? {
            parts.push((Some(id), part));
        }
        Ok(parts)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut parts = Vec::new();
        while let Some(part) = list.next_element::<T>()? {
            parts.push((part.id().map(String::from), part));
        }
        Ok(parts)
    }
}
