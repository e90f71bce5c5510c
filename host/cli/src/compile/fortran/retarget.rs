//! Turns flang's unoptimised IR for AArch64 into IR for wasm64.

use std::{borrow::Cow, collections::HashSet, fmt::Write, fs, path::Path, sync::LazyLock};

use anyhow::Result;
use regex::{Captures, Regex};

use crate::compile::ir;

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
/// AArch64 leaves the upper bits of these undefined, and C on Wasm counts on them.
static SHORT_INTEGER: LazyLock<Regex> = LazyLock::new(|| pattern(r"([(,] ?i(?:8|16))([,)])"));
static NEAREST_INTEGER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^llvm\.(l?lround\.(i[0-9]+)\.f(32|64))$"));
static SYMBOL: LazyLock<Regex> = LazyLock::new(|| pattern(r"@([\w.$]+)"));
/// AArch64 passes a complex number or a small structure as such an array. C on Wasm passes its address.
static AGGREGATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[[2-4] x \w+\]"));

pub(super) fn in_place(unit: &Path) -> Result<()> {
    let text = String::from_utf8_lossy(&fs::read(unit)?).into_owned();
    Ok(fs::write(unit, retargeted(&text))?)
}

fn retargeted(text: &str) -> String {
    let functions = text.lines().filter_map(|line| FUNCTION.captures(line));
    let by_value: Vec<_> = functions.filter(takes_aggregate).collect();
    let renamed: HashSet<_> = by_value.iter().map(|function| &function[2]).collect();
    let rename = |symbol: &Captures<'_>| match renamed.contains(&symbol[1]) {
        true => format!("{}.by_value", &symbol[0]),
        false => symbol[0].to_owned(),
    };
    let (mut result, mut is_in_main) = (String::with_capacity(text.len()), false);
    for line in text.lines() {
        // `main` only calls the main program, and is no line of the user's.
        is_in_main = line.starts_with("define i32 @main(") || is_in_main && line != "}";
        let line = &*if is_in_main {
            LOCATION.replace(line, "")
        } else {
            line.into()
        };
        let line = match FUNCTION.captures(line) {
            Some(function) if renamed.contains(&function[2]) && line.starts_with("declare") => {
                continue;
            }
            Some(function) => header(&function).into(),
            None => other(line),
        };
        match renamed.is_empty() || line.contains(" c\"") {
            true => result += &line,
            false => result += &SYMBOL.replace_all(&line, rename),
        }
        result.push('\n');
    }
    result.extend(by_value.iter().map(bridge));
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
        _ if name.starts_with("llvm.") => line.to_owned(),
        _ if line.starts_with("declare") => {
            // Twice, since two neighbours share a comma.
            let extend = |line: &str| SHORT_INTEGER.replace_all(line, "$1 signext$2").into_owned();
            extend(&extend(line))
        }
        // A procedure may hand its argument to a nonblocking call, whose wait then writes it.
        _ => (line
            .replace(" captures(none)", "")
            .replacen("define i8 ", "define signext i8 ", 1))
        .replacen("define i16 ", "define signext i16 ", 1),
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

fn parameters(function: &Captures<'_>) -> Vec<String> {
    let closed = format!("{})", &function[3]);
    ir::split_arguments(&closed).map_or_else(Vec::new, |(parameters, _)| parameters)
}

fn takes_aggregate(function: &Captures<'_>) -> bool {
    let is_offered = !function[1].contains("internal ") && !function[1].contains("linkonce");
    is_offered
        && parameters(function)
            .iter()
            .any(|parameter| AGGREGATE.is_match(parameter))
}

/// Joins `NAME.by_value`, which this file's code knows, to `NAME`, which takes addresses as C's would.
fn bridge(function: &Captures<'_>) -> String {
    let is_declaration = function[1].starts_with("declare");
    let words = function[1]
        .split(' ')
        .skip(1)
        .filter(|word| !word.starts_with('!'));
    let result = words.collect::<Vec<_>>().join(" ");
    let (mut values, mut addresses, mut body) = (Vec::new(), Vec::new(), String::new());
    for (index, parameter) in parameters(function).iter().enumerate() {
        let kind = parameter.rsplit_once(" %").filter(|_| !is_declaration);
        let kind = kind.map_or(parameter.as_str(), |(kind, _)| kind);
        let Some(array) = AGGREGATE.find(kind).map(|array| array.as_str()) else {
            values.push(format!("{kind} %v{index}"));
            addresses.push(format!("{kind} %v{index}"));
            continue;
        };
        values.push(format!("{array} %v{index}"));
        addresses.push(format!("ptr %p{index}"));
        let _ = match is_declaration {
            true => writeln!(
                body,
                "  %p{index} = alloca {array}\n  store {array} %v{index}, ptr %p{index}"
            ),
            false => writeln!(body, "  %v{index} = load {array}, ptr %p{index}, align 4"),
        };
    }
    let by_value = format!("{result}@{}.by_value({})", &function[2], values.join(", "));
    let by_address = format!("{result}@{}({})", &function[2], addresses.join(", "));
    let (start, callee) = match is_declaration {
        true => (
            format!("declare {by_address}\ndefine internal {by_value} alwaysinline"),
            by_address,
        ),
        false => (format!("define {by_address}"), by_value),
    };
    match result
        .trim()
        .trim_start_matches("zeroext ")
        .trim_start_matches("signext ")
    {
        "void" => format!("{start} {{\n{body}  call {callee}\n  ret void\n}}\n"),
        kind => format!("{start} {{\n{body}  %r = call {callee}\n  ret {kind} %r\n}}\n"),
    }
}
