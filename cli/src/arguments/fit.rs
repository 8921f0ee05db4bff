//! The arguments of `psyforge fit`.

use std::path::PathBuf;

use clap::Args;
use psyforge_fit::{Method, TimeUnit};

use super::{Execution, LongJob, ModelArguments};
use crate::values::{Feedback, Labels, Number, Pair, Span, Window};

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
    /// Tell that picture's conditions apart by this column. May be repeated [default: those that feed the model]
    #[arg(long, value_name = "COLUMN", requires = "plot")]
    pub plot_by: Vec<String>,
    /// Draw each free parameter's profile likelihood, to this .svg or .png file
    #[arg(long, value_name = "FILE", requires = "free")]
    pub profile: Option<PathBuf>,
    #[command(flatten)]
    pub long: LongJob,
    #[command(flatten)]
    pub execution: Execution,
    #[command(flatten)]
    pub trials: TrialArguments,
    #[command(flatten)]
    pub likelihood: LikelihoodArguments,
    #[command(flatten)]
    pub search: FitterArguments,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Data")]
pub(crate) struct TrialArguments {
    /// Feed a node from a column, or from one for each unit as in cue=left,right. May be repeated
    #[arg(long, value_name = "NODE=COLUMN")]
    pub input: Vec<Pair<String>>,
    /// The port of the model's choice, and the column of the observed ones
    #[arg(long, value_name = "OUTPUT=COLUMN", required_unless_present = "rt")]
    pub choice: Option<Pair<String>>,
    /// The data's labels for the model's choices 0, 1 and so on, or each as LABEL=CODE
    #[arg(long, value_name = "LABELS", allow_hyphen_values = true)]
    pub choices: Option<Labels>,
    /// The port of the model's response time, and the column of the observed ones
    #[arg(long, value_name = "OUTPUT=COLUMN")]
    pub rt: Option<Pair<String>>,
    /// The unit of that column
    #[arg(long, value_name = "s|ms")]
    pub rt_unit: Option<TimeUnit>,
    /// Keep only the rows in which this holds, as in 'monkey == 1' or '0.1 < rt < 1.65'. May be repeated
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    pub filters: Vec<String>,
    /// Leave the rows in which this holds unscored, though the model goes through them. May be repeated
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    pub mask: Vec<String>,
    /// The rows in which this holds had no response, as in 'rt == 999'; `none` says that all times are real. May be repeated
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    pub no_response: Vec<String>,
    /// The choice to withhold the response, in a go/no-go task, or `none` [default: one that never has a time]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub no_go: Option<String>,
    /// The times, in seconds, to which the data was cut beforehand; or `ignore`, never to renormalise for a cut
    #[arg(long, value_name = "LOW:HIGH|ignore")]
    pub window: Option<Window>,
    /// Fit each level of this column on its own, as for participants
    #[arg(long, value_name = "COLUMN")]
    pub by: Option<String>,
    /// Start the model afresh wherever this column changes
    #[arg(long, value_name = "COLUMN")]
    pub restart: Option<String>,
    /// Start it afresh for every trial
    #[arg(long)]
    pub independent: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Likelihood")]
pub(crate) struct LikelihoodArguments {
    /// Free a parameter, or `lapse`, between two bounds. May be repeated
    #[arg(long, value_name = "PATH=LOW:HIGH")]
    pub free: Vec<Pair<Span>>,
    /// Give a free parameter a value for each level of a column. May be repeated
    #[arg(long, value_name = "PATH=COLUMN")]
    pub depends_on: Vec<Pair<String>>,
    /// Read a parameter from a column, trial by trial. May be repeated
    #[arg(long, value_name = "PATH=COLUMN")]
    pub column: Vec<Pair<String>>,
    /// The share of trials on which the response is a guess
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, allow_negative_numbers = true)]
    pub lapse: f64,
    /// The times of guesses, in seconds [default: from 0 to the deadline or the slowest response]
    #[arg(long, value_name = "LOW:HIGH")]
    pub lapse_range: Option<Span>,
    /// Score a missing response, or one at or after this many seconds, by the chance of none before then
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    pub deadline: Option<f64>,
    /// Turn learning on
    #[arg(long)]
    pub learn: bool,
    /// Simulations of each condition, or of the whole sequence [default: chosen for the data]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub estimates: Option<u32>,
    /// The standard deviation, in log time, with which simulated times are smoothed [default: chosen for the data]
    #[arg(long, value_name = "SD", allow_negative_numbers = true)]
    pub bandwidth: Option<f64>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Search")]
pub(crate) struct FitterArguments {
    /// cma-es, differential-evolution or nelder-mead
    #[arg(long, default_value = "cma-es")]
    pub method: Method,
    /// Where a free parameter starts. May be repeated [default: the best of a survey]
    #[arg(long, value_name = "PATH=VALUE")]
    pub start: Vec<Pair<Number>>,
    /// Points in one generation, and so in one launch
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub population: Option<usize>,
    /// Stop when recent log-likelihoods lie this close together [default: half the Monte Carlo error, or 1e-5]
    #[arg(long, value_name = "DIFFERENCE", allow_negative_numbers = true)]
    pub tolerance: Option<f64>,
    /// Give up after about this many likelihoods [default: 1000 for each free parameter]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_evaluations: Option<usize>,
    /// Refit this many resamplings of the trials, for 95% intervals
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    pub bootstrap: u32,
    /// Fit this many data sets that are simulated at the estimates, for the bias and the error of each
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    pub recover: u32,
    /// How a column of those data sets follows from the model's responses, as in 'reward=choice == better'. May be repeated
    #[arg(long, value_name = "COLUMN=RULE", requires = "recover")]
    pub feedback: Vec<Feedback>,
}
