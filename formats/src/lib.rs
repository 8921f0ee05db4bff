//! The files that go into a simulation or a fit, and those that come out.
//!
//! ```
//! let inputs = psyforge_formats::inputs_from_csv("cue[0],cue[1],reward\n1,0,5\n0,1,2\n")?;
//! let (node, rows) = inputs.iter().next().unwrap();
//! assert_eq!((node, rows), ("cue", &[vec![1.0, 0.0], vec![0.0, 1.0]][..]));
//! # Ok::<(), psyforge_formats::TableError>(())
//! ```

mod error;
pub mod figure;
mod inputs;
mod journal;
mod mdf;
mod results;
mod table;

pub use error::{TableError, cannot_write};
pub use inputs::{inputs_from_csv, inputs_from_json, read_inputs, read_inputs_for, write_inputs};
pub use journal::{
    Checkpoint, Compute, Header, Log, ShardWriter, Shards, decode_piece, encode_piece, resume_sweep,
    write_sweep_shard,
};
pub use mdf::{import_mdf, load_model};
pub use results::{
    Cell, ResultFormat, TableWriter, read_results, save_rows, save_run, save_sweep, save_table,
};
pub use table::{Clause, Column, Condition, Factor, Level, Table, Values};
