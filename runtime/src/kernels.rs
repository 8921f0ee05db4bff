//! The kernels that a simulator has compiled.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use psyforge_backends::{Device, DeviceBuffer, Executable, Parallelism};
use psyforge_core::graph::{ComponentId, Graph, ParameterTarget, PortId};
use psyforge_ir::{Program, Type};
use psyforge_lower::abi::{self, Buffers, Launch};
use psyforge_lower::kernels::{self, Kernel, Response, density};
use psyforge_lower::{Cause, Tag};

use crate::{Flag, Result};

/// The least recently used kernel goes when there are more.
const MOST_KERNELS: usize = 32;
/// The most that the record of a launch's noiseless stage may take.
const MOST_STAGE_BYTES: usize = 256 << 20;

/// What a model's kernel is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Run { outputs: Vec<PortId> },
    Sweep { axes: Vec<ParameterTarget>, outputs: Vec<PortId>, parallelism: Parallelism },
    Responses { varied: Vec<ParameterTarget>, response: Response },
    Function(ComponentId, Tag),
}

impl Purpose {
    pub(crate) fn lower(&self, graph: &Graph, options: &psyforge_lower::Options) -> Result<Kernel> {
        Ok(match self {
            Purpose::Run { outputs } => kernels::run(graph, options, outputs)?,
            Purpose::Sweep { axes, outputs, parallelism } => {
                kernels::sweep(graph, options, axes, outputs, *parallelism == Parallelism::Cores)?
            }
            Purpose::Responses { varied, response } => kernels::respond(graph, options, varied, *response)?,
            Purpose::Function(id, tag) => kernels::function(graph, options, *id, *tag)?,
        })
    }

