//! Walking and renaming blocks.

use std::collections::BTreeSet;

use crate::{Array, Block, Buffer, Builder, Destination, Elements, Expr, Memory, Stmt, Temp, Value, Var};

/// Visits every statement, outer ones first, without following calls.
pub(super) fn walk<'a>(block: &'a [Stmt], mut visit: impl FnMut(&'a Stmt)) {
    for stmt in block {
        stmt.walk(&mut visit);
    }
}

/// The blocks directly inside a statement, in the order of [`Stmt::blocks`].
pub(super) fn blocks_mut(stmt: &mut Stmt) -> impl Iterator<Item = &mut Block> {
    let blocks = match stmt {
        Stmt::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
        Stmt::Loop { body, .. } | Stmt::For { body, .. } => [Some(body), None],
        Stmt::Map(map) => [Some(&mut map.body), Some(&mut map.fold)],
        Stmt::Each(each) => [Some(&mut each.body), None],
        _ => [None, None],
    };
    blocks.into_iter().flatten()
}

/// Lets `edit` change every statement, outer ones first.
pub(super) fn walk_mut(block: &mut [Stmt], edit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        edit(stmt);
        blocks_mut(stmt).for_each(|inner| walk_mut(inner, edit));
    }
}

/// Visits the temporaries that a statement itself reads.
pub(super) fn for_each_use(stmt: &Stmt, mut visit: impl FnMut(Temp)) {
    let mut read = |value: Value| {
        if let Value::Temp(temp) = value {
            visit(temp);
        }
    };
    match stmt {
        Stmt::Let(_, expr) => expr.operands().for_each(read),
        Stmt::Set(_, value) | Stmt::If { condition: value, .. } | Stmt::Loop { again: value, .. } => {
            read(*value);
        }
        Stmt::Store(_, index, value) => [*index, *value].into_iter().for_each(read),
        Stmt::Map(map) => map.yields.iter().for_each(|&(value, _)| read(value)),
        Stmt::Print(_, values) => values.iter().copied().for_each(read),
        Stmt::Accumulate(.., amount) => read(*amount),
        Stmt::Diffuse(_, step) => step.operands().into_iter().for_each(|(_, value)| read(value)),
        Stmt::Array(stmt) => stmt.operands.iter().flat_map(Elements::values).copied().for_each(read),
        Stmt::Each(each) => [each.offset, each.value].into_iter().for_each(read),
        Stmt::For { .. } | Stmt::Call(_) | Stmt::Origin(_) | Stmt::Barrier => {}
    }
}

/// The temporaries that a block without an `each`, and then `results`, read but the block does not define.
pub(super) fn free_temps(block: &[Stmt], results: &[Value]) -> BTreeSet<Temp> {
    let mut free: BTreeSet<Temp> = BTreeSet::new();
    for &result in results {
        if let Value::Temp(temp) = result {
            free.insert(temp);
        }
    }
    walk(block, |stmt| for_each_use(stmt, |temp| _ = free.insert(temp)));
    walk(block, |stmt| match stmt {
        Stmt::For { index, .. } => _ = free.remove(index),
        Stmt::Map(map) => {
            free.remove(&map.index);
            map.yields.iter().for_each(|(_, temp)| _ = free.remove(temp));
        }
        _ => self::results(stmt).iter().for_each(|temp| _ = free.remove(temp)),
    });
    free
}

/// The temporaries that a block reads.
pub(super) fn read_temps(block: &[Stmt]) -> BTreeSet<Temp> {
    let mut read = BTreeSet::new();
    walk(block, |stmt| for_each_use(stmt, |temp| _ = read.insert(temp)));
    read
}

/// Lets `change` replace the values that a statement itself reads.
pub(super) fn for_each_value_mut(stmt: &mut Stmt, mut change: impl FnMut(&mut Value)) {
    match stmt {
        Stmt::Let(_, expr) => {
            *expr = expr.map_operands(|mut value| {
                change(&mut value);
                value
            })
        }
        Stmt::Set(_, value) | Stmt::If { condition: value, .. } | Stmt::Loop { again: value, .. } => {
            change(value);
        }
        Stmt::Store(_, index, value) => [index, value].into_iter().for_each(change),
        Stmt::Map(map) => map.yields.iter_mut().for_each(|(value, _)| change(value)),
        Stmt::Print(_, values) => values.iter_mut().for_each(change),
        Stmt::Accumulate(.., amount) => change(amount),
        Stmt::Diffuse(_, step) => step.operands_mut().for_each(|(_, value)| change(value)),
        Stmt::Array(stmt) => stmt.operands.iter_mut().flat_map(Elements::values_mut).for_each(change),
        Stmt::Each(each) => [&mut each.offset, &mut each.value].into_iter().for_each(change),
        Stmt::For { .. } | Stmt::Call(_) | Stmt::Origin(_) | Stmt::Barrier => {}
    }
}

