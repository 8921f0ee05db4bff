//! A job's memory on the device, by name.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use psyforge_backends::{Device, DeviceBuffer, DeviceError, LaunchProgress, LaunchReport, zeros};
use psyforge_ir::Type;
use psyforge_lower::abi;

use super::{CompiledKernel, Spares};
use crate::{Error, Result};

/// Up to this size, writing zeros to a used buffer is faster than getting a new one.
const MOST_CLEARED_BYTES: usize = 1 << 20;

/// The buffers of a job's kernels. Kernels that declare the same name share that buffer.
///
/// It is an error to use a name that none of the kernels declares, or to launch a kernel before each of its buffers
/// has memory.
#[derive(Debug)]
pub struct Buffers {
    device: Device,
    /// Each declared name, with its memory once it has some. A job has about twenty, so a list is the fastest map.
    slots: Vec<(String, Option<Arc<DeviceBuffer>>)>,
    /// What earlier jobs left, and this job has not used yet.
    inherited: Vec<DeviceBuffer>,
    /// Where this job leaves its memory.
    spares: Spares,
}

impl Buffers {
    pub(super) fn new(device: &Device, spares: &Spares) -> Buffers {
        Buffers {
            device: device.clone(),
            slots: Vec::new(),
            inherited: spares.take_all(),
            spares: spares.clone(),
        }
    }

    /// Makes the names of a kernel's buffers known.
    pub fn declare(&mut self, kernel: &CompiledKernel) {
        for declared in kernel.executable.buffers() {
            if !self.is_declared(&declared.name) {
                self.slots.push((declared.name.clone(), None));
            }
        }
    }

    /// Whether some kernel has declared a buffer.
    pub fn is_declared(&self, name: &str) -> bool {
        self.slots.iter().any(|(own, _)| own == name)
    }

    /// Gives a buffer memory that is filled with zeros.
    pub fn allocate(&mut self, name: &str, bytes: usize) -> Result<()> {
        let used = self.take_used(name, bytes)?.filter(|_| bytes <= MOST_CLEARED_BYTES);
        let memory = match used {
            Some(mut used) if bytes > 0 => used.write(0, &vec![0; bytes]).map(|()| used)?,
            Some(empty) => empty,
            None => self.fresh(bytes)?,
        };
        self.bind(name, memory.into())
    }

    /// Gives a buffer memory with no particular contents, for a kernel to fill.
    pub(crate) fn reserve(&mut self, name: &str, bytes: usize) -> Result<()> {
        let memory = self.take_used(name, bytes)?.map_or_else(|| self.fresh(bytes), Ok)?;
        self.bind(name, memory.into())
    }

    /// Leaves a buffer as it is if it has at least so many bytes, and else gives it memory with no particular contents.
    pub fn ensure(&mut self, name: &str, bytes: usize) -> Result<()> {
        let slot = &self.slots[self.position(name)?].1;
        if slot.as_ref().is_some_and(|memory| memory.bytes() >= bytes) {
            Ok(())
        } else {
            self.reserve(name, bytes)
        }
    }

    /// Gives a buffer memory that others may hold too. Kernels must only read it.
    pub(crate) fn bind(&mut self, name: &str, memory: Arc<DeviceBuffer>) -> Result<()> {
        let slot = self.position(name)?;
        self.slots[slot].1 = Some(memory);
        Ok(())
    }

    /// Leaves a buffer without memory, and gives used memory of this size if there is any: its own, or an earlier job's.
    fn take_used(&mut self, name: &str, bytes: usize) -> Result<Option<DeviceBuffer>> {
        let slot = self.position(name)?;
        // Memory of another size is freed here, so that the device never holds both the old and the new.
        let own = self.slots[slot].1.take().and_then(Arc::into_inner).filter(|own| own.bytes() == bytes);
        Ok(own.or_else(|| {
            let found = self.inherited.iter().position(|spare| spare.bytes() == bytes)?;
            Some(self.inherited.swap_remove(found))
        }))
    }

