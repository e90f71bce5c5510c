//! The last step of a compile: the linker, on arguments that were written for a native one.

mod inputs;

use std::{fs, io, path::Path};

use anyhow::{Context, Result, bail};

use super::{Driver, arguments::Arguments, missing, session::Session, steps::Step};

/// Returns whether the linker succeeded.
pub(super) fn run(
    session: &mut Session,
    driver: &Driver,
    arguments: &Arguments,
    planned: Step,
) -> Result<bool> {
    let step = inputs::translate(planned)?;
    let output = Path::new(&step.0[step.value_of("-o")?]);
    if arguments.makes_library {
        return archive(session, driver, &step, output);
    }
    let ended = session.run(&mut step.command())?;
    session.say(&ended.messages);
    if !ended.succeeded {
        session.say(missing::features(&ended.messages));
        return Ok(false);
    }
    if !inputs::only_asks(&step) && output.is_file() {
        validate(output)?;
    }
    Ok(true)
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

/// Removes a program that no host would load, so that `make` does not take it for done.
fn validate(program: &Path) -> Result<()> {
    if let Err(error) = wasmparser::validate(&fs::read(program)?) {
        fs::remove_file(program)?;
        bail!(
            "the linker made invalid WebAssembly for {}: {error}\n\
             help: look for a function that is declared with different types in two files",
            program.display()
        );
    }
    Ok(())
}
