//! Conflicting accesses to a window.

use crate::scenarios::run_all;

#[test]
fn one_sided_accesses() {
    run_all("window_races.c", &[]);
}
