//! The lines that tell of a fault, as Linux 3.10 to 6.12 and NVIDIA's driver word them.
//!
//! A group is the start of a line, with what may follow it. The first row that matches decides.
//! No pattern may fit in the 15 bytes of a process's name, with which some lines begin.

use nodewell_proto::KernelEventKind::{self, *};

use self::Meaning::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Is(KernelEventKind),
    /// The line belongs to an event that another line announces, and counts only if that line was
    /// lost.
    Detail(KernelEventKind),
    /// The device's events of these kinds are over.
    Ends(&'static [KernelEventKind]),
    /// The line would match a later row, but is not a fault.
    Harmless,
    /// The rest of the line is the status of a machine check, which was found by polling or raised.
    MachineCheck {
        polled: bool,
    },
    Xid,
    Sxid,
}

type Rows = &'static [(&'static str, Meaning)];

/// `@` captures the device. A row's capture takes precedence over its group's.
pub(super) const GROUPS: &[(&str, Rows)] = &[
    ("", PLAIN),
    ("", BLOCK),
    ("blk_update_request: ", BLOCK),
    ("print_req_error: ", BLOCK),
    ("end_request: ", BLOCK),
    ("nvme @: ", NVME),
    ("ata@: ", ATA),
    ("sd %: [@] ", SCSI),
    ("EXT%-fs ", EXT4),
    ("XFS (@): ", XFS),
    ("BTRFS", BTRFS),
    ("md/", MD),
    ("mce: ", MACHINE_CHECK),
    ("[Hardware Error]: ", HARDWARE_ERROR),
    ("{%}[Hardware Error]: ", APEI),
    ("NVRM: ", NVIDIA),
    ("amdgpu @: ", AMDGPU),
    ("[drm", AMDGPU),
    ("amdgpu: ", AMDGPU),
    ("i915 @: ", INTEL_GPU),
    ("xe @: ", INTEL_GPU),
    ("[drm", INTEL_GPU),
    ("mlx5_core @: ", MELLANOX),
    ("mlx5_", MELLANOX),
    // Any driver and its device, then the same with a network interface.
    ("% @: ", PCI),
    ("% @: ", NIC),
    ("% % @: ", NIC),
];

const MOUNTED: Meaning = Ends(&[FilesystemStopped]);

const PLAIN: Rows = &[
    ("Buffer I/O error on dev @, logical", Is(DiskError)),
    ("Buffer I/O error on device @, logical", Is(DiskError)),
    ("block @: no available path - failing I/O", Is(DiskError)),
    // Status code type 2 means a media error.
    ("@: * LBA %, % blocks, *(sct 0x2 ", Is(DiskError)),
    ("Aborting journal on device @.", Is(FilesystemStopped)),
    ("JBD2: I/O error when updating journal superblock for @.", Is(FilesystemError)),
    ("F2FS-fs (@): Remounting filesystem read-only", Is(FilesystemStopped)),
    ("md: @: recovery done.", Ends(&[RaidDegraded])),
    ("EDAC @: % CE *on ", Is(HardwareCorrected)),
    ("EDAC @: % UE *on ", Is(HardwareUncorrected)),
    ("Memory failure: %: recovery action for ", Is(HardwareUncorrected)),
    ("Memory failure: %: Sending SIGBUS to ", Is(HardwareUncorrected)),
    ("MCE 0x%: recovery action for ", Is(HardwareUncorrected)),
    ("BERT: Error records from previous boot", Is(HardwareBeforeBoot)),
    ("NMI: PCI system error (SERR)", Is(HardwareRecovered)),
    ("NMI: IOCK error (debug", Is(HardwareRecovered)),
    ("DMAR: [*] Request device [@] *fault ", Is(IommuFault)),
    ("AMD-Vi: Event logged [% device=@ ", Is(IommuFault)),
    ("AMD-Vi: Completion-Wait loop timed out", Is(IommuFault)),
    ("BUG: kernel NULL pointer dereference", Is(Oops)),
    ("BUG: unable to handle ", Is(Oops)),
    ("BUG: Bad page state in ", Is(Oops)),
    ("Unable to handle kernel ", Is(Oops)),
    ("Internal error: Oops", Is(Oops)),
    ("Kernel panic - not syncing: ", Is(Oops)),
    ("kernel BUG at %:%!", Is(Oops)),
    ("Oops: *000% [#%] ", Is(Oops)),
    ("divide error: % [#", Is(Oops)),
    ("invalid opcode: % [#", Is(Oops)),
    ("general protection fault*: % [#", Is(Oops)),
    ("watchdog: Watchdog detected hard LOCKUP", Is(HardLockup)),
    ("watchdog: CPU%: Watchdog detected hard LOCKUP", Is(HardLockup)),
    ("NMI watchdog: Watchdog detected hard LOCKUP", Is(HardLockup)),
    ("Watchdog detected hard LOCKUP", Is(HardLockup)),
    ("watchdog: BUG: soft lockup - CPU", Is(SoftLockup)),
    ("NMI watchdog: BUG: soft lockup - CPU", Is(SoftLockup)),
    ("BUG: soft lockup - CPU", Is(SoftLockup)),
    ("BUG: workqueue lockup - pool", Is(SoftLockup)),
    ("rcu: INFO: % self-detected stall on CPU", Is(SoftLockup)),
    ("rcu: INFO: % detected stalls on CPUs", Is(SoftLockup)),
    ("INFO: rcu_% self-detected stall on CPU", Is(SoftLockup)),
    ("INFO: rcu_% detected stalls on CPUs", Is(SoftLockup)),
    ("INFO: task * blocked for more than ", Is(HungTask)),
    // A tunnel's queue stalls whenever the program behind it does.
    ("NETDEV WATCHDOG: % (tun)", Harmless),
    ("NETDEV WATCHDOG: @ (%): transmit queue ", Is(NicHang)),
    ("%: (slave @): link status definitely down", Is(BondMemberDown)),
    ("%: (slave @): link status definitely up", Ends(&[BondMemberDown])),
    ("%: (slave @): Releasing ", Ends(&[BondMemberDown])),
    ("% (unregistering): (slave @): Releasing ", Ends(&[BondMemberDown])),
    ("%: link status definitely down for interface @, ", Is(BondMemberDown)),
    ("%: link status definitely up for interface @, ", Ends(&[BondMemberDown])),
    ("@: now running without any active interface", Is(BondMemberDown)),
    ("@: active interface up!", Ends(&[BondMemberDown])),
    ("@ (unregistering): Released all slaves", Ends(&[BondMemberDown])),
    ("hwmon %: Undervoltage detected!", Is(Undervoltage)),
    ("Under-voltage detected! (", Is(Undervoltage)),
    ("nvidia-nvswitch%: SXid (PCI:@): ", Sxid),
];

