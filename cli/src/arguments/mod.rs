//! The command line. The comments on its items are the text of `--help`.
//!
//! The options of simulators, sweeps and fits are declared in the crates that use them, and are only flattened in here.

#![allow(rustdoc::broken_intra_doc_links, reason = "square brackets in help are not links")]

mod fit;
mod inspect;
mod sample;

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, Args, CommandFactory, Parser};
use clap_complete::Shell;
use psyforge_runtime::{
    CompilerOptions, ExecutionOptions, Reduction, Shard, SweepOptions, TraceOptions, TrialOptions,
};

pub(crate) use self::fit::{CompareArguments, FitArguments};
pub(crate) use self::inspect::InspectArguments;
pub(crate) use self::sample::{DrawsPicture, SampleArguments};
use crate::values::{Assignment, GridAxis};

const EXAMPLES: &str = "\
Examples:
  psyforge run model.toml --inputs in.csv
  psyforge sweep model.toml --inputs in.csv --grid threshold=0.2:1:5 --estimates 1000 --reduce mean
  psyforge fit model.toml data.csv --choice DECISION_OUTCOME=correct --rt RESPONSE_TIME=rt --free threshold=0.3:2
  psyforge inspect model.toml --parameters

Exit status: 0 done, 1 failed, 2 bad input or arguments, 130 interrupted.";

const RUN_EXAMPLES: &str = "\
Examples:
  psyforge run model.toml --inputs in.csv
  psyforge run model.toml --inputs in.csv --set decision.threshold=0.6 --seed 3 -o results.csv
  psyforge run model.toml --trials 100 --output layer.RESULT
  psyforge run model.toml --trials 20 --trace decision.DECISION_VARIABLE --plot walks.png";

const SWEEP_EXAMPLES: &str = "\
Examples:
  psyforge sweep model.toml --inputs in.csv --grid threshold=0.2:1:5 --estimates 1000 --reduce mean
  psyforge sweep model.toml --inputs in.csv --grid rate=-1,0,1 --grid noise=0.5,1 -o all.csv";

const SEARCH_EXAMPLES: &str = "\
Examples:
  psyforge search model.toml --inputs in.csv --grid threshold=0.2:1:9 --estimates 500 --maximize reward
  psyforge search model.toml --inputs in.csv --grid gain=1,2,4 --minimize 'layer.RESULT[1]'";

const MERGE_EXAMPLES: &str = "\
Example:
  psyforge sweep model.toml --grid threshold=0.2:1:99 --seed 1 --shard 0/2 -o 0.shard
  psyforge sweep model.toml --grid threshold=0.2:1:99 --seed 1 --shard 1/2 -o 1.shard
  psyforge merge *.shard -o all.parquet";

const IMPORT_EXAMPLES: &str = "\
Examples:
  psyforge import network.json -o network.toml
  psyforge import cell.yaml --time-step 0.001 -o cell.toml";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  source <(psyforge completions bash)
  psyforge completions fish > ~/.config/fish/completions/psyforge.fish";

/// Compiles neural and cognitive models, and simulates them on CPU vectors or a GPU.
#[derive(Debug, Parser)]
#[command(name = "psyforge", bin_name = "psyforge", version, after_help = EXAMPLES)]
pub(crate) enum Command {
    /// Run a model once, and write a row for each trial
    #[command(after_help = RUN_EXAMPLES)]
    Run(RunArguments),
    /// Simulate a model many times at each point of a grid of parameter values
    #[command(after_help = SWEEP_EXAMPLES)]
    Sweep(SweepArguments),
    /// Find the point of a grid at which an output's mean is greatest or least
    #[command(after_help = SEARCH_EXAMPLES)]
    Search(SearchArguments),
    /// Fit a model's parameters to choices and response times
    #[command(after_help = fit::EXAMPLES)]
    Fit(Box<FitArguments>),
    /// Draw from the posterior of a model's parameters, with priors and with effects for each participant
    #[command(after_help = sample::EXAMPLES)]
    Sample(Box<SampleArguments>),
    /// Compare several models of the same trials: fits by AIC and BIC, and draws by cross-validation
    #[command(after_help = fit::COMPARE_EXAMPLES)]
    Compare(CompareArguments),
    /// Join the shards of a sweep or a fit, and write what the whole job would have
    #[command(after_help = MERGE_EXAMPLES)]
    Merge(MergeArguments),
    /// List the devices, and what any of them lacks here
    #[command(after_help = "Examples:\n  psyforge devices\n  psyforge devices --json --sycl-prefix .venv")]
    Devices(DevicesArguments),
    /// Show a model's nodes and parameters, or what the compiler makes of it
    #[command(after_help = inspect::EXAMPLES)]
    Inspect(InspectArguments),
    /// Draw a model in Graphviz's DOT language
    #[command(after_help = "Example:\n  psyforge graph model.toml | dot -Tsvg > model.svg")]
    Graph {
        /// A model file, in TOML or JSON
        model: PathBuf,
    },
    /// Turn a model in ModECI's MDF, version 0.4, into a model file
    #[command(after_help = IMPORT_EXAMPLES)]
    Import(ImportArguments),
    /// Print a script that makes a shell complete these commands and options
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl Command {
    /// The whole command line, in which the help of each option that can be given several times says so.
    pub(crate) fn definition() -> clap::Command {
        let note_repeats = |arg: Arg| match (arg.get_action(), arg.get_long(), arg.get_help()) {
            (ArgAction::Append, Some(_), Some(help)) => {
                let help = format!("{help} [may be repeated]");
                arg.help(help)
            }
            _ => arg,
        };
        Command::command().mut_subcommands(|command| command.mut_args(note_repeats))
    }
}

#[derive(Debug, Args)]
pub(crate) struct ImportArguments {
    /// A model in MDF, in JSON or YAML
    pub file: PathBuf,
    /// The increment of the model's time derivatives, which its file does not hold
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    pub time_step: Option<f64>,
    /// Write the model to this .toml or .json file, in place of TOML on standard output
    #[arg(short = 'o', long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct DevicesArguments {
    /// Print the list as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub sycl: SyclArguments,
}

#[derive(Debug, Args)]
pub(crate) struct ModelArguments {
    /// A model file, in TOML or JSON
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,
    /// Change a parameter to a number, or to a list such as [1,2]
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<Assignment>,
}

/// What decides the code that is generated.
#[derive(Debug, Args)]
#[command(next_help_heading = "Compiler")]
pub(crate) struct CompilerArguments {
    #[command(flatten)]
    pub declared: CompilerOptions,
    #[command(flatten)]
    pub sycl: SyclArguments,
}

#[derive(Debug, Args)]
pub(crate) struct SyclArguments {
    /// The Python environment or oneAPI folder that has the SYCL runtime [default: the first that is found]
    #[arg(long, value_name = "FOLDER")]
    pub sycl_prefix: Option<PathBuf>,
}

/// What a run, a sweep and a search all take.
#[derive(Debug, Args)]
pub(crate) struct JobArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    /// A row for each trial, in CSV, TSV or JSON. A node that it leaves out gets its default input
    #[arg(long, value_name = "FILE")]
    pub inputs: Option<PathBuf>,
    #[command(flatten)]
    pub trials: TrialOptions,
    #[command(flatten)]
    pub execution: Execution,
}

