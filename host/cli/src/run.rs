//! `wasmpi run` and `wasmpi check`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub(crate) struct Options {}

pub(crate) fn main(_options: Options, _check: bool) -> ExitCode {
    ExitCode::FAILURE
}
