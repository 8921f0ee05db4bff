//! The psyforge model.
//!
//! A model is a *document*: a tree of settings, written with the builders in [`library`] or read from
//! a TOML or JSON file. Making a [`Model`] checks the document against the library's definitions and
//! resolves it into a [`graph`], in which every name, shape and default is settled.

mod atomic;
mod document;
mod dot;
mod error;
pub mod expression;
mod file;
mod format_1;
pub mod graph;
pub mod library;
pub mod limits;
mod model;
mod numbers;
mod path;
mod resolve;
mod schema;

pub use atomic::{discard_drafts, write_atomically};
#[doc(hidden)]
pub use document::Setting;
pub use error::{ModelError, ModelErrorKind};
pub use file::{FORMAT, Syntax};
pub use model::Model;
pub use numbers::Numbers;
pub use path::{Path, suggest};
#[doc(hidden)]
pub use schema::Key;
#[doc(hidden)]
pub use schema::description;
pub use schema::{Choice, Domain};
