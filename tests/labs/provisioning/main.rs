//! The recipes for new machines, under the programs that run them.

mod ansible;
mod burn_in;

const PACKAGING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging");
