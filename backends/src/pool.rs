//! Keeps what is costly to make from one launch to the next.

use std::sync::{Mutex, PoisonError};

use crate::DeviceError;

/// Spare things. It holds no more than were ever in use at once.
pub(crate) struct Pool<T>(Mutex<Vec<T>>);

impl<T> Pool<T> {
    pub(crate) fn new() -> Pool<T> {
        Pool(Mutex::new(Vec::new()))
    }

    pub(crate) fn take(&self) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    pub(crate) fn take_or(&self, make: impl FnOnce() -> Result<T, DeviceError>) -> Result<T, DeviceError> {
        self.take().map_or_else(make, Ok)
    }

    pub(crate) fn put(&self, spare: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(spare);
    }
}
