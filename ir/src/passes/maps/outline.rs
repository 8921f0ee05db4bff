//! Moves the outermost maps into programs of their own, so that they can take all lanes and cores.
//!
//! The parent and its children get two more buffers after the program's own:
//!
//! | Buffer | Written by | Holds |
//! | --- | --- | --- |
//! | snapshot | the parent | a [`Request`], the parent's item, then all that the map's body inherits |
//! | results | a child | a column for each yield, with a row for each index of the request |

use std::collections::BTreeMap;

use super::copies::Arrays;
use super::serial::{replace_maps, serialise};
use crate::passes::edit::{define, emit_all, free_temps, walk_mut};
use crate::passes::liveness::exposed_vars;
use crate::{
    Access, Array, Block, Buffer, Builder, Expr, Function, Map, Program, Stmt, Temp, Type, Value, Var,
};

/// Bounds the results buffer, and so the number of indices in one request.
const MOST_RESULT_BYTES: u64 = 16 << 20;
/// The rows that are folded between two chances to pause. Offering one costs about as much as folding a row.
const FOLDED_AT_ONCE: u32 = 64;
/// Room for a value of any type.
const SLOT_BYTES: u32 = 8;

// Byte offsets in the snapshot.
const CHILD_AT: u32 = 0;
const COUNT_AT: u32 = 4;
const FIRST_AT: u32 = 8;
const ITEM_AT: u32 = 16;
const CAPTURES_AT: u32 = 24;

/// A paused parent's wish that a child be launched.
///
/// It stands at the start of the snapshot. The host takes it by writing [`Request::TAKEN`] there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// Which of [`Outlined::children`].
    pub child: usize,
    /// The map's index for the child's item 0.
    pub first: u64,
    /// The number of items to launch.
    pub count: u32,
}

impl Request {
    /// The size in the snapshot.
    pub const BYTES: usize = ITEM_AT as usize;
    /// Withdraws a request, and leaves what the child reads of it.
    pub const TAKEN: [u8; COUNT_AT as usize] = [0; COUNT_AT as usize];

    /// The request in these bytes, if there is one.
    pub fn decode(bytes: [u8; Request::BYTES]) -> Option<Request> {
        let field = |at: u32| u128::from_le_bytes(bytes) >> (8 * at);
        let child = (field(CHILD_AT) as u32).checked_sub(1)? as usize;
        Some(Request { child, first: field(FIRST_AT) as u64, count: field(COUNT_AT) as u32 })
    }
}

/// A program split at its outermost maps.
#[derive(Clone, Debug)]
pub struct Outlined {
    /// Runs on one lane. Its only calls are the pauses in which the host serves a [`Request`].
    pub parent: Program,
    /// Each map's body as a program, with inner maps as loops, and the map's count.
    pub children: Vec<(Program, u64)>,
}

/// Outlines the maps of a simplified program.
pub fn outline_maps(mut program: Program) -> Outlined {
    let arrays = Arrays::of(&program);
    let body = std::mem::take(&mut program.body);
    let b = Builder::resume(program);
    let snapshot = b.buffer("snapshot", Access::Write, 0);
    let results = b.buffer("results", Access::Write, 0);
    let declarations = b.finish();

    let b = Builder::resume(declarations.clone());
    let pause = b.function("pause", || ());
    let outliner = Outliner { arrays, snapshot, results, pause };
    let mut jobs = Vec::new();
    let body = replace_maps(&b, body, &mut |map| jobs.push(outliner.write_requests(&b, jobs.len(), map)));
    emit_all(&b, body);

    let snapshot_bytes = jobs.iter().map(|job| job.snapshot_bytes).max().unwrap_or(CAPTURES_AT);
    let result_bytes = jobs.iter().map(|job| job.column_at(job.yields.len())).max().unwrap_or(0);
    let size_buffers = |mut program: Program| {
        program.buffers[snapshot.0 as usize].min_bytes = snapshot_bytes as usize;
        program.buffers[results.0 as usize].min_bytes = result_bytes as usize;
        program
    };
    let children = jobs.into_iter().enumerate().map(|(number, job)| {
        let mut child = size_buffers(declarations.clone());
        child.name = format!("{}_map{number}", child.name);
        child.buffers[snapshot.0 as usize].access = Access::Shared;
        let (child, count) = (Builder::resume(child), job.count);
        outliner.write_child(&child, job);
        (child.finish(), count)
    });
    Outlined { children: children.collect(), parent: size_buffers(b.finish()) }
}

/// A map's body, and the byte offsets at which the parent leaves what it inherits.
struct Job {
    index: Temp,
    count: u64,
    body: Block,
    yields: Vec<Value>,
    rows: u32,
    temps: Vec<(Temp, u32)>,
    vars: Vec<(Var, u32)>,
    arrays: BTreeMap<Array, u32>,
    snapshot_bytes: u32,
}

impl Job {
    fn column_at(&self, column: usize) -> u32 {
        column as u32 * self.rows * SLOT_BYTES
    }
}

struct Outliner {
    arrays: Arrays,
    snapshot: Buffer,
    results: Buffer,
    pause: Function,
}

