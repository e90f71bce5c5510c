//! What a module may have for an interpreter's sake: an image, resources and a mirrored site.

use wasmpi_tests::{Finished, run, wat_guest};

const PAGE: usize = 64 << 10;
const JOB: &str = "wasmpi:mpi/job@1.1.0";

/// Runs a module with these `sections`, which exits with what `body` leaves.
fn finish(ranks: usize, sections: &str, body: &str) -> Finished {
    let module = format!(
        r#"(module
          (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (import "{JOB}" "mirror-site" (func $mirror (param i64)))
          (import "{JOB}" "resource-size" (func $size (param i32 i32) (result i64)))
          (import "{JOB}" "read-resource" (func $read (param i32 i32 i64 i32 i32)))
          (memory (export "memory") 1 4)
          (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 1024)
          (func (export "_start") {body} call $exit)
          {sections})"#
    );
    run(ranks, wat_guest(&module)).finish()
}

fn image(address: usize, bytes: usize) -> String {
    let address = (address as u64)
        .to_le_bytes()
        .map(|byte| format!("\\{byte:02x}"));
    format!(
        r#"(@custom "wasmpi:image" "{}" "{}")"#,
        address.concat(),
        "A".repeat(bytes)
    )
}

#[test]
fn each_rank_starts_from_its_own_copy_of_the_image() {
    let last = 3 * PAGE - 1;
    let body = format!(
        "(i32.ne (i32.load8_u (i32.const {last})) (i32.const 65)) (i32.store8 (i32.const {last}) (i32.const 0))"
    );
    finish(8, &image(2 * PAGE, PAGE), &body).assert_ok();
}

#[test]
fn an_image_that_does_not_fit_is_refused() {
    for (section, message) in [
        (image(1, PAGE), "not whole pages"),
        (image(0, 100), "not whole pages"),
        (image(0, 0), "not whole pages"),
        (image(usize::MAX - PAGE + 1, PAGE), "not whole pages"),
        (image(4 * PAGE, PAGE), "cannot start rank 0 from its image"),
    ] {
        finish(1, &section, "i32.const 0")
            .assert_status(125)
            .assert_stderr_has(message);
    }
}

#[test]
fn a_read_ends_with_its_resource() {
    let sections = r#"(data (i32.const 0) "ab") (@custom "wasmpi:resource:a" "\01\02\03")"#;
    let status = |body: &str| finish(1, sections, body).status;
    let size = |name| format!("(i32.wrap_i64 (call $size (i32.const {name}) (i32.const 1)))");
    assert_eq!([status(&size(0)), status(&size(1))], [3, 0]);
    // Ten times the length, and the first byte.
    let read = |offset: i64| {
        status(&format!(
            "(call $read (i32.const 0) (i32.const 1) (i64.const {offset}) (i32.const -1) (i32.const 8))
             (i32.add (i32.mul (i32.load (i32.const 12)) (i32.const 10)) (i32.load8_u (i32.const 1024)))"
        ))
    };
    assert_eq!([read(1), read(3), read(-1)], [22, 0, 0]);
}

#[test]
fn a_mirrored_site_is_read_within_the_guests_memory() {
    let fail = |mirror: i64, function: &str| {
        let data = format!(
            r#"(data (i32.const 0) "\00\00\00\00\10\00\00\00{function}\07\00\00\00a.x\00f\1b")"#
        );
        let finished = finish(
            1,
            &data,
            &format!("(call $mirror (i64.const {mirror})) i32.const 1"),
        );
        finished.assert_status(1).stderr.clone()
    };
    assert!(fail(0, r"\14\00\00\00").contains(r"in f\u{1b}   a.x:7"));
    assert!(fail(0, r"\ff\ff\ff\ff").contains("a.x:7"));
    assert!(!fail(-8, r"\14\00\00\00").contains("a.x"));
}
