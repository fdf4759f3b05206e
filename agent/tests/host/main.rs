//! The collector, the rules and the command line together, on hosts made of plain files.
//!
//! `captures/` holds what a plain user could read of a QEMU guest, and the pages of its disks.

mod bad_input;
mod burn_in;
mod custom;
mod delivery;
mod disks;
mod drivers;
mod fabric;
mod fans;
mod filesystems;
mod flash;
mod gate;
mod gpu_health;
mod gpus;
mod healing;
mod history;
mod host;
mod kernel;
mod log;
mod manual;
mod memory;
mod pages;
mod pci;
mod power;
mod pressure;
mod provisioning;
mod redundancy;
mod report;
mod storage;
mod thermal;
mod wiring;
mod workloads;
