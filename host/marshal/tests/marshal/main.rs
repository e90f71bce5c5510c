//! Tests of the crate's public interface, most of them against a model that spells out type maps.

mod buffers;
mod conversions;
mod datatypes;
mod machines;
mod model;
mod packing;
mod reductions;
mod support;
mod tilings;
mod widths;
