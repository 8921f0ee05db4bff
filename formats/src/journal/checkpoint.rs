//! A journal of work done, from which a job resumes.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use psyforge_runtime::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::lock::open_alone;
use super::{Header, Reader, refuse, write_frame, write_opening};
use crate::error::cannot_write;

/// A killed process loses nothing that it wrote. A machine that fails loses at most this much.
const SYNC_INTERVAL: Duration = Duration::from_secs(5);

/// A file in which a sweep or a fit keeps its work, so that after a kill it resumes to the same result.
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    seed: Option<u64>,
}

impl Checkpoint {
    /// The file need not exist. One that is no checkpoint is refused, and never overwritten.
    pub fn open(path: impl AsRef<Path>) -> Result<Checkpoint> {
        let path = path.as_ref();
        let seed = match fs::metadata(path) {
            Ok(metadata) if !metadata.is_file() => {
                return Err(refuse(path, "is not a file, so it cannot be a checkpoint"));
            }
            Ok(metadata) if metadata.len() > 0 => {
                Reader::open(path, "checkpoint")?.header.identity["origin"]["seed"].as_u64()
            }
            _ => None,
        };
        Ok(Checkpoint { path: path.to_owned(), seed })
    }

    /// The seed of the job that it holds, if it holds one.
    pub fn seed(&self) -> Option<u64> {
        self.seed
    }

    /// Hands on the frames of earlier work, if that was on the same job, and opens the file for more.
    #[doc(hidden)]
    pub fn resume<T: DeserializeOwned, E: From<Error>>(
        self,
        header: &Header,
        each: impl FnMut(T, Vec<f64>) -> std::result::Result<(), E>,
    ) -> std::result::Result<Log, E> {
        let path = self.path;
        let unwritable = |error: io::Error| cannot_write(&path, &error);
        // All is done under the lock and through this one handle, since closing any other would release the lock.
        let mut file = open_alone(&path)
            .map_err(unwritable)?
            .ok_or_else(|| refuse(&path, "is in use by another process"))?;
        if file.metadata().map_err(unwritable)?.len() == 0 {
            let mut opening = Vec::new();
            let written = write_opening(&mut opening, header).and_then(|()| file.write_all(&opening));
            // Half a header would pass for another program's file, which is never overwritten.
            written
                .and_then(|()| file.sync_all())
                .inspect_err(|_| drop(file.set_len(0)))
                .map_err(unwritable)?;
        } else {
            let mut reader = Reader::new(file, &path, "checkpoint")?;
            let (own, wanted) = (reader.header.shard, header.shard);
            let other_shard = (own != wanted).then(|| format!("it is of shard {own}, not {wanted}"));
            if let Some(difference) = reader.header.difference(header).or(other_shard) {
                let advice = "delete it, or name another file";
                return Err(refuse(
                    &path,
                    format!("is the checkpoint of another job: {difference}; {advice}"),
                )
                .into());
            } else if reader.replay(each)? {
                return Err(refuse(&path, "is a finished shard, not a checkpoint").into());
            }
            file = reader.lines.into_inner();
            // A kill may have left part of a frame.
            file.set_len(reader.intact).and_then(|()| file.seek(SeekFrom::End(0))).map_err(unwritable)?;
        }
        Ok(Log { path, file, synced: Instant::now() })
    }
}

/// A checkpoint that is being added to. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Debug)]
pub struct Log {
    path: PathBuf,
    file: File,
    synced: Instant,
}

impl Log {
    /// Adds a frame whose numbers are in rows of `width`.
    pub fn append(&mut self, note: &impl Serialize, numbers: &[f64], width: usize) -> Result<()> {
        let mut frame = Vec::new();
        let written =
            write_frame(&mut frame, note, numbers, width).and_then(|()| self.file.write_all(&frame));
        written.and_then(|()| self.sync_if_due()).map_err(|error| cannot_write(&self.path, &error))
    }

    fn sync_if_due(&mut self) -> io::Result<()> {
        if self.synced.elapsed() >= SYNC_INTERVAL {
            self.file.sync_data()?;
            self.synced = Instant::now();
        }
        Ok(())
    }
}
