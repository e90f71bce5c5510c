//! Conflicting accesses to a window.
