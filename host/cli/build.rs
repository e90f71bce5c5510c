//! Generates the C bindings of the WIT.

fn main() {}
