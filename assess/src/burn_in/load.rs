//! burn_in.load

use nodewell_proto::{CheckId, Grade};

use super::{Moment, Plan, Settings};
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::limits::Limits;
use crate::words::{span, tenths};

pub(crate) const LOAD: Descriptor = Descriptor {
    title: "Each part was under load during a burn-in",
    reads: "With `--burn-in`: `/proc/stat`, `/proc/diskstats` for each `--loaded` directory, \
        amdgpu's `gpu_busy_percent`, and what the loads write under `--loads`.",
    judges: "Fails, and ends the watch, when a load fails, or when the CPUs or a disk were not \
        under load for over {max_gap}% of the watch and 2 seconds. Warns of such a GPU that it was \
        not tested. Under load means {cpu_busy}% busy for the CPUs, {gpu_busy}% for a GPU, and \
        {disk_busy}% or {disk_rate} MB/s for a disk.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Loaded {
    #[default]
    Cpu,
    Disk,
    Gpu,
}

/// The work of one part over a stretch of the watch. A measure that could not be read is absent.
#[derive(Clone, Debug, Default)]
pub struct Load {
    pub part: Loaded,
    pub subject: String,
    pub identity: String,
    pub seconds: f64,
    pub busy_percent: Option<f64>,
    pub megabytes_per_second: Option<f64>,
    /// A GPU's temperature, if its load program reports one.
    pub celsius: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct LoadFailure {
    pub name: String,
    pub outcome: String,
}

#[derive(Default)]
pub(super) struct Counters(Vec<Tally>);

#[derive(Default)]
struct Tally {
    latest: Load,
    loaded_seconds: f64,
    idle_seconds: f64,
    was_ever_read: bool,
    /// Each measure, summed over time.
    busy: f64,
    megabytes: f64,
}

impl Counters {
    pub fn grade(&mut self, context: &mut Context, plan: &Plan, moment: &Moment) {
        for LoadFailure { name, outcome } in moment.failures {
            let advice = format!(
                "Read {name}.log. A wrong result is a fault of the hardware. If the load was \
                 stopped or could not start, mend that and begin again."
            );
            let mut check = context.check(CheckId::BurnInLoad, name, name);
            check.fault(Grade::Fail, "failed", format!("the load {outcome}"), advice);
            check.finish("");
        }
        for load in moment.loads {
            let known = self.0.iter().position(|it| it.latest.identity == load.identity);
            let position = known.unwrap_or_else(|| {
                self.0.push(Tally::default());
                self.0.len() - 1
            });
            self.0[position].add(load, plan.settings);
        }
        self.0.iter().for_each(|tally| tally.grade(context, plan, moment.is_last));
    }
}

impl Tally {
    fn add(&mut self, load: &Load, settings: &Settings) {
        let reaches =
            |measure: Option<f64>, limit: Option<f64>| measure.is_some() && measure >= limit;
        let is_loaded = match load.part {
            Loaded::Cpu => reaches(load.busy_percent, settings.cpu_busy.0),
            Loaded::Gpu => reaches(load.busy_percent, settings.gpu_busy.0),
            // A disk that hangs is busy too, and moves nothing.
            Loaded::Disk => {
                reaches(load.megabytes_per_second, settings.disk_rate.0)
                    || (reaches(load.busy_percent, settings.disk_busy.0)
                        && load.megabytes_per_second > Some(0.0))
            }
        };
        *(if is_loaded { &mut self.loaded_seconds } else { &mut self.idle_seconds }) +=
            load.seconds;
        self.was_ever_read |= load.busy_percent.is_some();
        self.busy += load.busy_percent.unwrap_or(0.0) * load.seconds;
        self.megabytes += load.megabytes_per_second.unwrap_or(0.0) * load.seconds;
        self.latest = load.clone();
    }

    fn grade(&self, context: &mut Context, plan: &Plan, is_last: bool) {
        let Load { part, subject, identity, celsius, .. } = &self.latest;
        let mut check = context.check(CheckId::BurnInLoad, subject, identity);
        let watched = self.loaded_seconds + self.idle_seconds;
        let mean = |sum: f64| tenths(sum / watched.max(0.001));
        check.measure("loaded_seconds", self.loaded_seconds.round());
        check.measure("idle_seconds", self.idle_seconds.round());
        if let Some(celsius) = celsius {
            check.level("temperature_celsius", *celsius, Limits::NONE);
        }
        let work = match part {
            _ if !self.was_ever_read => "its load could not be measured".to_owned(),
            Loaded::Disk => format!("{} MB/s on average", mean(self.megabytes)),
            Loaded::Cpu | Loaded::Gpu => format!("{:.0}% busy on average", mean(self.busy)),
        };
        let [loaded, all] =
            [self.loaded_seconds, watched].map(|seconds| span(seconds.round() as u64));
        let summary = format!("under load for {loaded} of {all}; {work}");
        if plan.is_too_long(self.idle_seconds) || (is_last && self.loaded_seconds == 0.0) {
            let (grade, advice) = match part {
                Loaded::Cpu => (
                    Grade::Fail,
                    "See why its load stopped, or cannot use every CPU, and begin again.",
                ),
                Loaded::Disk => {
                    (Grade::Fail, "See why its load stopped. If it hangs, look at the kernel log.")
                }
                Loaded::Gpu => (
                    Grade::Warn,
                    "Name a load for it in GPU_LOAD, or switch this check off for it in the policy.",
                ),
            };
            check.fault(grade, "idle_seconds", format!("not tested: {summary}"), advice);
        }
        check.finish(summary);
    }
}
