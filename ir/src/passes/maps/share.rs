//! Does once, before a map, the part of its body that does not depend on the index.
//!
//! Noise that all of a search's candidates share is such a part, and so is any node that no signal reaches.

use std::collections::{BTreeMap, BTreeSet};

use super::axes::tabulate_axes;
use super::copies::{Arrays, copy_written_vars};
use super::serial::replace_maps;
use crate::passes::edit::{emit_all, for_each_use, walk};
use crate::{Array, Block, Builder, Expr, Map, Memory, Program, Stmt, Temp, Var};

/// Moves work out of the outermost maps of a simplified program: what no index reaches, and what only one axis of a
/// grid does.
pub fn share_map_work(mut program: Program) -> Program {
    let (arrays, buffers) = (Arrays::of(&program), program.buffers.clone());
    let body = std::mem::take(&mut program.body);
    let b = Builder::resume(program);
    let body = replace_maps(&b, body, &mut |mut map| {
        let common = take_common(&mut map);
        emit_shared(&b, &arrays, common);
        tabulate_axes(&b, &buffers, &mut map);
        b.emit(Stmt::Map(map.into()));
    });
    emit_all(&b, body);
    b.finish()
}

/// Something that statements can communicate through.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Channel {
    Temp(Temp),
    Var(Var),
    Array(Array),
}

/// What one statement of a map's body touches, with all that is inside it.
#[derive(Default)]
struct Footprint {
    reads: BTreeSet<Channel>,
    writes: BTreeSet<Channel>,
    /// Whether it has to happen in each evaluation, whatever it reads.
    pinned: bool,
}

impl Footprint {
    fn of(outer: &Stmt) -> Footprint {
        let mut footprint = Footprint::default();
        walk(std::slice::from_ref(outer), |stmt| {
            for_each_use(stmt, |temp| _ = footprint.reads.insert(Channel::Temp(temp)));
            let (read, written) = match *stmt {
                Stmt::Let(temp, Expr::Get(var)) => (Some(Channel::Var(var)), Some(Channel::Temp(temp))),
                Stmt::Let(temp, Expr::Load(Memory::Array(array), _)) => {
                    (Some(Channel::Array(array)), Some(Channel::Temp(temp)))
                }
                Stmt::Let(temp, _) => (None, Some(Channel::Temp(temp))),
                Stmt::Set(var, _) => (None, Some(Channel::Var(var))),
                Stmt::Store(Memory::Array(array), ..) => (None, Some(Channel::Array(array))),
                _ => (None, None),
            };
            footprint.reads.extend(read);
            footprint.writes.extend(written);
            footprint.pinned |= matches!(stmt, Stmt::Print(..) | Stmt::Map(_) | Stmt::Origin(_));
        });
        footprint
    }
}

/// Removes from a map's body the statements that do the same in every evaluation, in their order.
///
/// They reach the rest only through temporaries: a variable or an array that the body writes belongs
/// wholly to one side.
fn take_common(map: &mut Map) -> Block {
    let footprints: Vec<Footprint> = map.body.iter().map(Footprint::of).collect();
    let written: BTreeSet<Channel> =
        footprints.iter().flat_map(|footprint| &footprint.writes).copied().collect();
    let is_storage = |channel: &Channel| !matches!(channel, Channel::Temp(_));
    let mut users = BTreeMap::<Channel, Vec<usize>>::new();
    for (position, Footprint { reads, writes, .. }) in footprints.iter().enumerate() {
        reads.iter().chain(writes).for_each(|&channel| users.entry(channel).or_default().push(position));
    }

    let mut stays = vec![false; footprints.len()];
    let mut pending: Vec<usize> =
        (0..footprints.len()).filter(|&position| footprints[position].pinned).collect();
    pending.extend(users.remove(&Channel::Temp(map.index)).unwrap_or_default());
    while let Some(position) = pending.pop() {
        if !std::mem::replace(&mut stays[position], true) {
            let Footprint { reads, writes, .. } = &footprints[position];
            let mutable = reads.iter().filter(|channel| is_storage(channel) && written.contains(channel));
            pending
                .extend(writes.iter().chain(mutable).filter_map(|channel| users.remove(channel)).flatten());
        }
    }

    let (mut common, mut own) = (Vec::new(), Vec::new());
    for (stmt, stays) in std::mem::take(&mut map.body).into_iter().zip(stays) {
        if stays { own.push(stmt) } else { common.push(stmt) }
    }
    map.body = own;
    common
}

/// Writes a block so that it changes only copies, as a map's body does.
fn emit_shared(b: &Builder, arrays: &Arrays, mut block: Block) {
    copy_written_vars(b, &mut block).into_iter().for_each(|(var, copy)| b.set(copy, b.get(var)));

    // Arrays that the block only fills for itself stay as they are.
    let inherited = arrays.inherited_by(&block);
    arrays.emit_on_own_copies(b, block, &inherited);
}
