//! The `psyforge` command, as a library so that other launchers can offer it.

mod arguments;
mod commands;
mod failure;
mod interrupt;
mod messages;
mod output;
mod picture;
mod setup;
mod values;

use std::ffi::OsString;

use clap::FromArgMatches;

use crate::arguments::Command;
use crate::failure::Failure;

/// Draws a figure to an SVG or a PNG file, as `--plot` does. The error says what went wrong.
pub fn save_figure(
    figure: &psyforge_formats::figure::Figure,
    path: impl AsRef<std::path::Path>,
) -> Result<(), String> {
    picture::save(figure, path.as_ref()).map_err(|failure| match failure {
        Failure::BadInput(message) | Failure::Failed(message) => message,
        Failure::Write(error) => error.to_string(),
        Failure::Interrupted => "interrupted".into(),
    })
}

/// Runs the command and gives its exit status. The first argument is the program's name.
///
/// This is meant to be all that a process does: it takes over Ctrl-C, which from then on ends the process.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let matches = Command::definition().try_get_matches_from(arguments);
    let command = match matches.and_then(|matches| Command::from_arg_matches(&matches)) {
        Ok(command) => command,
        Err(usage) => {
            drop(usage.print());
            return if usage.use_stderr() { failure::BAD_INPUT } else { 0 };
        }
    };
    interrupt::listen();
    commands::execute(command).map_or_else(Failure::report, |()| 0)
}