impl Outliner {
    fn lay_out(&self, index: Temp, count: u64, body: Block, yields: Vec<Value>) -> Job {
        let mut snapshot_bytes = CAPTURES_AT;
        let mut reserve = |bytes: u32| {
            let at = snapshot_bytes;
            snapshot_bytes = at.saturating_add(bytes.div_ceil(SLOT_BYTES).saturating_mul(SLOT_BYTES));
            at
        };
        let free = free_temps(&body, &yields).into_iter().filter(|&temp| temp != index);
        let temps = free.map(|temp| (temp, reserve(SLOT_BYTES))).collect();
        let vars = exposed_vars(&body).iter().map(|var| (var, reserve(SLOT_BYTES))).collect();
        let arrays = self.arrays.inherited_by(&body).into_iter().map(|array| {
            let declaration = self.arrays.declaration(array);
            (array, reserve(declaration.len.saturating_mul(declaration.ty.bytes() as u32)))
        });
        let arrays = arrays.collect();
        let row_bytes = u64::from(SLOT_BYTES) * yields.len().max(1) as u64;
        let rows = (MOST_RESULT_BYTES / row_bytes).clamp(1, count) as u32;
        Job { index, count, body, yields, rows, temps, vars, arrays, snapshot_bytes }
    }

    /// Writes the parent's side of a map: take the snapshot, then request and fold a chunk at a time.
    fn write_requests(&self, b: &Builder, child: usize, map: Map) -> Job {
        let job =
            self.lay_out(map.index, map.count, map.body, map.yields.iter().map(|pair| pair.0).collect());
        let publish = |at: u32, value: Value| write(b, self.snapshot, at, 0u32.into(), value);
        publish(ITEM_AT, b.item());
        job.temps.iter().for_each(|&(temp, at)| publish(at, temp.into()));
        job.vars.iter().for_each(|&(var, at)| publish(at, b.get(var)));
        for (&array, &at) in &job.arrays {
            let declaration = self.arrays.declaration(array);
            b.for_each(declaration.len, |i| write(b, self.snapshot, at, i, b.load(array, declaration.ty, i)));
        }

        let next = b.local("evaluation", 0u64);
        b.repeat_long(|| {
            let first = b.get(next);
            let rows = b.convert(b.min(b.sub(map.count, first), job.rows), Type::I32);
            publish(CHILD_AT, (child as u32 + 1).into());
            publish(COUNT_AT, rows);
            publish(FIRST_AT, first);
            b.call(self.pause);

            let row = b.local("row", 0u32);
            b.repeat_long(|| {
                let end = b.min(b.add(b.get(row), FOLDED_AT_ONCE), rows);
                b.repeat(|| {
                    define(b, map.index, b.add(first, b.convert(b.get(row), Type::I64)));
                    // This bound changes nothing, and spares each column's load a clamp of its own.
                    let bounded = b.min(b.get(row), job.rows - 1);
                    for (column, &(_, seen)) in map.yields.iter().enumerate() {
                        define(b, seen, read(b, self.results, job.column_at(column), bounded, seen.ty));
                    }
                    emit_all(b, map.fold);
                    b.update(row, |row| b.add(row, 1));
                    b.lt(b.get(row), end)
                });
                b.lt(b.get(row), rows)
            });
            b.set(next, b.add(first, b.convert(rows, Type::I64)));
            b.lt(b.get(next), map.count)
        });
        job
    }

    fn write_child(&self, b: &Builder, mut job: Job) {
        let captured = |at: u32, ty: Type| read(b, self.snapshot, at, 0u32.into(), ty);
        define(b, job.index, b.add(captured(FIRST_AT, Type::I64), b.convert(b.item(), Type::I64)));
        job.temps.iter().for_each(|&(temp, at)| define(b, temp, captured(at, temp.ty)));
        job.vars.iter().for_each(|&(var, at)| b.set(var, captured(at, b.type_of(var))));

        let mut body = serialise(b, &self.arrays, std::mem::take(&mut job.body));
        walk_mut(&mut body, &mut |stmt| {
            if let Stmt::Let(_, item @ Expr::Item) = stmt {
                *item = Expr::Load(self.snapshot.into(), (ITEM_AT / 4).into());
            }
        });
        let original = |array: Array, index: Value| {
            let declaration = self.arrays.declaration(array);
            read(b, self.snapshot, job.arrays[&array], b.min(index, declaration.len - 1), declaration.ty)
        };
        self.arrays.emit_on_copies(b, body, &job.arrays.keys().copied().collect(), &original);
        for (column, &value) in job.yields.iter().enumerate() {
            write(b, self.results, job.column_at(column), b.item(), value);
        }
    }
}

/// Stores an element of a run that starts `at` bytes into a buffer. A bool is kept as an `i32`.
fn write(b: &Builder, buffer: Buffer, at: u32, index: Value, value: Value) {
    let stored = if value.ty() == Type::Bool { b.convert(value, Type::I32) } else { value };
    b.store(buffer, b.add(index, at / stored.ty().bytes() as u32), stored);
}

/// Loads what [`write`] stored.
fn read(b: &Builder, buffer: Buffer, at: u32, index: Value, ty: Type) -> Value {
    let index = b.add(index, at / ty.bytes() as u32);
    if ty == Type::Bool { b.ne(b.load(buffer, Type::I32, index), 0) } else { b.load(buffer, ty, index) }
}
