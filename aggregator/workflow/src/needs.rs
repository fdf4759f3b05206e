//! `needs`: the hardware that a run's node must have.

use std::fmt;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Needs {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<GpuNeed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<DiskKind>,
    /// See [`Self::gpu_count`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus: Option<u32>,
    /// The minimum memory of each GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_memory_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arch: Option<Arch>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GpuNeed {
    Any,
    /// The kernel driver's name, such as `amdgpu`.
    Driver(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum DiskKind {
    Nvme,
    Ssd,
    Hdd,
}

/// An architecture, shown as Kubernetes and Docker name it. The names of `uname -m` are accepted
/// too.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive, serialize_all = "lowercase")]
pub enum Arch {
    #[strum(to_string = "amd64", serialize = "x86_64")]
    Amd64,
    #[strum(to_string = "arm64", serialize = "aarch64")]
    Arm64,
    Ppc64le,
    S390x,
    Riscv64,
}

impl Arch {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl Needs {
    pub fn gpu_count(&self) -> u32 {
        self.gpu.as_ref().map_or(0, |_| self.gpus.unwrap_or(1))
    }

    pub fn gpu_memory(&self) -> Option<ByteSize> {
        self.gpu_memory_bytes.map(ByteSize)
    }

    /// `gpus` or `gpu_memory` implies a GPU, and `gpus: 0` means none.
    pub(crate) fn normalize(&mut self) {
        if self.gpus == Some(0) {
            (self.gpu, self.gpus, self.gpu_memory_bytes) = (None, None, None);
        } else if self.gpus.is_some() || self.gpu_memory_bytes.is_some() {
            self.gpu.get_or_insert(GpuNeed::Any);
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl GpuNeed {
    pub fn is_met_by(&self, driver: &str) -> bool {
        match self {
            Self::Any => !driver.is_empty(),
            Self::Driver(wanted) => wanted == driver,
        }
    }
}

impl DiskKind {
    /// An NVMe drive is an SSD too.
    pub fn is_met_by(self, found: Self) -> bool {
        self == found || (self, found) == (Self::Ssd, Self::Nvme)
    }
}

impl fmt::Display for Needs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gpu = self.gpu.as_ref().map(|gpu| {
            let mut words = match self.gpu_count() {
                1 => "a GPU".to_owned(),
                count => format!("{count} GPUs"),
            };
            words.extend(self.gpu_memory().map(|memory| format!(" of at least {memory}")));
            match gpu {
                GpuNeed::Any => words,
                GpuNeed::Driver(driver) => format!("{words} with the driver {driver}"),
            }
        });
        let arch = self.arch.map(|arch| format!("the architecture {arch}"));
        let disk = self.disk.map(|kind| match kind {
            DiskKind::Nvme => "an NVMe disk".to_owned(),
            DiskKind::Ssd => "an SSD".to_owned(),
            DiskKind::Hdd => "a hard disk".to_owned(),
        });
        f.write_str(&gpu.into_iter().chain(disk).chain(arch).collect::<Vec<_>>().join(" and "))
    }
}
