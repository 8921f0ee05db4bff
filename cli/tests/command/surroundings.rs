//! Full disks, and kernel caches that are shared, damaged or out of reach.

#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Folder, Outcome};

const RUN: &str = "run line.toml --inputs line.csv";
const RESULTS: &str = "trial,echo.RESULT[0]\n0,6.0\n1,-5.0\n";

fn caching(folder: &Folder, cache: &str) -> Command {
    let mut command = folder.command(RUN);
    command.env("PSYFORGE_CACHE", cache);
    command
}

fn entries(folder: &Folder) -> Vec<PathBuf> {
    let files = fs::read_dir(folder.0.path().join("cache")).unwrap();
    files.map(|file| file.unwrap().path()).collect()
}

#[test]
fn processes_share_a_cache_and_mend_it() {
    let folder = Folder::new();
    let run_together = |count| {
        let children: Vec<_> = (0..count).map(|_| caching(&folder, "cache").spawn().unwrap()).collect();
        for child in children {
            assert_eq!(Outcome::from(child.wait_with_output().unwrap()).stdout, RESULTS);
        }
    };
    run_together(4);
    let [entry] = &entries(&folder)[..] else { panic!("one kernel makes one entry") };
    let (whole, written) = (fs::read(entry).unwrap(), inode(entry));
    run_together(1);
    assert_eq!(inode(entry), written, "it was generated again");

    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 1;
    fs::write(entry, damaged).unwrap();
    run_together(2);
    assert_eq!((entries(&folder).len(), fs::read(entry).unwrap()), (1, whole));
}

fn inode(path: &Path) -> u64 {
    std::os::unix::fs::MetadataExt::ino(&fs::metadata(path).unwrap())
}

#[test]
fn a_cache_that_is_off_or_cannot_be_written_changes_nothing() {
    let folder = Folder::new();
    let files = folder.file_count();
    // Not even root can add a file to `/proc/self`.
    for cache in ["off", "line.csv", "line.csv/cache", "/proc/self"] {
        let outcome = Outcome::from(caching(&folder, cache).output().unwrap());
        assert_eq!((&outcome.stdout[..], &outcome.stderr[..]), (RESULTS, ""));
    }
    assert_eq!(folder.file_count(), files);
}

/// No file may grow beyond 4 KiB, as if the disk were then full.
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 8";

#[test]
fn a_full_disk_is_an_error_and_damages_no_file() {
    let folder = Folder::new();
    let sweep = "sweep line.toml --inputs line.csv --seed 1 --grid slope=0:1:5000";
    for name in ["old.csv", "old.json", "old.parquet", "old.npz", "old.png", "old.shard"] {
        folder.write(name, "old");
        let (files, option) = (folder.file_count(), if name == "old.png" { "--plot" } else { "-o" });
        let shard = if name == "old.shard" { "--shard 0/2" } else { "" };
        folder
            .run_under(FULL_DISK, &format!("{sweep} {shard} {option} {name}"))
            .assert(1, &[name, "too large"]);
        assert_eq!((folder.read(name), folder.file_count()), ("old".into(), files));
    }
    folder.run_under(FULL_DISK, &format!("{sweep} > /dev/full")).assert(1, &["No space left"]);

    let resumable = format!("{sweep} --checkpoint work");
    folder.run_under(FULL_DISK, &resumable).assert(1, &["work", "too large"]);
    assert_eq!(folder.output(&resumable), folder.output(sweep));
}
