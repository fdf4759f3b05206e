//! Finds which run a container belongs to, which its control group does not say.
//!
//! The runner starts each run's container as `sh -c SCRIPT nodewell-sandbox NAME`, and any user can
//! read a command line.

use std::cell::OnceCell;
use std::collections::HashMap;

use nodewell_proto::Obstacle;

use super::names;
use crate::Root;
use crate::unread::{Read, unread};

const MARK: &[u8] = b"nodewell-sandbox";
/// This is several times the length of the runner's own command line.
const MAX_COMMAND_BYTES: u64 = 2048;
const MAX_NAME_BYTES: usize = 63;

/// Looks for the runner's mark on processes, during one sample.
pub(super) struct Marks<'a> {
    /// Records the files that identify a run, if a snapshot is being taken.
    root: &'a Root,
    unrecorded: &'a Root,
    /// Each marked container's sandbox, where all processes had to be looked through.
    scanned: OnceCell<Option<HashMap<String, String>>>,
}

impl<'a> Marks<'a> {
    pub fn new(root: &'a Root, unrecorded: &'a Root) -> Read<Self> {
        if !root.exists("/proc/1") {
            let detail = "/proc hides the host's processes, which tell runs from other containers";
            return Err(unread(Obstacle::Denied, detail));
        }
        Ok(Self { root, unrecorded, scanned: OnceCell::new() })
    }

    pub fn sandbox_of(&self, container_id: &str, group: &str) -> Option<String> {
        match self.scanned.get_or_init(|| self.must_scan().then(|| self.scan())) {
            Some(marked) => marked.get(container_id).cloned(),
            None => self.members(group).lines().find_map(|pid| self.mark_on(pid)),
        }
    }

    /// A group lists its processes by their numbers in the reader's PID namespace. In a pod of
    /// its own, the agent gets none that the host's /proc knows.
    fn must_scan(&self) -> bool {
        let shares_numbers = || {
            let status = self.unrecorded.text("/proc/self/status").unwrap_or_default();
            let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
            numbers.is_some_and(|numbers| numbers.split_whitespace().count() == 1)
        };
        self.root.is_snapshot() || (self.root.has_kernel_proc() && !shares_numbers())
    }

    /// crun keeps a container's processes one level further down.
    fn members(&self, group: &str) -> String {
        let group = self.unrecorded.dir(group);
        let listed = |file| group.text(file).ok().filter(|pids| !pids.is_empty());
        listed("cgroup.procs").or_else(|| listed("container/cgroup.procs")).unwrap_or_default()
    }

    fn scan(&self) -> HashMap<String, String> {
        let marked = |pid: &String| {
            let sandbox = self.mark_on(pid)?;
            let groups = self.unrecorded.text(&format!("/proc/{pid}/cgroup")).ok()?;
            let id = groups.rsplit(['/', '\n']).find_map(names::container_id)?;
            Some((id.to_owned(), sandbox))
        };
        self.unrecorded.directories("/proc").unwrap_or_default().iter().filter_map(marked).collect()
    }

    fn mark_on(&self, pid: &str) -> Option<String> {
        let process = self.unrecorded.dir(format!("/proc/{}", pid.parse::<u32>().ok()?));
        // Reading a command line takes that process's memory lock, and reading its name does not.
        process.bytes("comm").ok().filter(|name| name == b"sh\n")?;
        let command = self.unrecorded.head(&process.join("cmdline"), MAX_COMMAND_BYTES).ok()?;
        let sandbox = sandbox_in(&command)?;
        if self.root.recorder().is_some() {
            for file in ["comm", "cmdline", "cgroup"] {
                _ = self.root.bytes(&process.join(file));
            }
        }
        Some(sandbox.to_owned())
    }
}

fn sandbox_in(command: &[u8]) -> Option<&str> {
    let mut words = command.strip_suffix(&[0])?.rsplit(|byte| *byte == 0);
    let (name, mark) = (words.next()?, words.next()?);
    let is_name = (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-');
    str::from_utf8(name).ok().filter(|_| mark == MARK && is_name)
}
