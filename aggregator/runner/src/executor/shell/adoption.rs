//! Keeps a step's processes below its shell, so that they can all be found.
//!
//! The kernel gives an orphan to its nearest ancestor that is a subreaper. `sh` cannot make itself
//! one, but stays one across an exec. So each shell starts as this program, which then becomes
//! `sh`.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use procfs::process::{Process, Stat};

const ARGUMENT: &str = "--become-shell";

/// Starts an `sh` that leads a session of its own, and adopts all its descendants.
pub(super) fn shell_command() -> Command {
    // This path works even when an upgrade has replaced the file.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("nodewell").arg(ARGUMENT);
    command
}

/// The program's `main` calls this first. It returns only if this is no such process, or on an
/// error.
pub fn become_shell_if_asked() -> io::Result<()> {
    if std::env::args_os().nth(1).is_none_or(|first| first != ARGUMENT) {
        return Ok(());
    }
    nix::unistd::setsid()?;
    nix::sys::prctl::set_child_subreaper(true)?;
    Err(Command::new("sh").exec())
}

/// Kills an idle shell and all below it. Returns how many descendants were killed, or `None` if one
/// does not die.
pub(crate) fn kill_tree(shell: u32, timeout: Duration) -> io::Result<Option<usize>> {
    let (shell, started) = (shell.cast_signed(), Instant::now());
    let (mut killed, mut seen_last) = (BTreeSet::new(), BTreeSet::new());
    while started.elapsed() < timeout {
        let below = descendants(shell)?;
        // A process that keeps forking exits before it is found, but its zombies still name its
        // group.
        for group in below.iter().map(|it| it.pgrp).filter(|&it| it > 1).collect::<BTreeSet<_>>() {
            let _ = killpg(Pid::from_raw(group), Signal::SIGSTOP);
        }
        let living: Vec<_> = below.iter().filter(|it| is_alive(it)).map(|it| it.pid).collect();
        for &pid in &living {
            let _ = kill(Pid::from_raw(pid), Signal::SIGKILL);
        }
        // An idle shell reaps nothing, so a fork between two scans shows as a new id.
        let seen = below.iter().map(|process| process.pid).collect();
        if living.is_empty() && seen == seen_last {
            let _ = kill(Pid::from_raw(shell), Signal::SIGKILL);
            return Ok(Some(killed.len()));
        }
        killed.extend(living);
        seen_last = seen;
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(None)
}

/// Kills the processes that have this variable with this value, and their descendants.
pub(super) fn kill_marked(variable: &str, value: &str) -> io::Result<()> {
    let is_marked = |process: &Process| {
        process
            .environ()
            .is_ok_and(|all| all.get(OsStr::new(variable)).is_some_and(|it| it == value))
    };
    // The loop is bounded, since a process that waits on a dead disk outlives its SIGKILL.
    for _ in 0..50 {
        let processes = procfs::process::all_processes().map_err(io::Error::other)?.flatten();
        let marked: Vec<_> = processes.filter(is_marked).map(|process| process.pid).collect();
        if marked.is_empty() {
            break;
        }
        for pid in below(marked.clone())?.iter().map(|it| it.pid).chain(marked) {
            let _ = kill(Pid::from_raw(pid), Signal::SIGKILL);
        }
    }
    Ok(())
}

/// A process whose first thread has ended looks like a zombie.
fn is_alive(process: &Stat) -> bool {
    !matches!(process.state, 'Z' | 'X') || process.num_threads > 1
}

pub(crate) fn descendants(root: i32) -> io::Result<Vec<Stat>> {
    below(vec![root])
}

fn below(mut parents: Vec<i32>) -> io::Result<Vec<Stat>> {
    let mut children: HashMap<i32, Vec<Stat>> = HashMap::new();
    let processes = procfs::process::all_processes().map_err(io::Error::other)?;
    for process in processes.flatten().filter_map(|process| process.stat().ok()) {
        children.entry(process.ppid).or_default().push(process);
    }
    let mut found = Vec::new();
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            parents.push(child.pid);
            found.push(child);
        }
    }
    Ok(found)
}
