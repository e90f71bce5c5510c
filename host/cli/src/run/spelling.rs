//! The ways in which people write a job's options, ahead of clap.

use std::{
    ffi::{OsStr, OsString},
    sync::LazyLock,
};

use clap::Args;

use super::Options;

/// If `word` gives a number of ranks, the number that is attached to it, as in `-np4` or `-n=4`.
pub(crate) fn rank_flag(word: &OsStr) -> Option<Option<&str>> {
    let names = ["--np", "-np", "--ranks", "--n", "-n"];
    let word = word.to_str()?;
    match names.iter().find_map(|name| word.strip_prefix(name))? {
        "" => Some(None),
        rest if rest.starts_with(|first: char| first.is_ascii_digit()) => Some(Some(rest)),
        rest => rest.strip_prefix('=').map(Some),
    }
}

/// Turns `-np` into `-n` among the options before the program, where clap would read it as `-n p`.
pub(crate) fn respell_rank_count(words: &mut [OsString]) {
    /// They have the options of every other job too.
    static SIMULATE: LazyLock<clap::Command> =
        LazyLock::new(|| crate::simulate::Options::augment_args(clap::Command::new("simulate")));
    static DEBUG: LazyLock<clap::Command> =
        LazyLock::new(|| crate::debug::Options::augment_args(clap::Command::new("debug")));
    let mut words = words.iter_mut();
    while let Some(word) = words.next() {
        let has_next = match rank_flag(word) {
            Some(attached) => {
                let has_next = attached.is_none();
                *word = attached.map_or("-n".into(), |count| format!("-n={count}").into());
                has_next
            }
            None if word == "--" || !word.as_encoded_bytes().starts_with(b"-") => return,
            None => [&SIMULATE, &DEBUG]
                .into_iter()
                .find_map(|command| find_takes_value(command, &word.to_string_lossy()))
                .unwrap_or(false),
        };
        if has_next {
            words.next();
        }
    }
}

/// Whether the long option `flag` of `wasmpi run` takes a value, if there is such an option.
pub(crate) fn takes_value(flag: &str) -> Option<bool> {
    static RUN: LazyLock<clap::Command> =
        LazyLock::new(|| Options::augment_args(clap::Command::new("run")));
    find_takes_value(&RUN, flag)
}

fn find_takes_value(command: &clap::Command, flag: &str) -> Option<bool> {
    let name = flag.strip_prefix("--")?;
    let option = command
        .get_arguments()
        .find(|option| option.get_long() == Some(name))?;
    Some(option.get_action().takes_values())
}
