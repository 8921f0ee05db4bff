//! The work items of a launch.

use super::{KernelError, MOST_DIMENSIONS};

/// Keeps every index within an `i32`.
const MOST_ITEMS: usize = i32::MAX as usize;

/// What a work item can know of its place along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    /// Its place in the whole grid.
    GlobalId,
    /// The length of the grid.
    GlobalSize,
    /// Its place in its work-group.
    LocalId,
    /// The length of a work-group.
    LocalSize,
    /// The place of its work-group among the others.
    GroupId,
    /// The number of work-groups.
    GroupCount,
}

impl Index {
    /// Whether only an nd-range has it.
    pub(super) fn needs_groups(self) -> bool {
        !matches!(self, Index::GlobalId | Index::GlobalSize)
    }

    /// Whether it is the same throughout a work-group.
    pub(super) fn is_uniform(self) -> bool {
        !matches!(self, Index::GlobalId | Index::LocalId)
    }
}

/// A *range* of work items, or an *nd-range*, which also divides them into work-groups.
///
/// As in SYCL and NumPy, the last dimension is the fastest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid {
    global: Vec<usize>,
    local: Option<Vec<usize>>,
}

impl Grid {
    /// Independent work items, in 1, 2 or 3 dimensions.
    pub fn range(global: &[usize]) -> Result<Grid, KernelError> {
        let items = global.iter().try_fold(1, |items: usize, &len| items.checked_mul(len));
        let fault = match items {
            _ if !(1..=MOST_DIMENSIONS).contains(&global.len()) => "must have 1, 2 or 3 dimensions".into(),
            Some(0) => "is empty".into(),
            Some(1..=MOST_ITEMS) => return Ok(Grid { global: global.into(), local: None }),
            _ => format!("has more than {MOST_ITEMS} work items"),
        };
        Err(KernelError::Grid(format!("the range {global:?} {fault}")))
    }

    /// Work items in work-groups of the `local` size, which must divide the `global` one.
    pub fn nd_range(global: &[usize], local: &[usize]) -> Result<Grid, KernelError> {
        let range = Grid::range(global)?;
        let divides = |(global, local): (&usize, &usize)| global.checked_rem(*local) == Some(0);
        let fault = match () {
            () if local.len() != global.len() => "does not have the dimensions of",
            () if !global.iter().zip(local).all(divides) => "does not divide",
            () => return Ok(Grid { local: Some(local.into()), ..range }),
        };
        Err(KernelError::Grid(format!("the local size {local:?} {fault} the global size {global:?}")))
    }

    /// The work items along each dimension.
    pub fn global(&self) -> &[usize] {
        &self.global
    }

    /// The size of a work-group, in an nd-range.
    pub fn local(&self) -> Option<&[usize]> {
        self.local.as_deref()
    }

    /// The work items in all.
    pub fn items(&self) -> usize {
        self.global.iter().product()
    }

    /// The work items in one work-group. In a range, each is alone.
    pub fn group_items(&self) -> usize {
        self.local.iter().flatten().product()
    }

    /// An index of the work item that has the number `member` in the work-group that has the number `group`.
    pub(super) fn index(&self, group: usize, member: usize, index: Index, dimension: usize) -> usize {
        let local = |dimension: usize| self.local.as_ref().map_or(1, |local| local[dimension]);
        let groups = |dimension: usize| self.global[dimension] / local(dimension);
        let digit = |number: usize, len: &dyn Fn(usize) -> usize| {
            number / (dimension + 1..self.global.len()).map(len).product::<usize>() % len(dimension)
        };
        match index {
            Index::GlobalId => digit(group, &groups) * local(dimension) + digit(member, &local),
            Index::GlobalSize => self.global[dimension],
            Index::LocalId => digit(member, &local),
            Index::LocalSize => local(dimension),
            Index::GroupId => digit(group, &groups),
            Index::GroupCount => groups(dimension),
        }
    }

    /// That work item's number in the whole grid.
    pub(super) fn linear_id(&self, group: usize, member: usize) -> usize {
        let lengths = self.global.iter().enumerate();
        lengths
            .fold(0, |id, (dimension, len)| id * len + self.index(group, member, Index::GlobalId, dimension))
    }
}
