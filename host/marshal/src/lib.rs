//! Datatypes, data representations and reduction kernels for wasmpi.
