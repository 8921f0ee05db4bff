//! How a column writes its numbers.

use serde::{Deserialize, Serialize};

use crate::error::quote;

/// What spreadsheets, R, pandas, SPSS and PsychoPy write for no value.
const MISSING: [&str; 9] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "."];

pub(super) const EMPTY: &str = "the cell is empty";
/// The digits of a whole number that a double always keeps.
const EXACT_DIGITS: usize = 15;

/// The decimal mark of a column. It matters only for a number such as `1,234` or `1.234`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Notation {
    Point,
    Comma,
    Mixed,
}

/// The marks that some cells hold.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    /// Whether there is a point, or a comma, that cannot be a separator of thousands.
    point: bool,
    comma: bool,
    /// A comma that could be either.
    ambiguous_comma: bool,
    /// A whole number of three digits, beside which `1.234` is likely to be one of four.
    hundreds: bool,
}

impl Marks {
    pub(super) fn of(cells: &[String]) -> Marks {
        let marks = cells.iter().map(|cell| cell.trim()).filter(|cell| is_numeral(cell)).map(|cell| Marks {
            point: cell.contains('.') && !may_be_thousands(cell, '.'),
            comma: cell.contains(',') && !may_be_thousands(cell, ','),
            ambiguous_comma: may_be_thousands(cell, ','),
            hundreds: cell.len() == 3 && cell.bytes().all(|byte| byte.is_ascii_digit()),
        });
        marks.fold(Marks::default(), Marks::with)
    }

    fn with(self, other: Marks) -> Marks {
        Marks {
            point: self.point || other.point,
            comma: self.comma || other.comma,
            ambiguous_comma: self.ambiguous_comma || other.ambiguous_comma,
            hundreds: self.hundreds || other.hundreds,
        }
    }

    fn notation(self) -> Option<Notation> {
        match (self.point, self.comma) {
            (true, true) => Some(Notation::Mixed),
            (true, false) => Some(Notation::Point),
            (false, true) => Some(Notation::Comma),
            (false, false) => None,
        }
    }
}

impl Notation {
    /// A column that does not show its own follows the rest of the table. Semicolons go with decimal commas.
    pub(super) fn of_columns(columns: &[Marks], has_semicolons: bool) -> Vec<Notation> {
        let all = columns.iter().copied().fold(Marks::default(), Marks::with);
        let shared = all.notation().filter(|shared| *shared != Notation::Mixed);
        let usual = |marks: &Marks| match has_semicolons && (all.ambiguous_comma || marks.hundreds) {
            true => Notation::Comma,
            false => Notation::Point,
        };
        columns.iter().map(|marks| marks.notation().or(shared).unwrap_or(usual(marks))).collect()
    }

    /// The notation of a column that stands alone.
    pub(super) fn of_column(cells: &[String]) -> Notation {
        Marks::of(cells).notation().unwrap_or(Notation::Point)
    }

    pub(super) fn number(self, text: &str) -> Result<f64, String> {
        let is_doubtful = |mark, own| self != own && may_be_thousands(text, mark);
        let complaint = match parse(text) {
            _ if text.is_empty() => return Err(EMPTY.into()),
            _ if text.eq_ignore_ascii_case("true") => return Ok(1.0),
            _ if text.eq_ignore_ascii_case("false") => return Ok(0.0),
            Some(_) if is_doubtful('.', Notation::Point) || is_doubtful(',', Notation::Comma) => {
                "could be a fraction or thousands; write decimal points throughout, and no thousands separators"
            }
            Some(number) if number.is_finite() => return Ok(number),
            Some(_) => "is not a finite number",
            None => "is not a number",
        };
        Err(format!("{} {complaint}", quote(text)))
    }
}

fn parse(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| text.replace(',', ".").replace('\u{2212}', "-").parse().ok())
}

/// Whether the text is a number in either notation.
pub(crate) fn is_numeral(text: &str) -> bool {
    parse(text).is_some_and(f64::is_finite)
}

pub(super) fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether a number would lose something of the text: its leading zeros, some of its digits, or its being a word.
pub(super) fn is_identifier(text: &str) -> bool {
    let is_whole = text.bytes().all(|byte| byte.is_ascii_digit());
    is_whole && (text.len() > EXACT_DIGITS || text.len() > 1 && text.starts_with('0')) || !is_numeral(text)
}

/// The digits of a whole number that has too many for a double.
pub(super) fn long_digits(text: &str) -> Option<&str> {
    let digits = text.trim().trim_start_matches('0');
    (digits.len() > EXACT_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(digits)
}

fn may_be_thousands(text: &str, mark: char) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    text.trim_start_matches(['+', '-', '\u{2212}']).split_once(mark).is_some_and(|(high, low)| {
        (1..=3).contains(&high.len())
            && !high.starts_with('0')
            && low.len() == 3
            && digits(high)
            && digits(low)
    })
}
