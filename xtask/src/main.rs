//! Set-up, test and benchmark tasks for wasmpi.

fn main() {}
