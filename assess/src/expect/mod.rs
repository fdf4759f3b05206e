//! What a host must have: the file of `--expect`, and the `expect.*` checks.

mod counting;
mod devices;
mod file;
mod host;
mod profile;
mod terms;

use nodewell_proto::{Check, CheckId, Grade};

pub use self::file::Expectations;
pub use self::profile::{Profile, profile};
use crate::builder::UNMEASURED;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};

pub(crate) const HOST: Descriptor = of_line("The machine's model and firmware", OF_HOST);
pub(crate) const CPU: Descriptor = of_line("The CPUs are as expected", OF_HOST);
pub(crate) const MEMORY: Descriptor = of_line("The memory is as expected", OF_HOST);
pub(crate) const SWAP: Descriptor = of_line("Swap is on or off as expected", OF_HOST);
pub(crate) const GPU: Descriptor = of_line("The GPUs are as expected", OF_DEVICES);
pub(crate) const DISK: Descriptor = of_line("The disks are as expected", OF_DEVICES);
pub(crate) const NET: Descriptor = of_line("The network links are as expected", OF_DEVICES);
pub(crate) const RDMA: Descriptor =
    of_line("The InfiniBand and RoCE ports are as expected", OF_DEVICES);
pub(crate) const CARD: Descriptor =
    of_line("The storage and network cards are as expected", OF_DEVICES);
pub(crate) const REQUIRE: Descriptor = Descriptor {
    title: "A check was really measured",
    reads: "`require` in the file given to `--expect`.",
    judges: "Fails when a check of that id is unknown, or when none was measured.",
    section: None,
    subjects: Subjects::Host,
};

const OF_HOST: &str =
    "Fails when the line is not met or cannot be verified, and names what was found.";
const OF_DEVICES: &str = "Fails when fewer devices meet the line than its count, and names what was found. A \
        device counts for one line only.";

const fn of_line(title: &'static str, judges: &'static str) -> Descriptor {
    let reads = "The file given to `--expect`, and the facts that the other checks use.";
    Descriptor { title, reads, judges, section: None, subjects: Subjects::Host }
}

pub(crate) fn grade(context: &mut Context, expectations: &Expectations) {
    for (position, id) in expectations.require.iter().enumerate() {
        if !expectations.require[..position].contains(id) {
            require(context, *id);
        }
    }
    host::grade(context, expectations);
    devices::grade(context, expectations);
}

/// A subject that is skipped beside measured ones, such as a BMC among GPUs, is no gap.
fn require(context: &mut Context, id: CheckId) {
    let checks: Vec<_> = context.checks.iter().filter(|check| check.id == id.name()).collect();
    let is_measured =
        |check: &Check| check.grade().is_measured() && check.fault(UNMEASURED).is_none();
    let measured = checks.iter().filter(|check| is_measured(check)).count();
    let gap = if measured == 0 && checks.iter().all(|it| it.grade() == Grade::Skip) {
        Grade::Skip
    } else {
        Grade::Unknown
    };
    let gaps: Vec<_> =
        checks.iter().filter(|it| it.grade() == gap || it.fault(UNMEASURED).is_some()).collect();
    let found = gaps.iter().map(|it| {
        format!(
            "{} is {gap} ({})",
            if it.subject.is_empty() { "it" } else { &it.subject },
            it.summary
        )
    });
    let found = found.collect::<Vec<_>>().join(", ");
    let advice = gaps.iter().map(|check| check.advice.clone()).find(|advice| !advice.is_empty());

    let mut check = context.check(CheckId::ExpectRequire, id.name(), id.name());
    check.measure("measured", measured as u64);
    if measured == 0 || !found.is_empty() {
        check.note("found", &*found);
        let advice = advice.unwrap_or_else(|| {
            "Fit the hardware or load its driver, or take this id out of `require`.".to_owned()
        });
        check.fault(
            Grade::Fail,
            "found",
            format!("{} must be measured, but {found}", id.name()),
            advice,
        );
    }
    check.finish("measured");
}
