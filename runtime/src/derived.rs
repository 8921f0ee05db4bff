//! What a simulator works out from its model once, and keeps until a parameter changes.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use psyforge_backends::DeviceBuffer;
use psyforge_lower::{Streams, abi};

use crate::run::{State, StateImage};
use crate::{Result, Simulator};

/// Each part is made when a job first needs it.
#[derive(Debug, Default)]
pub(crate) struct Derived {
    pub hash: OnceLock<String>,
    /// How many trials suit one launch of a run, without learning and with it. It is 0 until a launch has been timed.
    pub trials_per_launch: [AtomicUsize; 2],
    parameters: OnceLock<Arc<DeviceBuffer>>,
    tables: OnceLock<Arc<DeviceBuffer>>,
    run_start: OnceLock<State>,
    sweep_start: Mutex<Option<SweepStart>>,
}

/// The initial state of the latest sweep.
#[derive(Debug)]
struct SweepStart {
    streams: Streams,
    /// The sweep's seed, if making the state drew random numbers. Otherwise the state serves any seed, since each
    /// simulation seeds its own streams.
    seed: Option<u64>,
    memory: Arc<DeviceBuffer>,
}

/// The contents of a cell, which `make` fills if it is empty. Threads that race may each make a value.
pub(crate) fn get_or_make<T: Clone>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<T> {
    match cell.get() {
        Some(value) => Ok(value.clone()),
        None => make().inspect(|value| _ = cell.set(value.clone())),
    }
}

impl Simulator {
    pub(crate) fn parameters_on_device(&self) -> Result<Arc<DeviceBuffer>> {
        let encode = || abi::parameters(self.model.graph(), self.options.real());
        get_or_make(&self.derived.parameters, || Ok(self.kernels.device.upload(&encode())?.into()))
    }

    pub(crate) fn tables_on_device(&self) -> Result<Arc<DeviceBuffer>> {
        get_or_make(&self.derived.tables, || Ok(self.kernels.device.upload(abi::tables())?.into()))
    }

    /// The state that the first run starts from.
    pub(crate) fn run_start(&self) -> Result<State> {
        get_or_make(&self.derived.run_start, || {
            let image =
                StateImage::initial(self.model.graph(), &self.run_lowering(), self.options.execution.seed)?;
            image.upload(&self.kernels.device)
        })
    }

    /// The state that each simulation of a sweep starts from.
    pub(crate) fn sweep_start(&self, streams: Streams, seed: u64) -> Result<Arc<DeviceBuffer>> {
        let mut kept = self.derived.sweep_start.lock().unwrap_or_else(PoisonError::into_inner);
        let fits = |start: &SweepStart| start.streams == streams && start.seed.is_none_or(|own| own == seed);
        let start = match kept.take().filter(fits) {
            Some(start) => start,
            None => {
                let image = StateImage::initial(self.model.graph(), &self.lowering(streams), Some(seed))?;
                let seed = image.has_draws.then_some(seed);
                SweepStart { streams, seed, memory: image.upload(&self.kernels.device)?.memory }
            }
        };
        Ok(kept.insert(start).memory.clone())
    }
}
