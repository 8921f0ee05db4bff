//! Results as Parquet, with a row group for each batch. The metadata is under the key `psyforge`.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::columns::{Columns, Values};
use super::{Cell, Encoder};

/// The library wants to own what it writes to, so it fills a vector that is emptied after each batch.
type File = SerializedFileWriter<Vec<u8>>;

pub(super) struct Parquet<'w> {
    destination: &'w mut dyn Write,
    columns: Columns,
    metadata: String,
    /// None until the kinds of the columns are known.
    file: Option<File>,
}

impl<'w> Parquet<'w> {
    pub(super) fn new(destination: &'w mut dyn Write, names: Vec<String>, metadata: String) -> Parquet<'w> {
        Parquet { destination, columns: Columns::new(names), metadata, file: None }
    }

    fn open(&self) -> Result<File> {
        let field = |(name, values): (&String, &Values)| {
            let (physical, converted) = match values {
                Values::Counts(_) => (Physical::INT64, ConvertedType::UINT_64),
                Values::Numbers(_) => (Physical::DOUBLE, ConvertedType::NONE),
                Values::Truths(_) => (Physical::BOOLEAN, ConvertedType::NONE),
                Values::Texts(_) => (Physical::BYTE_ARRAY, ConvertedType::UTF8),
            };
            let field = Type::primitive_type_builder(name, physical).with_converted_type(converted);
            field.with_repetition(Repetition::REQUIRED).build().map(Arc::new)
        };
        let fields = self.columns.names.iter().zip(&self.columns.values).map(field).collect::<Result<_>>()?;
        let metadata = vec![KeyValue::new("psyforge".into(), self.metadata.clone())];
        let properties = WriterProperties::builder().set_key_value_metadata(Some(metadata)).build();
        File::new(
            Vec::new(),
            Type::group_type_builder("results").with_fields(fields).build()?.into(),
            properties.into(),
        )
    }

    fn write_batch(&mut self) -> io::Result<File> {
        let mut file = self.file.take().map_or_else(|| self.open(), Ok)?;
        if self.columns.rows > 0 {
            write_group(&mut file, &self.columns.values)?;
            self.columns.clear();
            self.destination.write_all(&std::mem::take(file.inner_mut()))?;
        }
        Ok(file)
    }
}

fn write_group(file: &mut File, columns: &[Values]) -> Result<()> {
    let mut group = file.next_row_group()?;
    for values in columns {
        let Some(mut column) = group.next_column()? else { break };
        match values {
            Values::Counts(counts) => {
                let bits: Vec<i64> = counts.iter().map(|count| count.cast_signed()).collect();
                column.typed::<Int64Type>().write_batch(&bits, None, None)
            }
            Values::Numbers(numbers) => column.typed::<DoubleType>().write_batch(numbers, None, None),
            Values::Truths(truths) => column.typed::<BoolType>().write_batch(truths, None, None),
            Values::Texts(texts) => {
                let texts: Vec<ByteArray> = texts.iter().map(|text| text.as_str().into()).collect();
                column.typed::<ByteArrayType>().write_batch(&texts, None, None)
            }
        }?;
        column.close()?;
    }
    group.close().map(drop)
}

impl Encoder for Parquet<'_> {
    fn row(&mut self, cells: &mut dyn Iterator<Item = Cell>) -> io::Result<()> {
        if self.columns.push(cells)? {
            self.file = Some(self.write_batch()?);
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        let rest = self.write_batch()?.into_inner()?;
        self.destination.write_all(&rest)
    }
}
