//! The agent on a real kernel with emulated hardware. Each module is one boot, which its tests share.

mod faults;
mod kernel;
mod nvml;
mod smart;
mod storage;
mod vm;
mod workloads;
