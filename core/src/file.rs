//! The model file: one schema, in TOML or JSON.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeSeed;

use crate::document::{Location, Locator, Setting, Table};
use crate::error::{ModelError, Result};
use crate::limits;

/// The number of the model file format that this version writes.
pub const FORMAT: u32 = 2;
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

    /// The document in a text, and the number of its format.
    pub(crate) fn parse(self, text: &str) -> Result<(Setting, u32)> {
        without_format(self.read(text, std::marker::PhantomData)?).map_err(|error| self.place(error, text))
    }

    pub(crate) fn print(self, document: &Setting) -> Result<String> {
        let contents = with_format(document, FORMAT);
        match self {
            Syntax::Toml => toml::to_string(&contents).map_err(|error| error.to_string()),
            Syntax::Json => serde_json::to_string_pretty(&contents)
                .map(|json| json + "\n")
                .map_err(|error| error.to_string()),
        }
        .map_err(ModelError::new)
    }
}

/// The document in a file's contents, and the number of its format, which must be one that this version reads.
pub(crate) fn without_format(contents: Setting) -> Result<(Setting, u32)> {
    let Setting::Table(mut table) = contents else {
        return Err(ModelError::new(
            "a model file must be a table with the keys `format`, `name` and `nodes`",
        ));
    };
    let stated = table.shift_remove(FORMAT_KEY);
    let number = stated.as_ref().and_then(Setting::as_numbers).filter(|number| number.rank() == 0);
    if let Some(format) =
        number.and_then(|number| (1..=FORMAT).find(|&format| number.values() == [f64::from(format)]))
    {
        return Ok((Setting::Table(table), format));
    }
    let problem = match stated {
        Some(other) => {
            format!("this version of psyforge reads formats 1 to {FORMAT}, not {}", other.describe())
        }
        None => format!("is missing; a model file starts with the number of its format, {FORMAT}"),
    };
    Err(ModelError::new(problem).about(FORMAT_KEY, &Location::default().key(FORMAT_KEY)))
}

/// The contents of a document's file.
pub(crate) fn with_format(document: &Setting, format: u32) -> Setting {
    let mut table = Table::from([(FORMAT_KEY.into(), Setting::Integer(format.into()))]);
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
