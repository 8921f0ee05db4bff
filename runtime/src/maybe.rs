//! Lets the front ends pass on to a builder only the options that were given.

/// It is not part of the stable interface.
#[doc(hidden)]
pub trait Maybe: Sized {
    /// Calls a builder's method only if there is a value for it.
    fn maybe<T>(self, value: Option<T>, method: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => method(self, value),
            None => self,
        }
    }
}

impl<Builder> Maybe for Builder {}
