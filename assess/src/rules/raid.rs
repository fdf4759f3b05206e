//! disk.raid

use nodewell_proto::{Attachment, CheckId, DeviceClass, Disk, Grade, RaidArray};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::rules::{is_a_pods, listed};
use crate::words::count;

pub(crate) const RAID: Descriptor = Descriptor {
    title: "md arrays",
    reads: "`/proc/mdstat` and `/sys/block/md*/md`.",
    judges: "Fails when an array is broken, lacks a member that is not being rebuilt, or has not \
        come back after a reboot. Warns while it rebuilds, when it is inactive, and while it \
        lists a faulty member.\n\
        A mirror with two or more working members may have empty slots, unless it has had \
        more.",
    section: None,
    subjects: Subjects::Each {
        lists: &[DeviceClass::Raid],
        none: "no md array",
        vanished: Vanished::Missed {
            grade: Grade::Fail,
            advice: "`mdadm --assemble --scan` tells what it lacks.",
        },
    },
};

pub(crate) fn grade(context: &mut Context) {
    let facts = context.facts;
    for array in &facts.raid_arrays {
        let mut check = context.check(CheckId::DiskRaid, &array.name, &array.identity);
        let mut members = array.members.iter().chain(&array.faulty_members).peekable();
        let is_of_images = members.peek().is_some() && members.all(|it| it.starts_with("loop"));
        let is_on_fitted_disk = |member: &String| {
            let fitted = facts.disks.iter().filter(|disk| !disk.detachable);
            fitted.flat_map(|disk| &disk.block_devices).any(|it| member.starts_with(it))
        };
        if is_a_pods(facts, &array.name) && !array.members.iter().any(is_on_fitted_disk) {
            check.skip("a pod's volume");
            continue;
        }
        // An array that has never run is a leftover, or gets its UUID when it does.
        let has_run = check.peak_ever("active", array.active.into()) > 0;
        let attachment =
            if is_of_images || !has_run { Attachment::Detachable } else { Attachment::Assembled };
        // An array with no UUID of its own can come back under another number.
        check.stands_for(DeviceClass::Raid, attachment, "the array", &array.level);
        grade_array(check, array, &facts.disks);
    }
}

/// The disk of the one faulty member, which is that disk or a partition of it.
fn failed_disk<'a>(array: &RaidArray, disks: &'a [Disk]) -> Option<&'a Disk> {
    let [member] = &array.faulty_members[..] else { return None };
    let holds_it = |device: &String| {
        let mark = if device.ends_with(|c: char| c.is_ascii_digit()) { "p" } else { "" };
        let partition = member.strip_prefix(&format!("{device}{mark}"));
        member == device || partition.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    disks.iter().find(|disk| disk.block_devices.iter().any(holds_it))
}

fn grade_array(mut check: CheckBuilder, array: &RaidArray, disks: &[Disk]) {
    check.note("level", &*array.level);
    check.measure("members", array.members.join(" "));
    check.note("faulty_members", array.faulty_members.join(" "));
    check.note("gone_members", array.gone_members.join(" "));
    check.note("action", &*array.action);
    check.unread(array.unread.as_ref());
    let progress = match array.action_percent {
        Some(percent) => format!("{} at {percent:.0}%", array.action),
        None => array.action.clone(),
    };
    let (wanted, working) = (array.wanted_members(), array.working_members());
    let missing = wanted.saturating_sub(working);
    check.note_some("missing_members", array.wanted_members.map(|_| missing));
    let most_working = check.peak_ever("working_members", working.into());
    // A mirror can be made with more slots than disks, to take a copy now and then.
    let has_spare_slots = array.level == "raid1"
        && working >= 2
        && most_working == u64::from(working)
        && array.faulty_members.is_empty();
    let replace = format!(
        "Replace the failed disk, and add the new one with `mdadm /dev/{} --add`.{}",
        array.name,
        failed_disk(array, disks).map(super::disk::label).unwrap_or_default()
    );

    if array.broken {
        check.fault(
            Grade::Fail,
            "broken",
            "too few members are left to hold its data",
            "Restore it from a backup.",
        );
    } else if !array.active {
        let advice = format!(
            "`mdadm --detail /dev/{}` tells what it lacks. Assemble it, or stop it if it is a \
             leftover.",
            array.name
        );
        check.fault(Grade::Warn, "inactive", "it is inactive", advice);
    } else if missing > 0 && !has_spare_slots {
        let summary = format!("degraded: {working} of {wanted} members work");
        if is_rebuilding(array) {
            check
                .fault(
                    Grade::Warn,
                    "missing_members",
                    format!("{summary}, {progress}"),
                    "Let it finish rebuilding.",
                )
                .of_parts(&array.missing_slots);
        } else {
            check
                .fault(Grade::Fail, "missing_members", summary, &*replace)
                .of_parts(&array.missing_slots);
        }
    }
    if !array.gone_members.is_empty() {
        check
            .fault(
                Grade::Fail,
                "gone_members",
                format!("the disk of {} is gone", array.gone_members.join(", ")),
                &*replace,
            )
            .of_parts(&array.gone_members);
    }
    if !array.faulty_members.is_empty() {
        check
            .fault(
                Grade::Warn,
                "faulty_members",
                format!("faulty: {}", array.faulty_members.join(", ")),
                replace,
            )
            .of_parts(&array.faulty_members);
    }
    let members =
        count(array.working_members.map_or(array.members.len() as u64, u64::from), "member");
    let slots = if missing > 0 { count(missing.into(), "spare slot") } else { String::new() };
    check.finish(listed([array.level.clone(), members, slots, progress]));
}

/// Whether every slot that lacks a working member is getting one. A reshape goes on when a member
/// fails, and rebuilds only those that were added for it.
fn is_rebuilding(array: &RaidArray) -> bool {
    let fills_its_slots = |members: usize| members as u64 >= array.wanted_members().into();
    match &*array.action {
        // Without /proc/mdstat the members are not known.
        "recovery" => array.members.is_empty() || fills_its_slots(array.members.len()),
        "reshape" => fills_its_slots(array.members.len().saturating_sub(array.spare_members.len())),
        _ => false,
    }
}
