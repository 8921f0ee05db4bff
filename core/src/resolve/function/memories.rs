//! The defaults and the shapes of memories.

use super::options::Options;
use super::shapes::Shapes;
use crate::Numbers;
use crate::document::Setting;
use crate::error::Result;
use crate::expression::Shape;
use crate::library::{
    Count, Distance, Function, MatrixOperation, MemoryOperation, Metric, OneHot, OneHotMode,
};
use crate::limits::FUNCTION_NUMBERS;
use crate::schema::{Reader, Stated};

const DEFAULT_CAPACITY: usize = 1000;

/// How many entries of this size a memory has room for.
pub(super) fn capacity(reader: &Reader, width: usize) -> Result<usize> {
    let stated = ["max_entries", "history"].iter().find_map(|name| reader.get(name));
    let stated = stated.cloned().unwrap_or_else(|| reader.part("capacity"));
    match stated.size()? {
        entries if entries * width <= FUNCTION_NUMBERS => Ok(entries),
        _ => {
            Err(stated.error(format!("can be at most {} for entries of this size", FUNCTION_NUMBERS / width)))
        }
    }
}

impl Options<'_> {
    pub(super) fn buffer(&mut self, variable: &Shape) -> Result<()> {
        self.idle_unless(self.reader.get("history").is_none(), &["capacity"], "`history` is left out")?;
        self.reader.preset("capacity", Count::from(DEFAULT_CAPACITY));
        self.initial_entries(variable.size())
    }

    pub(super) fn episodic_memory(&mut self, variable: &Shape) -> Result<()> {
        self.reader.preset("max_entries", Count::from(DEFAULT_CAPACITY));
        self.reader.preset("distance_function", Function::from(Distance::new().metric(Metric::Cosine)));
        self.reader
            .preset("selection_function", Function::from(OneHot::new().mode(OneHotMode::MinIndicator)));
        self.initial_entries(variable.size())
    }

    pub(super) fn matrix_memory(&mut self) -> Result<()> {
        let operation = self.reader.choice_or("operation", MemoryOperation::ComputeScores)?;
        let scores = operation == MemoryOperation::ComputeScores;
        self.idle_unless(scores, &["scores_metric", "normalize_memories"], "`operation` computes scores")?;
        let stores = !scores && operation != MemoryOperation::Retrieve;
        self.idle_unless(
            stores,
            &["decay_rate", "storage_prob", "seed", "random_state"],
            "`operation` stores",
        )
    }

    /// Checks `initializer`, where an entry may also be written with a list for each input port.
    fn initial_entries(&mut self, width: usize) -> Result<()> {
        let Some(mut stated) = self.reader.take("initializer") else { return Ok(()) };
        if let Setting::List(_) = stated.setting {
            let entries = stated.items().iter().map(Stated::numbers).collect::<Result<Vec<_>>>()?;
            stated.setting =
                Numbers::from_rows(&entries.iter().map(Numbers::values).collect::<Vec<_>>()).into();
        }
        let entries = stated.numbers()?;
        if entries.values().is_empty() {
            return Ok(());
        }
        if entries.widths().iter().any(|&len| len != width) && (width > 1 || entries.rank() == 2) {
            let found = entries.describe_shape();
            return Err(
                stated.value_error(format!("must have a row of {width} numbers for each entry, not {found}"))
            );
        }
        self.reader.state("initializer", stated)
    }
}

impl Shapes<'_> {
    pub(super) fn dictionary(self) -> Result<Vec<usize>> {
        let ([key] | [key, _]) = *self.input else { return self.needs("a key, or a key and a value") };
        self.require_one_or("rate", key, "units of the key").map(|()| self.input.to_vec())
    }

    pub(super) fn content_addressable(self) -> Result<Vec<usize>> {
        self.require_one_or("distance_field_weights", self.input.len(), "input ports")?;
        Ok(self.input.to_vec())
    }

    pub(super) fn matrix_memory(self) -> Result<Vec<usize>> {
        let [width, rows, 1] = *self.input else { return self.needs("a query, scores and one index") };
        if width * rows > FUNCTION_NUMBERS {
            return self.needs(&format!("a memory of at most {FUNCTION_NUMBERS} numbers"));
        }
        if self.stated("memory")?.is_some_and(|memory| memory.widths() != vec![width; rows]) {
            return Err(self
                .reader
                .part("memory")
                .value_error(format!("must be a {rows}x{width} matrix for its input")));
        }
        let metric = self.reader.choice_or("scores_metric", MatrixOperation::DotProduct)?;
        if metric == MatrixOperation::L0 && width != 1 && width != rows {
            return self.needs("for L0 a query of one number, or of one for each row");
        }
        Ok(vec![width, rows, rows])
    }
}
