//! The commands.

mod compare;
mod devices;
mod fit;
mod import;
mod inspect;
mod merge;
mod run;
mod sample;
mod sweep;

use psyforge_formats::load_model;

use crate::arguments::Command;
use crate::failure::Result;
use crate::output::print;

pub(crate) fn execute(command: Command) -> Result {
    match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Sweep(arguments) => sweep::sweep(&arguments),
        Command::Search(arguments) => sweep::search(&arguments),
        Command::Fit(arguments) => fit::fit(&arguments),
        Command::Sample(arguments) => sample::sample(&arguments),
        Command::Compare(arguments) => compare::compare(&arguments),
        Command::Merge(arguments) => merge::merge(&arguments),
        Command::Devices(arguments) => devices::devices(&arguments),
        Command::Inspect(arguments) => inspect::inspect(&arguments),
        Command::Graph { model } => print(&load_model(model)?.to_dot()),
        Command::Import(arguments) => import::import(&arguments),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, so it gets no pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::definition(), "psyforge", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    }
}
