//! The arguments of `psyforge inspect`.

use clap::Args;

use super::{CompilerArguments, ModelArguments};
use crate::values::GridAxis;

pub(super) const EXAMPLES: &str = "\
Examples:
  psyforge inspect model.toml --parameters
  psyforge inspect model.toml --ptx --sweep --precision f32";

#[derive(Debug, Args)]
pub(crate) struct InspectArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    /// Look at the kernel of a sweep, and not that of a run
    #[arg(long)]
    pub sweep: bool,
    /// An axis of that sweep, as the sweep command takes it. Implies --sweep
    #[arg(long, value_name = "PATH=VALUES")]
    pub grid: Vec<GridAxis>,
    /// The estimates of that sweep. Implies --sweep
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub estimates: Option<u64>,
    /// Print the summary as JSON, with every parameter
    #[arg(long, conflicts_with = "Views")]
    pub json: bool,
    #[command(flatten)]
    pub views: Views,
    #[command(flatten)]
    pub compiler: CompilerArguments,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Views, in place of the summary")]
pub(crate) struct Views {
    /// Each parameter's full path and value
    #[arg(long)]
    pub parameters: bool,
    /// The order in which nodes run
    #[arg(long)]
    pub schedule: bool,
    /// The byte layout of the model's structs
    #[arg(long)]
    pub structs: bool,
    /// The IR before its passes, with a function for each component
    #[arg(long)]
    pub lowered: bool,
    /// The simplified IR, in which matrix products, diffusion steps and draws are single operations
    #[arg(long)]
    pub ir: bool,
    /// How the simulations and their wide layers are laid out on the device
    #[arg(long)]
    pub mapping: bool,
    /// The IR as a device runs it: scalar operations, arranged for its lanes
    #[arg(long)]
    pub expanded: bool,
    /// The optimised LLVM IR
    #[arg(long)]
    pub llvm: bool,
    /// Assembly for this processor
    #[arg(long)]
    pub assembly: bool,
    /// PTX, which needs no GPU
    #[arg(long)]
    pub ptx: bool,
    /// SPIR-V as text, which needs no SYCL runtime
    #[arg(long)]
    pub spirv: bool,
    /// What compiling made, and how long each step took
    #[arg(long)]
    pub statistics: bool,
}
