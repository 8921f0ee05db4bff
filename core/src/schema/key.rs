//! Typed names of fields.

use std::fmt;
use std::marker::PhantomData;

/// Names a field that holds a `T`, as in `Logistic::FIELDS.gain`. It is not part of the stable interface.
///
/// Reading a field that a component does not declare, or reading it as another type, then fails to compile.
pub struct Key<T> {
    name: &'static str,
    holds: PhantomData<fn() -> T>,
}

impl<T> Key<T> {
    pub(crate) const fn new(name: &'static str) -> Key<T> {
        Key { name, holds: PhantomData }
    }

    /// The field's name in a model file.
    pub const fn name(self) -> &'static str {
        self.name
    }
}

// Deriving these would ask the same of `T`.
impl<T> Copy for Key<T> {}

impl<T> Clone for Key<T> {
    fn clone(&self) -> Key<T> {
        *self
    }
}

impl<T> fmt::Debug for Key<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
