//! End-to-end tests of wasmpi.
