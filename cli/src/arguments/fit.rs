//! The arguments of `psyforge fit` and `psyforge compare`.

use std::path::PathBuf;

use clap::Args;
use psyforge_fit::{PictureKind, Problem, SearchOptions};

use super::{Destination, Execution, LongJob, ModelArguments};

pub(super) const EXAMPLES: &str = "\
Examples:
  psyforge fit model.toml data.csv --input decision=coh --choice DECISION_OUTCOME=correct --rt RESPONSE_TIME=rt \\
      --free rate=0:20 --free threshold=0.3:2 --free non_decision_time=0:0.5 --lapse 0.02 --plot fit.png
  psyforge fit model.toml data.csv ... --where 'rt > 0.1' --by subject --depends-on threshold=instruction -o fits.csv";

#[derive(Debug, Args)]
pub(crate) struct FitArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    /// A row for each trial, with commas, semicolons or tabs between its cells
    pub data: PathBuf,
    /// Draw the data against the model, to this .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// Tell that picture's conditions apart by this column [default: those that the model depends on]
    #[arg(long, value_name = "COLUMN", requires = "plot")]
    pub plot_by: Vec<String>,
    /// What that picture shows. With several kinds, `fit.png` becomes `fit-KIND.png` [default: summary]
    #[arg(long, value_name = "KIND", requires = "plot", value_delimiter = ',')]
    pub plot_kind: Vec<PictureKind>,
    /// Draw correct responses and errors: the column of each trial's correct choice, or the choice that is always correct
    #[arg(long, value_name = "COLUMN|CHOICE", requires = "plot", allow_hyphen_values = true)]
    pub plot_correct: Option<String>,
    /// Draw each free parameter's profile likelihood, to this .svg or .png file
    #[arg(long, value_name = "FILE", requires = "free")]
    pub profile: Option<PathBuf>,
    #[command(flatten)]
    pub long: LongJob,
    #[command(flatten)]
    pub execution: Execution,
    /// Fit each level of this column on its own, as for participants
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    pub by: Option<String>,
    #[command(flatten)]
    pub problem: Problem,
    #[command(flatten)]
    pub search: SearchOptions,
}

pub(super) const COMPARE_EXAMPLES: &str = "\
Examples:
  psyforge compare null.csv theta.csv
  psyforge compare flat=fits/a.parquet collapsing=fits/b.parquet -o comparison.csv";

#[derive(Debug, Args)]
pub(crate) struct CompareArguments {
    /// The results of `fit` or the draws of `sample`, a file for each model. A model is named after its file, unless a name is given
    #[arg(value_name = "[NAME=]FILE", required = true, num_args = 2..)]
    pub fits: Vec<PathBuf>,
    #[command(flatten)]
    pub out: Destination,
}
