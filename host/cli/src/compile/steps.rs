//! Asks clang which steps a command takes, and runs them itself: to mend what clang and its linker
//! get wrong for Wasm, to explain their failures, and to be able to stop each one.

use std::{
    ffi::OsString,
    fs,
    io::{self, IsTerminal},
    process::Command,
};

use anyhow::{Context, Result};

use super::{
    Driver,
    arguments::Arguments,
    checking, ir, link, missing,
    session::{Ended, Session},
};
use crate::platform;

/// The lines with which clang starts its plan, and which only `-v` asks for.
const BANNER: &[&str] = &[
    "clang version ",
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
];
/// The flags of a step that say what it makes, for those that make code.
const CODE_ACTIONS: &[&str] = &["-emit-obj", "-S", "-emit-llvm-bc"];
/// These make common symbols or slow tests, or hide the warning of a format that does not fit its
/// arguments.
const MAY_NEED_MENDING: &[&str] = &[
    "-fcommon",
    "-fopenmp",
    checking::TESTS_OVERFLOW,
    "-w",
    "-Wno-format",
    "-Wno-everything",
];

/// Words of an error that no flag of clang's turns off, and that GCC mentions only under `-Wall`.
const WRONG_MAIN: &str = " parameter of 'main' (";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Built,
    NotCompiled,
    NotLinked,
}

/// A program and its arguments.
pub(super) struct Step(pub(super) Vec<OsString>);

impl Step {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }

    pub(super) fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    /// The index of the word after the last `flag`.
    pub(super) fn value_of(&self, flag: &str) -> Result<usize> {
        let index = self.0.windows(2).rposition(|pair| pair[0] == flag);
        Ok(index.with_context(|| format!("clang planned a step without {flag}"))? + 1)
    }
}

/// Does what `clang` would.
pub(super) fn run(
    session: &mut Session,
    driver: &Driver,
    arguments: &Arguments,
    clang: Command,
) -> Result<Outcome> {
    let outcome = plan_and_run(session, driver, arguments, clang);
    if !matches!(outcome, Ok(Outcome::Built)) {
        driver.toolchain.zig.ensure_whole()?;
    }
    outcome
}

fn plan_and_run(
    session: &mut Session,
    driver: &Driver,
    arguments: &Arguments,
    clang: Command,
) -> Result<Outcome> {
    let mut planner = Command::new(clang.get_program());
    let mut words = clang.get_args();
    planner.args(words.next()).arg("-###");
    if !session.is_confined() && io::stderr().is_terminal() {
        super::quietly(&mut planner, |planner| {
            planner.arg("-fcolor-diagnostics");
        });
    }
    let plan = session.run(planner.args(words))?;
    if arguments.words.iter().any(|word| word == "-###") {
        session.say(plan.messages);
        return Ok(Outcome::Built);
    }
    let is_verbose = arguments.words.iter().any(|word| word == "-v");
    let (steps, messages) = parse(&plan.messages, is_verbose);
    session.say(messages);
    if !plan.succeeded {
        return Ok(Outcome::NotCompiled);
    }

    let mut outcome = Outcome::Built;
    for step in steps {
        if step.0[0] != driver.toolchain.zig.linker() {
            if !compile(session, step)? {
                outcome = Outcome::NotCompiled;
            }
        } else if outcome == Outcome::Built && !link::run(session, driver, arguments, step)? {
            outcome = Outcome::NotLinked;
        }
    }
    Ok(outcome)
}

/// Parts the output of `-###` into steps and messages. A step's words are each in double quotes.
fn parse(mut plan: &[u8], keeps_banner: bool) -> (Vec<Step>, Vec<u8>) {
    let (mut steps, mut messages) = (Vec::new(), Vec::new());
    while !plan.is_empty() {
        let mut words = Vec::new();
        while let Some(quoted) = plan.strip_prefix(b" \"") {
            let (mut bytes, mut word) = (quoted.iter(), Vec::new());
            while let Some(byte) = bytes.next().filter(|byte| **byte != b'"') {
                word.extend(if *byte == b'\\' {
                    bytes.next()
                } else {
                    Some(byte)
                });
            }
            words.push(platform::os_string(word));
            plan = bytes.as_slice();
        }
        let end = plan.iter().position(|byte| *byte == b'\n');
        let line;
        (line, plan) = plan.split_at(end.map_or(plan.len(), |end| end + 1));
        let is_banner = BANNER
            .iter()
            .any(|start| line.starts_with(start.as_bytes()));
        if !words.is_empty() {
            steps.push(Step(words));
        } else if line != b" (in-process)\n" && (keeps_banner || !is_banner) {
            // Clang signs with the name of its file, which the user never typed.
            messages.extend(line.strip_prefix(b"zig: ").unwrap_or(line));
        }
    }
    (steps, messages)
}

