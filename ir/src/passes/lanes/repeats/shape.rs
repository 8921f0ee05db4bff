//! What the parts of a lane program have in common, and the template that follows from it.

use rustc_hash::FxHashMap;

use super::{Offset, Template};
use crate::passes::edit::{
    blocks_mut, emit_all, for_each_value_mut, rename_arrays, rename_vars, size, walk_mut,
};
use crate::{
    Access, Array, BinaryOp, Block, Buffer, BufferDecl, Builder, Const, Expr, Program, Stmt, Temp, Type,
    Uniformity, Value, Var,
};

/// A part with everything numbered in order of appearance, and with zeros for the constants that may differ.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Shape {
    body: Block,
    temps: u32,
    /// The temporaries that come from before the part, each with whether it is uniform.
    parameters: Vec<(Temp, bool)>,
    results: Vec<Temp>,
    /// The type of each variable, and whether it is uniform.
    vars: Vec<(Type, bool)>,
    arrays: Vec<(Type, u32)>,
}

/// What a part has besides its shape.
pub(super) struct Operands {
    pub arguments: Vec<Temp>,
    pub results: Vec<Temp>,
    constants: Vec<u64>,
    offsets: Vec<u64>,
}

impl Shape {
    /// `offsets` are those of the program's arrays. `is_result` says whether a temporary is read after the part.
    pub(super) fn of(
        program: &Program,
        part: &[Stmt],
        offsets: &[u64],
        uniformity: &Uniformity,
        is_result: impl Fn(Temp) -> bool,
    ) -> (Shape, Operands) {
        let mut body = part.to_vec();
        let [mut temps, mut vars, mut arrays] = [(); 3].map(|()| Numbering::default());
        let (mut results, mut arguments) = (Vec::new(), Vec::new());
        walk_mut(&mut body, &mut |stmt| {
            if let Stmt::Let(temp, _) | Stmt::For { index: temp, .. } = stmt {
                results.extend(is_result(*temp).then_some(*temp));
                temp.id = temps.number(temp.id);
            }
        });
        walk_mut(&mut body, &mut |stmt| {
            for_each_value_mut(stmt, |value| {
                if let Value::Temp(temp) = value {
                    arguments.extend((!temps.numbers.contains_key(&temp.id)).then_some(*temp));
                    temp.id = temps.number(temp.id);
                }
            });
        });
        rename_vars(&mut body, |var| Var(vars.number(var.0)));
        rename_arrays(&mut body, |array| Array(arrays.number(array.0)));
        let mut constants = Vec::new();
        replace_constants(&mut body, false, &mut |constant, _| {
            constants.push(constant.bits());
            Const::from_bits(constant.ty(), 0).into()
        });

        let renamed = |temp: &Temp| Temp { id: temps.numbers[&temp.id], ty: temp.ty };
        let vars = vars.originals.iter().map(|&var| program.var(Var(var)));
        let declarations = arrays.originals.iter().map(|&array| program.array(Array(array)));
        let shape = Shape {
            body,
            temps: temps.originals.len() as u32,
            parameters: arguments
                .iter()
                .map(|temp| (renamed(temp), uniformity.is_uniform((*temp).into())))
                .collect(),
            results: results.iter().map(renamed).collect(),
            vars: vars.map(|var| (var.ty, var.uniform)).collect(),
            arrays: declarations.map(|array| (array.ty, array.len)).collect(),
        };
        let offsets = arrays.originals.iter().map(|&array| offsets[array as usize]).collect();
        (shape, Operands { arguments, results, constants, offsets })
    }

    pub(super) fn statements(&self) -> usize {
        size(&self.body)
    }

    pub(super) fn values_passed(&self) -> usize {
        self.parameters.len() + self.results.len()
    }

