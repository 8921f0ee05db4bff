//! Moves large arrays of numbers between a device and the host, on several threads.

use std::sync::{Mutex, OnceLock, PoisonError};

use psyforge_ir::Type;

use crate::backend::Memory;
use crate::memory::HUGE_PAGE_BYTES;
use crate::{Device, DeviceBuffer, DeviceError, cores};

/// A piece of this size stays in the processor's cache between being read and being converted.
pub(crate) const CACHED_BYTES: usize = 120 << 10;
/// More threads than this only wait for main memory.
const MOST_THREADS: usize = 16;

/// How many of the host's threads convert the numbers of a GPU.
pub(crate) fn threads_beside_gpu() -> usize {
    // Counting the cores reads several files.
    static CORES: OnceLock<usize> = OnceLock::new();
    MOST_THREADS.min(*CORES.get_or_init(cores::available))
}

impl Device {
    /// Does `work` on every part, on the host's threads that this device may use. A part should take 0.1 ms or more.
    pub fn for_each_part<P: Send>(
        &self,
        parts: Vec<P>,
        work: impl Fn(P) -> Result<(), DeviceError> + Sync,
    ) -> Result<(), DeviceError> {
        let threads = self.backend().host_threads().min(MOST_THREADS).min(parts.len());
        if threads <= 1 {
            return parts.into_iter().try_for_each(work);
        }
        let (parts, failure) = (Mutex::new(parts.into_iter()), OnceLock::new());
        let next = || parts.lock().unwrap_or_else(PoisonError::into_inner).next();
        let serve = || _ = std::iter::from_fn(next).try_for_each(&work).map_err(|error| failure.set(error));
        self.with_helpers(|helpers| {
            helpers.in_place_scope(|scope| {
                (1..threads).for_each(|_| scope.spawn(|_| serve()));
                serve();
            });
            failure.get().cloned().map_or(Ok(()), Err)
        })
    }

    /// Fills `into` from a buffer of `f32` or `f64`, starting at the element `first`.
    pub fn download(
        &self,
        buffer: &DeviceBuffer,
        ty: Type,
        first: usize,
        into: &mut [f64],
    ) -> Result<(), DeviceError> {
        if !ty.is_float() {
            return Err(DeviceError::InvalidArgument(format!("numbers of type {ty} are not reals")));
        }
        buffer.check(first.saturating_mul(ty.bytes()), into.len() * ty.bytes())?;
        // Parts end where huge pages do, or two threads would each have the system clear the page that they share.
        let to_boundary = into.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
        let head = if size_of_val(into) > HUGE_PAGE_BYTES { to_boundary / 8 } else { 0 };
        let (head, rest) = into.split_at_mut(head);
        let parts =
            [head].into_iter().chain(rest.chunks_mut(HUGE_PAGE_BYTES / 8)).filter(|part| !part.is_empty());
        let parts = parts.scan(first, |next, part| Some((std::mem::replace(next, *next + part.len()), part)));
        self.for_each_part(parts.collect(), |(first, part)| buffer.memory().read_reals(ty, first, part))
    }
}

/// Does [`Memory::read_reals`] by copying bytes to `staging` and converting them, a piece at a time. The size of
/// `staging` must be a multiple of 8. Without one, this allocates its own.
pub(crate) fn read_reals_in_pieces(
    memory: &(impl Memory + ?Sized),
    staging: Option<&mut [u8]>,
    ty: Type,
    first: usize,
    into: &mut [f64],
) -> Result<(), DeviceError> {
    let mut own = vec![0; if staging.is_some() { 0 } else { size_of_val(into).clamp(8, CACHED_BYTES) }];
    let staging = staging.unwrap_or(&mut own);
    let piece_len = staging.len() / ty.bytes();
    for (start, piece) in (first..).step_by(piece_len).zip(into.chunks_mut(piece_len)) {
        let bytes = &mut staging[..piece.len() * ty.bytes()];
        memory.read(start * ty.bytes(), bytes)?;
        match ty {
            Type::F32 => decode(bytes, piece, |single| f32::from_le_bytes(single).into()),
            _ => decode(bytes, piece, f64::from_le_bytes),
        }
    }
    Ok(())
}

fn decode<const N: usize>(bytes: &[u8], into: &mut [f64], number: impl Fn([u8; N]) -> f64) {
    into.iter_mut().zip(bytes.as_chunks().0).for_each(|(place, &encoded)| *place = number(encoded));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DeviceOptions, DeviceSpec, zeros};

    #[test]
    fn a_download_of_many_parts_keeps_every_number_in_its_place() {
        let options = DeviceOptions { threads: Some(3), ..DeviceOptions::default() };
        let (device, len) = (Device::open(DeviceSpec::Cpu, &options).unwrap(), 900_001);
        let singles: Vec<u8> = (0..len).flat_map(|number| (number as f32).to_le_bytes()).collect();
        let doubles: Vec<u8> = (0..len).flat_map(|number| (number as f64).to_le_bytes()).collect();
        for (ty, bytes) in [(Type::F32, singles), (Type::F64, doubles)] {
            let (buffer, mut numbers) = (device.upload(&bytes).unwrap(), zeros(len - 7, "a test").unwrap());
            device.download(&buffer, ty, 7, &mut numbers).unwrap();
            assert!(numbers.iter().zip(7..).all(|(&number, expected)| number == f64::from(expected)));
            // A GPU's numbers come in pieces.
            let mut staged = vec![0.0; numbers.len()];
            read_reals_in_pieces(buffer.memory(), None, ty, 7, &mut staged).unwrap();
            assert!(staged == numbers);
            assert!(device.download(&buffer, ty, 8, &mut numbers).is_err());
        }
    }
}
