//! Line tables that lead a profiler or debugger from machine code back to a program's origins.

use inkwell::debug_info::{
    AsDIScope, DIFlags, DIFlagsConstants, DISubprogram, DWARFEmissionKind, DWARFSourceLanguage,
    DebugInfoBuilder, debug_metadata_version,
};
use inkwell::module::FlagBehavior;

use super::KERNEL_NAME;
use super::instructions::Code;

/// Each origin is a file name, and its line counts the origins so far.
pub(super) struct DebugInfo<'ctx> {
    builder: DebugInfoBuilder<'ctx>,
    kernel: DISubprogram<'ctx>,
    line: u32,
}

impl<'ctx> DebugInfo<'ctx> {
    pub(super) fn new(code: &Code<'_, 'ctx>, name: &str) -> DebugInfo<'ctx> {
        let version = code.int(32, debug_metadata_version().into());
        code.module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        let (language, kind) = (DWARFSourceLanguage::C, DWARFEmissionKind::LineTablesOnly);
        let (builder, unit) = (code.module).create_debug_info_builder(
            true,
            language,
            &file_name(name),
            "",
            "psyforge",
            true,
            "",
            0,
            "",
            kind,
            0,
            false,
            false,
            "",
            "",
        );
        let (scope, file) = (unit.as_debug_info_scope(), unit.get_file());
        let ty = builder.create_subroutine_type(file, None, &[], DIFlags::ZERO);
        let kernel = builder.create_function(
            scope,
            KERNEL_NAME,
            None,
            file,
            0,
            ty,
            false,
            true,
            0,
            DIFlags::ZERO,
            true,
        );
        code.function.set_subprogram(kernel);
        DebugInfo { builder, kernel, line: 0 }
    }

    /// Attributes the instructions that follow to `origin`.
    pub(super) fn enter(&mut self, code: &Code<'_, 'ctx>, origin: &str) {
        self.line += 1;
        let file = self.builder.create_file(&file_name(origin), "");
        let block = self.builder.create_lexical_block(self.kernel.as_debug_info_scope(), file, self.line, 0);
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
