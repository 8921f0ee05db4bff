//! A simulator that threads can share.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use parking_lot::RwLock;
use psyforge::{Apply, Flag, Goal, RunResults};
use psyforge_runtime::{Journal, StateValues};
use pyo3::prelude::*;

use crate::document::Reader;
use crate::error::{Error, InputError, exception};
use crate::job::{self, InputArrays, RunRequest, SweepRequest};
use crate::model::Model;
use crate::records::{Record, to_python};
use crate::results::{RunAnswer, SearchAnswer, SweepAnswer};
use crate::sweep::{self, PackedPiece};
use crate::traces::{JournalAnswer, Probing, journal_answer};
use crate::watch::{self, watched};

type OnProgress = Option<Py<PyAny>>;

/// Jobs that only read it run side by side, and those that change it take turns.
#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Simulator(RwLock<psyforge::Simulator>);

#[pymethods]
impl Simulator {
    #[new]
    fn new(py: Python<'_>, model: &Model, settings: &Record<'_>) -> PyResult<Simulator> {
        let options = job::options(settings)?;
        let mut simulator =
            py.detach(|| psyforge::Simulator::new(&model.current(), options)).map_err(exception)?;
        simulator.watch(watch::watcher);
        Ok(Simulator(RwLock::new(simulator)))
    }

    fn compilations(&self, py: Python<'_>) -> PyResult<usize> {
        self.read(py, None, |simulator| Ok(simulator.compilations()))
    }

    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.write(py, None, |simulator| {
            simulator.reset();
            Ok(())
        })
    }

    fn set(&self, py: Python<'_>, path: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let value = Reader::numbers(path, value)?;
        self.write(py, None, |simulator| simulator.set(path, value))
    }

    fn state<'py>(&self, py: Python<'py>) -> PyResult<IndexMap<String, Bound<'py, PyArray1<f64>>>> {
        let state = self.read(py, None, psyforge::Simulator::state)?;
        Ok(state.into_iter().map(|(path, values)| (path, values.into_pyarray(py))).collect())
    }

    /// The names in each state field's path.
    fn state_names(&self, py: Python<'_>) -> PyResult<Vec<Vec<String>>> {
        let paths = self.read(py, None, psyforge::Simulator::state_paths)?;
        Ok(paths.iter().map(|path| path.segments().to_vec()).collect())
    }

    /// The state as it is now, which later runs leave alone.
    fn snapshot(&self, py: Python<'_>) -> PyResult<Snapshot> {
        self.read(py, None, psyforge::Simulator::snapshot).map(Snapshot)
    }

    fn restore(&self, py: Python<'_>, snapshot: &Snapshot) -> PyResult<()> {
        self.write(py, None, |simulator| {
            simulator.restore(&snapshot.0);
            Ok(())
        })
    }

    fn set_state(&self, py: Python<'_>, fields: IndexMap<String, PyReadonlyArray1<'_, f64>>) -> PyResult<()> {
        let fields: Vec<_> = fields.iter().map(|(path, values)| (path, values.as_array().to_vec())).collect();
        self.write(py, None, |simulator| simulator.set_state(fields))
    }

    /// With any changes from `set`.
    fn model(&self, py: Python<'_>) -> PyResult<Model> {
        self.read(py, None, |simulator| Ok(Model::from(simulator.model().clone())))
    }

    fn learnt_model(&self, py: Python<'_>) -> PyResult<Model> {
        self.read(py, None, psyforge::Simulator::learnt_model).map(Model::from)
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        request: RunRequest<'py>,
        on_progress: OnProgress,
    ) -> PyResult<RunAnswer<'py>> {
        let (run, inputs) = (request.run()?, request.inputs.views()?);
        let (results, flag) =
            self.write(py, on_progress, |simulator| with_flag(simulator.run_on(&run, &inputs)))?;
        Ok(RunAnswer::new(py, results, flag))
    }

    fn probing(
        &self,
        py: Python<'_>,
        probes: Vec<(String, String, String, String, bool)>,
    ) -> PyResult<Probing> {
        self.read(py, None, |simulator| psyforge_runtime::Probing::new(simulator, &probes)).map(Probing)
    }

    /// `switches` says whether the trials learn, and whether they start a run.
    fn run_journaled<'py>(
        &self,
        py: Python<'py>,
        inputs: InputArrays<'py>,
        trials: Option<usize>,
        switches: (bool, bool),
        probing: &Probing,
        on_progress: OnProgress,
    ) -> PyResult<(RunAnswer<'py>, JournalAnswer<'py>)> {
        let (inputs, mut journal) = (inputs.views()?, Journal::default());
        let (results, flag) = self.write(py, on_progress, |simulator| {
            with_flag(simulator.run_journaled(&inputs, trials, switches, &probing.0, &mut journal))
        })?;
        Ok((RunAnswer::new(py, results, flag), journal_answer(py, journal)))
    }

    fn sweep<'py>(
        &self,
        py: Python<'py>,
        request: SweepRequest<'py>,
        on_progress: OnProgress,
        checkpoint: Option<PathBuf>,
        remote: Option<Py<PyAny>>,
    ) -> PyResult<SweepAnswer<'py>> {
        let (sweep, inputs) = (request.sweep()?, request.inputs.views()?);
        let (results, origin) = self.read(py, on_progress, |simulator| {
            sweep::collect(simulator, sweep, &inputs, checkpoint, remote)
        })?;
        Ok(SweepAnswer::new(py, results, to_python(py, &origin)?))
    }

    fn sweep_units<'py>(
        &self,
        py: Python<'py>,
        request: SweepRequest<'py>,
        seed: u64,
        start: u64,
        end: u64,
    ) -> PyResult<Vec<PackedPiece<'py>>> {
        let (sweep, inputs) = (request.sweep()?, request.inputs.views()?);
        let pieces =
            self.read(py, None, |simulator| sweep::compute(simulator, sweep, &inputs, seed, start..end))?;
        pieces.into_iter().map(|piece| sweep::pack(py, piece)).collect()
    }

    fn search(
        &self,
        py: Python<'_>,
        request: SweepRequest<'_>,
        output: &str,
        minimize: bool,
        on_progress: OnProgress,
    ) -> PyResult<SearchAnswer> {
        let (sweep, inputs) = (request.sweep()?, request.inputs.views()?);
        let goal = if minimize { Goal::minimize(output) } else { Goal::maximize(output) };
        Ok(self
            .read(py, on_progress, |simulator| simulator.prepare_on(&sweep, &inputs)?.search(&goal))?
            .into())
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        function: &str,
        rows: PyReadonlyArray2<'py, f64>,
        what: &str,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let what = match what {
            "value" => Apply::Value,
            "derivative" => Apply::Derivative,
            "derivative_out" => Apply::DerivativeOut,
            _ => {
                let message =
                    format!("`what` cannot be `{what}`; choose value, derivative or derivative_out");
                return Err(InputError::new_err(message));
            }
        };
        let rows = job::rows(&rows);
        Ok(self.read(py, None, |simulator| simulator.apply(function, what, rows))?.into_pyarray(py))
    }
}

