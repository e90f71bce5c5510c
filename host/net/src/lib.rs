//! Links between the nodes of a wasmpi job.
