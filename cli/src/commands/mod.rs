//! The commands.

mod inspect;
mod run;
mod sweep;

use psyforge_core::Model;
use psyforge_runtime::{DeviceInfo, devices};

use crate::arguments::Command;
use crate::failure::Result;
use crate::output::print;

pub(crate) fn execute(command: Command) -> Result {
    match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Sweep(arguments) => sweep::sweep(&arguments),
        Command::Search(arguments) => sweep::search(&arguments),
        Command::Devices => print(&devices().iter().map(describe_device).collect::<String>()),
        Command::Inspect(arguments) => inspect::inspect(&arguments),
        Command::Graph { model } => print(&Model::load(model)?.to_dot()),
    }
}

fn describe_device(DeviceInfo { spec, description, unavailable }: &DeviceInfo) -> String {
    match unavailable {
        Some(missing) => format!("{spec:<8}{description}; unavailable: {missing}\n"),
        None => format!("{spec:<8}{description}\n"),
    }
}
