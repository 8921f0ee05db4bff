//! The quasi-Newton method of Broyden, Fletcher, Goldfarb and Shanno, within the unit cube.
//!
//! A [`Climb`] says which point it wants next and is told the result, so several can share a launch. It steps back from
//! a point without a likelihood. The libraries' versions do neither.

use nalgebra::{DMatrix, DVector};

/// No step moves a coordinate by more than this, and the first by no more than the second.
const LONGEST_STEP: f64 = 0.25;
const FIRST_STEP: f64 = 0.03;
/// A step is taken if it gains this share of what the slope promises (Armijo's rule).
const SUFFICIENT: f64 = 1e-4;
/// A search along a line gives up after so many shorter steps.
const MOST_RETREATS: u32 = 12;
/// A climb ends when it expects to gain less than this share of the tolerance, twice running.
const EXPECTED_SHARE: f64 = 0.01;

/// A point with its cost and the cost's gradient.
#[derive(Clone, Debug)]
pub(super) struct Sounding {
    pub point: DVector<f64>,
    pub cost: f64,
    pub slopes: DVector<f64>,
}

impl Sounding {
    /// Whether a coordinate is at a bound, and the slope would take it beyond.
    pub(super) fn is_pinned(&self, axis: usize) -> bool {
        self.point[axis] <= 0.0 && self.slopes[axis] >= 0.0
            || self.point[axis] >= 1.0 && self.slopes[axis] <= 0.0
    }
}

/// The search from one start.
pub(super) struct Climb {
    pub best: Sounding,
    /// The point that it wants next, unless it has ended.
    pub next: Option<DVector<f64>>,
    /// A coordinate that stays as it is.
    held: Option<usize>,
    tolerance: f64,
    /// What it has learnt of the inverse of the cost's second derivatives, if anything.
    inverse: Option<DMatrix<f64>>,
    step: DVector<f64>,
    retreats: u32,
    was_calm: bool,
}

impl Climb {
    pub(super) fn new(
        start: Sounding,
        inverse: Option<DMatrix<f64>>,
        held: Option<usize>,
        tolerance: f64,
    ) -> Climb {
        let step = start.point.clone();
        let mut climb =
            Climb { best: start, next: None, held, tolerance, inverse, step, retreats: 0, was_calm: false };
        climb.aim();
        climb
    }

    /// A vector without the coordinates that cannot move.
    fn movable(&self, mut vector: DVector<f64>) -> DVector<f64> {
        let still = (0..vector.len()).filter(|&axis| Some(axis) == self.held || self.best.is_pinned(axis));
        still.for_each(|axis| vector[axis] = 0.0);
        vector
    }

    fn aim(&mut self) {
        let slopes = self.movable(self.best.slopes.clone());
        let step = match &self.inverse {
            Some(inverse) => self.movable(-(inverse * &slopes)),
            None => &slopes * (-FIRST_STEP / slopes.amax()),
        };
        let expected = -step.dot(&slopes) / 2.0;
        let is_calm = self.inverse.is_some() && expected < EXPECTED_SHARE * self.tolerance;
        let has_ended = std::mem::replace(&mut self.was_calm, is_calm) && is_calm || !expected.is_normal();
        (self.step, self.retreats) = (&step * (LONGEST_STEP / step.amax()).min(1.0), 0);
        self.next = (!has_ended).then(|| self.ahead());
    }

    fn ahead(&self) -> DVector<f64> {
        (&self.best.point + &self.step).map(|coordinate| coordinate.clamp(0.0, 1.0))
    }

    /// Takes in the result at the point that it wanted. There is none if the point has no likelihood.
    pub(super) fn tell(&mut self, found: Option<Sounding>) {
        let moved = self.ahead() - &self.best.point;
        let promised = self.best.slopes.dot(&moved).min(0.0);
        match found {
            Some(found) if found.cost - self.best.cost < SUFFICIENT * promised => {
                let change = &found.slopes - &self.best.slopes;
                self.best = found;
                self.learn(&moved, &self.movable(change));
                self.aim();
            }
            _ if self.was_calm => self.next = None,
            // What it has learnt may be to blame, so it tries once more down the slope itself.
            _ if self.retreats == MOST_RETREATS && self.inverse.take().is_some() => self.aim(),
            _ if self.retreats == MOST_RETREATS => self.next = None,
            _ => {
                // The least of the parabola through what is known along the line.
                let least =
                    found.map_or(0.3, |found| promised / (promised + self.best.cost - found.cost) / 2.0);
                self.step *= if least.is_finite() { least.clamp(0.1, 0.5) } else { 0.3 };
                self.retreats += 1;
                self.next = Some(self.ahead());
            }
        }
    }

    fn learn(&mut self, moved: &DVector<f64>, change: &DVector<f64>) {
        let curvature = moved.dot(change);
        if curvature <= 1e-10 * moved.norm() * change.norm() {
            // The ground curves the wrong way, so longer steps will pay.
            self.inverse.iter_mut().for_each(|inverse| *inverse *= 2.0);
            return;
        }
        let first = || DMatrix::identity(moved.len(), moved.len()) * (moved.norm_squared() / curvature);
        let inverse = self.inverse.get_or_insert_with(first);
        let expected = &*inverse * change;
        inverse.ger((1.0 + change.dot(&expected) / curvature) / curvature, moved, moved, 1.0);
        inverse.ger(-1.0 / curvature, &expected, moved, 1.0);
        inverse.ger(-1.0 / curvature, moved, &expected, 1.0);
    }
}
