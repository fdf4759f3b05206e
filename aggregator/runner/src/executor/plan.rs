//! What a sandbox is for, and how an executor says what it waits for.

use std::time::{Duration, Instant};

use nodewell_workflow::Job;

use crate::fault::{Fault, Sign};
use crate::log::Log;
use crate::spec::{Helper, Observer, Obstacle, Revision, SandboxId, SizeClass, Sizes};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub struct SandboxPlan<'a> {
    pub id: &'a SandboxId,
    pub revision: &'a Revision,
    pub job: &'a Job,
    pub default_image: Option<&'a str>,
    /// See [`crate::attempt::Attempt`].
    pub is_local_run: bool,
    /// See [`crate::attempt::Attempt`].
    pub is_from_stranger: bool,
    pub start_timeout: Duration,
    /// No attempt needs its sandbox for longer.
    pub lifetime: Duration,
    /// The transfer helper, which only the Kubernetes executor uses.
    pub helper: Option<&'a Helper>,
    pub log: &'a Log,
    pub observer: &'a dyn Observer,
}

impl SandboxPlan<'_> {
    pub(super) fn image(&self) -> Result<&str, Fault> {
        self.job.image.as_deref().or(self.default_image).ok_or_else(|| {
            Fault::code("the workflow names no `image`, and the operator set no --default-image")
        })
    }

    /// The operator's size that the job names, else the default.
    pub(super) fn size_class(&self, sizes: &Sizes) -> Result<SizeClass, Fault> {
        let class = self.named_size(sizes)?;
        if class.image_builds {
            self.keep_from_strangers("is for image builds")?;
        }
        if class.apparmor_profile.is_some() {
            self.keep_from_strangers("has an AppArmor profile of its own")?;
        }
        Ok(class)
    }

    /// Refuses a stranger's pull on a size that confines a run less than others do. `how` says in
    /// which way.
    pub(super) fn keep_from_strangers(&self, how: &str) -> Result<(), Fault> {
        if !self.is_from_stranger {
            return Ok(());
        }
        let name = self.job.size.as_deref().unwrap_or("default");
        Err(Fault::code(format!(
            "the size {name:?} {how}, so it runs no pull of someone without write access"
        )))
    }

    fn named_size(&self, sizes: &Sizes) -> Result<SizeClass, Fault> {
        let Some(name) = &self.job.size else { return Ok(sizes.default_size()) };
        if let Some(size) = sizes.get(name) {
            return Ok(size);
        }
        let unknown = format!("the operator named no size {name:?}");
        if !self.job.is_size_a_hint && !self.is_local_run {
            let advice = format!("add [sizes.{name}] to the config file, or change `executor`");
            return Err(Fault::code(format!("{unknown}; {advice}")));
        }
        self.log.note(format_args!("{unknown}; using the default"));
        Ok(sizes.default_size())
    }

    pub(super) fn waiting(&self, obstacle: &Obstacle) {
        self.log.note(format_args!("waiting: {}", obstacle.reason));
        self.observer.waiting(obstacle);
    }

    /// Says what the run waits for, unless that is what was `told` last.
    pub(super) fn tell(&self, told: &mut Option<Obstacle>, obstacle: Obstacle) {
        if told.as_ref() != Some(&obstacle) {
            self.waiting(told.insert(obstacle));
        }
    }

    /// For an executor whose one node is the aggregator's host.
    pub(super) async fn wait_for_host(&self) -> Result<(), Fault> {
        let (started, mut told) = (Instant::now(), None);
        while let Some(obstacle) = self.observer.placement().obstacle {
            if started.elapsed() >= self.start_timeout {
                return Err(obstacle.fault("the run", self.start_timeout));
            }
            self.tell(&mut told, obstacle);
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    /// For an executor that has one machine. `found` is that machine's architecture.
    pub(super) fn check_arch(&self, machine: &str, found: &str) -> Result<(), Fault> {
        match self.job.needs.arch {
            Some(arch) if found.parse().ok() != Some(arch) => {
                let reason = format!("it needs the architecture {arch}, and {machine} is {found}");
                Err(Fault::infrastructure(reason).with(Sign::UnmetNeed))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn missing_program(&self, is_container: bool, program: &str) -> Fault {
        match self.image() {
            Ok(image) if is_container => {
                Fault::code(format!("the image {image} has no `{program}`; it needs sh and tar"))
            }
            _ => Fault::infrastructure(format!("this host has no `{program}` on its PATH")),
        }
    }
}
