//! Turns flang's unoptimised IR for AArch64 into IR for wasm64.

mod arguments;
mod extrema;
mod locals;

use std::{borrow::Cow, fs, path::Path, sync::LazyLock};

use anyhow::Result;
use regex::{Captures, Regex};

use crate::compile::ir;

/// What decides the result.
pub(super) const SOURCES: [&str; 4] = [
    include_str!("retarget.rs"),
    include_str!("retarget/arguments.rs"),
    include_str!("retarget/extrema.rs"),
    include_str!("retarget/locals.rs"),
];

/// flang uses what `malloc` returns without a look. This one ends the job, and LLVM still knows its kind.
const ALLOCATOR: &str = "declare noalias nonnull align 16 ptr @wasmpi_allocate_or_stop(i64) nounwind willreturn \
    allockind(\"alloc,uninitialized\") allocsize(0) memory(inaccessiblemem: readwrite) \"alloc-family\"=\"malloc\"";
const RELEASER: &str = "declare void @free(ptr allocptr captures(none)) nounwind willreturn allockind(\"free\") \
    memory(argmem: readwrite, inaccessiblemem: readwrite) \"alloc-family\"=\"malloc\"";

/// Ours are in `guest-sdk/fortran/src/runtime.c`.
const REPLACED: &[(&str, &str)] = &[
    (" @malloc(", " @wasmpi_allocate_or_stop("),
    (" @llvm.get.rounding(", " @wasmpi_get_rounding("),
    (" @llvm.set.rounding(", " @wasmpi_set_rounding("),
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static FOREIGN_ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#" "(frame-pointer|target-cpu|tune-cpu|target-features)"="[^"]*""#));
/// A function's first line: its start, its name, its parameters and the rest.
static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^((?:declare|define) [^@]*)@([\w.$]+|"[^"]*")\((.*)\)([^()]*)$"#));
static LOCATION: LazyLock<Regex> = LazyLock::new(|| pattern(r",? !dbg ![0-9]+"));
static NEAREST_INTEGER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^llvm\.(l?lround\.(i[0-9]+)\.f(32|64))$"));

pub(super) fn in_place(unit: &Path) -> Result<()> {
    let text = arguments::as_in_c(&String::from_utf8_lossy(&fs::read(unit)?));
    let text = locals::kept(&extrema::with_one_test(&text));
    Ok(fs::write(unit, retargeted(&text))?)
}

fn retargeted(text: &str) -> String {
    let (mut result, mut is_in_main) = (String::with_capacity(text.len()), false);
    for line in text.lines() {
        // `main` only calls the main program, and is no line of the user's.
        is_in_main =
            line.starts_with("define") && line.contains(" @main(") || is_in_main && line != "}";
        let line = &*if is_in_main {
            LOCATION.replace(line, "")
        } else {
            line.into()
        };
        match FUNCTION.captures(line) {
            Some(function) => result += &header(&function),
            None => result += &other(line),
        }
        result.push('\n');
    }
    result
}

fn header(function: &Captures<'_>) -> String {
    let (line, name) = (&function[0], &function[2]);
    match name {
        "malloc" => format!("{line}\n{ALLOCATOR}"),
        "llvm.get.rounding" => "declare i32 @wasmpi_get_rounding()".to_owned(),
        "llvm.set.rounding" => "declare void @wasmpi_set_rounding(i32)".to_owned(),
        _ if let Some(types) = NEAREST_INTEGER.captures(name) => nearest_integer(&types),
        "free" if function[3] == *"ptr" => RELEASER.to_owned(),
        // Merging two like calls into one would cost reports their source lines.
        _ if line.starts_with("declare") && name.trim_start_matches('p').starts_with("mpi") => {
            format!("{line} nomerge")
        }
        // Its lines would be lost in `main`.
        "_QQmain" if line.starts_with("define") => line.replacen("()", "() noinline", 1),
        _ if line.starts_with("declare") => line.to_owned(),
        // A procedure may hand its argument to a nonblocking call, whose wait then writes it.
        _ => line.replace(" captures(none)", ""),
    }
}

/// `NINT`, which LLVM would make a call of C's `lround` whatever the width of its result.
fn nearest_integer(types: &Captures<'_>) -> String {
    let [name, integer, bits] = types.extract().1;
    // The number just below a half: a half itself would round that one up.
    let (real, half) = match bits {
        "32" => ("float", "0x3FDFFFFFE0000000"),
        _ => ("double", "0x3FDFFFFFFFFFFFFF"),
    };
    format!(
        "define internal {integer} @wasmpi.{name}({real} %x) alwaysinline {{\n\
         %half = call {real} @llvm.copysign.f{bits}({real} {half}, {real} %x)\n%sum = fadd {real} %x, %half\n\
         %result = fptosi {real} %sum to {integer}\nret {integer} %result\n}}"
    )
}

fn other(line: &str) -> Cow<'_, str> {
    match line.split(' ').next() {
        // Clang fills in the layout.
        Some("target") if line.starts_with("target datalayout") => "".into(),
        Some("target") => "target triple = \"wasm64-unknown-wasip1\"".into(),
        Some("attributes") => FOREIGN_ATTRIBUTE.replace_all(line, ""),
        Some("") if line.contains("lround.i") => line.replace("@llvm.l", "@wasmpi.l").into(),
        Some("")
            if let Some((theirs, ours)) =
                REPLACED.iter().find(|(theirs, _)| line.contains(theirs)) =>
        {
            line.replace(theirs, ours).into()
        }
        _ => ir::weak_for_common(line).map_or(line.into(), Cow::Owned),
    }
}
