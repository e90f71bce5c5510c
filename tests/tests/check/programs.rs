//! Whole programs under the checker: the examples, source files, and guests that would flood it.

use std::fs;

use wasmpi_tests::{Project, check, compiled, guest, guest_from_source, root, run};

use crate::kinds;

#[test]
fn every_c_example_is_clean() {
    let paths = fs::read_dir(root().join("examples"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let sources: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "c"))
        .collect();
    assert!(!sources.is_empty());
    for source in sources {
        let program = compiled(&source, &["--check"]);
        for ranks in [1, 2, 5] {
            // This one shows what happens to raw bytes.
            let warns = source.ends_with("heterogeneous.c") && ranks > 1;
            let finished = check(ranks, &program).finish();
            assert_eq!(
                kinds(finished.assert_ok()),
                Vec::from_iter(warns.then_some("untyped-bytes")),
                "{finished}"
            );
        }
    }
}

#[test]
fn ranks_that_say_the_same_share_a_row() {
    let finished = check(64, guest("check/collectives.c"))
        .arg("other_call")
        .finish();
    finished
        .assert_outcome("findings")
        .assert_stderr_has("ranks 1-63  MPI_Barrier, MPI_COMM_WORLD");
    assert_eq!(finished.stderr.lines().count(), 4, "{finished}");
    assert_eq!(
        finished.finding("collective-mismatch")["ranks"]
            .as_array()
            .unwrap()
            .len(),
        64
    );
}

#[test]
fn a_plain_run_checks_nothing() {
    let program = guest("check/messages.c");
    run(2, &program)
        .arg("int_as_float")
        .finish()
        .assert_ok()
        .assert_no_stderr();
    let finished = run(2, &program).options(["--explore", "2"]).finish();
    finished
        .assert_status(125)
        .assert_stderr_has("go with `wasmpi check`");
}

#[test]
fn raw_bytes_are_reported_only_between_unlike_ranks() {
    let program = guest_from_source(
        "bytes.c",
        "#include <mpi.h>
        int main(void) {
            int rank, value = 0;
            MPI_Init(0, 0);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            if (rank == 0) MPI_Send(&value, 4, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            if (rank == 1) MPI_Recv(&value, 4, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            return MPI_Finalize();
        }",
    );
    let with = |machine| check(3, &program).options(["--machine", machine]).finish();
    let unlike = with("1=s390x");
    assert_eq!(
        unlike.assert_ok().finding("untyped-bytes")["locations"][0]["line"],
        6
    );
    with("2=s390x").assert_ok().assert_no_stderr();
}

#[test]
fn a_cxx_source_file_describes_its_buffers() {
    let project = Project::with(&[(
        "short.cpp",
        "#include <mpi.h>
        template <class T> void share(T *value) { ::MPI_Bcast(value, 1, MPI_INT, 0, MPI_COMM_WORLD); }
        int main() {
            MPI_Init(nullptr, nullptr);
            int fits = 0;
            float wrong = 0;
            share(&fits);
            share(&wrong);
            MPI_Bcast(nullptr, 0, MPI_INT, 0, MPI_COMM_WORLD);
            return MPI_Finalize();
        }",
    )]);
    let finished = check(2, project.path("short.cpp")).finish();
    assert_eq!(
        kinds(finished.assert_stderr_has("holds `float`")),
        ["buffer-type"]
    );
}

#[test]
fn a_profiling_layer_is_checked_without_the_types_of_its_buffers() {
    let project = Project::with(&[(
        "layer.c",
        "#include <mpi.h>
        int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
            return PMPI_Send(data, count, type, to, tag, comm);
        }
        int main(void) {
            MPI_Init(0, 0);
            MPI_Send(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
            return MPI_Finalize();
        }",
    )]);
    let finished = check(1, project.path("layer.c")).finish();
    assert_eq!(
        kinds(finished.assert_stderr_has("unchecked: the C types of buffers")),
        ["lost-message"]
    );
}

#[test]
fn what_is_past_the_checkers_bounds_is_named() {
    let program = guest_from_source(
        "flood.c",
        "#include <mpi.h>
        enum { MANY = 20000 };
        static int in[MANY], out;
        static MPI_Request requests[MANY];
        int main(void) {
            MPI_Init(0, 0);
            for (int i = 0; i < MANY; i++) MPI_Irecv(in + i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, requests + i);
            for (int i = 0; i < MANY; i++) MPI_Send(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
            MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
            return MPI_Finalize();
        }",
    );
    let finished = check(1, program).finish();
    assert_eq!(
        kinds(finished.assert_ok().assert_stderr_has("16384 buffers")),
        ["unchecked"]
    );
}
