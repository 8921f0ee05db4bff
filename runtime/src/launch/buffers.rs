//! A job's memory on the device, by name.

use std::ops::{ControlFlow, Range};

use psyforge_backends::{Device, DeviceBuffer, LaunchProgress, LaunchReport};
use psyforge_ir::Type;
use psyforge_lower::abi;

use super::CompiledKernel;
use crate::{Error, Result};

/// Numbers are downloaded this many at a time, so that they stay in the processor's cache while they are converted.
const DOWNLOAD_PIECE: usize = 1 << 14;

/// The buffers of a job's kernels. Kernels that declare the same name share that buffer.
///
/// It is an error to use a name that none of the kernels declares, or to launch a kernel before each of its buffers
/// has memory.
#[derive(Debug)]
pub struct Buffers {
    device: Device,
    /// Each declared name, with its memory once it has some. A job has about twenty, so a list is the fastest map.
    slots: Vec<(String, Option<DeviceBuffer>)>,
}

impl Buffers {
    pub(super) fn new(device: &Device) -> Buffers {
        Buffers { device: device.clone(), slots: Vec::new() }
    }

    /// Makes the names of a kernel's buffers known.
    pub fn declare(&mut self, kernel: &CompiledKernel) {
        for declared in kernel.executable.buffers() {
            if !self.is_declared(&declared.name) {
                self.slots.push((declared.name.clone(), None));
            }
        }
    }

    pub(super) fn is_declared(&self, name: &str) -> bool {
        self.slots.iter().any(|(own, _)| own == name)
    }

    /// Gives a buffer new memory, filled with zeros.
    pub fn allocate(&mut self, name: &str, bytes: usize) -> Result<()> {
        let slot = self.position(name)?;
        // The old memory goes first, so that the device never holds both.
        self.slots[slot].1 = None;
        self.slots[slot].1 = Some(self.device.allocate(bytes)?);
        Ok(())
    }

    /// Gives a buffer new memory that holds these bytes.
    pub fn upload(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.allocate(name, bytes.len())?;
        self.write(name, bytes)
    }

    /// Gives a buffer new memory that holds these numbers, as `ty`.
    pub fn upload_numbers(&mut self, name: &str, ty: Type, numbers: &[f64]) -> Result<()> {
        self.upload(name, &abi::encode(ty, numbers))
    }

    /// Overwrites the start of a buffer.
    pub fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let slot = self.position(name)?;
        Ok(self.slots[slot].1.as_mut().ok_or_else(|| without_memory(name))?.write(0, bytes)?)
    }

    /// Exchanges the memory of two buffers, without copying.
    pub(crate) fn swap(&mut self, one: &str, other: &str) -> Result<()> {
        let (one, other) = (self.position(one)?, self.position(other)?);
        let memory = self.slots[one].1.take();
        self.slots[one].1 = std::mem::replace(&mut self.slots[other].1, memory);
        Ok(())
    }

    /// Copies the start of a buffer to the host.
    pub(crate) fn read(&self, name: &str, into: &mut [u8]) -> Result<()> {
        Ok(self.get(name)?.read(0, into)?)
    }

    /// The first `len` numbers of a buffer that holds `ty`.
    pub fn download(&self, name: &str, ty: Type, len: usize) -> Result<Vec<f64>> {
        let mut numbers = Vec::with_capacity(len);
        self.download_onto(&mut numbers, name, ty, len).map(|()| numbers)
    }

    /// Appends the first `len` numbers of a buffer to a list.
    pub fn download_onto(&self, numbers: &mut Vec<f64>, name: &str, ty: Type, len: usize) -> Result<()> {
        let (buffer, mut bytes) = (self.get(name)?, vec![0; len.min(DOWNLOAD_PIECE) * ty.bytes()]);
        for start in (0..len).step_by(DOWNLOAD_PIECE) {
            let bytes = &mut bytes[..DOWNLOAD_PIECE.min(len - start) * ty.bytes()];
            buffer.read(start * ty.bytes(), bytes)?;
            numbers.extend(abi::decode(ty, bytes));
        }
        Ok(())
    }

    /// Some records of a buffer that holds records of `N` 32-bit words.
    pub(crate) fn download_records<const N: usize>(
        &self,
        name: &str,
        records: Range<usize>,
    ) -> Result<Vec<[u32; N]>> {
        let mut bytes = vec![0; 4 * N * records.len()];
        self.get(name)?.read(4 * N * records.start, &mut bytes)?;
        let words = bytes.as_chunks::<4>().0;
        Ok(words.as_chunks::<N>().0.iter().map(|record| record.map(u32::from_le_bytes)).collect())
    }

    /// Binds each buffer that a kernel declares, and runs the kernel.
    pub(super) fn launch(
        &self,
        kernel: &CompiledKernel,
        items: usize,
        watch: &mut dyn FnMut(LaunchProgress) -> ControlFlow<()>,
    ) -> Result<LaunchReport> {
        // The device refuses a count as high as `u32::MAX`.
        let items = u32::try_from(items).unwrap_or(u32::MAX);
        Ok(kernel.executable.launch_by_name(items, |name| self.get(name).ok(), watch)?)
    }

    fn get(&self, name: &str) -> Result<&DeviceBuffer> {
        self.slots[self.position(name)?].1.as_ref().ok_or_else(|| without_memory(name))
    }

    fn position(&self, name: &str) -> Result<usize> {
        let position = self.slots.iter().position(|(own, _)| own == name);
        position.ok_or_else(|| Error::Internal(format!("no kernel of this job declares a buffer `{name}`")))
    }
}

