//! The files that go into a simulation and come out of it.
//!
//! ```
//! let inputs = psyforge_formats::inputs_from_csv("cue[0],cue[1],reward\n1,0,5\n0,1,2\n")?;
//! let (node, rows) = inputs.iter().next().unwrap();
//! assert_eq!((node, rows), ("cue", &[vec![1.0, 0.0], vec![0.0, 1.0]][..]));
//! # Ok::<(), psyforge_formats::TableError>(())
//! ```

mod error;
mod inputs;
mod results;

pub use error::TableError;
pub use inputs::{inputs_from_csv, inputs_from_json, read_inputs, write_inputs};
pub use results::{Cell, CsvWriter};
