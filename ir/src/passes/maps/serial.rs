//! Turns maps into long loops.

use super::copies::{Arrays, copy_written_vars};
use crate::passes::edit::{blocks_mut, define, emit_all};
use crate::{Block, Builder, Map, Program, Stmt};

/// Replaces each map of a simplified program by a long loop whose body works on copies of what it writes.
pub fn serialise_maps(mut program: Program) -> Program {
    let arrays = Arrays::of(&program);
    let body = std::mem::take(&mut program.body);
    let b = Builder::resume(program);
    emit_all(&b, serialise(&b, &arrays, body));
    b.finish()
}

/// The block with loops for its maps.
pub(super) fn serialise(b: &Builder, arrays: &Arrays, block: Block) -> Block {
    replace_maps(b, block, &mut |map| write_loop(b, arrays, map))
}

/// The block with what `write` appends in place of each outermost map.
pub(super) fn replace_maps(b: &Builder, block: Block, write: &mut impl FnMut(Map)) -> Block {
    let rewrite = || {
        for stmt in block {
            match stmt {
                Stmt::Map(map) => write(*map),
                mut stmt => {
                    for inner in blocks_mut(&mut stmt) {
                        *inner = replace_maps(b, std::mem::take(inner), write);
                    }
                    b.emit(stmt);
                }
            }
        }
    };
    b.block(rewrite).0
}

fn write_loop(b: &Builder, arrays: &Arrays, map: Map) {
    let inherited = arrays.inherited_by(&map.body);
    let mut body = serialise(b, arrays, map.body);
    let copies = copy_written_vars(b, &mut body);

    let counter = b.local("evaluation", 0u64);
    b.repeat_long(|| {
        define(b, map.index, b.get(counter));
        copies.iter().for_each(|&(var, copy)| b.set(copy, b.get(var)));
        arrays.emit_on_own_copies(b, body, &inherited);
        map.yields.iter().for_each(|&(value, seen)| define(b, seen, value));
        emit_all(b, map.fold);
        b.update(counter, |index| b.add(index, 1));
        b.lt(b.get(counter), map.count)
    });
}