/// What every job takes.
#[derive(Debug, Args)]
pub(crate) struct Execution {
    #[command(flatten)]
    pub declared: ExecutionOptions,
    #[command(flatten)]
    pub out: Destination,
    #[command(flatten)]
    pub compiler: CompilerArguments,
}

/// Where a table of results goes.
#[derive(Debug, Args)]
pub(crate) struct Destination {
    /// Write the results to this .csv, .tsv, .json, .parquet or .npz file, in place of standard output
    #[arg(short = 'o', long = "out", value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// Print the results as JSON, with their metadata, in place of CSV
    #[arg(long, conflicts_with = "file")]
    pub json: bool,
}

/// What a sweep and a fit both take.
#[derive(Debug, Args)]
pub(crate) struct LongJob {
    /// Keep the work in this file as it is done, and resume from it if it exists
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// Do only part I of N, counting from 0, and write it for `merge`
    #[arg(long, value_name = "I/N", allow_hyphen_values = true, conflicts_with = "json")]
    pub shard: Option<Shard>,
}

#[derive(Debug, Args)]
pub(crate) struct MergeArguments {
    /// Every shard of the job, in any order
    #[arg(value_name = "FILES", required = true)]
    pub shards: Vec<PathBuf>,
    #[command(flatten)]
    pub out: Destination,
    /// Take a sweep's means over the simulations that are not flagged, though that can bias them
    #[arg(long)]
    pub skip_flagged: bool,
    /// Draw a sweep's means, to this .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct GridArguments {
    /// An axis: PATH=START:STOP:COUNT, with both ends included, or PATH=A,B,C. The last of several is fastest
    #[arg(long, value_name = "PATH=VALUES")]
    pub grid: Vec<GridAxis>,
    #[command(flatten)]
    pub declared: SweepOptions,
}

#[derive(Debug, Args)]
pub(crate) struct Recording {
    /// Record this port, of any node, in place of the model's results
    #[arg(long = "output", value_name = "PORT")]
    pub ports: Vec<String>,
}

#[derive(Debug, Args)]
pub(crate) struct RunArguments {
    /// Write the model, with the weights that it has learnt, to this .toml or .json file
    #[arg(long, value_name = "FILE", requires = "learn")]
    pub save_model: Option<PathBuf>,
    /// Draw each output's course over trials, or the traces, to this .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub recording: Recording,
    #[command(flatten)]
    pub tracing: TraceOptions,
    #[command(flatten)]
    pub job: JobArguments,
}

#[derive(Debug, Args)]
pub(crate) struct SweepArguments {
    #[command(flatten)]
    pub grid: GridArguments,
    /// Write the mean of the estimates at each point, and not each of them
    #[arg(long, value_name = "mean")]
    pub reduce: Option<Reduction>,
    /// Draw the means as curves over one axis, or as heat maps over two, to this .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub long: LongJob,
    #[command(flatten)]
    pub recording: Recording,
    #[command(flatten)]
    pub job: JobArguments,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("goal").required(true).requires("grid"))]
pub(crate) struct SearchArguments {
    #[command(flatten)]
    pub grid: GridArguments,
    /// Seek the greatest mean of node.port, or of node.port[i], over estimates and trials
    #[arg(long, alias = "maximise", value_name = "OUTPUT", group = "goal")]
    pub maximize: Option<String>,
    /// Seek the least
    #[arg(long, alias = "minimise", value_name = "OUTPUT", group = "goal")]
    pub minimize: Option<String>,
    #[command(flatten)]
    pub job: JobArguments,
}
