//! custom.file, and the operator's own checks

use nodewell_proto::{Check, CheckId, CustomFile, Grade};

use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::words::count;

pub(crate) const FILE: Descriptor = Descriptor {
    title: "Your own checks, and the files that hold them",
    reads: "`/run/nodewell/checks/*.json`, in every sample.",
    judges: "Each check in a file has the grade that the file gives it. When the file is older than \
        its `max_age`, or can no longer be read, its checks warn and keep their faults. A file that \
        cannot be read is unknown here, with the reason. Removing a file ends its checks.",
    section: None,
    subjects: Subjects::Host,
};

const KEY: &str = "reported";
const WRITER: &str = "Look at what writes the file.";

pub(crate) fn grade(context: &mut Context) {
    let files = &context.facts.custom_files;
    let mut all: Vec<_> =
        files.iter().flat_map(|file| file.checks.iter().map(move |it| (file, it))).collect();
    // If two entries have the same id and subject, the worse one wins.
    all.sort_by_key(|(_, check)| (check.key(), std::cmp::Reverse(check.grade().urgency())));
    all.dedup_by_key(|(_, check)| check.key());
    for (file, written) in all {
        if !written.is(CheckId::CustomFile) {
            grade_check(context, file, written);
        }
    }
    for file in files {
        // The file's own checks already warn that it is unreadable.
        let is_told = !file.checks.is_empty() && file.unread.is_some();
        let has_reserved_id = file.checks.iter().any(|it| it.is(CheckId::CustomFile));
        let mut check = context.check(CheckId::CustomFile, &file.name, &file.name);
        match &file.unread {
            Some(_) if is_told => check.may_lapse(),
            None if has_reserved_id => {
                check.doubt("the id `custom.file` is taken", "Give the check another id.")
            }
            None if file.stale && file.checks.is_empty() => check.stopped(stale(file), WRITER),
            _ => {}
        }
        match &file.unread {
            Some(why) => check.doubt(format!("not read: {}", why.detail), WRITER),
            None => check.measure("checks", file.checks.len() as u64),
        }
        check.finish(count(file.checks.len() as u64, "check"));
    }
}

fn grade_check(context: &mut Context, file: &CustomFile, written: &Check) {
    let mut check = context.custom_check(&written.id, &written.subject);
    for (key, value) in &written.evidence {
        check.note(key, value.clone());
    }
    let advice = Some(written.advice.clone()).filter(|advice| !advice.is_empty());
    let advice = advice.unwrap_or_else(|| format!("Ask whoever writes {}.", file.name));
    match written.grade() {
        Grade::Warn | Grade::Fail => {
            _ = check.fault(written.grade(), KEY, &written.summary, advice)
        }
        Grade::Unknown => check.doubt(&written.summary, advice),
        Grade::Pass | Grade::Skip => {}
    }
    if written.grade().is_measured() {
        check.measure("file", &*file.name);
    }
    match &file.unread {
        Some(why) => check.doubt(format!("not read: {}", why.detail), WRITER),
        None if file.stale => check.stopped(stale(file), WRITER),
        // The operator may say `unknown` and mean just that.
        None if written.grade() == Grade::Unknown => check.may_lapse(),
        None => {}
    }
    match written.grade() {
        Grade::Skip => check.skip(&written.summary),
        _ => check.finish(&written.summary),
    }
}

fn stale(file: &CustomFile) -> String {
    format!("{} is older than its max_age", file.name)
}
