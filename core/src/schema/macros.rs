//! Each component is declared once. Its builder, its schema, its name in files, its Python class and the typed
//! keys by which the compiler reads its fields all come from that.

/// Declares a component: the fields that its constructor takes, then the others.
///
/// A field is `name: RustType`, and then `= field` unless it is part of the graph's structure.
macro_rules! component {
    (
        $(#[doc = $doc:literal])*
        $name:ident($($argument:ident: $argument_type:ty),*) {
            $($(#[doc = $field_doc:literal])* $field:ident: $field_type:ty $(= $schema:expr)?,)*
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name(pub(crate) $crate::document::Table);

        impl $name {
            pub(crate) const DEFINITION: &'static $crate::schema::Definition = &$crate::schema::Definition {
                name: stringify!($name),
                fields: &[
                    $((stringify!($argument), $crate::schema::required()),)*
                    $(($crate::schema::unescaped(stringify!($field)), [$($schema,)? $crate::schema::structure()][0]),)*
                ],
            };

            /// Starts with every other field at its default.
            #[allow(clippy::new_without_default, reason = "only some constructors take no arguments")]
            pub fn new($($argument: impl Into<$argument_type>),*) -> $name {
                $name([$((stringify!($argument).into(), $argument.into().into())),*].into())
            }

            $(
                $(#[doc = $field_doc])*
                #[must_use]
                pub fn $field(mut self, value: impl Into<$field_type>) -> $name {
                    self.0.insert($crate::schema::unescaped(stringify!($field)).into(), value.into().into());
                    self
                }
            )*
        }

        const _: () = {
            #[doc(hidden)]
            #[derive(Clone, Copy, Debug)]
            pub struct Fields {
                $(pub $argument: $crate::Key<$argument_type>,)*
                $(pub $field: $crate::Key<$field_type>,)*
            }

            impl $name {
                /// The key of each field, for the compiler. Not part of the stable interface.
                #[doc(hidden)]
                pub const FIELDS: Fields = Fields {
                    $($argument: $crate::Key::new(stringify!($argument)),)*
                    $($field: $crate::Key::new($crate::schema::unescaped(stringify!($field))),)*
                };
            }
        };

        impl $crate::description::Described for $name {
            fn describe() -> $crate::description::Type {
                Self::DEFINITION.describe(&[$($doc),*], &[
                    $((&[], <$argument_type as $crate::description::Described>::describe),)*
                    $((&[$($field_doc),*], <$field_type as $crate::description::Described>::describe),)*
                ])
            }
        }

        impl From<$name> for $crate::document::Setting {
            fn from(component: $name) -> Self {
                Self::Table(component.0)
            }
        }
    };
}

/// Declares components that can stand in for each other, told apart by the key `type`.
macro_rules! family {
    ($(#[doc = $doc:literal])* $family:ident, $kind:ident { $($member:ident),* $(,)? }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $family($crate::document::Table);

        /// Which member a component is, for the compiler. Not part of the stable interface.
        #[doc(hidden)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind {
            $(#[doc = concat!("See [`", stringify!($member), "`].")] $member,)*
        }

        impl $kind {
            pub(crate) const MEMBERS: &'static [($kind, &'static $crate::schema::Definition)] =
                &[$(($kind::$member, $member::DEFINITION)),*];

            /// The kind's name in a model file.
            pub fn name(self) -> &'static str {
                Self::MEMBERS[self as usize].1.name
            }
        }

        $(impl From<$member> for $family {
            fn from(member: $member) -> $family {
                let kind = ($crate::document::TYPE.into(), String::from(stringify!($member)).into());
                $family([kind].into_iter().chain(member.0).collect())
            }
        })*

        impl $crate::description::Described for $family {
            fn describe() -> $crate::description::Type {
                let members = vec![$(<$member as $crate::description::Described>::describe()),*];
                $crate::description::Type::Family((stringify!($family), &[$($doc),*]), members)
            }
        }

        impl From<$family> for $crate::document::Setting {
            fn from(component: $family) -> Self {
                Self::Table(component.0)
            }
        }
    };
}

/// Declares an option that is one of a few keywords.
macro_rules! keywords {
    (
        $(#[doc = $doc:literal])*
        $name:ident { $($(#[doc = $variant_doc:literal])* $variant:ident = $keyword:literal,)* }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[doc = $variant_doc])* $variant,)*
        }

        impl $crate::Choice for $name {
            const ALL: &'static [$name] = &[$($name::$variant),*];
            const KEYWORDS: &'static [&'static str] = &[$($keyword),*];

            fn keyword(self) -> &'static str {
                Self::KEYWORDS[self as usize]
            }
        }

        impl $crate::description::Described for $name {
            fn describe() -> $crate::description::Type {
                $crate::description::Type::Keyword((stringify!($name), &[$($doc),*]), &[$($keyword),*])
            }
        }

        impl From<$name> for $crate::document::Setting {
            fn from(choice: $name) -> Self {
                Self::Text($crate::Choice::keyword(choice).into())
            }
        }
    };
}

pub(crate) use {component, family, keywords};
