//! A batch of rows, held by column, for the formats that store them so.

use std::io;

use super::Cell;

/// About how many cells a batch holds.
const BATCH_CELLS: usize = 1 << 22;

pub(super) enum Values {
    Counts(Vec<u64>),
    Numbers(Vec<f64>),
    Truths(Vec<bool>),
    Texts(Vec<String>),
}

pub(super) struct Columns {
    pub names: Vec<String>,
    /// The first row settles their kinds. Without one, all are numbers.
    pub values: Vec<Values>,
    pub rows: usize,
    is_settled: bool,
}

impl Columns {
    pub(super) fn new(names: Vec<String>) -> Columns {
        let values = names.iter().map(|_| Values::Numbers(Vec::new())).collect();
        Columns { names, values, rows: 0, is_settled: false }
    }

    /// Adds a row, and says whether the batch is full.
    pub(super) fn push(&mut self, cells: &mut dyn Iterator<Item = Cell>) -> io::Result<bool> {
        let misfit = || io::Error::new(io::ErrorKind::InvalidInput, "a row does not fit the table's columns");
        for values in &mut self.values {
            match (cells.next().ok_or_else(misfit)?, values) {
                (Cell::Count(count), Values::Counts(counts)) => counts.push(count),
                (Cell::Number(number) | Cell::Numeral(_, number), Values::Numbers(numbers)) => {
                    numbers.push(number)
                }
                (Cell::Truth(truth), Values::Truths(truths)) => truths.push(truth),
                (Cell::Text(text), Values::Texts(texts)) => texts.push(text.into()),
                (Cell::Count(count), values) if !self.is_settled => *values = Values::Counts(vec![count]),
                (Cell::Truth(truth), values) if !self.is_settled => *values = Values::Truths(vec![truth]),
                (Cell::Text(text), values) if !self.is_settled => *values = Values::Texts(vec![text.into()]),
                _ => return Err(misfit()),
            }
        }
        (self.rows, self.is_settled) = (self.rows + 1, true);
        cells.next().map_or(Ok(self.rows * self.names.len() >= BATCH_CELLS), |_| Err(misfit()))
    }

    pub(super) fn clear(&mut self) {
        self.rows = 0;
        self.values.iter_mut().for_each(|values| match values {
            Values::Counts(counts) => counts.clear(),
            Values::Numbers(numbers) => numbers.clear(),
            Values::Truths(truths) => truths.clear(),
            Values::Texts(texts) => texts.clear(),
        });
    }
}
