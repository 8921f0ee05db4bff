//! Sorts trials into the conditions that a picture tells apart.

use std::collections::{BTreeMap, HashSet};

use psyforge_formats::{Column, Level};
use psyforge_runtime::Result;

use super::labels::{rounded, shortened};
use crate::data::expand;
use crate::{Likelihood, refuse};

/// More conditions would be too small to read.
const MOST_CONDITIONS: usize = 12;
/// A column with too many numbers is cut into at most so many ranges.
const MOST_RANGES: usize = 6;
/// The most characters of a column's name or of a level that a picture shows.
const LONGEST_NAME: usize = 30;

/// The conditions of some groups' scored trials.
pub(super) struct Conditions {
    /// The columns that tell them apart.
    pub columns: Vec<String>,
    /// There is at least one.
    pub all: Vec<Condition>,
}

pub(super) struct Condition {
    /// Its level in each column.
    pub levels: Vec<String>,
    /// The index of each of those among its column's levels.
    key: Vec<usize>,
    /// Where it lies along the bottom, if one column of numbers tells the conditions apart.
    pub position: Option<f64>,
    /// For each group, its trials.
    pub trials: Vec<Vec<usize>>,
}

impl Conditions {
    /// If the columns are `required`, too many conditions are refused. Otherwise the columns that would make too many
    /// are passed over.
    pub(super) fn new(groups: &[&Likelihood], columns: &[String], required: bool) -> Result<Conditions> {
        let scored = |(group, likelihood): (usize, &&Likelihood)| {
            let trials = likelihood.observations().iter().enumerate().filter(|(_, seen)| seen.is_scored());
            trials.map(|(trial, _)| (group, trial)).collect::<Vec<_>>()
        };
        let trials: Vec<(usize, usize)> = groups.iter().enumerate().flat_map(scored).collect();
        let rows: Vec<usize> = trials.iter().map(|&(group, trial)| groups[group].rows()[trial]).collect();
        let mut offered = Vec::new();
        for column in expand(&groups[0].data.table, columns)? {
            if required && groups[0].is_response(column) {
                let name = column.name();
                return refuse(format!(
                    "`{name}` is the response, so it cannot tell a picture's conditions apart"
                ));
            }
            offered.push(Factor::new(column, &rows)?);
        }
        let factors = choose(offered, rows.len(), required)?;

        let mut cells: BTreeMap<Vec<usize>, Vec<Vec<usize>>> = BTreeMap::new();
        for (position, (group, trial)) in trials.into_iter().enumerate() {
            let key = factors.iter().map(|factor| factor.indices[position]).collect();
            cells.entry(key).or_insert_with(|| vec![Vec::new(); groups.len()])[group].push(trial);
        }
        let condition = |(key, trials): (Vec<usize>, _)| {
            let levels: Vec<_> =
                factors.iter().zip(&key).map(|(factor, &index)| &factor.levels[index]).collect();
            let position = if let [(_, number)] = levels[..] { *number } else { None };
            let levels = levels.iter().map(|(name, _)| shortened(name, LONGEST_NAME)).collect();
            Condition { levels, key, position, trials }
        };
        let columns = factors.iter().map(|factor| shortened(&factor.name, LONGEST_NAME)).collect();
        Ok(Conditions { columns, all: cells.into_iter().map(condition).collect() })
    }

    /// `column = level` for each column of a condition.
    pub(super) fn describe(&self, condition: usize) -> Vec<String> {
        let pairs = self.columns.iter().zip(&self.all[condition].levels);
        let parts: Vec<String> = pairs.map(|(column, level)| format!("{column} = {level}")).collect();
        if parts.is_empty() { vec!["all trials".into()] } else { parts }
    }

    /// The sets of two or more conditions that differ only in the first column.
    pub(super) fn contrasts(&self) -> Vec<Vec<usize>> {
        let mut sets: BTreeMap<&[usize], Vec<usize>> = BTreeMap::new();
        for (index, condition) in self.all.iter().enumerate() {
            sets.entry(condition.key.get(1..).unwrap_or_default()).or_default().push(index);
        }
        sets.into_values().filter(|set| set.len() > 1).collect()
    }

    /// The index of a condition's level in the first column.
    pub(super) fn first_level(&self, condition: usize) -> usize {
        self.all[condition].key[0]
    }
}

