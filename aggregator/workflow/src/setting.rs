//! The single values of a job that an expression may give. A typed value and an evaluated one
//! are checked and set by the same code.

use serde::{Deserialize, Serialize};

use crate::expression::Template;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Setting {
    Image,
    Concurrency,
    Size,
    Cpu,
    Memory,
    Shm,
    Gpu,
    Gpus,
    GpuMemory,
    Arch,
    Disk,
    /// By the service's position.
    ServiceImage(usize),
}

/// A setting whose value is still to be evaluated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Formula {
    pub(crate) setting: Setting,
    pub(crate) template: Template,
}

impl Setting {
    pub fn key(&self) -> &'static str {
        match self {
            Self::Image | Self::ServiceImage(_) => "image",
            Self::Concurrency => "concurrency",
            Self::Size => "executor",
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Shm => "shm",
            Self::Gpu => "gpu",
            Self::Gpus => "gpus",
            Self::GpuMemory => "gpu_memory",
            Self::Arch => "arch",
            Self::Disk => "disk",
        }
    }

    pub fn is_need(&self) -> bool {
        matches!(self, Self::Gpu | Self::Gpus | Self::GpuMemory | Self::Arch | Self::Disk)
    }

    /// Whether queueing a run needs this setting, before its `after` has ended.
    pub fn is_wanted_early(&self) -> bool {
        self.is_need() || *self == Self::Concurrency
    }
}
