//! The steps in order, then `stop`: their variables, time limits and interruption.

use std::pin::pin;
use std::time::Duration;

use nodewell_base::units::show_duration;
use nodewell_workflow::{Shell, Step};
use tokio::time::timeout;

use super::context::{Attempt, STOP_TIME_LIMIT};
use super::control::Control;
use super::session::{Exit, Session};
use super::stopwatch::Stopwatch;
use super::{leftovers, meter, variables};
use crate::executor::{Sandbox, Stopped};
use crate::fault::{Fault, FaultKind, Sign};
use crate::secrets::Granted;
use crate::spec::{Interrupt, Progress};

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);
const DIED_OF_SIGPIPE: u8 = 128 + 13;

pub struct Steps<'a> {
    attempt: &'a Attempt<'a>,
    granted: &'a Granted,
    is_finishing: bool,
    current: Option<String>,
    fault: Option<Fault>,
}

struct Shells<'a> {
    sandbox: &'a dyn Sandbox,
    session: &'a mut Session,
    control: &'a Control,
    /// Whether the session has run a step, which may have left processes.
    is_used: bool,
}

impl<'a> Steps<'a> {
    pub fn new(attempt: &'a Attempt<'a>, granted: &'a Granted) -> Self {
        Self { attempt, granted, is_finishing: false, current: None, fault: None }
    }

