//! Lines as the kernel's and the drivers' sources word them, and how each must be classified.

use nodewell_proto::KernelEventKind::{self, *};
use nodewell_proto::KernelLog;
use proptest::prelude::*;

use super::classify::{Change, classify};
use super::patterns::Meaning;
use super::{glob, patterns, tally};

const LATE: u64 = 1000;

#[rustfmt::skip]
const FAULTS: &[(&str, KernelEventKind, &str)] = &[
    ("I/O error, dev sdc, sector 8 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 2", DiskError, "sdc"),
    ("print_req_error: critical medium error, dev sdaa, sector 8", DiskError, "sdaa"),
    ("Buffer I/O error on dev dm-8, logical block 1, lost async page write", DiskError, "dm-8"),
    ("nvme1n1: Read(0x2) @ LBA 8, 8 blocks, Unrecovered Read Error (sct 0x2 / sc 0x81) DNR", DiskError, "nvme1n1"),
    ("nvme nvme2: I/O 7 QID 3 timeout, reset controller", DiskReset, "nvme2"),
    ("nvme nvme2: controller is down; will reset: CSTS=0xffffffff, PCI_STATUS=0x10", DiskReset, "nvme2"),
    ("nvme nvme2: Removing after probe failure status: -19", DiskDead, "nvme2"),
    ("ata12.00: error: { UNC }", DiskError, "ata12"),
    ("ata4: SError: { UnrecovData 10B8B BadCRC }", DiskCommand, "ata4"),
    ("ata4: limiting SATA link speed to 3.0 Gbps", DiskDegraded, "ata4"),
    ("sd 2:0:1:0: [sdd] tag#9 Sense Key : Hardware Error [current]", DiskError, "sdd"),
    ("Aborting journal on device dm-8-8.", FilesystemStopped, "dm-8"),
    ("EXT4-fs error (device sda2) in ext4_free_inode:362: Corrupt filesystem", FilesystemError, "sda2"),
    ("XFS (md1): Corruption of in-memory data (0x8) detected at f+0x1/0x2 [xfs] (a.c:1).  Shutting down filesystem.", FilesystemStopped, "md1"),
    ("BTRFS info (device sdb1: state EA): forced readonly", FilesystemStopped, "sdb1"),
    ("BTRFS info (device sdb1 state EA): forced readonly", FilesystemStopped, "sdb1"),
    ("BTRFS error (device sdb1): bdev /dev/sdb1 errs: wr 0, rd 1, flush 0, corrupt 0, gen 0", FilesystemError, "sdb1"),
    (r"md/raid1:md3: Disk failure on sdb1, disabling device.\x0amd/raid1:md3: Operation continuing", RaidDegraded, "md3"),
    ("mce: [Hardware Error]: CPU 3: Machine Check: 0 Bank 7: 8c00004000010090", HardwareCorrected, ""),
    ("mce: [Hardware Error]: CPU 3: Machine Check: 0 Bank 7: ac00004000010090", HardwareUncorrected, ""),
    ("[Hardware Error]: CPU:1 (19:1:1) MC17_STATUS[-|UE|MiscV|AddrV|-]: 0xbc002800000c0135", HardwareUncorrected, ""),
    ("{12}[Hardware Error]: event severity: corrected", HardwareCorrected, ""),
    ("EDAC MC2: 1 UE memory read error on DIMM_B1 (channel:1 page:0x1 offset:0x0 grain:32)", HardwareUncorrected, "mc2"),
    ("nvme 0000:3b:00.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer, (Receiver ID)", PciFatal, "0000:3b:00.0"),
    ("pcieport 0000:00:03.1: AER: Multiple Uncorrected (Non-Fatal) error received: 0000:3b:00.0", PciNonfatal, "0000:3b:00.0"),
    ("DMAR: [DMA Write] Request device [3b:00.1] PASID ffffffff fault addr 0 [fault reason 05]", IommuFault, "0000:3b:00.1"),
    ("ahci 0000:43:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0001 address=0x0 flags=0x0000]", IommuFault, "0000:43:00.0"),
    ("Oops: general protection fault, probably for non-canonical address 0x1: 0000 [#1] PREEMPT SMP", Oops, ""),
    ("watchdog: Watchdog detected hard LOCKUP on cpu 4", HardLockup, ""),
    ("rcu: INFO: rcu_preempt detected stalls on CPUs/tasks:", SoftLockup, ""),
    ("NETDEV WATCHDOG: eno1 (igb): transmit queue 2 timed out", NicHang, "eno1"),
    (r"e1000e 0000:00:1f.6 eno1: Detected Hardware Unit Hang:\x0a  TDH <1>", NicHang, "eno1"),
    ("ixgbe 0000:05:00.1: Adapter removed", NicFault, "0000:05:00.1"),
    ("hwmon hwmon1: Undervoltage detected!", Undervoltage, ""),
    ("[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring gfx_0.0.0 timeout, signaled seq=1, emitted seq=3", GpuHang, ""),
    ("amdgpu 0000:03:00.0: amdgpu: GPU reset(2) failed", GpuReboot, "0000:03:00.0"),
    ("i915 0000:00:02.0: [drm] *ERROR* GT0: Failed to reset chip", GpuReboot, "0000:00:02.0"),
    ("xe 0000:03:00.0: [drm] GT0: Timedout job: seqno=1, lrc_seqno=1, guc_id=2, flags=0x0 in a [1]", GpuHang, "0000:03:00.0"),
    ("NVRM: Xid (PCI:0000:1B:00 GPU-I:05): 95, pid=7, Uncontained: LTC TAG. RST: Yes", GpuReset, "0000:1b:00.0"),
    ("NVRM: Xid (PCI:0000:1b:00): 31, pid=7, name=a, Ch 00000008, intr 00000000. MMU Fault", GpuApplication, "0000:1b:00.0"),
    ("NVRM: Xid (PCI:0000:1b:00): 64, Row Remapper Error", GpuReplace, "0000:1b:00.0"),
    ("NVRM: Xid (PCI:0000:1b:00): 145, pid=7, name=a Fatal b, RLW Nonfatal XC0 i0 Link 1", GpuNonfatal, "0000:1b:00.0"),
    ("NVRM: Xid (PCI:0000:1b:00): 145, pid=7, name=a Nonfatal b, RLW Fatal XC0 i0 Link 1", GpuReset, "0000:1b:00.0"),
    ("NVRM: Xid (PCI:0000:1b:00): 154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)", GpuReboot, "0000:1b:00.0"),
    (r"NVRM: The NVIDIA GPU 0000:1b:00.0\x0aNVRM: (PCI ID: 10de:2330) installed in this system has\x0aNVRM: fallen off the bus", GpuReboot, "0000:1b:00.0"),
    ("nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): 24007, Fatal, Link 3 sourcetrack timeout", NvswitchFatal, "0000:c1:00.0"),
];

