//! The library's definitions, from which `python/tools/generate_library.py` writes the Python classes.

use indexmap::IndexMap;
use psyforge_core::description::{self, Type};
use pyo3::prelude::*;

#[derive(IntoPyObject)]
pub(crate) enum Entry {
    Keyword { docs: &'static [&'static str], keywords: &'static [&'static str] },
    Component { docs: &'static [&'static str], fields: Vec<Field> },
    Family { docs: &'static [&'static str], members: Vec<String> },
}

#[derive(IntoPyObject)]
pub(crate) struct Field {
    name: &'static str,
    docs: &'static [&'static str],
    required: bool,
    alias: Option<&'static str>,
    holds: String,
}

/// Every keyword type, component and family, by name. A field names its type as Rust does.
#[pyfunction]
pub(crate) fn describe_library() -> IndexMap<&'static str, Entry> {
    let (mut entries, mut pending) = (IndexMap::new(), vec![description::library()]);
    while let Some(next) = pending.pop() {
        match next {
            Type::List(item) => pending.push(*item),
            Type::Keyword((name, docs), keywords) => {
                entries.insert(name, Entry::Keyword { docs, keywords });
            }
            Type::Family((name, docs), members) if !entries.contains_key(name) => {
                entries.insert(name, Entry::Family { docs, members: members.iter().map(name_of).collect() });
                pending.extend(members);
            }
            Type::Component((name, docs), fields) if !entries.contains_key(name) => {
                entries.insert(name, Entry::Component { docs, fields: fields.iter().map(field).collect() });
                pending.extend(fields.iter().map(|field| (field.holds)()));
            }
            Type::Plain(_) | Type::Family(..) | Type::Component(..) => {}
        }
    }
    entries
}

fn field(
    &description::Field { heading: (name, docs), required, alias, holds }: &description::Field,
) -> Field {
    Field { name, docs, required, alias, holds: name_of(&holds()) }
}

fn name_of(described: &Type) -> String {
    match described {
        Type::List(item) => format!("List<{}>", name_of(item)),
        Type::Plain(name)
        | Type::Keyword((name, _), _)
        | Type::Component((name, _), _)
        | Type::Family((name, _), _) => (*name).into(),
    }
}
