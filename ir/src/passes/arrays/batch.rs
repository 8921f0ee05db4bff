//! Runs the trials of a batch side by side, so that their products with a matrix become one matrix product.
//!
//! Each statement of the trial is done for all trials before the next. So every array, variable and temporary that passes
//! from one statement to another gets a copy for each trial, with the copies of an element side by side. Scalar code that carries
//! something from trial to trial, such as the status, is done last, in turn. If anything else is carried, the batch stays a loop.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::slice::from_ref;

use super::Mapping;
use super::fuse::own_offsets;
use super::product::{Factor, Product};
use super::tiles::Tiler;
use crate::passes::copier::Copier;
use crate::passes::edit::{free_temps, results, walk, written_vars};
use crate::passes::liveness::{VarSet, exposed_vars};
use crate::{
    Access, Array, ArrayOp, ArrayStmt, Block, Destination, Elements, Expr, Location, Memory, Program, Rounds,
    Stmt, Temp, Value, Var,
};

/// Writes a batch with its trials side by side, if that gives the same results. Otherwise it writes nothing, and says so.
///
/// `live_after` has the variables that may be read after the batch.
pub(super) fn run_side_by_side(
    tiler: Tiler,
    index: Temp,
    count: u32,
    body: &Block,
    live_after: &VarSet,
) -> bool {
    let parts = Some(body).filter(|_| !matches!(tiler.mapping, Mapping::Lane { .. }));
    let Some(parts) = parts.and_then(|body| Parts::of(tiler.source, index, body, live_after)) else {
        return false;
    };
    let Some(private) = private_arrays(tiler.source, body, &parts.phases) else { return false };
    Batch::new(tiler, index, count, &parts, &private, live_after).write(&parts, &private, live_after);
    true
}

/// The statements of a trial, by when they run.
struct Parts {
    /// What is the same in every trial.
    invariant: Block,
    /// A product, a spread loop, or a stretch of scalar code.
    phases: Vec<Block>,
    /// What carries something from one trial to the next.
    in_turn: Block,
}

fn is_scalar(stmt: &Stmt) -> bool {
    !matches!(stmt, Stmt::Array(_) | Stmt::For { rounds: Rounds::Spread(_), .. })
}

impl Parts {
    fn of(source: &Program, index: Temp, body: &Block, live_after: &VarSet) -> Option<Parts> {
        let mut is_plain = true;
        for outer in body {
            outer.walk(&mut |stmt| match *stmt {
                Stmt::Let(_, Expr::Load(Memory::Buffer(buffer), _)) => {
                    is_plain &= source.buffer(buffer).access != Access::Write
                }
                Stmt::Let(_, Expr::Draw(..) | Expr::Increment(..)) | Stmt::Print(..) | Stmt::Each(_) => {
                    is_plain = false
                }
                Stmt::Array(_) => is_plain &= std::ptr::eq(stmt, outer),
                _ => {}
            });
        }
        let (written, is_in_turn) =
            (source.footprint(body).written, carried_statements(source, body, live_after));
        let mut parts = Parts { invariant: Block::new(), phases: Vec::new(), in_turn: Block::new() };
        let mut varying = HashSet::from([index]);
        for (stmt, is_in_turn) in body.iter().zip(is_in_turn) {
            let footprint = source.footprint(from_ref(stmt));
            let is_invariant = matches!(stmt, Stmt::Let(..))
                && footprint.read.is_disjoint(&written)
                && free_temps(from_ref(stmt), &[]).iter().all(|temp| !varying.contains(temp));
            if is_invariant {
                parts.invariant.push(stmt.clone());
                continue;
            }
            varying.extend(results(stmt));
            match parts.phases.last_mut() {
                _ if is_in_turn => parts.in_turn.push(stmt.clone()),
                Some(last) if is_scalar(&last[0]) && is_scalar(stmt) => last.push(stmt.clone()),
                _ => parts.phases.push(vec![stmt.clone()]),
            }
        }
        let is_possible =
            |stmt: &Stmt| !matches!(stmt, Stmt::Array(product) if !can_batch(product, &written));
        let [mut last, others] =
            [&parts.in_turn, &parts.phases.concat()].map(|block| source.footprint(block));
        for locations in [&mut last.read, &mut last.written] {
            locations.retain(|location| matches!(location, Location::Memory(Memory::Array(_))));
        }
        let can_wait = parts.in_turn.iter().all(is_scalar) && !last.conflicts_with(&others);
        (is_plain && body.iter().all(is_possible) && can_wait).then_some(parts)
    }
}

