//! `psyforge run`

use psyforge_formats::TableWriter;
use psyforge_formats::figure::{Figure, by_port};
use psyforge_runtime::{Error, Maybe, Run, RunResults};

use crate::arguments::RunArguments;
use crate::failure::{Failure, Result};
use crate::messages::{self, Bar};
use crate::output::{check_files, check_format, model_syntax, write_table};
use crate::picture;

pub(super) fn run(RunArguments { job, recording, tracing, save_model, plot }: &RunArguments) -> Result {
    let is_traced = !tracing.trace.is_empty();
    if is_traced && !recording.ports.is_empty() {
        return Err(Failure::BadInput(
            "with --trace the table holds the traces, so it takes no --output".into(),
        ));
    }
    let (mut simulator, inputs) = job.open()?;
    let out = &job.execution.out;
    // Found out now, and not after the training.
    save_model.as_deref().map(|path| model_syntax("--save-model", path)).transpose()?;
    check_format(out).and(picture::check_format(plot))?;
    check_files(job.files(), &[&out.file, plot])?;
    // The learnt model may replace the one that it came from.
    check_files(&job.inputs, &[&out.file, plot, save_model])?;
    let trials = job.trials.trials.or(inputs.iter().map(|(_, rows)| rows.len()).max()).unwrap_or(1);
    let run = Run::new(inputs)
        .with_declared(job.trials.clone(), tracing.clone())
        .maybe(recording.chosen(), Run::outputs);

    messages::announce(simulator.model(), &[(trials as u64, "trial")]);
    let (origin, bar) = (simulator.origin()?, Bar::watch(&mut simulator, "trials"));
    let outcome = simulator.run_with(&run);
    bar.clear();
    let write = |results: &RunResults| {
        results.warnings.iter().for_each(messages::warn);
        if is_traced {
            let columns = TableWriter::trace_columns();
            return write_table(out, columns, &origin, |table| Ok(table.trace_rows(&results.traces)?));
        }
        write_table(out, TableWriter::run_columns(results.outputs()), &origin, |table| {
            Ok(table.run_rows(results)?)
        })
    };
    let results = outcome.map_err(|error| match error {
        Error::Flagged { flag, completed } => {
            // The flag is the news, even if the earlier trials cannot be written.
            drop(out.file.is_none().then(|| write(&completed)));
            Failure::Failed(flag.to_string())
        }
        error => job.explain(error),
    })?;

    // A reader that has had enough is no reason to lose the rest.
    let written = write(&results);
    if let Some(path) = save_model {
        let model = simulator.learnt_model().map_err(|error| job.explain(error))?;
        model.save(path).map_err(|error| Failure::Failed(error.to_string()))?;
    }
    if let Some(path) = plot {
        let figure = match is_traced {
            true => Figure::of_traces(&origin.model, &results.traces),
            false => Figure::of_trials(&origin.model, &by_port(results.outputs(), &results.values)),
        };
        picture::save(&figure?, path)?;
    }
    written
}
