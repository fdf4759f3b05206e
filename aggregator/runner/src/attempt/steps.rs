//! The steps in order, then `stop`: which of them run, their time limits and interruption.

use nodewell_base::units::show_duration;
use nodewell_workflow::{Env, Prediction, Shell, Step, StepEvaluator};

use super::assignments::{Assignments, File};
use super::context::{Attempt, STOP_TIME_LIMIT};
use super::control::Control;
use super::session::Session;
use super::step::{Ran, Shells};
use super::stopwatch::Stopwatch;
use super::{debug, variables};
use crate::executor::{Sandbox, Stopped};
use crate::fault::{Fault, FaultKind, Sign};
use crate::secrets::Granted;
use crate::spec::{Interrupt, Progress};

pub struct Steps<'a> {
    attempt: &'a Attempt<'a>,
    granted: &'a Granted,
    evaluator: StepEvaluator<'a>,
    env: Assignments,
    exports: Assignments,
    /// Until a step has had a secret, a value that equals one is a coincidence.
    has_given_a_secret: bool,
    is_finishing: bool,
    /// The run is cancelled or out of time. The steps that still run share a short limit.
    is_winding_down: bool,
    current: Option<String>,
    fault: Option<Fault>,
}

/// Checks, before any step starts, the required secrets of the steps that are sure to run.
pub fn check_required(attempt: &Attempt<'_>, granted: &Granted) -> Result<(), Fault> {
    let is_certain =
        |step: &&Step| step.prediction == Prediction::Certain && attempt.revision.runs(step);
    attempt
        .job
        .steps
        .iter()
        .filter(is_certain)
        .try_for_each(|step| has_required(attempt, granted, step))
}

fn has_required(attempt: &Attempt<'_>, granted: &Granted, step: &Step) -> Result<(), Fault> {
    match attempt.job.required_of(step).iter().find(|name| !granted.has(name)) {
        None => Ok(()),
        Some(name) => Err(Fault::code(format!(
            "step {:?} requires the secret {name}, which is not granted to this run",
            step.name
        ))),
    }
}

impl<'a> Steps<'a> {
    pub fn new(
        attempt: &'a Attempt<'a>,
        granted: &'a Granted,
        evaluator: StepEvaluator<'a>,
    ) -> Self {
        Self {
            attempt,
            granted,
            evaluator,
            env: Assignments::new(File::Env),
            exports: Assignments::new(File::Exports),
            has_given_a_secret: false,
            is_finishing: false,
            is_winding_down: false,
            current: None,
            fault: None,
        }
    }

