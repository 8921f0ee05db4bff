//! The one format of shards and checkpoints: text that grows a frame at a time, and survives being cut short.
//!
//! After the first line come *frames*. A frame is any number of rows of numbers, and then the line
//! `# CHECKSUM NOTE`, whose note is JSON and whose checksum is the CRC-32 of the rows and the note. The first
//! frame's note is a [`Header`]. A shard ends with the note `null`.

mod checkpoint;
mod lock;
mod shards;
mod sweeps;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use psyforge_runtime::{Correction, Error, Result, Shard};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use checkpoint::{Checkpoint, Log};
pub use shards::{ShardWriter, Shards};
pub use sweeps::{Compute, decode_piece, encode_piece, resume_sweep, write_sweep_shard};

/// The first line is this, and the number of the format.
const OPENING: &str = "# psyforge journal, format ";
/// Format 2 adds counts to the sums of a sweep with gaps, and the job's corrections. Format 1 reads as it.
const FORMAT: u32 = 2;
/// The fields of an identity that change nothing that a journal holds.
const INCIDENTAL: [&str; 4] = ["version", "warnings", "skip_flagged", "stand_ins"];

/// Which part of which job a journal is of. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    job: String,
    shard: Shard,
    identity: Value,
}

impl Header {
    /// `identity` is all that decides the job's results, with its `origin` among the fields.
    pub fn new(job: &str, shard: Shard, identity: &impl Serialize) -> Result<Header> {
        let identity = serde_json::to_value(identity).map_err(|error| Error::Internal(error.to_string()))?;
        Ok(Header { job: job.into(), shard, identity })
    }

    /// How this job differs from another, if it does.
    fn difference(&self, other: &Header) -> Option<String> {
        let of_kind = (self.job != other.job).then(|| format!("it is a {}, not a {}", self.job, other.job));
        let of_versions = || other.corrections_since(self).or_else(|| self.corrections_since(other));
        let of_fields = || {
            let difference = difference("identity", &self.identity, &other.identity)?;
            let is_reread = self.is_uncorrected() != other.is_uncorrected() && difference.contains("`data`");
            Some(
                difference
                    + if is_reread {
                        ", which psyforge 0.1.0 may have misread, as the changelog says"
                    } else {
                        ""
                    },
            )
        };
        of_kind.or_else(of_versions).or_else(of_fields)
    }

    fn is_uncorrected(&self) -> bool {
        self.identity["origin"]["version"] == "0.1.0"
    }

    /// Why this job's numbers are not those that the version of an `earlier` header gave, if they are not.
    fn corrections_since(&self, earlier: &Header) -> Option<String> {
        let is_same_model = self.identity["origin"]["model"] == earlier.identity["origin"]["model"];
        let corrections = Vec::<Correction>::deserialize(&self.identity["corrections"]).ok()?;
        let reasons: Vec<&str> = corrections.into_iter().map(Correction::reason).collect();
        (earlier.is_uncorrected() && is_same_model).then(|| {
            format!(
                "numbers from psyforge 0.1.0 cannot be mixed with corrected ones, since there {}",
                reasons.join(", and ")
            )
        })
    }
}

/// An absent field is null, so one that a later version adds must be null by default.
fn difference(name: &str, own: &Value, other: &Value) -> Option<String> {
    match (own, other) {
        _ if own == other || INCIDENTAL.contains(&name) => None,
        (Value::Object(own), Value::Object(other)) => own.keys().chain(other.keys()).find_map(|name| {
            let [own, other] = [own, other].map(|fields| fields.get(name).unwrap_or(&Value::Null));
            difference(name, own, other)
        }),
        _ if own.to_string().len().max(other.to_string().len()) <= 24 => {
            Some(format!("it has `{name}` {own}, not {other}"))
        }
        _ => Some(format!("it differs in `{name}`")),
    }
}

/// Writes a frame whose numbers are in rows of `width`.
fn write_frame(file: &mut dyn Write, note: &impl Serialize, numbers: &[f64], width: usize) -> io::Result<()> {
    let (mut rows, mut digits) = (String::new(), ryu::Buffer::new());
    for (index, &number) in (1..).zip(numbers) {
        rows.push_str(digits.format(number));
        rows.push(if index % width == 0 { '\n' } else { ',' });
    }
    let note = serde_json::to_string(note)?;
    writeln!(file, "{rows}# {} {note}", checksum(rows.as_bytes(), note.as_bytes()))
}

