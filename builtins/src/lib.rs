//! Maths, vectors, matrices and random streams, written against the psyforge IR.
//!
//! [`Maths`], [`Vector`], [`Matrix`] and the [`random`] streams append high-level operations to a
//! [`Builder`](psyforge_ir::Builder). [`expand`] later replaces each by its routine, which is written once and gives the
//! same bits on every device.
//!
//! ```
//! use psyforge_builtins::{Maths, Vector, expand};
//! use psyforge_ir::{Access, Builder, Interpreter, Storage, Type};
//!
//! let b = Builder::new("softmax");
//! let m = Maths::new(&b, Type::F64, false);
//! let (input, output) = (b.buffer("input", Access::Read, 0), b.buffer("output", Access::Write, 0));
//! let weights = Vector::view(input, Type::F64, 0u32.into(), 2).map(&b, |x| m.exp(x));
//! let total = weights.sum(&b);
//! weights.map(&b, |weight| b.div(weight, total)).store_to(&b, output, 0u32.into());
//!
//! let (input, output) = (Storage::from_f64s(Type::F64, &[3.0, 3.0]), Storage::zeroed(16));
//! Interpreter::new(&expand(b.finish())).run_items(0..1, &[&input, &output]);
//! assert_eq!(output.to_f64s(Type::F64), [0.5, 0.5]);
//! ```

mod expand;
mod maths;
mod matrix;
mod place;
pub mod random;
mod special;
mod vector;

pub use expand::{differentiate, expand, fuse};
pub use maths::Maths;
pub use matrix::Matrix;
pub use place::Place;
pub use psyforge_ir::UNROLL_LIMIT;
pub use vector::Vector;
