//! The parts of a job that ran apart.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use psyforge_runtime::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Header, Reader, refuse, write_frame, write_opening};

/// Missing shards that a message lists.
const MOST_LISTED: usize = 20;

/// Writes one shard. It is not part of the stable interface.
#[doc(hidden)]
pub struct ShardWriter<'w>(&'w mut dyn Write);

impl<'w> ShardWriter<'w> {
    /// Starts the file.
    pub fn new(destination: &'w mut dyn Write, header: &Header) -> io::Result<ShardWriter<'w>> {
        write_opening(destination, header)?;
        Ok(ShardWriter(destination))
    }

    /// Adds a frame whose numbers are in rows of `width`.
    pub fn append(&mut self, note: &impl Serialize, numbers: &[f64], width: usize) -> io::Result<()> {
        write_frame(self.0, note, numbers, width)
    }

    /// Marks it as complete.
    pub fn finish(self) -> io::Result<()> {
        write_frame(self.0, &(), &[], 1)?;
        self.0.flush()
    }
}

/// All the shards of one job.
#[derive(Debug)]
pub struct Shards {
    header: Header,
    paths: Vec<PathBuf>,
    pub(super) skip_flagged: bool,
}

impl Shards {
    /// Checks that the files, in any order, are every shard of one job, each once and each whole.
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Shards> {
        let first =
            paths.first().ok_or_else(|| Error::Argument("there are no shards to merge".into()))?.as_ref();
        let header = Reader::open(first, "shard")?.header;
        let (count, mut found) = (header.shard.count(), BTreeMap::new());
        for path in paths.iter().map(AsRef::as_ref) {
            let mut reader = Reader::open(path, "shard")?;
            let shard = reader.header.shard;
            let other_count = (shard.count() != count)
                .then(|| format!("it is one of {} shards, not of {count}", shard.count()));
            if let Some(difference) = reader.header.difference(&header).or(other_count) {
                return Err(refuse(path, format!("does not match {}: {difference}", first.display())));
            } else if let Some(other) = found.insert(shard.index(), path) {
                return Err(refuse(
                    path,
                    format!("shard {shard} is repeated: {} is that too", other.display()),
                ));
            }
            while !reader.next_frame()?.ok_or_else(|| refuse(path, "is incomplete or damaged"))?.is_last() {}
        }
        if found.len() < count as usize {
            let missing = (0..count).filter(|index| !found.contains_key(index)).take(MOST_LISTED);
            let missing: Vec<String> = missing.map(|index| format!("{index}/{count}")).collect();
            let lacking = count as usize - found.len();
            let more = if lacking > MOST_LISTED { ", ..." } else { "" };
            return Err(Error::Argument(format!(
                "missing {lacking} of {count} shards: {}{more}",
                missing.join(", ")
            )));
        }
        let paths: Vec<PathBuf> = found.into_values().map(Path::to_owned).collect();
        // Headers may differ in what changes no stored number, and then the order of the files must not matter.
        Ok(Shards { header: Reader::open(&paths[0], "shard")?.header, paths, skip_flagged: false })
    }

    /// What the modeller should know before using their results.
    pub fn warning(&self) -> Option<&'static str> {
        self.header.is_uncorrected().then_some(
            "these shards hold the numbers of psyforge 0.1.0; the changelog lists the results that have been corrected since",
        )
    }

    /// The kind of job: `sweep` or `fit`.
    pub fn job(&self) -> &str {
        &self.header.job
    }

    /// What decides the results of a job of this kind.
    #[doc(hidden)]
    pub fn identity<T: DeserializeOwned>(&self, job: &str) -> Result<T> {
        let identity = T::deserialize(&self.header.identity).ok().filter(|_| self.job() == job);
        identity.ok_or_else(|| refuse(&self.paths[0], format!("is not a shard of a {job}")))
    }

    /// Hands on the note and the numbers of every frame, in order.
    #[doc(hidden)]
    pub fn replay<T: DeserializeOwned, E: From<Error>>(
        &self,
        mut each: impl FnMut(T, Vec<f64>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        self.paths.iter().try_for_each(|path| match Reader::open(path, "shard")?.replay(&mut each)? {
            true => Ok(()),
            false => Err(refuse(path, "is incomplete or damaged").into()),
        })
    }
}
