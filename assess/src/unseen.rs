//! Makes the checks for subjects that no rule saw: those that could not be listed, have vanished,
//! or never existed.

use nodewell_proto::{Attachment, Check, CheckId, DeviceClass, Facts, KnownDevice, PciDevice};

use crate::builder::GONE;
use crate::catalog::descriptor;
use crate::context::Context;
use crate::descriptor::{Subjects, Vanished};
use crate::{faults, inventory};

/// This must run after every rule.
pub(crate) fn grade(context: &mut Context) {
    let (gone, replaced) = grade_inventory(context);
    for id in CheckId::ALL.iter().copied() {
        let Subjects::Each { lists, .. } = descriptor(id).subjects else { continue };
        for unlisted in context.facts.unlisted.iter().filter(|it| lists[0] == it.class()) {
            // Two lists of one class can both be unreadable.
            if !context.has_check(id, &unlisted.name) {
                context
                    .check(id, &unlisted.name, &unlisted.name)
                    .unlisted(unlisted.unread.as_ref());
            }
        }
    }
    for earlier in context.state.faults.missing_from(&context.checks) {
        grade_faulty(context, &earlier, &gone, &replaced);
    }
    for id in CheckId::ALL.iter().copied() {
        if let Subjects::Each { none, .. } = descriptor(id).subjects
            && !context.checks.iter().any(|check| check.is(id))
        {
            context.host_check(id).skip(none);
        }
    }
    if context.facts.unlisted.is_empty() {
        context.state.faults.keep_measured_of(&context.checks);
    }
}

/// Gives the identities of the devices that are gone, and of those that are no longer missed.
fn grade_inventory(context: &mut Context) -> (Vec<String>, Vec<String>) {
    let (facts, boot_id) = (context.facts, context.state.histories.boot_id.clone());
    let present = context.checks.iter().filter_map(|check| inventory::known(check, &boot_id));
    let (missing, mut replaced) = context.state.inventory.update(present.collect());
    let mut gone = Vec::new();
    for mut device in missing {
        let Ok(id) = device.check_id.parse() else { continue };
        let Vanished::Missed { grade, advice } = descriptor(id).vanished() else { continue };
        let is_assembled = !device.boot_id.is_empty();
        // Either the device is still there but is no longer fitted, or an operator has stopped it.
        if context.has_check(id, &device.identity) || (is_assembled && device.boot_id == boot_id) {
            continue;
        }
        let card = card_of(facts, &device);
        // A disk or an interface leaves the host's sight when its card is given away.
        if card.is_some_and(|card| card.passed_through) {
            replaced.push(device);
            continue;
        }
        let was_seen_in_this_boot =
            context.state.faults.measured.get(&faults::key_of(&device.check_id, &device.identity))
                == Some(&true);
        let has_just_booted = context.is_booting() && !was_seen_in_this_boot;
        // A network card's driver can take minutes to load, where a container brings it.
        let may_yet_come = is_assembled
            || (id == CheckId::NetLink && card.is_some_and(|it| it.responsive != Some(false)));
        let may_be_there = descriptor(id).may_be_unlisted(facts, &device.subject, &device.identity)
            || (may_yet_come && has_just_booted);
        if !may_be_there {
            device.gone_since_unix.get_or_insert(context.now as i64);
        }
        if let Some(since) = device.gone_since_unix {
            let mut check = context.check(id, &device.subject, &device.identity);
            check.stands_for(class_of(id), Attachment::Unspecified, &device.model, &device.place);
            check.note("model", &*device.model);
            // If it comes back and goes again, this grows past what was acknowledged.
            check.note(GONE, since);
            let summary = format!("{} ({}) was there and is gone", device.model, device.identity);
            let advice = format!("{advice} If it was removed on purpose, acknowledge this.");
            check.fault(grade, GONE, summary.trim(), advice);
            check.vanished();
            gone.push(device.identity.clone());
        }
        context.state.inventory.devices.push(device);
    }
    (gone, replaced.into_iter().map(|device| device.identity).collect())
}

/// The PCI function that a disk or an interface was attached to, if that is still there.
fn card_of<'a>(facts: &'a Facts, device: &KnownDevice) -> Option<&'a PciDevice> {
    let is_on = |address: &String| {
        [&device.place, &device.identity].iter().any(|at| at.starts_with(address))
    };
    facts.pci_devices.iter().find(|card| is_on(&card.address))
}

fn class_of(id: CheckId) -> DeviceClass {
    match descriptor(id).subjects {
        Subjects::Each { lists, .. } => lists[0],
        Subjects::Host => DeviceClass::Unspecified,
    }
}

/// Keeps the faults of a subject that has vanished, since vanishing is not healing.
fn grade_faulty(context: &mut Context, earlier: &Check, gone: &[String], replaced: &[String]) {
    let key = faults::key(earlier);
    let Ok(id) = earlier.id.parse() else { return grade_custom(context, earlier) };
    let device = earlier.device.clone().unwrap_or_default();
    let is_unlisted =
        descriptor(id).may_be_unlisted(context.facts, &earlier.subject, &earlier.identity);
    let goes_with_it = matches!(descriptor(id).vanished(), Vanished::Ends)
        || device.attachment() == Attachment::Detachable;
    if replaced.contains(&device.identity)
        || replaced.contains(&earlier.identity)
        || (goes_with_it && !is_unlisted)
    {
        return context.state.faults.forget(&key);
    }
    // Its device's own check says that it is gone. These faults wait for its return.
    if gone.contains(&device.identity) {
        return;
    }
    let mut check = context.check(id, &earlier.subject, &earlier.identity);
    let attachment = match device.attachment() {
        Attachment::Detachable => Attachment::Detachable,
        _ => Attachment::Unspecified,
    };
    check.belongs_to(earlier.device.clone().map(|mut device| {
        device.set_attachment(attachment);
        device
    }));
    check.vanished();
}

/// A custom check ends when its file is removed. It may yet be in a file that cannot be read.
fn grade_custom(context: &mut Context, earlier: &Check) {
    let files = &context.facts.custom_files;
    if files.iter().any(|file| file.unread.is_some() && file.checks.is_empty()) {
        context.custom_check(&earlier.id, &earlier.subject).vanished();
    } else {
        context.state.faults.forget(&faults::key(earlier));
    }
}
