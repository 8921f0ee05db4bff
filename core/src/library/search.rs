//! A controller's search.

use super::Direction;
use super::functions::random;
use crate::schema::{boolean, choice};

random! {
    /// A controller's search through every combination of its signals' samples, the last signal fastest.
    GridSearch() {
        /// Maximises by default.
        direction: Direction = choice::<Direction>("MAXIMIZE"),
        /// Makes a run report the net outcome at every point.
        save_values: bool = boolean(false),
        /// Picks at random among points that tie. By default the first wins.
        select_randomly_from_optimal_values: bool = boolean(false),
    }
}
