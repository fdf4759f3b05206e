//! The one shell that starts every step. It outlives them, so that their background processes
//! keep an output to write to, and a further step costs no new exec.

use std::fmt::Write;

use super::Stopped;
use super::shell::{Shell, quote};
use crate::executor::{Place, Sandbox};
use crate::workflow::Env;
use crate::{Fault, Log};

pub struct Session {
    shell: Shell,
    pid: u32,
    /// Begins the tag of each of its steps.
    tag: String,
}

/// What `functions.sh` finds processes by.
pub struct StepProcesses {
    pub session_pid: u32,
    pub tag: String,
}

pub struct Exit {
    pub code: u8,
    pub ran_out_of_memory: bool,
}

impl Session {
    pub async fn open(sandbox: &dyn Sandbox) -> Result<Self, Stopped> {
        let mut shell = Shell::open(sandbox).await?;
        // A step's `kill 0` reaches this shell too. Unlike ignoring, a handler is not inherited.
        let mut script = "trap : HUP INT QUIT TERM; _sh=$(command -v sh)\n".to_owned();
        if sandbox.place().is_container {
            let home = quote(&sandbox.place().scratch("home"));
            let _ = writeln!(script, r#"[ -w "${{HOME:-}}" ] || export HOME={home}"#);
        }
        let pid = shell.ask(&(script + "answer $$"), &mut |_| Ok(())).await?;
        Ok(Self {
            shell,
            pid: pid.parse().map_err(|_| Stopped::Broken)?,
            tag: crate::random_id(12),
        })
    }

    pub fn all_processes(&self) -> StepProcesses {
        StepProcesses { session_pid: self.pid, tag: self.tag.clone() }
    }

    pub fn processes(&self, number: usize) -> StepProcesses {
        StepProcesses { session_pid: self.pid, tag: format!("{}.{number}.", self.tag) }
    }

    /// Variables go over the stream, so they are in no spec, argument or file.
    pub async fn run(
        &mut self,
        place: &Place,
        number: usize,
        script: &str,
        env: &Env,
        log: &Log,
    ) -> Result<Exit, Stopped> {
        let file = quote(&place.scratch(&format!("step-{number}")));
        let exports: String =
            env.iter().map(|(name, value)| format!(" {name}={}", quote(value))).collect();
        let command = format!(
            "count_oom_kills; _before=$_kills
            ( printf %s {script} >{file} && cd {workspace} && set -- \"$_sh\" &&
              export{exports} NODEWELL_STEP_TAG={tag} && exec \"$1\" -e {file} ) </dev/null
            _status=$?; count_oom_kills; answer $_status $((_kills - _before))",
            script = quote(script),
            workspace = quote(&place.workspace()),
            tag = self.processes(number).tag,
        );
        let mut keep = |bytes: &[u8]| log.output(bytes).map_err(Fault::cannot("write the log"));
        let answer = self.shell.ask(&command, &mut keep).await?;
        let (code, oom_kills) = answer.split_once(' ').ok_or(Stopped::Broken)?;
        Ok(Exit {
            code: code.parse().map_err(|_| Stopped::Broken)?,
            // Outside a container the count is the whole host's.
            ran_out_of_memory: place.is_container && oom_kills != "0",
        })
    }
}
