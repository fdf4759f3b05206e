//! power.cpu

use nodewell_proto::{CheckId, Grade};

use super::Settings;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};

pub(crate) const CPU: Descriptor = Descriptor {
    title: "The CPUs are not held slow",
    reads: "`/proc/stat`, and the speed and the limits in the `cpufreq` directories of a few busy CPUs.",
    judges: "Warns when the fastest busy CPU runs below {slow_cpu_warn}% of its top speed and well \
        below its base speed, or when the kernel or the firmware limits it so. An idle CPU may be \
        as slow as it likes. A guest is skipped.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

/// Wide vector instructions take a sound CPU a little below its base speed.
const SHARE_OF_BASE: f64 = 0.8;

pub(super) fn grade(context: &mut Context, policy: &Settings) {
    let (speed, is_guest) = (context.facts.cpu_speed.as_ref(), context.is_guest());
    let mut check = context.host_check(CheckId::PowerCpu);
    let Some(speed) = speed.filter(|_| !is_guest) else {
        return check.skip("the kernel does not set the CPUs' speed");
    };
    let Some(max) = speed.max_mhz else { return check.unknown(speed.unread.as_ref()) };
    let is_slow = |mhz: u32| {
        policy
            .slow_cpu_warn
            .0
            .is_some_and(|percent| f64::from(mhz) * 100.0 < percent * f64::from(max))
            && speed.base_mhz.is_none_or(|base| f64::from(mhz) < SHARE_OF_BASE * f64::from(base))
    };
    check.note("max_mhz", max);
    let limit = speed.limit_mhz.into_iter().chain(speed.firmware_limit_mhz).min().unwrap_or(max);
    check.measure("limit_mhz", limit);
    check.note_some("busy_mhz", speed.busy_mhz);
    let is_held = match speed.busy_mhz {
        Some(mhz) => is_slow(mhz),
        // Only a busy CPU can show that it is over.
        None => check.had_fault("held_slow"),
    };
    let is_held = check.lasts("held_slow", is_held && !is_slow(limit));
    if check.lasts("limited", is_slow(limit)) {
        let by =
            if speed.firmware_limit_mhz == Some(limit) { "the firmware" } else { "the kernel" };
        let advice = "Check the power supplies, the cooling and the power profile. If it is meant \
            to be so, acknowledge this.";
        check.fault(
            Grade::Warn,
            "limited",
            format!("{by} limits the CPUs to {limit} of {max} MHz"),
            advice,
        );
    } else if is_held {
        let summary = match speed.busy_mhz {
            Some(mhz) => format!("busy CPUs run at {mhz} of {max} MHz"),
            None => "the CPUs were slow when they were last busy".to_owned(),
        };
        let advice = "Check the power supplies, the BMC's power cap, the cooling and the governor.";
        check.fault(Grade::Warn, "held_slow", summary, advice).recurring();
    }
    check.finish(match speed.busy_mhz {
        Some(mhz) => format!("busy at {mhz} of {max} MHz"),
        None => format!("free to run at {limit} MHz"),
    });
}
