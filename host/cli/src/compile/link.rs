//! The last step of a compile: the linker, on arguments that were written for a native one.

mod adapters;
mod clashes;
mod commons;
mod executable;
mod inputs;
mod symbols;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use wasm_encoder::{CustomSection, Section};
use wasmpi_runtime::{Functions, NULL_GUARD_SECTION};

use self::adapters::Adapters;
pub(super) use self::executable::launcher;
use super::{
    Driver, arguments::Arguments, fortran::Fortran, missing, session::Session, steps::Step,
};
use crate::platform;

const STRIPS: &[&str] = &["-s", "--strip-all"];
const MISMATCH: &str = "warning: function signature mismatch: ";
/// What clang calls a `main` with two parameters. The linker's messages say `main` for it too.
const MAIN_WITH_ARGUMENTS: &str = "__main_argc_argv";

/// Returns whether the linker succeeded.
pub(super) fn run(
    session: &mut Session,
    driver: &Driver,
    arguments: &Arguments,
    planned: Step,
) -> Result<bool> {
    let mut step = inputs::translate(planned)?;
    let output = PathBuf::from(&step.0[step.value_of("-o")?]);
    if arguments.makes_library {
        return archive(session, driver, &step, &output);
    }
    if driver.fortran.is_some() {
        commons::define(session, driver, &mut step)?;
    }
    // Only a finished program appears, so that `make` never takes another for done.
    let linked = session.temporary("linked.wasm");
    step.0.extend(["-o".into(), linked.clone().into()]);
    let mut ended = session.run(&mut step.command())?;
    // A build may link Fortran's objects with the C compiler, as CMake does.
    if driver.fortran.is_none() && needs_fortran(&ended.messages) {
        commons::define(session, driver, &mut step)?;
        step.0.extend(Fortran::find(driver)?.libraries());
        ended = session.run(&mut step.command())?;
    }
    let mut libraries = driver.libraries()?;
    libraries.retain(|word| Path::new(word).is_absolute());
    // The linker looks at the types of functions only once no variable clashes.
    while clashes::resolve(session, &mut step, &mut libraries, &ended.messages)? {
        ended = session.run(&mut step.command())?;
    }
    let (mismatched, _) = part_messages(&ended.messages);
    if ended.succeeded && !mismatched.is_empty() {
        // Adapters need the functions that were meant, and the names of the traps.
        step.0
            .retain(|word| !STRIPS.iter().any(|flag| word == flag));
        let names = mismatched
            .iter()
            .map(String::as_str)
            .chain([MAIN_WITH_ARGUMENTS]);
        let exports = names.map(|name| format!("--export-if-defined={name}"));
        ended = session.run(step.command().args(exports))?;
    }
    if !ended.succeeded || inputs::only_asks(&step) {
        session.say(&ended.messages);
        session.say(missing::features(&ended.messages));
        return Ok(ended.succeeded);
    }
    session.say(part_messages(&ended.messages).1);

    let mut module = adapt(session, &fs::read(&linked)?)?;
    let (name, data) = (NULL_GUARD_SECTION.into(), [][..].into());
    CustomSection { name, data }.append_to(&mut module);
    if !session.is_confined() && executable::is_wanted(&output) {
        executable::write(session, &driver.toolchain, &module, &output)?;
    } else {
        let written = platform::replace_program(&output, &module);
        written.with_context(|| format!("cannot write {}", output.display()))?;
    }
    Ok(true)
}

fn needs_fortran(messages: &[u8]) -> bool {
    let messages = String::from_utf8_lossy(messages);
    let mut missing = messages
        .lines()
        .filter_map(|line| line.split_once("undefined symbol: "));
    missing.any(|(_, name)| {
        name.starts_with("_FortranA") || name.starts_with("mpi_") && name.ends_with('_')
    })
}

/// The functions whose types the linker warns of, and the rest of what it says.
fn part_messages(messages: &[u8]) -> (Vec<String>, String) {
    let (mut mismatched, mut rest, mut is_mismatch) = (Vec::new(), String::new(), false);
    for line in String::from_utf8_lossy(messages).lines() {
        if !line.is_empty() && !line.starts_with(">>>") {
            let name = line.split_once(MISMATCH).map(|(_, name)| name.to_owned());
            is_mismatch = name.is_some();
            mismatched.extend(name);
        }
        if !is_mismatch {
            rest.extend([line, "\n"]);
        }
    }
    (mismatched, rest)
}

/// Adds the adapters to a module, and warns of each call that needs one.
fn adapt(session: &mut Session, module: &[u8]) -> Result<Vec<u8>> {
    let functions = Functions::of(module).context("the linker made invalid WebAssembly")?;
    let mut adapters = Adapters::new(&functions, module)?;
    for (trap, name) in functions.mismatches() {
        let is_main = name == "main";
        let other_main = functions.exported(MAIN_WITH_ARGUMENTS).filter(|_| is_main);
        let Some(callee) = functions.exported(name).or(other_main) else {
            session.say(format!(
                "warning: `{name}` is declared with two types; a call will trap\n"
            ));
            continue;
        };
        let call = functions.describe_call(functions.type_of(trap), callee);
        let [given, taken] =
            [trap, callee].map(|function| functions.type_of(function).params().len());
        let of_fortran = name
            .strip_suffix('_')
            .filter(|name| name.trim_start_matches('p').starts_with("mpi"));
        match adapters.replace(trap, callee) {
            true if given < taken
                && let Some(name) = of_fortran =>
            {
                session.say(format!(
                    "warning: a call of {} lacks an argument, probably its last, `ierror`\n",
                    name.to_uppercase()
                ))
            }
            // Fortran adds the length of a buffer that is a string.
            true if of_fortran.is_some() => {}
            // Under -fdefault-integer-8 it counts its arguments in 8 bytes.
            true if name == "_FortranAProgramStart" => {}
            // The compiler has warned of it.
            true if is_main => {}
            true => session.say(format!("warning: the program calls {call}\n")),
            false => session.say(format!(
                "warning: the program calls {call}; that will trap\n"
            )),
        }
    }
    adapters.apply(module)
}

/// Makes what stands for a shared library: an archive of its objects, and of those of the libraries
/// that it depends on.
fn archive(session: &mut Session, driver: &Driver, step: &Step, output: &Path) -> Result<bool> {
    match fs::remove_file(output) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            return Err(error).with_context(|| format!("cannot replace {}", output.display()));
        }
        _ => {}
    }
    let mut archiver = driver.toolchain.zig.tool("ar");
    archiver.arg("qcsL").arg(output).args(inputs::files(step));
    let ended = session.run(&mut archiver)?;
    session.say(ended.messages);
    Ok(ended.succeeded)
}
