//! Keeps one evaluation of a map from changing the variables and arrays that the next one starts from.

use std::collections::{BTreeMap, BTreeSet};

use crate::passes::edit::{blocks_mut, define, rename_vars, walk, written_arrays, written_vars};
use crate::passes::liveness::exposed_vars;
use crate::{Array, ArrayDecl, Block, Builder, Expr, Memory, Program, Stmt, Value, Var};

/// A longer array is copied only when an evaluation first writes to it.
const LONGEST_EAGER_COPY: u32 = 32;

/// Makes `body` use a copy of each variable that it writes. Gives `(variable, copy)` for those that it may
/// read first, whose copies need the variable's value.
pub(super) fn copy_written_vars(b: &Builder, body: &mut Block) -> Vec<(Var, Var)> {
    let exposed = exposed_vars(body);
    let copies: BTreeMap<Var, Var> =
        written_vars(body).into_iter().map(|var| (var, b.var("copy", b.type_of(var)))).collect();
    rename_vars(body, |var| copies.get(&var).copied().unwrap_or(var));
    copies.into_iter().filter(|&(var, _)| exposed.contains(var)).collect()
}

/// The arrays of a program, and how many statements store to each.
pub(super) struct Arrays {
    declarations: Vec<ArrayDecl>,
    stores: BTreeMap<Array, usize>,
}

impl Arrays {
    pub(super) fn of(program: &Program) -> Arrays {
        Arrays { declarations: program.arrays.clone(), stores: count_stores(&program.body) }
    }

    pub(super) fn declaration(&self, array: Array) -> &ArrayDecl {
        &self.declarations[array.0 as usize]
    }

    /// The arrays that a map's body uses and that code outside it fills. The rest are its own scratch.
    pub(super) fn inherited_by(&self, body: &Block) -> BTreeSet<Array> {
        let inside = count_stores(body);
        let mut inherited = BTreeSet::new();
        walk(body, |stmt| {
            if let Stmt::Let(_, Expr::Load(Memory::Array(array), _)) | Stmt::Store(Memory::Array(array), ..) =
                stmt
                && self.stores.get(array) != inside.get(array)
            {
                inherited.insert(*array);
            }
        });
        inherited
    }

    /// Writes `body`, which holds no map, so that it changes only copies of the `inherited` arrays.
    /// `original` reads an element as it was when the map began.
    pub(super) fn emit_on_copies(
        &self,
        b: &Builder,
        body: Block,
        inherited: &BTreeSet<Array>,
        original: &dyn Fn(Array, Value) -> Value,
    ) {
        let written = written_arrays(&body);
        let mut copying = Copying { b, arrays: self, original, views: BTreeMap::new() };
        for &array in inherited {
            let ArrayDecl { name, ty, len, .. } = self.declaration(array);
            let view = if !written.contains(&array) {
                View::Original
            } else if *len <= LONGEST_EAGER_COPY {
                let copy = b.array(name, *ty, *len);
                copying.fill(copy, array);
                View::Copy(copy)
            } else {
                View::CopyOnWrite { copy: b.array(name, *ty, *len), dirty: b.local("dirty", false) }
            };
            copying.views.insert(array, view);
        }
        copying.block(body);
    }

    /// [`Arrays::emit_on_copies`], where the originals are the program's own arrays.
    pub(super) fn emit_on_own_copies(&self, b: &Builder, body: Block, inherited: &BTreeSet<Array>) {
        self.emit_on_copies(b, body, inherited, &|array, index| {
            b.load(array, self.declaration(array).ty, index)
        });
    }
}

fn count_stores(block: &Block) -> BTreeMap<Array, usize> {
    let mut stores = BTreeMap::new();
    walk(block, |stmt| {
        if let Stmt::Store(Memory::Array(array), ..) = stmt {
            *stores.entry(*array).or_default() += 1;
        }
    });
    stores
}

/// How an evaluation sees an inherited array.
#[derive(Clone, Copy)]
enum View {
    Original,
    Copy(Array),
    CopyOnWrite { copy: Array, dirty: Var },
}

struct Copying<'a> {
    b: &'a Builder,
    arrays: &'a Arrays,
    original: &'a dyn Fn(Array, Value) -> Value,
    views: BTreeMap<Array, View>,
}

impl Copying<'_> {
    fn block(&mut self, block: Block) {
        for stmt in block {
            // A `For` that writes makes its copy beforehand, not at every store.
            let outer_views = match stmt {
                Stmt::For { .. } | Stmt::Store(..) => self.copy_for(&stmt),
                _ => Vec::new(),
            };
            self.statement(stmt);
            self.views.extend(outer_views);
        }
    }

    fn statement(&mut self, mut stmt: Stmt) {
        let b = self.b;
        match &mut stmt {
            Stmt::Let(temp, Expr::Load(Memory::Array(array), index)) if self.views.contains_key(array) => {
                return define(b, *temp, self.load(*array, *index));
            }
            Stmt::Store(Memory::Array(array), ..) => {
                if let Some(View::Copy(copy)) = self.views.get(array) {
                    *array = *copy;
                }
            }
            other => {
                for inner in blocks_mut(other) {
                    *inner = b.block(|| self.block(std::mem::take(inner))).0;
                }
            }
        }
        b.emit(stmt);
    }

    fn load(&self, array: Array, index: Value) -> Value {
        let (b, ty) = (self.b, self.arrays.declaration(array).ty);
        match self.views[&array] {
            View::Original => (self.original)(array, index),
            View::Copy(copy) => b.load(copy, ty, index),
            View::CopyOnWrite { copy, dirty } => {
                let element = b.var("element", ty);
                b.branch(
                    b.get(dirty),
                    || b.set(element, b.load(copy, ty, index)),
                    || b.set(element, (self.original)(array, index)),
                );
                b.get(element)
            }
        }
    }

    /// Makes sure of a copy of each array that `stmt` writes, and gives the views that this replaces.
    fn copy_for(&mut self, stmt: &Stmt) -> Vec<(Array, View)> {
        let b = self.b;
        let mut replaced = Vec::new();
        for array in written_arrays(std::slice::from_ref(stmt)) {
            if let Some(&view @ View::CopyOnWrite { copy, dirty }) = self.views.get(&array) {
                b.when(b.not(b.get(dirty)), || {
                    self.fill(copy, array);
                    b.set(dirty, true);
                });
                self.views.insert(array, View::Copy(copy));
                replaced.push((array, view));
            }
        }
        replaced
    }

    fn fill(&self, copy: Array, array: Array) {
        let len = self.arrays.declaration(array).len;
        self.b.for_each(len, |index| self.b.store(copy, index, (self.original)(array, index)));
    }
}
