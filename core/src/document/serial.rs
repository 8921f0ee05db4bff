//! Settings to and from any serde format.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};

use super::{Setting, Table};

impl Serialize for Setting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Setting::Bool(truth) => truth.serialize(serializer),
            Setting::Integer(integer) => integer.serialize(serializer),
            Setting::Numbers(numbers) => match numbers.rank() {
                0 => numbers.values()[0].serialize(serializer),
                1 => numbers.values().serialize(serializer),
                _ => serializer.collect_seq(numbers.rows()),
            },
            Setting::Text(text) => text.serialize(serializer),
            Setting::List(items) => items.serialize(serializer),
            Setting::Table(table) => table.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Setting, D::Error> {
        deserializer.deserialize_any(SettingVisitor)
    }
}

struct SettingVisitor;

impl<'de> Visitor<'de> for SettingVisitor {
    type Value = Setting;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, text, true, false, a list or a table")
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Setting, E> {
        Ok(Setting::Bool(truth))
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Setting, E> {
        Ok(Setting::Integer(integer))
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Setting, E> {
        Ok(i64::try_from(integer).map_or(Setting::Numbers((integer as f64).into()), Setting::Integer))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Setting, E> {
        Ok(Setting::Numbers(number.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Setting, E> {
        Ok(Setting::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Setting, A::Error> {
        let items = std::iter::from_fn(|| seq.next_element().transpose());
        Ok(Setting::list(items.collect::<Result<_, _>>()?))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Setting, A::Error> {
        let mut table = Table::new();
        while let Some(key) = map.next_key::<String>()? {
            if table.contains_key(&key) {
                return Err(de::Error::custom(format!("the key `{key}` is given twice")));
            }
            table.insert(key, map.next_value()?);
        }
        Ok(Setting::Table(table))
    }
}