    pub fn granted(&self) -> &'a Granted {
        self.granted
    }

    pub fn exports(&self) -> &Env {
        &self.exports.variables
    }

    /// A step's fault is kept for [`Self::conclude`], since the artifacts are still to be taken.
    pub async fn run_all(
        &mut self,
        sandbox: &dyn Sandbox,
        session: &mut Session,
        control: &Control,
    ) -> Result<(), Stopped> {
        let attempt @ Attempt { job, revision, log, .. } = self.attempt;
        self.check_shells(session)?;
        control.guard(&session.all_processes()).await?;
        let mut shells = Shells { attempt, sandbox, session, control, is_used: false };
        let mut stopwatch = Stopwatch::start();
        for (number, step) in (1..).zip(&job.steps) {
            let skip = |has_fault: bool, why: &str| {
                if !has_fault {
                    log.note(format_args!("{} (skipped {why})", heading(attempt, number, step)));
                }
            };
            if !step.is_for_ref(&revision.full_ref, revision.merge.is_some()) {
                skip(self.fault.is_some(), &format!("on {}", revision.full_ref));
                continue;
            } else if self.is_winding_down && stopwatch.read() >= STOP_TIME_LIMIT {
                break;
            }
            if let Some(fault) = self.interrupt_before(step).await {
                self.end_early(fault, &mut stopwatch);
            }
            match self.evaluator.enter(step).map_err(|mistake| Fault::code(mistake.as_reason())) {
                Ok(Some(env)) => self.run(&mut shells, (number, step), env, &mut stopwatch).await?,
                Ok(None) => skip(self.fault.is_some(), "by `if`"),
                Err(fault) => self.abandon(fault),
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

    /// A run with nothing left to do is not cancelled.
    async fn interrupt_before(&self, step: &Step) -> Option<Fault> {
        let counts = |interrupt: &Interrupt| {
            !(self.is_finishing && matches!(interrupt, Interrupt::Superseded(_)))
        };
        let is_interrupted =
            !self.is_winding_down && self.attempt.interrupts.borrow().as_ref().is_some_and(counts);
        if !is_interrupted || self.evaluator.clone().enter(step) == Ok(None) {
            return None;
        }
        Some(self.attempt.interrupted(counts).await)
    }

    async fn run(
        &mut self,
        shells: &mut Shells<'_>,
        (number, step): (usize, &Step),
        env: Env,
        stopwatch: &mut Stopwatch,
    ) -> Result<(), Stopped> {
        let attempt @ Attempt { job, log, observer, .. } = self.attempt;
        if let Err(fault) = has_required(attempt, self.granted, step) {
            self.abandon(fault);
            return Ok(());
        }
        let has_secrets = job.secrets_of(step).iter().any(|name| self.granted.has(name));
        if has_secrets && shells.is_used {
            shells.restart_session("earlier steps left, since the next has secrets").await?;
        }
        if (step.finish || has_secrets)
            && let Err(fault) = observer.irreversible(&step.name).await
        {
            log.note(format_args!(
                "{} (not started, since it may deploy)",
                heading(attempt, number, step)
            ));
            self.end_early(fault, stopwatch);
            return Ok(());
        }
        self.is_finishing |= step.finish;
        self.has_given_a_secret |= has_secrets;
        observer.progress(Progress::StepBegan { number, name: &step.name });
        log.note(heading(attempt, number, step));
        for name in job.secrets_of(step).iter().filter(|name| !self.granted.has(name)) {
            log.note(format_args!("{name} is not granted"));
        }
        let (own, paths) = (env, shells.sandbox.paths());
        let env = variables::of_step(attempt, paths, self.granted, step, own.clone());
        self.current = Some(step.name.clone());
        let Ran { fault, written } =
            shells.run(number, step, &env, self.cut_short(step, has_secrets, stopwatch)).await?;
        self.current = None;
        let was_sound = self.fault.is_none();
        let refusal = self.take_assignments(step, written).err();
        match fault.or(refusal) {
            None => {}
            Some(fault)
                if fault.kind == FaultKind::Cancelled || stopwatch.read() >= job.time_limit() =>
            {
                self.end_early(fault, stopwatch);
            }
            Some(fault) if self.evaluator.fail(step) => self.keep(fault),
            Some(fault) => {
                observer.progress(Progress::StepExcused);
                log.note(format_args!(
                    "{fault}; with `continue_on_error`, that does not change the result"
                ));
            }
        }
        if has_secrets {
            shells.restart_session("the step left, since it had secrets").await?;
        }
        let has_failed = self.fault.as_ref().is_some_and(|it| it.kind != FaultKind::Cancelled);
        if let Some(keyboard) = (was_sound && has_failed).then(|| observer.keyboard()).flatten() {
            debug::open(shells, self.granted, (number, step, own), keyboard).await?;
        }
        Ok(())
    }

    fn take_assignments(
        &mut self,
        step: &Step,
        written: Vec<(File, Vec<u8>)>,
    ) -> Result<(), Fault> {
        let (log, granted) =
            (self.attempt.log, Some(self.granted).filter(|_| self.has_given_a_secret));
        // The log's mask knows a value's encoded forms too, but not a very short value.
        let holds_secret = |text: &str| {
            granted.is_some_and(|granted| {
                log.masked(text) != text
                    || granted.values().any(|(_, value)| !text.is_empty() && value.trim() == text)
            })
        };
        for (file, bytes) in written {
            let assignments = if file == File::Env { &mut self.env } else { &mut self.exports };
            assignments.take(&bytes, holds_secret).map_err(|why| {
                let file = variables::of_file(file);
                Fault::step_failed(format!(
                    "what step {:?} wrote to ${file} is refused: {why}",
                    step.name
                ))
                .with(Sign::OwnLimit)
            })?;
            self.evaluator.set(self.env.variables.clone());
        }
        Ok(())
    }

    /// Keeps the first fault as the result, and logs any later one.
    fn keep(&mut self, fault: Fault) {
        match &self.fault {
            None => self.fault = Some(fault),
            Some(first) if *first != fault => self.attempt.log.note(fault),
            Some(_) => {}
        }
    }

    /// For a fault that no `continue_on_error` excuses.
    fn abandon(&mut self, fault: Fault) {
        self.evaluator.abandon();
        self.keep(fault);
    }

    fn end_early(&mut self, fault: Fault, stopwatch: &mut Stopwatch) {
        if !std::mem::replace(&mut self.is_winding_down, true) {
            *stopwatch = Stopwatch::start();
        }
        if fault.kind == FaultKind::Cancelled {
            self.evaluator.cancel();
            self.keep(fault);
        } else {
            self.abandon(fault);
        }
    }

    async fn run_stop(&self, shells: &mut Shells<'_>) -> Result<(), Stopped> {
        let attempt @ Attempt { job, log, .. } = self.attempt;
        log.write_tail();
        let Some(stop) = &job.stop else { return Ok(()) };
        // A step with no list of its own would get the job's secrets.
        let step = &Step { secrets: Some(Vec::new()), ..stop.clone() };
        attempt.observer.progress(Progress::StepBegan { number: 0, name: "stop" });
        log.note("stop");
        let timed_out = async {
            Stopwatch::start().until(STOP_TIME_LIMIT).await;
            Fault::step_failed(format!("it timed out after {}", show_duration(STOP_TIME_LIMIT)))
        };
        let env = variables::of_step(
            attempt,
            shells.sandbox.paths(),
            self.granted,
            step,
            self.evaluator.variables(),
        );
        let Ran { fault, written } = shells.run(0, step, &env, timed_out).await?;
        if let Some(fault) = fault {
            log.note(format_args!("`stop` failed, which does not change the result: {fault}"));
        }
        if !written.is_empty() {
            log.note("`stop` cannot set or export a variable; a step with `if: always()` can");
        }
        Ok(())
    }

    /// The first fault decides. `late_fault` is what ended the work in the sandbox, if anything
    /// did.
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
        let run_limit =
            if self.is_winding_down { STOP_TIME_LIMIT } else { self.attempt.job.time_limit() };
        let began = stopwatch.read();
        let (deadline, reason) = match step.timeout.filter(|&limit| began + limit <= run_limit) {
            Some(limit) => (
                began + limit,
                format!("step {:?} timed out after {}", step.name, show_duration(limit)),
            ),
            None => {
                let what = if self.is_winding_down {
                    "the steps after a cancel or timeout"
                } else {
                    "the run"
                };
                let limit = show_duration(run_limit);
                (run_limit, format!("{what} timed out after {limit}, in step {:?}", step.name))
            }
        };
        let counts = |interrupt: &Interrupt| match interrupt {
            _ if self.is_winding_down => false,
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
}

fn heading(attempt: &Attempt<'_>, number: usize, step: &Step) -> String {
    format!("step {number}/{}: {}", attempt.job.steps.len(), step.name)
}