#[rustfmt::skip]
const NO_FAULTS: &[&str] = &[
    "I/O error, dev loop7, sector 0 op 0x1:(WRITE) flags 0x800 phys_seg 0 prio class 0",
    "I/O error, dev sr0, sector 0 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 0",
    "EXT4-fs error (device loop0p1): ext4_lookup:1855: inode #2: comm fuzz: deleted inode referenced",
    "critical target error, dev sda, sector 8 op 0x3:(DISCARD) flags 0x800 phys_seg 1 prio class 0",
    "operation not supported error, dev nvme0n1, sector 8 op 0x9:(WRITE_ZEROES) flags 0x0",
    "nvme0: Get Log Page(0x2), Invalid Field in Command (sct 0x0 / sc 0x2) DNR",
    "XFS (sdb): Log I/O Error (0x6) detected at xfs_fs_goingdown+0x1/0x2 [xfs].  Shutting down filesystem.",
    "ata2: SATA link down (SStatus 0 SControl 300)",
    "md/raid1:md0: active with 2 out of 2 mirrors",
    "EDAC MC0: Giving out device to module skx_edac controller Socket#0 IMC#0: DEV 0000:3a:0a.0",
    "{1}[Hardware Error]: event severity: info",
    "NETDEV WATCHDOG: tun0 (tun): transmit queue 0 timed out",
    "NVRM: Xid (PCI:0000:1b:00): 45, pid=7, name=a, Ch 00000001 caused by previous Xid 48",
    "nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): 12028, Severity 0 Engine instance 03",
    // A program chooses its own name, and the name of the file that it crashes in.
    "amdgpu: [7]: segfault at 0 ip 0 sp 0 error 4 in GPU reset(1) failed[1000+1000]",
    "traps: GPU reset(1) failed[7] trap invalid opcode ip:1 sp:1 error:0",
    "audit: type=1400 name=\"I/O error, dev sda, sector 8\"",
];

