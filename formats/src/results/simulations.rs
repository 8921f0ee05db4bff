//! The rows and columns of runs and sweeps.

use std::io;
use std::path::Path;

use psyforge_runtime::{Error, Job, Origin, Outline, Output, RunResults, SweepChunk, SweepReport, Trace};

use super::{Cell, TableWriter, Trouble, save_rows, save_table};

/// A name for each unit of each output.
fn unit_columns(outputs: &[Output]) -> impl Iterator<Item = String> {
    outputs.iter().flat_map(|output| (0..output.columns.len()).map(|unit| format!("{}[{unit}]", output.name)))
}

impl TableWriter<'_> {
    /// The columns of a run with these outputs.
    pub fn run_columns(outputs: &[Output]) -> Vec<String> {
        ["trial".into()].into_iter().chain(unit_columns(outputs)).collect()
    }

    /// Adds a row for each trial.
    pub fn run_rows(&mut self, results: &RunResults) -> io::Result<()> {
        (0..).zip(results.values.outer_iter()).try_for_each(|(trial, values)| {
            self.row([Cell::Count(trial)].into_iter().chain(values.iter().copied().map(Cell::Number)))
        })
    }

    /// The columns of traces.
    pub fn trace_columns() -> Vec<String> {
        ["quantity", "trial", "step", "unit", "value"].map(String::from).into()
    }

    /// Adds a row for each unit in each row of each trace.
    pub fn trace_rows(&mut self, traces: &[Trace]) -> io::Result<()> {
        for Trace { path, trials, steps, values, .. } in traces {
            for ((row, unit), &value) in values.indexed_iter() {
                let counts = [trials[row].into(), steps[row].into(), unit as u64].map(Cell::Count);
                self.row([Cell::Text(path)].into_iter().chain(counts).chain([Cell::Number(value)]))?;
            }
        }
        Ok(())
    }

    /// The columns of a sweep.
    pub fn sweep_columns(outline: &Outline) -> Vec<String> {
        let axes = outline.axes().iter().map(|axis| axis.path.clone());
        let estimate = (!outline.is_reduced()).then(|| "estimate".into());
        let count = outline.has_counts().then(|| "count".into());
        axes.chain(estimate).chain(TableWriter::run_columns(outline.outputs())).chain(count).collect()
    }

    /// Adds a row for each point, estimate and trial.
    pub fn sweep_rows(&mut self, outline: &Outline, chunk: &SweepChunk) -> io::Result<()> {
        for (index, estimates) in (chunk.first_point..).zip(chunk.values.outer_iter()) {
            let point = outline.point(index);
            for (estimate, trials) in (u64::from(chunk.first_estimate)..).zip(estimates.outer_iter()) {
                for (trial, values) in (0..).zip(trials.outer_iter()) {
                    let counters = (!outline.is_reduced()).then_some(estimate).into_iter().chain([trial]);
                    let place = point.iter().copied().map(Cell::Number).chain(counters.map(Cell::Count));
                    let at = [(index - chunk.first_point) as usize, trial as usize];
                    let count = chunk.counts.as_ref().map(|counts| Cell::Count(counts[at].into()));
                    self.row(place.chain(values.iter().copied().map(Cell::Number)).chain(count))?;
                }
            }
        }
        self.flush()
    }
}

/// Writes a run's results, in the format that the file's name says.
pub fn save_run(path: impl AsRef<Path>, results: &RunResults, origin: &Origin) -> Result<(), Error> {
    save_rows(path.as_ref(), TableWriter::run_columns(results.outputs()), origin, |table| {
        table.run_rows(results)
    })
}

/// Runs a sweep into a file, in the format that its name says, without holding its results.
pub fn save_sweep(path: impl AsRef<Path>, job: &Job) -> Result<SweepReport, Error> {
    let (path, outline, mut report) = (path.as_ref(), job.outline(), None);
    let saved = save_table(path, TableWriter::sweep_columns(outline), &job.origin()?, |table| {
        report = Some(job.stream(|chunk| table.sweep_rows(outline, &chunk).map_err(Trouble::Write))?);
        Ok(())
    });
    saved.map_err(|trouble: Trouble| trouble.about(path))?;
    report.ok_or_else(|| Error::Internal("a sweep was saved without being run".into()))
}
