//! Functions of a time `x` that go from `initial` to `final` as `x` goes from 0 to `duration`.

use crate::Numbers;
use crate::schema::Domain::{Fraction, Positive};
use crate::schema::macros::component;
use crate::schema::parameter;

macro_rules! timer {
    ($(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        component! {
            $(#[doc = $doc])*
            $name() {
                /// The value at time 0. Default 1.
                initial: Numbers = parameter(1.0),
                /// The value that it heads for. Default 0.
                r#final: Numbers = parameter(0.0),
                /// The time that it takes. Default 1.
                duration: Numbers = parameter(1.0).within(Positive).multiplicative(),
                $($fields)*
            }
        }
    };
}

timer! {
    /// `initial + (final - initial) * x / duration`
    LinearTimer {}
}

timer! {
    /// `initial + (final - initial) * u * exp(u - 1)`, where `u = (x / duration) ** rate`
    AcceleratingTimer {
        /// Default 1.
        rate: Numbers = parameter(1.0).within(Positive),
    }
}

timer! {
    /// `final + s * (1 - (abs(final - initial) + 1) ** (1 - u))`, where `u = (x / duration) ** rate`, and
    /// `s` is 1 if `final > initial` and otherwise -1
    DeceleratingTimer {
        /// Default 1.
        rate: Numbers = parameter(1.0).within(Positive),
    }
}

timer! {
    /// `final + (initial - final) * tolerance ** (x / duration)`
    AsymptoticTimer {
        /// The fraction of the way that is left at `duration`. Default 0.01.
        tolerance: Numbers = parameter(0.01).within(Fraction),
    }
}
