//! Takes the place of the `sycl` device in a build without that feature, or for another system than Linux.

use std::path::Path;
use std::sync::Arc;

use crate::backend::Backend;
use crate::{DeviceError, DeviceOptions, DeviceSpec, SyclSpec};

const MISSING: &str = match cfg!(target_os = "linux") {
    true => "this psyforge was built without the Cargo feature `sycl`",
    false => "the Cargo feature `sycl` works only on Linux",
};

pub(crate) fn open(_: SyclSpec, _: &DeviceOptions) -> Result<Vec<Arc<dyn Backend>>, DeviceError> {
    Err(DeviceError::Unavailable(MISSING.into()))
}

pub(crate) fn describe_all() -> Result<Vec<(DeviceSpec, String)>, String> {
    Err(MISSING.into())
}

pub(crate) fn set_prefix(_: &Path) -> Result<(), String> {
    Err(MISSING.into())
}

/// Any partition is accepted, so that the user hears of the missing feature when the device is opened.
pub(crate) fn check_partition(text: &str) -> Result<String, String> {
    Ok(text.into())
}
