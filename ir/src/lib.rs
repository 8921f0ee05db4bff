//! The kernel IR of psyforge.
//!
//! A [`Program`] says what one *work item* does. A device runs many items at once, a *lane* each.
//! Control flow is structured, so the same program can become scalar code or masked vector code.
//! Write programs with a [`Builder`]; the [`Interpreter`] defines what they mean.

mod arithmetic;
mod builder;
mod eval;
mod fold;
mod interpreter;
pub mod kernel;
mod op;
pub mod passes;
mod program;
mod storage;
mod text;
mod uniformity;
mod value;
mod verify;

pub use arithmetic::Operand;
pub use builder::Builder;
pub use interpreter::Interpreter;
pub use op::{BinaryOp, CastOp, UnaryOp};
pub use program::{
    Access, Array, ArrayDecl, Block, Buffer, BufferDecl, Expr, Function, FunctionDecl, Map, Memory, Program,
    Stmt, Var, VarDecl,
};
pub use storage::Storage;
pub use text::ParseError;
pub use uniformity::Uniformity;
pub use value::{Const, Temp, Type, Value};
pub use verify::{VerifyError, verify};
