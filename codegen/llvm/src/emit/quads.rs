//! Loads of four neighbouring elements at a place that differs between lanes, as when lanes read a table.
//!
//! One wide load for each lane, and then a transposition, is several times faster than four gathers.

use std::cell::Cell;
use std::collections::HashMap;

use inkwell::basic_block::BasicBlock;
use psyforge_ir::{Access, BinaryOp, Buffer, Expr, Memory, Program, Stmt, Temp, Type, Value};

use super::instructions::Val;
use super::{Dialect, Emitter};
use crate::error::Result;

/// Knows which indices lie in a *quad*: four elements from a multiple of 4 on.
pub(super) struct Quads<'ctx> {
    /// For each such index, the quad's first index and the position in the quad.
    members: HashMap<Temp, (Temp, usize)>,
    /// The latest quad that was loaded, which the loads of its other elements share.
    latest: Cell<Option<(Key<'ctx>, [Val<'ctx>; 4])>>,
}

/// Where the code stands, and which quad it loads.
type Key<'ctx> = (Option<BasicBlock<'ctx>>, Buffer, Temp, Type);

impl Quads<'_> {
    pub(super) fn of(program: &Program) -> Self {
        let (mut members, mut seen) = (HashMap::new(), HashMap::<Temp, u8>::new());
        for outer in &program.body {
            outer.walk(&mut |stmt| match *stmt {
                Stmt::Let(
                    temp,
                    Expr::Binary(op, Value::Temp(a), Value::Const(b))
                    | Expr::Binary(op, Value::Const(b), Value::Temp(a)),
                ) => {
                    if op == BinaryOp::And && b.bits() % 4 == 0 {
                        members.insert(temp, (temp, 0));
                    } else if op == BinaryOp::Add && b.bits() < 4 && members.get(&a) == Some(&(a, 0)) {
                        members.insert(temp, (a, b.bits() as usize));
                    }
                }
                Stmt::Let(_, Expr::Load(Memory::Buffer(_), Value::Temp(index))) => {
                    members
                        .get(&index)
                        .into_iter()
                        .for_each(|&(first, position)| *seen.entry(first).or_default() |= 1 << position);
                }
                _ => {}
            });
        }
        members.retain(|_, (first, _)| seen.get(first) == Some(&0b1111));
        Quads { members, latest: Cell::new(None) }
    }
}

impl<'ctx> Emitter<'_, 'ctx> {
    /// Loads an element along with the rest of its quad, if the program reads a whole quad there that needs no clamp.
    pub(super) fn load_in_quad(&self, memory: Memory, index: Value, ty: Type) -> Result<Option<Val<'ctx>>> {
        let (Memory::Buffer(buffer), Value::Temp(index)) = (memory, index) else { return Ok(None) };
        let Some(&(first, position)) = self.quads.members.get(&index) else { return Ok(None) };
        let declared = self.program.buffer(buffer);
        let is_inside = (self.bounds.most(first.into()) as usize + 4) * ty.bytes() <= declared.min_bytes;
        let start = self.value(first.into())?;
        let pays = match self.target.dialect() {
            Some(dialect) => dialect == Dialect::Ptx,
            None => start.is_vector_value() && self.width >= 4,
        };
        // A shared buffer's copy on a GPU is aligned only to 8 bytes.
        if !(pays && is_inside && ty.is_float() && declared.access == Access::Read) {
            return Ok(None);
        }
        let key = (self.code.builder.get_insert_block(), buffer, first, ty);
        let elements = match self.quads.latest.get().filter(|(own, _)| *own == key) {
            Some((_, elements)) => elements,
            None => self.load_quads(buffer, start, ty)?,
        };
        self.quads.latest.set(Some((key, elements)));
        Ok(Some(elements[position]))
    }

    /// Each of the four elements from `start` on, for all lanes.
    fn load_quads(&self, buffer: Buffer, start: Val<'ctx>, ty: Type) -> Result<[Val<'ctx>; 4]> {
        let (code, element) = (&self.code, self.code.scalar_type(ty));
        let load = |start| -> Result<Val<'ctx>> {
            let address = code.address(
                element,
                self.arguments.buffers[buffer.0 as usize].address,
                code.resize(start, 64)?,
            );
            let quad = code.load_aligned(
                code.vector_type(element, 4),
                address,
                if self.target.is_gpu() { 16 } else { 4 },
            )?;
            code.mark_invariant(quad).map(|()| quad)
        };
        if !start.is_vector_value() {
            let quad = load(start)?.into_vector_value();
            let pick = |position| {
                code.builder.build_extract_element(quad, code.int(32, position).into_int_value(), "")
            };
            return Ok([pick(0)?, pick(1)?, pick(2)?, pick(3)?]);
        }

        // Reading the indices back from memory takes fewer operations than extracting them.
        let ([starts, ..], word, width) = (self.locals.spills, code.int_type(32), u64::from(self.width));
        code.store(starts, start)?;
        let of_lane = |lane| load(code.load(word, code.address(word, starts, code.int(64, lane)))?);
        // Row `r` has the quads of the lanes `r`, `r + 4` and so on.
        let row = |first: u64| -> Result<Val<'ctx>> {
            let (mut parts, mut len) =
                ((first..width).step_by(4).map(of_lane).collect::<Result<Vec<_>>>()?, 4);
            while parts.len() > 1 {
                len *= 2;
                parts = parts
                    .chunks(2)
                    .map(|pair| code.shuffle(pair[0], pair[1], 0..len))
                    .collect::<Result<_>>()?;
            }
            Ok(parts[0])
        };
        // Within each four elements, picks from 0 to 3 are from `a`, and those from 4 to 7 from `b`.
        let mix = |a, b, picks: [u64; 4]| {
            let pick = |at: u64| at / 4 * 4 + picks[at as usize % 4] % 4 + picks[at as usize % 4] / 4 * width;
            code.shuffle(a, b, (0..width).map(pick))
        };
        let rows = [row(0)?, row(1)?, row(2)?, row(3)?];
        let low = [mix(rows[0], rows[1], [0, 4, 1, 5])?, mix(rows[2], rows[3], [0, 4, 1, 5])?];
        let high = [mix(rows[0], rows[1], [2, 6, 3, 7])?, mix(rows[2], rows[3], [2, 6, 3, 7])?];
        let half = |[a, b]: [Val<'ctx>; 2], first: u64| mix(a, b, [first, first + 1, first + 4, first + 5]);
        Ok([half(low, 0)?, half(low, 2)?, half(high, 0)?, half(high, 2)?])
    }
}
