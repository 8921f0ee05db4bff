//! The `cuda` device.

use crate::DeviceOptions;
use crate::host::Host;

pub(crate) struct Cuda;

impl Cuda {
    pub(crate) fn open(_: usize, _: &DeviceOptions) -> Result<Host, String> {
        Cuda::describe_all().map(|_| Host)
    }

    pub(crate) fn describe_all() -> Result<Vec<String>, String> {
        Err("this build has no code generator".into())
    }
}