/// The temporaries that a statement defines for the statements after it.
pub(super) fn results(stmt: &Stmt) -> &[Temp] {
    match stmt {
        Stmt::Let(temp, _) | Stmt::Diffuse(temp, _) => std::slice::from_ref(temp),
        Stmt::Array(stmt) => match &stmt.destination {
            Destination::Temps(temps) => temps,
            Destination::Array(_) => &[],
        },
        _ => &[],
    }
}

/// Replaces every value that a block reads.
pub(super) fn rename_values(block: &mut [Stmt], rename: impl Fn(Value) -> Value) {
    walk_mut(block, &mut |stmt| for_each_value_mut(stmt, |value| *value = rename(*value)));
}

/// Replaces every variable that a block gets or sets.
pub(super) fn rename_vars(block: &mut [Stmt], mut rename: impl FnMut(Var) -> Var) {
    walk_mut(block, &mut |stmt| {
        if let Stmt::Let(_, Expr::Get(var)) | Stmt::Set(var, _) = stmt {
            *var = rename(*var);
        }
    });
}

/// Replaces every array that a block names.
pub(super) fn rename_arrays(block: &mut [Stmt], mut rename: impl FnMut(Array) -> Array) {
    let mut change = |array: &mut Array| *array = rename(*array);
    walk_mut(block, &mut |stmt| match stmt {
        Stmt::Let(_, Expr::Load(Memory::Array(array), _)) | Stmt::Store(Memory::Array(array), ..) => {
            change(array)
        }
        Stmt::Each(each) => {
            if let Memory::Array(array) = &mut each.memory {
                change(array);
            }
        }
        Stmt::Array(stmt) => {
            for operand in &mut stmt.operands {
                if let Elements::Slice { memory: Memory::Array(array), .. } = operand {
                    change(array);
                }
            }
            if let Destination::Array(array) = &mut stmt.destination {
                change(array);
            }
        }
        _ => {}
    });
}

/// The variables that an expanded block sets.
pub fn written_vars(block: &[Stmt]) -> BTreeSet<Var> {
    let mut written = BTreeSet::new();
    walk(block, |stmt| {
        if let Stmt::Set(var, _) = stmt {
            written.insert(*var);
        }
    });
    written
}

/// The arrays that an expanded block stores to.
pub(super) fn written_arrays(block: &[Stmt]) -> BTreeSet<Array> {
    let mut written = BTreeSet::new();
    walk(block, |stmt| {
        if let Stmt::Store(Memory::Array(array), ..) = stmt {
            written.insert(*array);
        }
    });
    written
}

/// The buffers that an expanded block reads or writes.
pub fn used_buffers(block: &[Stmt]) -> BTreeSet<Buffer> {
    let mut used = BTreeSet::new();
    walk(block, |stmt| match *stmt {
        Stmt::Let(_, Expr::Load(Memory::Buffer(buffer), _) | Expr::Increment(buffer, _))
        | Stmt::Store(Memory::Buffer(buffer), ..)
        | Stmt::Accumulate(buffer, ..) => _ = used.insert(buffer),
        _ => {}
    });
    used
}

/// Appends statements as they are.
pub(super) fn emit_all(b: &Builder, block: Block) {
    block.into_iter().for_each(|stmt| b.emit(stmt));
}

/// Gives an existing temporary a new definition, as a copy of `value`.
pub(super) fn define(b: &Builder, temp: Temp, value: Value) {
    b.emit(Stmt::Let(temp, Expr::Select(true.into(), value, value)));
}

/// The number of statements in a block, inner ones included.
pub fn size(block: &[Stmt]) -> usize {
    let mut statements = 0;
    walk(block, |_| statements += 1);
    statements
}
