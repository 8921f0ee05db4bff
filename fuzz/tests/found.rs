//! Inputs that once failed the fuzzer's checks.

use std::fs;
use std::path::Path;

#[test]
fn what_once_failed_stays_mended() {
    let mut tried = 0;
    for (name, check) in psyforge_fuzz::PARSERS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("found").join(name);
        for file in folder.read_dir().into_iter().flatten() {
            let path = file.unwrap().path();
            println!("{}", path.display());
            check(&String::from_utf8_lossy(&fs::read(path).unwrap()));
            tried += 1;
        }
    }
    assert!(tried > 0);
}