    fn fresh(&mut self, bytes: usize) -> Result<DeviceBuffer> {
        match self.device.allocate(bytes) {
            Err(DeviceError::OutOfMemory { .. }) if !self.inherited.is_empty() => {
                self.inherited.clear();
                self.fresh(bytes)
            }
            outcome => Ok(outcome?),
        }
    }

    /// Gives a buffer memory that holds these bytes.
    pub fn upload(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.reserve(name, bytes.len())?;
        self.write(name, bytes)
    }

    /// Gives a buffer memory that holds these numbers, as `ty`.
    pub fn upload_numbers(&mut self, name: &str, ty: Type, numbers: &[f64]) -> Result<()> {
        self.upload(name, &abi::encode(ty, numbers))
    }

    /// Overwrites the start of a buffer.
    pub fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let slot = self.position(name)?;
        let memory = self.slots[slot].1.as_mut().ok_or_else(|| without_memory(name))?;
        let shared = || Error::Internal(format!("the buffer `{name}` is shared, so it cannot be written"));
        Ok(Arc::get_mut(memory).ok_or_else(shared)?.write(0, bytes)?)
    }

    /// Exchanges the memory of two buffers, without copying.
    pub(crate) fn swap(&mut self, one: &str, other: &str) -> Result<()> {
        let (one, other) = (self.position(one)?, self.position(other)?);
        let memory = self.slots[one].1.take();
        self.slots[one].1 = std::mem::replace(&mut self.slots[other].1, memory);
        Ok(())
    }

    /// The first `len` numbers of a buffer that holds reals of type `ty`.
    pub fn download(&self, name: &str, ty: Type, len: usize) -> Result<Vec<f64>> {
        let mut numbers = zeros(len, "results on the host")?;
        self.download_into(name, ty, 0, &mut numbers).map(|()| numbers)
    }

    /// Fills `into` from a buffer that holds reals of type `ty`, starting at the element `first`.
    pub(crate) fn download_into(&self, name: &str, ty: Type, first: usize, into: &mut [f64]) -> Result<()> {
        Ok(self.device.download(self.get(name)?, ty, first, into)?)
    }

    /// Some records of a buffer that holds records of `N` 32-bit words.
    pub fn download_records<const N: usize>(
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
        Ok(kernel.executable.launch_by_name(items, |name| self.get(name).ok().map(Arc::as_ref), watch)?)
    }

    /// A buffer's memory.
    pub(crate) fn get(&self, name: &str) -> Result<&Arc<DeviceBuffer>> {
        self.slots[self.position(name)?].1.as_ref().ok_or_else(|| without_memory(name))
    }

    fn position(&self, name: &str) -> Result<usize> {
        let position = self.slots.iter().position(|(own, _)| own == name);
        position.ok_or_else(|| Error::Internal(format!("no kernel of this job declares a buffer `{name}`")))
    }
}

impl Drop for Buffers {
    fn drop(&mut self) {
        self.slots.drain(..).filter_map(|(_, memory)| memory).for_each(|memory| self.spares.keep(memory));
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
        let (kernel, mut buffers) = (kernel.unwrap(), Buffers::new(&cache.device, &Spares::default()));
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
    fn the_next_job_reuses_memory_and_clears_it_if_asked() {
        let (kernel, mut first) = subtraction();
        first.upload_numbers("minuend", Type::F64, &[7.0]).unwrap();
        first.upload_numbers("subtrahend", Type::F64, &[7.0]).unwrap();
        let (device, spares) = (first.device.clone(), first.spares.clone());
        drop(first);

        let mut second = Buffers::new(&device, &spares);
        second.declare(&kernel);
        second.reserve("minuend", 8).unwrap();
        second.allocate("difference", 8).unwrap();
        assert!(second.inherited.is_empty());
        assert_eq!(second.download("minuend", Type::F64, 1).unwrap(), [7.0]);
        assert_eq!(second.download("difference", Type::F64, 1).unwrap(), [0.0]);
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
