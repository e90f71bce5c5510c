//! Makes the tests for signed overflow in a file's unoptimised IR cheap.
//!
//! Each is a branch, which keeps its loop from being vectorised or even simplified: a stencil takes
//! ten times as long. So those of subscripts go, and of the constant steps of counters and bounds. An index that overflows leads
//! far out of its array, which is found anyway.

use std::collections::{HashMap, HashSet};

use crate::compile::ir::split_arguments;

/// Ends the parameters of a function that reports, so that variables can stay in registers around it.
const HARMLESS: &str = ") cold memory(read, argmem: readwrite, inaccessiblemem: readwrite)";
const WIDE_PRODUCT: &str = "@llvm.smul.with.overflow.i64(";
/// Wasm would multiply in 128 bits, by a call, though most factors are short.
const QUICK_WIDE_PRODUCT: &str = "
define internal { i64, i1 } @wasmpi.product(i64 %a, i64 %b) alwaysinline nounwind {
  %x = add i64 %a, 2147483648
  %y = add i64 %b, 2147483648
  %both = or i64 %x, %y
  %are_short = icmp ult i64 %both, 4294967296
  br i1 %are_short, label %short, label %long
short:
  %product = mul nsw i64 %a, %b
  %fits = insertvalue { i64, i1 } zeroinitializer, i64 %product, 0
  ret { i64, i1 } %fits
long:
  %tested = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %a, i64 %b)
  ret { i64, i1 } %tested
}
";

/// `text` with fewer and quicker tests.
pub(in crate::compile) fn cheapened(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let (mut cheapened, mut has_wide_product) = (String::with_capacity(text.len()), false);
    for lines in lines.split_inclusive(|line| *line == "}") {
        let untested = Function::new(lines).untested();
        for line in lines {
            match definition(line).and_then(|(name, _)| Some((name, untested.get(name)?))) {
                Some((name, instruction)) => cheapened += &format!("  {name} = {instruction}"),
                None if line.starts_with("  %") && line.contains(WIDE_PRODUCT) => {
                    cheapened += &line.replace(WIDE_PRODUCT, "@wasmpi.product(");
                    has_wide_product = true;
                }
                None if line.starts_with("declare void @__ubsan_handle_") => {
                    cheapened += &line.replacen(')', HARMLESS, 1);
                }
                None => cheapened += line,
            }
            cheapened.push('\n');
        }
    }
    cheapened.extend(has_wide_product.then_some(QUICK_WIDE_PRODUCT));
    cheapened
}

/// A value's name, and the instruction that gives it.
fn definition(line: &str) -> Option<(&str, &str)> {
    (line
        .strip_prefix("  ")
        .filter(|line| line.starts_with('%'))?)
    .split_once(" = ")
}

/// The names of the values that an instruction uses.
fn operands(instruction: &str) -> impl Iterator<Item = &str> {
    (instruction.split([' ', ',', '(', ')'])).filter(|word| word.starts_with('%'))
}

/// An operation that is tested for overflow.
struct Tested<'a> {
    /// The name of its result and its flag together.
    pair: &'a str,
    /// `add`, `sub` or `mul`.
    operation: &'a str,
    /// With their types.
    arguments: Vec<String>,
    call: &'a str,
}

#[derive(Default)]
struct Function<'a> {
    definitions: HashMap<&'a str, &'a str>,
    /// The flag of each tested operation, by its pair.
    flags: HashMap<&'a str, &'a str>,
    /// For each local variable, its loads that are not known to be indices, and what is stored in it.
    loads: HashMap<&'a str, usize>,
    stores: HashMap<&'a str, Vec<&'a str>>,
    indices: Vec<&'a str>,
    /// What is compared, or stored just before a loop goes round.
    counters: Vec<&'a str>,
}

impl<'a> Function<'a> {
    fn new(lines: &[&'a str]) -> Self {
        let (mut this, mut just_stored) = (Self::default(), None);
        for line in lines.iter().filter(|line| line.starts_with("  ")) {
            let (name, instruction) = definition(line).unwrap_or(("", line.trim_start()));
            this.definitions.insert(name, instruction);
            let (mut used, stored) = (operands(instruction), just_stored.take());
            match instruction.split(' ').next() {
                Some("getelementptr") => this.indices.extend(used),
                // C++ spells `operator[]` so.
                Some("call" | "invoke") if ["ixE", "ixB"].iter().any(|it| line.contains(it)) => {
                    this.indices.extend(used);
                }
                Some("extractvalue") if instruction.split(", ").nth(2) == Some("1") => {
                    this.flags.extend(used.next().map(|pair| (pair, name)));
                }
                Some("load") => used.for_each(|from| *this.loads.entry(from).or_default() += 1),
                Some("store") if let (Some(value), Some(to)) = (used.next(), used.next()) => {
                    this.stores.entry(to).or_default().push(value);
                    just_stored = Some(value);
                }
                Some("icmp") => this.counters.extend(used),
                Some("br") if line.contains("!llvm.loop") => this.counters.extend(stored),
                _ => {}
            }
        }
        this
    }

    /// The tested operation whose result is `name`.
    fn tested(&self, name: &str) -> Option<Tested<'a>> {
        let result = self.definitions.get(name)?.strip_prefix("extractvalue ")?;
        let pair = operands(result).next()?;
        let (_, call) = self.definitions.get(pair)?.split_once("@llvm.s")?;
        let (operation, call) = call.split_once(".with.overflow.")?;
        let (arguments, _) = split_arguments(call.split_once('(')?.1)?;
        // The program's own `__builtin_add_overflow` has no such mark.
        (call.contains("!nosanitize") && arguments.len() == 2).then_some(Tested {
            pair,
            operation,
            arguments,
            call,
        })
    }

    /// The values that lose their tests, with the instructions that then give them.
    fn untested(mut self) -> HashMap<&'a str, String> {
        let (mut seen, mut plain) = (HashSet::new(), Vec::new());
        while let Some(name) = self.indices.pop() {
            let Some(&instruction) = self.definitions.get(name).filter(|_| seen.insert(name))
            else {
                continue;
            };
            if let Some(tested) = self.tested(name) {
                self.indices.extend(operands(tested.call));
                plain.push((name, tested));
            } else if instruction.starts_with("sext ") {
                self.indices.extend(operands(instruction));
            } else if instruction.starts_with("load i")
                && let Some(variable) = operands(instruction).next()
                && (self.definitions.get(variable)).is_some_and(|it| it.starts_with("alloca "))
                && let Some(others) = self.loads.get_mut(variable)
            {
                *others -= 1;
                if *others == 0 {
                    self.indices
                        .extend(self.stores.remove(variable).unwrap_or_default());
                }
            }
        }
        let counters = (self.counters.iter()).filter_map(|&name| Some((name, self.tested(name)?)));
        plain.extend(
            counters
                .filter(|(_, step)| step.operation != "mul" && !step.arguments[1].contains('%')),
        );
        let instructions = |(name, tested): (&'a str, Tested<'a>)| {
            let (left, (_, right)) = (&tested.arguments[0], tested.arguments[1].split_once(' ')?);
            let result = format!("{} nsw {left}, {right}", tested.operation);
            Some([
                (name, result),
                (*self.flags.get(tested.pair)?, "or i1 0, 0".to_owned()),
            ])
        };
        plain
            .into_iter()
            .filter_map(instructions)
            .flatten()
            .collect()
    }
}
