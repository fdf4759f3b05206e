//! A second shell beside the steps': the heartbeat, the way to kill a step, and a dead man's
//! switch.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;

use super::shell::Shell;
use crate::executor::{Sandbox, Stopped};

const HEARTBEAT: Duration = Duration::from_secs(3);
/// After this long without an answer, the sandbox is asked whether it is lost.
pub const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(20);
/// A container that is only starved of CPU or memory gets this many such silences in a row.
const MAX_SILENCES: usize = 9;
const MAX_OUTPUT_BYTES: usize = 4096;

/// What `functions.sh` finds processes by.
pub struct StepProcesses {
    pub session_pid: u32,
    pub tag: String,
}

pub struct Control {
    shell: Mutex<Shell>,
    session_pid: AtomicU32,
}

impl Control {
    /// When this shell's stream closes, as when the runner is killed, the sandbox ends itself.
    pub async fn open(sandbox: &dyn Sandbox) -> Result<Self, Stopped> {
        let control =
            Self { shell: Mutex::new(Shell::open(sandbox).await?), session_pid: AtomicU32::new(0) };
        let end_sandbox = match sandbox.paths().is_container {
            true => "kill -s USR1 1",
            false => {
                "[ -z \"$_session\" ] || { _adopter=$_session; kill_step $_session $_tag; \
                 kill -s KILL $_session; }"
            }
        };
        control.ask(&format!("trap '{end_sandbox}' EXIT; trap exit HUP PIPE; answer")).await?;
        Ok(control)
    }

    pub async fn ask(&self, script: &str) -> Result<String, Stopped> {
        self.shell.lock().await.ask(script, &mut |_| Ok(())).await
    }

    /// Discards the late answer to a heartbeat whose caller was dropped.
    pub async fn catch_up(&self) -> Result<(), Stopped> {
        let (mut shell, mut script) = (self.shell.lock().await, "answer now");
        while shell.ask(script, &mut |_| Ok(())).await? != "now" {
            script = ":";
        }
        Ok(())
    }

    /// Runs a short script, and returns what it prints.
    pub async fn output_of(&self, script: &str) -> Result<String, Stopped> {
        let mut printed = Vec::new();
        let mut keep = |bytes: &[u8]| {
            printed.extend(bytes.iter().take(MAX_OUTPUT_BYTES.saturating_sub(printed.len())));
            Ok(())
        };
        self.shell.lock().await.ask(script, &mut keep).await?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    /// The process id of the session that is guarded, or 0 before there is one.
    pub fn session_pid(&self) -> u32 {
        self.session_pid.load(Ordering::Relaxed)
    }

    /// Sets the processes that the dead man's switch kills when there is no container to end.
    pub async fn guard(&self, processes: &StepProcesses) -> Result<(), Stopped> {
        let StepProcesses { session_pid, tag } = processes;
        self.session_pid.store(*session_pid, Ordering::Relaxed);
        self.ask(&format!("_session={session_pid} _tag={tag}; answer")).await.map(drop)
    }

    /// Disarms the switch once the session is dead, since its process id may be reused.
    pub async fn disarm(&self) -> Result<(), Stopped> {
        self.ask("_session=; answer").await.map(drop)
    }

    pub async fn terminate(&self, processes: &StepProcesses) -> Result<(), Stopped> {
        let StepProcesses { session_pid, tag } = processes;
        self.ask(&format!("signal_step {session_pid} {tag} TERM; answer")).await.map(drop)
    }

    pub async fn kill(&self, processes: &StepProcesses) -> Result<(), Stopped> {
        let StepProcesses { session_pid, tag } = processes;
        self.ask(&format!("kill_step {session_pid} {tag}; answer")).await.map(drop)
    }

    /// Sends heartbeats, and returns only when the sandbox stops answering. This tells a dead
    /// sandbox from a quiet step.
    pub async fn heartbeat(&self, sandbox: &dyn Sandbox) -> Stopped {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            let answer = tokio::select! {
                biased;
                answer = self.ask("answer") => answer,
                stopped = give_up(sandbox) => Err(stopped),
            };
            if let Err(stopped) = answer {
                return stopped;
            }
        }
    }
}

async fn give_up(sandbox: &dyn Sandbox) -> Stopped {
    // The silences are counted, not timed, so that a pause of the aggregator is not blamed on the
    // sandbox.
    for _ in 0..MAX_SILENCES {
        tokio::time::sleep(SUSPICIOUS_SILENCE).await;
        if let Some(fault) = sandbox.explain_silence().await {
            return fault.into();
        }
    }
    Stopped::Broken
}
