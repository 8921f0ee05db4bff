//! Memory on a device.

use std::fmt;

use crate::backend::Memory;
use crate::{DeviceError, DeviceSpec};

/// Memory on a device. Kernels see it rounded up to a positive multiple of 8 bytes.
pub struct DeviceBuffer {
    spec: DeviceSpec,
    bytes: usize,
    memory: Box<dyn Memory>,
}

impl DeviceBuffer {
    pub(crate) fn new(spec: DeviceSpec, bytes: usize, memory: Box<dyn Memory>) -> DeviceBuffer {
        DeviceBuffer { spec, bytes, memory }
    }

    /// The size that it was made with.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Copies bytes into the buffer.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        self.check(offset, bytes.len())?;
        self.memory.write(offset, bytes)
    }

    /// Copies bytes out of the buffer.
    pub fn read(&self, offset: usize, into: &mut [u8]) -> Result<(), DeviceError> {
        self.check(offset, into.len())?;
        self.memory.read(offset, into)
    }

    pub(crate) fn check(&self, offset: usize, len: usize) -> Result<(), DeviceError> {
        match offset.checked_add(len) {
            Some(end) if end <= self.bytes => Ok(()),
            _ => Err(DeviceError::InvalidArgument(format!(
                "{len} bytes at offset {offset} do not fit a buffer of {} bytes",
                self.bytes
            ))),
        }
    }

    pub(crate) fn spec(&self) -> DeviceSpec {
        self.spec
    }

    pub(crate) fn memory(&self) -> &dyn Memory {
        &*self.memory
    }
}

impl fmt::Debug for DeviceBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceBuffer").field("spec", &self.spec).field("bytes", &self.bytes).finish()
    }
}
