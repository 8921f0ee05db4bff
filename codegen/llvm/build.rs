//! Hashes the sources of the code generator, so that no build takes another's code from a cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn hash_folder(folder: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| match path.is_dir() {
        true => hash_folder(path, hasher),
        false => fs::read(path).map(|bytes| bytes.hash(hasher)),
    })
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    // The IR's crate lays out frames. Where it is not beside this one, its version tells it apart.
    for folder in ["src", "../../ir/src"].map(Path::new).into_iter().filter(|folder| folder.is_dir()) {
        hash_folder(folder, &mut hasher)?;
        println!("cargo::rerun-if-changed={}", folder.display());
    }
    println!("cargo::rustc-env=SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}
