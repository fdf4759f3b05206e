//! What a container has used, from the files of cgroup v2 or v1.

use nodewell_proto::{Obstacle, Resource, Unread, Workload};

use crate::Root;
use crate::root::{Dir, parent};
use crate::sources::{number_after, pressure};
use crate::unread::{ReadExt, garbled};

const MOUNTS: &str = "/sys/fs/cgroup";
const MEMORY_V1: &str = "/sys/fs/cgroup/memory";
/// cgroup v1 shows no limit as the largest count of pages.
const NO_LIMIT_V1: u64 = 1 << 62;

#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// One tree for all controllers.
    V2,
    /// A tree for each, with a container at the same path in all. `unified` has its pressure.
    V1,
}

impl Layout {
    pub fn of(root: &Root) -> Option<Self> {
        if root.dir(MOUNTS).has("cgroup.controllers") {
            return Some(Self::V2);
        }
        root.exists(MEMORY_V1).then_some(Self::V1)
    }

    /// The tree in which containers are looked for.
    pub fn top(self) -> &'static str {
        match self {
            Self::V2 => MOUNTS,
            Self::V1 => MEMORY_V1,
        }
    }
}

/// Reads one container, and remembers the peaks that the kernel does not keep.
pub(super) struct Meter {
    layout: Layout,
    /// The group's path from the top of the tree, with a leading slash.
    group: String,
    subject: Workload,
}

impl Meter {
    pub fn new(layout: Layout, path: &str, subject: Workload) -> Self {
        let group = path.strip_prefix(layout.top()).unwrap_or(path).to_owned();
        Self { layout, group, subject }
    }

    /// None once the container is gone.
    pub fn read(&mut self, root: &Root) -> Option<Workload> {
        let mut workload = self.subject.clone();
        let memory = self.dir(root, "memory");
        let mut files = Files { unread: None };
        workload.memory_limit_bytes = match self.layout {
            Layout::V2 => files.limit(&memory, "memory.max"),
            Layout::V1 => files.limit(&memory, "memory.limit_in_bytes"),
        };
        // Every service has a limit. The container that only holds the pod's namespaces has none.
        if workload.service && workload.memory_limit_bytes.is_none() {
            return None;
        }
        let held = match self.layout {
            Layout::V2 => files.read_v2(&memory, &mut workload),
            Layout::V1 => files.read_v1(|controller| self.dir(root, controller), &mut workload),
        };
        workload.processes = files.number(&self.dir(root, "pids"), "pids.current");
        let stalls = self.dir(root, "unified");
        for resource in pressure::RESOURCES {
            let pressure = pressure::read_file(root, resource, &stalls.join(stall_file(resource)));
            let obstacle = pressure.unread.as_ref().map(Unread::obstacle);
            if !matches!(obstacle, Some(Obstacle::Missing | Obstacle::Unsupported)) {
                workload.pressures.push(pressure);
            }
        }

        let peaks = &mut self.subject;
        peaks.peak_working_set_bytes = peaks.peak_working_set_bytes.max(workload.working_set_bytes);
        // Before Linux 5.19, cgroup v2 keeps no peak.
        peaks.peak_memory_bytes = peaks.peak_memory_bytes.max(workload.peak_memory_bytes).max(held);
        memory.exists().then_some(Workload {
            peak_working_set_bytes: peaks.peak_working_set_bytes,
            peak_memory_bytes: peaks.peak_memory_bytes,
            unread: files.unread,
            ..workload
        })
    }

    fn dir<'a>(&self, root: &'a Root, controller: &str) -> Dir<'a> {
        root.dir(match self.layout {
            Layout::V2 => [MOUNTS, &self.group].concat(),
            Layout::V1 => [MOUNTS, "/", controller, &self.group].concat(),
        })
    }
}

fn stall_file(resource: Resource) -> &'static str {
    match resource {
        Resource::Cpu | Resource::Unspecified => "cpu.pressure",
        Resource::Memory => "memory.pressure",
        Resource::Io => "io.pressure",
    }
}

/// Keeps the first failure. A controller that is switched off has no files, which is not a failure.
struct Files {
    unread: Option<Unread>,
}

impl Files {
    /// Returns the group's current memory use.
    fn read_v2(&mut self, group: &Dir, workload: &mut Workload) -> Option<u64> {
        let cpu = self.table(group, "cpu.stat");
        workload.cpu_microseconds = number_after(&cpu, "usage_usec");
        // `200000 100000`, or `max 100000`.
        let allowance = self.text(group, "cpu.max").unwrap_or_default();
        let mut allowance = allowance.split_whitespace().map(|word| word.parse().ok());
        workload.cpu_limit_millicores =
            millicores(allowance.next().flatten(), allowance.next().flatten());
        throttling(&cpu, number_after(&cpu, "throttled_usec"), workload);

        let held = self.number(group, "memory.current");
        let inactive = number_after(&self.table(group, "memory.stat"), "inactive_file");
        workload.working_set_bytes = working_set(held, inactive);
        workload.peak_memory_bytes = self.number(group, "memory.peak");
        let events = self.table(group, "memory.events");
        workload.oom_kills = number_after(&events, "oom_kill");
        workload.limit_ooms = number_after(&events, "oom");
        // A pod's limit is the sum of its containers', and is hit first: it also holds the pause
        // container.
        if workload.oom_kills > Some(0) && !workload.pod_uid.is_empty() {
            let events = self.table(&group.root.dir(parent(&group.path)), "memory.events");
            workload.limit_ooms = workload.limit_ooms.max(number_after(&events, "oom"));
        }

        // `8:0 rbytes=1459200 wbytes=314773504 rios=192 wios=353`
        if let Some(text) = self.text(group, "io.stat") {
            let lines = of_bottom_devices(group.root, &text);
            let total = |key| {
                let words = lines.iter().flat_map(|line| line.split(' '));
                sum(words.filter_map(|word| word.strip_prefix(key)))
            };
            workload.read_bytes = Some(total("rbytes="));
            workload.written_bytes = Some(total("wbytes="));
        }
        held
    }

