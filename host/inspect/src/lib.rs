//! The checker, statistics and timeline of wasmpi.
