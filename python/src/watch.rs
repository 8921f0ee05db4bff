//! Keeps Python responsive while a job runs without the GIL: signals are handled, and progress is told.
//!
//! Threads share a simulator, and with it one watcher. The engine calls that on the thread that started
//! the job, so what belongs to a job is local to its thread.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use psyforge::Progress;
use pyo3::prelude::*;

use crate::error::exception;

/// How often a job takes the GIL, for which it may have to wait on other threads.
pub(crate) const INTERVAL: Duration = Duration::from_millis(100);

struct Watch {
    on_progress: Option<Py<PyAny>>,
    last_told: Instant,
    /// What a signal handler or `on_progress` raised.
    interruption: Option<PyErr>,
}

thread_local! {
    /// The innermost job is last: a signal handler can start one within another.
    static WATCHES: RefCell<Vec<Watch>> = const { RefCell::new(Vec::new()) };
}

/// Whether the calling code is a signal handler or a progress callback of this thread's job.
pub(crate) fn within_job() -> bool {
    WATCHES.with_borrow(|watches| !watches.is_empty())
}

/// Does a job, without the GIL, on a simulator that reports to [`watcher`].
pub(crate) fn watched<T>(
    on_progress: Option<Py<PyAny>>,
    job: impl FnOnce() -> psyforge::Result<T>,
) -> PyResult<T> {
    let watch = Watch { on_progress, last_told: Instant::now(), interruption: None };
    WATCHES.with_borrow_mut(|watches| watches.push(watch));
    let outcome = job();
    match WATCHES.with_borrow_mut(Vec::pop).and_then(|watch| watch.interruption) {
        Some(interruption) => Err(interruption),
        None => outcome.map_err(exception),
    }
}

pub(crate) fn watcher(progress: Progress) -> ControlFlow<()> {
    if !innermost(|watch| watch.last_told.elapsed() >= INTERVAL).unwrap_or(false) {
        return ControlFlow::Continue(());
    }
    // A daemon thread can outlive the interpreter, and then has nobody to work for.
    let Some(told) = Python::try_attach(|py| tell(py, progress)) else { return ControlFlow::Break(()) };
    let flow = if told.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    innermost(|watch| (watch.last_told, watch.interruption) = (Instant::now(), told.err()));
    flow
}

/// Calls Python from within a watched job. What that raises ends the job, and is raised in its place.
pub(crate) fn call_back<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> psyforge::Result<T> {
    let outcome = Python::try_attach(|py| py.check_signals().and_then(|()| call(py)));
    outcome.ok_or(psyforge::Error::Interrupted)?.map_err(|raised| {
        innermost(|watch| watch.interruption = Some(raised));
        psyforge::Error::Interrupted
    })
}

fn tell(py: Python<'_>, progress: Progress) -> PyResult<()> {
    py.check_signals()?;
    if let Some(callback) = innermost(|watch| Some(watch.on_progress.as_ref()?.clone_ref(py))).flatten() {
        callback.call1(py, (progress.done, progress.total, progress.search))?;
    }
    Ok(())
}

fn innermost<T>(visit: impl FnOnce(&mut Watch) -> T) -> Option<T> {
    WATCHES.with_borrow_mut(|watches| watches.last_mut().map(visit))
}
