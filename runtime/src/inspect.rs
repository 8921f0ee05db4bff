//! Looks at what the compiler makes of a model, without running it.

use std::time::Duration;

use psyforge_backends::{Device, DeviceSpec, listed_parallelism, listing};
use psyforge_core::Model;
use psyforge_lower::kernels::LoweredKernel;
use psyforge_lower::{Streams, describe_schedule};

use crate::launch::Purpose;
use crate::outputs::Outputs;
use crate::simulator::{lowering, run_streams};
use crate::sweep::Grid;
use crate::{ComponentStructs, Listing, Options, Result, Sweep};

/// The kernel of a run or a sweep, at each level of the compiler.
#[derive(Clone, Debug)]
pub struct Inspection {
    model: Model,
    options: Options,
    purpose: Purpose,
    streams: Streams,
}

/// What compiling one kernel made, and how long each step took.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompileStatistics {
    /// Struct types derived.
    pub structs: usize,
    /// Functions generated for components.
    pub functions: usize,
    /// Requests for a function that had been generated already.
    pub function_reuses: usize,
    /// Programs for the device: one, and one more for each search that takes the lanes.
    pub kernels: usize,
    /// Their IR statements, after the passes.
    pub statements: usize,
    /// The widest group of lanes.
    pub lanes: usize,
    /// How the work is laid out on the device, in words.
    pub mapping: String,
    /// The scratch memory of one lane.
    pub frame_bytes: usize,
    /// The size of the object code, the PTX or the SPIR-V.
    pub code_bytes: usize,
    /// The time from the model to the IR.
    pub lowering: Duration,
    /// The time in the IR's verifier and passes.
    pub passes: Duration,
    /// The time in LLVM and the loader.
    pub codegen: Duration,
}

impl Inspection {
    /// The kernel that runs a model.
    pub fn of_run(model: &Model, options: &Options) -> Inspection {
        let purpose = Purpose::Run { outputs: model.graph().top().outputs.clone(), probes: [].into() };
        Inspection { model: model.clone(), options: options.clone(), purpose, streams: run_streams(options) }
    }

    /// The kernel that does a sweep.
    pub fn of_sweep(model: &Model, options: &Options, sweep: &Sweep) -> Result<Inspection> {
        let outputs = Outputs::select(model, sweep.outputs.as_deref())?;
        let grid = Grid::new(model.graph(), sweep)?;
        let parallelism =
            listed_parallelism(grid.simulations(), options.compiler.device, &options.device_options())?;
        let purpose = grid.purpose(model.graph(), &outputs, options, sweep.streams(options), |_| parallelism);
        Ok(Inspection {
            model: model.clone(),
            options: options.clone(),
            purpose,
            streams: sweep.streams(options),
        })
    }

    fn lower(&self, for_gpu: bool) -> Result<LoweredKernel> {
        self.purpose.lower(self.model.graph(), &lowering(&self.options, self.streams, for_gpu))
    }

    fn on_gpu(&self) -> bool {
        matches!(self.options.compiler.device, DeviceSpec::Cuda(_))
    }

    /// Each composition's consideration sets, and its time steps if those are known at compile time.
    pub fn schedule(&self) -> String {
        describe_schedule(self.model.graph())
    }

    /// The structs of every component, by its path. The first is the model's, which nests all others.
    pub fn structs(&self) -> Result<Vec<(String, ComponentStructs)>> {
        let paths = self.model.graph().components.iter().skip(1).map(|component| component.path.to_string());
        Ok([self.model.name().to_owned()]
            .into_iter()
            .chain(paths)
            .zip(self.lower(self.on_gpu())?.structs)
            .collect())
    }

    /// The IR as the components' lowerings wrote it, with a function for each.
    pub fn lowered_ir(&self) -> Result<String> {
        Ok(self.lower(self.on_gpu())?.program.to_string())
    }

    /// That IR with its calls inlined and its constants folded, but with its high-level operations still whole.
    pub fn simplified_ir(&self) -> Result<String> {
        Ok(psyforge_ir::passes::simplify(&self.lower(self.on_gpu())?.program).to_string())
    }

    /// The code at a later level. This needs no GPU, even for PTX or SPIR-V.
    pub fn listing(&self, form: Listing) -> Result<String> {
        let for_gpu = form == Listing::Ptx
            || self.on_gpu() && matches!(form, Listing::Mapping | Listing::Ir | Listing::Llvm);
        let (device, options) = (self.options.compiler.device, self.options.device_options());
        Ok(listing(&self.lower(for_gpu)?.program, self.purpose.parallelism(), form, device, &options)?)
    }

    /// Compiles the kernel for its device.
    pub fn statistics(&self) -> Result<CompileStatistics> {
        let device = Device::open(self.options.compiler.device, &self.options.device_options())?;
        let LoweredKernel { program, statistics, .. } = self.lower(device.has_native_maths())?;
        let executable = device.compile(&program, self.purpose.parallelism())?;
        let compiled = executable.stats();
        Ok(CompileStatistics {
            structs: statistics.structs,
            functions: statistics.functions,
            function_reuses: statistics.reuses,
            kernels: compiled.kernels,
            statements: compiled.statements,
            lanes: compiled.lanes,
            mapping: compiled.mapping.clone(),
            frame_bytes: compiled.frame_bytes,
            code_bytes: compiled.code_bytes,
            lowering: statistics.time,
            passes: compiled.passes,
            codegen: compiled.codegen,
        })
    }
}
