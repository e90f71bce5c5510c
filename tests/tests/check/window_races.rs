//! Conflicting accesses to a window.

use crate::scenarios::run_all;

#[test]
fn one_sided_accesses() {
    run_all("window_races.c", &[]);
}

#[test]
fn loads_and_stores() {
    run_all("window_touches.c", &[]);
    run_all("window_touches.c", &["--check"]);
}
