//! Feeds libFuzzer's inputs to the parser that the variable `PARSER` names.

#![no_main]

use std::sync::LazyLock;

use psyforge_fuzz::PARSERS;

static PARSER: LazyLock<fn(&str)> = LazyLock::new(|| {
    let wanted = std::env::var("PARSER").unwrap_or_default();
    let found = PARSERS.into_iter().find(|(name, _)| *name == wanted);
    found.expect("PARSER must be model, expression, table or grid").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| PARSER(&String::from_utf8_lossy(bytes)));
