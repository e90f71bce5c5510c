//! Translates the command line of Open MPI's `mpirun` or MPICH's `mpiexec` into `wasmpi run`.

use std::{env, ffi::OsString};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use crate::{platform, run};

/// Options of `wasmpi run` for every job, so that an existing script can be given files.
const OPTIONS_VARIABLE: &str = "WASMPI_MPIRUN_OPTIONS";
const ONE_MACHINE: &str = "it starts no process on another machine\n\
                           help: start `wasmpi run` on each node with srun or MPICH's mpiexec";

/// The words after `wasmpi` that mean the same as `mpirun WORDS`.
pub(crate) fn translate(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut translated = vec![OsString::from("run")];
    let standing = env::var(OPTIONS_VARIABLE).unwrap_or_default();
    let standing = shlex::split(&standing)
        .with_context(|| format!("{OPTIONS_VARIABLE} has an unclosed quote"))?;
    translated.extend(standing.into_iter().map(OsString::from));

    let own_options = own_options();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next_if(|word| word.as_encoded_bytes().starts_with(b"-")) {
        let flag = word.to_string_lossy().into_owned();
        let (name, mut attached) = match flag.split_once('=') {
            Some((name, value)) => (name, Some(OsString::from(value))),
            None => (flag.as_str(), None),
        };
        let mut value = || {
            (attached.take().or_else(|| words.next()))
                .with_context(|| format!("{name} needs a value"))
        };
        // Both launchers take one dash or two.
        match name.trim_start_matches('-') {
            "" => break,
            "n" | "np" | "c" => translated.extend(["-n".into(), value()?]),
            _ if is_attached_rank_count(name) => translated.push(word),
            "x" => translated.extend(["--env".into(), value()?]),
            "genv" | "env" if name != "--env" => {
                let mut setting = value()?;
                if !setting.as_encoded_bytes().contains(&b'=') {
                    setting.extend(["=".into(), value()?]);
                }
                translated.extend(["--env".into(), setting]);
            }
            "genvlist" | "envlist" => {
                let names = value()?.to_string_lossy().into_owned();
                translated.extend(names.split(',').map(|name| format!("--env={name}").into()));
            }
            "l" | "prepend-rank" | "tag-output" => translated.push("--tag-output".into()),
            "timeout" => {
                let seconds = value()?;
                translated.push(format!("--time-limit={}s", seconds.display()).into());
            }
            "wd" | "wdir" => {
                let folder = value()?;
                env::set_current_dir(&folder)
                    .with_context(|| format!("{name} {}", folder.display()))?;
            }
            "H" | "host" | "hosts" => require_local(name, &value()?.to_string_lossy())?,
            "hostfile" | "machinefile" | "f" | "ppn" | "N" | "npernode" => {
                bail!("wasmpi cannot honour {name}: {ONE_MACHINE}")
            }
            "mca" | "gmca" => bail!(
                "wasmpi cannot honour {name}: it has none of Open MPI's components\n\
                 help: leave it out"
            ),
            "bind-to" | "map-by" => require_no_placement(name, &value()?.to_string_lossy())?,
            // Any number of ranks runs on any number of cores, for any user.
            "oversubscribe" | "allow-run-as-root" | "use-hwthread-cpus" | "genvnone" | "q"
            | "quiet" => {}
            "V" | "version" => return Ok(vec!["--version".into()]),
            "h" | "help" => return Ok(vec!["run".into(), "--help".into()]),
            _ => match takes_value(&own_options, name) {
                Some(true) => translated.extend([name.into(), value()?]),
                Some(false) => translated.push(word),
                None => bail!(
                    "wasmpi cannot honour {name}\nhelp: `wasmpi run --help` lists what it can do"
                ),
            },
        }
    }
    translated.extend(words);
    Ok(translated)
}

/// Turns `-np` into `-n` among the options before the program, where clap would read it as `-n p`.
pub(crate) fn respell_rank_count(words: &mut [OsString]) {
    let is_np = |word: &OsString| word == "-np" || word == "--np";
    if !words.iter().any(is_np) {
        return;
    }
    let own_options = own_options();
    let mut words = words.iter_mut();
    while let Some(word) = words.next() {
        if is_np(word) {
            *word = "-n".into();
        }
        let flag = word.to_string_lossy();
        if !flag.starts_with('-') {
            break;
        }
        if takes_value(&own_options, &flag) == Some(true) {
            words.next();
        }
    }
}

/// Whether `flag` is like `-n4`.
fn is_attached_rank_count(flag: &str) -> bool {
    let count = flag.strip_prefix("-n");
    count.is_some_and(|count| count.parse::<u32>().is_ok())
}

fn own_options() -> clap::Command {
    run::Options::augment_args(clap::Command::new("run"))
}

/// Whether the option `flag` takes a value, if there is such an option.
fn takes_value(command: &clap::Command, flag: &str) -> Option<bool> {
    let mut options = command.get_arguments();
    let option = options.find(|option| {
        let long = option.get_long().map(|long| format!("--{long}"));
        let short = option.get_short().map(|short| format!("-{short}"));
        long.into_iter().chain(short).any(|name| name == flag)
    })?;
    Some(option.get_action().takes_values())
}

fn require_local(flag: &str, hosts: &str) -> Result<()> {
    let names = ["localhost", "127.0.0.1", &platform::host_name()];
    let is_local = |host: &str| {
        host.split(':')
            .next()
            .is_some_and(|name| names.contains(&name))
    };
    ensure!(
        hosts.split(',').all(is_local),
        "wasmpi cannot honour {flag} {hosts}: {ONE_MACHINE}"
    );
    Ok(())
}

fn require_no_placement(flag: &str, policy: &str) -> Result<()> {
    let asks_nothing = |part: &str| {
        matches!(
            &*part.to_lowercase(),
            "" | "none" | "slot" | "node" | "oversubscribe"
        )
    };
    ensure!(
        policy.split(':').all(asks_nothing),
        "wasmpi cannot honour {flag} {policy}: it moves ranks between cores as they need them"
    );
    Ok(())
}
