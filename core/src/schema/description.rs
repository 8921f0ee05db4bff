//! The library as data, from which bindings for other languages are generated.
//!
//! Nothing here is part of the stable interface.

use super::Definition;
use crate::Numbers;
use crate::library::{Composition, Count, Gain, List, Noise, Parameters, Sizes};

/// A composition, through whose fields every other component can be reached.
pub fn library() -> Type {
    Composition::describe()
}

/// What a field can hold.
#[derive(Clone, Debug)]
pub enum Type {
    /// A value that is no component, by the name of its Rust type.
    Plain(&'static str),
    /// Any number of these.
    List(Box<Type>),
    /// One of some keywords.
    Keyword(Heading, &'static [&'static str]),
    /// A component of one kind.
    Component(Heading, Vec<Field>),
    /// Any of these components.
    Family(Heading, Vec<Type>),
}

/// A name, and the lines of its documentation.
pub type Heading = (&'static str, &'static [&'static str]);

/// A field of a component.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name and its documentation.
    pub heading: Heading,
    /// Whether the component's constructor takes it.
    pub required: bool,
    /// Another name for it.
    pub alias: Option<&'static str>,
    /// What it holds. This is a function because components can hold their own kind.
    pub holds: fn() -> Type,
}

pub(crate) trait Described {
    fn describe() -> Type;
}

/// The documentation of a field, and what it holds.
type Declaration = (&'static [&'static str], fn() -> Type);

impl Definition {
    /// `declarations` are in the order of the fields.
    pub(crate) fn describe(&self, docs: &'static [&'static str], declarations: &[Declaration]) -> Type {
        let fields = self.fields.iter().zip(declarations).map(|(&(name, field), &(docs, holds))| Field {
            heading: (name, docs),
            required: field.required,
            alias: field.alias,
            holds,
        });
        Type::Component((self.name, docs), fields.collect())
    }
}

impl<T: Described> Described for List<T> {
    fn describe() -> Type {
        Type::List(T::describe().into())
    }
}

macro_rules! plain_types {
    ($($plain:ident),*) => {$(
        impl Described for $plain {
            fn describe() -> Type {
                Type::Plain(stringify!($plain))
            }
        }
    )*};
}
plain_types!(bool, String, Count, Sizes, Numbers, Noise, Gain, Parameters);
