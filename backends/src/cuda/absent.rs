//! Takes the place of the `cuda` device in a build without that feature.

use std::sync::Arc;

use crate::backend::Backend;
use crate::{DeviceError, DeviceOptions, DeviceSpec};

const MISSING: &str = "this psyforge was built without the Cargo feature `cuda`";

pub(crate) fn open(_: usize, _: &DeviceOptions) -> Result<Vec<Arc<dyn Backend>>, DeviceError> {
    Err(DeviceError::Unavailable(MISSING.into()))
}

pub(crate) fn describe_all() -> Result<Vec<(DeviceSpec, String)>, String> {
    Err(MISSING.into())
}
