//! Helpers for NVML's dump, so that every crate reads it in the same way.

use std::fmt;

use crate::{Nvml, NvmlFailure, NvmlGpu};

impl Nvml {
    pub fn gpu(&self, pci_address: &str) -> Option<&NvmlGpu> {
        self.gpus.iter().find(|gpu| gpu.pci_address == pci_address && !pci_address.is_empty())
    }
}

impl fmt::Display for NvmlFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let call = &self.call;
        let cause = match self.code {
            None => return write!(formatter, "{call} did not return"),
            Some(4) => "permission is denied",
            Some(8) => "a power cable is missing",
            Some(9) => "the driver is not loaded",
            Some(10) => "the GPU did not answer in time",
            Some(11) => "its interrupts do not arrive",
            Some(14) => "its infoROM is corrupt",
            Some(15) => "the GPU is lost",
            Some(16) => "the GPU needs a reset",
            Some(17) => "the system blocks access to the GPU",
            Some(18) => "the library and the kernel's driver are of different versions",
            Some(code) => return write!(formatter, "{call} failed with error {code}"),
        };
        write!(formatter, "{call} says that {cause}")
    }
}
