//! `psyforge compare`

use std::path::{Path, PathBuf};

use psyforge_fit::{Candidate, Comparison, CrossValidation, Loo};

use crate::arguments::CompareArguments;
use crate::failure::{Failure, Result};
use crate::messages;
use crate::output::{check_files, check_format, write_table};

pub(super) fn compare(CompareArguments { fits, out }: &CompareArguments) -> Result {
    let (names, paths): (Vec<_>, Vec<_>) = fits.iter().map(|argument| named(argument)).unzip();
    check_format(out).and(check_files(&paths, &[&out.file]))?;
    let (mut candidates, mut draws) = (Vec::new(), Vec::new());
    for (name, path) in names.into_iter().zip(&paths) {
        // Files of one name in several folders go by their whole paths.
        let is_unique = paths.iter().filter(|other| other.file_stem() == path.file_stem()).count() == 1;
        let own = path.file_stem().filter(|_| is_unique).unwrap_or(path.as_os_str()).to_string_lossy();
        match Loo::read(path)? {
            Some(loo) => draws.push((name.unwrap_or(&own).to_owned(), loo)),
            None => candidates.push(Candidate::read(name.unwrap_or(&own), path)?),
        }
    }
    match (draws.first(), candidates.is_empty()) {
        (None, _) => {
            let compared = Comparison::new(&candidates)?;
            compared.warnings.iter().for_each(messages::warn);
            write_table(out, Comparison::columns(), &compared.metadata(), |table| {
                Ok(compared.write_rows(table)?)
            })
        }
        (Some((name, _)), false) => Err(Failure::BadInput(format!(
            "`{name}` holds draws, which can only be compared with other draws"
        ))),
        (Some(_), true) => {
            let compared = CrossValidation::new(draws)?;
            compared.warnings.iter().for_each(messages::warn);
            write_table(out, CrossValidation::columns(), &compared.metadata(), |table| {
                Ok(compared.write_rows(table)?)
            })
        }
    }
}

/// Splits `NAME=FILE`, unless the whole is the name of a file.
fn named(argument: &Path) -> (Option<&str>, PathBuf) {
    match argument.to_str().and_then(|text| text.split_once('=')) {
        Some((name, path)) if !name.is_empty() && !argument.exists() => (Some(name), path.into()),
        _ => (None, argument.into()),
    }
}
