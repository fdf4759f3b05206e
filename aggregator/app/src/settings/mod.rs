//! What the operator sets: flags, the config file, and the files that they name.

pub mod config_file;
pub mod conflicts;
pub mod executor;
pub mod keys;
pub mod layers;
pub mod repos;
pub mod runs;
pub mod secrets;
pub mod serve;
pub mod state_dir;
pub mod storage;
pub mod tables;
pub mod values;
