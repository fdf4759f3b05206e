//! `needs`: the hardware that a run's node must have.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Needs {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<GpuNeed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<DiskKind>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GpuNeed {
    Any,
    /// The kernel's name for it, such as `amdgpu`.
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

impl Needs {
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
        let gpu = self.gpu.as_ref().map(|gpu| match gpu {
            GpuNeed::Any => "a GPU".to_owned(),
            GpuNeed::Driver(driver) => format!("a GPU with the driver {driver}"),
        });
        let disk = self.disk.map(|kind| match kind {
            DiskKind::Nvme => "an NVMe disk".to_owned(),
            DiskKind::Ssd => "an SSD".to_owned(),
            DiskKind::Hdd => "a hard disk".to_owned(),
        });
        f.write_str(&gpu.into_iter().chain(disk).collect::<Vec<_>>().join(" and "))
    }
}
