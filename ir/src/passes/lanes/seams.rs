//! Finds the places at which a long block is best cut.
//!
//! Whether a place is a *seam* depends on the statements near it, and not on how far into the block it lies. So code
//! that recurs, such as that of mechanisms of one kind, is cut in the same way each time and can be compiled once.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use rustc_hash::{FxHashMap, FxHasher};

use crate::passes::edit::{for_each_use, size};
use crate::{Expr, Stmt};

/// A value that is read further on than this many statements would cross some seam anyway, so it does not count.
const NEAR: usize = 16;
/// A variable that crosses a place counts as this many temporaries, since it cannot be passed to a template.
const VAR_WEIGHT: u32 = 16;

/// For each statement of an expanded block, whether there is a seam before it.
///
/// No place within `spacing` statements of a seam is a better one, and seams are at least that far apart.
pub(super) fn seams(block: &[Stmt], spacing: usize) -> Vec<bool> {
    let sizes: Vec<usize> = block.chunks(1).map(size).collect();
    let crossing = crossing(block);
    // The fewer values cross a place the better. After that comes the end of a run of writes, where a component
    // usually ends. The kinds of the statements around it break the remaining ties.
    let is_write = |stmt: &Stmt| !matches!(stmt, Stmt::Let(..));
    let rank = |at: usize| {
        let ends_writes = at > 0 && is_write(&block[at - 1]) && !is_write(&block[at]);
        (crossing[at], !ends_writes, kinds(&block[at.saturating_sub(2)..block.len().min(at + 2)]))
    };
    let ranks: Vec<_> = (0..block.len()).map(rank).collect();
    let mut since_seam = 0;
    let is_seam = |at: usize| {
        let before = within_reach((0..at).rev().map(|place| (place, sizes[place])), spacing);
        let after = within_reach((at + 1..block.len()).map(|place| (place, sizes[place - 1])), spacing);
        let is_seam = since_seam >= spacing && before.chain(after).all(|place| ranks[at] <= ranks[place]);
        since_seam = sizes[at] + if is_seam { 0 } else { since_seam };
        is_seam
    };
    (0..block.len()).map(is_seam).collect()
}

/// For the place before each statement, how many values are made shortly before it and read shortly after.
fn crossing(block: &[Stmt]) -> Vec<u32> {
    let mut crossing = vec![0; block.len()];
    let (mut defined_at, mut set_at) = (FxHashMap::default(), FxHashMap::default());
    let mut counted_to: Vec<usize> = (0..block.len()).collect();
    for (at, outer) in block.iter().enumerate() {
        let mut cross = |source: Option<&usize>, weight: u32| {
            if let Some(&source) = source.filter(|&&source| at - source <= NEAR) {
                let start = std::mem::replace(&mut counted_to[source], at) + 1;
                crossing[start..=at].iter_mut().for_each(|count| *count += weight);
            }
        };
        outer.walk(&mut |stmt| {
            for_each_use(stmt, |temp| cross(defined_at.get(&temp.id), 1));
            match stmt {
                Stmt::Let(_, Expr::Get(var)) => cross(set_at.get(var), VAR_WEIGHT),
                Stmt::Set(var, _) if std::ptr::eq(stmt, outer) => _ = set_at.insert(*var, at),
                _ => {}
            }
        });
        if let Stmt::Let(temp, _) = outer {
            defined_at.insert(temp.id, at);
        }
    }
    crossing
}

/// The first of some places, each of which is given with its distance from the one before it.
fn within_reach(steps: impl Iterator<Item = (usize, usize)>, reach: usize) -> impl Iterator<Item = usize> {
    steps.scan(0, move |distance, (place, step)| {
        *distance += step;
        (*distance <= reach).then_some(place)
    })
}

/// A hash of what some statements do, whatever their operands.
pub(super) fn kinds(statements: &[Stmt]) -> u64 {
    let mut hasher = FxHasher::default();
    for stmt in statements {
        match stmt {
            Stmt::Let(_, Expr::Unary(op, _)) => op.hash(&mut hasher),
            Stmt::Let(_, Expr::Binary(op, ..)) => op.hash(&mut hasher),
            Stmt::Let(_, expr) => discriminant(expr).hash(&mut hasher),
            _ => discriminant(stmt).hash(&mut hasher),
        }
    }
    hasher.finish()
}
