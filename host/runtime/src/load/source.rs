//! Finds in a backtrace the MPI call, and the line of the user's code that made it.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmparser::Parser;
use wasmpi_inspect::Site;
use wasmtime::FrameInfo;

use super::BACKTRACE_FRAMES;
use super::file::WasmFile;
use super::layout::Layout;
use super::rewrite::Origins;
use super::symbols::{Symbol, Symbols, function_name};

/// Parts of the paths of C, C++ and Rust libraries, as their compilers record them.
const LIBRARY_PATHS: &[&str] = &[
    "/lib/libc/",
    "/libc-top-half/",
    "/libc-bottom-half/",
    "/lib/libcxx",
    "/include/c++/",
    "/compiler_rt",
    "/compiler-rt/",
    "/ziglang/",
    "/rustc/",
    "/rustlib/",
    "/.cargo/registry/",
    "/guest-sdk/c/",
];
/// Those of the Rust SDK: in this repository, in a project from `wasmpi new`, and its bindings.
const RUST_SDK_PATHS: &[&str] = &[
    "/guest-sdk/rust/src/",
    "/wasmpi-sdk/src/",
    "/wasmpi-sdk-wit.rs",
];
/// The names of functions that no user wrote start with one of these.
const LIBRARY_NAMES: &[&str] = &[
    "_",
    "std::",
    "core::",
    "alloc::",
    "rust_",
    "wasmpi_",
    "cabi_",
    "adapt-",
    "indirect-",
    "wit_",
    "wasi:",
];
const LIBRARY_FUNCTIONS: &[&str] = &[
    "abort", "exit", "sbrk", "malloc", "calloc", "realloc", "dlmalloc",
];

pub(super) fn is_library_file(file: &str) -> bool {
    let mut parts = LIBRARY_PATHS.iter().chain(RUST_SDK_PATHS);
    file.starts_with("/wasmpi/") || parts.any(|part| file.contains(part))
}

/// `wait`, from the symbol `wasmpi_sdk::Request<B, R>::wait` or the inlined `wait<Vec<u8>, ()>`.
fn rust_method(name: &str) -> &str {
    // Newer compilers end a symbol with `::<ARGUMENTS>`.
    let generic = name.split_once("::<").filter(|_| name.ends_with('>'));
    let name = generic.map_or(name, |(path, _)| path);
    let last = match name.ends_with('>') {
        true => name.split('<').next(),
        false => name.rsplit("::").next(),
    };
    last.unwrap_or(name)
}

/// `step`, from flang's `_QMgridPstep` or `_QFsolvePstep`. Its other letters are all lower case.
fn fortran_name(name: String) -> String {
    match name
        .strip_prefix("_Q")
        .and_then(|rest| rest.rsplit(char::is_uppercase).next())
    {
        Some(own) => own.to_owned(),
        None => name,
    }
}

impl Symbol {
    /// The name of the MPI call, if this is one.
    fn call(&self) -> Option<&str> {
        let name = self.function.as_deref()?;
        let is_named_in_sdk = name.trim_start_matches('<').starts_with("wasmpi_sdk::");
        let is_in_rust_sdk = match self.file.as_deref() {
            Some(file) if RUST_SDK_PATHS.iter().any(|part| file.contains(part)) => true,
            file => is_named_in_sdk && file.is_none_or(is_library_file),
        };
        if is_in_rust_sdk {
            return Some(rust_method(name));
        }
        let name = name
            .strip_prefix('P')
            .filter(|name| name.starts_with("MPI"))
            .unwrap_or(name);
        (name.starts_with("MPI_") || name.starts_with("MPIX_")).then_some(name)
    }

    fn has_user_file(&self) -> bool {
        self.call().is_none()
            && self
                .file
                .as_deref()
                .is_some_and(|file| !is_library_file(file))
    }

    /// The best guess in a program without DWARF.
    fn has_user_name(&self) -> bool {
        let is_library = |name: &str| {
            LIBRARY_FUNCTIONS.contains(&name)
                || LIBRARY_NAMES.iter().any(|start| name.starts_with(start))
        };
        self.call().is_none()
            && self
                .function
                .as_deref()
                .is_some_and(|name| !is_library(name))
    }
}

/// One call on a guest's stack.
pub(crate) struct Frame<'a> {
    /// In the module that was compiled.
    pub(super) offset: Option<usize>,
    pub(super) function: Option<&'a str>,
}

