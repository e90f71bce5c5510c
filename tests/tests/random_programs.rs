//! Whole random programs against a model. The last line of a failed job's output is its seed, and
//! `wasmpi run -n RANKS tests/guests/random/programs.c SEED 1` runs that program again.

use wasmpi_tests::{Job, guest, run, simulate};

fn programs(ranks: usize, first_seed: u32, count: u32) -> Job {
    run(ranks, guest("random/programs.c")).args([first_seed, count].map(|n| n.to_string()))
}

#[test]
fn random_programs_agree_with_their_model_on_one_node() {
    for (ranks, first_seed, count) in [(2, 0, 300), (3, 1000, 100), (11, 2000, 30)] {
        let finished = programs(ranks, first_seed, count).finish();
        finished.assert_ok().assert_stdout_has("passed\n");
    }
}

#[test]
fn random_programs_agree_with_their_model_on_several_nodes() {
    for (ranks, nodes, first_seed) in [(4, 2, 3000), (7, 3, 4000)] {
        let finished = programs(ranks, first_seed, 15).on_nodes(nodes).finish();
        finished.assert_ok().assert_stdout_has("passed\n");
    }
}

#[test]
fn random_programs_agree_with_their_model_on_simulated_clusters() {
    for (ranks, cluster, first_seed) in [
        (5, "--speed 1=1/3", "5000"),
        (9, "--platform wan --cores 2", "6000"),
    ] {
        let job = simulate(ranks, guest("random/programs.c")).options(cluster.split(' '));
        let finished = job.args([first_seed, "15"]).finish();
        finished.assert_ok().assert_stdout_has("passed\n");
    }
}
