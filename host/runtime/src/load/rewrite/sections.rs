//! What rewriting changes in each section of a module, and in the indices and types that it reencodes.

use wasm_encoder::reencode::{self, Reencode, utils};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ExportKind, ExportSection, FunctionSection, GlobalSection,
    ImportSection, Module, NameMap, NameSection, SectionId, TypeSection,
};
use wasmparser::{CodeSectionReader, CustomSectionReader, Data, DataKind, KnownCustom};

use super::{CALLEE, COUNTER, Result, Rewriter, STACK_POINTER, accesses, function_names};
use crate::load::LoadError;
use crate::load::layout::{self, Layout, MOST_PAGES};

impl Reencode for Rewriter {
    type Error = LoadError;

    fn function_index(&mut self, function: u32) -> Result<u32> {
        let index = self.stubs.function_index(function);
        let follows_import =
            (self.instrumentation.as_ref()).is_some_and(|added| index >= added.import);
        Ok(index + u32::from(follows_import))
    }

    fn memory_type(&mut self, memory: wasmparser::MemoryType) -> Result<wasm_encoder::MemoryType> {
        Ok(wasm_encoder::MemoryType {
            memory64: false,
            maximum: memory.maximum.map(|pages| pages.min(MOST_PAGES)),
            ..utils::memory_type(self, memory)
        })
    }

    fn mem_arg(&mut self, argument: wasmparser::MemArg) -> Result<wasm_encoder::MemArg> {
        self.accessed = Some(argument);
        Ok(wasm_encoder::MemArg {
            offset: accesses::saturated(argument.offset).into(),
            ..utils::mem_arg(self, argument)?
        })
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        section: wasmparser::TypeSectionReader<'_>,
    ) -> Result<()> {
        utils::parse_type_section(self, types, section)?;
        let own = types.len();
        self.stubs.add_types(types);
        if let Some(added) = &mut self.instrumentation {
            let index = self.types.as_ref().core_type_count_in_module() + types.len() - own;
            added.add_type(types, index);
        }
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: wasmparser::ImportSectionReader<'_>,
    ) -> Result<()> {
        utils::parse_import_section(self, imports, section)?;
        self.stubs.add_imports(imports);
        if let Some(added) = &self.instrumentation {
            added.add_import(imports);
        }
        Ok(())
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: wasmparser::FunctionSectionReader<'_>,
    ) -> Result<()> {
        utils::parse_function_section(self, functions, section)?;
        self.stubs.add_declarations(functions);
        if let Some(added) = &mut self.instrumentation {
            added.add_declaration(functions);
        }
        Ok(())
    }

    fn parse_global_section(
        &mut self,
        globals: &mut GlobalSection,
        section: wasmparser::GlobalSectionReader<'_>,
    ) -> Result<()> {
        utils::parse_global_section(self, globals, section)?;
        self.add_globals(globals);
        Ok(())
    }

    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        _: Option<SectionId>,
        before: Option<SectionId>,
    ) -> Result<()> {
        use SectionId::{Code, DataCount, Element, Export, Start};
        let is_past = matches!(before, Some(Export | Start | Element | DataCount | Code));
        if is_past && !self.has_written_globals {
            let mut globals = GlobalSection::new();
            self.add_globals(&mut globals);
            module.section(&globals);
        }
        Ok(())
    }

    fn parse_export_section(
        &mut self,
        exports: &mut ExportSection,
        section: wasmparser::ExportSectionReader<'_>,
    ) -> Result<()> {
        utils::parse_export_section(self, exports, section)?;
        if let Some(callee) = self.callee_global() {
            exports.export(CALLEE, ExportKind::Global, callee);
            exports.export(STACK_POINTER, ExportKind::Global, Layout::STACK_POINTER);
        }
        if let Some((counter, _)) = self.counter {
            exports.export(COUNTER, ExportKind::Global, counter);
        }
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: CodeSectionReader<'_>,
    ) -> Result<()> {
        for (index, body) in (self.stubs.imported_functions()..).zip(section) {
            self.body(code, index, &body?)?;
        }
        self.note_origin(code.byte_len(), 0);
        self.stubs.add_bodies(code);
        if let Some(added) = &self.instrumentation {
            code.function(&added.filter_body());
        }
        self.code_len = code.byte_len();
        Ok(())
    }

    fn parse_data(&mut self, data: &mut DataSection, segment: Data<'_>) -> Result<()> {
        match &segment.kind {
            DataKind::Active { offset_expr, .. } if self.layout.is_64_bit => {
                let address = layout::constant(offset_expr).ok_or_else(|| {
                    let cause = "its data has no fixed address, as that of a shared library";
                    reencode::Error::UserError(LoadError::Invalid(cause.to_owned()))
                })?;
                let address = ConstExpr::i32_const(accesses::saturated(address).cast_signed());
                data.active(0, &address, segment.data.iter().copied());
                Ok(())
            }
            _ => utils::parse_data(self, data, segment),
        }
    }

    /// Keeps only the names of functions, for backtraces.
    fn parse_custom_section(
        &mut self,
        module: &mut Module,
        section: CustomSectionReader<'_>,
    ) -> Result<()> {
        if !matches!(section.as_known(), KnownCustom::Name(_)) {
            return Ok(());
        }
        let defined = self.stubs.imported_functions()..self.types.as_ref().function_count();
        let mut functions = NameMap::new();
        for naming in function_names(&section).filter(|naming| defined.contains(&naming.index)) {
            functions.append(self.function_index(naming.index)?, naming.name);
        }
        let mut names = NameSection::new();
        names.functions(&functions);
        module.section(&names);
        Ok(())
    }
}
