//! One step's process: running it, cutting it short, and what its exit means.

use std::pin::pin;
use std::time::Duration;

use nodewell_workflow::{Env, Step};
use tokio::time::timeout;

use super::assignments::File;
use super::context::Attempt;
use super::control::Control;
use super::session::{Exit, Session};
use super::{leftovers, meter};
use crate::executor::{Sandbox, Stopped};
use crate::fault::{Fault, FaultKind, Sign};
use crate::spec::Progress;

/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);
const DIED_OF_SIGPIPE: u8 = 128 + 13;
/// `EX_TEMPFAIL` of sysexits.h.
const NOT_THE_CODES_FAULT: u8 = 75;

pub struct Shells<'a> {
    pub attempt: &'a Attempt<'a>,
    pub sandbox: &'a dyn Sandbox,
    pub session: &'a mut Session,
    pub control: &'a Control,
    /// Whether the session has run a step, which may have left processes.
    pub is_used: bool,
}

pub struct Ran {
    pub fault: Option<Fault>,
    /// What the step appended to each file, unless it was cut short.
    pub written: Vec<(File, Vec<u8>)>,
}

impl Shells<'_> {
    /// Kills leftover processes and opens a new session. A process can read the environment of any
    /// other of its user, so none may run beside a step with secrets.
    pub async fn restart_session(&mut self, whose: &str) -> Result<(), Stopped> {
        match leftovers::kill(self.sandbox.paths(), self.control, self.session).await? {
            0 => {}
            1 => self.attempt.log.note(format_args!("killed 1 process that {whose}")),
            count => self.attempt.log.note(format_args!("killed {count} processes that {whose}")),
        }
        (*self.session, self.is_used) = (Session::open(self.sandbox).await?, false);
        self.control.guard(&self.session.all_processes()).await
    }

    /// A step that does not pass leaves no process behind.
    pub async fn run(
        &mut self,
        number: usize,
        step: &Step,
        env: &Env,
        cut_short: impl Future<Output = Fault>,
    ) -> Result<Ran, Stopped> {
        self.is_used = true;
        let Self { attempt: Attempt { log, observer, .. }, sandbox, session, control, .. } = self;
        let (paths, processes) = (sandbox.paths(), session.processes(number));
        let has_pipefail = session.has_pipefail(step.shell);
        let mut running = pin!(async {
            let exit = session.run(paths, number, step, env, log).await?;
            let Exit { code: exit_code, before, after, .. } = exit;
            observer.progress(Progress::StepEnded { exit_code, before, after });
            if let Some(line) = exit.failed_line.filter(|_| exit_code != 0) {
                observer.progress(Progress::FailedAt(line));
            }
            let mut written = Vec::new();
            for file in File::BOTH.into_iter().filter(|_| exit.has_assigned) {
                written.push((file, session.take(paths, file).await?));
            }
            Ok::<_, Stopped>(Ran { fault: failure(step, &exit, has_pipefail), written })
        });
        let ran = tokio::select! {
            ran = &mut running => ran?,
            fault = cut_short => {
                control.terminate(&processes).await?;
                if let Ok(ran) = timeout(GRACE, &mut running).await {
                    ran?;
                } else {
                    let (ran, killed) = tokio::join!(timeout(6 * GRACE, running), control.kill(&processes));
                    killed?;
                    // A process that cannot die, as on a dead mount, must not hold the run.
                    ran.map_err(|_| fault.clone())??;
                }
                Ran { fault: Some(fault), written: Vec::new() }
            }
        };
        let Some(Fault { kind, .. }) = ran.fault else { return Ok(ran) };
        if paths.is_container && kind == FaultKind::StepFailed && number > 0 {
            meter::try_disk(paths, control, *observer).await?;
        }
        // This also proves that the container lives: a dying one can still report a 137.
        match control.kill(&processes).await {
            Err(stopped) if kind != FaultKind::Cancelled => Err(stopped),
            _ => Ok(ran),
        }
    }
}

fn failure(step: &Step, exit: &Exit, has_pipefail: bool) -> Option<Fault> {
    let failed = |how| Fault::step_failed(format!("step {:?} {how}", step.name));
    match exit.code {
        0 => None,
        code if exit.ran_out_of_memory() => {
            Some(failed(format!("ran out of memory (exit code {code})")).with(Sign::OutOfMemory))
        }
        NOT_THE_CODES_FAULT => Some(Fault::infrastructure(format!(
            "step {:?} said with exit code {NOT_THE_CODES_FAULT} that the fault is not the code's",
            step.name
        ))),
        DIED_OF_SIGPIPE if has_pipefail => Some(failed(format!(
            "failed with exit code {DIED_OF_SIGPIPE} (SIGPIPE): a command wrote to a pipe whose reader, \
             such as `head` or `grep -q`, had ended, and with `pipefail` that fails the step; let the \
             reader read to the end, or set `shell: sh`"
        ))),
        code => Some(failed(format!("failed with exit code {code}"))),
    }
}
