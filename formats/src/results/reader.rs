//! Reads back a small table of results, in any of the formats that psyforge writes.

use std::error::Error as StdError;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use psyforge_runtime::{Error, Result};
use serde::Deserialize;
use serde_json::Value;
use zip::ZipArchive;

use super::{METADATA_SUFFIX, ResultFormat, unguarded};
use crate::Table;

/// Each column's name and cells.
type Columns = Vec<(String, Vec<String>)>;
type Parsed<T> = std::result::Result<T, Box<dyn StdError>>;

/// A table of results, and its metadata. That is null if a CSV or TSV file has no companion beside it.
pub fn read_results(path: &Path) -> Result<(Table, Value)> {
    let (columns, metadata) = match ResultFormat::of_path(path)? {
        ResultFormat::Csv | ResultFormat::Tsv => Ok(separated(&Table::read(path, &[])?, path)),
        ResultFormat::Json => json(path),
        ResultFormat::Parquet => parquet(path),
        ResultFormat::Numpy => numpy(path),
    }
    .map_err(|error| Error::Inputs(format!("{}: cannot be read as results: {error}", path.display())))?;
    Ok((Table::from_columns(columns, None).map_err(|error| error.in_file(path))?, metadata))
}

fn separated(table: &Table, path: &Path) -> (Columns, Value) {
    let columns = table.columns().map(|column| {
        (column.name().into(), (0..table.rows()).map(|row| unguarded(column.text(row)).into()).collect())
    });
    let mut companion = path.as_os_str().to_owned();
    companion.push(METADATA_SUFFIX);
    let metadata = fs::read(companion).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    (columns.collect(), metadata.unwrap_or_default())
}

fn json(path: &Path) -> Parsed<(Columns, Value)> {
    #[derive(Deserialize)]
    struct Document {
        metadata: Value,
        columns: Vec<String>,
        rows: Vec<Vec<Value>>,
    }
    let Document { metadata, columns, rows } = serde_json::from_slice(&fs::read(path)?)?;
    let text = |cell: &Value| match cell {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    let cells = |index: usize| rows.iter().filter_map(|row| row.get(index)).map(text).collect();
    Ok((columns.into_iter().enumerate().map(|(index, name)| (name, cells(index))).collect(), metadata))
}

fn parquet(path: &Path) -> Parsed<(Columns, Value)> {
    let reader = SerializedFileReader::new(File::open(path)?)?;
    let about = reader.metadata().file_metadata();
    let stored = about.key_value_metadata().into_iter().flatten().find(|pair| pair.key == "psyforge");
    let metadata = stored.and_then(|pair| pair.value.as_deref()).map(serde_json::from_str).transpose()?;
    let mut columns: Columns =
        about.schema().get_fields().iter().map(|field| (field.name().into(), Vec::new())).collect();
    for row in reader.get_row_iter(None)? {
        for ((_, cells), (_, cell)) in columns.iter_mut().zip(row?.get_column_iter()) {
            cells.push(match cell {
                Field::Str(text) => text.clone(),
                Field::Double(number) => number.to_string(),
                other => other.to_string(),
            });
        }
    }
    Ok((columns, metadata.unwrap_or_default()))
}

fn numpy(path: &Path) -> Parsed<(Columns, Value)> {
    let (mut archive, mut columns, mut metadata) =
        (ZipArchive::new(File::open(path)?)?, Vec::new(), Value::Null);
    for index in 0..archive.len() {
        let (mut file, mut bytes) = (archive.by_index(index)?, Vec::new());
        file.read_to_end(&mut bytes)?;
        let name = String::from_utf8_lossy(file.name_raw()).trim_end_matches(".npy").to_owned();
        let cells =
            array(&bytes).ok_or_else(|| format!("the array `{name}` is of no kind that psyforge writes"))?;
        match name.as_str() {
            "metadata" => metadata = serde_json::from_str(&cells.concat())?,
            _ => columns.push((name, cells)),
        }
    }
    Ok((columns, metadata))
}

/// The elements of a `.npy` file of version 1, as text.
fn array(bytes: &[u8]) -> Option<Vec<String>> {
    let (len, rest) = bytes.strip_prefix(b"\x93NUMPY\x01\x00")?.split_first_chunk()?;
    let (header, data) = rest.split_at_checked(u16::from_le_bytes(*len).into())?;
    let (dtype, _) = str::from_utf8(header).ok()?.split_once("'descr': '")?.1.split_once('\'')?;
    let words = data.as_chunks::<8>().0.iter();
    Some(match dtype {
        "<u8" => words.map(|word| u64::from_le_bytes(*word).to_string()).collect(),
        "<f8" => words.map(|word| f64::from_le_bytes(*word).to_string()).collect(),
        "|b1" => data.iter().map(|byte| (*byte != 0).to_string()).collect(),
        _ => {
            let longest: usize = dtype.strip_prefix("<U")?.parse().ok().filter(|longest| *longest > 0)?;
            let character = |code: &[u8; 4]| char::from_u32(u32::from_le_bytes(*code)).filter(|c| *c != '\0');
            let texts = data.as_chunks::<4>().0.chunks(longest);
            texts.map(|codes| codes.iter().filter_map(character).collect()).collect()
        }
    })
}
