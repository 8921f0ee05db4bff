//! Passes that fit the work on wide layers to a device, without changing a bit of its results.
//!
//! [`fuse`] joins element-wise operations into few loops. [`Work`] then says how much there is of each kind, so that a
//! device can choose a [`Mapping`], and [`tile`] writes the loops and the products in the form that suits it.

mod batch;
mod fuse;
mod operations;
mod product;
mod tiles;
mod work;

pub use fuse::fuse;
pub use work::Work;

use self::product::Product;
use self::tiles::Tiler;
use super::edit::{blocks_mut, walk};
use super::liveness::{VarSet, exposed_vars};
use crate::{Block, Bounds, Builder, Program, Rounds, Stmt};

/// What does an item's work on arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mapping {
    /// The item's own lane, one element after another.
    Lane {
        /// How many of a product's sums it keeps in registers.
        sums: u32,
    },
    /// The vectors of the core that runs the item, each taking neighbouring elements.
    Vectors {
        /// The size of a vector register.
        bytes: u32,
        /// How many such registers there are.
        registers: u32,
    },
    /// Several work items of a GPU.
    Members(Cooperation),
}

/// How the work items of a GPU share the items of a lane program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cooperation {
    /// The items that run side by side: 1, or as many as a sub-group has work items.
    pub lanes: u32,
    /// The work items for each of those items.
    pub members: u32,
    /// The work-groups that all those work items fill. With more than one, they are the whole grid.
    pub work_groups: u32,
    /// The most local memory that a work-group may take.
    pub local_bytes: u32,
}

impl Cooperation {
    /// The work items in one work-group.
    pub fn group_items(self) -> u32 {
        self.lanes * self.members / self.work_groups
    }
}

/// Whether a program has anything for these passes to do.
pub fn has_array_work(program: &Program) -> bool {
    let mut found = false;
    walk(&program.body, |stmt| match stmt {
        Stmt::Each(_) | Stmt::For { rounds: Rounds::Spread(_), .. } => found = true,
        Stmt::Array(stmt) => found |= operations::is_wide(stmt),
        _ => {}
    });
    found
}

/// Writes the loops and the products of a fused and simplified program for a mapping.
///
/// Maps always get the mapping `in_maps`, since their evaluations may take the lanes.
pub fn tile(program: &Program, mapping: Mapping, in_maps: Mapping) -> Program {
    let b = Builder::resume(Program { body: Block::new(), ..program.clone() });
    let tiler = Tiler { b: &b, source: program, bounds: &Bounds::of(program), mapping, is_hot: false };
    tile_block(tiler, in_maps, &program.body, &VarSet::default());
    b.finish()
}

/// `live_after` has every variable that may be read after the block before it is set. It is kept up only around batches.
fn tile_block(tiler: Tiler, in_maps: Mapping, block: &[Stmt], live_after: &VarSet) {
    for (position, stmt) in block.iter().enumerate() {
        let mut live = VarSet::default();
        if holds_batch(stmt) {
            let goes_round = !matches!(stmt, Stmt::If { .. } | Stmt::For { rounds: Rounds::Batch, .. });
            live.extend(live_after);
            live.extend(&exposed_vars(&block[position + 1..]));
            stmt.blocks().filter(|_| goes_round).for_each(|body| live.extend(&exposed_vars(body)));
        }
        match stmt {
            Stmt::For { index, count, rounds: Rounds::Spread(_), body } => {
                tiler.elementwise(*index, *count, body)
            }
            Stmt::For { index, count, rounds: Rounds::Batch, body }
                if batch::run_side_by_side(tiler, *index, *count, body, &live) => {}
            Stmt::Array(stmt) => Product::of_one_item(tiler, stmt),
            _ => {
                let inner = match stmt {
                    Stmt::Map(_) => Tiler { mapping: in_maps, is_hot: true, ..tiler },
                    Stmt::Loop { .. } => Tiler { is_hot: true, ..tiler },
                    _ => tiler,
                };
                let mut stmt = stmt.clone();
                for body in blocks_mut(&mut stmt) {
                    *body = tiler.b.block(|| tile_block(inner, in_maps, body, &live)).0;
                }
                tiler.b.emit(stmt);
            }
        }
    }
}

fn holds_batch(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::For { rounds: Rounds::Batch, .. }) || stmt.blocks().flatten().any(holds_batch)
}
