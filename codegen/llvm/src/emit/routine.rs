//! The functions of a module: the kernel, and the pieces of a large one.

use std::collections::{BTreeSet, HashMap};

use inkwell::module::Linkage;
use inkwell::types::BasicMetadataTypeEnum;
use inkwell::values::BasicMetadataValueEnum;
use psyforge_ir::passes::used_buffers;
use psyforge_ir::{Block, Buffer, Var};

use super::instructions::{Code, Ty, Val};
use super::{Dialect, Emitter, entry};
use crate::error::Result;

/// The stack slots of the function being written.
pub(super) struct Locals<'ctx> {
    /// Through these, vectors are taken apart and put together.
    pub spills: [Val<'ctx>; 3],
    vars: HashMap<Var, Val<'ctx>>,
}

impl<'ctx> Locals<'ctx> {
    pub(super) fn new(code: &Code<'_, 'ctx>, width: u32) -> Result<Locals<'ctx>> {
        let spill = || code.zeroed_slot(code.vector_type(code.int_type(64), width));
        Ok(Locals { spills: [spill()?, spill()?, spill()?], vars: HashMap::new() })
    }
}

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    /// Writes the whole of the function that is open.
    pub(super) fn routine(&mut self, body: &'a Block) -> Result<()> {
        if let Some(debug) = &mut self.debug {
            debug.begin_function(&self.code);
        }
        self.block_with_calls(body)?;
        self.code.builder.build_return(None)?;
        Ok(())
    }

    /// Calls a new function for a block that shares no temporary or variable with the code around it.
    pub(super) fn outline(&mut self, body: &'a Block) -> Result<()> {
        let (context, module) = (self.code.context, self.code.module);
        let used = used_buffers(body);
        let passed: Vec<Val> = self.shared_values(&used).map(|value| *value).collect();
        let types: Vec<BasicMetadataTypeEnum> = passed.iter().map(|value| value.get_type().into()).collect();
        let piece =
            module.add_function("piece", context.void_type().fn_type(&types, false), Some(Linkage::Internal));
        entry::add_attributes(context, piece, self.target.is_gpu(), Some(0));
        let convention = self.target.dialect().map_or(0, Dialect::convention);
        piece.set_call_conventions(convention);
        let args: Vec<BasicMetadataValueEnum> = passed.iter().map(|&value| value.into()).collect();
        self.code.builder.build_call(piece, &args, "")?.set_call_convention(convention);

        let code = Code::new(context, module, piece)?;
        let locals = std::mem::replace(&mut self.locals, Locals::new(&code, self.width)?);
        let code = std::mem::replace(&mut self.code, code);
        self.shared_values(&used).zip(piece.get_params()).for_each(|(value, parameter)| *value = parameter);
        self.routine(body)?;
        self.shared_values(&used).zip(passed).for_each(|(value, outer)| *value = outer);
        (self.code, self.locals) = (code, locals);
        Ok(())
    }

    /// What a function needs that uses these buffers. The frame comes first.
    pub(super) fn shared_values(&mut self, used: &BTreeSet<Buffer>) -> impl Iterator<Item = &mut Val<'ctx>> {
        let buffers = (0..).map(Buffer).zip(&mut self.arguments.buffers).filter(|(id, _)| used.contains(id));
        let buffers = buffers.flat_map(|(_, buffer)| [&mut buffer.address, &mut buffer.bytes]);
        std::iter::once(&mut self.arguments.frame)
            .chain(&mut self.arguments.lane)
            .chain(&mut self.mask)
            .chain(buffers)
    }

    /// The stack slot of a variable, and its type.
    pub(super) fn slot(&mut self, var: Var) -> Result<(Val<'ctx>, Ty<'ctx>)> {
        if let Some(&own) = self.spread.as_ref().and_then(|spread| spread.vars.get(&var)) {
            return Ok(own);
        }
        let declaration = self.program.var(var);
        let ty = match declaration.uniform || self.spread.is_some() {
            true => self.code.scalar_type(declaration.ty),
            false => self.varying_type(declaration.ty),
        };
        if !self.locals.vars.contains_key(&var) {
            self.locals.vars.insert(var, self.code.zeroed_slot(ty)?);
        }
        Ok((self.locals.vars[&var], ty))
    }
}
