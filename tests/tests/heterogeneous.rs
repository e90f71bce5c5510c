//! Jobs whose ranks differ in representation. `cargo xtask test --emulated s390x` also runs these on s390x.

use std::{ffi::OsStr, iter::once, ops::Range, process::Command};

use wasmpi_tests::{Execute, Job, binary, example, guest, narrow_guest, run, tool};

/// The `--machine` values of a job, the mask of its ranks with big-endian buffers, and the mask of
/// its 32-bit guests.
type World<'a> = (&'a [&'a str], u32, u32);

/// Of five ranks.
const WORLDS: [World; 9] = [
    (&[], 0, 0),
    (&[], 0b11111, 0),
    (&[], 0b01010, 0b11111),
    (&[], 0, 0b01001),
    (&[], 0, 0b10110),
    (&["1,3=s390x"], 0, 0),
    (&["0-4=s390x"], 0, 0b00011),
    (&["0=mips", "1=x86_64", "2=s390x", "3=aarch64"], 0, 0),
    (&["1=x86_64", "3-4=mips"], 0b00101, 0b01011),
];

/// The part of a job that runs `ranks`, each with `arguments` after the mask of big-endian ranks.
fn part(ranks: Range<usize>, name: &str, world: World, arguments: &[&str]) -> Job {
    let (machines, big_ranks, narrow_ranks) = world;
    let widths: Vec<_> = ranks.map(|rank| narrow_ranks >> rank & 1).collect();
    let mut programs = widths.chunk_by(u32::eq).map(|like| match like[0] {
        0 => (like.len(), guest(&format!("heterogeneous/{name}.c"))),
        _ => (
            like.len(),
            narrow_guest(&format!("tests/guests/heterogeneous/{name}.c")),
        ),
    });
    let with_arguments = |job: Job| job.arg(big_ranks.to_string()).args(arguments);
    let (count, program) = programs.next().unwrap();
    programs
        .fold(
            with_arguments(run(count, program)),
            |job, (count, program)| with_arguments(job.also(count, program)),
        )
        .options(machines.iter().flat_map(|machine| ["--machine", machine]))
}

fn job(ranks: usize, name: &str, world: World) -> Job {
    part(0..ranks, name, world, &[])
}

fn passes_in_every_world(name: &str) {
    for world in WORLDS {
        let finished = job(5, name, world).finish();
        finished.assert_ok().assert_stdout("done\n");
    }
    for world in [WORLDS[0], WORLDS[3], WORLDS[8]] {
        passes_across_two_nodes(name, world);
    }
}

/// Runs two ranks on the host under test and three on a native one, so that under emulation the
/// nodes themselves differ in byte order.
fn passes_across_two_nodes(name: &str, world: World) {
    let [tested, native] = [0..2, 2..5].map(|ranks| part(ranks, name, world, &[]).into_command());
    let native_words = native.get_args().skip_while(|word| *word != "run");
    let mut mpiexec = Command::new(tool("mpich").join("bin/mpiexec"));
    mpiexec.args(["-launcher", "fork", "-localhost", "127.0.0.1"]);
    // The launcher would take a node's `:` for its own.
    let node = |mpiexec: &mut Command, words: Vec<&OsStr>| {
        let words = words.into_iter().map(|word| word.to_str().unwrap());
        let line = format!("exec {}", shlex::try_join(words).unwrap());
        mpiexec.args(["-n", "1", "sh", "-c", &line]);
    };
    node(
        &mut mpiexec,
        once(tested.get_program())
            .chain(tested.get_args())
            .collect(),
    );
    mpiexec.arg(":");
    node(
        &mut mpiexec,
        once(binary().as_os_str()).chain(native_words).collect(),
    );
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
    let pairs = [
        (&[][..], 0, 0),
        (&[], 0b10, 0),
        (&[], 0, 0b10),
        (&["0=mips", "1=x86_64"], 0, 0),
    ];
    let jobs = (pairs.map(|world| (2, world)).into_iter()).chain(WORLDS.map(|world| (5, world)));
    for (ranks, world) in jobs {
        let finished = job(ranks, "long_data", world)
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
    let cases: [(World, &str); 10] = [
        ((&[], 0, 0), "wwww"),
        ((&[], 0b1111, 0), "bbbb"),
        ((&[], 0b1010, 0), "wbwb"),
        ((&[], 0, 0b0011), "nnww"),
        ((&["0-3=s390x"], 0, 0), "ssss"),
        ((&["0-3=s390x"], 0, 0b0100), "ssSs"),
        ((&["0=wasm64", "2-3=mips"], 0, 0), "wwmm"),
        ((&["3=aarch64"], 0, 0), "wwww"),
        ((&["3=aarch64"], 0, 0b1100), "wwnW"),
        ((&["0=x86_64", "1=s390x", "2=mips"], 0b1000, 0), "xsmb"),
    ];
    // A capital is a 32-bit guest that sends as the small letter does.
    let representation = |letter| match letter {
        'n' => "little 4 binary128\n",
        'w' | 'W' => "little 8 binary128\n",
        'x' => "little 8 x87\n",
        'b' | 's' | 'S' => "big 8 binary128\n",
        _ => "big 4 binary64\n",
    };
    for (world, letters) in cases {
        let expected: String = letters.chars().map(representation).collect();
        let finished = part(0..4, "query", world, &[letters]).finish();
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
fn the_example_converts_a_struct_between_guests_of_both_widths() {
    run(1, narrow_guest("examples/two_widths.c"))
        .also(1, example("two_widths.c"))
        .finish()
        .assert_ok()
        .assert_stdout(
            "Rank 0 has -1000 in a struct of 12 bytes\n\
             Rank 1 has -2000 in a struct of 24 bytes\n\
             The ranks are unlike: correct\n",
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
        let finished = job(3, "traffic", (machines, 0, 0)).report().finish();
        assert_eq!(
            finished.assert_ok().report["stats"]["converted_bytes"],
            converted,
            "{finished}"
        );
    }
}

#[test]
fn a_uniform_subset_of_a_mixed_world_has_a_row_without_conversions() {
    let job = job(3, "traffic", (&["0,2=s390x"], 0, 0)).options(["--stats"]);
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
    let refusal = |machine| job(2, "packing", (&[machine], 0, 0)).finish();
    let unknown = refusal("0=vax");
    unknown.assert_status(125).assert_stderr_has("vax");
    for choice in ["wasm32", "wasm64", "x86_64", "aarch64", "s390x", "mips"] {
        unknown.assert_stderr_has(choice);
    }
    refusal("1-2=mips")
        .assert_status(125)
        .assert_stderr_has("rank 2");
}

#[test]
fn big_endian_buffers_are_refused_on_an_emulated_machine() {
    let finished = job(2, "packing", (&["1=s390x"], 0b10, 0)).finish();
    finished
        .assert_status(122)
        .assert_stderr_has("byte_order")
        .assert_stderr_has("--machine");
}
