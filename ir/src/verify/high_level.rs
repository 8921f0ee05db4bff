//! The verifier's rules for streams, draws, diffusion steps and array operations.

use super::{Checked, Effects, Verifier, declared, require, same_type};
use crate::text::Headline;
use crate::{
    ArrayOp, ArrayStmt, Destination, Diffusion, Distribution, Each, Elements, Location, Memory, Part, Stream,
    StreamDecl, Temp, Type, UNROLL_LIMIT,
};

impl<'p> Verifier<'p> {
    /// Checks that a stream has the storage that its generator needs.
    pub(super) fn stream(&self, stream: &StreamDecl) -> Checked {
        require!(stream.generator.real().is_float(), "a stream cannot draw {}", stream.generator.real());
        let mut state = stream.state.iter().copied();
        for (name, part) in stream.generator.state() {
            let count = if let Part::Vars(_, count) = part { count } else { 1 };
            for _ in 0..count {
                let found = state.next().map(|location| self.part(location)).transpose()?;
                let expected = if let Part::Vars(ty, _) = part { Part::Vars(ty, 1) } else { part };
                require!(found == Some(expected), "its state lacks the storage for `{name}`");
            }
        }
        state.try_for_each(|location| self.part(location).map(drop))
    }

    fn part(&self, location: Location) -> Checked<Part> {
        match location {
            Location::Var(var) => {
                require!(!self.var(var)?.uniform, "{var} is uniform, but each lane has its own stream");
                Ok(Part::Vars(self.var(var)?.ty, 1))
            }
            Location::Memory(Memory::Array(array)) => {
                declared(&self.program.arrays, array.0, array).map(|decl| Part::Array(decl.ty, decl.len))
            }
            Location::Memory(Memory::Buffer(buffer)) => self.buffer(buffer).map(|_| Part::Tables),
        }
    }

    /// The type of a draw.
    pub(super) fn draw(&self, stream: Stream, distribution: Distribution) -> Checked<Type> {
        let generator = declared(&self.program.streams, stream.0, stream)?.generator;
        for parameter in distribution.parameters().into_iter().flatten() {
            let (ty, is_bound) = (self.value(parameter)?, matches!(distribution, Distribution::Below { .. }));
            let fits = if is_bound { ty == Type::I32 } else { ty.is_float() };
            require!(fits, "{} is not defined on {ty}", distribution.name());
        }
        Ok(distribution.result(generator))
    }

    pub(super) fn diffusion(&mut self, result: Temp, step: &Diffusion) -> Checked {
        require!(result.ty.is_float(), "diffuse is not defined on {}", result.ty);
        for (label, value) in step.operands() {
            self.expect(&format!("the {label}"), value, result.ty)?;
        }
        self.define(result)
    }

    pub(super) fn array(&mut self, ArrayStmt { op, operands, destination }: &ArrayStmt) -> Checked {
        let (ty, len) = op.results(operands)?;
        for operand in operands {
            match *operand {
                Elements::Slice { memory, ty, offset, .. } => self.element(memory, offset, ty)?,
                _ => operand
                    .values()
                    .iter()
                    .try_for_each(|&value| self.expect("an element", value, operand.ty()))?,
            }
        }
        match *destination {
            Destination::Temps(ref temps) => {
                require!(
                    len <= UNROLL_LIMIT && *op != ArrayOp::AddOuterProduct,
                    "{len} results need an array"
                );
                require!(temps.len() == len, "there are {len} results, not {}", temps.len());
                temps
                    .iter()
                    .try_for_each(|&temp| same_type("a result", temp.ty, ty).and_then(|()| self.define(temp)))
            }
            Destination::Array(array) => {
                let decl = declared(&self.program.arrays, array.0, array)?;
                require!(decl.len as usize == len, "there are {len} results, not {}", decl.len);
                let is_read = operands.iter().any(|operand| operand.memory() == Some(array.into()));
                require!(!is_read, "an operand reads {array}, which takes the results");
                same_type("a result", decl.ty, ty)
            }
        }
    }

    pub(super) fn each(&mut self, each: &'p Each) -> Checked<Effects<'p>> {
        require!(each.len > 0, "an each needs at least one element");
        same_type("the index", each.index.ty, Type::I32)?;
        self.element(each.memory, each.offset, each.value.ty())?;
        if let Some(stmt) = each.misfit() {
            return Err(format!(
                "`{}` may not be inside an each that writes {}",
                Headline(stmt),
                each.memory
            ));
        }
        self.scope(|this| {
            this.define(each.index)?;
            let effects = this.statements(&each.body)?;
            this.value(each.value).map(|_| effects)
        })
    }
}