const BLOCK: Rows = &[
    // A drive may refuse these, and is then not asked again.
    ("critical target error, dev *:(DISCARD)", Harmless),
    ("critical target error, dev *:(WRITE_", Harmless),
    ("I/O error, dev @, sector ", Is(DiskError)),
    ("critical medium error, dev @, sector ", Is(DiskError)),
    ("critical target error, dev @, sector ", Is(DiskError)),
    ("protection error, dev @, sector ", Is(DiskError)),
    ("timeout error, dev @, sector ", Is(DiskError)),
    ("device offline error, dev @, sector ", Is(DiskError)),
    ("recoverable transport error, dev @, sector ", Is(DiskCommand)),
];

const NVME: Rows = &[
    ("I/O *timeout, reset controller", Is(DiskReset)),
    ("I/O *timeout, disable controller", Is(DiskReset)),
    ("I/O *timeout, aborting", Is(DiskCommand)),
    ("I/O *timeout, completion polled", Is(DiskCommand)),
    ("controller is down; will reset", Is(DiskReset)),
    ("frozen state error detected", Is(DiskReset)),
    ("resetting controller due to persistent internal error", Is(DiskReset)),
    ("Device not ready; aborting reset", Is(DiskReset)),
    ("Device not ready; aborting initialisation", Is(DiskReset)),
    ("Disabling device after reset failure", Is(DiskDead)),
    ("Removing after probe failure", Is(DiskDead)),
    ("pci function ", Is(DiskAttached)),
];

const ATA: Rows = &[
    ("error: { *UNC ", Is(DiskError)),
    ("error: { *IDNF ", Is(DiskError)),
    ("error: { *}", Is(DiskCommand)),
    ("exception Emask ", Is(DiskCommand)),
    ("SError: { *}", Is(DiskCommand)),
    ("cmd * Emask 0x", Is(DiskCommand)),
    ("failed command: ", Is(DiskCommand)),
    ("limiting speed to ", Is(DiskDegraded)),
    ("limiting SATA link speed to ", Is(DiskDegraded)),
    ("NCQ disabled due to excessive errors", Is(DiskDegraded)),
    ("reset failed, giving up", Is(DiskReset)),
    ("revalidation failed (", Is(DiskCommand)),
    ("ATA-%: *, max UDMA", Is(DiskAttached)),
];

