//! `psyforge run`

use std::io::Write;

use psyforge_core::Syntax;
use psyforge_formats::Cell;
use psyforge_runtime::{Error, Run, RunResults};

use crate::arguments::RunArguments;
use crate::failure::{Failure, Result};
use crate::messages::{self, Bar};
use crate::output::{Table, deliver, unit_columns};
use crate::setup::Maybe;

pub(super) fn run(RunArguments { job, recording, save_model }: &RunArguments) -> Result {
    let (mut simulator, inputs) = job.open()?;
    // Found out now, and not after the training.
    if let Some(path) = save_model.as_ref().filter(|path| Syntax::of_extension(path).is_none()) {
        return Err(Failure::BadInput(format!("--save-model {} must end in .toml or .json", path.display())));
    }
    let trials = job.trials.or(inputs.iter().map(|(_, rows)| rows.len()).max()).unwrap_or(1);
    let run = Run::new(inputs)
        .learn(job.learn)
        .maybe(job.trials, Run::trials)
        .maybe(recording.chosen(), Run::outputs);
    deliver(job, |destination| {
        messages::announce(simulator.model(), &[(trials as u64, "trial")]);
        let bar = Bar::watch(&mut simulator, "trials");
        let outcome = simulator.run_with(&run);
        bar.clear();
        match outcome {
            Ok(results) => {
                if let Some(path) = save_model {
                    let model = simulator.learnt_model().map_err(|error| job.explain(error))?;
                    model.save(path).map_err(|error| Failure::Failed(error.to_string()))?;
                }
                write(&results, destination)
            }
            Err(Error::Flagged { flag, completed }) => {
                // The flag is the news, even if the earlier trials cannot be written.
                drop(write(&completed, destination));
                Err(Failure::Failed(flag.to_string()))
            }
            Err(error) => Err(job.explain(error)),
        }
    })
}

fn write(results: &RunResults, destination: &mut dyn Write) -> Result {
    results.warnings.iter().for_each(messages::warn);
    let mut table =
        Table::new(destination, ["trial".into()].into_iter().chain(unit_columns(results.outputs())));
    for (trial, values) in (0..).zip(results.values.outer_iter()) {
        table.row([Cell::Count(trial)].into_iter().chain(values.iter().copied().map(Cell::Number)))?;
    }
    table.flush()
}
