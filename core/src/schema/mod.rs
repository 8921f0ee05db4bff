//! What a component may say: its fields, their defaults and their allowed values.

pub mod description;
mod key;
pub(crate) mod macros;
mod reader;

use std::fmt;

pub use key::Key;
pub(crate) use reader::{Reader, Stated};

use crate::library::Modulation;

/// One kind of component.
#[derive(Debug)]
pub(crate) struct Definition {
    pub name: &'static str,
    pub fields: &'static [(&'static str, Field)],
}

/// What a field holds, and what may be done with it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub content: Content,
    pub domain: Domain,
    pub extent: Extent,
    pub required: bool,
    pub modulable: bool,
    /// The kind of gating that acts on this parameter when its function belongs to a port.
    pub gated_by: Option<Modulation>,
    /// Another name for the field.
    pub alias: Option<&'static str>,
    /// What a parameter may say in place of numbers.
    pub keywords: &'static [&'static str],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Content {
    /// Part of the graph's shape, which the resolver of this kind of component reads itself.
    Structure,
    /// Numbers with a path, and their default. Without one the parameter is absent unless stated.
    Parameter(Option<f64>),
    /// A parameter that is 0 by default, or a distribution to draw it from.
    Noise,
    Bool(bool),
    /// A size, which is absent unless stated.
    Count,
    /// One of some keywords, and the default.
    Choice(&'static [&'static str], &'static str),
}

/// How many numbers a parameter may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    One,
    /// One, one for each unit, or one for each unit of each input port.
    PerUnit,
    /// One, one for each input port, or one for each unit of each.
    PerPort,
    /// As `PerUnit`, or a column with one for each input port.
    Broadcast,
    /// The resolver of the component checks the shape.
    Free,
}

/// A field's name without the `r#` that Rust needs before a reserved word.
pub(crate) const fn unescaped(name: &str) -> &str {
    if let [b'r', b'#', ..] = name.as_bytes() { name.split_at(2).1 } else { name }
}

pub(crate) const fn structure() -> Field {
    Field {
        content: Content::Structure,
        domain: Domain::Any,
        extent: Extent::PerUnit,
        required: false,
        modulable: false,
        gated_by: None,
        alias: None,
        keywords: &[],
    }
}

pub(crate) const fn required() -> Field {
    Field { required: true, ..structure() }
}

pub(crate) const fn parameter(default: f64) -> Field {
    Field { content: Content::Parameter(Some(default)), modulable: true, ..structure() }
}

pub(crate) const fn optional_parameter() -> Field {
    Field { content: Content::Parameter(None), modulable: true, ..structure() }
}

pub(crate) const fn noise() -> Field {
    Field { content: Content::Noise, modulable: true, ..structure() }
}

pub(crate) const fn boolean(default: bool) -> Field {
    Field { content: Content::Bool(default), ..structure() }
}

pub(crate) const fn count() -> Field {
    Field { content: Content::Count, ..structure() }
}

pub(crate) const fn choice<C: Choice>(default: &'static str) -> Field {
    Field { content: Content::Choice(C::KEYWORDS, default), ..structure() }
}

impl Field {
    pub(crate) const fn within(self, domain: Domain) -> Field {
        Field { domain, ..self }
    }

    pub(crate) const fn extent(self, extent: Extent) -> Field {
        Field { extent, ..self }
    }

    pub(crate) const fn scalar(self) -> Field {
        self.extent(Extent::One)
    }

    pub(crate) const fn unmodulable(self) -> Field {
        Field { modulable: false, ..self }
    }

    pub(crate) const fn multiplicative(self) -> Field {
        Field { gated_by: Some(Modulation::Multiplicative), ..self }
    }

    pub(crate) const fn additive(self) -> Field {
        Field { gated_by: Some(Modulation::Additive), ..self }
    }

    pub(crate) const fn or_keyword(self, keywords: &'static [&'static str]) -> Field {
        Field { keywords, ..self }
    }

    pub(crate) const fn alias(self, alias: &'static str) -> Field {
        Field { alias: Some(alias), ..self }
    }
}

/// The values that a parameter may take. None allows NaN or an infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Domain {
    /// Any finite number.
    Any,
    /// 0 or more.
    NonNegative,
    /// More than 0.
    Positive,
    /// From 0 to 1.
    Fraction,
    /// A whole number that fits 32 bits.
    Seed,
}

impl Domain {
    /// The least and the greatest value allowed, and whether the least itself is.
    pub fn bounds(self) -> (f64, f64, bool) {
        match self {
            Domain::Any => (f64::MIN, f64::MAX, true),
            Domain::NonNegative => (0.0, f64::MAX, true),
            Domain::Positive => (0.0, f64::MAX, false),
            Domain::Fraction => (0.0, 1.0, true),
            Domain::Seed => (0.0, u32::MAX.into(), true),
        }
    }

    /// Whether `number` is allowed.
    pub fn contains(self, number: f64) -> bool {
        let (low, high, closed) = self.bounds();
        let whole = self != Domain::Seed || number.fract() == 0.0;
        (number > low || closed && number == low) && number <= high && whole
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Domain::Any => "a finite number",
            Domain::NonNegative => "a finite number of at least 0",
            Domain::Positive => "a finite number above 0",
            Domain::Fraction => "a number from 0 to 1",
            Domain::Seed => "a whole number from 0 to 4294967295",
        })
    }
}

/// An option that is one of a few keywords.
pub trait Choice: Copy + 'static {
    /// Every variant.
    const ALL: &'static [Self];
    /// Each variant's keyword in a model file, where letter case does not matter.
    const KEYWORDS: &'static [&'static str];

    /// This variant's keyword.
    fn keyword(self) -> &'static str;

    /// The variant with this keyword.
    fn from_keyword(keyword: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|choice| choice.keyword().eq_ignore_ascii_case(keyword))
    }
}
