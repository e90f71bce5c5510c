//! Makes Libtool build static libraries. With shared ones it leaves a shell script in the place of
//! each program, and `make check` gives that to `mpirun`, which runs only WebAssembly.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::zig::Zig;
use crate::{
    platform,
    store::{self, Store},
};

/// How `configure` finds the linker, which it then asks what it is.
pub(super) const QUESTION: &str = "-print-prog-name=ld";

/// A script that runs our linker. Libtool gives up shared libraries only for one whose version
/// mentions GNU, and whose help names no ELF target.
pub(super) fn linker(zig: &Zig) -> Result<PathBuf> {
    let linker = zig.linker();
    let script = [
        b"#!/bin/sh\n[ \"$*\" != -v ] || echo \"wasmpi's linker, in the place of GNU ld\"\nexec ",
        &*shlex::bytes::try_quote(linker.as_os_str().as_encoded_bytes())?,
        b" \"$@\"\n",
    ]
    .concat();
    let name = format!("ld-{}", store::key(&script));
    let write = |folder: &Path| Ok(platform::replace_program(&folder.join("ld"), &script)?);
    Ok(Store::cache("c")?.entry(&name, write)?.join("ld"))
}
