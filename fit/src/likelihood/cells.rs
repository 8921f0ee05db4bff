//! How the values of parameters with a formula or a tie follow from a point, and how derivatives get back to it.
//!
//! A *cell* is one value that such a parameter takes, which all trials with the same covariates and groups share. A point
//! is *extended* by its cells, so that all else treats a cell like a coordinate.

use crate::formula::{Arithmetic, Link, Tape};

/// A parameter's value in one trial.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    /// This place in the extended point.
    Free(usize),
    Known(f64),
}

impl Source {
    pub(super) fn at(self, point: &Extended) -> f64 {
        match self {
            Source::Free(index) => point.0[index],
            Source::Known(value) => value,
        }
    }

    /// Its place in the extended point, if it has one.
    pub(super) fn coordinate(self) -> Option<usize> {
        if let Source::Free(index) = self { Some(index) } else { None }
    }

    /// A key that tells the sources of one parameter apart.
    pub(super) fn bits(self) -> u64 {
        match self {
            Source::Free(index) => index as u64,
            Source::Known(value) => value.to_bits(),
        }
    }
}

/// A point's coordinates, and then its cells.
pub(super) struct Extended(Vec<f64>);

/// The cells of one parameter.
#[derive(Clone, Debug)]
pub(super) enum Derived {
    Linear {
        link: Link,
        /// For each cell, its offset and where its products end.
        cells: Vec<(f64, usize)>,
        /// Pairs of a coordinate and what it is multiplied by.
        products: Vec<(usize, f64)>,
    },
    Tied {
        arithmetic: Arithmetic,
        /// For each cell, the source of each operand.
        cells: Vec<Vec<Source>>,
    },
}

/// The cells of all parameters. Each follows from what comes before it.
#[derive(Clone, Debug)]
pub(super) struct Cells {
    coordinates: usize,
    len: usize,
    derived: Vec<Derived>,
}

impl Cells {
    /// None yet, for points of so many coordinates.
    pub(super) fn new(coordinates: usize) -> Cells {
        Cells { coordinates, len: coordinates, derived: Vec::new() }
    }

    /// The length of an extended point.
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Adds a parameter's cells, and gives the source of each trial from the index of its cell.
    pub(super) fn add(&mut self, derived: Derived, of_trials: Vec<usize>) -> Vec<Source> {
        let first = self.len;
        self.len += match &derived {
            Derived::Linear { cells, .. } => cells.len(),
            Derived::Tied { cells, .. } => cells.len(),
        };
        self.derived.push(derived);
        of_trials.into_iter().map(|cell| Source::Free(first + cell)).collect()
    }

    pub(super) fn extend(&self, point: &[f64]) -> Extended {
        let (mut extended, mut tape) = (Extended(Vec::with_capacity(self.len)), Tape::default());
        extended.0.extend(point);
        for derived in &self.derived {
            match derived {
                Derived::Linear { link, cells, products } => {
                    let mut start = 0;
                    extended.0.extend(cells.iter().map(|&(offset, end)| {
                        let own = products[std::mem::replace(&mut start, end)..end].iter();
                        link.value(
                            own.fold(offset, |sum, &(coordinate, factor)| sum + factor * point[coordinate]),
                        )
                    }));
                }
                Derived::Tied { arithmetic, cells } => {
                    for operands in cells {
                        let value = arithmetic.compute(|index| operands[index].at(&extended), &mut tape);
                        extended.0.push(value);
                    }
                }
            }
        }
        extended
    }

    /// Turns derivatives with respect to an extended point into those with respect to the point.
    pub(super) fn pull_back(&self, extended: &Extended, slopes: &mut Vec<f64>) {
        let (mut place, mut tape) = (self.len, Tape::default());
        for derived in self.derived.iter().rev() {
            match derived {
                Derived::Linear { link, cells, products } => {
                    place -= cells.len();
                    let mut start = 0;
                    for (cell, &(_, end)) in (place..).zip(cells) {
                        let (slope, own) =
                            (slopes[cell] * link.slope(extended.0[cell]), &products[start..end]);
                        own.iter().for_each(|&(coordinate, factor)| slopes[coordinate] += factor * slope);
                        start = end;
                    }
                }
                Derived::Tied { arithmetic, cells } => {
                    place -= cells.len();
                    for (cell, operands) in (place..).zip(cells) {
                        let slope = slopes[cell];
                        arithmetic.compute(|index| operands[index].at(extended), &mut tape);
                        arithmetic.differentiate(&mut tape, |index, factor| {
                            operands[index]
                                .coordinate()
                                .into_iter()
                                .for_each(|earlier| slopes[earlier] += factor * slope)
                        });
                    }
                }
            }
        }
        slopes.truncate(self.coordinates);
    }

    /// All that was read from the table, as bits to hash.
    pub(super) fn contents(&self) -> impl Iterator<Item = u64> {
        self.derived.iter().flat_map(|derived| -> Vec<u64> {
            match derived {
                Derived::Linear { cells, products, .. } => {
                    let pairs =
                        cells.iter().map(|&(offset, end)| (end, offset)).chain(products.iter().copied());
                    pairs.flat_map(|(index, number)| [index as u64, number.to_bits()]).collect()
                }
                Derived::Tied { cells, .. } => cells.iter().flatten().map(|source| source.bits()).collect(),
            }
        })
    }
}

/// The position of one of each distinct key, in the order of the keys; and the rank of each key among those. Sorting
/// keeps the table's order from mattering.
pub(super) fn distinct<K: Ord>(keys: &[K]) -> (Vec<usize>, Vec<usize>) {
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by_key(|&index| &keys[index]);
    let (mut firsts, mut ranks) = (Vec::new(), vec![0; keys.len()]);
    for run in order.chunk_by(|&a, &b| keys[a] == keys[b]) {
        run.iter().for_each(|&index| ranks[index] = firsts.len());
        firsts.push(run[0]);
    }
    (firsts, ranks)
}
