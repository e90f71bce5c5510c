//! Starting a job by hand.

use std::{io::Write, net::TcpStream};

use wasmpi_tests::Execute;

use crate::nodes::*;

#[test]
fn ranks_are_numbered_node_by_node() {
    let finished = finish(start(nodes(&[2, 1, 3], ""), &scene("identify")), 0);
    let places = [0, 0, 1, 2, 2, 2].into_iter().enumerate();
    let expected: Vec<_> = places
        .map(|(rank, node)| format!("rank {rank} of 6 on n{node}"))
        .collect();
    assert_eq!(lines(&finished), expected);
}

#[test]
fn input_reaches_rank_0_and_output_stays_on_its_node() {
    let finished = finish(start(nodes(&[2, 2], ""), &scene("echo")), 0);
    finished[0].assert_stdout("");
    finished[1].assert_stdout("input of n0\n");
}

#[test]
fn only_a_node_with_the_token_that_was_made_gets_in() {
    let program = scene("identify");
    let mut first = node(1, "--listen 127.0.0.1:0 --nodes 2")
        .env_remove("WASMPI_TOKEN")
        .args(&program)
        .start();
    let (token, address) = (
        printed(&mut first, "WASMPI_TOKEN="),
        printed(&mut first, "--join "),
    );
    let join = |token: &str| {
        node(1, &format!("--join {address}"))
            .env("WASMPI_TOKEN", token)
            .args(&program)
            .finish()
    };

    let _idle = TcpStream::connect(&address).unwrap();
    let mut stranger = TcpStream::connect(&address).unwrap();
    stranger.write_all(&[0xff; 1000]).unwrap();
    first.wait_for_output("it does not speak wasmpi's protocol");
    join(" ")
        .assert_status(125)
        .assert_stderr_has("--join needs the job's secret in WASMPI_TOKEN");
    join("a guess")
        .assert_status(125)
        .assert_stderr_has("the two nodes have different tokens");

    join(&token).assert_ok().assert_stdout_has("rank 1 of 2");
    first.finish().assert_ok().assert_stdout_has("rank 0 of 2");
}

#[test]
fn nodes_must_agree_on_what_concerns_the_whole_job() {
    for (options, complaint) in [
        (
            "--machine 1=s390x",
            "--machine: node 0 (n0) has none, node 1 (n1) has s390x for 1",
        ),
        (
            "--pset app://a=0-1",
            "--pset: node 0 (n0) has none, node 1 (n1) has app://a for 0-1",
        ),
        (
            "--node-timeout 5s",
            "--node-timeout: node 0 (n0) has 20s, node 1 (n1) has 5s",
        ),
    ] {
        let nodes = start(vec![node(1, ""), node(1, options)], &scene("identify"));
        fail(
            nodes,
            125,
            &format!("error: nodes disagree about {complaint}"),
        );
    }
}

#[test]
fn options_that_cannot_work_say_why() {
    for (options, complaint) in [
        (
            "--nodes 2",
            "--nodes 2 needs --listen, or a launcher that starts 2 processes",
        ),
        ("--listen nowhere --nodes 2", "cannot listen at nowhere"),
        (
            "--listen 127.0.0.1:0 --nodes 2 --seed 1",
            "--seed fixes the schedule of one node",
        ),
        (
            "--listen 127.0.0.1:0 --nodes 2 --transport mpi",
            "needs the site's launcher",
        ),
        ("--join 127.0.0.1", "cannot look up 127.0.0.1"),
        (
            "--transport mpi --mpi-library /missing.so",
            "MPI library cannot be loaded: /missing.so",
        ),
        (
            "--transport mpi --mpi-library libm.so.6",
            "is not one with the MPI 5 standard ABI",
        ),
    ] {
        node(1, options)
            .args(scene("identify"))
            .finish()
            .assert_status(125)
            .assert_stderr_has(complaint);
    }
}