const SCSI: Rows = &[
    ("*Sense Key : Medium Error", Is(DiskError)),
    ("*Sense Key : Hardware Error", Is(DiskError)),
    ("*Add. Sense: Unrecovered read error", Is(DiskError)),
    ("*Medium access timeout failure. Offlining", Is(DiskDead)),
    ("*timing out command, waited ", Is(DiskCommand)),
    ("*FAILED Result: hostbyte=", Detail(DiskCommand)),
    ("*Add. Sense: I/O process terminated", Detail(DiskCommand)),
    ("Attached SCSI removable disk", Is(RemovableDiskAttached)),
    ("Attached SCSI disk", Is(DiskAttached)),
];

const EXT4: Rows = &[
    ("error (device @)", Is(FilesystemError)),
    ("(@): Remounting filesystem read-only", Is(FilesystemStopped)),
    ("(@): I/O error while writing superblock", Is(FilesystemError)),
    ("(@): previous I/O error to superblock", Is(FilesystemError)),
    ("(@): warning: mounting fs with errors", Is(FilesystemUnrepaired)),
    ("warning (device @): ext4_clear_journal_err:%: Filesystem error", Is(FilesystemUnrepaired)),
    ("(@): mounted filesystem ", MOUNTED),
];

const XFS: Rows = &[
    // A program asked for this shutdown.
    ("* detected at xfs_fs_goingdown", Harmless),
    ("*Shutting down filesystem", Is(FilesystemStopped)),
    ("Filesystem has been shut down due to log error", Is(FilesystemStopped)),
    ("Metadata corruption detected at ", Is(FilesystemError)),
    ("Metadata CRC error detected at ", Is(FilesystemError)),
    ("Corruption detected. Unmount", Is(FilesystemError)),
    ("Internal error ", Is(FilesystemError)),
    ("metadata I/O error", Is(FilesystemError)),
    ("log I/O error ", Is(FilesystemError)),
    ("Ending clean mount", MOUNTED),
    ("Ending recovery", MOUNTED),
];

/// After the device may come its state, as in `(device sda: state EA)` or `(device sda state EA)`.
const BTRFS: Rows = &[
    (" info (device @): forced readonly", Is(FilesystemStopped)),
    (" info (device @ state %): forced readonly", Is(FilesystemStopped)),
    (" info (device @): first mount of filesystem", MOUNTED),
    (" error (device @): bdev % errs: wr ", Is(FilesystemError)),
    (" error (device @): parent transid verify failed", Is(FilesystemError)),
    (" critical (device @): corrupt ", Is(FilesystemError)),
    (" warning (device @): csum failed root ", Is(FilesystemError)),
    (" warning (device @): checksum verify failed on ", Is(FilesystemError)),
    (": error (device @) in ", Is(FilesystemError)),
    (": error (device @ state %) in ", Is(FilesystemError)),
];

const MD: Rows = &[
    ("raid0@: Disk failure on ", Is(RaidDegraded)),
    ("linear@: Disk failure on ", Is(RaidDegraded)),
    ("%:@: Disk failure on ", Is(RaidDegraded)),
    ("raid1:@: active with 1 out of 2 mirrors", Is(RaidDegraded)),
    ("%:%: read error corrected (*on @)", Is(DiskError)),
];

const MACHINE_CHECK: Rows = &[
    ("[Hardware Error]: CPU %: Machine Check: % Bank %: ", MachineCheck { polled: true }),
    (
        "[Hardware Error]: CPU %: Machine Check Exception: % Bank %: ",
        MachineCheck { polled: false },
    ),
    ("[Hardware Error]: Machine check events logged", MachineCheck { polled: true }),
    ("[Hardware Error]: Machine check: ", Is(HardwareUncorrected)),
    ("[Hardware Error]: TSC ", Detail(HardwareCorrected)),
    ("[Hardware Error]: PROCESSOR ", Detail(HardwareCorrected)),
    ("Uncorrected hardware memory error in user-access", Is(HardwareUncorrected)),
    ("CPU% BANK% CMCI storm detected", Is(HardwareCorrected)),
];

/// Lines from AMD's decoder, and the firmware's record of the previous boot.
const HARDWARE_ERROR: Rows = &[
    ("CPU:% (%) MC%_STATUS[%]: 0x", MachineCheck { polled: true }),
    ("Corrected error, no action required", MachineCheck { polled: true }),
    ("Deferred error, no action required", Is(HardwareRecovered)),
    ("Uncorrected, software ", Is(HardwareUncorrected)),
    ("event severity: fatal", Is(HardwareBeforeBoot)),
];

const APEI: Rows = &[
    ("event severity: corrected", Is(HardwareCorrected)),
    ("event severity: recoverable", Is(HardwareRecovered)),
    ("event severity: fatal", Is(HardwareUncorrected)),
];

