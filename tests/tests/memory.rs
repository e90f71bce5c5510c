//! The ends of a rank's memory, and the addresses and mappings that a node's ranks share.

use std::{fs, process::Command};

use wasmpi_tests::{Execute, Finished, Job, guest, run};

const SOURCE: &str = include_str!("../guests/runtime/memory.c");

fn scene(ranks: usize, name: &str) -> Job {
    run(ranks, guest("runtime/memory.c")).arg(name)
}

#[track_caller]
fn assert_names_line(finished: &Finished, mark: &str) {
    let mut lines = SOURCE.lines();
    let index = lines.position(|line| line.ends_with(&format!("// {mark}")));
    finished.assert_stderr_has(&format!("memory.c:{}\n", index.unwrap() + 1));
}

fn with_addresses(kibibytes: u64, job: Job) -> Finished {
    let job = job.into_command();
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        &format!(r#"ulimit -v {kibibytes} && exec "$@""#),
        "sh",
    ]);
    limited.arg(job.get_program()).args(job.get_args()).finish()
}

#[test]
fn any_access_through_a_null_pointer_traps_at_its_line() {
    for (name, address) in [
        ("load", 0),
        ("store", 16_777_215),
        ("copy_from", 0),
        ("copy_to", 0),
        ("copy_short", 8),
        ("fill", 16_777_215),
    ] {
        let finished = scene(2, name).finish();
        finished
            .assert_status(123)
            .assert_stderr_has(&format!("through a null pointer, at address {address}\n"));
        assert_names_line(&finished, name);
    }
    scene(1, "copy_nothing").finish().assert_ok();
}

#[test]
fn an_array_that_could_not_be_allocated_is_named_and_traps() {
    let finished = scene(1, "too_large").finish();
    finished.assert_stderr_has("note: an allocation failed: a rank has at most 4 GiB");
    finished.assert_stderr_has("null pointer, at address 8000000\n");
    assert_names_line(finished.assert_status(123), "too_large");
}

#[test]
fn the_closed_addresses_do_not_count_as_memory() {
    let limited = || scene(1, "allocate").options(["--memory-limit", "12M"]);
    limited().arg("2").finish().assert_ok();
    limited().arg("5").finish().assert_status(124);
}

#[test]
fn the_host_refuses_an_offset_from_a_null_pointer() {
    let finished = scene(1, "give_to_host").finish();
    assert_names_line(finished.assert_status(123), "give_to_host");
}

#[test]
fn an_overflowing_stack_is_not_taken_for_a_null_pointer() {
    let finished = scene(1, "recurse").finish();
    finished
        .assert_status(123)
        .assert_stderr_has("rank 0 trapped: its stack of 8 MiB");
}

#[test]
fn with_few_addresses_ranks_have_smaller_memories_that_are_still_checked() {
    const LIMIT: u64 = 16_000_000;
    let many = with_addresses(LIMIT, scene(100, "allocate").arg("20"));
    many.assert_ok().assert_stdout("100\n");
    let large = with_addresses(LIMIT, scene(8, "allocate").arg("1000"));
    large.assert_ok().assert_stdout("8\n");

    for (name, cause) in [("stray", "out-of-bounds"), ("load", "null pointer")] {
        let finished = with_addresses(LIMIT, scene(8, name));
        finished.assert_status(123).assert_stderr_has(cause);
        assert_names_line(&finished, name);
    }

    let greedy = with_addresses(LIMIT, scene(100, "allocate").arg("500"));
    greedy.assert_status(124).assert_stderr_has("ulimit -v");
    assert_names_line(&greedy, "allocate");
    with_addresses(LIMIT, scene(1000, "allocate").arg("1"))
        .assert_status(125)
        .assert_stderr_has("raise `ulimit -v`");
}

/// The check before a job starts counts on this.
#[test]
fn a_rank_takes_four_mappings() {
    let mappings = |ranks| {
        let mut running = scene(ranks, "linger").into_command().start();
        running.wait_for_output("all started");
        let listing = fs::read_to_string(format!("/proc/{}/maps", running.id()));
        listing.unwrap().lines().count()
    };
    let for_each = (mappings(2300) - mappings(300)) as f64 / 2000.0;
    assert_eq!(for_each.round(), 4.0, "{for_each}");
}
