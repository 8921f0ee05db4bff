//! Results as JSON, a row on each line. A number that is not finite is `null`.

use std::io::{self, Write};

use serde_json::Value;

use super::{Cell, Encoder};

pub(super) struct Json<'w> {
    destination: &'w mut dyn Write,
    /// All that comes before the first row, until that comes.
    opening: Option<String>,
}

impl<'w> Json<'w> {
    pub(super) fn new(destination: &'w mut dyn Write, columns: &[String], metadata: &str) -> Json<'w> {
        let opening =
            format!("{{\"metadata\":{metadata},\n\"columns\":{},\n\"rows\":[", Value::from(columns));
        Json { destination, opening: Some(opening) }
    }
}

impl Encoder for Json<'_> {
    fn row(&mut self, cells: &mut dyn Iterator<Item = Cell>) -> io::Result<()> {
        let values = cells.map(|cell| match cell {
            Cell::Count(count) => Value::from(count),
            Cell::Number(number) | Cell::Numeral(_, number) => number.into(),
            Cell::Truth(truth) => truth.into(),
            Cell::Text(text) => text.into(),
        });
        writeln!(self.destination, "{}", self.opening.take().as_deref().unwrap_or(","))?;
        Ok(serde_json::to_writer(&mut self.destination, &values.collect::<Value>())?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        writeln!(self.destination, "{}\n]}}", self.opening.unwrap_or_default())
    }
}
