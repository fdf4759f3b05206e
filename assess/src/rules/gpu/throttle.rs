//! gpu.throttle

use nodewell_proto::{CheckId, DeviceClass, Facts, Gpu, Grade, Sensor};

use crate::builder::CheckBuilder;
use crate::context::{Context, device_at};
use crate::descriptor::{Descriptor, Subjects, Vanished};

pub(crate) const THROTTLE: Descriptor = Descriptor {
    title: "No GPU is slowed by heat or by its supply",
    reads: "amdgpu's `gpu_metrics`, the throttle reasons of i915 and xe, and the NVML dump.",
    judges: "Warns while a GPU is slowed by heat, or by a brake that the power supply has pulled. \
        Being idle or at its power cap is no fault. amdgpu is believed only within 10 °C of a \
        limit, since healthy cards also claim heat when they are cool.",
    section: None,
    subjects: Subjects::Each {
        lists: &[DeviceClass::Gpu, DeviceClass::Pci],
        none: "no GPU that tells why it is slow",
        vanished: Vanished::Ends,
    },
};

const IDLE: u64 = 0x1;
const HARDWARE_SLOWDOWN: u64 = 0x8;
const SOFTWARE_HEAT: u64 = 0x20;
const HARDWARE_HEAT: u64 = 0x40;
const POWER_BRAKE: u64 = 0x80;
const NEAR_CELSIUS: f64 = 10.0;
/// For a sensor that has no limit.
const USUAL_LIMIT_CELSIUS: f64 = 100.0;
const COOLING: &str = "Check the card's fans, and the airflow through the case.";

pub(super) fn grade(context: &mut Context, gpu: &Gpu) {
    let facts = context.facts;
    let clock_events = facts
        .nvml
        .as_ref()
        .filter(|nvml| !nvml.stale)
        .and_then(|nvml| nvml.gpu(&gpu.pci_address)?.clock_events);
    let is_logged = context.logged.concerns(CheckId::GpuThrottle, &gpu.identity);
    if clock_events.is_none() && gpu.throttled_by_heat.is_none() && !is_logged {
        return;
    }
    let mut check = context.check(CheckId::GpuThrottle, &gpu.name, &gpu.identity);
    check.belongs_to(device_at(facts, &gpu.identity));
    // gpu.errors tells when a source stops.
    check.may_lapse();
    match (clock_events, gpu.throttled_by_heat) {
        (Some(events), _) => {
            check.measure("clock_events", format!("{events:#x}"));
            let is_hot =
                events & HARDWARE_HEAT != 0 || events & (SOFTWARE_HEAT | IDLE) == SOFTWARE_HEAT;
            heat(&mut check, is_hot);
            if check.lasts(
                "braked",
                events & POWER_BRAKE != 0 || (events & HARDWARE_SLOWDOWN != 0 && !is_hot),
            ) {
                let advice = "Check the power supplies and the card's cables.";
                check
                    .fault(Grade::Warn, "braked", "its hardware holds it slow", advice)
                    .recurring();
            }
        }
        _ if gpu.asleep => return check.skip("asleep"),
        (_, Some(claims_heat)) => {
            check.measure("claims_heat", claims_heat);
            heat(
                &mut check,
                claims_heat && (gpu.driver != "amdgpu" || is_near_a_limit(facts, gpu)),
            );
        }
        _ => return check.skip("only the kernel's log reports its throttling"),
    }
    check.finish("not slowed");
}

fn heat(check: &mut CheckBuilder, is_hot: bool) {
    if check.lasts("hot", is_hot) {
        check.fault(Grade::Warn, "hot", "it is slowed by heat", COOLING).recurring();
    }
}

fn is_near_a_limit(facts: &Facts, gpu: &Gpu) -> bool {
    let is_near = |sensor: &Sensor| {
        let limit = sensor.critical_celsius.filter(|limit| (60.0..=150.0).contains(limit));
        sensor.celsius.is_some_and(|celsius| {
            (limit.unwrap_or(USUAL_LIMIT_CELSIUS) - NEAR_CELSIUS..150.0).contains(&celsius)
        })
    };
    facts.sensors.iter().filter(|sensor| sensor.device == gpu.identity).any(is_near)
}
