//! What a core module's code and imports do after the loader has rewritten and linked it.

use wasmpi_tests::{Finished, run, wat_guest};

const JOB: &str = "wasmpi:mpi/job@1.0.0";

/// Runs a module with these `fields`, whose `_start` aborts with the `i32` that `body` leaves.
fn evaluate(fields: &str, body: &str) -> Finished {
    let module = format!(
        r#"(module (import "{JOB}" "abort" (func $abort (param i32))) {fields}
            (func (export "_start") (local $n i32) (call $abort (block (result i32) {body}))))"#
    );
    run(1, wat_guest(&module))
        .options(["--memory-limit", "64M"])
        .finish()
}

#[track_caller]
fn assert_value(finished: &Finished, value: i32) {
    finished.assert_stderr_has(&format!("aborted the job with code {value}\n"));
}

#[track_caller]
fn assert_trap(finished: &Finished, cause: &str) {
    finished.assert_status(123).assert_stderr_has(cause);
}

const MEMORY_64: &str =
    r#"(memory i64 1 3) (data (i64.const 16) "\01\02\03\04") (data $passive "\09")"#;

#[test]
fn every_kind_of_access_works_in_a_64_bit_memory() {
    let sum_of_bytes = "
        (i32.store8 offset=1 (i64.const 32) (i32.const 1))
        (i64.store8 (i64.const 34) (i64.const 2))
        (f32.store (i64.const 36) (f32.reinterpret_i32 (i32.const 4)))
        (f64.store (i64.const 40) (f64.reinterpret_i64 (i64.const 8)))
        (v128.store8_lane 1 (i64.const 48)
            (v128.load8_lane 1 (i64.const 18) (v128.load (i64.const 16))))
        (memory.fill (i64.const 49) (i32.const 10) (i64.add (i64.const 1) (memory.size)))
        (memory.copy (i64.const 52) (i64.const 16) (i64.const 4))
        (memory.init $passive (i64.const 56) (i32.const 0) (i32.const 1))
        (i32.const 0) (local.set $n (i32.const 32))
        (loop (param i32) (result i32)
            (i32.add (i32.load8_u (i64.extend_i32_u (local.get $n))))
            (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 64))))";
    assert_value(
        &evaluate(MEMORY_64, sum_of_bytes),
        1 + 2 + 4 + 8 + 3 + 20 + 10 + 9,
    );
}

#[test]
fn lengths_and_offsets_of_a_64_bit_memory_do_not_wrap_round() {
    let grown = "(i32.and
        (i64.eq (memory.grow (i64.const 0x100000001)) (i64.const -1))
        (i64.eq (memory.grow (i64.const 2)) (i64.const 1)))";
    assert_value(&evaluate(MEMORY_64, grown), 1);
    for body in [
        "(i32.load offset=0x100000000 (i64.const 0))",
        "(memory.copy (i64.const 0) (i64.const 8) (i64.const 0x100000001)) (i32.const 0)",
        "(memory.fill (i64.const 0) (i32.const 0) (i64.shl (memory.size) (i64.const 32))) (i32.const 0)",
    ] {
        assert_trap(&evaluate(MEMORY_64, body), "out-of-bounds");
    }
}

#[test]
fn exceptions_that_were_caught_take_no_memory() {
    let throws = "
        (loop $again
            (local.set $n (block $caught (result i32)
                (try_table (catch $tag $caught) (call $throw (local.get $n))) (unreachable)))
            (br_if $again (i32.lt_u (local.get $n) (i32.const 600000))))
        (i32.eq (local.get $n) (i32.const 600000))";
    let fields = "(memory 1) (tag $tag (param i32))
        (func $throw (param i32) (throw $tag (i32.add (local.get 0) (i32.const 1))))";
    assert_value(&evaluate(fields, throws), 1);
}

#[test]
fn an_import_that_waits_can_be_called_through_a_table() {
    // A fruitless probe always ends the rank's turn. Its state is `pending`, which is 1.
    let fields = r#"
        (import "wasmpi:mpi/sessions@1.0.0" "open-world" (func $open (param i32)))
        (type $probe (func (param i32 i32 i32 i32 i32) (result i64)))
        (import "wasmpi:mpi/point-to-point@1.0.0" "probe" (func $probe (type $probe)))
        (memory 1) (table funcref (elem $probe))"#;
    let state = "(call $open (i32.const 8)) (i32.wrap_i64 (i64.shr_u
        (call_indirect (type $probe) (i32.const 0) (i32.const 0) (i32.const 0x101) (i32.const 0) (i32.const 0) (i32.const 0))
        (i64.const 32)))";
    assert_value(&evaluate(fields, state), 1);
}

#[test]
fn arguments_that_break_the_canonical_abi_trap() {
    let fields = r#"
        (import "wasmpi:mpi/sessions@1.0.0" "open" (func $open (param i32 i32 i32)))
        (import "wasmpi:mpi/groups@1.0.0" "combine" (func $combine (param i32 i32 i32 i32)))
        (memory 32) (data (i32.const 0) "\10\00\00\00\01\00\00\00\00\00\00\00\00\00\00\00\ff")"#;
    // A thousand keys and values of 1 MiB each, all at one address.
    let overlapping = "(loop
            (i64.store offset=64 (local.get $n) (i64.const 0x0010000000100000))
            (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 8))) (i32.const 16000))))
        (call $open (i32.const 64) (i32.const 1000) (i32.const 32))";
    for (call, cause) in [
        (
            "(call $open (i32.const 0) (i32.const -1) (i32.const 32))",
            "outside the memory",
        ),
        (
            "(call $open (i32.const 0) (i32.const 0) (i32.const -4))",
            "outside the memory",
        ),
        (
            "(call $open (i32.const 0) (i32.const 1) (i32.const 32))",
            "invalid utf-8",
        ),
        (
            "(call $combine (i32.const 256) (i32.const 0) (i32.const 0) (i32.const 32))",
            "case 256",
        ),
        (overlapping, "too long"),
    ] {
        assert_trap(&evaluate(fields, &format!("{call} (i32.const 0)")), cause);
    }
}

#[test]
fn a_result_with_a_string_needs_an_allocator_that_behaves() {
    let import = format!(r#"(import "{JOB}" "identify" (func $identify (param i32))) (memory 1)"#);
    let with_allocator = |body: &str| {
        let allocator = r#"(export "cabi_realloc") (param i32 i32 i32 i32) (result i32)"#;
        format!("{import} (func {allocator} {body})")
    };
    let address_of_name = "(call $identify (i32.const 0)) (i32.load (i32.const 12))";
    assert_value(
        &evaluate(&with_allocator("(i32.const 77)"), address_of_name),
        77,
    );
    for (fields, cause) in [
        (import.clone(), "cabi_realloc"),
        (with_allocator(address_of_name), "cabi_realloc"),
        (with_allocator("(i32.const 65536)"), "outside the memory"),
    ] {
        assert_trap(&evaluate(&fields, address_of_name), cause);
    }
}
