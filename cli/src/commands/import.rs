//! `psyforge import`

use psyforge_core::Syntax;
use psyforge_formats::import_mdf;

use crate::arguments::ImportArguments;
use crate::failure::Result;
use crate::output::{check_files, model_syntax, print, write_file};

pub(super) fn import(ImportArguments { file, time_step, out }: &ImportArguments) -> Result {
    let syntax = out.as_deref().map_or(Ok(Syntax::Toml), |path| model_syntax("-o", path))?;
    check_files([file], &[out])?;
    let text = import_mdf(file, *time_step)?.to_text(syntax)?;
    match out {
        Some(path) => write_file(path, |file| Ok(file.write_all(text.as_bytes())?)),
        None => print(&text),
    }
}
