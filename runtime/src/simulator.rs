//! A model on a device.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use psyforge_backends::{Device, DeviceSpec, LaunchProgress};
use psyforge_core::graph::{Parameter, ParameterId};
use psyforge_core::{Domain, Model, Numbers};
use psyforge_ir::Const;
use psyforge_lower::Streams;

use crate::derived::Derived;
use crate::launch::{KernelCache, Spares};
use crate::run::{State, StateImage};
use crate::{Error, Math, Options, Result, Rng};

/// A model on a device, with the state that its runs have reached.
///
/// Sweeps and searches leave that state alone, and threads can share a simulator to do them.
pub struct Simulator {
    pub(crate) model: Model,
    pub(crate) options: Options,
    pub(crate) kernels: KernelCache,
    /// None until the first run.
    pub(crate) state: Option<State>,
    pub(crate) derived: Derived,
    pub(crate) spares: Spares,
    /// Parameters that have changed since a kernel may have folded them.
    arguments: BTreeSet<ParameterId>,
    watcher: Option<Arc<Watcher>>,
}

type Watcher = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync;

/// How far a job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Trials of a run, or simulations of a sweep, that are done.
    pub done: u64,
    /// How many there are in all.
    pub total: u64,
    /// The points done and their total, while a controller's search has the device to itself.
    pub search: Option<(u64, u64)>,
}

/// How much of the device a job used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The most threads of the host that simulated at once.
    pub threads: usize,
    /// The most simulations in one vector, or one warp.
    pub lanes: usize,
}

impl Usage {
    pub(crate) fn widened(self, other: Usage) -> Usage {
        Usage { threads: self.threads.max(other.threads), lanes: self.lanes.max(other.lanes) }
    }
}

/// Lets a [`Model`] make its own [`Simulator`].
pub trait Compile {
    /// See [`Simulator::new`].
    fn compile(&self, options: Options) -> Result<Simulator>;
}

impl Compile for Model {
    fn compile(&self, options: Options) -> Result<Simulator> {
        Simulator::new(self, options)
    }
}

impl Simulator {
    /// Opens the device. Each kernel is compiled when a job first needs it.
    pub fn new(model: &Model, options: Options) -> Result<Simulator> {
        if options.chunk == Some(0) {
            return Err(Error::Argument("a chunk must hold at least 1 simulation".into()));
        }
        if options.compiler.rng == Some(Rng::Own) && options.execution.seed.is_some() {
            return Err(Error::Argument(
                "rng `own` uses the components' own seeds, so it takes no other".into(),
            ));
        }
        model.graph().parameters.iter().try_for_each(|own| check_precision(own, &own.value, &options))?;
        let kernels = KernelCache::new(Device::open(options.compiler.device, &options.device_options())?);
        if options.compiler.math == Math::Portable {
            kernels.device.require_portable_maths()?;
        }
        Ok(Simulator {
            model: model.clone(),
            options,
            kernels,
            state: None,
            derived: Derived::default(),
            spares: Spares::default(),
            arguments: BTreeSet::new(),
            watcher: None,
        })
    }

    /// The model, with any changes from [`set`](Self::set).
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// How many kernels have been compiled so far.
    pub fn compilations(&self) -> usize {
        self.kernels.compilations()
    }

    /// Has `watcher` told of progress, many times a second and on the thread that started the job.
    ///
    /// If it breaks, the job ends in [`Error::Interrupted`], and the simulator stays usable.
    pub fn watch(&mut self, watcher: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) {
        self.watcher = Some(Arc::new(watcher));
    }

    /// Goes back to the model's initial state, random streams included.
    pub fn reset(&mut self) {
        self.replace_state(None);
    }

    /// Leaves the old state's memory for the next run to write to.
    pub(crate) fn replace_state(&mut self, state: Option<State>) {
        std::mem::replace(&mut self.state, state).into_iter().for_each(|old| self.spares.keep(old.memory));
    }

