//! The shapes of learning rules that are used as plain functions.

use super::shapes::Shapes;
use crate::error::Result;

impl Shapes<'_> {
    pub(super) fn hebbian(self) -> Result<Vec<usize>> {
        let [units] = *self.input else { return self.needs("one vector") };
        if self.len_of("learning_rate")? != units * units {
            self.require_one_or("learning_rate", units, "units")?;
        }
        Ok(vec![units; units])
    }

    pub(super) fn reinforcement(self) -> Result<Vec<usize>> {
        match *self.input {
            [_, units, errors] if errors == 1 || errors == units => {
                self.require_one_or("learning_rate", units, "units").map(|()| vec![units; 2])
            }
            _ => self.needs("an input, an output, and one error or one for each unit of that"),
        }
    }

    pub(super) fn kohonen(self) -> Result<Vec<usize>> {
        match *self.input {
            [units, map, weights] if map == units && weights == units * units => Ok(vec![units; units]),
            _ => self.needs("a pattern, as many activities, and a square matrix of that size"),
        }
    }

    pub(super) fn regression(self) -> Result<Vec<usize>> {
        let [predictors, 1] = *self.input else { return self.needs("predictors and one outcome") };
        if predictors * predictors > crate::limits::FUNCTION_NUMBERS {
            return self.needs(&format!("at most {} predictors", crate::limits::FUNCTION_NUMBERS.isqrt()));
        }
        self.require_one_or("mu_0", predictors, "predictors")?;
        self.require_one_or("sigma_0", predictors, "predictors").map(|()| vec![predictors])
    }
}
