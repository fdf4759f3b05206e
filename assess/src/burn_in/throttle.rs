//! burn_in.throttle

use nodewell_proto::{CheckId, Grade};

use super::{Moment, Plan, Settings};
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::words::{count, span, tenths};

pub(crate) const THROTTLE: Descriptor = Descriptor {
    title: "The CPUs stayed cool enough during a burn-in",
    reads: "With `--burn-in`: what `thermal.throttle` reads.",
    judges: "Fails when a CPU was throttled for {throttled_fail}% of the watch. Where the kernel \
        counts no time, or under a millisecond for each event, each event counts as 30 ms.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

/// This is chosen so that 5% equals the rate of events at which `thermal.throttle` warns.
const EVENT_MILLISECONDS: u64 = 30;

/// The kernel's counts of events and of milliseconds when the watch began.
#[derive(Default)]
pub(super) struct Start(Option<(u64, u64)>);

impl Start {
    pub fn grade(&mut self, context: &mut Context, plan: &Plan, moment: &Moment) {
        let Some(throttling) = moment.facts.throttling.as_ref() else { return };
        let Some(events) = throttling.events else { return };
        let first = *self.0.get_or_insert((events, throttling.milliseconds()));
        let events = events.saturating_sub(first.0);
        let timed = throttling.milliseconds().saturating_sub(first.1);
        let is_timed = timed >= events;
        let milliseconds = if is_timed { timed } else { events.saturating_mul(EVENT_MILLISECONDS) };
        let percent = tenths(milliseconds as f64 / 10.0 / plan.seconds).min(100.0);

        let mut check = context.host_check(CheckId::BurnInThrottle);
        check.measure("throttled_percent", percent);
        let planned = span(plan.seconds as u64);
        let summary = match (milliseconds, is_timed) {
            (0, _) => "no CPU was throttled".to_owned(),
            (_, false) => format!("throttled {} in {planned}", count(events, "time")),
            _ => format!("throttled for {percent}% of {planned}"),
        };
        if plan.settings.throttled_fail.0.is_some_and(|limit| milliseconds > 0 && percent >= limit)
        {
            let advice = "Its cooling is not enough for a full load. Check the fans, the heat sink \
                and the thermal paste.";
            check.fault(Grade::Fail, "throttled_percent", &*summary, advice);
        }
        check.finish(summary);
    }
}
