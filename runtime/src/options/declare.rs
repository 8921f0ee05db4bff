//! Declares an option once, for Rust, the command and Python. It is not part of the stable interface.

use serde::Serialize;

/// What Python needs to know of one option to check it and to document it.
#[derive(Debug, Serialize)]
pub struct Declaration {
    /// Its name as a keyword argument.
    pub keyword: &'static str,
    /// Its type, as the declaration spells it. Python has a check and an annotation for each type.
    pub kind: String,
    /// Its value if it is not given.
    pub default: serde_json::Value,
    /// What it is for.
    pub help: String,
}

impl Declaration {
    /// `names` ends with the keyword, and `help` has the lines of a doc comment.
    pub fn new(names: &[&'static str], kind: &str, default: &impl Serialize, help: &[&str]) -> Declaration {
        Declaration {
            keyword: names[names.len() - 1],
            kind: kind.replace(char::is_whitespace, ""),
            default: serde_json::to_value(default).unwrap_or_default(),
            help: help.concat().trim().into(),
        }
    }
}

/// Declares a struct of options, and derives all that the front ends need from it.
///
/// Each field has these parts, in this order:
///
/// | Part | Gives |
/// | --- | --- |
/// | A doc comment of one paragraph | The help in Rust, in `--help` and in Python |
/// | `#[arg(...)]` | The command's option, in clap's terms, if the crate's feature `clap` is on. `skip` gives none |
/// | `#[serde(...)]`, optional | How checkpoints and shards store it |
/// | `#[setter(Type)]`, optional | A builder method of the same name, on the type that the last line names |
/// | `name`, or `name as "keyword"` | The field, and Python's keyword argument |
/// | `: Type`, or `: Type = default` | The type, and the default if it is not the type's own |
///
/// After changing a declaration, run `python/tools/generate_keywords.py`, so that editors know of it.
#[doc(hidden)]
#[macro_export]
macro_rules! declare_options {
    (
        $(#[$meta:meta])*
        pub struct $name:ident {$(
            $(#[doc = $help:literal])+
            #[arg($($arg:tt)*)]
            $(#[serde($($serde:tt)*)])?
            $(#[setter($value:ty)])?
            $field:ident $(as $keyword:literal)?: $type:ty $(= $default:expr)?,
        )*}
        setters on $builder:ty: $reach:expr;
    ) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        #[cfg_attr(feature = "clap", derive(clap::Args))]
        #[serde(default)]
        #[non_exhaustive]
        pub struct $name {$(
            $(#[doc = $help])+
            #[cfg_attr(feature = "clap", arg($(default_value_t = $default,)? $($arg)*))]
            $(#[serde($($serde)*)])?
            $(#[serde(alias = $keyword)])?
            #[doc(hidden)]
            pub $field: $type,
        )*}

        impl Default for $name {
            fn default() -> $name {
                $name { $($field: $crate::declare_options!(@default $($default)?),)* }
            }
        }

        impl $name {
            /// Describes each option.
            #[doc(hidden)]
            pub fn declarations() -> Vec<$crate::declare::Declaration> {
                let defaults = $name::default();
                vec![$($crate::declare::Declaration::new(
                    &[stringify!($field) $(, $keyword)?],
                    stringify!($type),
                    &defaults.$field,
                    &[$($help),+],
                )),*]
            }
        }

        $($crate::declare_options!(@setter [$($value)?] $builder, $name, $reach, $field, $($help)+);)*
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
    (@setter [] $($rest:tt)*) => {};
    (@setter [$value:ty] $builder:ty, $name:ident, $reach:expr, $field:ident, $($help:literal)+) => {
        impl $builder {
            $(#[doc = $help])+
            #[must_use]
            pub fn $field(mut self, $field: $value) -> Self {
                let reach: fn(&mut Self) -> &mut $name = $reach;
                reach(&mut self).$field = $field.into();
                self
            }
        }
    };
}

/// Splits an argument of the form `NAME=VALUE`. A name may hold `=`, but a value cannot.
pub fn split_assignment<'t>(text: &'t str, form: &str) -> Result<(String, &'t str), String> {
    match text.rsplit_once('=').map(|(path, value)| (path.trim(), value.trim())) {
        Some((path, value)) if !path.is_empty() && !value.is_empty() => Ok((path.to_owned(), value)),
        _ => Err(format!("expected {form}")),
    }
}

/// Reads a finite number from an argument.
pub fn finite_number(text: &str) -> Result<f64, String> {
    let finite = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    finite.ok_or_else(|| format!("`{text}` is not a finite number"))
}
