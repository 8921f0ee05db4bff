//! The commands.

mod fit;
mod inspect;
mod merge;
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
        Command::Fit(arguments) => fit::fit(&arguments),
        Command::Merge(arguments) => merge::merge(&arguments),
        Command::Devices(sycl) => sycl.apply().and_then(|()| print(&describe_devices(&devices()))),
        Command::Inspect(arguments) => inspect::inspect(&arguments),
        Command::Graph { model } => print(&Model::load(model)?.to_dot()),
    }
}

fn describe_devices(devices: &[DeviceInfo]) -> String {
    let width = devices.iter().map(|info| info.spec.to_string().len()).max().unwrap_or(0);
    let describe = |DeviceInfo { spec, description, unavailable }: &DeviceInfo| match unavailable {
        Some(missing) => format!("{spec:<width$}  {description}; unavailable: {missing}\n"),
        None => format!("{spec:<width$}  {description}\n"),
    };
    devices.iter().map(describe).collect()
}
