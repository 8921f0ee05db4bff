//! What the builders' methods accept. These types are made by conversion, and seldom named.

use super::{ExponentialDist, Function, GammaDist, NormalDist, UniformDist, UniformToNormalDist, WaldDist};
use crate::Numbers;
use crate::document::Setting;

/// A whole number of any integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(i64);

/// The size of one input port, or an array with the size of each.
#[derive(Clone, Debug, PartialEq)]
pub struct Sizes(Setting);

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Count {
            fn from(count: $integer) -> Count {
                Count(i128::try_from(count).map_or(i64::MAX, |count| count.min(i64::MAX.into()) as i64))
            }
        }

        impl From<$integer> for Sizes {
            fn from(size: $integer) -> Sizes {
                Sizes(Count::from(size).into())
            }
        }
    )*};
}
from_integers!(i32, u32, u64, usize);

impl<const N: usize> From<[usize; N]> for Sizes {
    fn from(sizes: [usize; N]) -> Sizes {
        Sizes(List::<Count>::from(sizes).into())
    }
}

/// An array or a vector of things that convert to `T`.
#[derive(Clone, Debug, PartialEq)]
pub struct List<T>(Vec<T>);

impl<T, U: Into<T>> From<Vec<U>> for List<T> {
    fn from(items: Vec<U>) -> List<T> {
        List(items.into_iter().map(U::into).collect())
    }
}

impl<T, U: Into<T>, const N: usize> From<[U; N]> for List<T> {
    fn from(items: [U; N]) -> List<T> {
        Vec::from(items).into()
    }
}

/// A constant offset, a distribution that is sampled once for each unit, or [`Noise::per_unit`].
#[derive(Clone, Debug, PartialEq)]
pub struct Noise(Setting);

impl Noise {
    /// A number or a distribution of its own for each unit.
    pub fn per_unit(units: impl Into<List<Noise>>) -> Noise {
        Noise(units.into().into())
    }
}

impl<T: Into<Numbers>> From<T> for Noise {
    fn from(offset: T) -> Noise {
        Noise(offset.into().into())
    }
}

macro_rules! from_distributions {
    ($($distribution:ty),*) => {$(
        impl From<$distribution> for Noise {
            fn from(distribution: $distribution) -> Noise {
                Noise(Function::from(distribution).into())
            }
        }
    )*};
}
from_distributions!(
    NormalDist,
    UniformDist,
    UniformToNormalDist,
    ExponentialDist,
    GammaDist,
    WaldDist,
    Function
);

/// A softmax's gain: a number, or [`Gain::adaptive`].
#[derive(Clone, Debug, PartialEq)]
pub struct Gain(Setting);

impl Gain {
    /// A gain that follows the entropy of the input.
    pub fn adaptive() -> Gain {
        Gain(Setting::Text("ADAPTIVE".into()))
    }
}

impl<T: Into<Numbers>> From<T> for Gain {
    fn from(gain: T) -> Gain {
        Gain(gain.into().into())
    }
}

/// An array of names with their values.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters(Setting);

impl<T: Into<Numbers>, const N: usize> From<[(&str, T); N]> for Parameters {
    fn from(entries: [(&str, T); N]) -> Parameters {
        Parameters(Setting::Table(
            entries.into_iter().map(|(name, value)| (name.into(), value.into().into())).collect(),
        ))
    }
}

impl From<Count> for Setting {
    fn from(count: Count) -> Setting {
        Setting::Integer(count.0)
    }
}

impl<T: Into<Setting>> From<List<T>> for Setting {
    fn from(list: List<T>) -> Setting {
        Setting::list(list.0.into_iter().map(T::into).collect())
    }
}

macro_rules! wrapped_settings {
    ($($wrapper:ty),*) => {$(
        impl From<$wrapper> for Setting {
            fn from(wrapper: $wrapper) -> Setting {
                wrapper.0
            }
        }
    )*};
}
wrapped_settings!(Sizes, Noise, Gain, Parameters);
