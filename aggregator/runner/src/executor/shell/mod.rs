//! Steps as processes of the aggregator's own user, on its host. It isolates nothing.

mod adoption;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use async_trait::async_trait;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

pub use self::adoption::become_shell_if_asked;
pub(crate) use self::adoption::{descendants, kill_tree};
use super::{Executor, Input, Output, Place, SCRATCH, Sandbox, SandboxId, SandboxPlan};
use crate::Fault;

/// Marks each process of a sandbox, so that it is found even by a later aggregator.
const SANDBOX_VARIABLE: &str = "NODEWELL_SANDBOX";
const WORKSPACE: &str = "workspace";

pub struct ShellExecutor {
    folder: PathBuf,
}

impl ShellExecutor {
    /// Each sandbox is a folder in `folder`. The program must call [`become_shell_if_asked`].
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }
}

#[async_trait]
impl Executor for ShellExecutor {
    async fn open(&self, plan: &SandboxPlan<'_>) -> Result<Box<dyn Sandbox>, Fault> {
        if !plan.workflow.services.is_empty() {
            return Err(Fault::code(
                "`services` need containers, which the shell executor has not",
            ));
        }
        plan.wait_for_host().await?;
        let root = self.folder.join(plan.id.as_str());
        for name in [WORKSPACE, SCRATCH] {
            let folder = root.join(name);
            std::fs::create_dir_all(&folder).map_err(Fault::cannot(format!("make {folder:?}")))?;
        }
        plan.log.note("running on this host, with no isolation");
        let root = root.to_string_lossy().into_owned();
        let place = Place { root, workspace_name: WORKSPACE, is_container: false, node: None };
        Ok(Box::new(HostSandbox { id: plan.id.clone(), place }))
    }

    async fn remove(&self, id: &SandboxId) -> Result<(), Fault> {
        let (mark, root) =
            (format!("{SANDBOX_VARIABLE}={id}").into(), self.folder.join(id.as_str()));
        let removing = tokio::task::spawn_blocking(move || {
            kill_marked(&mark);
            nodewell_base::remove_tree(&root).map_err(Fault::cannot(format!("remove {root:?}")))
        });
        removing.await.map_err(Fault::cannot("remove the sandbox"))?
    }

    async fn list(&self) -> Result<Vec<SandboxId>, Fault> {
        let entries = std::fs::create_dir_all(&self.folder).and_then(|()| self.folder.read_dir());
        let entries = entries.map_err(Fault::cannot(format!("use {:?}", self.folder)))?;
        Ok(entries
            .flatten()
            .filter_map(|it| it.file_name().into_string().ok())
            .map(SandboxId)
            .collect())
    }
}

/// Kills the processes that carry the mark, and their descendants.
fn kill_marked(mark: &OsString) {
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    // Bounded, since a process that waits on a dead disk outlives its SIGKILL.
    for _ in 0..50 {
        let Ok(mut system) = System::new() else { return };
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let living =
            || system.processes().values().filter(|it| it.status() != ProcessStatus::Zombie);
        let mut doomed: HashSet<_> =
            living().filter(|it| it.environ().contains(mark)).map(|it| it.pid()).collect();
        while let Some(child) = living().find(|it| {
            !doomed.contains(&it.pid())
                && it.parent().is_some_and(|parent| doomed.contains(&parent))
        }) {
            doomed.insert(child.pid());
        }
        if doomed.is_empty() {
            return;
        }
        for process in doomed.iter().filter_map(|&pid| system.process(pid)) {
            process.kill();
        }
    }
}

struct HostSandbox {
    id: SandboxId,
    place: Place,
}

impl HostSandbox {
    fn start_shell(&self) -> io::Result<(Input, Output)> {
        let is_kept = |name: &str| {
            matches!(name, "PATH" | "HOME" | "LANG" | "LANGUAGE") || name.starts_with("LC_")
        };
        let mut child = tokio::process::Command::from(adoption::shell_command())
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept)))
            .env(SANDBOX_VARIABLE, self.id.as_str())
            .current_dir(&self.place.root)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        tokio::spawn(async move {
            // What the shell started would hold its output open, and so hide its death.
            let group = child.id().map(|pid| nix::unistd::Pid::from_raw(pid.cast_signed()));
            let _ = child.wait().await;
            group.map(|group| nix::sys::signal::killpg(group, nix::sys::signal::SIGKILL))
        });
        Ok((Box::pin(input), Box::pin(output)))
    }
}

#[async_trait]
impl Sandbox for HostSandbox {
    fn place(&self) -> &Place {
        &self.place
    }

    async fn shell(&self) -> Result<(Input, Output), Option<Fault>> {
        Ok(self.start_shell().map_err(Fault::cannot("start sh"))?)
    }

    async fn explain_break(&self) -> Fault {
        Fault::infrastructure("the shell that runs the steps was killed")
    }
}
