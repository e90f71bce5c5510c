//! An MPI runtime that runs one WebAssembly guest per rank.

fn main() {}
