//! How fast the CPUs may run, and how fast the busy ones do.

use nodewell_proto::CpuSpeed;

use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::Dir;

const CPUS: &str = "/sys/devices/system/cpu";
const BUSY_SHARE: f64 = 0.9;
/// Reading a speed may interrupt the CPU, so only a few are asked.
const MAX_ASKED: usize = 4;

/// A CPU's name, with the ticks that it has worked and all of its ticks.
type Times = (String, u64, u64);

pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::new("cpufreq", Pace::Inventory, CpuSpeed::default(), |root| {
        let mut earlier = None;
        let probe = Probe::new("speed", Pace::Steady, CpuSpeed::default(), move |root| {
            read(root, &mut earlier)
        });
        Vec::from_iter(root.dir(CPUS).has("cpu0/cpufreq").then_some(probe))
    })]
}

fn read(root: &Root, earlier: &mut Option<Vec<Times>>) -> CpuSpeed {
    let now = times(&root.text("/proc/stat").unwrap_or_default());
    let busy: Vec<_> = match earlier.as_ref().filter(|earlier| **earlier != now) {
        Some(earlier) => now
            .iter()
            .zip(earlier)
            .filter(|(now, then)| is_busy(now, then))
            .map(|it| it.0)
            .collect(),
        None if are_all_busy(root, now.len()) => now.iter().collect(),
        None => Vec::new(),
    };
    let cpus = root.dir(CPUS);
    let asked = busy.iter().step_by(busy.len().div_ceil(MAX_ASKED).max(1));
    let with_speed =
        |(name, ..): &&Times| Some((megahertz(&cpus.dir(name), "scaling_cur_freq")?, name.clone()));
    let fastest = asked.filter_map(with_speed).max();
    let cpu = cpus.dir(fastest.as_ref().map_or("cpu0", |(_, name)| name));
    *earlier = Some(now);
    let nominal = || cpu.number("acpi_cppc/nominal_freq").ok().filter(|mhz| *mhz > 0);
    CpuSpeed {
        max_mhz: megahertz(&cpu, "cpuinfo_max_freq"),
        base_mhz: megahertz(&cpu, "base_frequency").or_else(nominal),
        limit_mhz: megahertz(&cpu, "scaling_max_freq"),
        firmware_limit_mhz: megahertz(&cpu, "bios_limit"),
        busy_mhz: fastest.map(|(mhz, _)| mhz),
        unread: None,
    }
}

fn megahertz(cpu: &Dir, file: &str) -> Option<u32> {
    cpu.dir("cpufreq")
        .number::<u32>(file)
        .ok()
        .map(|kilohertz| kilohertz / 1000)
        .filter(|mhz| *mhz > 0)
}

/// `cpu3 USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ STEAL`. A governor may leave niced work slow.
fn times(stat: &str) -> Vec<Times> {
    let of_line = |line: &str| {
        let (name, ticks) =
            line.split_once(' ').filter(|(name, _)| super::is_numbered(name, "cpu"))?;
        let ticks: Vec<u64> =
            ticks.split_whitespace().take(8).map_while(|it| it.parse().ok()).collect();
        let all = ticks.iter().copied().fold(0, u64::saturating_add);
        Some((name.to_owned(), ticks.first()?.saturating_add(*ticks.get(2)?), all))
    };
    stat.lines().filter_map(of_line).collect()
}

fn is_busy((name, worked, all): &Times, (earlier_name, had_worked, had_all): &Times) -> bool {
    let (worked, all) = (worked.saturating_sub(*had_worked), all.saturating_sub(*had_all));
    name == earlier_name && all > 0 && worked as f64 >= BUSY_SHARE * all as f64
}

/// With no earlier reading, only the load average can tell: `7.93 7.10 5.02 9/812 4242`.
fn are_all_busy(root: &Root, cpus: usize) -> bool {
    let text = root.dir("/proc").label("loadavg");
    let numbers: Vec<f64> = text.split([' ', '/']).map_while(|it| it.parse().ok()).collect();
    matches!(numbers[..], [load, _, _, running, ..] if load.min(running) >= BUSY_SHARE * cpus as f64)
}
