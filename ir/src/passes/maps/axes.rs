//! Tabulates, before a map, the work that depends on only one axis of its grid.
//!
//! A search takes its index apart into a position on each axis, by remainders. A signal's cost, for example, then follows
//! from one position alone, and has only as many values as the signal has samples.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::passes::cost;
use crate::passes::edit::{for_each_use, walk, written_arrays};
use crate::{Access, BinaryOp, BufferDecl, Builder, Expr, Map, Memory, Stmt, Temp, Type, Value};

/// A table must save this many operations for each load from it, since lanes gather that load.
const LEAST_SAVING: u64 = 24;
/// A table must be read this many times for each of its entries, since one lane fills it alone.
const LEAST_READS: u64 = 16;
const MOST_POSITIONS: u64 = 4096;

/// The temporaries of a map's body that follow from one position.
struct Axis {
    len: u32,
    /// Where each is defined among the body's statements. The position itself is not among them.
    members: HashMap<Temp, usize>,
    /// The members that the rest of the body reads.
    results: BTreeSet<Temp>,
}

/// Writes the tables that pay, and makes the map read them. Work that does not depend on the index must be out of the map.
pub(super) fn tabulate_axes(b: &Builder, buffers: &[BufferDecl], map: &mut Map) {
    for (position, axis) in find_axes(buffers, map) {
        let price =
            |lines: &BTreeSet<usize>| lines.iter().map(|&line| cost(&map.body[line..=line])).sum::<u64>();
        let (chosen, others): (Vec<Temp>, Vec<Temp>) = axis
            .results
            .iter()
            .partition(|&&result| price(&axis.lines_behind(map, &[result])) >= LEAST_SAVING);
        let moved = axis.lines_behind(map, &chosen);
        let saved = price(&(&moved - &axis.lines_behind(map, &others)));
        if chosen.is_empty() || saved < LEAST_SAVING * chosen.len() as u64 {
            continue;
        }

        let tables: Vec<_> =
            chosen.iter().map(|&result| (result, b.array("by_position", result.ty, axis.len))).collect();
        b.for_each(axis.len, |index| {
            let mut copies = HashMap::<Value, Value>::from([(position.into(), index)]);
            for &line in &moved {
                if let Stmt::Let(temp, expr) = map.body[line] {
                    let expr = expr.map_operands(|value| copies.get(&value).copied().unwrap_or(value));
                    copies.insert(temp.into(), b.compute(temp.ty, expr));
                }
            }
            tables.iter().for_each(|&(result, table)| b.store(table, index, copies[&result.into()]));
        });
        for (result, table) in tables {
            map.body[axis.members[&result]] = Stmt::Let(result, Expr::Load(table.into(), position.into()));
        }
    }
}

impl Axis {
    /// Where the body defines these members, and the members that they are computed from.
    fn lines_behind(&self, map: &Map, wanted: &[Temp]) -> BTreeSet<usize> {
        let (mut lines, mut pending) = (BTreeSet::new(), wanted.to_vec());
        while let Some(temp) = pending.pop() {
            if let Some(&line) = self.members.get(&temp).filter(|&&line| lines.insert(line)) {
                for_each_use(&map.body[line], |operand| pending.push(operand));
            }
        }
        lines
    }
}

/// The axes of a map, by their positions. Only the body's outermost statements are looked at.
fn find_axes(buffers: &[BufferDecl], map: &Map) -> BTreeMap<Temp, Axis> {
    let written = written_arrays(&map.body);
    let is_steady = |expr| match expr {
        Expr::Load(Memory::Array(array), _) => !written.contains(&array),
        Expr::Load(Memory::Buffer(buffer), _) => buffers[buffer.0 as usize].access != Access::Write,
        Expr::Unary(..) | Expr::Binary(..) | Expr::Fma(..) | Expr::Select(..) | Expr::Cast(..) => true,
        _ => false,
    };
    let (mut axes, mut defined) = (BTreeMap::<Temp, Axis>::new(), HashMap::<Value, Expr>::new());
    // For each value that the map defines, the position that it follows from, if there is just one.
    let mut position_of = HashMap::<Value, Option<Temp>>::from([(map.index.into(), None)]);
    let mut others: Vec<&Stmt> = Vec::new();
    for (line, stmt) in map.body.iter().enumerate() {
        let Stmt::Let(temp, expr) = *stmt else {
            others.push(stmt);
            continue;
        };
        let mut positions = expr.operands().filter_map(|operand| position_of.get(&operand).copied());
        let common = positions
            .next()
            .flatten()
            .filter(|&first| is_steady(expr) && positions.all(|other| other == Some(first)));
        let len = modulus(&defined, expr)
            .filter(|len| (2..=MOST_POSITIONS).contains(len) && len * LEAST_READS <= map.count);
        let position = match (common.and_then(|position| axes.get_mut(&position)), len) {
            (Some(axis), _) => {
                axis.members.insert(temp, line);
                common
            }
            (None, len) => {
                others.push(stmt);
                let axis = len.map(|len| Axis {
                    len: len as u32,
                    members: HashMap::new(),
                    results: BTreeSet::new(),
                });
                axis.map(|axis| axes.insert(temp, axis)).map(|_| temp)
            }
        };
        position_of.insert(temp.into(), position);
        defined.insert(temp.into(), expr);
    }

    let mut read: Vec<Value> = map.yields.iter().map(|&(value, _)| value).collect();
    for stmt in others {
        walk(std::slice::from_ref(stmt), |inner| for_each_use(inner, |temp| read.push(temp.into())));
    }
    for value in read {
        if let (Value::Temp(temp), Some(Some(position))) = (value, position_of.get(&value))
            && let Some(axis) = axes.get_mut(position).filter(|axis| axis.members.contains_key(&temp))
        {
            axis.results.insert(temp);
        }
    }
    axes
}

/// The constant `n`, if an expression is the remainder `x - x / n * n` of an `i32`.
fn modulus(defined: &HashMap<Value, Expr>, expr: Expr) -> Option<u64> {
    let Expr::Binary(BinaryOp::Sub, dividend, product) = expr else { return None };
    let Expr::Binary(BinaryOp::Mul, quotient, divisor) = *defined.get(&product)? else { return None };
    let is_remainder = *defined.get(&quotient)? == Expr::Binary(BinaryOp::Div, dividend, divisor);
    Some(divisor.as_const().filter(|_| is_remainder && dividend.ty() == Type::I32)?.bits())
}
