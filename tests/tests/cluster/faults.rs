//! Nodes that are killed, frozen or absent, and nodes that are only slow.

use std::{thread, time::Duration};

use rustix::process::Signal;

use crate::nodes::*;

#[test]
fn a_killed_node_is_named_by_all_the_others() {
    for (victim, options) in [(0, "--plaintext"), (1, "")] {
        // Without the end of its connections to go by, this job would outlast the test.
        let options = format!("--node-timeout 1h {options}");
        let mut nodes = running(start(nodes(&[1, 1, 1, 1], &options), &scene("chatter")));
        nodes.remove(victim).signal(Signal::KILL);
        fail(
            nodes,
            125,
            &format!("error: lost node {victim} (n{victim}, rank {victim}): its connection ended"),
        );
    }
}

#[test]
fn a_frozen_node_is_named_by_all_the_others_and_ends_when_it_thaws() {
    let mut nodes = running(start(
        nodes(&[1, 2, 1], "--node-timeout 2s"),
        &scene("chatter"),
    ));
    let frozen = nodes.remove(1);
    frozen.signal(Signal::STOP);
    fail(
        nodes,
        125,
        "error: lost node 1 (n1, ranks 1 and 2): nothing was heard from it for 2s",
    );
    frozen.signal(Signal::CONT);
    frozen.finish().assert_status(125);
}

#[test]
fn a_node_that_never_arrives_ends_the_job() {
    let nodes = start_at(
        "127.0.0.1",
        3,
        nodes(&[1, 1], "--start-timeout 3s"),
        &scene("identify"),
    );
    fail(
        nodes,
        125,
        "error: only 2 of 3 nodes (n0, n1) arrived within 3s",
    );
}

#[test]
fn a_node_that_only_computes_is_not_taken_for_dead_or_deadlocked() {
    finish(
        start(nodes(&[2, 1], "--node-timeout 1s"), &scene("compute 3")),
        0,
    );
}

#[test]
fn a_job_that_is_suspended_as_a_whole_can_resume() {
    let nodes = running(start(
        nodes(&[1, 1], "--node-timeout 1s"),
        &scene("chatter"),
    ));
    for (signal, seconds) in [(Signal::STOP, 2), (Signal::CONT, 1)] {
        nodes.iter().for_each(|node| node.signal(signal));
        thread::sleep(Duration::from_secs(seconds));
    }
    nodes[1].signal(Signal::TERM);
    for node in finish(nodes, 128 + 15) {
        node.assert_stderr_has("error: the job was ended by signal 15");
        node.assert_stderr_has("this happened on node 1 (n1, rank 1)");
    }
}
