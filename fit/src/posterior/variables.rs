//! Names the numbers of a draw, and groups them into arrays.

use std::ops::Range;

use psyforge_formats::Level;
use psyforge_runtime::Result;
use serde::{Deserialize, Serialize};

use crate::likelihood::{Coordinates, Grouping};
use crate::{Likelihood, refuse};

/// The draws of one number, or of an array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variable {
    /// Such as `threshold_Intercept` or `threshold_1|subject`.
    pub name: String,
    /// The axes of one draw. A single number has none.
    pub dimensions: Vec<Dimension>,
    /// By chain, by draw, and then along each dimension.
    pub values: Vec<f64>,
}

/// One axis of a variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dimension {
    /// For the levels of a grouping, its column.
    pub name: String,
    /// What each place along it stands for.
    pub levels: Vec<Level>,
}

impl Dimension {
    pub(crate) fn of_labels(name: String, labels: impl Iterator<Item = String>) -> Dimension {
        Dimension { name, levels: labels.map(Level::Label).collect() }
    }
}

impl Variable {
    pub(crate) fn new(name: impl Into<String>, dimensions: Vec<Dimension>, values: Vec<f64>) -> Variable {
        Variable { name: name.into(), dimensions, values }
    }

    /// The numbers in one draw.
    pub fn size(&self) -> usize {
        self.dimensions.iter().map(|dimension| dimension.levels.len()).product()
    }

    /// All the draws of one of those numbers, by chain.
    pub fn draws_of(&self, index: usize) -> Vec<f64> {
        self.values.iter().skip(index).step_by(self.size()).copied().collect()
    }

    /// The index of each number and its name, such as `drift_rate_stim[WL]`. Of correlations, only those above the diagonal.
    pub(super) fn entries(&self) -> Vec<(usize, String)> {
        let entry = |index: usize| {
            let places = self.dimensions.iter().rev().scan(index, |rest, Dimension { levels, .. }| {
                let place = std::mem::replace(rest, *rest / levels.len()) % levels.len();
                Some((place, levels[place].to_string()))
            });
            let (places, mut levels): (Vec<usize>, Vec<String>) = places.unzip();
            levels.reverse();
            let name = if levels.is_empty() {
                self.name.clone()
            } else {
                format!("{}[{}]", self.name, levels.join(", "))
            };
            let is_redundant =
                self.name.ends_with("_corr") && matches!(places[..], [column, row] if column <= row);
            (!is_redundant).then_some((index, name))
        };
        (0..self.size()).filter_map(entry).collect()
    }

    /// Whether it holds an effect for each level of a grouping.
    pub(super) fn is_of_levels(&self) -> bool {
        self.name.contains('|')
            && !self.dimensions.is_empty()
            && !self.name.ends_with("_sigma")
            && !self.name.ends_with("_corr")
    }
}

/// A variable that holds coordinates of a likelihood.
pub(crate) struct Pattern {
    pub name: String,
    pub dimensions: Vec<Dimension>,
    /// The coordinate of each of its numbers.
    pub coordinates: Vec<usize>,
}

/// The variables that hold all of a likelihood's coordinates.
pub(crate) fn patterns(coordinates: &Coordinates) -> Vec<Pattern> {
    let (mut patterns, mut first) = (Vec::new(), 0);
    for run in coordinates.free[..coordinates.common.len()].chunk_by(|a, b| a.path == b.path) {
        let (name, levels) =
            (run[0].path.clone(), run.iter().map(|free| free.level.clone()).collect::<Option<_>>());
        let dimensions =
            Vec::from_iter(levels.map(|levels| Dimension { name: format!("{name}_dim"), levels }));
        patterns.push(Pattern { name, dimensions, coordinates: (first..first + run.len()).collect() });
        first += run.len();
    }
    for grouping in &coordinates.groupings {
        let is_taken = ["chain", "draw"].contains(&&*grouping.name)
            || patterns.iter().any(|own| own.name == grouping.name);
        let name = format!("{}{}", grouping.name, if is_taken { "_dim" } else { "" });
        let of_levels =
            Dimension { name, levels: grouping.levels.iter().map(|(level, _)| level.clone()).collect() };
        for (run, dimension) in runs_of_effects(grouping) {
            let of_level = |level: usize| grouping.coordinates(level).skip(run.start).take(run.len());
            patterns.push(Pattern {
                name: grouping.effects[run.start].variable.clone(),
                dimensions: [of_levels.clone()].into_iter().chain(dimension).collect(),
                coordinates: (0..grouping.levels.len()).flat_map(of_level).collect(),
            });
        }
    }
    patterns
}

/// The runs of a grouping's effects that belong to one term, each with the dimension of its columns if it has a factor.
pub(crate) fn runs_of_effects(
    grouping: &Grouping,
) -> impl Iterator<Item = (Range<usize>, Option<Dimension>)> {
    grouping.effects.chunk_by(|a, b| a.variable == b.variable).scan(0, |end, run| {
        let levels: Option<_> = run.iter().map(|effect| Some(effect.label.clone()?.0)).collect();
        *end += run.len();
        Some((
            *end - run.len()..*end,
            levels.map(|levels| Dimension { name: format!("{}_dim", run[0].variable), levels }),
        ))
    })
}

impl Likelihood {
    /// The point of each draw of some variables.
    pub(crate) fn points_of(&self, variables: &[Variable]) -> Result<Vec<Vec<f64>>> {
        let count = variables.first().map_or(0, |first| first.values.len() / first.size().max(1));
        let mut points = vec![vec![0.0; self.free().len()]; count];
        for Pattern { name, dimensions, coordinates } in patterns(&self.coordinates) {
            let wanted = Variable::new(&name, dimensions, Vec::new());
            let own = variables.iter().find(|own| own.name == name);
            let indices: std::collections::HashMap<_, _> =
                own.iter().flat_map(|own| own.entries()).map(|(index, name)| (name, index)).collect();
            for ((_, entry), coordinate) in wanted.entries().into_iter().zip(coordinates) {
                let Some((own, &index)) = own.zip(indices.get(&entry)) else {
                    return refuse(format!(
                        "the draws lack `{entry}`; state the same problem and formulas as they were sampled with"
                    ));
                };
                points
                    .iter_mut()
                    .zip(own.draws_of(index))
                    .for_each(|(point, value)| point[coordinate] = value);
            }
        }
        let is_unused = |own: &&Variable| {
            !own.name.ends_with("_sigma")
                && !own.name.ends_with("_corr")
                && self.free().iter().all(|free| free.path != own.name)
        };
        match variables.iter().find(is_unused) {
            Some(unused) => refuse(format!(
                "the problem lacks `{}`; state the same formulas as the draws were sampled with",
                unused.name
            )),
            None if points.is_empty() => refuse("there are no draws"),
            None => Ok(points),
        }
    }
}
