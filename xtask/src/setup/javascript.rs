//! Node.js, with the tools that check and test the timeline's page.

use std::{env, os::unix::fs::symlink, path::Path, process::Command};

use anyhow::Result;

use super::{conda, tool};
use crate::shell::{self, Run};

const PACKAGES: &[&str] = &[
    "@biomejs/biome@2.6.12",
    "playwright-core@1.66.1",
    "typescript@7.1.2",
];

/// A command for one of the packages' programs, or for `node`.
pub(crate) fn javascript(program: &str) -> Result<Command> {
    let node = conda("node", &["nodejs=22"])?.join("bin");
    let packages = tool("javascript", &PACKAGES.join(" "), |folder| {
        let mut npm = first_on_path(&node, "npm")?;
        npm.args(["install", "--no-audit", "--no-fund", "--prefix"]);
        npm.arg(folder).args(PACKAGES).run()?;
        Ok(symlink(
            node.join("node"),
            folder.join("node_modules/.bin/node"),
        )?)
    })?;
    first_on_path(&packages.join("node_modules/.bin"), program)
}

/// These programs are scripts that look for `node` on the `PATH`.
fn first_on_path(folder: &Path, program: &str) -> Result<Command> {
    let usual = env::var_os("PATH").unwrap_or_default();
    let folders = [folder.to_owned()]
        .into_iter()
        .chain(env::split_paths(&usual));
    let mut command = shell::command(folder.join(program));
    command.env("PATH", env::join_paths(folders)?);
    Ok(command)
}
