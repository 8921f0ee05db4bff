//! Results as NumPy's `.npz`: an array for each column, and the text `metadata`.
//!
//! The archive holds one column after another, so batches wait in a temporary file until the table ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use zip::write::{SimpleFileOptions, ZipWriter};

use super::columns::{Columns, Values};
use super::{Cell, Encoder};

pub(super) struct Numpy<'w> {
    destination: &'w mut dyn Write,
    columns: Columns,
    metadata: String,
    rows: usize,
    spool: File,
    waiting: Vec<Waiting>,
}

/// A column's earlier batches.
#[derive(Clone, Default)]
struct Waiting {
    spooled: Vec<Range<u64>>,
    /// These stay in memory, since each is padded to the longest.
    texts: Vec<String>,
}

impl<'w> Numpy<'w> {
    pub(super) fn new(
        destination: &'w mut dyn Write,
        names: Vec<String>,
        metadata: String,
    ) -> io::Result<Numpy<'w>> {
        let waiting = vec![Waiting::default(); names.len()];
        Ok(Numpy {
            destination,
            columns: Columns::new(names),
            metadata,
            rows: 0,
            spool: tempfile::tempfile()?,
            waiting,
        })
    }

    fn spool_batch(&mut self) -> io::Result<()> {
        for (values, waiting) in self.columns.values.iter_mut().zip(&mut self.waiting) {
            let bytes: Vec<u8> = match values {
                Values::Counts(counts) => counts.iter().flat_map(|count| count.to_le_bytes()).collect(),
                Values::Numbers(numbers) => numbers.iter().flat_map(|number| number.to_le_bytes()).collect(),
                Values::Truths(truths) => truths.iter().copied().map(u8::from).collect(),
                Values::Texts(texts) => {
                    waiting.texts.append(texts);
                    continue;
                }
            };
            let start = self.spool.stream_position()?;
            self.spool.write_all(&bytes)?;
            waiting.spooled.push(start..start + bytes.len() as u64);
        }
        self.rows += self.columns.rows;
        self.columns.clear();
        Ok(())
    }
}

impl Encoder for Numpy<'_> {
    fn row(&mut self, cells: &mut dyn Iterator<Item = Cell>) -> io::Result<()> {
        if self.columns.push(cells)? { self.spool_batch() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.spool_batch()?;
        let Numpy { destination, columns, metadata, rows, mut spool, waiting } = *self;
        let (mut archive, shape) = (ZipWriter::new_stream(destination), format!("({rows},)"));
        let options = SimpleFileOptions::default().large_file(true);
        for ((name, values), Waiting { spooled, texts }) in
            columns.names.iter().zip(&columns.values).zip(waiting)
        {
            archive.start_file(format!("{name}.npy"), options)?;
            match values {
                Values::Counts(_) => write_header(&mut archive, "<u8", &shape),
                Values::Numbers(_) => write_header(&mut archive, "<f8", &shape),
                Values::Truths(_) => write_header(&mut archive, "|b1", &shape),
                Values::Texts(_) => write_texts(&mut archive, &texts, &shape),
            }?;
            for batch in spooled {
                spool.seek(SeekFrom::Start(batch.start))?;
                io::copy(&mut (&spool).take(batch.end - batch.start), &mut archive)?;
            }
        }
        archive.start_file("metadata.npy", options)?;
        write_texts(&mut archive, &[metadata], "()")?;
        Ok(archive.finish().map(drop)?)
    }
}

/// Version 1.0 of the `.npy` format, whose data starts at a multiple of 64 bytes.
fn write_header(file: &mut impl Write, dtype: &str, shape: &str) -> io::Result<()> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let fields = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}");
    let before = MAGIC.len() + size_of::<u16>();
    let len = (before + fields.len() + 1).next_multiple_of(64) - before;
    file.write_all(&[MAGIC, &(len as u16).to_le_bytes()].concat())?;
    writeln!(file, "{fields:width$}", width = len - 1)
}

fn write_texts(file: &mut impl Write, texts: &[String], shape: &str) -> io::Result<()> {
    let longest = texts.iter().map(|text| text.chars().count()).fold(1, usize::max);
    write_header(file, &format!("<U{longest}"), shape)?;
    let padded = texts.iter().flat_map(|text| text.chars().chain(std::iter::repeat('\0')).take(longest));
    file.write_all(&padded.flat_map(|c| u32::from(c).to_le_bytes()).collect::<Vec<u8>>())
}
