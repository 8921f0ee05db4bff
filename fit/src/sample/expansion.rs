//! A quadratic that stands for a target around some numbers, from differences of its gradient.
//!
//! The levels of a grouping do not act on each other. So the effects of the last and largest grouping are moved in all its
//! levels at once, and the number of gradients does not grow with the number of participants. The coordinates before that
//! grouping are the *head*.

use nalgebra::{DMatrix, DVector};
use psyforge_runtime::Result;

use super::target::Target;

/// The first step of a difference and the longest, as shares of a number's scale.
const FIRST_STEP: f64 = 1e-4;
const LONGEST_STEP: f64 = 1e-2;
/// Later steps, in standard deviations with all else held still. They are long enough for single precision.
const STEP_IN_DEVIATIONS: f64 = 0.03;

#[derive(Clone, Debug)]
pub(super) struct Expansion {
    pub centre: DVector<f64>,
    pub slopes: DVector<f64>,
    /// Minus the second derivatives, between every number and each of the head.
    pub head: DMatrix<f64>,
    /// The same between every number of the last grouping and each effect of its own level.
    pub own: DMatrix<f64>,
}

impl Expansion {
    /// The expansion at some numbers, unless they have no likelihood. An `earlier` one nearby shows what steps suit.
    pub(super) fn at(
        target: &Target,
        numbers: &[f64],
        earlier: Option<&Expansion>,
    ) -> Result<Option<Expansion>> {
        let (len, last) = (numbers.len(), target.likelihood.coordinates.groupings.last());
        let (head, width) = last.map_or((len, 0), |grouping| (grouping.first, grouping.effects.len()));
        let step = |(index, scale): (usize, f64)| {
            let suited = earlier.map(|earlier| STEP_IN_DEVIATIONS / earlier.diagonal(index).abs().sqrt());
            suited.map_or(FIRST_STEP * scale, |step| step.min(LONGEST_STEP * scale))
        };
        let steps: Vec<f64> = target.scales().into_iter().enumerate().map(step).collect();
        let moved = |direction: usize| {
            let indices = (direction..len).step_by(if direction < head { len } else { width });
            [-1.0, 1.0].map(|sign| {
                let mut moved = numbers.to_vec();
                indices.clone().for_each(|index| moved[index] += sign * steps[index]);
                moved
            })
        };
        let mut heights = target
            .heights(&(0..head + width).flat_map(moved).chain([numbers.to_vec()]).collect::<Vec<_>>())?;
        let Some(Some((_, slopes))) = heights.pop() else { return Ok(None) };
        // At the edge of the model's domain the difference is one-sided.
        let fall = |index: usize, direction: usize, step: f64| {
            let sides = &heights[2 * direction..][..2];
            let [below, above] =
                [0, 1].map(|side| sides[side].as_ref().map_or(slopes[index], |(_, slopes)| slopes[index]));
            (below - above) / (step * sides.iter().flatten().count().max(1) as f64)
        };
        let of_level = |row: usize, effect: usize| {
            fall(head + row, head + effect, steps[head + row - row % width + effect])
        };
        Ok(Some(Expansion {
            centre: DVector::from_row_slice(numbers),
            head: DMatrix::from_fn(len, head, |index, direction| fall(index, direction, steps[direction])),
            own: DMatrix::from_fn(len - head, width, of_level),
            slopes: slopes.into(),
        }))
    }

    fn diagonal(&self, index: usize) -> f64 {
        match index.checked_sub(self.head.ncols()) {
            None => self.head[(index, index)],
            Some(row) => self.own[(row, row % self.own.ncols())],
        }
    }

    /// The mean of the expansions at some draws. It suits a skewed posterior better than the one at its mode does.
    pub(super) fn over<'n>(
        &self,
        target: &Target,
        draws: impl Iterator<Item = &'n Vec<f64>>,
    ) -> Result<Expansion> {
        let (mut mean, mut count) = (self.clone(), 0.0);
        for numbers in draws {
            let Some(next) = Expansion::at(target, numbers, Some(self))? else { continue };
            count += 1.0;
            mean.centre += (next.centre - &mean.centre) / count;
            mean.slopes += (next.slopes - &mean.slopes) / count;
            mean.head += (next.head - &mean.head) / count;
            mean.own += (next.own - &mean.own) / count;
        }
        Ok(mean)
    }
}
