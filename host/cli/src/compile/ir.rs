//! Changes to a file's unoptimised LLVM IR, for what works on Linux and would not on Wasm.

use std::collections::HashMap;

/// What a `main` with wrong parameters is called while clang reads it. It is as long as the true name,
/// which takes its place in strings too.
pub(super) const DISGUISED_MAIN: &str = "mA1n";

/// Gives a [`DISGUISED_MAIN`] its name, and the 0 that it returns at its end. Values must have names.
pub(super) fn with_main(text: &str) -> String {
    let (mut restored, mut is_in_main) = (String::with_capacity(text.len()), false);
    let symbols = [format!("{DISGUISED_MAIN}("), format!("_Z4{DISGUISED_MAIN}")];
    for line in text.lines() {
        match line.strip_prefix("define ").and(line.split_once(" @")) {
            Some((head, rest)) => {
                is_in_main = symbols.iter().any(|symbol| rest.starts_with(symbol));
                match rest.find('(').filter(|_| is_in_main) {
                    Some(end) => restored.extend([head, " @main", &rest[end..]]),
                    None => restored += line,
                }
            }
            None => restored += line,
        }
        if is_in_main && line.starts_with("  %retval = alloca i32") {
            restored += "\n  store i32 0, ptr %retval";
        }
        restored.push('\n');
    }
    restored.replace(DISGUISED_MAIN, "main")
}

/// `text` with the two changes below. A 32-bit guest's arguments are left as wide as they are.
pub(super) fn mended(text: &str) -> String {
    let is_64_bit = text.contains("\ntarget triple = \"wasm64");
    let formats: HashMap<_, _> = text.lines().filter_map(string_constant).collect();
    let mut mended = String::with_capacity(text.len());
    for (number, line) in text.lines().enumerate() {
        let changed = weak_for_common(line)
            .or_else(|| fitted_to_format(line, number, &formats).filter(|_| is_64_bit));
        mended += changed.as_deref().unwrap_or(line);
        mended.push('\n');
    }
    mended
}

/// Wasm has no common symbols, which `-fcommon` and OpenMP's critical sections make. The linker
/// merges weak ones as well.
pub(super) fn weak_for_common(line: &str) -> Option<String> {
    let (name, rest) = line.split_once(" = ")?;
    let rest = rest
        .strip_prefix("common ")
        .filter(|_| name.starts_with('@'))?;
    Some(format!("{name} = weak {rest}"))
}

fn string_constant(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_once(" = ").filter(|_| line.starts_with('@'))?;
    let (_, text) = rest.split_once(" x i8] c\"")?;
    Some((name, text.split('"').next()?))
}

/// Converts each integer in a call like `printf` to the width that its format reads. On Linux every
/// variable argument takes 8 bytes, so `%d` for a `size_t` is harmless. Here an `int` takes 4, and
/// all later arguments would be misread.
fn fitted_to_format(line: &str, number: usize, formats: &HashMap<&str, &str>) -> Option<String> {
    let (head, rest) = line
        .split_once(", ...) ")
        .filter(|_| line.starts_with(' '))?;
    let fixed = head.rsplit_once('(')?.1.split(", ").count();
    let (callee, rest) = rest.split_once('(')?;
    let (mut arguments, tail) = split_arguments(rest)?;
    let format = formats.get(arguments.get(fixed - 1)?.rsplit(' ').next()?)?;

    let mut conversions = String::new();
    for (index, (argument, wanted)) in arguments[fixed..]
        .iter_mut()
        .zip(reads(format)?)
        .enumerate()
    {
        let (given, value) = argument.split_once(' ')?;
        let value = value.strip_prefix("noundef ").unwrap_or(value);
        let (operation, width) = match (given, wanted) {
            ("i64", Read::Int) => ("trunc", "i32"),
            // `scanf` has the same formats, and takes pointers for all.
            ("ptr", Read::Int) if callee.contains("printf") => ("ptrtoint", "i32"),
            ("i32", Read::Long) => ("sext", "i64"),
            ("i32", Read::UnsignedLong) => ("zext", "i64"),
            _ => continue,
        };
        let name = format!("%wasmpi.{number}.{index}");
        conversions += &format!("  {name} = {operation} {given} {value} to {width}\n");
        *argument = format!("{width} {name}");
    }
    let arguments = arguments.join(", ");
    Some(format!(
        "{conversions}{head}, ...) {callee}({arguments}){tail}"
    ))
}

/// Parts the text after a call's opening parenthesis into its arguments and what follows them.
pub(super) fn split_arguments(text: &str) -> Option<(Vec<String>, &str)> {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 0, 0);
    for (index, character) in text.char_indices() {
        match character {
            ',' | ')' if depth == 0 => {
                arguments.push(text[start..index].trim_start().to_owned());
                start = index + 1;
                if character == ')' {
                    return Some((arguments, &text[start..]));
                }
            }
            '(' | '{' | '[' => depth += 1,
            ')' | '}' | ']' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Read {
    Int,
    Long,
    UnsignedLong,
    Other,
}

/// What a format of `printf` reads, in order; none if it numbers its arguments or is no such format.
fn reads(format: &str) -> Option<Vec<Read>> {
    let (mut reads, mut characters) = (Vec::new(), format.chars());
    while characters.any(|character| character == '%') {
        let mut is_long = false;
        loop {
            match characters.next()? {
                '*' => reads.push(Read::Int),
                '0'..='9' | '.' | '-' | '+' | ' ' | '#' | '\'' | 'h' => {}
                'l' | 'L' | 'q' | 'j' | 'z' | 't' => is_long = true,
                '%' | 'm' => break,
                conversion => {
                    reads.push(match conversion {
                        'd' | 'i' if is_long => Read::Long,
                        'u' | 'o' | 'x' | 'X' if is_long => Read::UnsignedLong,
                        'p' => Read::UnsignedLong,
                        'd' | 'i' | 'u' | 'o' | 'x' | 'X' | 'c' => Read::Int,
                        _ if "aAeEfFgGsn".contains(conversion) => Read::Other,
                        _ => return None,
                    });
                    break;
                }
            }
        }
    }
    Some(reads)
}
