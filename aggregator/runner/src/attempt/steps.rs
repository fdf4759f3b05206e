//! The steps in order, then `stop`: their variables, time limits and interruption.

use std::pin::pin;
use std::time::{Duration, Instant};

use nodewell_base::units::show_duration;
use nodewell_workflow::{Dialect, Env, Step};
use tokio::time::{sleep, timeout};

use super::control::Control;
use super::session::{Exit, Session};
use super::{Attempt, Interrupt, Progress, STOP_TIME_LIMIT, Stopped, leftovers, meter};
use crate::executor::{Place, Sandbox};
use crate::secrets::Granted;
use crate::{Fault, FaultKind, Sign};

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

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

    /// A step's fault is kept for [`Self::conclude`], since the artifacts are still to be taken.
    pub async fn run_all(
        &mut self,
        sandbox: &dyn Sandbox,
        session: &mut Session,
        control: &Control,
    ) -> Result<(), Stopped> {
        let Attempt { workflow, subject, log, observer, .. } = self.attempt;
        control.guard(&session.all_processes()).await?;
        let mut shells = Shells { sandbox, session, control, is_used: false };
        let started = Instant::now();
        for (number, step) in (1..).zip(&workflow.steps) {
            let heading = format!("step {number}/{}: {}", workflow.steps.len(), step.name);
            if !subject.runs(step) {
                log.note(format_args!("{heading} (skipped on {})", subject.full_ref));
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
            let has_secrets = step.secrets.iter().any(|name| self.granted.has(name));
            if has_secrets && shells.is_used {
                self.start_afresh(&mut shells, "earlier steps left, since the next has secrets")
                    .await?;
            }
            if step.finish || has_secrets {
                observer.irreversible(&step.name)?;
            }
            self.is_finishing |= step.finish;
            observer.progress(Progress::StepBegan { number, name: &step.name });
            log.note(heading);
            for name in step.secrets.iter().filter(|name| !self.granted.has(name)) {
                log.note(format_args!("{name} is not granted"));
            }
            self.current = Some(step.name.clone());
            let cut_short =
                self.cut_short(step, workflow.timeout.saturating_sub(started.elapsed()));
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

    /// A process can read the variables of another of its user, so none may overlap a secret.
    async fn start_afresh(&self, shells: &mut Shells<'_>, whose: &str) -> Result<(), Stopped> {
        match leftovers::kill(shells.sandbox.place(), shells.control, shells.session).await? {
            0 => {}
            1 => self.attempt.log.note(format_args!("killed 1 process that {whose}")),
            count => self.attempt.log.note(format_args!("killed {count} processes that {whose}")),
        }
        (*shells.session, shells.is_used) = (Session::open(shells.sandbox).await?, false);
        shells.control.guard(&shells.session.all_processes()).await
    }

    async fn run_stop(&self, shells: &mut Shells<'_>) -> Result<(), Stopped> {
        let Attempt { workflow, log, .. } = self.attempt;
        let Some(script) = &workflow.stop else { return Ok(()) };
        self.attempt.observer.progress(Progress::StepBegan { number: 0, name: "stop" });
        log.note("stop");
        let step = Step { name: "stop".to_owned(), run: script.clone(), ..Step::default() };
        let timed_out = async {
            sleep(STOP_TIME_LIMIT).await;
            Fault::step_failed(format!("it timed out after {}", show_duration(STOP_TIME_LIMIT)))
        };
        if let Err(fault) = self.run_one(shells, 0, &step, timed_out).await? {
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
    async fn cut_short(&self, step: &Step, run_time_left: Duration) -> Fault {
        let (limit, reason) = match step.timeout.filter(|&limit| limit <= run_time_left) {
            Some(limit) => {
                (limit, format!("step {:?} timed out after {}", step.name, show_duration(limit)))
            }
            None => {
                let limit = show_duration(self.attempt.workflow.timeout);
                (run_time_left, format!("the run timed out after {limit}, in step {:?}", step.name))
            }
        };
        let counts = |interrupt: &Interrupt| match interrupt {
            Interrupt::Superseded(_) => !self.is_finishing,
            Interrupt::Cancelled(_) => true,
            Interrupt::Aborted(_) => false,
        };
        let interrupted = timeout(limit, self.attempt.interrupted(counts)).await;
        interrupted.unwrap_or_else(|_| Fault::step_failed(reason))
    }

    /// A step that does not pass leaves no process behind.
    async fn run_one(
        &self,
        Shells { sandbox, session, control, .. }: &mut Shells<'_>,
        number: usize,
        step: &Step,
        cut_short: impl Future<Output = Fault>,
    ) -> Result<Result<(), Fault>, Stopped> {
        let place = sandbox.place();
        let (env, processes) = (self.env(place, step), session.processes(number));
        let Attempt { log, observer, .. } = self.attempt;
        let mut running = pin!(async {
            let exit = session.run(place, number, &step.run, &env, log).await?;
            let Exit { code: exit_code, before, after } = exit;
            observer.progress(Progress::StepEnded { exit_code, before, after });
            Ok::<_, Stopped>(exit)
        });
        let fault = tokio::select! {
            exit = &mut running => match failure(step, &exit?) {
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
        if place.is_container && fault.kind == FaultKind::StepFailed && number > 0 {
            meter::try_disk(place, control, *observer).await?;
        }
        // This also proves that the container lives: a dying one can still report a 137.
        match control.kill(&processes).await {
            Err(stopped) if fault.kind == FaultKind::StepFailed => Err(stopped),
            _ => Ok(Err(fault)),
        }
    }

    fn env(&self, place: &Place, step: &Step) -> Env {
        let Attempt { workflow, subject, .. } = self.attempt;
        let mut env = Env::from([("CI".to_owned(), "true".to_owned())]);
        if place.is_container {
            // The workspace is a volume, which root owns whoever the image's user is.
            let trust = [("COUNT", "1"), ("KEY_0", "safe.directory"), ("VALUE_0", "*")];
            env.extend(trust.map(|(name, value)| (format!("GIT_CONFIG_{name}"), value.to_owned())));
        }
        env.extend(workflow.env.clone().into_iter().chain(step.env.clone()));
        env.extend(self.granted.of(step));
        let merge = subject.merge.as_ref();
        for (name, value) in [
            ("SHA", subject.sha.as_str()),
            ("REF", &subject.full_ref),
            ("REPO", &subject.repo),
            ("EVENT", subject.event.as_str()),
            ("PULL", merge.and_then(|merge| merge.pull.as_deref()).unwrap_or_default()),
            ("BASE", merge.map_or("", |merge| merge.base.as_str())),
            ("OUTPUTS", &place.scratch("outputs")),
            ("ARTIFACTS", &place.scratch("artifacts")),
        ] {
            env.insert(format!("NODEWELL_RUN_{name}"), value.to_owned());
            if workflow.dialect == Dialect::Knotless {
                env.insert(format!("KNOTLESS_RUN_{name}"), value.to_owned());
            }
        }
        env
    }
}

fn failure(step: &Step, exit: &Exit) -> Option<Fault> {
    let failed = |how| Fault::step_failed(format!("step {:?} {how}", step.name));
    match exit.code {
        0 => None,
        code if exit.ran_out_of_memory() => {
            Some(failed(format!("ran out of memory (exit code {code})")).with(Sign::OutOfMemory))
        }
        code => Some(failed(format!("failed with exit code {code}"))),
    }
}