/// Whether a product's vectors are each trial's own, and its matrix the same in all trials.
fn can_batch(product: &ArrayStmt, written: &BTreeSet<Location>) -> bool {
    product.operands.iter().enumerate().all(|(position, operand)| {
        let Elements::Slice { memory, offset, .. } = *operand else { return false };
        let is_vector = position == 0 || product.op == ArrayOp::AddOuterProduct;
        offset.as_const().is_some() && written.contains(&Location::Memory(memory)) == is_vector
    })
}

/// For each statement of a trial, whether it must run in turn: it depends on what a variable brings from the trial before,
/// or it collects a result in an array.
fn carried_statements(source: &Program, body: &Block, live_after: &VarSet) -> Vec<bool> {
    let written = written_vars(body);
    // A variable that only some trials set brings its value through the others.
    let reads_after =
        live_after.iter().map(|var| Stmt::Let(Temp { id: 0, ty: source.var(var).ty }, Expr::Get(var)));
    let exposed = exposed_vars(&body.iter().cloned().chain(reads_after).collect::<Block>());
    let mut vars: BTreeSet<Var> = exposed.iter().filter(|var| written.contains(var)).collect();
    let read = source.footprint(body).read;
    let collects = |stmt: &Stmt| matches!(*stmt, Stmt::Store(array @ Memory::Array(_), Value::Temp(_), _) if !read.contains(&Location::Memory(array)));
    let (mut temps, mut is_carried) = (HashSet::new(), body.iter().map(collects).collect::<Vec<_>>());
    loop {
        let before = is_carried.clone();
        for (stmt, is_carried) in body.iter().zip(&mut is_carried) {
            let footprint = source.footprint(from_ref(stmt));
            let own_vars = || {
                written
                    .iter()
                    .copied()
                    .filter(|&var| footprint.touched().any(|touched| touched == Location::Var(var)))
            };
            *is_carried |= footprint
                .touched()
                .any(|touched| matches!(touched, Location::Var(var) if vars.contains(&var)))
                || free_temps(from_ref(stmt), &[]).iter().any(|temp| temps.contains(temp));
            if *is_carried {
                vars.extend(own_vars());
                temps.extend(results(stmt).iter().copied());
            }
        }
        if is_carried == before {
            return is_carried;
        }
    }
}

/// The arrays that each trial fills anew, and whether the rest of the program uses each. Gives nothing if a trial may read
/// what the trial before left in an array.
fn private_arrays(source: &Program, body: &Block, phases: &[Block]) -> Option<BTreeMap<Array, bool>> {
    let uses = |block: &Block| {
        let mut uses: HashMap<Array, usize> = HashMap::new();
        walk(block, |stmt| {
            let mut count = |location| {
                if let Location::Memory(Memory::Array(array)) = location {
                    *uses.entry(array).or_default() += 1;
                }
            };
            source.for_each_read(stmt, &mut count);
            source.for_each_written(stmt, count);
        });
        uses
    };
    let (inside, everywhere, written) =
        (uses(body), uses(&source.body), source.footprint(&phases.concat()).written);
    let mut private: BTreeMap<Array, bool> = (inside.iter())
        .filter(|&(&array, _)| written.contains(&Location::Memory(array.into())))
        .map(|(&array, &count)| (array, everywhere[&array] > count))
        .collect();
    for phase in phases {
        if let [Stmt::Array(product)] = &phase[..]
            && let (ArrayOp::AddOuterProduct, Destination::Array(sums)) = (product.op, &product.destination)
        {
            // The statement reads and writes its sums, and no other may touch them.
            (inside[sums] == 2).then(|| private.remove(sums))?;
        }
    }

    // An array that nothing else uses can bring nothing into the first trial, and so brings nothing into any.
    let mut filled: BTreeMap<Array, Vec<(u32, u32)>> =
        private.iter().filter(|(_, is_used)| **is_used).map(|(&array, _)| (array, Vec::new())).collect();
    let is_full = |array: Array, ranges: &mut Vec<(u32, u32)>| {
        ranges.sort_unstable();
        let end = ranges.iter().fold(
            0,
            |end, &(start, len)| if start <= end { start.saturating_add(len).max(end) } else { end },
        );
        end >= source.array(array).len
    };
    for stmt in phases.iter().flatten() {
        for location in source.footprint(from_ref(stmt)).read {
            if let Location::Memory(Memory::Array(array)) = location
                && filled.get_mut(&array).is_some_and(|ranges| !is_full(array, ranges))
            {
                return None;
            }
        }
        for (array, range) in ranges_stored(source, stmt) {
            filled.get_mut(&array).into_iter().for_each(|ranges| ranges.push(range));
        }
    }
    filled.iter_mut().all(|(&array, ranges)| is_full(array, ranges)).then_some(private)
}

