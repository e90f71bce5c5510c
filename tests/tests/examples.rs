//! Every C example checks its own result, and passes at any rank count.

use std::fs;

use wasmpi_tests::{example, root, run};

#[test]
fn every_c_example_passes_its_own_check() {
    let entries = fs::read_dir(root().join("examples")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = names.filter(|name| name.ends_with(".c")).collect();
    assert!(names.contains(&"hello.c".to_owned()), "found {names:?}");
    for name in names {
        let program = example(&name);
        for ranks in [1, 2, 3, 8] {
            let finished = run(ranks, &program).finish();
            assert!(!finished.assert_ok().stdout.is_empty(), "{finished}");
        }
    }
}

#[test]
fn every_rank_says_hello() {
    let finished = run(3, example("hello.c")).finish();
    let expected = [0, 1, 2].map(|rank| format!("Hello from rank {rank} of 3"));
    assert_eq!(finished.assert_ok().sorted_lines(), expected);
}

#[test]
fn the_answers_hold_on_many_ranks() {
    for (name, answer) in [
        ("ring.c", "The token came back as 4950: correct\n"),
        ("pi.c", "pi is about 3.1415926536: correct\n"),
        (
            "stencil.c",
            "On 10 x 10 tiles the wave faded to 0.984696: correct\n",
        ),
        (
            "master_worker.c",
            "There are 78498 primes below 1000000: correct\n",
        ),
    ] {
        run(100, example(name))
            .finish()
            .assert_ok()
            .assert_stdout(answer);
    }
}

#[test]
fn sessions_lists_a_process_set_from_the_command_line() {
    run(4, example("sessions.c"))
        .options(["--pset", "app://ocean=0-1"])
        .finish()
        .assert_ok()
        .assert_stdout_has("app://ocean has size 2\n")
        .assert_stdout_has("4 of 4 ranks answered: correct\n");
}

#[test]
fn pi_refuses_a_bad_number_of_strips() {
    run(2, example("pi.c"))
        .arg("none")
        .finish()
        .assert_status(2)
        .assert_stderr_has("at least 1, not 'none'");
}
