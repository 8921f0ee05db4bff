//! The `cpu` device.

use crate::DeviceOptions;
use crate::host::Host;

pub(crate) struct Cpu;

impl Cpu {
    pub(crate) fn new(_: &DeviceOptions) -> Host {
        Host
    }

    pub(crate) fn describe() -> String {
        "the interpreter".into()
    }
}
