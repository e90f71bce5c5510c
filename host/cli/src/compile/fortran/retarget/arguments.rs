//! Passes values as C does on Wasm, where AArch64 passes them in another way.

use std::{borrow::Cow, collections::HashSet, fmt::Write, sync::LazyLock};

use regex::{Captures, Regex};

use super::{FUNCTION, pattern};
use crate::compile::ir;

static SYMBOL: LazyLock<Regex> = LazyLock::new(|| pattern(r"@([\w.$]+)"));
static STRUCTURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(%[\w.$]+) = type \{.*(,|\[[1-9][0-9]+ x|\[[2-9] x)"));
static ARRAY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[[2-4] x \w+\]"));
static SHORT_INTEGER: LazyLock<Regex> = LazyLock::new(|| pattern(r"([(,] ?i(?:8|16))( [-%0-9])"));

pub(super) fn as_in_c(text: &str) -> String {
    let structures = text
        .lines()
        .filter_map(|line| Some(STRUCTURE.captures(line)?.get(1)?.as_str()));
    let structures: HashSet<_> = structures.collect();
    let takes_aggregate = |function: &Captures<'_>| {
        let is_offered = !function[1].contains("internal ") && !function[1].contains("linkonce");
        is_offered
            && parameters(function)
                .iter()
                .any(|parameter| aggregate(parameter, &structures).is_some())
    };
    let functions = text.lines().filter_map(|line| FUNCTION.captures(line));
    let by_value: Vec<_> = functions.filter(takes_aggregate).collect();
    let renamed: HashSet<_> = by_value.iter().map(|function| &function[2]).collect();
    let rename = |symbol: &Captures<'_>| match renamed.contains(&symbol[1]) {
        true => format!("{}.by_value", &symbol[0]),
        false => symbol[0].to_owned(),
    };
    let mut result = String::with_capacity(text.len());
    for line in text.lines() {
        let declared = FUNCTION
            .captures(line)
            .filter(|_| line.starts_with("declare"));
        if declared.is_some_and(|function| renamed.contains(&function[2])) {
            continue;
        }
        match renamed.is_empty() || line.contains(" c\"") {
            true => result += &extended(line),
            false => result += &extended(&SYMBOL.replace_all(line, rename)),
        }
        result.push('\n');
    }
    for function in &by_value {
        result.extend(
            bridge(function, &structures)
                .lines()
                .map(|line| extended(line).into_owned() + "\n"),
        );
    }
    result
}

/// AArch64 leaves the upper bits of a short integer undefined, and C on Wasm counts on them.
fn extended(line: &str) -> Cow<'_, str> {
    if line.starts_with("define i8 ") || line.starts_with("define i16 ") {
        return line.replacen("define", "define signext", 1).into();
    }
    let is_call = line.starts_with(' ') && line.contains(" call ") && !line.contains("@llvm.");
    // Within braces, the same words are the members of a structure.
    match line
        .split_once('(')
        .filter(|(_, rest)| is_call && !rest.contains('{'))
    {
        Some(_) => SHORT_INTEGER.replace_all(line, "$1 signext$2"),
        None => line.into(),
    }
}

/// The type of a complex number or a structure that `parameter` has by value. C passes its address.
fn aggregate<'a>(parameter: &'a str, structures: &HashSet<&str>) -> Option<&'a str> {
    let named = parameter
        .split(' ')
        .next()
        .filter(|name| structures.contains(name));
    named.or(ARRAY.find(parameter).map(|array| array.as_str()))
}

fn parameters(function: &Captures<'_>) -> Vec<String> {
    let closed = format!("{})", &function[3]);
    ir::split_arguments(&closed).map_or_else(Vec::new, |(parameters, _)| parameters)
}

/// Joins `NAME.by_value`, which this file's code knows, to `NAME`, which takes addresses as C's would.
fn bridge(function: &Captures<'_>, structures: &HashSet<&str>) -> String {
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
        let Some(array) = aggregate(kind, structures) else {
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