const PCI: Rows = &[
    ("AER: *Non-Fatal) error *received from @", Is(PciNonfatal)),
    ("AER: *Non-Fatal) error received: @", Is(PciNonfatal)),
    ("AER: *(Fatal) error *received from @", Is(PciFatal)),
    ("AER: *(Fatal) error received: @", Is(PciFatal)),
    ("PCIe Bus Error: severity=Correct", Is(PciCorrected)),
    ("AER: PCIe Bus Error: severity=Correct", Is(PciCorrected)),
    ("PCIe Bus Error: severity=% (Non-Fatal)", Is(PciNonfatal)),
    ("AER: PCIe Bus Error: severity=% (Non-Fatal)", Is(PciNonfatal)),
    ("PCIe Bus Error: severity=% (Fatal)", Is(PciFatal)),
    ("AER: PCIe Bus Error: severity=% (Fatal)", Is(PciFatal)),
    ("AMD-Vi: Event logged [IO_PAGE_FAULT ", Is(IommuFault)),
    ("Unhandled context fault: ", Is(IommuFault)),
];

const NIC: Rows = &[
    ("NETDEV WATCHDOG: CPU: ", Is(NicHang)),
    ("Detected Hardware Unit Hang", Is(NicHang)),
    ("Detected Tx Unit Hang", Is(NicHang)),
    ("Reset adapter unexpectedly", Is(NicHang)),
    ("TX timeout ", Is(NicHang)),
    ("RX timeout on channel", Is(NicHang)),
    ("tx_timeout recovery unsuccessful", Is(NicFault)),
    ("tx_timeout: VSI_", Is(NicHang)),
    ("PCIe link lost", Is(NicFault)),
    ("Adapter removed", Is(NicFault)),
    ("Firmware recovery mode detected", Is(NicFault)),
    ("Detected firmware fatal condition", Is(NicFault)),
    ("Received ECC Err", Is(NicFault)),
    ("The network adapter * because it overheated", Is(NicFault)),
    ("Network adapter has been stopped because it has over heated", Is(NicFault)),
];

/// This driver's lines begin with the name of a function.
const MELLANOX: Rows = &[
    ("*timeout. Will cause a leak of a command resource", Is(NicFault)),
    ("*device's health compromised", Is(NicFault)),
    ("*Fatal error % detected", Is(NicFault)),
    ("*health recovery failed", Is(NicFault)),
    ("*Port module event[error]: ", Is(NicFault)),
    ("*High temperature on sensors with bit set", Is(NicFault)),
];

const NVIDIA: Rows = &[
    ("Xid (PCI:@): ", Xid),
    ("Xid (PCI:@ GPU-I:*): ", Xid),
    ("GPU @: GPU has fallen off the bus", Is(GpuReboot)),
    ("GPU at @ has fallen off the bus", Is(GpuReboot)),
    (r"The NVIDIA GPU @\x0a*fallen off the bus", Is(GpuReboot)),
    ("fallen off the bus and is not responding", Is(GpuReboot)),
    ("Rate limiting GSP RPC error prints for GPU at PCI:@ (", Detail(GpuReset)),
    ("GPU% GSP RPC buffer contains function ", Detail(GpuNonfatal)),
    ("GPU @: RmInitAdapter failed!", Is(GpuWatch)),
    ("knvlink*Failed to update Rx Detect Link mask", Is(GpuWatch)),
    ("knvlink*postRxDetLinkMask failed", Is(GpuWatch)),
];

const AMDGPU: Rows = &[
    ("*GPU reset(%) failed", Is(GpuReboot)),
    ("*GPU Recovery Failed: ", Is(GpuReboot)),
    ("*ASIC reset failed with error", Is(GpuReboot)),
    ("*GPU reset end with ret = -", Is(GpuReboot)),
    ("*device lost from bus", Is(GpuReboot)),
    ("*amdgpu_device_ip_resume failed", Is(GpuReboot)),
    ("*GPU reset(%) succeeded", Ends(&[GpuReboot])),
    ("*Fatal error during GPU init", Is(GpuWatch)),
    ("*uncorrectable hardware error(ERREVENT", Is(GpuWatch)),
    ("*RAS records:% exceed threshold", Is(GpuReplace)),
    ("*ring % timeout", Is(GpuHang)),
    ("*GPU over temperature range", Is(GpuThrottled)),
    ("*GPU thermal throttling temperature reached", Is(GpuThrottled)),
];

const INTEL_GPU: Rows = &[
    ("*Failed to reset chip", Is(GpuReboot)),
    ("*declaring it wedged", Is(GpuReboot)),
    ("*CRITICAL: Xe has declared device % as wedged", Is(GpuReboot)),
    ("*GT%: reset failed (", Is(GpuReboot)),
    ("*GPU HANG: ecode ", Is(GpuHang)),
    ("*Timedout job: seqno=", Is(GpuHang)),
];