fn compile(session: &mut Session, mut step: Step) -> Result<bool> {
    let mut ended = run_compiler(session, &step)?;
    // Standard input cannot be read again.
    let can_repeat = step.has("-cc1") && !step.has("-");
    let freeing = flags_to_free_builtins(&ended.messages);
    if !ended.succeeded && !freeing.is_empty() && can_repeat {
        let after_cc1 = step.value_of("-cc1")?;
        step.0.splice(after_cc1..after_cc1, freeing);
        ended = run_compiler(session, &step)?;
    }
    let help = missing::features(&ended.messages);
    // A guess at another name would only mislead.
    if !ended.succeeded && !help.is_empty() && can_repeat {
        step.0.push("-fno-spell-checking".into());
        ended.messages = session.run(&mut step.command())?.messages;
    }
    session.say(ended.messages);
    if !ended.succeeded {
        session.say(help);
    }
    Ok(ended.succeeded)
}

/// GCC lets a variable be called `index` or `log` if no header declares that function.
fn flags_to_free_builtins(messages: &[u8]) -> Vec<OsString> {
    let flag = |line: &str| {
        let (_, rest) = line.split_once("redefinition of '")?;
        let (name, _) = rest.split_once("' as different kind of symbol")?;
        Some(format!("-fno-builtin-{name}").into())
    };
    String::from_utf8_lossy(messages)
        .lines()
        .filter_map(flag)
        .collect()
}

/// Goes by way of the IR, which is slower, only where that may need mending.
fn run_compiler(session: &Session, step: &Step) -> Result<Ended> {
    let is_action = |word: &OsString| CODE_ACTIONS.iter().any(|action| word == action);
    let is_source = |_: &usize| step.has("-cc1") && !step.has("ir");
    let Some(action) = step.0.iter().position(is_action).filter(is_source) else {
        return session.run(&mut step.command());
    };
    // Standard input cannot be read again.
    if step.has("-") {
        return compile_mended(session, step, action, false);
    }
    let needs_mending = MAY_NEED_MENDING.iter().any(|flag| step.has(flag));
    let ended = match needs_mending {
        true => compile_mended(session, step, action, false)?,
        false => session.run(&mut step.command())?,
    };
    let says = |words| String::from_utf8_lossy(&ended.messages).contains(words);
    match ended.succeeded {
        true if !needs_mending && says("-Wformat]") => compile_mended(session, step, action, false),
        false if says(WRONG_MAIN) => compile_mended(session, step, action, true),
        _ => Ok(ended),
    }
}

/// `action` is the index of the step's flag that says what it makes.
fn compile_mended(
    session: &Session,
    step: &Step,
    action: usize,
    has_wrong_main: bool,
) -> Result<Ended> {
    let unit = session.temporary("unit.ll");
    let mut front = Step(step.0.clone());
    front.0[action] = "-emit-llvm".into();
    front.0[step.value_of("-o")?] = unit.clone().into();
    if has_wrong_main {
        front.0.retain(|word| word != "-discard-value-names");
        front
            .0
            .push(format!("-Dmain={}", ir::DISGUISED_MAIN).into());
        front.0.push("-Wno-return-type".into());
    }
    let mut ended = session.run(front.command().arg("-disable-llvm-passes"))?;
    if has_wrong_main {
        let said = String::from_utf8_lossy(&ended.messages).replace(ir::DISGUISED_MAIN, "main");
        let warning = "warning: `main` should take `int argc, char **argv`\n";
        ended.messages = [warning, &said].concat().into();
    }
    if !ended.succeeded {
        return Ok(ended);
    }

    let mut text = String::from_utf8_lossy(&fs::read(&unit)?).into_owned();
    if has_wrong_main {
        text = ir::with_main(&text);
    }
    if step.has(checking::TESTS_OVERFLOW) {
        text = checking::cheapened(&text);
    }
    fs::write(&unit, ir::mended(&text))?;

    let mut back = Step(step.0[..step.value_of("-x")?].to_vec());
    back.0.extend(["ir".into(), unit.into()]);
    back.0.retain(|word| word != "-discard-value-names");
    if let Ok(overlay) = back.value_of("-ivfsoverlay") {
        back.0.drain(overlay - 1..=overlay);
    }
    let last = session.run(&mut back.command())?;
    ended.succeeded = last.succeeded;
    ended.messages.extend(last.messages);
    Ok(ended)
}
