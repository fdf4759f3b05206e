//! disk.raid

use nodewell_proto::{Grade, RaidArray};

use super::listed;
use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::words::count;

pub(super) fn grade(sheet: &mut Sheet) {
    for array in &sheet.facts.raid_arrays {
        grade_array(sheet.draft(CheckId::DiskRaid, &array.name, &array.identity), array);
    }
}

fn grade_array(mut draft: Draft, array: &RaidArray) {
    draft.note("level", &*array.level);
    draft.note("members", array.members.join(" "));
    draft.note("faulty_members", array.faulty_members.join(" "));
    draft.note("gone_members", array.gone_members.join(" "));
    draft.note("action", &*array.action);
    draft.unread(array.unread.as_ref());
    let progress = match array.action_percent {
        Some(percent) => format!("{} at {percent:.0}%", array.action),
        None => array.action.clone(),
    };
    let (wanted, working) = (array.wanted_members(), array.working_members());
    let missing = wanted.saturating_sub(working);
    draft.note_some("missing_members", array.wanted_members.map(|_| missing));
    let replace = format!(
        "Replace the failed disk, and add the new one with `mdadm /dev/{} --add`.",
        array.name
    );

    if array.broken {
        draft.fault(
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
        draft.fault(Grade::Warn, "inactive", "it is inactive", advice);
    } else if missing > 0 {
        let summary = format!("degraded: {working} of {wanted} members work");
        if ["recovery", "reshape"].contains(&&*array.action) {
            draft.fault(
                Grade::Warn,
                "missing_members",
                format!("{summary}, {progress}"),
                "Let it finish rebuilding.",
            );
        } else {
            draft.fault(Grade::Fail, "missing_members", summary, &*replace);
        }
    }
    if !array.gone_members.is_empty() {
        draft.fault(
            Grade::Fail,
            "gone_members",
            format!("the disk of {} is gone", array.gone_members.join(", ")),
            &*replace,
        );
    }
    if !array.faulty_members.is_empty() {
        draft.fault(
            Grade::Warn,
            "faulty_members",
            format!("faulty: {}", array.faulty_members.join(", ")),
            replace,
        );
    }
    let members =
        count(array.working_members.map_or(array.members.len() as u64, u64::from), "member");
    draft.finish(listed([array.level.clone(), members, progress]));
}
