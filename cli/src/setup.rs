//! Turns arguments into a model, options and a sweep, and refuses those that would have no effect.

use std::path::PathBuf;

use psyforge_core::{Domain, Model};
use psyforge_formats::{Checkpoint, load_model, read_inputs_for};
use psyforge_runtime::{
    DeviceSpec, Error, ExecutionOptions, Inputs, Options, Rng, Simulator, Sweep, set_sycl_prefix,
};

use crate::arguments::{
    CompilerArguments, Execution, GridArguments, JobArguments, LongJob, ModelArguments, Recording,
    SyclArguments,
};
use crate::failure::{Failure, Result};
use crate::messages;
use crate::values::{Assignment, GridAxis};

impl ModelArguments {
    pub(crate) fn load(&self) -> Result<Model> {
        let mut model = load_model(&self.path)?;
        for Assignment { path, value } in &self.set {
            let refused = |error| Failure::BadInput(format!("--set {path}={value}: {error}"));
            model.set(path, value.clone()).map_err(refused)?;
        }
        Ok(model)
    }

    pub(crate) fn refuse_seeds(&self, model: &Model, reason: &str) -> Result {
        let graph = model.graph();
        for Assignment { path, .. } in &self.set {
            if graph[graph.find_parameter(path)?.parameter].domain == Domain::Seed {
                return Err(Failure::BadInput(format!("--set {path} has no effect, since {reason}")));
            }
        }
        Ok(())
    }

    /// Refuses to set what `option` gives other values to, if that is a parameter.
    pub(crate) fn refuse_replaced(&self, model: &Model, option: &str, varied: &str) -> Result {
        let Ok(target) = model.graph().find_parameter(varied) else { return Ok(()) };
        for Assignment { path, .. } in &self.set {
            let set = model.graph().find_parameter(path)?;
            if set == target || set.parameter == target.parameter && target.element.is_none() {
                return Err(Failure::BadInput(format!(
                    "--set {path} has no effect, since {option} {varied} replaces it"
                )));
            }
        }
        Ok(())
    }

    /// A sweep of one estimate over these axes.
    pub(crate) fn sweep(
        &self,
        model: &Model,
        inputs: Inputs,
        axes: &[GridAxis],
        rng: Option<Rng>,
    ) -> Result<Sweep> {
        if rng != Some(Rng::Own) {
            self.refuse_seeds(model, "a sweep derives every component's seed from --seed")?;
        }
        let mut sweep = Sweep::new(inputs);
        for axis in axes {
            let refused = |error| Failure::BadInput(format!("--grid {}: {error}", axis.path));
            model.graph().find_parameter(&axis.path).map_err(refused)?;
            self.refuse_replaced(model, "--grid", &axis.path)?;
            sweep = sweep.grid(&axis.path, axis.values.iter().copied());
        }
        Ok(sweep)
    }
}

impl CompilerArguments {
    /// `for_gpu` says that the code is for a GPU whatever the device.
    pub(crate) fn options(&self, execution: ExecutionOptions, for_gpu: bool) -> Result<Options> {
        let device = self.declared.device;
        if !self.declared.shared_memory && !for_gpu && !device.has_work_groups() {
            return Err(Failure::BadInput(format!("--no-shared-memory applies to a GPU, not to `{device}`")));
        }
        if self.sycl.sycl_prefix.is_some()
            && !device.members().iter().any(|member| matches!(member, DeviceSpec::Sycl(_)))
        {
            return Err(Failure::BadInput(format!(
                "--sycl-prefix applies to a SYCL device, not to `{device}`"
            )));
        }
        self.sycl.apply()?;
        Ok(Options::from_declared(self.declared.clone(), execution))
    }
}

impl SyclArguments {
    pub(crate) fn apply(&self) -> Result {
        let outcome = self.sycl_prefix.as_ref().map_or(Ok(()), set_sycl_prefix);
        outcome.map_err(|error| Failure::BadInput(format!("--sycl-prefix: {error}")))
    }
}

impl Execution {
    /// Reads the model, and opens the device.
    pub(crate) fn open(&self, stated: &ModelArguments) -> Result<Simulator> {
        let model = stated.load()?;
        if self.declared.seed.is_some() {
            stated.refuse_seeds(&model, "--seed replaces every component's seed")?;
        }
        Ok(Simulator::new(&model, self.compiler.options(self.declared.clone(), false)?)?)
    }
}

impl LongJob {
    pub(crate) fn open(&self) -> Result<Option<Checkpoint>> {
        Ok(self.checkpoint.as_ref().map(Checkpoint::open).transpose()?)
    }
}

/// Shards that each picked a seed could never be merged.
pub(crate) fn require_seed_for_shards(is_settled: bool) -> Result {
    is_settled
        .then_some(())
        .ok_or_else(|| Failure::BadInput("--shard needs --seed, the same for every shard".into()))
}

impl JobArguments {
    /// Reads the files, and opens the device.
    pub(crate) fn open(&self) -> Result<(Simulator, Inputs)> {
        let simulator = self.execution.open(&self.model)?;
        let read = self.inputs.as_ref().map(|path| read_inputs_for(simulator.model(), path));
        let (inputs, warnings) = read.transpose()?.unwrap_or_default();
        warnings.iter().for_each(messages::warn);
        Ok((simulator, inputs))
    }

    /// The files that the job reads.
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.iter().chain([&self.model.path])
    }

    pub(crate) fn sweep(&self, model: &Model, inputs: Inputs, grid: &GridArguments) -> Result<Sweep> {
        let sweep = self.model.sweep(model, inputs, &grid.grid, self.execution.compiler.declared.rng)?;
        Ok(sweep.with_declared(self.trials.clone(), grid.declared.clone()))
    }

    /// Adds the name of the inputs file to an error that is about its content.
    pub(crate) fn explain(&self, error: Error) -> Failure {
        match (error, &self.inputs) {
            (Error::Inputs(message), Some(file)) => {
                Failure::BadInput(format!("{}: {message}", file.display()))
            }
            (error, _) => error.into(),
        }
    }
}

impl Recording {
    /// The ports, unless the model's own results are wanted.
    pub(crate) fn chosen(&self) -> Option<&[String]> {
        (!self.ports.is_empty()).then_some(&self.ports)
    }
}
