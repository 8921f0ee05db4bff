//! The kernel IR of psyforge.
//!
//! A [`Program`] says what one *work item* does. A device runs many items at once, a *lane* each.
//! Control flow is structured, so the same program can become scalar code or masked vector code.
//! Write programs with a [`Builder`]; the [`Interpreter`] defines what they mean.
//!
//! The *high-level* operations keep a model's structure: maths functions, random draws, steps of a
//! [`Diffusion`], and operations on whole arrays ([`ArrayOp`], [`Each`]). [`passes::expand`] replaces them by
//! the scalar operations that a back end knows.

mod arithmetic;
mod array;
mod bounds;
mod builder;
mod diffusion;
mod eval;
mod fold;
mod footprint;
mod interpreter;
pub mod kernel;
mod op;
pub mod passes;
mod program;
mod random;
mod storage;
mod text;
mod uniformity;
mod value;
mod verify;

pub use arithmetic::Operand;
pub use array::{ArrayOp, ArrayStmt, Destination, Each, Elements, Reduction, Shape, UNROLL_LIMIT};
pub use bounds::Bounds;
pub use builder::Builder;
pub use diffusion::Diffusion;
pub use footprint::Location;
pub use interpreter::Interpreter;
pub use op::{Accuracy, BinaryOp, CastOp, MathsOp, UnaryOp};
pub use program::{
    Access, Array, ArrayDecl, Block, Buffer, BufferDecl, Expr, Function, FunctionDecl, Map, Memory, Program,
    Rounds, Stmt, Var, VarDecl,
};
pub use random::{Distribution, Generator, Part, Stream, StreamDecl};
pub use storage::Storage;
pub use text::ParseError;
pub use uniformity::Uniformity;
pub use value::{Const, Temp, Type, Value};
pub use verify::{VerifyError, verify};