/// The factors to draw by, in the order given. Those with few levels get their room first, and numbers that are cut into
/// ranges get what is left.
fn choose(offered: Vec<Factor>, trials: usize, required: bool) -> Result<Vec<Factor>> {
    let mut offered: Vec<(usize, Factor)> = offered.into_iter().enumerate().collect();
    offered.sort_by_key(|(_, factor)| factor.levels.len() > MOST_RANGES);
    let (mut chosen, mut cells, mut count) = (Vec::new(), vec![0; trials], 1);
    let mut waiting = offered.len();
    for (position, whole) in offered {
        waiting -= 1;
        let crossed = |factor: &Factor| -> Vec<usize> {
            cells
                .iter()
                .zip(&factor.indices)
                .map(|(cell, index)| cell * factor.levels.len() + index)
                .collect()
        };
        let distinct = |factor: &Factor| crossed(factor).into_iter().collect::<HashSet<_>>().len();
        // A column that follows from the others adds nothing.
        if distinct(&whole) == count {
            continue;
        }
        let (name, wanted) = (whole.name.clone(), distinct(&whole));
        // Ranges leave room for a column that is still to come.
        let most =
            if waiting > 0 && whole.levels.len() > MOST_RANGES { MOST_RANGES / 2 } else { MOST_RANGES };
        let fitting = match wanted <= MOST_CONDITIONS {
            true => Some(whole),
            false => (2..=most)
                .rev()
                .filter_map(|ranges| whole.in_ranges(ranges))
                .find(|factor| distinct(factor) <= MOST_CONDITIONS),
        };
        match fitting {
            Some(factor) => {
                (count, cells) = (distinct(&factor), crossed(&factor));
                chosen.push((position, factor));
            }
            None if required => {
                return refuse(format!(
                    "a picture holds {MOST_CONDITIONS} conditions, and `{name}` makes {wanted}"
                ));
            }
            None => {}
        }
    }
    chosen.sort_by_key(|(position, _)| *position);
    Ok(chosen.into_iter().map(|(_, factor)| factor).collect())
}

/// A column's levels, and each trial's.
struct Factor {
    name: String,
    /// Each level's name and, in a column of numbers, its number.
    levels: Vec<(String, Option<f64>)>,
    indices: Vec<usize>,
}

impl Factor {
    fn new(column: Column, rows: &[usize]) -> Result<Factor> {
        let (levels, indices) = column.levels(rows)?;
        let level = |level: Level| match level {
            Level::Number(number) if number.fract() == 0.0 => (number.to_string(), Some(number)),
            Level::Number(number) => (rounded(number, 6).to_string(), Some(number)),
            Level::Label(label) => (label, None),
        };
        Ok(Factor { name: column.name().into(), levels: levels.into_iter().map(level).collect(), indices })
    }

    /// A column of numbers, cut into ranges with about equally many trials. Each range lies at its mean.
    fn in_ranges(&self, ranges: usize) -> Option<Factor> {
        let mut counts = vec![0; self.levels.len()];
        self.indices.iter().for_each(|&index| counts[index] += 1);
        // For each range, its numbers with their counts.
        let (mut members, mut range_of): (Vec<Vec<(f64, usize)>>, Vec<usize>) = (Vec::new(), Vec::new());
        let (mut before, mut latest) = (0, None);
        for ((_, number), count) in self.levels.iter().zip(counts) {
            let range = Some((2 * before + count) * ranges / (2 * self.indices.len()));
            if std::mem::replace(&mut latest, range) != range {
                members.push(Vec::new());
            }
            members.last_mut()?.push(((*number)?, count));
            range_of.push(members.len() - 1);
            before += count;
        }
        let (lowest, highest) = (self.levels.first()?.1?, self.levels.last()?.1?);
        // Enough digits to tell the ranges apart, however far from 0 they lie.
        let digits =
            3 + libm::log10(lowest.abs().max(highest.abs()) / (highest - lowest)).clamp(0.0, 12.0) as usize;
        let level = |members: &Vec<(f64, usize)>| {
            let [low, high] = [0, members.len() - 1].map(|end| match members[end].0 {
                whole if whole.fract() == 0.0 => whole,
                number => rounded(number, digits),
            });
            let trials: usize = members.iter().map(|(_, count)| count).sum();
            let mean =
                members.iter().map(|(number, count)| number * *count as f64).sum::<f64>() / trials as f64;
            (if low == high { low.to_string() } else { format!("{low} to {high}") }, Some(mean))
        };
        let indices = self.indices.iter().map(|&index| range_of[index]).collect();
        (members.len() > 1).then(|| Factor {
            name: self.name.clone(),
            levels: members.iter().map(level).collect(),
            indices,
        })
    }
}
