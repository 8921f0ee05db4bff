//! Printing without help from the device: lanes store their lines, and the host formats them.
//!
//! A line is a row of `f64` in the control buffer: the number of its `Print`, then the values.

use super::control::{Control, Word};
use crate::passes::edit::{walk, walk_mut};
use crate::{Block, Buffer, Builder, Stmt, Type, Value, Var};

/// The lines that one slice can print. A slice ends early once half of them are taken.
const CAPACITY: u32 = 1 << 16;
const NUMBER_BYTES: usize = 8;

/// The `Print` statements of a lane program.
#[derive(Clone, Debug, Default, Hash)]
pub struct Log {
    /// The label of each, and how many values it has.
    sites: Vec<(String, usize)>,
}

impl Log {
    pub(super) fn of(block: &Block) -> Log {
        let mut sites = Vec::new();
        walk(block, |stmt| {
            if let Stmt::Print(label, values) = stmt {
                sites.push((label.clone(), values.len()));
            }
        });
        Log { sites }
    }

    /// Whether the program never prints.
    pub fn is_silent(&self) -> bool {
        self.sites.is_empty()
    }

    /// How many bytes after the [`Control`] words are in use when so many lines were printed.
    pub fn bytes(&self, lines: u32) -> usize {
        lines.min(CAPACITY) as usize * self.row_len() * NUMBER_BYTES
    }

    /// The text of the lines in `bytes`, as the interpreter words it, and a note of any that did not fit.
    pub fn decode(&self, lines: u32, bytes: &[u8]) -> Vec<String> {
        let (numbers, _) = bytes.as_chunks::<NUMBER_BYTES>();
        let format_row = |row: &[[u8; NUMBER_BYTES]]| {
            let mut row = row.iter().map(|&bytes| f64::from_le_bytes(bytes));
            let (label, values) = self.sites.get(row.next()? as usize)?;
            Some(row.take(*values).fold(format!("{label}:"), |line, number| format!("{line} {number}")))
        };
        let mut text: Vec<String> = numbers.chunks(self.row_len().max(1)).filter_map(format_row).collect();
        if lines > CAPACITY {
            text.push(format!("({} more lines did not fit)", lines - CAPACITY));
        }
        text
    }

    fn row_len(&self) -> usize {
        self.sites.iter().map(|(_, values)| 1 + values).max().unwrap_or(0)
    }

    /// Replaces each `Print` by stores. A lane sets `filling` when the slice should end.
    pub(super) fn lower(&self, b: &Builder, block: &mut Block, control: Buffer, filling: Var) {
        let (mut site, row_len) = (0.0, self.row_len());
        walk_mut(block, &mut |stmt| {
            let Stmt::Print(_, values) = stmt else { return };
            let (then, ()) = b.block(|| {
                let line = Word::Lines.increment(b, control);
                b.set(filling, b.ge(line, CAPACITY / 2));
                b.when(b.lt(line, CAPACITY), || {
                    let row = b.add(b.mul(line, row_len), Control::BYTES / NUMBER_BYTES);
                    b.store(control, row, Value::number(Type::F64, site));
                    for (at, &value) in values.iter().enumerate() {
                        b.store(control, b.add(row, 1 + at), b.convert(value, Type::F64));
                    }
                });
            });
            *stmt = Stmt::If { condition: true.into(), then, otherwise: Block::new() };
            site += 1.0;
        });
    }
}
