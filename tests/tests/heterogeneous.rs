//! Jobs whose ranks differ in representation. `cargo xtask test --big-endian` also runs these on s390x.

use std::process::Command;

use wasmpi_tests::{Execute, Job, binary, example, guest, run, tool};

/// The `--machine` values of a job of five ranks, and the mask of its ranks with big-endian buffers.
const WORLDS: [(&[&str], u32); 6] = [
    (&[], 0),
    (&[], 0b11111),
    (&[], 0b01010),
    (&["1,3=s390x"], 0),
    (&["0=mips", "1=x86_64", "2=s390x", "3=aarch64"], 0),
    (&["1=x86_64", "3-4=mips"], 0b00101),
];

fn job(ranks: usize, name: &str, machines: &[&str], big_ranks: u32) -> Job {
    let options = machines.iter().flat_map(|machine| ["--machine", machine]);
    run(ranks, guest(&format!("heterogeneous/{name}.c")))
        .options(options)
        .arg(big_ranks.to_string())
}

fn passes_in_every_world(name: &str) {
    for (machines, big_ranks) in WORLDS {
        let finished = job(5, name, machines, big_ranks).finish();
        finished.assert_ok().assert_stdout("done\n");
    }
    for (machines, big_ranks) in [WORLDS[0], WORLDS[5]] {
        passes_across_two_nodes(name, machines, big_ranks);
    }
}

/// Runs two ranks on the host under test and three on a native one, so that under emulation the
/// nodes themselves differ in byte order.
fn passes_across_two_nodes(name: &str, machines: &[&str], big_ranks: u32) {
    let [tested, native] = [2, 3].map(|ranks| job(ranks, name, machines, big_ranks).into_command());
    let native_words = native.get_args().skip_while(|word| *word != "run");
    let mut mpiexec = Command::new(tool("mpich").join("bin/mpiexec"));
    mpiexec.args(["-launcher", "fork", "-localhost", "127.0.0.1"]);
    mpiexec
        .args(["-n", "1"])
        .arg(tested.get_program())
        .args(tested.get_args());
    mpiexec
        .args([":", "-n", "1"])
        .arg(binary())
        .args(native_words);
    mpiexec.finish().assert_ok().assert_stdout("done\n");
}

#[test]
fn messages() {
    passes_in_every_world("messages");
}

#[test]
fn collectives() {
    passes_in_every_world("collectives");
}

#[test]
fn reductions() {
    passes_in_every_world("reductions");
}

/// Senders work on long data for their receivers only when every rank has a worker.
#[test]
fn long_data_between_ranks_with_a_worker_each() {
    let pairs = [(&[][..], 0), (&[], 0b10), (&["0=mips", "1=x86_64"], 0)];
    let jobs = (pairs.map(|world| (2, world)).into_iter()).chain(WORLDS.map(|world| (5, world)));
    for (ranks, (machines, big_ranks)) in jobs {
        let finished = job(ranks, "long_data", machines, big_ranks)
            .options(["--workers", &ranks.to_string()])
            .finish();
        finished.assert_ok().assert_stdout("done\n");
    }
}

#[test]
fn packing() {
    passes_in_every_world("packing");
}

#[test]
fn extensions() {
    passes_in_every_world("extensions");
}

#[test]
fn windows() {
    passes_in_every_world("windows");
}

#[test]
fn every_kind_of_communicator_answers_the_query() {
    let cases: [(&[&str], u32, &str); 7] = [
        (&[], 0, "wwww"),
        (&[], 0b1111, "bbbb"),
        (&[], 0b1010, "wbwb"),
        (&["0-3=s390x"], 0, "ssss"),
        (&["0=wasm32", "2-3=mips"], 0, "wwmm"),
        (&["3=aarch64"], 0, "wwwa"),
        (&["0=x86_64", "1=s390x", "2=mips"], 0b1000, "xsmb"),
    ];
    let representation = |letter| match letter {
        'w' => "little 4 binary128\n",
        'b' => "big 4 binary128\n",
        'x' => "little 8 x87\n",
        'a' => "little 8 binary128\n",
        's' => "big 8 binary128\n",
        _ => "big 4 binary64\n",
    };
    for (machines, big_ranks, letters) in cases {
        let expected: String = letters.chars().map(representation).collect();
        let finished = job(4, "query", machines, big_ranks).arg(letters).finish();
        finished.assert_ok().assert_stdout(&(expected + "done\n"));
    }
}

#[test]
fn the_example_gets_nonsense_as_bytes_and_the_truth_as_a_datatype() {
    run(2, example("heterogeneous.c"))
        .finish()
        .assert_ok()
        .assert_stdout(
            "As bytes:       station 1792, 3448439040 Pa\n\
         As a datatype:  station 7, 101325 Pa\n\
         The reading: correct\n",
        );
}

#[test]
fn only_traffic_between_unlike_ranks_is_converted() {
    for (machines, converted) in [
        (&["1=s390x"][..], 8000),
        (&["0,2=s390x"], 8000),
        (&["0-2=s390x"], 0),
        (&[], 0),
    ] {
        let finished = job(3, "traffic", machines, 0).report().finish();
        assert_eq!(
            finished.assert_ok().report["stats"]["converted_bytes"],
            converted,
            "{finished}"
        );
    }
}

#[test]
fn a_uniform_subset_of_a_mixed_world_has_a_row_without_conversions() {
    let job = job(3, "traffic", &["0,2=s390x"], 0).options(["--stats"]);
    let finished = job.report().finish();
    let rows = finished.assert_ok().report["stats"]["communicators"].as_array();
    let row = |name: &str| {
        rows.unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .unwrap()
    };
    let (world, even) = (row("MPI_COMM_WORLD"), row("even"));
    assert!(
        world["heterogeneous"] == true && world["converted_bytes"] == 8000,
        "{world}"
    );
    assert!(
        even["heterogeneous"] == false && even["converted_bytes"] == 0,
        "{even}"
    );
    assert!(even["messages"] == 1 && even["bytes"] == 8000, "{even}");
    finished
        .assert_stderr_has("MPI_COMM_WORLD (heterogeneous)")
        .assert_stderr_has("even ");
}

#[test]
fn bad_machines_are_refused_before_launch() {
    let refusal = |machine| job(2, "packing", &[machine], 0).finish();
    let unknown = refusal("0=vax");
    unknown.assert_status(125).assert_stderr_has("vax");
    for choice in ["wasm32", "x86_64", "aarch64", "s390x", "mips"] {
        unknown.assert_stderr_has(choice);
    }
    refusal("1-2=mips")
        .assert_status(125)
        .assert_stderr_has("rank 2");
}

#[test]
fn big_endian_buffers_are_refused_on_an_emulated_machine() {
    let finished = job(2, "packing", &["1=s390x"], 0b10).finish();
    finished
        .assert_status(122)
        .assert_stderr_has("byte_order")
        .assert_stderr_has("--machine");
}
