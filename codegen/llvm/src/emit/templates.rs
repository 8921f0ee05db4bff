//! The functions that the repeated parts of a large program share, and the table of rows for each.

use std::collections::BTreeSet;

use inkwell::module::Linkage;
use inkwell::types::BasicMetadataTypeEnum;
use inkwell::values::{BasicMetadataValueEnum, FunctionValue};
use psyforge_ir::passes::{Call, Liveness, Offset, Repeats, Template, used_buffers};
use psyforge_ir::{Array, Block, Bounds, Buffer, Stmt, Temp, Uniformity, Var};

use super::entry::{self, Arguments, BoundBuffer};
use super::instructions::{Code, Ty, Val, returned};
use super::quads::Quads;
use super::routine::Locals;
use super::{Emitter, consecutive};
use crate::error::Result;

/// LLVM's number for the calling convention `fastcc`.
const FAST_CALL: u32 = 8;

pub(super) struct Templates<'a, 'ctx> {
    repeats: &'a Repeats<'a>,
    /// The function of each template and the address of its rows, once it has been called.
    written: Vec<Option<(FunctionValue<'ctx>, Val<'ctx>)>>,
}

impl<'a> Templates<'a, '_> {
    pub(super) fn new(repeats: &'a Repeats<'a>) -> Self {
        Templates { repeats, written: vec![None; repeats.templates.len()] }
    }
}

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    /// Writes the body of a function, with a call in place of each part that has a template.
    pub(super) fn block_with_calls(&mut self, body: &'a Block) -> Result<()> {
        let mut done = 0;
        for call in self.templates.repeats.calls_in(body) {
            self.block(&body[done..call.statements.start])?;
            self.call_template(call, &body[call.statements.clone()])?;
            done = call.statements.end;
        }
        self.block(&body[done..])
    }

    /// A template takes what a piece takes, then its row, and then its parameters.
    fn call_template(&mut self, call: &Call, part: &[Stmt]) -> Result<()> {
        let (template, written) =
            (&self.templates.repeats.templates[call.template], self.templates.written[call.template]);
        let (used, rows) =
            (used_buffers(part), written.map_or_else(|| self.rows(template), |(_, rows)| rows));
        let start = self.code.int(64, (call.row * template.rows[0].len()) as u64);
        let mut passed: Vec<Val> = self.shared_values(&used).map(|value| *value).collect();
        passed.push(self.code.address(self.code.int_type(64), rows, start));
        for &argument in &call.arguments {
            passed.push(self.passed_value(argument)?);
        }
        let function = match written {
            Some((function, _)) => function,
            None => self.write_template(template, call, &used, &passed)?,
        };
        self.templates.written[call.template] = Some((function, rows));

        let args: Vec<BasicMetadataValueEnum> = passed.into_iter().map(Val::into).collect();
        let site = self.code.builder.build_call(function, &args, "")?;
        site.set_call_convention(FAST_CALL);
        for (number, temp) in (0..).zip(&call.results) {
            let results = returned(site)?.into_struct_value();
            self.temps[temp.id as usize] = Some(self.code.builder.build_extract_value(results, number, "")?);
        }
        Ok(())
    }

    /// A temporary as it enters or leaves a template: a scalar if it is uniform, and else a vector.
    fn passed_value(&self, temp: Temp) -> Result<Val<'ctx>> {
        let value = self.value(temp.into())?;
        if self.uniformity.is_uniform(temp.into()) { Ok(value) } else { self.widen(value) }
    }

    fn passed_type(&self, temp: Temp) -> Ty<'ctx> {
        if self.uniformity.is_uniform(temp.into()) {
            self.code.scalar_type(temp.ty)
        } else {
            self.varying_type(temp.ty)
        }
    }

    /// Adds the rows of a template to the module, and gives their address.
    fn rows(&self, template: &Template) -> Val<'ctx> {
        let bytes: Vec<u8> = template.rows.iter().flatten().flat_map(|word| word.to_le_bytes()).collect();
        let contents = self.code.context.const_string(&bytes, false);
        let rows = self.code.module.add_global(contents.get_type(), None, "rows");
        rows.set_initializer(&contents);
        rows.set_constant(true);
        rows.set_linkage(Linkage::Private);
        rows.set_alignment(8);
        rows.as_pointer_value().into()
    }

    /// Writes the function of a template, given its first call and the values `passed` in that.
    fn write_template(
        &self,
        template: &'a Template,
        call: &Call,
        used: &BTreeSet<Buffer>,
        passed: &[Val<'ctx>],
    ) -> Result<FunctionValue<'ctx>> {
        let (context, module, program) = (self.code.context, self.code.module, &template.program);
        let types: Vec<BasicMetadataTypeEnum> = passed.iter().map(|value| value.get_type().into()).collect();
        let result_types: Vec<Ty> = call.results.iter().map(|&temp| self.passed_type(temp)).collect();
        let result_type = context.struct_type(&result_types, false);
        let function =
            module.add_function("template", result_type.fn_type(&types, false), Some(Linkage::Internal));
        entry::add_attributes(context, function, false, Some(0));
        function.set_call_conventions(FAST_CALL);

        let (code, parameters) = (Code::new(context, module, function)?, function.get_params());
        let row_at = passed.len() - call.arguments.len() - 1;
        let row = BoundBuffer {
            address: parameters[row_at],
            bytes: code.int(64, 8 * template.rows[0].len() as u64),
            alignment: 8,
        };
        let buffers = self.arguments.buffers.iter().copied().chain([row]).collect();
        let mut emitter = Emitter {
            program,
            is_divided: false,
            uniformity: Uniformity::of(program),
            liveness: Liveness::of(program),
            bounds: Bounds::given(program, &template.largest),
            quads: Quads::of(program),
            item_indices: consecutive::item_indices(program),
            array_offsets: template.offsets.clone(),
            templates: Templates { repeats: self.templates.repeats, written: Vec::new() },
            arguments: Arguments { buffers, inputs: Vec::new(), ..self.arguments },
            locals: Locals::new(&code, self.width)?,
            temps: vec![None; program.temps as usize],
            spread: None,
            debug: None,
            code,
            ..*self
        };
        emitter.shared_values(used).zip(&parameters).for_each(|(value, &parameter)| *value = parameter);
        for (var, &value) in (0..).map(Var).zip(&parameters[row_at + 1..]) {
            let (slot, _) = emitter.slot(var)?;
            emitter.code.store(slot, value)?;
        }
        emitter.block(&program.body)?;

        let mut results = result_type.get_poison();
        for (number, &temp) in (0..).zip(&template.results) {
            let value = emitter.passed_value(temp)?;
            results =
                emitter.code.builder.build_insert_value(results, value, number, "")?.into_struct_value();
        }
        emitter.code.builder.build_return(Some(&results))?;
        Ok(function)
    }

    /// Where an array starts in the frame, in bytes.
    pub(super) fn array_offset(&self, array: Array) -> Result<Val<'ctx>> {
        let (code, word) = (&self.code, self.code.int_type(64));
        match self.array_offsets[array.0 as usize] {
            Offset::Fixed(offset) => Ok(code.int(64, offset)),
            Offset::InRow(at) => {
                let row = self.arguments.buffers[self.arguments.buffers.len() - 1].address;
                let offset = code.load(word, code.address(word, row, code.int(64, at.into())))?;
                code.mark_invariant(offset).map(|()| offset)
            }
        }
    }
}
