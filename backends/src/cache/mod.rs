//! Keeps generated code on disk, so that another process need not generate it again.
//!
//! An entry is named by a hash of all that decides its code, and starts with a checksum of that name and
//! the code. Trouble with the cache is never an error: the code is then just generated.

mod folder;

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use psyforge_llvm::{Source, Target, generator};
use sha2::{Digest, Sha256};

/// Names the folder, or is `off`.
const VARIABLE: &str = "PSYFORGE_CACHE";
/// It is part of each entry's name, so entries of another layout are never read.
const FORMAT: u32 = 1;
const SUFFIX: &str = ".kernel";
/// Beyond this, the entries that were used least recently go.
const MOST_BYTES: u64 = 256 << 20;

/// The code for a program on a target: from the cache, or else from `generate`.
pub(crate) fn code<E>(
    source: Source,
    target: &Target,
    generate: impl FnOnce() -> Result<Vec<u8>, E>,
) -> Result<Vec<u8>, E> {
    let Some(cache) = Cache::of_user() else { return generate() };
    cache.get_or_add(&name_of((FORMAT, generator(), target, source)), generate)
}

/// Other bytes that are costly to make, such as a trained emulator: from the cache, or else from `make`. `key` must hold
/// all that decides them.
pub fn cached<E>(key: &str, make: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<Vec<u8>, E> {
    let Some(cache) = Cache::of_user() else { return make() };
    cache.get_or_add(&name_of((FORMAT, generator(), key)), make)
}

/// The SHA-256 of all that a value feeds to a hasher. That is far quicker than printing a large program.
fn name_of(value: impl Hash) -> String {
    struct Bytes(Vec<u8>);
    impl Hasher for Bytes {
        fn write(&mut self, bytes: &[u8]) {
            self.0.extend_from_slice(bytes);
        }

        fn finish(&self) -> u64 {
            unreachable!("`Hash` only writes")
        }
    }
    let mut bytes = Bytes(Vec::new());
    value.hash(&mut bytes);
    Sha256::digest(bytes.0).iter().map(|byte| format!("{byte:02x}")).collect()
}

struct Cache {
    folder: PathBuf,
    most_bytes: u64,
}

impl Cache {
    fn of_user() -> Option<Cache> {
        let folder = match std::env::var_os(VARIABLE).filter(|setting| !setting.is_empty()) {
            Some(setting) if setting == "off" => return None,
            Some(setting) => setting.into(),
            None => dirs::cache_dir()?.join("psyforge"),
        };
        Cache::open(folder, MOST_BYTES)
    }

    /// Entries are run as machine code, so a folder that another user can write to is not used.
    fn open(folder: PathBuf, most_bytes: u64) -> Option<Cache> {
        folder::create(&folder).ok()?;
        folder::is_private(&folder).ok()?.then_some(Cache { folder, most_bytes })
    }

    fn get_or_add<E>(&self, key: &str, generate: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<Vec<u8>, E> {
        let path = self.folder.join(format!("{key}{SUFFIX}"));
        if let Some(code) = read(&path, key) {
            _ = mark_used(&path, SystemTime::now());
            return Ok(code);
        }
        let code = generate()?;
        _ = self.write(&path, key, &code).and_then(|()| self.trim());
        Ok(code)
    }

    fn write(&self, path: &Path, key: &str, code: &[u8]) -> io::Result<()> {
        // With the suffix, a draft that a killed process leaves behind is trimmed like any entry.
        let mut draft = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)?;
        draft.write_all(&[&checksum(key, code), code].concat())?;
        draft.persist(path).map(drop).map_err(|error| error.error)
    }

    fn trim(&self) -> io::Result<()> {
        let files = fs::read_dir(&self.folder)?.flatten();
        let own = files.filter(|file| file.file_name().to_string_lossy().ends_with(SUFFIX));
        let described = own.filter_map(|file| {
            let metadata = file.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), file.path()))
        });
        let (mut entries, mut kept): (Vec<_>, u64) = (described.collect(), 0);
        entries.sort();
        for (_, bytes, path) in entries.into_iter().rev() {
            kept += bytes;
            if kept > self.most_bytes {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn mark_used(entry: &Path, time: SystemTime) -> io::Result<()> {
    // Windows sets the time only through a handle that can write.
    File::options().write(true).open(entry)?.set_modified(time)
}

fn checksum(key: &str, code: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(code).finalize().into()
}

fn read(path: &Path, key: &str) -> Option<Vec<u8>> {
    let entry = fs::read(path).ok()?;
    let (stated, code) = entry.split_first_chunk()?;
    (*stated == checksum(key, code)).then(|| code.to_vec())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn private_folder() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        #[cfg(unix)]
        fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
        folder
    }

    /// What the cache gives for a key, if `fresh` would be generated for it.
    fn fetch(cache: &Cache, key: &str, fresh: &str) -> String {
        String::from_utf8(cache.get_or_add(key, || Ok::<_, ()>(fresh.into())).unwrap()).unwrap()
    }

    #[test]
    fn programs_that_differ_in_one_bit_or_in_their_lanes_have_different_names() {
        let name = |number: f64, lanes: usize| {
            let b = psyforge_ir::Builder::new("named");
            b.store(
                b.buffer("out", psyforge_ir::Access::Write, 0),
                0,
                psyforge_ir::Value::number(psyforge_ir::Type::F64, number),
            );
            name_of(Source::Lanes(&psyforge_ir::passes::flatten(b.finish(), lanes)))
        };
        assert_eq!(name(0.0, 4), name(0.0, 4));
        assert!(name(0.0, 4) != name(-0.0, 4) && name(0.0, 4) != name(0.0, 8));
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_generated_again() {
        let folder = private_folder();
        let (cache, entry) =
            (Cache::open(folder.path().into(), 1000).unwrap(), folder.path().join("a.kernel"));
        assert_eq!([fetch(&cache, "a", "first"), fetch(&cache, "a", "second")], ["first"; 2]);
        fs::copy(&entry, folder.path().join("b.kernel")).unwrap();
        assert_eq!(fetch(&cache, "b", "other"), "other");
        let whole = fs::read(&entry).unwrap();
        for damaged in [&whole[..0], &whole[..whole.len() - 1], &[&whole[..], b"!"].concat()] {
            fs::write(&entry, damaged).unwrap();
            assert_eq!([fetch(&cache, "a", "again"), fetch(&cache, "a", "unused")], ["again"; 2]);
        }
    }

    #[test]
    fn the_entry_used_longest_ago_goes_and_other_files_stay() {
        let folder = private_folder();
        let cache = Cache::open(folder.path().into(), 2 * 35).unwrap();
        fs::write(folder.path().join("notes.txt"), [0; 100]).unwrap();
        for (key, age) in [("a", 20), ("b", 10)] {
            fetch(&cache, key, "old");
            let entry = folder.path().join(format!("{key}.kernel"));
            mark_used(&entry, SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        assert_eq!(["a", "c", "a", "b"].map(|key| fetch(&cache, key, "new")), ["old", "new", "old", "new"]);
        assert!(folder.path().join("notes.txt").exists());
    }

    #[test]
    fn a_folder_that_vanishes_costs_only_time() {
        let folder = private_folder();
        let cache = Cache::open(folder.path().into(), 1000).unwrap();
        drop(folder);
        assert_eq!([fetch(&cache, "a", "first"), fetch(&cache, "a", "second")], ["first", "second"]);
    }

    #[cfg(unix)]
    #[test]
    fn a_folder_that_others_can_write_to_is_not_used() {
        let folder = private_folder();
        fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o775)).unwrap();
        assert!(Cache::open(folder.path().into(), 1000).is_none());
    }
}
