//! Turns maps into long loops.

use std::collections::BTreeMap;

use super::edit::{blocks_mut, define, emit_all, rename_vars, written_vars};
use super::isolate::Arrays;
use super::liveness::exposed_vars;
use crate::{Block, Builder, Map, Program, Stmt, Var};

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
    let exposed = exposed_vars(&body);
    let copies: BTreeMap<Var, Var> =
        written_vars(&body).into_iter().map(|var| (var, b.var("copy", b.type_of(var)))).collect();
    rename_vars(&mut body, |var| copies.get(&var).copied().unwrap_or(var));

    let counter = b.local("evaluation", 0u64);
    b.repeat_long(|| {
        define(b, map.index, b.get(counter));
        for (&var, &copy) in copies.iter().filter(|&(&var, _)| exposed.contains(var)) {
            b.set(copy, b.get(var));
        }
        let original = |array, index| b.load(array, arrays.declaration(array).ty, index);
        arrays.isolate(b, body, &inherited, &original);
        map.yields.iter().for_each(|&(value, seen)| define(b, seen, value));
        emit_all(b, map.fold);
        b.update(counter, |index| b.add(index, 1));
        b.lt(b.get(counter), map.count)
    });
}
