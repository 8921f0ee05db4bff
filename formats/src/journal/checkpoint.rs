//! A journal of work done, from which a job resumes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use psyforge_core::write_atomically;
use psyforge_runtime::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Header, Reader, refuse, write_frame, write_opening};
use crate::error::cannot_write;

/// A killed process loses nothing that it wrote. A machine that fails loses at most this much.
const SYNC_INTERVAL: Duration = Duration::from_secs(5);

/// A file in which a sweep or a fit keeps its work, so that after a kill it resumes to the same result.
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    earlier: Option<Reader>,
}

impl Checkpoint {
    /// The file need not exist. One that is no checkpoint is refused, and never overwritten.
    pub fn open(path: impl AsRef<Path>) -> Result<Checkpoint> {
        let path = path.as_ref();
        let earlier = match fs::metadata(path) {
            Ok(metadata) if !metadata.is_file() => {
                return Err(refuse(path, "is not a file, so it cannot be a checkpoint"));
            }
            Ok(metadata) if metadata.len() > 0 => Some(Reader::open(path, "checkpoint")?),
            _ => None,
        };
        Ok(Checkpoint { path: path.to_owned(), earlier })
    }

    /// The seed of the job that it holds, if it holds one.
    pub fn seed(&self) -> Option<u64> {
        self.earlier.as_ref()?.header.identity["origin"]["seed"].as_u64()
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
        let intact = match self.earlier {
            Some(mut reader) => {
                let _held = open_alone(&path)?;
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
                Some(reader.intact)
            }
            None => write_atomically(&path, |file| write_opening(file, header))
                .map(|()| None)
                .map_err(unwritable)?,
        };
        let file = open_alone(&path)?;
        // A kill may have left part of a frame.
        intact.map_or(Ok(()), |len| file.set_len(len)).map_err(unwritable)?;
        Ok(Log { path, file, synced: Instant::now() })
    }
}

/// Opens a file for adding to, and keeps other processes from that until this one closes it anywhere.
///
/// On a file system without locks, it only opens it.
fn open_alone(path: &Path) -> Result<File> {
    let file = File::options().append(true).open(path).map_err(|error| cannot_write(path, &error))?;
    #[cfg(unix)]
    {
        use rustix::fs::{FlockOperation, fcntl_lock};
        use rustix::io::Errno;
        if let Err(Errno::AGAIN | Errno::ACCESS) = fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive)
        {
            return Err(refuse(path, "is in use by another process"));
        }
    }
    Ok(file)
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