    pub(crate) fn parallelism(&self) -> Parallelism {
        match self {
            Purpose::Run { .. } => Parallelism::Maps,
            Purpose::Sweep { parallelism, .. } => *parallelism,
            Purpose::Responses { .. } | Purpose::Function(..) => Parallelism::Items,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Key {
    Model(Purpose, psyforge_lower::Options),
    Sums { gaps: bool },
    Best,
    Count { choices: u32, cuts: u32 },
    Gather,
    Smooth,
}

#[derive(Debug)]
pub(crate) struct Compiled {
    pub executable: Executable,
    pub highest_step_limit: u32,
    /// The mechanisms that `max_executions_before_finished` can stop.
    pub capped: Vec<String>,
    /// Whether it has those, or a controller that can pass over an allocation.
    pub has_incidents: bool,
    stage_bytes: Option<usize>,
    causes: Vec<Cause>,
}

impl Compiled {
    /// The bytes in which to record the noiseless stage of so many trials, if it has one and sharing it pays.
    pub(crate) fn stage_room(&self, trials: usize, estimates: usize) -> Option<usize> {
        self.stage_bytes
            .map(|bytes| bytes * trials)
            .filter(|&bytes| bytes <= MOST_STAGE_BYTES && estimates > 1)
    }

    /// The flag that an item's two words of status stand for.
    pub(crate) fn flag(&self, status: &[u32], step_limit: u32) -> Option<Flag> {
        let cause = self.causes.get((status[0] as usize).checked_sub(1)?)?;
        Some(Flag::new(cause, status[1].into(), step_limit))
    }
}

/// Locked while its kernel is compiled, so that threads that want one kernel compile it once.
type Slot = Arc<Mutex<Option<Arc<Compiled>>>>;

#[derive(Debug)]
pub(crate) struct Kernels {
    pub device: Device,
    cache: Mutex<IndexMap<Key, Slot>>,
    compilations: AtomicUsize,
}

impl Kernels {
    pub(crate) fn new(device: Device) -> Kernels {
        Kernels { device, cache: Mutex::default(), compilations: AtomicUsize::new(0) }
    }

    pub(crate) fn compilations(&self) -> usize {
        self.compilations.load(Relaxed)
    }

    pub(crate) fn of_model(
        &self,
        graph: &Graph,
        purpose: Purpose,
        options: &psyforge_lower::Options,
    ) -> Result<Arc<Compiled>> {
        self.cached(Key::Model(purpose.clone(), options.clone()), || {
            let Kernel { program, causes, capped, highest_step_limit, stage_bytes, .. } =
                purpose.lower(graph, options)?;
            Ok(Compiled {
                executable: self.device.compile(&program, purpose.parallelism())?,
                highest_step_limit,
                has_incidents: !capped.is_empty() || graph.searches().next().is_some(),
                capped,
                stage_bytes,
                causes,
            })
        })
    }

    pub(crate) fn sums(&self, real: Type, gaps: bool) -> Result<Arc<Compiled>> {
        self.cached(Key::Sums { gaps }, || self.plain(&kernels::sums(real, gaps)))
    }

    pub(crate) fn best(&self) -> Result<Arc<Compiled>> {
        self.cached(Key::Best, || self.plain(&kernels::best()))
    }

    /// The kernels that count, gather and smooth responses.
    pub(crate) fn density(&self, real: Type, choices: u32, cuts: u32) -> Result<[Arc<Compiled>; 3]> {
        Ok([
            self.cached(Key::Count { choices, cuts }, || self.plain(&density::count(real, choices, cuts)))?,
            self.cached(Key::Gather, || self.plain(&density::gather()))?,
            self.cached(Key::Smooth, || self.plain(&density::smooth()))?,
        ])
    }

    fn plain(&self, program: &Program) -> Result<Compiled> {
        Ok(Compiled {
            executable: self.device.compile(program, Parallelism::Items)?,
            highest_step_limit: 0,
            capped: Vec::new(),
            has_incidents: false,
            stage_bytes: None,
            causes: Vec::new(),
        })
    }

    fn cached(&self, key: Key, compile: impl FnOnce() -> Result<Compiled>) -> Result<Arc<Compiled>> {
        let slot = self.slot(key);
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let kernel = match slot.take() {
            Some(kernel) => kernel,
            None => Arc::new(compile().inspect(|_| _ = self.compilations.fetch_add(1, Relaxed))?),
        };
        Ok(slot.insert(kernel).clone())
    }

    fn slot(&self, key: Key) -> Slot {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = cache.shift_remove(&key).unwrap_or_default();
        cache.insert(key, slot.clone());
        if cache.len() > MOST_KERNELS {
            cache.shift_remove_index(0);
        }
        slot
    }
}

/// The contents of the buffers that stay the same throughout a job.
pub(crate) fn constants(graph: &Graph, real: Type, seed: Option<u64>) -> Buffers<Vec<u8>> {
    Buffers {
        launch: Launch::default().to_bytes(),
        parameters: abi::parameters(graph, real),
        keys: abi::keys(graph, seed),
        tables: abi::tables().to_vec(),
        ..Buffers::default()
    }
}

/// `len` numbers of a buffer, from the one at `start`.
pub(crate) fn download(buffer: &DeviceBuffer, ty: Type, start: usize, len: usize) -> Result<Vec<f64>> {
    let mut numbers = Vec::with_capacity(len);
    download_onto(&mut numbers, buffer, ty, start..start + len).map(|()| numbers)
}

/// Appends some numbers of a buffer, in pieces that stay in the processor's cache on the way.
pub(crate) fn download_onto(
    numbers: &mut Vec<f64>,
    buffer: &DeviceBuffer,
    ty: Type,
    range: Range<usize>,
) -> Result<()> {
    const PIECE: usize = 1 << 14;
    let mut bytes = vec![0; range.len().min(PIECE) * ty.bytes()];
    for start in range.clone().step_by(PIECE) {
        let bytes = &mut bytes[..PIECE.min(range.end - start) * ty.bytes()];
        buffer.read(start * ty.bytes(), bytes)?;
        numbers.extend(abi::decode(ty, bytes));
    }
    Ok(())
}

/// `len` words of a buffer, from the one at `start`.
pub(crate) fn download_words(buffer: &DeviceBuffer, start: usize, len: usize) -> Result<Vec<u32>> {
    let mut bytes = vec![0; len * 4];
    buffer.read(start * 4, &mut bytes)?;
    Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}
