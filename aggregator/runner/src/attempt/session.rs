//! The one shell that starts every step. It outlives them, so that their background processes
//! keep an output to write to, and a further step costs no new exec.

use std::fmt::Write;

use nodewell_workflow::Env;

use super::shell::{Shell, quote};
use super::{Counters, Stopped, meter, process_tree};
use crate::executor::{Place, Sandbox};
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
    pub before: Counters,
    pub after: Counters,
}

impl Exit {
    pub fn ran_out_of_memory(&self) -> bool {
        self.after.oom_kills > self.before.oom_kills
    }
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
            tag: nodewell_base::random_id(12),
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
            "{read}; _before=$_counters
            ( printf %s {script} >{file} && cd {workspace} && set -- \"$_sh\" &&
              export{exports} NODEWELL_STEP_TAG={tag} && exec \"$1\" -e {file} ) </dev/null
            _status=$?; {read}; answer $_status $_before $_counters",
            read = meter::script(place),
            script = quote(script),
            workspace = quote(&place.workspace()),
            tag = self.processes(number).tag,
        );
        let mut keep = |bytes: &[u8]| log.output(bytes).map_err(Fault::cannot("write the log"));
        let pid = self.pid;
        let on_host = async || match place.is_container {
            true => None,
            false => Some(process_tree::measure(pid).await),
        };
        let at_start = on_host().await;
        let answer = self.shell.ask(&command, &mut keep).await?;
        let at_end = on_host().await;
        let [code, before, after] = answer.split(' ').collect::<Vec<_>>()[..] else {
            return Err(Stopped::Broken);
        };
        Ok(Exit {
            code: code.parse().map_err(|_| Stopped::Broken)?,
            before: at_start.unwrap_or_else(|| Counters::parse(before)),
            after: at_end.unwrap_or_else(|| Counters::parse(after)),
        })
    }
}
