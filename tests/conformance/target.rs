//! A device and a precision, and how close numbers must be there.

use std::fmt;

use psyforge::prelude::*;

#[derive(Clone, Copy)]
pub struct Target {
    pub device: DeviceSpec,
    pub precision: Precision,
}

#[derive(Clone, Copy, serde::Deserialize)]
pub struct Tolerance {
    pub rtol: f64,
    pub atol: f64,
}

/// What the stored answers ask for.
pub const DOUBLE: Tolerance = Tolerance { rtol: 1e-7, atol: 1e-9 };
/// Singles keep 7 digits, and the longest cases round some thousands of times.
const SINGLE: Tolerance = Tolerance { rtol: 1e-4, atol: 1e-4 };

impl Target {
    pub fn options(self) -> Options {
        Options::new().device(self.device).precision(self.precision)
    }

    pub fn compile(self, model: &Model) -> psyforge::Result<Simulator> {
        model.compile(self.options())
    }

    /// The number of estimates that a statistical test can afford here.
    pub fn estimates(self) -> u64 {
        if self.device == DeviceSpec::Host { 2_000 } else { 200_000 }
    }

    #[track_caller]
    pub fn assert_close<'a>(self, got: impl IntoIterator<Item = &'a f64>, expected: &[f64]) {
        self.assert_within(DOUBLE, "the result", got, expected);
    }

    /// `tolerance` is that of `f64`.
    #[track_caller]
    pub fn assert_within<'a>(
        self,
        tolerance: Tolerance,
        what: &str,
        got: impl IntoIterator<Item = &'a f64>,
        expected: &[f64],
    ) {
        let Tolerance { rtol, atol } = if self.precision == Precision::F64 { tolerance } else { SINGLE };
        let got: Vec<f64> = got.into_iter().copied().collect();
        assert_eq!(got.len(), expected.len(), "the length of {what}");
        for (index, (got, expected)) in got.iter().zip(expected).enumerate() {
            assert!(
                (got - expected).abs() <= atol + rtol * expected.abs(),
                "{what} has {got} at {index}, not {expected}"
            );
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.device, self.precision)
    }
}

pub fn bits<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> Vec<u64> {
    numbers.into_iter().map(|number| number.to_bits()).collect()
}

/// The message of an error that a job must end in.
#[track_caller]
pub fn refusal<T>(outcome: psyforge::Result<T>) -> String {
    match outcome {
        Err(error) if error.is_bad_input() => error.to_string(),
        Err(error) => panic!("not reported as bad input: {error}"),
        Ok(_) => panic!("accepted"),
    }
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
