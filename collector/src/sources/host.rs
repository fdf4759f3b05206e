//! The host's description: its names, its CPUs and its clock.

use nix::unistd::gethostname;
use nodewell_proto::{Clock, Cpu, Host, Obstacle};
use procfs::{CpuInfo, FromRead, Uptime};

use crate::assemble::Fact;
use crate::probe::{Pace, Probe};
use crate::root::clean;
use crate::unread::{Read, ReadExt, failed, garbled, unread};
use crate::{Root, sys};

/// The kernel's error bound stops here when nothing disciplines the clock.
const UNDISCIPLINED_SECONDS: f64 = 16.0;
/// Parts of the vendor and product names that hypervisors give their guests.
const HYPERVISORS: [&str; 13] = [
    "Amazon EC2",
    "Google Compute Engine",
    "Virtual Machine",
    "QEMU",
    "KVM",
    "VMware",
    "Parallels",
    "Apple Virtualization",
    "OpenStack",
    "Alibaba Cloud ECS",
    "Cloud Hypervisor",
    "vServer",
    "dummy-virt",
];

pub(super) fn probes() -> Vec<Probe> {
    vec![
        Probe::new("host", Pace::Inventory, Host::default(), host),
        Probe::new("cpu", Pace::Rare, Cpu::default(), cpu),
        Probe::new("uptime", Pace::Slow, Fact::Uptime(None), |root| Fact::Uptime(uptime(root))),
        Probe::new("clock", Pace::Steady, Clock::default(), |root| {
            let clock = root.ask("clock", || clock(root));
            clock.unwrap_or_else(|why| Clock { unread: Some(why), ..Clock::default() })
        }),
    ]
}

pub fn host_name(root: &Root) -> Option<String> {
    let in_file =
        |path| root.text(path).ok().map(|name| clean(&name)).filter(|name| !name.is_empty());
    // Through a mounted /proc, a container would see its own name.
    if root.has_kernel_proc() && !root.is_live() {
        return in_file("/etc/hostname");
    }
    in_file("/proc/sys/kernel/hostname")
        .or_else(|| root.is_live().then(|| gethostname().ok()?.into_string().ok())?)
        .or_else(|| in_file("/etc/hostname"))
}

pub fn boot_id(root: &Root) -> String {
    root.dir("/proc/sys/kernel/random").label("boot_id")
}

/// Such as `Linux (Debian GNU/Linux 12)`.
fn os_name(os_release: &str) -> String {
    let value = |key| os_release.lines().find_map(|line| line.strip_prefix(key));
    let words = ["NAME=", "VERSION_ID="].into_iter().filter_map(value);
    match words.map(|it| it.trim_matches(['"', '\''])).collect::<Vec<_>>().join(" ") {
        distribution if distribution.is_empty() => "Linux".to_owned(),
        distribution => format!("Linux ({distribution})"),
    }
}

fn host(root: &Root) -> Host {
    let kernel = root.dir("/proc/sys/kernel");
    let dmi = root.dir("/sys/class/dmi/id");
    let os = root.ask("os", || match root.is_live() {
        true => Ok(os_name(&std::fs::read_to_string("/etc/os-release").unwrap_or_default())),
        false => Ok(String::new()),
    });
    let mut product = dmi.label("product_name");
    if product.is_empty() {
        product = root.dir("/sys/firmware/devicetree/base").label("model");
    }
    // Before Linux 6.1 there is no such file, and the kernel is the one that this program runs on.
    let mut arch = kernel.label("arch");
    if arch.is_empty() {
        let own =
            || Ok(if root.has_kernel_proc() { std::env::consts::ARCH } else { "" }.to_owned());
        arch = root.ask("arch", own).unwrap_or_default();
    }
    Host {
        arch,
        name: host_name(root).unwrap_or_default(),
        kernel: kernel.label("osrelease"),
        os: clean(&os.unwrap_or_default()),
        vendor: dmi.label("sys_vendor"),
        product,
        serial: dmi.label("product_serial"),
        firmware: dmi.label("bios_version"),
        boot_id: boot_id(root),
        unread: None,
    }
}

fn cpu(root: &Root) -> Cpu {
    const PATH: &str = "/proc/cpuinfo";
    let mut cpu = Cpu::default();
    let text = root.text(PATH).or_note(&mut cpu.unread).unwrap_or_default();
    // Parsing all of it would cost megabytes on a large host.
    let first = text.split("\n\n").next().unwrap_or_default();
    if let Ok(info) = CpuInfo::from_read(first.as_bytes()) {
        cpu.model = clean(info.model_name(0).unwrap_or_default());
        cpu.hypervisor = info.flags(0).is_some_and(|flags| flags.contains(&"hypervisor"));
    }
    cpu.arm = first.lines().any(|line| line.starts_with("CPU implementer"));
    cpu.hypervisor |= cpu.arm && firmware_is_virtual(root);
    let threads = text.lines().filter(|line| line.starts_with("processor")).count();
    cpu.threads = u32::try_from(threads).ok().filter(|threads| *threads > 0);
    if cpu.threads.is_none() {
        cpu.unread.get_or_insert_with(|| garbled(PATH));
    }
    cpu
}

/// Only x86 has a CPU flag for a hypervisor. Elsewhere the machine's name tells.
fn firmware_is_virtual(root: &Root) -> bool {
    let (dmi, tree) = (root.dir("/sys/class/dmi/id"), root.dir("/sys/firmware/devicetree/base"));
    let names =
        [dmi.label("sys_vendor"), dmi.label("product_name"), tree.label("compatible")].join(" ");
    // A cloud's bare machines bear its name too, as in `c7g.metal`.
    let is_named_so =
        HYPERVISORS.iter().any(|name| names.contains(name)) && !names.contains("metal");
    is_named_so || tree.has("hypervisor") || root.exists("/sys/hypervisor/type")
}

pub(crate) fn uptime(root: &Root) -> Option<u64> {
    let uptime = Uptime::from_read(&*root.bytes("/proc/uptime").ok()?).ok()?.uptime;
    (uptime >= 0.0).then_some(uptime as u64)
}

fn clock(root: &Root) -> Read<Clock> {
    if !root.is_live() && !root.has_kernel_proc() {
        return Err(unread(Obstacle::Missing, "this root is not a running host"));
    }
    let state = sys::clock_state().map_err(|error| failed("adjtimex", error))?;
    let max_error_seconds = state.maxerror as f64 / 1e6;
    // chrony sets the error bound always, and clears the flag only if told to.
    let synchronized =
        state.status & nix::libc::STA_UNSYNC == 0 || max_error_seconds < UNDISCIPLINED_SECONDS;
    Ok(Clock {
        synchronized: Some(synchronized),
        max_error_seconds: Some(max_error_seconds),
        unread: None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_os_is_named_with_its_version_if_it_has_one() {
        let debian = "PRETTY_NAME=\"x\"\nNAME=\"Debian GNU/Linux\"\nVERSION_ID=\"12\"\n";
        let names = [debian, "NAME=Arch", ""].map(super::os_name);
        assert_eq!(names, ["Linux (Debian GNU/Linux 12)", "Linux (Arch)", "Linux"]);
    }
}
