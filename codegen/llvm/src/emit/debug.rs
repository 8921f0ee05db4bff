//! Line tables that lead a profiler or debugger from machine code back to a program's origins.

use inkwell::debug_info::{
    AsDIScope, DIFile, DIFlags, DIFlagsConstants, DWARFEmissionKind, DWARFSourceLanguage, DebugInfoBuilder,
    debug_metadata_version,
};
use inkwell::module::FlagBehavior;

use super::instructions::Code;

/// Each origin is a file name, and its line counts the origins so far.
pub(super) struct DebugInfo<'ctx> {
    builder: DebugInfoBuilder<'ctx>,
    file: DIFile<'ctx>,
    origin: String,
    line: u32,
}

impl<'ctx> DebugInfo<'ctx> {
    pub(super) fn new(code: &Code<'_, 'ctx>, name: &str) -> DebugInfo<'ctx> {
        let version = code.int(32, debug_metadata_version().into());
        code.module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        let (language, kind, name) =
            (DWARFSourceLanguage::C, DWARFEmissionKind::LineTablesOnly, file_name(name));
        let (builder, unit) = code.module.create_debug_info_builder(
            true, language, &name, "", "psyforge", true, "", 0, "", kind, 0, false, false, "", "",
        );
        DebugInfo { builder, file: unit.get_file(), origin: name, line: 0 }
    }

    /// Declares the function that `code` writes. It starts at the origin that was last entered.
    pub(super) fn begin_function(&mut self, code: &Code<'_, 'ctx>) {
        let (name, file, none) = (code.function.get_name().to_string_lossy(), self.file, DIFlags::ZERO);
        let (scope, ty) =
            (file.as_debug_info_scope(), self.builder.create_subroutine_type(file, None, &[], none));
        let function =
            self.builder.create_function(scope, &name, None, file, 0, ty, false, true, 0, none, true);
        code.function.set_subprogram(function);
        self.locate(code);
    }

    /// Attributes the instructions that follow to `origin`.
    pub(super) fn enter(&mut self, code: &Code<'_, 'ctx>, origin: &str) {
        (self.origin, self.line) = (file_name(origin), self.line + 1);
        self.locate(code);
    }

    fn locate(&self, code: &Code<'_, 'ctx>) {
        let Some(function) = code.function.get_subprogram() else { return };
        let file = self.builder.create_file(&self.origin, "");
        let block = self.builder.create_lexical_block(function.as_debug_info_scope(), file, self.line, 0);
        let location =
            self.builder.create_debug_location(code.context, self.line, 0, block.as_debug_info_scope(), None);
        code.builder.set_current_debug_location(location);
    }

    pub(super) fn finish(self) {
        self.builder.finalize();
    }
}

/// DWARF ends a name at a nul, and takes an empty one for the end of its table.
fn file_name(label: &str) -> String {
    if label.is_empty() { "unnamed".into() } else { label.replace('\0', " ") }
}
