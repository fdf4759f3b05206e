//! Helpers for facts, so that every crate reads them in the same way.

use crate::{DiskKind, Gpu, GpuRole};

impl DiskKind {
    /// The name in files and in JSON. None if the kind is not known.
    pub fn name(self) -> Option<&'static str> {
        (self != Self::Unspecified).then(|| self.into())
    }

    pub fn from_name(name: &str) -> Option<Self> {
        name.parse().ok().filter(|kind| *kind != Self::Unspecified)
    }
}

impl Gpu {
    /// Unlike `role()`, it does not take a role that only a newer agent knows for the default.
    pub fn is_accelerator(&self) -> bool {
        self.role == i32::from(GpuRole::Accelerator)
    }
}
