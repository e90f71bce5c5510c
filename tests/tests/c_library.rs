//! The parts of MPI that the C library does itself, and how it reports mistakes.

use std::fs;

use wasmpi_tests::{guest, narrow_guest, root, run};

fn passes(name: &str) {
    let finished = run(2, guest(name)).finish();
    finished.assert_ok().assert_stdout("passed\n");
}

#[test]
fn attributes_names_info_and_error_handlers() {
    passes("c/objects.c");
}

#[test]
fn datatypes_keep_their_contents() {
    passes("c/datatypes.c");
}

#[test]
fn a_guest_has_the_sizes_of_linux_unless_it_is_built_for_32_bits() {
    let programs = [guest("c/widths.c"), narrow_guest("tests/guests/c/widths.c")];
    for (program, width) in programs.into_iter().zip(["8", "4"]) {
        let finished = run(4, program).arg(width).finish();
        finished.assert_ok().assert_stdout("passed\n");
    }
}

#[test]
fn requests_complete_in_every_family() {
    passes("c/requests.c");
}

#[test]
fn one_buffer_for_both_sides_gives_the_right_result_or_an_error() {
    passes("c/shared_buffers.c");
}

#[test]
fn the_tool_interface_counts_traffic_and_handles_convert_for_fortran() {
    passes("c/tools.c");
}

#[test]
fn a_profiling_layer_replaces_calls() {
    passes("c/profiled.c");
}

#[test]
fn a_fatal_error_names_the_call_the_cause_and_the_line() {
    let source = fs::read_to_string(root().join("tests/guests/c/mistakes.c")).unwrap();
    let program = guest("c/mistakes.c");
    for (mistake, call, cause) in [
        ("rank-before-init", "MPI_Comm_rank", "before MPI_Init"),
        ("send-before-init", "MPI_Send", "before MPI_Init"),
        ("type-before-init", "MPI_Type_contiguous", "before MPI_Init"),
        ("init-twice", "MPI_Init", "only once"),
        ("null-output", "MPI_Comm_size", "`size` is a null pointer"),
        ("null-request", "MPI_Irecv", "`request` is a null pointer"),
        ("null-buffer", "MPI_Send", "null pointer"),
        ("null-block", "MPI_Gatherv", "null pointer"),
        ("in-place-result", "MPI_Allreduce", "MPI_IN_PLACE"),
        ("bad-rank", "MPI_Send_c", "41"),
        ("bad-extension", "MPIX_Bcast_dyn", "41"),
        ("no-buffer", "MPI_Bsend", "MPI_Buffer_attach"),
        ("latin-1", "MPI_Pack_external_size", r"d\xe9j\xe0"),
        ("truncated", "MPI_Waitall", "8 bytes does not fit"),
        (
            "barrier-after-finalize",
            "MPI_Barrier",
            "after MPI_Finalize",
        ),
        ("finalize-twice", "MPI_Finalize", "after MPI_Finalize"),
    ] {
        let (line, _) = (1..)
            .zip(source.lines())
            .skip_while(|(_, text)| !text.contains(mistake))
            .find(|(_, text)| text.contains(call))
            .unwrap();
        run(1, &program)
            .arg(mistake)
            .finish()
            .assert_status(122)
            .assert_stdout_has("unfinished line")
            .assert_stderr_has(call)
            .assert_stderr_has(cause)
            .assert_stderr_has(&format!("mistakes.c:{line}"));
    }
}