impl Simulator {
    fn read<T: Send>(
        &self,
        py: Python<'_>,
        on_progress: OnProgress,
        job: impl FnOnce(&psyforge::Simulator) -> psyforge::Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| {
            let simulator = wait_for(|patience| self.0.try_read_for(patience))?;
            watched(on_progress, || job(&simulator))
        })
    }

    fn write<T: Send>(
        &self,
        py: Python<'_>,
        on_progress: OnProgress,
        job: impl FnOnce(&mut psyforge::Simulator) -> psyforge::Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| {
            let mut simulator = wait_for(|patience| self.0.try_write_for(patience))?;
            watched(on_progress, || job(&mut simulator))
        })
    }
}

/// A simulator's state at some moment.
#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Snapshot(psyforge_runtime::Snapshot);

#[pymethods]
impl Snapshot {
    /// A field, by its position among the state's names. Counts and a generator's words are integers.
    fn field<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, PyAny>> {
        Ok(match self.0.field(position).map_err(exception)? {
            StateValues::Reals(reals) => reals.into_pyarray(py).into_any(),
            StateValues::Words(words) => words.into_pyarray(py).into_any(),
        })
    }
}

/// A run's results, with the flag that ended it early if there is one.
fn with_flag(outcome: psyforge::Result<RunResults>) -> psyforge::Result<(RunResults, Option<Flag>)> {
    match outcome {
        Err(psyforge::Error::Flagged { flag, completed }) => Ok((*completed, Some(*flag))),
        outcome => Ok((outcome?, None)),
    }
}

/// Takes a lock, in a way that Ctrl-C can end.
fn wait_for<Guard>(try_lock: impl Fn(Duration) -> Option<Guard>) -> PyResult<Guard> {
    loop {
        match try_lock(watch::INTERVAL) {
            Some(guard) => return Ok(guard),
            // This thread may hold the lock itself, and would wait for ever.
            None if watch::within_job() => {
                return Err(Error::new_err("the simulator is busy, and a signal handler cannot wait for it"));
            }
            None => Python::attach(|py| py.check_signals())?,
        }
    }
}
