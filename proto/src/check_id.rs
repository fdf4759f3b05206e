//! The ids of checks. On the wire an id is text, so that a newer agent's passes through.

use serde::{Deserialize, Deserializer, de};
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

/// Every check that the agent makes.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
    VariantNames,
)]
pub enum CheckId {
    #[strum(serialize = "gpu.driver")]
    GpuDriver,
    #[strum(serialize = "gpu.render")]
    GpuRender,
    #[strum(serialize = "gpu.errors")]
    GpuErrors,
    #[strum(serialize = "gpu.throttle")]
    GpuThrottle,
    #[strum(serialize = "gpu.link")]
    GpuLink,
    #[strum(serialize = "disk.smart")]
    DiskSmart,
    #[strum(serialize = "disk.space")]
    DiskSpace,
    #[strum(serialize = "disk.filesystem")]
    DiskFilesystem,
    #[strum(serialize = "disk.raid")]
    DiskRaid,
    #[strum(serialize = "disk.zfs")]
    DiskZfs,
    #[strum(serialize = "disk.multipath")]
    DiskMultipath,
    #[strum(serialize = "thermal.sensor")]
    ThermalSensor,
    #[strum(serialize = "thermal.throttle")]
    ThermalThrottle,
    #[strum(serialize = "thermal.fan")]
    ThermalFan,
    #[strum(serialize = "pressure.cpu")]
    PressureCpu,
    #[strum(serialize = "pressure.memory")]
    PressureMemory,
    #[strum(serialize = "pressure.io")]
    PressureIo,
    #[strum(serialize = "memory.available")]
    MemoryAvailable,
    #[strum(serialize = "memory.size")]
    MemorySize,
    #[strum(serialize = "memory.swap")]
    MemorySwap,
    #[strum(serialize = "memory.oom")]
    MemoryOom,
    #[strum(serialize = "memory.ecc")]
    MemoryEcc,
    #[strum(serialize = "pci.device")]
    PciDevice,
    #[strum(serialize = "pci.aer")]
    PciAer,
    #[strum(serialize = "pci.link")]
    PciLink,
    #[strum(serialize = "net.link")]
    NetLink,
    #[strum(serialize = "net.rdma")]
    NetRdma,
    #[strum(serialize = "kernel.log")]
    KernelLog,
    #[strum(serialize = "kernel.reboot")]
    KernelReboot,
    #[strum(serialize = "power.supply")]
    PowerSupply,
    #[strum(serialize = "power.cpu")]
    PowerCpu,
    #[strum(serialize = "bmc.log")]
    BmcLog,
    #[strum(serialize = "clock.sync")]
    ClockSync,
    #[strum(serialize = "workload.cpu")]
    WorkloadCpu,
    #[strum(serialize = "workload.memory")]
    WorkloadMemory,
    #[strum(serialize = "workload.io")]
    WorkloadIo,
    #[strum(serialize = "workload.gpu")]
    WorkloadGpu,
    #[strum(serialize = "custom.file")]
    CustomFile,
    #[strum(serialize = "policy.ignore")]
    PolicyIgnore,
    #[strum(serialize = "expect.host")]
    ExpectHost,
    #[strum(serialize = "expect.cpu")]
    ExpectCpu,
    #[strum(serialize = "expect.memory")]
    ExpectMemory,
    #[strum(serialize = "expect.swap")]
    ExpectSwap,
    #[strum(serialize = "expect.gpu")]
    ExpectGpu,
    #[strum(serialize = "expect.disk")]
    ExpectDisk,
    #[strum(serialize = "expect.net")]
    ExpectNet,
    #[strum(serialize = "expect.rdma")]
    ExpectRdma,
    #[strum(serialize = "expect.card")]
    ExpectCard,
    #[strum(serialize = "expect.require")]
    ExpectRequire,
    #[strum(serialize = "expect.baseline")]
    ExpectBaseline,
    #[strum(serialize = "burn_in.load")]
    BurnInLoad,
    #[strum(serialize = "burn_in.drive")]
    BurnInDrive,
    #[strum(serialize = "burn_in.throttle")]
    BurnInThrottle,
}

/// What an id has before its dot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Family {
    Gpu,
    Disk,
    Thermal,
    Pressure,
    Memory,
    Pci,
    Net,
    Kernel,
    Power,
    Bmc,
    Clock,
    Workload,
    /// The operator's own checks.
    Custom,
    Policy,
    Expect,
    #[strum(serialize = "burn_in")]
    BurnIn,
    /// The aggregator's own comparisons of nodes.
    Fleet,
}

impl CheckId {
    pub const ALL: &[Self] = <Self as VariantArray>::VARIANTS;
    pub const NAMES: &[&str] = <Self as VariantNames>::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Family {
    /// None for a family that only a newer agent knows.
    pub fn of(id: &str) -> Option<Self> {
        id.split_once('.')?.0.parse().ok()
    }
}

impl<'de> Deserialize<'de> for CheckId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(|_| de::Error::unknown_variant(&name, Self::NAMES))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_id_has_a_family() {
        assert!(CheckId::NAMES.iter().all(|id| Family::of(id).is_some()));
        assert_eq!(["gpu.newer", "newer.gpu"].map(Family::of), [Some(Family::Gpu), None]);
    }
}
