//! What a sandbox has used.

/// Defines `read_counters`.
pub const COUNTERS_SCRIPT: &str = include_str!("counters.sh");

/// The counters of the container's cgroup, or of a shell run's process tree. `None` means unknown,
/// not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counters {
    pub cpu_microseconds: Option<u64>,
    pub cpu_periods: Option<u64>,
    pub throttled_periods: Option<u64>,
    /// Includes the page cache.
    pub memory_bytes: Option<u64>,
    pub peak_memory_bytes: Option<u64>,
    /// The part of the page cache that the kernel takes back first.
    pub inactive_file_bytes: Option<u64>,
    /// OOM kills, by the host or at the container's own limit.
    pub oom_kills: Option<u64>,
    /// How often the container's own limit called the OOM killer. Only cgroup v2 tells.
    pub limit_ooms: Option<u64>,
    pub processes: Option<u64>,
    pub read_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
    pub memory_limit_bytes: Option<u64>,
}

impl Counters {
    /// Parses the output of `read_counters` in `counters.sh`.
    pub(crate) fn parse(text: &str) -> Self {
        let mut numbers = text.trim().split(',').map(|word| word.parse().ok());
        let mut next = || numbers.next().flatten();
        Self {
            cpu_microseconds: next(),
            cpu_periods: next(),
            throttled_periods: next(),
            memory_bytes: next(),
            peak_memory_bytes: next(),
            inactive_file_bytes: next(),
            oom_kills: next(),
            limit_ooms: next(),
            processes: next(),
            read_bytes: next(),
            written_bytes: next(),
            memory_limit_bytes: next(),
        }
    }

    /// The memory use that the kubelet goes by when it evicts.
    pub fn working_set_bytes(&self) -> Option<u64> {
        Some(self.memory_bytes?.saturating_sub(self.inactive_file_bytes.unwrap_or(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[(&str, &str)]) -> Counters {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
        let script = [COUNTERS_SCRIPT, r#"read_counters "$0"; echo "$_counters""#];
        let mut sh = std::process::Command::new("sh");
        let output = sh.arg("-c").arg(script.concat()).arg(root.path()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        Counters::parse(&String::from_utf8_lossy(&output.stdout))
    }

    #[test]
    fn both_versions_of_cgroups_give_the_same_counters() {
        let v2 = read(&[
            ("cpu.stat", "usage_usec 1500\nuser_usec 9\nnr_periods 10\nnr_throttled 6"),
            ("memory.current", "5000000000"),
            ("memory.peak", "6000000000"),
            ("memory.stat", "anon 1\ninactive_file 1000000000\nactive_file 7"),
            ("memory.events", "max 40\noom 2\noom_kill 1\noom_group_kill 0"),
            ("pids.current", "4"),
            ("memory.max", "7"),
            ("io.stat", "8:0 rbytes=10 wbytes=20 rios=1\n259:0 rbytes=1 wbytes=2 rios=1"),
        ]);
        let v1 = read(&[
            ("cpuacct/cpuacct.usage", "1500999"),
            ("cpu/cpu.stat", "nr_periods 10\nnr_throttled 6\nthrottled_time 8"),
            ("memory/memory.usage_in_bytes", "5000000000"),
            ("memory/memory.max_usage_in_bytes", "6000000000"),
            ("memory/memory.stat", "inactive_file 3\ntotal_inactive_file 1000000000"),
            ("memory/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 1"),
            ("pids/pids.current", "4"),
            ("memory/memory.limit_in_bytes", "7"),
            ("blkio/blkio.throttle.io_service_bytes", "8:0 Read 11\n8:0 Write 22\nTotal 33"),
        ]);
        assert_eq!(v2, Counters::parse("1500,10,6,5000000000,6000000000,1000000000,1,2,4,11,22,7"));
        assert_eq!(v1, Counters { limit_ooms: None, ..v2 });
        assert_eq!(v2.working_set_bytes(), Some(4_000_000_000));
    }

    #[test]
    fn the_hosts_own_root_group_is_not_taken_for_the_containers() {
        assert_eq!(read(&[("cpu.stat", "usage_usec 1500")]), Counters::default());
    }
}