fn write_opening(file: &mut dyn Write, header: &Header) -> io::Result<()> {
    writeln!(file, "{OPENING}{FORMAT}")?;
    write_frame(file, header, &[], 1)
}

fn checksum(rows: &[u8], note: &[u8]) -> String {
    let mut hasher = crc32fast::Hasher::new();
    [rows, note].iter().for_each(|part| hasher.update(part));
    format!("{:08x}", hasher.finalize())
}

/// A frame whose checksum holds.
struct Frame {
    rows: Vec<u8>,
    note: Vec<u8>,
}

impl Frame {
    fn read(lines: &mut impl BufRead) -> io::Result<Option<Frame>> {
        let mut rows = Vec::new();
        loop {
            let start = rows.len();
            if lines.read_until(b'\n', &mut rows)? == 0 {
                return Ok(None);
            } else if rows[start] == b'#' {
                let line = rows.split_off(start);
                let parts =
                    line.strip_suffix(b"\n").and_then(|line| Some((line.get(2..10)?, line.get(11..)?)));
                let intact = parts.filter(|(stated, note)| *stated == checksum(&rows, note).as_bytes());
                return Ok(intact.map(|(_, note)| Frame { rows, note: note.to_vec() }));
            }
        }
    }

    fn is_last(&self) -> bool {
        self.note == b"null"
    }

    fn parse<T: DeserializeOwned>(&self) -> Option<(T, Vec<f64>)> {
        let numbers =
            str::from_utf8(&self.rows).ok()?.split_terminator([',', '\n']).map(|text| text.parse().ok());
        Some((serde_json::from_slice(&self.note).ok()?, numbers.collect::<Option<_>>()?))
    }
}

/// A journal that is being read.
#[derive(Debug)]
struct Reader {
    path: PathBuf,
    lines: BufReader<File>,
    header: Header,
    /// The bytes up to the end of the latest frame.
    intact: u64,
}

impl Reader {
    /// `what` is what the file should be.
    fn open(path: &Path, what: &str) -> Result<Reader> {
        Reader::new(File::open(path).map_err(|error| unreadable(path, &error))?, path, what)
    }

    /// Reads the header of a file that is open and at its start.
    fn new(file: File, path: &Path, what: &str) -> Result<Reader> {
        let unreadable = |error: io::Error| unreadable(path, &error);
        let (mut lines, mut opening) = (BufReader::new(file), Vec::new());
        lines.by_ref().take(64).read_until(b'\n', &mut opening).map_err(unreadable)?;
        match String::from_utf8_lossy(&opening).trim_end().strip_prefix(OPENING).map(str::parse::<u32>) {
            Some(Ok(1..=FORMAT)) => {}
            Some(Ok(later)) => {
                return Err(refuse(path, format!("is in format {later}, which needs a later psyforge")));
            }
            _ => return Err(refuse(path, format!("is not a {what} of psyforge's"))),
        }
        let frame = Frame::read(&mut lines).map_err(unreadable)?;
        let (header, _) = frame.and_then(|frame| frame.parse()).ok_or_else(|| refuse(path, "is damaged"))?;
        let intact = io::Seek::stream_position(&mut lines).map_err(unreadable)?;
        Ok(Reader { path: path.to_owned(), lines, header, intact })
    }

    /// None at the end of the file, or of its intact part.
    fn next_frame(&mut self) -> Result<Option<Frame>> {
        let unreadable = |error: io::Error| unreadable(&self.path, &error);
        let frame = Frame::read(&mut self.lines).map_err(unreadable)?;
        if frame.is_some() {
            self.intact = io::Seek::stream_position(&mut self.lines).map_err(unreadable)?;
        }
        Ok(frame)
    }

    /// Hands on the note and the numbers of each remaining frame. It says whether the journal was complete.
    fn replay<T: DeserializeOwned, E: From<Error>>(
        &mut self,
        mut each: impl FnMut(T, Vec<f64>) -> std::result::Result<(), E>,
    ) -> std::result::Result<bool, E> {
        while let Some(frame) = self.next_frame()? {
            if frame.is_last() {
                return Ok(true);
            }
            let (note, numbers) = frame.parse().ok_or_else(|| refuse(&self.path, "is damaged"))?;
            each(note, numbers)?;
        }
        Ok(false)
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    refuse(path, format!("cannot be read: {error}"))
}

fn refuse(path: &Path, complaint: impl std::fmt::Display) -> Error {
    Error::Argument(format!("{}: {complaint}", path.display()))
}
