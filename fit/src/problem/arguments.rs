//! Reads the values of a fit's options from the command line.

use psyforge_runtime::declare::{finite_number, split_assignment};

use super::values::{Bounds, Columns, Labels, Named, TimeWindow};

type Result<T> = std::result::Result<T, String>;

fn named<T>(text: &str, read: impl Fn(&str) -> Result<T>) -> Result<Named<T>> {
    let (name, value) = split_assignment(text, "a name, `=` and a value")?;
    Ok((name, read(value)?))
}

/// `NAME=COLUMN`
pub(crate) fn column(text: &str) -> Result<Named<String>> {
    named(text, |column| Ok(column.into()))
}

/// `NODE=COLUMN,COLUMN`
pub(crate) fn columns(text: &str) -> Result<Named<Columns>> {
    named(text, |columns| Ok(columns.split(',').map(|column| column.trim().into()).collect()))
}

/// `PATH=NUMBER`
pub(crate) fn number(text: &str) -> Result<Named<f64>> {
    named(text, finite_number)
}

/// `PATH=LOW:HIGH`
pub(crate) fn free(text: &str) -> Result<Named<Bounds>> {
    named(text, bounds)
}

/// `LOW:HIGH`
pub(crate) fn bounds(text: &str) -> Result<Bounds> {
    let (low, high) = text.split_once([':', ',']).ok_or_else(|| format!("`{text}` is not LOW:HIGH"))?;
    Ok((finite_number(low)?, finite_number(high)?))
}

/// `A,B,C`, which stand for 0, 1 and 2, or `A=CODE,B=CODE`
pub(crate) fn labels(text: &str) -> Result<Labels> {
    let label = |(position, label): (u32, &str)| match text.contains('=') {
        true => split_assignment(label, "LABEL=CODE for each choice")
            .and_then(|(label, code)| Ok((label, finite_number(code)?))),
        false => Ok((label.trim().to_owned(), position.into())),
    };
    (0..).zip(text.split(',')).map(label).collect()
}

/// `LOW:HIGH`, where the second may be `inf` or left out; or `ignore`
pub(crate) fn window(text: &str) -> Result<TimeWindow> {
    match text.trim().split_once(':') {
        None if text.trim().eq_ignore_ascii_case("ignore") => Ok(TimeWindow::Ignore),
        Some((low, "" | "inf")) => Ok(TimeWindow::Between(finite_number(low)?, None)),
        _ => bounds(text).map(|(low, high)| TimeWindow::Between(low, Some(high))),
    }
}

/// `COLUMN=RULE`, where the rule may hold `=` too
pub(crate) fn rule(text: &str) -> Result<Named<String>> {
    let (column, rule) = text.split_once('=').ok_or("expected COLUMN=RULE")?;
    Ok((column.trim().into(), rule.into()))
}

/// `NAME=PRIOR`, where the name and the prior's arguments may both hold `=`
pub(crate) fn prior(text: &str) -> Result<Named<String>> {
    let starts_call = |rest: &str| {
        rest.split_once('(')
            .is_some_and(|(name, _)| name.trim().chars().all(|c| c.is_alphabetic() || c == '.'))
    };
    let mut splits = text.match_indices('=').map(|(at, _)| (text[..at].trim(), text[at + 1..].trim()));
    let (name, prior) = splits
        .find(|(_, rest)| starts_call(rest))
        .ok_or("expected NAME=PRIOR, as in `threshold=Gamma(4, 4)`")?;
    Ok((name.into(), prior.into()))
}
