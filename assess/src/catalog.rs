//! Every check that the agent makes, and what `explain` and the manual say of it.

use serde::{Deserialize, Deserializer, de};

use crate::policy::Policy;

/// A check in words, with the thresholds of a policy filled in.
pub struct Description {
    pub title: &'static str,
    pub reads: &'static str,
    pub judges: String,
    /// The section of the policy that holds its thresholds, if it has any.
    pub section: &'static str,
}

macro_rules! check_ids {
    ($($variant:ident = $name:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum CheckId {
            $($variant,)+
        }

        impl CheckId {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            pub const NAMES: &[&str] = &[$($name),+];
        }
    };
}

check_ids! {
    GpuDriver = "gpu.driver",
    GpuRender = "gpu.render",
    GpuErrors = "gpu.errors",
    DiskSmart = "disk.smart",
    DiskSpace = "disk.space",
    DiskFilesystem = "disk.filesystem",
    DiskRaid = "disk.raid",
    ThermalSensor = "thermal.sensor",
    ThermalThrottle = "thermal.throttle",
    ThermalFan = "thermal.fan",
    PressureCpu = "pressure.cpu",
    PressureMemory = "pressure.memory",
    PressureIo = "pressure.io",
    MemoryAvailable = "memory.available",
    MemorySwap = "memory.swap",
    MemoryOom = "memory.oom",
    MemoryEcc = "memory.ecc",
    PciAer = "pci.aer",
    PciLink = "pci.link",
    NetLink = "net.link",
    ClockSync = "clock.sync",
    WorkloadCpu = "workload.cpu",
    WorkloadMemory = "workload.memory",
    WorkloadIo = "workload.io",
    ExpectHost = "expect.host",
    ExpectCpu = "expect.cpu",
    ExpectMemory = "expect.memory",
    ExpectSwap = "expect.swap",
    ExpectGpu = "expect.gpu",
    ExpectDisk = "expect.disk",
    ExpectNet = "expect.net",
    ExpectRequire = "expect.require",
    ExpectBaseline = "expect.baseline",
}

impl CheckId {
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|id| id.name() == name)
    }

    pub fn describe(self, policy: &Policy) -> Description {
        let (title, reads, section) = self.topic();
        Description { title, reads, judges: self.judgement(policy), section }
    }

    fn topic(self) -> (&'static str, &'static str, &'static str) {
        const PROFILE: &str =
            "The file given to `--expect`, and the facts that the other checks use.";
        match self {
            Self::GpuDriver => (
                "Each GPU is there and has a driver",
                "`/sys/class/drm` and `/sys/bus/pci/devices`: the driver link, the module's \
                 version, the PCI header, and the model, VRAM and load where the driver shows \
                 them.",
                "",
            ),
            Self::GpuRender => (
                "Each GPU can be opened for work",
                "The `drm` directory of the GPU's device, `/dev/dri`, and `/dev/kfd` for amdgpu.",
                "",
            ),
            Self::GpuErrors => (
                "GPU memory errors",
                "amdgpu's `ras/*_err_count` and `ras/gpu_vram_bad_pages`, while the GPU is awake.",
                "gpu",
            ),
            Self::DiskSmart => (
                "The health of each disk",
                "NVMe, ATA or SCSI health from the first source that answers: the agent's own \
                 ioctl, the dump in `/run/nodewell/smart`, udisks2, sysfs. For eMMC, `life_time` \
                 and `pre_eol_info`.",
                "disk",
            ),
            Self::DiskSpace => (
                "Free space and inodes",
                "`/proc/1/mountinfo`, and statvfs on each local filesystem. Network filesystems, \
                 images and the volumes of pods are left out.",
                "filesystem",
            ),
            Self::DiskFilesystem => (
                "Filesystem errors",
                "`/proc/1/mountinfo`, `/sys/dev/block`, ext4's `errors_count` and btrfs's \
                 `error_stats`.",
                "filesystem",
            ),
            Self::DiskRaid => ("md arrays", "`/proc/mdstat` and `/sys/block/md*/md`.", ""),
            Self::ThermalSensor => (
                "Each temperature",
                "`/sys/class/hwmon` and `/sys/class/thermal`, with each sensor's own limits. A \
                 sleeping device is not read.",
                "thermal",
            ),
            Self::ThermalThrottle => (
                "CPUs slowed by heat",
                "`/sys/devices/system/cpu/cpu*/thermal_throttle`, which Intel's CPUs have.",
                "throttle",
            ),
            Self::ThermalFan => (
                "Each fan",
                "`fan*_input`, `_min`, `_alarm` and `_fault` under `/sys/class/hwmon`.",
                "thermal",
            ),
            Self::PressureCpu => (
                "Waiting for a CPU",
                "`/proc/pressure/cpu`, and the idle time in `/proc/uptime`.",
                "pressure",
            ),
            Self::PressureMemory => ("Waiting for memory", "`/proc/pressure/memory`.", "pressure"),
            Self::PressureIo => ("Waiting for I/O", "`/proc/pressure/io`.", "pressure"),
            Self::MemoryAvailable => (
                "Available memory",
                "`/proc/meminfo`, and the size of the ZFS cache, which counts as available.",
                "memory",
            ),
            Self::MemorySwap => (
                "Swap and zram",
                "`/proc/meminfo`, `/proc/swaps`, `pswpin` in `/proc/vmstat`, and zram's `mm_stat`.",
                "memory",
            ),
            Self::MemoryOom => (
                "Processes killed for lack of memory",
                "`oom_kill` and `allocstall` in `/proc/vmstat`, and `memory.events` of the top \
                 control groups.",
                "memory",
            ),
            Self::MemoryEcc => (
                "Memory errors",
                "`/sys/devices/system/edac/mc`, and `HardwareCorrupted` in `/proc/meminfo`.",
                "ecc",
            ),
            Self::PciAer => (
                "PCI Express errors",
                "`aer_dev_*` of each device under `/sys/bus/pci/devices`.",
                "pci",
            ),
            Self::PciLink => (
                "The width of each PCI Express link",
                "`current_link_width` and `max_link_width` of each device that is awake, and of \
                 its port.",
                "",
            ),
            Self::NetLink => (
                "Each physical network link",
                "`carrier`, `speed`, `duplex`, `carrier_down_count` and the error counters under \
                 `/sys/class/net`.",
                "net",
            ),
            Self::ClockSync => {
                ("The clock is kept right", "The adjtimex call, which changes nothing.", "clock")
            }
            Self::WorkloadCpu => (
                "The CPU time, throttling and processes of each run",
                "`cpu.stat`, `cpu.max`, `pids.current` and `cpu.pressure` of its container's \
                 control group, or their like in cgroup v1.",
                "workload",
            ),
            Self::WorkloadMemory => (
                "The memory and OOM kills of each run",
                "`memory.current`, `.stat`, `.peak`, `.max`, `.events` and `.pressure` of its \
                 container's control group, or their like in cgroup v1.",
                "",
            ),
            Self::WorkloadIo => (
                "What each run has read and written",
                "`io.stat` and `io.pressure` of its container's control group, or \
                 `blkio.throttle.io_service_bytes` in cgroup v1.",
                "workload",
            ),
            Self::ExpectHost => ("The machine's model and firmware", PROFILE, ""),
            Self::ExpectCpu => ("The CPUs are as expected", PROFILE, ""),
            Self::ExpectMemory => ("The memory is as expected", PROFILE, ""),
            Self::ExpectSwap => ("Swap is on or off as expected", PROFILE, ""),
            Self::ExpectGpu => ("The GPUs are as expected", PROFILE, ""),
            Self::ExpectDisk => ("The disks are as expected", PROFILE, ""),
            Self::ExpectNet => ("The network links are as expected", PROFILE, ""),
            Self::ExpectRequire => {
                ("A check was really measured", "`require` in the file given to `--expect`.", "")
            }
            Self::ExpectBaseline => (
                "No reboot since the baseline",
                "The report given to `--baseline`, and the kernel's boot id.",
                "",
            ),
        }
    }

    fn judgement(self, policy: &Policy) -> String {
        let Policy {
            gpu,
            disk,
            filesystem,
            thermal,
            throttle,
            pressure,
            memory,
            ecc,
            pci,
            net,
            clock,
            workload,
            ..
        } = policy;
        match self {
            Self::GpuDriver => String::from(
                "Fails when a GPU that was there is gone, or no longer answers on the bus. Warns \
                 when it has no driver. A display-only adapter and a GPU that is passed through \
                 to a virtual machine are no fault.",
            ),
            Self::GpuRender => String::from(
                "Fails when the kernel has a render node that is missing under `/dev`. Warns when \
                 a GPU's driver made none, or when amdgpu offers compute and `/dev/kfd` is \
                 missing. It is skipped for a display-only adapter, and for NVIDIA's driver \
                 without nvidia-drm.",
            ),
            Self::GpuErrors => format!(
                "Fails from {} uncorrected error, and on a bad page that could not be retired. \
                 Warns from {} corrected errors in {}, from {} retired pages, and on a page that \
                 is newly retired or waits to be.",
                gpu.uncorrected_fail, gpu.corrected_warn, gpu.window, gpu.retired_pages_warn
            ),
            Self::DiskSmart => format!(
                "Any disk fails on its own verdict, when it is offline or gone, and for {} after \
                 a failed self-test; only a long test that passes clears a long one that failed. \
                 It warns from {}% of rated endurance, and when the wear seen \
                 so far leads to 100% within {}.\n\
                 NVMe fails with spare below its threshold, with the read-only, reliability or \
                 backup bit, and with media errors growing. It warns from {} media error, with \
                 the temperature bit, and when the reliability bit stands only for used-up \
                 endurance.\n\
                 ATA fails with a pre-fail attribute at its threshold, from {} reallocated \
                 sectors and from {} pending. It warns from {} reallocated or when they grow, \
                 from {} pending, from {} uncorrectable, and from {} new CRC errors.\n\
                 SCSI is judged likewise by its grown defects and uncorrected errors.\n\
                 Growing means within {}. A reading older than {} is stale: its faults count, and \
                 without any it is unknown.",
                disk.self_test_fails_for,
                disk.endurance_warn,
                disk.endurance_warn_within,
                disk.media_errors_warn,
                disk.reallocated_fail,
                disk.pending_fail,
                disk.reallocated_warn,
                disk.pending_warn,
                disk.uncorrectable_warn,
                disk.crc_growth_warn,
                disk.growth_window,
                disk.stale_after
            ),
            Self::DiskSpace => format!(
                "Warns from {}% full and fails from {}%, unless {} are free. Warns from {}% of \
                 the inodes and fails from {}%.",
                filesystem.used_warn,
                filesystem.used_fail,
                filesystem.plenty,
                filesystem.inodes_warn,
                filesystem.inodes_fail
            ),
            Self::DiskFilesystem => format!(
                "Fails when its disk is gone, when the kernel has stopped its writes, and for {} \
                 after a recorded error. Older errors warn until they are repaired.",
                filesystem.error_fails_for
            ),
            Self::DiskRaid => String::from(
                "Fails when an array is broken, or lacks a member and is not rebuilding. Warns \
                 while it rebuilds, when it is inactive, and while it lists a faulty member.",
            ),
            Self::ThermalSensor => format!(
                "Warns at the sensor's own maximum and fails at its own critical limit. With no \
                 maximum it warns {} °C below the critical limit. With no limits it warns at {} \
                 °C for a CPU, {} for a GPU, {} for NVMe, {} for another SSD, {} for a hard disk, \
                 {} for memory and {} for the rest. An implausible limit is not used, and an \
                 implausible reading is unknown.",
                thermal.below_critical,
                thermal.cpu_warn,
                thermal.gpu_warn,
                thermal.nvme_warn,
                thermal.ssd_warn,
                thermal.hdd_warn,
                thermal.memory_warn,
                thermal.other_warn
            ),
            Self::ThermalThrottle => format!(
                "Warns when a CPU was throttled for {}% of {}. Where the kernel counts only \
                 events, it warns from {} in that time.",
                throttle.time_warn, throttle.window, throttle.events_warn
            ),
            Self::ThermalFan => format!(
                "Fails when its alarm or fault flag is set, or when it has stopped and its device \
                 is within {} °C of a warning. A fan that rests on a cool device, and an empty \
                 header, are no fault.",
                thermal.fan_margin
            ),
            Self::PressureCpu => format!(
                "Warns when some task waited for {}% of the last minute. It never fails a node.",
                pressure.cpu_some_warn
            ),
            Self::PressureMemory => format!(
                "Warns when all tasks were stalled for {}% of the last minute, and fails from {}%.",
                pressure.memory_full_warn, pressure.memory_full_fail
            ),
            Self::PressureIo => format!(
                "Warns when all tasks were stalled for {}% of the last minute.",
                pressure.io_full_warn
            ),
            Self::MemoryAvailable => format!(
                "Warns at {}% available and fails at {}%, unless that is still {}.",
                memory.available_warn, memory.available_fail, memory.plenty
            ),
            Self::MemorySwap => format!(
                "Warns from {}% used or {} MiB/s swapped in, but only while memory is short: at \
                 most {}% is available, or some task waited for memory for {}% of the last minute.",
                memory.swap_used_warn,
                memory.swap_in_warn,
                memory.short_available,
                memory.short_stall
            ),
            Self::MemoryOom => format!(
                "Warns from {} kill in {}. A kill at a container's own limit does not count.",
                memory.oom_kills_warn, memory.oom_window
            ),
            Self::MemoryEcc => format!(
                "Fails from {} uncorrected error. Warns from {} corrected errors in {}, and when \
                 the kernel has retired memory as corrupted.",
                ecc.uncorrected_fail, ecc.corrected_warn, ecc.window
            ),
            Self::PciAer => format!(
                "Fails from {} fatal error since boot. Warns from {} new non-fatal error or {} \
                 corrected ones in {}.",
                pci.fatal_fail, pci.nonfatal_warn, pci.corrected_warn, pci.window
            ),
            Self::PciLink => String::from(
                "Warns when a link has fewer lanes than both the device and its port offer. Its \
                 speed is not judged, since idle devices lower it. Nor is the width, in a virtual \
                 machine that does not show the port.",
            ),
            Self::NetLink => format!(
                "Warns from {} losses of carrier or {} bad frames in {}, at half duplex, when it \
                 is slower than it has been, and when a link that was up is down. A port with no \
                 cable is skipped.",
                net.carrier_losses_warn, net.errors_warn, net.window
            ),
            Self::ClockSync => format!(
                "Warns when no time service disciplines the clock, from {} after boot. In a \
                 virtual machine that never had one it is unknown, since the hypervisor may keep \
                 the time.",
                clock.grace
            ),
            Self::WorkloadCpu => format!(
                "Warns when all of a run waited for a CPU for {}% of the last minute, and it has \
                 never been throttled. Throttling at its own limit is shown, and is no fault.",
                workload.cpu_full_warn
            ),
            Self::WorkloadMemory => String::from(
                "Warns when a process of a run was killed because the host ran out of memory. A \
                 kill at its own limit is shown, and is no fault.",
            ),
            Self::WorkloadIo => String::from(
                "Warns only if the policy sets `io_full_warn`, since a run can keep a sound disk \
                 busy by itself.",
            ),
            Self::ExpectHost | Self::ExpectCpu | Self::ExpectMemory | Self::ExpectSwap => {
                "Fails when the line is not met or cannot be verified, and names what was \
                 found."
                    .into()
            }
            Self::ExpectGpu | Self::ExpectDisk | Self::ExpectNet => {
                "Fails when fewer devices meet the line than its count, and names what was found. \
                 A device counts for one line only."
                    .into()
            }
            Self::ExpectRequire => "Fails when a check of that id is unknown, or when none was \
                measured."
                .into(),
            Self::ExpectBaseline => String::from(
                "Fails when the host has rebooted since the baseline. A device that has vanished \
                 since fails its own check.",
            ),
        }
    }
}

impl<'de> Deserialize<'de> for CheckId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::from_name(&name).ok_or_else(|| de::Error::unknown_variant(&name, Self::NAMES))
    }
}
