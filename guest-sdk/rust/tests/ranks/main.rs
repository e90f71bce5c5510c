//! Tests that every rank of a job runs together, in the same order, at any number of ranks.

mod allocator;
mod bad_arguments;
mod closures;
mod collectives;
mod data;
mod requests;
mod windows;

use wasmpi_sdk::{Communicator, Error, ErrorKind};

/// A communicator of all ranks that no other test uses, with the caller's rank and its size.
fn world() -> (Communicator, usize, usize) {
    let world = wasmpi_sdk::world().unwrap().duplicate().unwrap();
    (world.clone(), world.rank(), world.size())
}

/// Asserts that a call failed on the caller's line, with this kind and with `text` in its message.
#[track_caller]
fn assert_fails<T>(result: Result<T, impl Into<Error>>, kind: ErrorKind, text: &str) {
    let error: Error = result.err().expect("the call succeeded").into();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().contains(text), "no {text:?} in: {error}");
    let here = std::panic::Location::caller();
    assert_eq!(error.location().file(), here.file(), "{error}");
}
