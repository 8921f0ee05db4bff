//! The kernels that a simulator has compiled.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use psyforge_backends::{Device, Executable, Parallelism};
use psyforge_core::graph::{ComponentId, Graph, ParameterTarget, PortId};
use psyforge_ir::Program;
use psyforge_lower::kernels::{self, LoweredKernel, Probe, Response};
use psyforge_lower::{Cause, Tag};

use super::step_table::TableFiller;
use crate::Result;

/// The most kernels that a simulator keeps. Beyond this number, the least recently used kernel is dropped.
const MOST_KERNELS: usize = 32;

/// What a model's kernel is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Run { outputs: Vec<PortId>, probes: Arc<[Probe]> },
    Sweep { axes: Vec<ParameterTarget>, outputs: Vec<PortId>, parallelism: Parallelism },
    Responses { varied: Vec<ParameterTarget>, response: Response, differentiated: Vec<usize> },
    Function(ComponentId, Tag),
}

impl Purpose {
    pub(crate) fn lower(&self, graph: &Graph, options: &psyforge_lower::Options) -> Result<LoweredKernel> {
        Ok(match self {
            Purpose::Run { outputs, probes } => kernels::run(graph, options, outputs, probes)?,
            Purpose::Sweep { axes, outputs, parallelism } => {
                kernels::sweep(graph, options, axes, outputs, *parallelism == Parallelism::Cores)?
            }
            Purpose::Responses { varied, response, differentiated } => {
                kernels::respond(graph, options, varied, *response, differentiated)?
            }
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
    /// A program that does not depend on the model.
    Program(String),
}

/// A kernel that is ready to launch on a simulator's device.
#[derive(Debug)]
pub struct CompiledKernel {
    pub(super) executable: Executable,
    pub(crate) highest_step_limit: u32,
    /// The mechanisms that `max_executions_before_finished` can stop.
    pub(super) capped: Vec<String>,
    /// Whether the kernel can count incidents: it has capped mechanisms, or a controller's search, which passes over
    /// flagged allocations.
    pub(crate) has_incidents: bool,
    /// The bytes that its noiseless stage records in each trial, if it has one.
    pub(super) stage_bytes: Option<usize>,
    /// What the codes in its statuses stand for.
    pub(super) causes: Vec<Cause>,
    /// What fills its step table, if it has one.
    pub(crate) step_table: Option<TableFiller>,
    /// Where the numbers of each of its probes lie.
    pub(crate) probe_places: Arc<[Range<usize>]>,
}

impl CompiledKernel {
    /// A kernel that simulates no trials, and so reports nothing.
    pub(super) fn plain(executable: Executable) -> CompiledKernel {
        CompiledKernel {
            executable,
            highest_step_limit: 0,
            capped: Vec::new(),
            has_incidents: false,
            stage_bytes: None,
            causes: Vec::new(),
            step_table: None,
            probe_places: Arc::default(),
        }
    }
}

/// A kernel's place in the cache. The slot is locked during compilation, so that threads that want the same kernel
/// compile it only once.
type Slot = Arc<Mutex<Option<Arc<CompiledKernel>>>>;

#[derive(Debug)]
pub(crate) struct KernelCache {
    pub device: Device,
    cache: Mutex<IndexMap<Key, Slot>>,
    compilations: AtomicUsize,
}

impl KernelCache {
    pub(crate) fn new(device: Device) -> KernelCache {
        KernelCache { device, cache: Mutex::default(), compilations: AtomicUsize::new(0) }
    }

    pub(crate) fn compilations(&self) -> usize {
        self.compilations.load(Relaxed)
    }

    pub(crate) fn of_model(
        &self,
        graph: &Graph,
        purpose: Purpose,
        options: &psyforge_lower::Options,
    ) -> Result<Arc<CompiledKernel>> {
        self.cached(Key::Model(purpose.clone(), options.clone()), || {
            let LoweredKernel {
                program,
                causes,
                capped,
                highest_step_limit,
                stage_bytes,
                step_table,
                probe_places,
                ..
            } = purpose.lower(graph, options)?;
            Ok(CompiledKernel {
                executable: self.device.compile(&program, purpose.parallelism())?,
                highest_step_limit,
                has_incidents: !capped.is_empty() || graph.searches().next().is_some(),
                capped,
                stage_bytes,
                causes,
                step_table: step_table.map(TableFiller::new),
                probe_places: probe_places.into(),
            })
        })
    }

    /// Compiles a program that does not depend on the model. `key` must tell it from every other such program.
    pub(crate) fn of_program(
        &self,
        key: String,
        write: impl FnOnce() -> Program,
    ) -> Result<Arc<CompiledKernel>> {
        self.cached(Key::Program(key), || {
            Ok(CompiledKernel::plain(self.device.compile(&write(), Parallelism::Items)?))
        })
    }

    fn cached(
        &self,
        key: Key,
        compile: impl FnOnce() -> Result<CompiledKernel>,
    ) -> Result<Arc<CompiledKernel>> {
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