/// The start and the length of each part of an array that a statement is sure to store to.
fn ranges_stored(source: &Program, stmt: &Stmt) -> Vec<(Array, (u32, u32))> {
    match stmt {
        Stmt::Store(Memory::Array(array), Value::Const(index), _) => vec![(*array, (index.bits() as u32, 1))],
        Stmt::Array(product) => match product.destination {
            Destination::Array(array) => vec![(array, (0, source.array(array).len))],
            Destination::Temps(_) => Vec::new(),
        },
        Stmt::For { index, count, body, .. } => {
            let offsets = own_offsets(*index, body);
            let stored = |stmt: &Stmt| match *stmt {
                Stmt::Store(Memory::Array(array), at, _) => Some((array, (*offsets.get(&at)?, *count))),
                _ => None,
            };
            body.iter().filter_map(stored).collect()
        }
        _ => Vec::new(),
    }
}

/// The copies that each trial has of what passes between phases.
struct Batch<'a> {
    tiler: Tiler<'a>,
    index: Temp,
    count: u32,
    arrays: BTreeMap<Array, Array>,
    vars: BTreeMap<Var, Array>,
    temps: BTreeMap<Temp, Array>,
}

impl<'a> Batch<'a> {
    fn new(
        tiler: Tiler<'a>,
        index: Temp,
        count: u32,
        parts: &Parts,
        private: &BTreeMap<Array, bool>,
        live_after: &VarSet,
    ) -> Batch<'a> {
        let (b, source) = (tiler.b, tiler.source);
        let copies = |name: &str, ty, len: u32| b.array(&format!("{name} (batch)"), ty, len * count);
        let of_array = |&array: &Array| {
            (array, copies(&source.array(array).name, source.array(array).ty, source.array(array).len))
        };
        let (mut passed_vars, mut passed_temps) = (live_after.clone(), free_temps(&parts.in_turn, &[]));
        for phase in &parts.phases {
            passed_vars.extend(&exposed_vars(phase));
            passed_temps.extend(free_temps(phase, &[]));
        }
        let vars = parts
            .phases
            .iter()
            .flat_map(|phase| written_vars(phase))
            .filter(|&var| passed_vars.contains(var));
        let temps =
            parts.phases.iter().flatten().flat_map(results).filter(|temp| passed_temps.contains(temp));
        Batch {
            tiler: Tiler { is_hot: true, ..tiler },
            index,
            count,
            arrays: private.keys().map(of_array).collect(),
            vars: vars.map(|var| (var, copies(&source.var(var).name, source.var(var).ty, 1))).collect(),
            temps: temps.map(|&temp| (temp, copies("value", temp.ty, 1))).collect(),
        }
    }

    fn write(&self, parts: &Parts, private: &BTreeMap<Array, bool>, live_after: &VarSet) {
        let (tiler, b) = (self.tiler, self.tiler.b);
        parts.invariant.iter().for_each(|stmt| b.emit(stmt.clone()));
        for phase in &parts.phases {
            match &phase[..] {
                [Stmt::Array(product)] => self.product(product),
                [Stmt::For { index, count, rounds: Rounds::Spread(_), body }] => {
                    tiler.table(*count, self.count, body, |copier, unit, trial, _| {
                        copier.stand_for(*index, unit);
                        self.copy(copier, trial, body);
                    });
                }
                _ => tiler.table(1, self.count, phase, |copier, _, trial, _| self.copy(copier, trial, phase)),
            }
        }
        b.for_each(self.count, |trial| self.copy(&mut Copier::new(b), trial, &parts.in_turn));

        // The last trial's values are those that the loop would have left.
        let last = self.count - 1;
        for (&var, &copies) in self.vars.iter().filter(|(var, _)| live_after.contains(**var)) {
            b.set(var, b.load(copies, b.type_of(var), last));
        }
        for (&array, _) in private.iter().filter(|(_, is_used)| **is_used) {
            let own = tiler.source.array(array);
            tiler.table(1, own.len, &Block::new(), |_, _, unit, _| {
                b.store(
                    array,
                    unit,
                    b.load(self.arrays[&array], own.ty, b.add(b.mul(unit, self.count), last)),
                );
            });
        }
    }

    /// Writes some code for one trial.
    fn copy(&self, copier: &mut Copier, trial: Value, block: &Block) {
        let Tiler { b, source, bounds, .. } = self.tiler;
        copier.stand_for(self.index, trial);
        for temp in free_temps(block, &[]) {
            self.temps
                .get(&temp)
                .into_iter()
                .for_each(|&copies| copier.stand_for(temp, b.load(copies, temp.ty, trial)));
        }
        let place = |copier: &Copier, array: Array, index: Value| {
            let (last, unit) = (source.array(array).len - 1, copier.value(index));
            b.add(b.mul(if bounds.most(index) <= last { unit } else { b.min(unit, last) }, self.count), trial)
        };
        for stmt in block {
            copier.statement(stmt, &mut |copier, stmt| {
                match *stmt {
                    Stmt::Let(temp, Expr::Load(Memory::Array(array), index))
                        if self.arrays.contains_key(&array) =>
                    {
                        let value = b.load(self.arrays[&array], temp.ty, place(copier, array, index));
                        copier.stand_for(temp, value);
                    }
                    Stmt::Store(Memory::Array(array), index, value) if self.arrays.contains_key(&array) => {
                        b.store(self.arrays[&array], place(copier, array, index), copier.value(value))
                    }
                    Stmt::Let(temp, Expr::Get(var)) if self.vars.contains_key(&var) => {
                        copier.stand_for(temp, b.load(self.vars[&var], temp.ty, trial))
                    }
                    Stmt::Set(var, value) if self.vars.contains_key(&var) => {
                        b.store(self.vars[&var], trial, copier.value(value))
                    }
                    _ => return false,
                }
                true
            });
            for &temp in results(stmt) {
                self.temps
                    .get(&temp)
                    .into_iter()
                    .for_each(|&copies| b.store(copies, trial, copier.value(temp.into())));
            }
        }
    }

    fn product(&self, ArrayStmt { op, operands, destination }: &ArrayStmt) {
        let (tiler, b, ty) = (self.tiler, self.tiler.b, operands[0].ty());
        let Destination::Array(sums) = *destination else { unreachable!("fusion leaves results in memory") };
        // A vector's copies, with the trials along the axis.
        let by_trial = |vector: &Elements| {
            let own = Factor::of(vector, self.count as usize, 1, self.count as usize);
            let Memory::Array(array) = own.memory else {
                unreachable!("a batch writes no buffer that it reads")
            };
            Factor { memory: self.arrays[&array].into(), offset: b.mul(own.offset, self.count), ..own }
        };
        if *op != ArrayOp::AddOuterProduct {
            let factors = [by_trial(&operands[0]), Factor::of_matrix(*op, &operands[1])];
            let depth = operands[0].len() as u32;
            return Product { ty, depth, factors, sums: self.arrays[&sums], accumulates: false }.write(tiler);
        }
        // Here the trials are the terms of each sum, and a row's elements must be neighbours.
        let [left, right] = [0, 1].map(|position| Factor {
            len: operands[position].len() as u32,
            stride: self.count,
            depth_stride: 1,
            ..by_trial(&operands[position])
        });
        let transposed = b.array("transposed (batch)", ty, right.len * self.count);
        tiler.table(self.count, right.len, &Block::new(), |_, trial, unit, whole| {
            b.store(
                transposed,
                whole,
                b.load(right.memory, ty, b.add(b.add(b.mul(unit, self.count), trial), right.offset)),
            );
        });
        let right = Factor {
            memory: transposed.into(),
            offset: 0u32.into(),
            stride: 1,
            depth_stride: right.len,
            ..right
        };
        Product { ty, depth: self.count, factors: [right, left], sums, accumulates: true }.write(tiler);
    }
}