#[test]
fn each_fault_has_its_kind_and_its_device() {
    for (line, kind, device) in FAULTS {
        let found = classify(line, LATE).map(|finding| (finding.change, finding.device));
        assert_eq!(found, Some((Change::Add(*kind), (*device).to_owned())), "{line}");
    }
}

#[test]
fn what_only_looks_like_a_fault_is_none() {
    for line in NO_FAULTS {
        assert_eq!(classify(line, LATE), None, "{line}");
    }
}

#[test]
fn a_machine_check_that_is_found_at_boot_is_an_old_one() {
    let found =
        classify("mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 6: ee0000000040110a", 0);
    assert_eq!(found.unwrap().change, Change::Add(HardwareBeforeBoot));
}

#[test]
fn no_pattern_fits_in_the_name_of_a_process() {
    let of_group = |(start, rows): &(&str, &[(&str, Meaning)])| {
        rows.iter().map(|(row, _)| [*start, row].concat().replace('*', "")).collect::<Vec<_>>()
    };
    let short: Vec<_> =
        patterns::GROUPS.iter().flat_map(of_group).filter(|it| it.len() <= 15).collect();
    assert_eq!(short, [""; 0]);
}

fn count(log: &mut KernelLog, line: &str, seconds: u64) {
    tally::count(log, classify(line, seconds).unwrap(), String::new(), seconds, line);
}

#[test]
fn a_burst_is_one_event_and_one_that_never_ends_is_one_a_minute() {
    let mut log = KernelLog::default();
    (0..50).for_each(|second| count(&mut log, FAULTS[0].0, second));
    assert_eq!(log.events[0].count, 1);
    (50..6000).for_each(|second| count(&mut log, FAULTS[0].0, second));
    assert_eq!((log.events[0].count, log.events[0].began_seconds.len()), (100, 32));
}

#[test]
fn a_detail_counts_only_where_its_event_was_lost() {
    let mut log = KernelLog::default();
    count(&mut log, "mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 6: ee0000000040110a", 0);
    for seconds in [0, 100] {
        count(&mut log, "mce: [Hardware Error]: TSC 0 ADDR fef1ce80 MISC 43880014086", seconds);
    }
    let counts: Vec<_> = log.events.iter().map(|it| (it.kind(), &it.began_seconds[..])).collect();
    assert_eq!(counts, [(HardwareBeforeBoot, &[0][..]), (HardwareCorrected, &[100])]);
}

#[test]
fn a_flood_of_devices_is_bounded_and_hides_no_fatal_event() {
    let mut log = KernelLog::default();
    count(&mut log, "NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus.", 1);
    for number in 0..1000 {
        count(&mut log, &format!("I/O error, dev dm-{number}, sector 8"), 2 + number);
    }
    assert_eq!((log.events.len(), log.events[0].kind()), (128, GpuReboot));
}

proptest! {
    #[test]
    fn no_text_breaks_a_pattern(line in 0..FAULTS.len(), cut in 0..60usize, rest in "[é:@*% a0]{0,20}") {
        let text = format!("{}{rest}", &FAULTS[line].0[..cut.min(FAULTS[line].0.len())]);
        classify(&text, LATE);
        prop_assert_eq!(glob::strip("*", &text).map(|found| found.rest), Some(""));
    }
}
