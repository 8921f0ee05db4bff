//! Writing, reading and checking models.

mod conditions;
mod decisions;
mod expressions;
mod files;
mod functions;
mod graph;
mod own_components;
mod paths;
mod refusals;
mod setting;
mod syntax;
mod validation;

use std::fmt::Display;

use psyforge_core::{Model, ModelError, Syntax};

/// A model whose TOML, after two lines of heading, is `body`.
fn parse(body: &str) -> Result<Model, ModelError> {
    Model::parse(&format!("format = 1\nname = \"model\"\n{body}"), Syntax::Toml)
}

#[track_caller]
fn assert_mentions(message: impl Display, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}
