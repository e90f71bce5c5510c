//! Turns a core module into a component, and refuses what wasmpi cannot run.

use std::ops::Range;

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as PREVIEW1,
    WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as ADAPTER,
};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{ImportSection, Module, RawSection};
use wasmparser::{
    CustomSectionReader, Import, ImportSectionReader, MemoryType, Parser, Payload, TypeRef,
};
use wit_component::ComponentEncoder;

use super::LoadError;

/// Our WIT as a custom section, so that a guest needs to carry none.
pub(super) const WORLD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/world.section"));

/// The adapter's `proc_exit` turns every failure into status 1. This has the same core signature.
const EXIT_WITH_CODE: (&str, &str) = ("wasi:cli/exit@0.2.12", "exit-with-code");

/// Checks the memories of a module, or of all the modules in a component.
pub(super) fn check_memories(binary: &[u8]) -> Result<(), LoadError> {
    let mut count = 0;
    for payload in Parser::new(0).parse_all(binary) {
        let Payload::MemorySection(memories) = payload? else {
            continue;
        };
        for memory in memories {
            check_memory(memory?)?;
            count += 1;
        }
    }
    if count > 1 {
        Err(LoadError::Memory("several memories"))
    } else {
        Ok(())
    }
}

fn check_memory(memory: MemoryType) -> Result<(), LoadError> {
    match memory {
        MemoryType { shared: true, .. } => Err(LoadError::Memory("a shared memory (threads)")),
        MemoryType { memory64: true, .. } => Err(LoadError::Memory("a 64-bit memory")),
        _ => Ok(()),
    }
}

/// The component of a core module, and where in it the module's code section starts.
pub(super) fn wrap(module: &[u8]) -> Result<(Vec<u8>, u64), LoadError> {
    let mut prepared = Module::new();
    let mut has_start = false;
    let mut code = 0..0;
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        match &payload {
            Payload::ImportSection(imports) => {
                prepared.section(&checked_imports(imports.clone())?);
                continue;
            }
            Payload::ExportSection(exports) => {
                has_start = exports
                    .clone()
                    .into_iter()
                    .flatten()
                    .any(|export| export.name == "_start");
            }
            Payload::CodeSectionStart { range, .. } => code = range.clone(),
            Payload::CustomSection(section) if describes_our_world(section) => continue,
            _ => {}
        }
        if let Some((id, range)) = payload.as_section() {
            let data = module
                .get(range)
                .ok_or(LoadError::NotWasm("it is cut short"))?;
            prepared.section(&RawSection { id, data });
        }
    }
    if !has_start {
        return Err(LoadError::NotACommand);
    }
    let mut prepared = prepared.finish();
    prepared.extend_from_slice(WORLD);
    let component = ComponentEncoder::default()
        .module(&prepared)
        .and_then(|encoder| encoder.adapter(PREVIEW1, ADAPTER))
        .and_then(|mut encoder| encoder.encode())
        .map_err(|error| LoadError::invalid(error.chain()))?;
    let code_start =
        code_sections(&component).find(|range| component[range.clone()] == module[code.clone()]);
    let code_start = code_start.map_or(0, |range| range.start as u64);
    Ok((component, code_start))
}

/// Bindings may embed the WIT that they were made from, which would not merge with that of any other
/// release. The imports are still checked against [`WORLD`].
fn describes_our_world(section: &CustomSectionReader<'_>) -> bool {
    const PACKAGE: &[u8] = b"wasmpi:mpi/";
    let mut parts = section.data().windows(PACKAGE.len());
    section.name().starts_with("component-type") && parts.any(|part| part == PACKAGE)
}

fn code_sections(component: &[u8]) -> impl Iterator<Item = Range<usize>> {
    Parser::new(0)
        .parse_all(component)
        .map_while(Result::ok)
        .filter_map(|payload| match payload {
            Payload::CodeSectionStart { range, .. } => Some(range),
            _ => None,
        })
}

fn checked_imports(imports: ImportSectionReader<'_>) -> Result<ImportSection, LoadError> {
    let mut section = ImportSection::new();
    for import in imports.into_imports() {
        let Import { module, name, ty } = import?;
        if let TypeRef::Memory(memory) = ty {
            check_memory(memory)?;
        }
        let is_offered =
            module == PREVIEW1 || module.starts_with("wasmpi:") || module.starts_with("wasi:");
        if !is_offered {
            return Err(LoadError::UnknownImport(format!("{module}.{name}")));
        }
        let (module, name) = if (module, name) == (PREVIEW1, "proc_exit") {
            EXIT_WITH_CODE
        } else {
            (module, name)
        };
        let ty = RoundtripReencoder
            .entity_type(ty)
            .map_err(|error| LoadError::Invalid(error.to_string()))?;
        section.import(module, name, ty);
    }
    Ok(section)
}
