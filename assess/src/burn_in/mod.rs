//! The `burn_in.*` checks: whether a watch under load has tested what it was meant to.
//!
//! Each shortfall is measured against the planned length, so a fault that is raised stays.

mod drives;
mod load;
mod throttle;

use nodewell_proto::{Check, Facts};

pub(crate) use self::drives::DRIVE;
pub(crate) use self::load::LOAD;
pub use self::load::{Load, LoadFailure, Loaded};
pub(crate) use self::throttle::THROTTLE;
use crate::Policy;
use crate::context::{Context, State};
use crate::settings::{Limit, Percent, settings};

settings! {
    /// burn_in.load, burn_in.drive and burn_in.throttle
    [burn_in]
    /// From these shares of their time, the CPUs and a GPU are under load.
    cpu_busy: Percent = 90,
    gpu_busy: Percent = 50,
    /// A disk is under load from this share of its time, or from this many MB a second.
    disk_busy: Percent = 50,
    disk_rate: Limit = 5,
    /// The share of the watch in which a part may be idle, or a drive's health unread.
    max_gap: Percent = 5,
    throttled_fail: Percent = 5,
}

/// A load needs a moment to start, however short the watch is.
const START_SECONDS: f64 = 2.0;

/// One sample of a watch under load.
pub struct Moment<'a> {
    /// The time since the watch began.
    pub seconds: f64,
    pub is_last: bool,
    pub facts: &'a Facts,
    /// The other checks of this sample.
    pub checks: &'a [Check],
    pub loads: &'a [Load],
    pub failures: &'a [LoadFailure],
}

pub struct BurnIn {
    policy: Policy,
    planned_seconds: f64,
    state: State,
    loads: load::Counters,
    drives: drives::Counters,
    throttle: throttle::Start,
}

/// What the rules share.
struct Plan<'a> {
    settings: &'a Settings,
    seconds: f64,
}

impl Plan<'_> {
    fn is_too_long(&self, gap_seconds: f64) -> bool {
        let allowed =
            |percent| self.seconds * percent / 100.0 + START_SECONDS.min(self.seconds / 4.0);
        self.settings.max_gap.0.is_some_and(|percent| gap_seconds > allowed(percent))
    }
}

impl BurnIn {
    pub fn new(policy: Policy, planned_seconds: f64) -> Self {
        let (state, loads, drives, throttle) = Default::default();
        Self { policy, planned_seconds, state, loads, drives, throttle }
    }

    pub fn assess(&mut self, moment: &Moment) -> Vec<Check> {
        let mut context = Context {
            facts: moment.facts,
            now: moment.seconds,
            daemon: &self.policy.daemon,
            ignores: &self.policy.ignore,
            acknowledgements: &[],
            state: &mut self.state,
            logged: Default::default(),
            checks: Vec::new(),
        };
        let plan = Plan { settings: &self.policy.burn_in, seconds: self.planned_seconds };
        self.loads.grade(&mut context, &plan, moment);
        self.drives.grade(&mut context, &plan, moment);
        self.throttle.grade(&mut context, &plan, moment);
        context.checks
    }
}
