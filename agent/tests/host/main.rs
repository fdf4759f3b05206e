//! The collector, the rules and the command line together, on hosts made of plain files.
//!
//! `captures/` holds what a plain user could read of a QEMU guest, and the pages of its disks.

mod bad_input;
mod disks;
mod gpus;
mod history;
mod host;
mod log;
mod manual;
mod memory;
mod pages;
mod provisioning;
mod report;
mod storage;
mod thermal;
mod wiring;
mod workloads;
