//! The arguments that give something to a parameter, a node or a port.

use std::str::FromStr;

use psyforge_core::Numbers;
use psyforge_runtime::linspace;

/// Keeps a slip of the finger from filling the memory.
const MOST_AXIS_VALUES: usize = 1 << 24;

/// `PATH=VALUE`
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub path: String,
    pub value: Numbers,
}

/// `PATH=START:STOP:COUNT` or `PATH=A,B,C`
#[derive(Clone, Debug)]
pub(crate) struct GridAxis {
    pub path: String,
    pub values: Vec<f64>,
}

/// `NAME=...`
#[derive(Clone, Debug)]
pub(crate) struct Pair<T>(pub String, pub T);

/// A finite one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number(pub f64);

/// `LOW:HIGH`
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span(pub f64, pub f64);

/// `A,B,C`, which stand for 0, 1 and 2, or `A=CODE,B=CODE`
#[derive(Clone, Debug)]
pub(crate) struct Labels(pub Vec<(String, f64)>);

impl<T: FromStr<Err: ToString>> FromStr for Pair<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Pair<T>, String> {
        let (name, value) = split(text, "a name, `=` and a value")?;
        Ok(Pair(name, value.parse().map_err(|error: T::Err| error.to_string())?))
    }
}

impl FromStr for Number {
    type Err = String;

    fn from_str(text: &str) -> Result<Number, String> {
        number(text).map(Number)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Span, String> {
        let (low, high) = text.split_once([':', ',']).ok_or_else(|| format!("`{text}` is not LOW:HIGH"))?;
        Ok(Span(number(low)?, number(high)?))
    }
}

impl FromStr for Labels {
    type Err = String;

    fn from_str(text: &str) -> Result<Labels, String> {
        let label = |(position, label): (u32, &str)| match text.contains('=') {
            true => split(label, "LABEL=CODE for each choice")
                .and_then(|(label, code)| Ok((label, number(code)?))),
            false => Ok((label.trim().to_owned(), position.into())),
        };
        (0..).zip(text.split(',')).map(label).collect::<Result<_, _>>().map(Labels)
    }
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Assignment, String> {
        let (path, value) = split(text, "PATH=VALUE")?;
        let value = if value.starts_with('[') { list(value)? } else { number(value)?.into() };
        Ok(Assignment { path, value })
    }
}

impl FromStr for GridAxis {
    type Err = String;

    fn from_str(text: &str) -> Result<GridAxis, String> {
        let (path, values) = split(text, "PATH=START:STOP:COUNT or PATH=A,B,C")?;
        let values: Vec<f64> = match values.split(':').collect::<Vec<_>>()[..] {
            [list] => list.split(',').map(number).collect::<Result<_, _>>()?,
            [start, stop, count] => linspace(number(start)?, number(stop)?, axis_length(count)?),
            _ => return Err(format!("`{values}` is not a range, which is START:STOP:COUNT")),
        };
        match values.iter().all(|value| value.is_finite()) {
            true => Ok(GridAxis { path, values }),
            false => Err("the range is too wide to divide".into()),
        }
    }
}

/// A name may hold `=`, but a value cannot.
fn split<'t>(text: &'t str, form: &str) -> Result<(String, &'t str), String> {
    match text.rsplit_once('=').map(|(path, value)| (path.trim(), value.trim())) {
        Some((path, value)) if !path.is_empty() && !value.is_empty() => Ok((path.to_owned(), value)),
        _ => Err(format!("expected {form}")),
    }
}

fn number(text: &str) -> Result<f64, String> {
    let finite = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    finite.ok_or_else(|| format!("`{text}` is not a finite number"))
}

fn list(text: &str) -> Result<Numbers, String> {
    serde_json::from_str::<Vec<f64>>(text)
        .map(Numbers::from)
        .or_else(|_| serde_json::from_str::<Vec<Vec<f64>>>(text).map(Numbers::from))
        .map_err(|_| format!("`{text}` is not a list such as [0.5, 1] or [[1, 0], [0, 1]]"))
}

fn axis_length(text: &str) -> Result<usize, String> {
    let allowed = text.trim().parse().ok().filter(|count| (1..=MOST_AXIS_VALUES).contains(count));
    allowed.ok_or_else(|| {
        format!("COUNT is how many values there are, from 1 to {MOST_AXIS_VALUES}, not `{text}`")
    })
}

/// `LOW:HIGH`, where the second may be `inf` or left out; or `ignore`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Window {
    Between(f64, f64),
    Ignore,
}

impl FromStr for Window {
    type Err = String;

    fn from_str(text: &str) -> Result<Window, String> {
        match text.trim().split_once(':') {
            None if text.trim().eq_ignore_ascii_case("ignore") => Ok(Window::Ignore),
            Some((low, "" | "inf")) => Ok(Window::Between(low.parse::<Number>()?.0, f64::INFINITY)),
            _ => text.parse().map(|Span(low, high)| Window::Between(low, high)),
        }
    }
}

/// `COLUMN=RULE`, where the rule may hold `=` too.
#[derive(Clone, Debug)]
pub(crate) struct Feedback(pub String, pub String);

impl FromStr for Feedback {
    type Err = String;

    fn from_str(text: &str) -> Result<Feedback, String> {
        let (column, rule) = text.split_once('=').ok_or("expected COLUMN=RULE")?;
        Ok(Feedback(column.trim().into(), rule.into()))
    }
}
