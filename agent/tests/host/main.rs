//! The collector, the rules and the command line together, on hosts made of plain files.
//!
//! `captures/` holds what a plain user could read of a QEMU guest, and the pages of its disks.

mod bad_input;
mod disks;
mod drivers;
mod fans;
mod filesystems;
mod flash;
mod gpus;
mod healing;
mod history;
mod host;
mod log;
mod manual;
mod memory;
mod pages;
mod pci;
mod pressure;
mod provisioning;
mod redundancy;
mod report;
mod storage;
mod thermal;
mod wiring;
mod workloads;