    pub fn granted(&self) -> &'a Granted {
        self.granted
    }

    /// A step's fault is kept for [`Self::conclude`], since the artifacts are still to be taken.
    pub async fn run_all(
        &mut self,
        sandbox: &dyn Sandbox,
        session: &mut Session,
        control: &Control,
    ) -> Result<(), Stopped> {
        let Attempt { job, revision, log, observer, .. } = self.attempt;
        self.check_shells(session)?;
        control.guard(&session.all_processes()).await?;
        let mut shells = Shells { sandbox, session, control, is_used: false };
        let mut stopwatch = Stopwatch::start();
        for (number, step) in (1..).zip(&job.steps) {
            let heading = format!("step {number}/{}: {}", job.steps.len(), step.name);
            if !revision.runs(step) {
                log.note(format_args!("{heading} (skipped on {})", revision.full_ref));
                continue;
            }
            let is_finishing = self.is_finishing;
            let counts = move |interrupt: &Interrupt| {
                !(is_finishing && matches!(interrupt, Interrupt::Superseded(_)))
            };
            if self.attempt.interrupts.borrow().as_ref().is_some_and(counts) {
                self.fault = Some(self.attempt.interrupted(counts).await);
                break;
            }
            let has_secrets = job.secrets_of(step).iter().any(|name| self.granted.has(name));
            if has_secrets && shells.is_used {
                self.start_afresh(&mut shells, "earlier steps left, since the next has secrets")
                    .await?;
            }
            if step.finish || has_secrets {
                self.fault = observer.irreversible(&step.name).await.err();
                if self.fault.is_some() {
                    break;
                }
            }
            self.is_finishing |= step.finish;
            observer.progress(Progress::StepBegan { number, name: &step.name });
            log.note(heading);
            for name in job.secrets_of(step).iter().filter(|name| !self.granted.has(name)) {
                log.note(format_args!("{name} is not granted"));
            }
            self.current = Some(step.name.clone());
            let cut_short = self.cut_short(step, has_secrets, &mut stopwatch);
            self.fault = self.run_one(&mut shells, number, step, cut_short).await?.err();
            (self.current, shells.is_used) = (None, true);
            if has_secrets {
                self.start_afresh(&mut shells, "the step left, since it had secrets").await?;
            }
            if self.fault.is_some() {
                break;
            }
        }
        self.run_stop(&mut shells).await
    }

    fn check_shells(&self, session: &Session) -> Result<(), Fault> {
        let Attempt { job, revision, log, .. } = self.attempt;
        let mut steps = job.steps.iter().filter(|step| revision.runs(step)).chain(&job.stop);
        if !session.has_bash && steps.clone().any(|step| step.shell == Shell::Bash) {
            return Err(Fault::code(
                "the workflow says `shell: bash`, and there is no bash on the PATH",
            ));
        }
        let has_pipe =
            |step: &Step| step.shell == Shell::Auto && step.run.replace("||", "").contains('|');
        if !session.has_pipefail(Shell::Auto) && steps.any(has_pipe) {
            log.note("warning: there is no bash, and sh has no pipefail, so a failure before a `|` is not seen");
        }
        Ok(())
    }

    /// A process can read the variables of another of its user, so none may overlap a secret.
    async fn start_afresh(&self, shells: &mut Shells<'_>, whose: &str) -> Result<(), Stopped> {
        match leftovers::kill(shells.sandbox.paths(), shells.control, shells.session).await? {
            0 => {}
            1 => self.attempt.log.note(format_args!("killed 1 process that {whose}")),
            count => self.attempt.log.note(format_args!("killed {count} processes that {whose}")),
        }
        (*shells.session, shells.is_used) = (Session::open(shells.sandbox).await?, false);
        shells.control.guard(&shells.session.all_processes()).await
    }

    async fn run_stop(&self, shells: &mut Shells<'_>) -> Result<(), Stopped> {
        let Attempt { job, log, .. } = self.attempt;
        log.write_tail();
        let Some(step) = &job.stop else { return Ok(()) };
        self.attempt.observer.progress(Progress::StepBegan { number: 0, name: "stop" });
        log.note("stop");
        let timed_out = async {
            Stopwatch::start().until(STOP_TIME_LIMIT).await;
            Fault::step_failed(format!("it timed out after {}", show_duration(STOP_TIME_LIMIT)))
        };
        if let Err(fault) = self.run_one(shells, 0, step, timed_out).await? {
            log.note(format_args!("`stop` failed, which does not change the result: {fault}"));
        }
        Ok(())
    }

    /// The first fault decides. `late_fault` is what ended the work in the sandbox, if anything did.
    pub fn conclude(self, late_fault: Option<Fault>) -> Result<(), Fault> {
        match (self.fault, late_fault, self.current) {
            (Some(first), Some(late), _) => {
                self.attempt.log.note(late);
                Err(first)
            }
            (None, Some(late), Some(step)) => {
                let during = Fault::new(late.kind, format!("during step {step:?}, {late}"));
                Err(Fault { sign: late.sign, ..during })
            }
            (first, late, _) => first.or(late).map_or(Ok(()), Err),
        }
    }

    /// Waits until the step must be ended, and says why.
    async fn cut_short(&self, step: &Step, has_secrets: bool, stopwatch: &mut Stopwatch) -> Fault {
        let (began, run_limit) = (stopwatch.read(), self.attempt.job.time_limit());
        let (deadline, reason) = match step.timeout.filter(|&limit| began + limit <= run_limit) {
            Some(limit) => (
                began + limit,
                format!("step {:?} timed out after {}", step.name, show_duration(limit)),
            ),
            None => {
                let limit = show_duration(run_limit);
                (run_limit, format!("the run timed out after {limit}, in step {:?}", step.name))
            }
        };
        let counts = |interrupt: &Interrupt| match interrupt {
            // A step that holds a secret may be half way through a deploy.
            Interrupt::Superseded(_) => !self.is_finishing && !has_secrets,
            Interrupt::Cancelled(_) => true,
            Interrupt::Aborted(_) => false,
        };
        tokio::select! {
            fault = self.attempt.interrupted(counts) => fault,
            () = stopwatch.until(deadline) => Fault::step_failed(reason),
        }
    }

    /// A step that does not pass leaves no process behind.
    async fn run_one(
        &self,
        Shells { sandbox, session, control, .. }: &mut Shells<'_>,
        number: usize,
        step: &Step,
        cut_short: impl Future<Output = Fault>,
    ) -> Result<Result<(), Fault>, Stopped> {
        let paths = sandbox.paths();
        let (env, processes) = (
            variables::of_step(self.attempt, paths, self.granted, step),
            session.processes(number),
        );
        let Attempt { log, observer, .. } = self.attempt;
        let has_pipefail = session.has_pipefail(step.shell);
        let mut running = pin!(async {
            let exit = session.run(paths, number, step, &env, log).await?;
            let Exit { code: exit_code, before, after } = exit;
            observer.progress(Progress::StepEnded { exit_code, before, after });
            Ok::<_, Stopped>(exit)
        });
        let fault = tokio::select! {
            exit = &mut running => match failure(step, &exit?, has_pipefail) {
                Some(fault) => fault,
                None => return Ok(Ok(())),
            },
            fault = cut_short => {
                control.terminate(&processes).await?;
                if let Ok(exit) = timeout(GRACE, &mut running).await {
                    exit?;
                } else {
                    let (exit, killed) = tokio::join!(timeout(6 * GRACE, running), control.kill(&processes));
                    killed?;
                    // A process that cannot die, as on a dead mount, must not hold the run.
                    exit.map_err(|_| fault.clone())??;
                }
                fault
            }
        };
        if paths.is_container && fault.kind == FaultKind::StepFailed && number > 0 {
            meter::try_disk(paths, control, *observer).await?;
        }
        // This also proves that the container lives: a dying one can still report a 137.
        match control.kill(&processes).await {
            Err(stopped) if fault.kind == FaultKind::StepFailed => Err(stopped),
            _ => Ok(Err(fault)),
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
        DIED_OF_SIGPIPE if has_pipefail => Some(failed(format!(
            "failed with exit code {DIED_OF_SIGPIPE} (SIGPIPE): a command wrote to a pipe whose reader, \
             such as `head` or `grep -q`, had ended, and with `pipefail` that fails the step; let the \
             reader read to the end, or set `shell: sh`"
        ))),
        code => Some(failed(format!("failed with exit code {code}"))),
    }
}
