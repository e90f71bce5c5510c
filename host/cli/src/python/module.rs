//! Puts the Python module together. Its memory is an image beside its code, so that the code which
//! was compiled to make the final image also runs it.

use anyhow::{Context, Result, bail};
use wasm_encoder::{ConstExpr, CustomSection, DataSection, Module, RawSection, Section};
use wasmparser::{DataKind, Operator, Parser, Payload};
use wasmpi_runtime::{IMAGE_SECTION, RESOURCE_SECTION, WASM_PAGE};

/// A linked module, taken apart.
pub(super) struct Parts {
    code: Vec<u8>,
    /// Where its stack ends and its data begins.
    start: u64,
    /// Its memory from there on.
    pub(super) memory: Vec<u8>,
}

impl Parts {
    pub(super) fn of(linked: &[u8]) -> Result<Self> {
        let (mut code, mut start, mut memory) = (Module::new(), None, Vec::new());
        for payload in Parser::new(0).parse_all(linked) {
            match payload? {
                Payload::DataSection(segments) => {
                    for segment in segments {
                        let segment = segment?;
                        let address = address_of(&segment.kind)?;
                        let offset = address.checked_sub(*start.get_or_insert(address));
                        memory.resize(offset.context("its data is out of order")? as usize, 0);
                        memory.extend(segment.data);
                    }
                    // The host tells from the lowest data that the stack comes first.
                    let lowest = ConstExpr::i64_const(start.unwrap_or(0).cast_signed());
                    code.section(DataSection::new().active(0, &lowest, []));
                }
                Payload::DataCountSection { .. } => {}
                other => {
                    if let Some((id, range)) = other.as_section() {
                        let data = &linked[range];
                        code.section(&RawSection { id, data });
                    }
                }
            }
        }
        memory.resize(memory.len().next_multiple_of(WASM_PAGE as usize), 0);
        Ok(Self {
            code: code.finish(),
            start: start.context("it has no data")?,
            memory,
        })
    }

    pub(super) fn join(&self, resources: &[(&str, &[u8])]) -> Vec<u8> {
        let mut module = self.code.clone();
        let image = [&self.start.to_le_bytes(), &self.memory[..]].concat();
        let (name, data) = (IMAGE_SECTION.into(), image.into());
        CustomSection { name, data }.append_to(&mut module);
        for (name, contents) in resources {
            add_resource(&mut module, name, contents);
        }
        module
    }
}

pub(super) fn add_resource(module: &mut Vec<u8>, name: &str, contents: &[u8]) {
    let (name, data) = (format!("{RESOURCE_SECTION}{name}").into(), contents.into());
    CustomSection { name, data }.append_to(module);
}

fn address_of(segment: &DataKind<'_>) -> Result<u64> {
    if let DataKind::Active { offset_expr, .. } = segment
        && let Operator::I64Const { value } = offset_expr.get_operators_reader().read()?
    {
        return Ok(value.cast_unsigned());
    }
    bail!("its data has no fixed address")
}
