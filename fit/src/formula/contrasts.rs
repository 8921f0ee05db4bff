//! The ways to code the levels of a factor as one column fewer than it has levels.

use nalgebra::DMatrix;

use super::tokens::{Parsed, Token, Tokens};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Contrast {
    /// Each level less a reference, which is the first unless it is named.
    Treatment(Option<String>),
    /// Each level less the mean of all. One level is left out, which is the last unless it is named.
    Sum(Option<String>),
    /// Each level less the mean of those before it, over their number plus 1.
    Helmert,
    /// Each level less the one before it.
    Difference,
    /// Orthonormal polynomials over evenly spaced levels.
    Polynomial,
}

impl Contrast {
    /// Reads a contrast under its name in R or in Python, with a level in brackets if it takes one.
    pub(super) fn parse(tokens: &mut Tokens) -> Parsed<Contrast> {
        let Token::Name(name) = tokens.peek(0) else { return tokens.expected("a contrast") };
        tokens.advance();
        let mut level = || {
            let has_brackets = tokens.take("(");
            let level =
                (has_brackets && tokens.peek(0) != Token::Symbol(")")).then(|| level(tokens)).transpose()?;
            if has_brackets { tokens.expect(")").map(|()| level) } else { Ok(level) }
        };
        match name {
            "Treatment" | "contr.treatment" => Ok(Contrast::Treatment(level()?)),
            "Sum" | "contr.sum" => Ok(Contrast::Sum(level()?)),
            "Helmert" | "contr.helmert" => Ok(Contrast::Helmert),
            "Diff" | "contr.sdif" => Ok(Contrast::Difference),
            "Poly" | "contr.poly" => Ok(Contrast::Polynomial),
            _ => Err(format!("`{name}` is no contrast; choose Treatment, Sum, Helmert, Diff or Poly")),
        }
    }

    /// The level that it names, if it names one.
    pub(super) fn named_level(&self) -> Option<&str> {
        if let Contrast::Treatment(level) | Contrast::Sum(level) = self { level.as_deref() } else { None }
    }

    /// The columns for so many levels, of which `named` is the [named one](Self::named_level). Each comes with the level that
    /// it is called after or, for a polynomial, its degree.
    pub(super) fn columns(&self, count: usize, named: Option<usize>) -> Vec<(usize, Vec<f64>)> {
        let left_out = named.unwrap_or(if matches!(self, Contrast::Sum(_)) { count - 1 } else { 0 });
        let polynomials = (*self == Contrast::Polynomial).then(|| {
            let place = |level: usize| (2 * level + 1) as f64 / count as f64 - 1.0;
            DMatrix::from_fn(count, count, |level, degree| place(level).powi(degree as i32)).qr().q()
        });
        let weight = |own: usize, level: usize| match (self, &polynomials) {
            (_, Some(values)) => values[(level, own)] * values[(count - 1, own)].signum(),
            (Contrast::Sum(_), _) if level == left_out => -1.0,
            (Contrast::Helmert, _) if level <= own => {
                if level == own {
                    own as f64
                } else {
                    -1.0
                }
            }
            (Contrast::Difference, _) => own as f64 / count as f64 - f64::from(level < own),
            _ => f64::from(level == own),
        };
        let columns = (0..count).filter(|&own| own != left_out);
        columns.map(|own| (own, (0..count).map(|level| weight(own, level)).collect())).collect()
    }
}

/// A level, with or without a keyword before it.
pub(super) fn level(tokens: &mut Tokens) -> Parsed<String> {
    if ["reference", "ref", "omit"].iter().any(|keyword| tokens.take(keyword)) {
        tokens.expect("=")?;
    }
    let sign = if tokens.take("-") { "-" } else { "" };
    let level = match tokens.peek(0) {
        Token::Name(text) | Token::Text(text) => format!("{sign}{text}"),
        Token::Number(number) => format!("{sign}{number}"),
        _ => return tokens.expected("a level"),
    };
    tokens.advance();
    Ok(level)
}

#[cfg(test)]
mod tests {
    use super::Contrast;

    /// As R prints `contr.treatment(3)` and the others.
    #[test]
    fn three_levels_are_coded_as_in_r() {
        let (third, half, sixth) = (1.0 / 3.0, 0.5_f64.sqrt(), 6_f64.sqrt().recip());
        for (contrast, expected) in [
            (Contrast::Treatment(None), [0.0, 1.0, 0.0, 0.0, 0.0, 1.0]),
            (Contrast::Sum(None), [1.0, 0.0, -1.0, 0.0, 1.0, -1.0]),
            (Contrast::Helmert, [-1.0, 1.0, 0.0, -1.0, -1.0, 2.0]),
            (Contrast::Difference, [-2.0 * third, third, third, -third, -third, 2.0 * third]),
            (Contrast::Polynomial, [-half, 0.0, half, sixth, -2.0 * sixth, sixth]),
        ] {
            let weights: Vec<f64> =
                contrast.columns(3, None).into_iter().flat_map(|(_, weights)| weights).collect();
            assert!(
                weights.len() == 6 && weights.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12),
                "{contrast:?}"
            );
        }
    }
}
