//! Runs the ranks of a wasmpi job on Wasmtime.
