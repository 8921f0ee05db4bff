//! The model file: one schema, in TOML or JSON.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeSeed;

use crate::document::{Location, Locator, Setting, Table};
use crate::error::{ModelError, Result};
use crate::limits;

/// The number of the model file format that this version writes.
pub const FORMAT: u32 = 1;
const FORMAT_KEY: &str = "format";

/// The syntax of a model file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Syntax {
    /// TOML, for files that people write.
    Toml,
    /// JSON, for files that programs write.
    Json,
}

impl Syntax {
    /// The syntax that the name of a file stands for, if it ends in `.toml` or `.json`.
    pub fn of_extension(path: &Path) -> Option<Syntax> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "toml" => Some(Syntax::Toml),
            "json" => Some(Syntax::Json),
            _ => None,
        }
    }

    /// A TOML document cannot start with a brace, and a JSON model must.
    pub(crate) fn of_text(text: &str) -> Syntax {
        if text.trim_start().starts_with('{') { Syntax::Json } else { Syntax::Toml }
    }

    fn read<'t, S: DeserializeSeed<'t>>(self, text: &'t str, seed: S) -> Result<S::Value> {
        match self {
            Syntax::Toml => {
                toml::Deserializer::parse(text).and_then(|toml| seed.deserialize(toml)).map_err(|error| {
                    let line = error.span().map(|span| text[..span.start].matches('\n').count() + 1);
                    quoting(error.message().trim_end(), text, line)
                })
            }
            Syntax::Json => {
                let mut json = serde_json::Deserializer::from_str(text);
                seed.deserialize(&mut json).and_then(|value| json.end().map(|()| value)).map_err(|error| {
                    let message = error.to_string();
                    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
                    quoting(cause, text, Some(error.line()))
                })
            }
        }
    }

    /// Adds the line on which an error's setting stands in `text`.
    pub(crate) fn place(self, error: ModelError, text: &str) -> ModelError {
        let line = error.location().and_then(|location| {
            Locator::new(location).outwards().find_map(|locator| self.read(text, locator).err()?.line())
        });
        error.on_line(line)
    }

    /// The document in a text, without its format number.
    pub(crate) fn parse(self, text: &str) -> Result<Setting> {
        without_format(self.read(text, std::marker::PhantomData)?).map_err(|error| self.place(error, text))
    }

    pub(crate) fn print(self, document: &Setting) -> Result<String> {
        let contents = with_format(document);
        match self {
            Syntax::Toml => toml::to_string(&contents).map_err(|error| error.to_string()),
            Syntax::Json => serde_json::to_string_pretty(&contents)
                .map(|json| json + "\n")
                .map_err(|error| error.to_string()),
        }
        .map_err(ModelError::new)
    }
}

/// The document in a file's contents, once its format number has been checked.
pub(crate) fn without_format(contents: Setting) -> Result<Setting> {
    let Setting::Table(mut table) = contents else {
        return Err(ModelError::new(
            "a model file must be a table with the keys `format`, `name` and `nodes`",
        ));
    };
    let problem = match table.shift_remove(FORMAT_KEY) {
        Some(Setting::Integer(format)) if format == i64::from(FORMAT) => return Ok(Setting::Table(table)),
        Some(Setting::Numbers(format)) if format.rank() == 0 && format.values() == [f64::from(FORMAT)] => {
            return Ok(Setting::Table(table));
        }
        Some(other) => format!("this version of psyforge reads format {FORMAT}, not {}", other.describe()),
        None => format!("is missing; a model file starts with the number of its format, {FORMAT}"),
    };
    Err(ModelError::new(problem).about(FORMAT_KEY, &Location::default().key(FORMAT_KEY)))
}

/// The contents of a document's file.
pub(crate) fn with_format(document: &Setting) -> Setting {
    let mut table = Table::from([(FORMAT_KEY.into(), Setting::Integer(FORMAT.into()))]);
    table.extend(document.to_component(&Location::default()).unwrap_or_default());
    Setting::Table(table)
}

fn quoting(cause: &str, text: &str, line: Option<usize>) -> ModelError {
    let source = line.and_then(|line| text.lines().nth(line.checked_sub(1)?)).unwrap_or_default().trim();
    let excerpt: String = source.chars().take(80).collect();
    let message = if excerpt.is_empty() { cause.into() } else { format!("{cause}, in `{excerpt}`") };
    ModelError::new(message).on_line(line)
}

/// The text of a file, without any byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| ModelError::new(format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(ModelError::new(format!("is larger than the limit of {} MiB", limits::FILE_BYTES >> 20)));
    }
    let text =
        String::from_utf8(bytes).map_err(|_| ModelError::new("is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
