//! The arguments of `psyforge sample`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use psyforge_fit::{Problem, SampleOptions};

use super::{Execution, ModelArguments};

pub(super) const EXAMPLES: &str = "\
The summary goes to standard output, and -o names the file of the draws.

Examples:
  psyforge sample model.toml data.csv --input decision=coh --choice DECISION_OUTCOME=correct --rt RESPONSE_TIME=rt \\
      --free rate=0:20 --free threshold=0.3:2 --free non_decision_time=0:0.5 \\
      --formula 'log(threshold) ~ instruction + (1|subject)' --prior 'threshold_instruction=Normal(0, 0.5)' -o draws.parquet";

/// What a picture of draws shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum DrawsPicture {
    Effects,
    Traces,
    Participants,
    Predictions,
}

#[derive(Debug, Args)]
pub(crate) struct SampleArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    /// A row for each trial, with commas, semicolons or tabs between its cells
    pub data: PathBuf,
    /// Write the summary to this file, in place of standard output
    #[arg(long, value_name = "FILE", conflicts_with = "json")]
    pub summary: Option<PathBuf>,
    /// Simulate data sets at the draws, and write them to this file
    #[arg(long, value_name = "FILE")]
    pub predict: Option<PathBuf>,
    /// The number of those data sets, and of those in a picture of predictions [default: 200]
    #[arg(long, value_name = "N")]
    pub sets: Option<std::num::NonZero<usize>>,
    /// Draw a picture of the draws, to this .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// What that picture shows. With several kinds, `draws.png` becomes `draws-KIND.png` [default: effects]
    #[arg(long, value_name = "KIND", requires = "plot", value_delimiter = ',')]
    pub plot_kind: Vec<DrawsPicture>,
    /// Keep the work in this file as it is done, and resume from it if it exists
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    #[command(flatten)]
    pub execution: Execution,
    #[command(flatten)]
    pub problem: Problem,
    #[command(flatten)]
    pub sampler: SampleOptions,
}
