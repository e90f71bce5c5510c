//! The MPI engine of wasmpi.