pub(super) fn without_memory(name: &str) -> Error {
    Error::Internal(format!("nothing is bound to the buffer `{name}`"))
}

#[cfg(test)]
mod tests {
    use psyforge_backends::{DeviceOptions, DeviceSpec};
    use psyforge_ir::{Access, Builder};

    use super::*;
    use crate::launch::KernelCache;

    /// A kernel that writes `minuend - subtrahend` to `difference`, and buffers without memory for it.
    fn subtraction() -> (std::sync::Arc<CompiledKernel>, Buffers) {
        let cache = KernelCache::new(Device::open(DeviceSpec::Host, &DeviceOptions::default()).unwrap());
        let kernel = cache.of_program("subtract".into(), || {
            let b = Builder::new("subtract");
            let [minuend, subtrahend] =
                ["minuend", "subtrahend"].map(|name| b.load(b.buffer(name, Access::Read, 8), Type::F64, 0));
            b.store(b.buffer("difference", Access::Write, 8), 0, b.sub(minuend, subtrahend));
            b.finish()
        });
        let (kernel, mut buffers) = (kernel.unwrap(), Buffers::new(&cache.device));
        buffers.declare(&kernel);
        (kernel, buffers)
    }

    #[test]
    fn buffers_are_bound_by_name_whatever_their_order() {
        let (kernel, mut buffers) = subtraction();
        buffers.allocate("difference", 8).unwrap();
        buffers.upload_numbers("subtrahend", Type::F64, &[2.0]).unwrap();
        buffers.upload_numbers("minuend", Type::F64, &[7.0]).unwrap();
        buffers.launch(&kernel, 1, &mut |_| ControlFlow::Continue(())).unwrap();
        assert_eq!(buffers.download("difference", Type::F64, 1).unwrap(), [5.0]);
    }

    #[test]
    fn a_missing_or_unknown_name_is_an_error() {
        let (kernel, mut buffers) = subtraction();
        let unknown = buffers.allocate("sum", 8).unwrap_err().to_string();
        assert!(unknown.contains("declares a buffer `sum`"), "{unknown}");

        buffers.allocate("minuend", 8).unwrap();
        buffers.allocate("difference", 8).unwrap();
        let missing = buffers.launch(&kernel, 1, &mut |_| ControlFlow::Continue(())).unwrap_err().to_string();
        assert!(missing.contains("nothing is bound to the buffer `subtrahend`"), "{missing}");
    }
}
