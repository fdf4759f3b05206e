//! How each kind of event in the kernel's log is named and judged.

use nodewell_proto::KernelEventKind::{self, *};

use self::Severity::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Severity {
    /// The event is only evidence.
    Noted,
    /// The event warns from `corrected_warn` times in the window.
    Corrected,
    /// The event warns from `repeats_warn` times in the window.
    Repeated,
    /// The event warns for the length of the window.
    Warning,
    /// The event warns for the window, and fails from `repeats_fail` times in it.
    Serious,
    /// The event warns until a reboot, or until the log says that it is over.
    Lasting,
    /// Like `Lasting`, but the event fails.
    Fatal,
    /// The event fails until it is acknowledged.
    Latched,
}

pub(super) struct Kind {
    pub key: &'static str,
    pub noun: &'static str,
    pub severity: Severity,
    pub advice: &'static str,
}

const DRIVE: &str = "Run the drive's long self-test, and check its cable and its bay. If it goes \
    on, replace the drive.";
const LINK: &str = "Check the drive's cable, bay and power, and update its firmware.";
const FSCK: &str = "Unmount it and repair it, and look at the disk beneath it.";
const MEMORY: &str = "The kernel log and the BMC name the module or the CPU. Plan to replace it.";
const SLOT: &str = "Reseat the card and its riser.";
const STALL: &str =
    "The trace in the kernel log names the driver or the device that it waited for.";
pub(super) const NIC: &str =
    "Update the card's firmware and driver, and check its module and its cooling.";

/// None for a kind that is not a fault.
pub(super) fn of(kind: KernelEventKind) -> Option<Kind> {
    let (key, noun, severity, advice) = match kind {
        Unspecified | DiskAttached | RemovableDiskAttached => return None,
        DiskError => ("logged_io_errors", "I/O error", Serious, DRIVE),
        DiskCommand => ("logged_failed_commands", "failed or late command", Repeated, LINK),
        DiskReset => ("logged_resets", "controller timeout", Serious, LINK),
        DiskDegraded => ("logged_slowdowns", "fallback to a slower link", Warning, LINK),
        DiskDead => (
            "logged_disabled",
            "failure that disabled the drive",
            Fatal,
            "Power-cycle the host. If the drive stays away or fails again, replace it.",
        ),
        FilesystemError => ("logged_filesystem_errors", "filesystem error", Serious, FSCK),
        FilesystemUnrepaired => {
            ("logged_unrepaired_mounts", "mount with unrepaired errors", Warning, FSCK)
        }
        FilesystemStopped => ("logged_filesystem_stops", "filesystem shutdown", Fatal, FSCK),
        RaidDegraded => (
            "logged_lost_members",
            "lost member of an array",
            Warning,
            "Replace the member. `/proc/mdstat` or `lvs` names it.",
        ),
        HardwareCorrected => (
            "logged_corrected_errors",
            "corrected machine check or memory error",
            Corrected,
            MEMORY,
        ),
        HardwareRecovered => (
            "logged_recovered_errors",
            "recoverable hardware error",
            Serious,
            "The kernel log and the BMC name the part. Reseat it, or replace it.",
        ),
        HardwareUncorrected => (
            "logged_uncorrected_errors",
            "uncorrected machine check or memory error",
            Latched,
            "Drain the node, and replace the module or the CPU that the kernel log names. Then acknowledge this.",
        ),
        HardwareBeforeBoot => {
            ("logged_errors_before_boot", "hardware error from before the boot", Noted, "")
        }
        PciCorrected => ("logged_corrected_pci_errors", "corrected PCIe error", Corrected, SLOT),
        PciNonfatal => ("logged_nonfatal_pci_errors", "non-fatal PCIe error", Warning, SLOT),
        PciFatal => ("logged_fatal_pci_errors", "fatal PCIe error", Fatal, SLOT),
        IommuFault => (
            "logged_iommu_faults",
            "IOMMU fault",
            Repeated,
            "Update the device's driver and the host's firmware. If that does not help, replace the device.",
        ),
        Oops => (
            "logged_oopses",
            "kernel oops",
            Lasting,
            "Reboot, since the kernel may be damaged. If it happens again, update the kernel and test the memory.",
        ),
        HardLockup => ("logged_hard_lockups", "hard lockup of a CPU", Serious, STALL),
        SoftLockup => ("logged_soft_lockups", "soft lockup of a CPU", Repeated, STALL),
        HungTask => ("logged_hung_tasks", "hung task", Repeated, STALL),
        NicHang => ("logged_watchdog_timeouts", "watchdog timeout of a queue", Serious, NIC),
        NicFault => ("logged_adapter_faults", "fault of the adapter", Serious, NIC),
        BondMemberDown => (
            "logged_bond_failures",
            "link failure in a bond",
            Warning,
            "Check the cable or transceiver, and the port on the switch.",
        ),
        Undervoltage => (
            "logged_undervoltages",
            "drop of the supply's voltage",
            Warning,
            "Use a stronger power supply, and a short, thick cable.",
        ),
        GpuHang => (
            "logged_hangs",
            "GPU hang",
            Repeated,
            "One program can cause these. If several do, update the driver, and check the card's power.",
        ),
        GpuThrottled => (
            "logged_overheating",
            "report of a hot GPU",
            Warning,
            "Check the card's fans and the airflow.",
        ),
        GpuApplication => ("logged_application_faults", "fault of a program on the GPU", Noted, ""),
        GpuNonfatal => (
            "logged_nonfatal_errors",
            "non-fatal GPU error",
            Corrected,
            "Update the driver. If it goes on, run the maker's diagnostics.",
        ),
        GpuWatch => (
            "logged_gpu_errors",
            "GPU error",
            Warning,
            "Reset the GPU when it is idle. If it comes back, check its power and run the maker's diagnostics.",
        ),
        GpuReset => (
            "logged_needs_reset",
            "error that needs a GPU reset",
            Fatal,
            "Drain the GPU and reset it with `nvidia-smi -r`, then acknowledge this; or reboot. If it comes back, replace the card.",
        ),
        GpuReboot => (
            "logged_needs_reboot",
            "GPU error that needs a reboot",
            Fatal,
            "Drain the node and reboot it. If it comes back, check the card's power and seating.",
        ),
        GpuReplace => (
            "logged_needs_replacement",
            "GPU memory error that cannot be mended",
            Latched,
            "Replace the card, then acknowledge this.",
        ),
        NvswitchNonfatal => (
            "logged_nonfatal_switch_errors",
            "non-fatal NVSwitch error",
            Repeated,
            "Look at the fabric manager's log. If it goes on, have the board checked.",
        ),
        NvswitchFatal => (
            "logged_fatal_switch_errors",
            "fatal NVSwitch error",
            Fatal,
            "Drain the node and reboot it, which resets every GPU and switch. If it comes back, replace the board.",
        ),
    };
    Some(Kind { key, noun, severity, advice })
}