    /// Changes a parameter, but not its shape, and keeps the state. Setting a seed restarts its stream.
    ///
    /// The first change of a parameter costs one more compilation; later ones cost none.
    pub fn set(&mut self, path: &str, value: impl Into<Numbers>) -> Result<()> {
        let target = self.model.graph().find_parameter(path)?;
        let (id, value) = (target.parameter, value.into());
        let old = self.model.graph()[id].clone();
        if let Err(refusal) = self.check_change(&old, target.element.is_none(), &value) {
            // If the model itself would refuse the value, its reason is the better one.
            self.model.clone().set(path, value)?;
            return Err(refusal);
        }
        self.model.set(path, value)?;
        self.derived = Derived::default();

        let graph = self.model.graph();
        if old.domain != Domain::Seed {
            if self.compilations() > 0 && old.value != graph[id].value && !graph.plastic.contains(&id) {
                self.arguments.insert(id);
            }
        } else if let Some(state) = &self.state {
            let mut image = state.download()?;
            image.copy_generator(old.component, &StateImage::initial(graph, &self.run_lowering(), None)?);
            self.state = Some(image.upload(&self.kernels.device)?);
        }
        self.overwrite_learnt(target)
    }

    /// Refuses a value that a compiled model cannot take, for a whole parameter or for one of its elements.
    fn check_change(&self, old: &Parameter, is_whole: bool, value: &Numbers) -> Result<()> {
        if is_whole && old.value.widths() != value.widths() {
            let (path, was, is) = (&old.path, old.value.describe_shape(), value.describe_shape());
            let message =
                format!("`{path}` was compiled as {was}, so it cannot become {is}; set it in the model");
            return Err(Error::Argument(message));
        }
        if old.domain == Domain::Seed && self.options.execution.seed.is_some() {
            let message = format!("`{}` has no effect, since the simulator has a seed of its own", old.path);
            return Err(Error::Argument(message));
        }
        check_precision(old, value, &self.options)
    }

    pub(crate) fn lowering(&self, streams: Streams) -> psyforge_lower::Options {
        let native = self.kernels.device.has_native_maths();
        psyforge_lower::Options {
            arguments: self.arguments.clone(),
            ..lowering(&self.options, streams, native)
        }
    }

    pub(crate) fn run_lowering(&self) -> psyforge_lower::Options {
        self.lowering(run_streams(&self.options))
    }

    /// Asks the watcher whether to go on, between launches.
    pub(crate) fn check_for_interruption(&self) -> Result<()> {
        let progress = Progress { done: 0, total: 0, search: None };
        if self.watcher.as_ref().is_some_and(|watcher| watcher(progress).is_break()) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    /// The type of its numbers. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn real(&self) -> psyforge_ir::Type {
        self.options.real()
    }

    /// What a launch calls as it goes. `done` turns its finished items into the job's progress.
    pub(crate) fn reporter(
        &self,
        total: u64,
        done: impl Fn(u64) -> u64,
    ) -> impl FnMut(LaunchProgress) -> ControlFlow<()> {
        move |launch| match &self.watcher {
            Some(watcher) => watcher(Progress { done: done(launch.items), total, search: launch.map }),
            None => ControlFlow::Continue(()),
        }
    }
}

pub(crate) fn lowering(options: &Options, streams: Streams, is_cuda: bool) -> psyforge_lower::Options {
    psyforge_lower::Options {
        real: options.real(),
        native_maths: options.compiler.math == Math::Fast && is_cuda,
        lanes_are_threads: is_cuda
            || options.compiler.device == DeviceSpec::Host
                && options.compiler.lanes.is_some_and(|lanes| lanes > 1),
        streams,
        arguments: BTreeSet::new(),
        debug_info: options.debug_info,
    }
}

pub(crate) fn run_streams(options: &Options) -> Streams {
    match options.compiler.rng.unwrap_or(Rng::Exact) {
        Rng::Exact if options.execution.seed.is_none() => Streams::Own,
        rng => rng.streams(),
    }
}

/// Refuses a value that rounding to the precision would put outside its parameter's domain.
fn check_precision(
    Parameter { path, domain, .. }: &Parameter,
    value: &Numbers,
    options: &Options,
) -> Result<()> {
    let real = options.real();
    let is_spoilt =
        |&&number: &&f64| *domain != Domain::Seed && !domain.contains(Const::from_f64(real, number).to_f64());
    match value.values().iter().find(is_spoilt) {
        Some(number) => {
            Err(Error::Argument(format!("`{path}` is {number:e}, which is not {domain} in {real}")))
        }
        None => Ok(()),
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator")
            .field("model", &self.model.name())
            .field("options", &self.options)
            .finish()
    }
}
