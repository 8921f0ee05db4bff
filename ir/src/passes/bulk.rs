//! Takes plain copies of large arrays out of a program, for a host to do in bulk.
//!
//! The interpreter takes tens of nanoseconds for each element, which is seconds for the matrices of a wide network.

use std::collections::HashMap;

use super::simplify;
use crate::{
    Access, Array, BinaryOp, Buffer, Const, Each, Expr, Location, Memory, Program, Stmt, Type, Value,
};

/// Consecutive elements that a program would have stored in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BulkStore {
    /// The type of the elements.
    pub ty: Type,
    /// The index of the first.
    pub offset: usize,
    /// How many there are.
    pub len: usize,
    /// What they hold.
    pub source: BulkSource,
}

/// Where the elements of a [`BulkStore`] come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BulkSource {
    /// All have this value.
    Constant(Const),
    /// They are those of a read-only buffer, from this index on.
    Buffer(Buffer, usize),
}

/// Removes the stores to `output` that only fill it or copy to it, directly or by way of an array, and lists them.
///
/// The program must not read `output`, nor store any element of it twice.
pub fn take_bulk_stores(program: &Program, output: Buffer) -> (Program, Vec<BulkStore>) {
    let mut program = simplify(program);
    let (mut contents, mut stores) = (HashMap::<Array, BulkSource>::new(), Vec::new());
    for stmt in std::mem::take(&mut program.body) {
        let moved = match &stmt {
            Stmt::Each(each) => as_bulk_store(&program, each, &contents).map(|store| (each.memory, store)),
            _ => None,
        };
        stmt.walk(&mut |inner| {
            program.for_each_written(inner, |location| {
                if let Location::Memory(Memory::Array(array)) = location {
                    contents.remove(&array);
                }
            })
        });
        match moved {
            Some((Memory::Buffer(buffer), store)) if buffer == output => {
                stores.push(store);
                continue;
            }
            Some((Memory::Array(array), BulkStore { offset: 0, len, source, .. }))
                if len == program.array(array).len as usize =>
            {
                contents.insert(array, source);
            }
            _ => {}
        }
        program.body.push(stmt);
    }
    (simplify(&program), stores)
}

/// What an `Each` stores, if it only fills or copies. `contents` says what some whole arrays hold.
fn as_bulk_store(program: &Program, each: &Each, contents: &HashMap<Array, BulkSource>) -> Option<BulkStore> {
    let (ty, len, index) = (each.value.ty(), each.len as usize, Value::from(each.index));
    let number = |value: Value| value.as_const().map(|constant| constant.bits() as usize);
    let copy = |memory, start: usize| match memory {
        Memory::Array(array) if start + len <= program.array(array).len as usize => {
            Some(match *contents.get(&array)? {
                BulkSource::Buffer(buffer, first) => BulkSource::Buffer(buffer, first + start),
                constant => constant,
            })
        }
        Memory::Array(_) => None,
        Memory::Buffer(buffer) => {
            let declared = program.buffer(buffer);
            let is_inside = (start + len) * ty.bytes() <= declared.min_bytes;
            (declared.access != Access::Write && is_inside).then_some(BulkSource::Buffer(buffer, start))
        }
    };
    let source = match each.body[..] {
        [] => BulkSource::Constant(each.value.as_const()?),
        [Stmt::Let(loaded, Expr::Load(memory, at))] if at == index && each.value == loaded.into() => {
            copy(memory, 0)?
        }
        [Stmt::Let(sum, Expr::Binary(BinaryOp::Add, a, b)), Stmt::Let(loaded, Expr::Load(memory, at))]
            if at == sum.into() && each.value == loaded.into() && [a, b].contains(&index) =>
        {
            copy(memory, number(a).or(number(b))?)?
        }
        _ => return None,
    };
    Some(BulkStore { ty, offset: number(each.offset)?, len, source })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Builder, Interpreter, Storage};

    #[test]
    fn copies_and_fills_are_taken_unless_their_array_has_changed() {
        let b = Builder::new("copies");
        let (input, output) = (b.buffer("input", Access::Read, 200), b.buffer("output", Access::Write, 0));
        let [copied, filled, changed] =
            ["copied", "filled", "changed"].map(|name| b.array(name, Type::F64, 20));
        for array in [copied, changed] {
            b.each(20, |index| b.load(input, Type::F64, b.add(index, 5)), |_| array.into(), 0u32);
        }
        b.each(20, |_| Value::number(Type::F64, 0.5), |_| filled.into(), 0u32);
        b.store(changed, 3, Value::number(Type::F64, -1.0));
        for (array, offset) in [(copied, 0u32), (filled, 20), (changed, 40)] {
            b.each(20, |index| b.load(array, Type::F64, index), |_| output.into(), offset);
        }

        let (rest, stores) = take_bulk_stores(&b.finish(), output);
        let store = |offset, source| BulkStore { ty: Type::F64, offset, len: 20, source };
        let half = BulkSource::Constant(Const::from_f64(Type::F64, 0.5));
        assert_eq!(stores, [store(0, BulkSource::Buffer(input, 5)), store(20, half)]);
        assert_eq!(rest.arrays.len(), 1);

        let numbers: Vec<f64> = (0..25).map(f64::from).collect();
        let buffers = [&Storage::from_f64s(Type::F64, &numbers), &Storage::zeroed(480)];
        Interpreter::new(&rest).run_items(0..1, &buffers);
        assert_eq!(buffers[1].to_f64s(Type::F64)[39..45], [0.0, 5.0, 6.0, 7.0, -1.0, 9.0]);
    }
}