    /// What all the parts agree on goes back into the code, and the rest into their rows.
    pub(super) fn into_template(mut self, whole: &Program, parts: &[&Operands]) -> Template {
        let mut rows = vec![Vec::new(); parts.len()];
        let mut columns: FxHashMap<Vec<u64>, u32> = FxHashMap::default();
        let mut word_for = |column: Vec<u64>| {
            let varies = column.iter().any(|&word| word != column[0]);
            varies.then(|| {
                *columns.entry(column).or_insert_with_key(|column| {
                    rows.iter_mut().zip(column).for_each(|(row, &word)| row.push(word));
                    rows[0].len() as u32 - 1
                })
            })
        };
        let offset = |at: usize| {
            let word = word_for(parts.iter().map(|part| part.offsets[at]).collect());
            word.map_or(Offset::Fixed(parts[0].offsets[at]), Offset::InRow)
        };
        let offsets = (0..self.arrays.len()).map(offset).collect();

        let (row, mut at, mut largest) = (Buffer(whole.buffers.len() as u32), 0, Vec::new());
        replace_constants(&mut self.body, false, &mut |zero, before| {
            let column: Vec<u64> = parts.iter().map(|part| part.constants[at]).collect();
            let (ty, most) = (zero.ty(), column.iter().copied().fold(0, u64::max));
            at += 1;
            let Some(word) = word_for(column) else {
                return Const::from_bits(ty, parts[0].constants[at - 1]).into();
            };
            let temp = Temp { id: self.temps, ty };
            self.temps += 1;
            largest.extend((ty == Type::I32).then_some((temp, most as u32)));
            // A narrow constant is the first half of its word, since every target is little-endian.
            before.push(Stmt::Let(temp, Expr::Load(row.into(), (word * 8 / ty.bytes() as u32).into())));
            temp.into()
        });

        let row = BufferDecl { name: "row".into(), access: Access::Read, min_bytes: 8 * rows[0].len() };
        let buffers = whole.buffers.iter().cloned().chain([row]).collect();
        let b = Builder::resume(Program { buffers, temps: self.temps, ..Program::default() });
        let declare =
            |ty, is_uniform| if is_uniform { b.uniform_var("shared", ty) } else { b.var("shared", ty) };
        for &(temp, is_uniform) in &self.parameters {
            b.emit(Stmt::Let(temp, Expr::Get(declare(temp.ty, is_uniform))));
        }
        let vars: Vec<Var> = self.vars.into_iter().map(|(ty, is_uniform)| declare(ty, is_uniform)).collect();
        rename_vars(&mut self.body, |var| vars[var.0 as usize]);
        emit_all(&b, self.body);
        self.arrays.into_iter().for_each(|(ty, len)| _ = b.array("shared", ty, len));
        Template { program: b.finish(), results: self.results, offsets, largest, rows }
    }
}

/// Replaces, in program order, the constants in which parts of one shape may differ. `replace` may append statements
/// that are to come before the one with the constant.
///
/// In a `For`, the only such integers are those that are added. A loop is vectorised only if its strides are known.
fn replace_constants(
    block: &mut Block,
    is_in_for: bool,
    replace: &mut impl FnMut(Const, &mut Block) -> Value,
) {
    let mut insertions = Vec::new();
    for (at, stmt) in block.iter_mut().enumerate() {
        let mut before = Block::new();
        let takes_ints = !is_in_for || matches!(stmt, Stmt::Let(_, Expr::Binary(BinaryOp::Add, ..)));
        for_each_value_mut(stmt, |value| match *value {
            Value::Const(constant) if constant.ty().is_float() || constant.ty().is_int() && takes_ints => {
                *value = replace(constant, &mut before)
            }
            _ => {}
        });
        insertions.extend(before.into_iter().map(|stmt| (at, stmt)));
        let is_in_for = is_in_for || matches!(stmt, Stmt::For { .. });
        blocks_mut(stmt).for_each(|inner| replace_constants(inner, is_in_for, replace));
    }
    insertions.into_iter().rev().for_each(|(at, stmt)| block.insert(at, stmt));
}

/// Gives numbers from 0 in order of first appearance.
#[derive(Default)]
struct Numbering {
    numbers: FxHashMap<u32, u32>,
    originals: Vec<u32>,
}

impl Numbering {
    fn number(&mut self, original: u32) -> u32 {
        *self.numbers.entry(original).or_insert_with(|| {
            self.originals.push(original);
            self.originals.len() as u32 - 1
        })
    }
}
