//! Making and removing a sandbox's folder and processes.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use async_trait::async_trait;
use nodewell_base::remove_tree;
use nodewell_workflow::Env;

use super::adoption;
use crate::blocking::blocking;
use crate::executor::interface::{
    Executor, Input, Output, SCRATCH, Sandbox, SandboxPaths, Stopped, WORKSPACE,
};
use crate::executor::plan::SandboxPlan;
use crate::executor::settings::SandboxSettings;
use crate::fault::Fault;
use crate::spec::SandboxId;

/// Marks each process of a sandbox, so that it is found even by a later aggregator.
const SANDBOX_VARIABLE: &str = "NODEWELL_SANDBOX";
const ARCH: &str = if cfg!(target_arch = "powerpc64") { "ppc64le" } else { std::env::consts::ARCH };

pub struct ShellExecutor {
    folder: PathBuf,
    /// This executor uses only the names of the sizes, and enforces no limit.
    settings: SandboxSettings,
}

impl ShellExecutor {
    /// Each sandbox is a folder in `folder`. The program must call
    /// [`super::become_shell_if_asked`].
    pub fn new(folder: PathBuf, settings: SandboxSettings) -> Self {
        Self { folder, settings }
    }
}

#[async_trait]
impl Executor for ShellExecutor {
    async fn open(&self, plan: &SandboxPlan<'_>) -> Result<Box<dyn Sandbox>, Fault> {
        if !plan.job.services.is_empty() {
            return Err(Fault::code("`services` need containers, and the shell executor has none"));
        }
        plan.size_class(&self.settings.sizes)?;
        plan.check_arch("this host", ARCH)?;
        plan.wait_for_host().await?;
        let root = self.folder.join(plan.id.as_str());
        for name in [WORKSPACE, SCRATCH] {
            let folder = root.join(name);
            std::fs::create_dir_all(&folder).map_err(Fault::cannot(format!("make {folder:?}")))?;
        }
        plan.log.note("running on this host, with no isolation");
        // The path is resolved as by `pwd -P`, since that is how tools write it into a cache.
        let root = root.canonicalize().unwrap_or(root).to_string_lossy().into_owned();
        let paths =
            SandboxPaths { root, workspace_name: WORKSPACE.to_owned(), is_container: false };
        let variables = self.settings.variables(&Env::new());
        Ok(Box::new(HostSandbox { id: plan.id.clone(), paths, variables }))
    }

    async fn remove(&self, id: &SandboxId) -> Result<(), Fault> {
        let (id, root) = (id.clone(), self.folder.join(id.as_str()));
        let cannot_remove = Fault::cannot(format!("remove {root:?}"));
        let remove = move || {
            adoption::kill_marked(SANDBOX_VARIABLE, id.as_str())?;
            remove_tree(&root)
        };
        blocking(remove).await.map_err(cannot_remove)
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

struct HostSandbox {
    id: SandboxId,
    paths: SandboxPaths,
    variables: Env,
}

impl HostSandbox {
    fn start_shell(&self) -> io::Result<(Input, Output)> {
        let is_kept = |name: &str| {
            matches!(name, "PATH" | "HOME" | "LANG" | "LANGUAGE") || name.starts_with("LC_")
        };
        let mut child = tokio::process::Command::from(adoption::shell_command())
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept)))
            .envs(&self.variables)
            .env(SANDBOX_VARIABLE, self.id.as_str())
            .current_dir(&self.paths.root)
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
    fn paths(&self) -> &SandboxPaths {
        &self.paths
    }

    async fn shell(&self) -> Result<(Input, Output), Stopped> {
        Ok(self.start_shell().map_err(Fault::cannot("start sh"))?)
    }

    async fn explain_break(&self) -> Fault {
        Fault::infrastructure("the shell that runs the steps was killed")
    }
}
