//! Wraps a module in a small native program that starts wasmpi on it. Build systems run what they
//! have linked, and give it to `size`, `strip` and `nm`.

use std::{
    env::consts::ARCH,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use object::{
    Object as _, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
    write::{Object, StandardSection, Symbol, SymbolSection},
};

use crate::{
    compile::{session::Session, toolchain::Toolchain, zig},
    platform,
    store::{self, Store},
};

const LAUNCHER: &str = include_str!("../../../templates/launcher.zig");
/// `configure`'s tests write their answers to the working folder.
const RUN: &str =
    r#"[ -x "$wasmpi" ] || wasmpi=wasmpi; exec "$wasmpi" run -n 1 --dir . -- "$0" "$@""#;

/// Whether a program of this name is to be a native one.
pub(super) fn is_wanted(output: &Path) -> bool {
    cfg!(target_os = "linux") && output.extension().is_none_or(|ending| ending != "wasm")
}

/// The object file of the native part, which is built if it is missing.
pub(in crate::compile) fn launcher(toolchain: &Toolchain) -> Result<PathBuf> {
    let name = format!("launcher-{ARCH}-{}", store::key((zig::VERSION, LAUNCHER)));
    let folder = toolchain.built(&name, |folder| {
        let workspace = Store::cache("c")?.workspace()?;
        let object = toolchain
            .zig
            .native_object("launcher", LAUNCHER, workspace.path(), &[])?;
        crate::tree::copy(&object, &folder.join("launcher.o"))
    })?;
    Ok(folder.join("launcher.o"))
}

pub(super) fn write(
    session: &Session,
    toolchain: &Toolchain,
    module: &[u8],
    output: &Path,
) -> Result<()> {
    let launcher = launcher(toolchain)?;
    let payload = session.temporary("payload.o");
    fs::write(&payload, payload_like(&fs::read(&launcher)?, module)?)?;
    let mut linker = toolchain.zig.tool("ld.lld");
    linker.arg("-static").args([launcher, payload]);
    let ended = session.run(linker.arg("-o").arg(output))?;
    ensure!(
        ended.succeeded,
        "cannot write {}\n{}",
        output.display(),
        String::from_utf8_lossy(&ended.messages)
    );
    Ok(())
}

/// An object for the same machine as `launcher`, with the module and the line that runs it.
fn payload_like(launcher: &[u8], module: &[u8]) -> Result<Vec<u8>> {
    let wasmpi = platform::own_path()?;
    let wasmpi = shlex::bytes::try_quote(wasmpi.as_os_str().as_encoded_bytes())?;
    let line = [b"wasmpi=", &*wasmpi, b"; ", RUN.as_bytes(), b"\0"].concat();

    let launcher = object::File::parse(launcher)?;
    let mut payload = Object::new(
        launcher.format(),
        launcher.architecture(),
        launcher.endianness(),
    );
    payload.flags = launcher.flags();
    let section = payload.add_section(
        Vec::new(),
        wasmpi_runtime::MODULE_SECTION.into(),
        SectionKind::Other,
    );
    payload.append_section_data(section, module, 1);
    let section = payload.section_id(StandardSection::ReadOnlyData);
    let symbol = Symbol {
        name: b"wasmpi_shell_line".into(),
        value: payload.append_section_data(section, &line, 8),
        size: line.len() as u64,
        kind: SymbolKind::Data,
        scope: SymbolScope::Linkage,
        weak: false,
        section: SymbolSection::Section(section),
        flags: SymbolFlags::None,
    };
    payload.add_symbol(symbol);
    Ok(payload.write()?)
}
