//! One coordinate of a likelihood's points, and its place in the unit interval that searches work in.

use psyforge_formats::Level;
use serde::{Deserialize, Serialize};

/// A coefficient's typical range takes up the unit interval but for this much at each end.
const MARGIN: f64 = 0.1;
/// The ends of the unit interval lie so many times further out than they would without stretching.
const STRETCH: f64 = 1e4;

/// One coordinate of a likelihood's points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Free {
    /// Its path, or for one level of a column `path[column=level]`. A coefficient is `path_term` or `path_term[level]`.
    pub name: String,
    /// Its name without the level.
    pub path: String,
    /// The level that it is for, if its parameter depends on a column or its term has a factor.
    pub level: Option<Level>,
    /// Its lower and upper bounds. A coefficient has none, so this is only its typical range.
    pub bounds: (f64, f64),
    /// Whether it is a coefficient of a formula, and so on the scale of the formula's link.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_coefficient: bool,
}

impl Free {
    fn margin(&self) -> f64 {
        if self.is_coefficient { MARGIN } else { 0.0 }
    }

    /// The units of the coordinate in one unit of the interval, within its bounds.
    fn scale(&self) -> f64 {
        (self.bounds.1 - self.bounds.0) / (1.0 - 2.0 * self.margin())
    }

    /// The place that lies some share of the way from its lower bound to its upper.
    pub(crate) fn place_of_share(&self, share: f64) -> f64 {
        self.margin() + share * (1.0 - 2.0 * self.margin())
    }

    /// The value at a place. Within the margins a coefficient grows ever faster, so that a search can reach any value.
    pub(crate) fn value_at(&self, place: f64) -> f64 {
        let ((low, high), inner) = (self.bounds, place.clamp(self.margin(), 1.0 - self.margin()));
        let within = (low + (inner - self.margin()) * self.scale()).clamp(low, high);
        if self.is_coefficient {
            within + self.scale() * (place - inner) * self.stretch(place)
        } else {
            within
        }
    }

    /// How fast the value grows with the place.
    pub(crate) fn slope_at(&self, place: f64) -> f64 {
        self.scale() * if self.is_coefficient { self.stretch(place).powi(2) } else { 1.0 }
    }

    /// The longest step from a place over which that slope stays about the same.
    pub(crate) fn longest_step(&self, place: f64) -> f64 {
        if self.is_coefficient { 1e-3 * MARGIN / self.stretch(place) } else { f64::INFINITY }
    }

    /// The place of a value. It lies outside the interval if the value is beyond a bound.
    pub(crate) fn place_of(&self, value: f64) -> f64 {
        let (low, high) = self.bounds;
        let inner = if self.is_coefficient { value.clamp(low, high) } else { value };
        let beyond = (value - inner) / self.scale();
        self.margin()
            + (inner - low) / self.scale()
            + beyond / (1.0 + beyond.abs() / MARGIN * (1.0 - 1.0 / STRETCH))
    }

    fn stretch(&self, place: f64) -> f64 {
        let depth = (place - place.clamp(MARGIN, 1.0 - MARGIN)).abs().min(MARGIN);
        1.0 / (1.0 - depth / MARGIN * (1.0 - 1.0 / STRETCH))
    }
}

#[cfg(test)]
mod tests {
    use super::Free;

    #[test]
    fn a_coefficient_reaches_far_beyond_its_range_and_back() {
        let free = Free {
            name: "a".into(),
            path: "a".into(),
            level: None,
            bounds: (1.0, 3.0),
            is_coefficient: true,
        };
        for value in [-500.0, 0.5, 1.0, 2.2, 3.0, 40.0] {
            let place = free.place_of(value);
            let slope = (free.value_at(place + 1e-9) - free.value_at(place - 1e-9)) / 2e-9;
            assert!((0.0..1.0).contains(&place) && (free.value_at(place) - value).abs() < 1e-6);
            assert!((slope / free.slope_at(place) - 1.0).abs() < 1e-4);
        }
    }
}
