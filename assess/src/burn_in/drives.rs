//! burn_in.drive

use std::collections::HashMap;

use nodewell_proto::{CheckId, Disk, DiskKind, Grade, Remedy, Smart};

use super::{Moment, Plan, Settings};
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::words::{count, span};

pub(crate) const DRIVE: Descriptor = Descriptor {
    title: "Each drive's health was read throughout a burn-in, and held",
    reads: "With `--burn-in`: what `disk.smart` reads, for each fitted drive that it judges.",
    judges: "Fails when the drive's health was unread, or over 15 minutes old, for over {max_gap}% \
        of the watch and 2 seconds, or at its end. Fails when an SSD has less spare, or more \
        reallocated blocks, than at the start.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

/// Three times the 5 minutes at which a SATA drive is read, and at which a dump is made.
const MAX_AGE_SECONDS: u64 = 900;

#[derive(Default)]
pub(super) struct Counters {
    by_identity: HashMap<String, Tally>,
    last_seconds: f64,
}

#[derive(Default)]
struct Tally {
    unread_seconds: f64,
    first_spare: Option<u32>,
    first_reallocated: Option<u64>,
}

impl Counters {
    pub fn grade(&mut self, context: &mut Context, plan: &Plan, moment: &Moment) {
        let elapsed = moment.seconds - std::mem::replace(&mut self.last_seconds, moment.seconds);
        let is_judged = |disk: &&Disk| {
            let mut checks = moment.checks.iter().filter(|it| it.is(CheckId::DiskSmart));
            checks.any(|it| it.identity == disk.identity && it.grade() != Grade::Skip)
        };
        for disk in moment.facts.disks.iter().filter(|disk| !disk.detachable).filter(is_judged) {
            let tally = self.by_identity.entry(disk.identity.clone()).or_default();
            let is_current = |it: &&Smart| {
                it.unread.is_none() && (it.age_seconds <= MAX_AGE_SECONDS || disk.asleep)
            };
            let smart = disk.smart.as_ref().filter(is_current);
            if smart.is_none() {
                tally.unread_seconds += elapsed;
            }
            tally.grade(context, plan, disk, smart, moment.is_last);
        }
    }
}

impl Tally {
    fn grade(
        &mut self,
        context: &mut Context,
        plan: &Plan,
        disk: &Disk,
        smart: Option<&Smart>,
        is_last: bool,
    ) {
        const RETURN_IT: &str =
            "A new drive that loses blocks under a first load will not last. Return it.";
        let mut check = context.check(CheckId::BurnInDrive, &disk.name, &disk.identity);
        check.note("model", &*disk.model);
        check.note("serial", &*disk.serial);
        check.label_part(crate::rules::disk::label(disk));
        check.measure("unread_seconds", self.unread_seconds.round());
        let is_long = plan.is_too_long(self.unread_seconds);
        if is_long || (is_last && smart.is_none()) {
            let when = if is_long {
                format!("for {}", span(self.unread_seconds.round() as u64))
            } else {
                "at the end".to_owned()
            };
            let advice = "Run the burn-in as root. If `disk.smart` cannot read this drive even so, \
                switch that check off for it in the policy.";
            check.fault(
                Grade::Fail,
                "unread_seconds",
                format!("its health was not read {when}"),
                advice,
            );
        }
        let ata = smart.and_then(|smart| smart.ata.as_ref());
        let of_nvme = smart.and_then(|smart| smart.nvme?.available_spare_percent);
        if let Some(spare) = of_nvme.or(ata.and_then(|ata| ata.available_spare_percent)) {
            let first = *self.first_spare.get_or_insert(spare);
            check.measure("spare_percent", spare);
            if spare < first {
                let summary = format!("its spare fell from {first}% to {spare}%");
                check
                    .fault(Grade::Fail, "spare_percent", summary, RETURN_IT)
                    .remedy(Remedy::Replace);
            }
        }
        if let Some(blocks) =
            ata.and_then(|ata| ata.reallocated_sectors).filter(|_| disk.kind() == DiskKind::Ssd)
        {
            let new = blocks.saturating_sub(*self.first_reallocated.get_or_insert(blocks));
            check.measure("new_reallocations", new);
            if new > 0 {
                let summary = format!("it took {} from its spare", count(new, "block"));
                check
                    .fault(Grade::Fail, "new_reallocations", summary, RETURN_IT)
                    .remedy(Remedy::Replace);
            }
        }
        check.finish("its health was read throughout");
    }
}