    fn read_v1<'a>(
        &mut self,
        of: impl Fn(&str) -> Dir<'a>,
        workload: &mut Workload,
    ) -> Option<u64> {
        let cpu = of("cpu");
        workload.cpu_microseconds =
            self.number(&of("cpuacct"), "cpuacct.usage").map(|ns| ns / 1000);
        if let Some(quota) = self.limit(&cpu, "cpu.cfs_quota_us") {
            workload.cpu_limit_millicores =
                millicores(Some(quota), self.number(&cpu, "cpu.cfs_period_us"));
            let stat = self.table(&cpu, "cpu.stat");
            throttling(&stat, number_after(&stat, "throttled_time").map(|ns| ns / 1000), workload);
        }

        let memory = of("memory");
        let held = self.number(&memory, "memory.usage_in_bytes");
        let inactive = number_after(&self.table(&memory, "memory.stat"), "total_inactive_file");
        workload.working_set_bytes = working_set(held, inactive);
        workload.peak_memory_bytes = self.number(&memory, "memory.max_usage_in_bytes");
        workload.oom_kills = number_after(&self.table(&memory, "memory.oom_control"), "oom_kill");

        // `8:0 Read 1459200`
        if let Some(text) = self.text(&of("blkio"), "blkio.throttle.io_service_bytes") {
            let lines = of_bottom_devices(cpu.root, &text);
            let total = |key| sum(lines.iter().filter_map(|line| Some(line.split_once(key)?.1)));
            workload.read_bytes = Some(total(" Read "));
            workload.written_bytes = Some(total(" Write "));
        }
        held
    }

    fn text(&mut self, group: &Dir, name: &str) -> Option<String> {
        group.text(name).if_present(&mut self.unread)
    }

    fn number(&mut self, group: &Dir, name: &str) -> Option<u64> {
        group.number(name).if_present(&mut self.unread)
    }

    /// Lines of a key and a number.
    fn table(&mut self, group: &Dir, name: &str) -> String {
        let Some(text) = self.text(group, name) else { return String::new() };
        let first = text.lines().next().and_then(|line| line.split_once(' '));
        if first.is_none_or(|(_, number)| number.parse::<u64>().is_err()) {
            self.unread.get_or_insert_with(|| garbled(group.join(name)));
        }
        text
    }

    /// None where there is no limit.
    fn limit(&mut self, group: &Dir, name: &str) -> Option<u64> {
        let text = self.text(group, name).filter(|text| !matches!(text.trim(), "max" | "-1"))?;
        let limit = text.trim().parse().map_err(|_| garbled(group.join(name)));
        limit.or_note(&mut self.unread).filter(|limit| *limit < NO_LIMIT_V1)
    }
}

fn millicores(quota: Option<u64>, period: Option<u64>) -> Option<u64> {
    quota?.checked_mul(1000)?.checked_div(period?)
}

fn throttling(stat: &str, microseconds: Option<u64>, workload: &mut Workload) {
    if workload.cpu_limit_millicores.is_some() {
        workload.cpu_periods = number_after(stat, "nr_periods");
        workload.throttled_periods = number_after(stat, "nr_throttled");
        workload.throttled_microseconds = microseconds;
    }
}

/// The working set, as the kubelet counts it.
fn working_set(held: Option<u64>, inactive_file: Option<u64>) -> Option<u64> {
    Some(held?.saturating_sub(inactive_file?))
}

/// A device on top of others, as with LVM or md, would have its bytes counted twice.
fn of_bottom_devices<'a>(root: &Root, text: &'a str) -> Vec<&'a str> {
    let lines = text.lines().filter_map(|line| Some((line.split_once(' ')?.0, line)));
    let mut lines: Vec<_> = lines.filter(|(device, _)| device.contains(':')).collect();
    let mut devices: Vec<_> = lines.iter().map(|(device, _)| *device).collect();
    devices.dedup();
    if devices.len() > 1 {
        let has_parts = |device: &&str| {
            root.list(&format!("/sys/dev/block/{device}/slaves")).is_ok_and(|it| !it.is_empty())
        };
        devices.retain(has_parts);
        lines.retain(|(device, _)| !devices.contains(device));
    }
    lines.into_iter().map(|(_, line)| line).collect()
}

fn sum<'a>(numbers: impl Iterator<Item = &'a str>) -> u64 {
    numbers.filter_map(|number| number.parse().ok()).fold(0, u64::saturating_add)
}
