//! `needs`: the hardware that a run's node must have.

use std::fmt;

use crate::reader::{Fields, Reader};

const LONGEST_DRIVER: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub gpu: Option<GpuNeed>,
    pub disk: Option<DiskKind>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GpuNeed {
    Any,
    /// The kernel's name for it, such as `amdgpu`.
    Driver(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DiskKind {
    Nvme,
    Ssd,
    Hdd,
}

impl Needs {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn read(reader: &mut Reader, fields: &Fields<'_>) -> Self {
        let Some(entry) = fields.entry("needs") else { return Self::default() };
        let fields = reader.fields("`needs`", entry.value, &["gpu", "disk"]);
        let disk = |word: &str| {
            DiskKind::from_name(word)
                .ok_or_else(|| format!("expected `nvme`, `ssd` or `hdd`, found {word:?}"))
        };
        Self {
            gpu: reader.field(&fields, "gpu", gpu).flatten(),
            disk: reader.field(&fields, "disk", disk),
        }
    }
}

fn gpu(word: &str) -> Result<Option<GpuNeed>, String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let is_driver = word.len() <= LONGEST_DRIVER
        && word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(is_allowed);
    match word.to_ascii_lowercase().as_str() {
        "true" => Ok(Some(GpuNeed::Any)),
        "false" => Ok(None),
        driver if is_driver && !matches!(driver, "yes" | "no" | "on" | "off") => {
            Ok(Some(GpuNeed::Driver(driver.to_owned())))
        }
        _ => Err(format!("expected `true`, or a driver such as `amdgpu`, found {word:?}")),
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
    pub fn from_name(name: &str) -> Option<Self> {
        let kinds = [("nvme", Self::Nvme), ("ssd", Self::Ssd), ("hdd", Self::Hdd)];
        kinds.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, kind)| kind)
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_or_a_yes_is_not_taken_for_a_driver() {
        assert_eq!(gpu("AMDGPU"), Ok(Some(GpuNeed::Driver("amdgpu".into()))));
        assert_eq!(gpu("false"), Ok(None));
        for word in ["1", "yes", "", "amd gpu"] {
            assert!(gpu(word).is_err(), "{word}");
        }
    }
}