impl<'a> From<&'a FrameInfo> for Frame<'a> {
    fn from(frame: &'a FrameInfo) -> Self {
        // What making a component adds is no part of the program.
        let is_added =
            (frame.module().name()).is_some_and(|name| name.starts_with("wit-component:"));
        Self {
            offset: frame.module_offset().filter(|_| !is_added),
            function: frame.func_name(),
        }
    }
}

/// A program's source, as far as its file tells. Nothing is read until it is needed.
pub(crate) struct Source {
    file: Arc<WasmFile>,
    layout: Layout,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    symbols: Option<Symbols>,
    /// Those of a module's code; a component is not rewritten.
    origins: Option<Option<Origins>>,
    offsets: FxHashMap<usize, Vec<Symbol>>,
}

impl Source {
    pub(super) fn new(file: Arc<WasmFile>, layout: Layout) -> Self {
        Self {
            file,
            layout,
            known: Mutex::default(),
        }
    }

    pub(super) fn binary(&self) -> &[u8] {
        &self.file.binary
    }

    /// The user's line of the instruction at `offset` in the file, unless that is a library's.
    pub(crate) fn user_line(&self, offset: usize) -> Option<Site> {
        let known = &mut *self.known.lock();
        let symbols = (known.symbols).get_or_insert_with(|| Symbols::read(&self.file));
        let inlined = symbols.at(offset as u64);
        let is_users = inlined.iter().any(Symbol::has_user_file);
        is_users.then(|| sites_of(&Vec::from_iter(&inlined)).swap_remove(0))
    }

    /// The user's functions in a backtrace, the innermost first, each with the MPI call it was in.
    pub(crate) fn sites(&self, frames: &[FrameInfo]) -> Vec<Site> {
        self.sites_at(&Vec::from_iter(frames.iter().map(Frame::from)))
    }

    /// The same for any stack. If it is as deep as a backtrace can be, an unknown place ends it.
    pub(crate) fn sites_at(&self, frames: &[Frame<'_>]) -> Vec<Site> {
        let known = &mut *self.known.lock();
        let symbols = (known.symbols).get_or_insert_with(|| Symbols::read(&self.file));
        let origins = known.origins.get_or_insert_with(|| {
            let binary = &self.file.binary;
            let origins = Parser::is_core_wasm(binary).then(|| Origins::of(binary, self.layout));
            origins.flatten()
        });
        // What rewriting a module adds is no part of the program.
        let offsets = || {
            frames.iter().filter_map(|frame| match &origins {
                Some(origins) => Some((origins.get(frame.offset?)?, frame)),
                None => Some((frame.offset?, frame)),
            })
        };
        for (offset, frame) in offsets() {
            known.offsets.entry(offset).or_insert_with(|| {
                let mut inlined = symbols.at(offset as u64);
                inlined.resize(inlined.len().max(1), Symbol::default());
                // Line tables alone leave out the names of functions, or their paths in Rust.
                if let (Some(outermost), Some(name)) = (inlined.last_mut(), frame.function) {
                    outermost.function = Some(function_name(name));
                }
                inlined
            });
        }
        let stack = offsets().flat_map(|(offset, _)| &known.offsets[&offset]);
        let mut sites = sites_of(&stack.collect::<Vec<_>>());
        sites.extend((frames.len() >= BACKTRACE_FRAMES).then(Site::default));
        sites
    }
}

fn sites_of(stack: &[&Symbol]) -> Vec<Site> {
    let has_lines = stack.iter().any(|symbol| symbol.has_user_file());
    // Without lines, nothing tells a helper inside the MPI library from a callback.
    let library = if has_lines {
        None
    } else {
        stack.iter().rposition(|symbol| symbol.call().is_some())
    };
    let mut sites = Vec::new();
    let mut call = None;
    for symbol in &stack[library.unwrap_or(0)..] {
        call = symbol.call().or(call);
        if if has_lines {
            symbol.has_user_file()
        } else {
            symbol.has_user_name()
        } {
            let Symbol {
                function,
                file,
                line,
            } = (*symbol).clone();
            let (file, line) = if has_lines {
                (file, line)
            } else {
                (None, None)
            };
            sites.push(Site {
                call: call.take().map(str::to_owned),
                function: function.map(fortran_name),
                file,
                line,
            });
        }
    }
    if sites.is_empty() {
        sites.push(Site {
            call: call.map(str::to_owned),
            ..Site::default()
        });
    }
    sites
}
