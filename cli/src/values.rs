//! The arguments that give something to a parameter.

use std::str::FromStr;

use psyforge_core::Numbers;
use psyforge_runtime::declare::{finite_number, split_assignment};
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

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Assignment, String> {
        let (path, value) = split_assignment(text, "PATH=VALUE")?;
        let value = if value.starts_with('[') { list(value)? } else { finite_number(value)?.into() };
        Ok(Assignment { path, value })
    }
}

impl FromStr for GridAxis {
    type Err = String;

    fn from_str(text: &str) -> Result<GridAxis, String> {
        let (path, values) = split_assignment(text, "PATH=START:STOP:COUNT or PATH=A,B,C")?;
        let values: Vec<f64> = match values.split(':').collect::<Vec<_>>()[..] {
            [list] => list.split(',').map(finite_number).collect::<Result<_, _>>()?,
            [start, stop, count] => {
                linspace(finite_number(start)?, finite_number(stop)?, axis_length(count)?)
            }
            _ => return Err(format!("`{values}` is not a range, which is START:STOP:COUNT")),
        };
        match values.iter().all(|value| value.is_finite()) {
            true => Ok(GridAxis { path, values }),
            false => Err("the range is too wide to divide".into()),
        }
    }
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
