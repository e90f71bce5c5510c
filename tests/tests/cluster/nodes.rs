//! Starts the nodes of a job by hand, with `--listen` and `--join`.

use std::{ffi::OsString, path::PathBuf, process::Command};

use wasmpi_tests::{Execute, Finished, Running, guest, mpiexec_in, tool, wasmpi};

pub(crate) const TOKEN: &str = "a secret of the tests";

/// The end of a command line: a program and its arguments.
pub(crate) type Program = Vec<OsString>;

/// A guest of `tests/guests` and its arguments, such as `runtime/failures.c aborts 7`.
pub(crate) fn program(line: &str) -> Program {
    let mut words = line.split(' ');
    let path: PathBuf = guest(words.next().unwrap());
    [path.into()]
        .into_iter()
        .chain(words.map(Into::into))
        .collect()
}

pub(crate) fn scene(line: &str) -> Program {
    program(&format!("cluster/scenes.c {line}"))
}

/// Adds `run -n RANKS` and `options`, split at spaces, to a command that ends with the binary.
pub(crate) fn node_of(mut command: Command, ranks: usize, options: &str) -> Command {
    command
        .args(["run", "-n", &ranks.to_string()])
        .args(options.split_whitespace());
    command.env("WASMPI_TOKEN", TOKEN);
    command
}

pub(crate) fn node(ranks: usize, options: &str) -> Command {
    node_of(wasmpi(), ranks, options)
}

/// A node for each count of ranks, all with the same options.
pub(crate) fn nodes(ranks: &[usize], options: &str) -> Vec<Command> {
    ranks.iter().map(|&ranks| node(ranks, options)).collect()
}

pub(crate) fn mpiexec() -> Command {
    mpiexec_in(&tool("mpich"))
}

/// The word that follows `marker` in what a listening node has printed.
pub(crate) fn printed(first: &mut Running, marker: &str) -> String {
    let advice = first.wait_for_output(" ...\n");
    let rest = advice.split_once(marker).unwrap().1;
    rest.split(' ').next().unwrap().to_owned()
}

/// Starts the first `nodes` of a job of `count`, which meet at `host`. They are called n0, n1 and so on.
pub(crate) fn start_at(
    host: &str,
    count: usize,
    nodes: Vec<Command>,
    program: &Program,
) -> Vec<Running> {
    let mut meeting = format!("--listen {host}:0 --nodes {count}");
    let start = |(index, mut node): (usize, Command)| {
        node.args(meeting.split(' '))
            .args(["--node-name", &format!("n{index}")]);
        let mut running = node
            .args(program)
            .start_with_input(format!("input of n{index}\n").as_bytes());
        if index == 0 {
            meeting = format!("--join {}", printed(&mut running, "--join "));
        }
        running
    };
    nodes.into_iter().enumerate().map(start).collect()
}

pub(crate) fn start(nodes: Vec<Command>, program: &Program) -> Vec<Running> {
    start_at("127.0.0.1", nodes.len(), nodes, program)
}

/// Waits for all nodes, each of which must exit with `status`.
#[track_caller]
pub(crate) fn finish(nodes: Vec<Running>, status: i32) -> Vec<Finished> {
    let finished: Vec<_> = nodes.into_iter().map(Running::finish).collect();
    for node in &finished {
        node.assert_status(status);
    }
    finished
}

/// Waits for all nodes, each of which must exit with `status` and say `text`.
#[track_caller]
pub(crate) fn fail(nodes: Vec<Running>, status: i32, text: &str) {
    for node in finish(nodes, status) {
        node.assert_stderr_has(text);
    }
}

/// What all nodes printed, sorted.
pub(crate) fn lines(nodes: &[Finished]) -> Vec<&str> {
    let mut lines: Vec<_> = nodes.iter().flat_map(Finished::sorted_lines).collect();
    lines.sort_unstable();
    lines
}

/// Waits until the `chatter` scene runs on every node.
pub(crate) fn running(mut nodes: Vec<Running>) -> Vec<Running> {
    for node in &mut nodes {
        node.wait_for_output("running");
    }
    nodes
}
