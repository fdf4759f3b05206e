//! The operator's own checks, from files of JSON.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use nix::fcntl::OFlag;
use nodewell_base::{text_file, units};
use nodewell_proto::{Check, CustomFile, Grade, Obstacle, Value};
use serde::Deserialize;

use crate::Root;
use crate::probe::{Found, Pace, Probe};
use crate::root::clean;
use crate::unread::{Read, ReadExt, failed, unread};

const DIRECTORY: &str = "/run/nodewell/checks";
const MAX_FILE_BYTES: usize = 64 << 10;
const MAX_CHECKS_IN_A_FILE: usize = 100;
/// These three limits are for all files together, so that custom checks cannot crowd the built-in
/// checks out of a message.
const MAX_FILES: usize = 200;
const MAX_BYTES: usize = 256 << 10;
const MAX_CHECKS: usize = 500;
const MAX_ID_BYTES: usize = 64;
const MAX_TEXT_CHARS: usize = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `checks`")]
struct File {
    checks: Vec<Entry>,
    max_age: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `id`, `grade` and `summary`")]
struct Entry {
    id: String,
    subject: Option<String>,
    grade: Grade,
    summary: String,
    advice: Option<String>,
    evidence: Option<BTreeMap<String, Value>>,
}

/// What is left for the files that have not been read yet.
struct Budget {
    bytes: usize,
    checks: usize,
}

pub(super) fn probes() -> Vec<Probe> {
    let subject = CustomFile { name: DIRECTORY.into(), ..CustomFile::default() };
    let mut last_good = HashMap::new();
    vec![Probe::new("custom", Pace::Live, subject.clone(), move |root| {
        let mut names = match root.list(DIRECTORY).optional() {
            Ok(names) => names.unwrap_or_default(),
            Err(why) => return CustomFile { unread: Some(why), ..subject.clone() }.into(),
        };
        names.retain(|name| name.ends_with(".json"));
        let beyond = names.split_off(names.len().min(MAX_FILES));
        last_good.retain(|name, _| names.contains(name));
        let mut budget = Budget { bytes: MAX_BYTES, checks: MAX_CHECKS };
        let mut files = Vec::new();
        for name in names {
            let path = format!("{DIRECTORY}/{name}");
            let Some(read) = read(root, &path, &mut budget).optional().transpose() else {
                continue;
            };
            let mut file = CustomFile { name: clean(&name), ..CustomFile::default() };
            let kept: &mut Vec<Check> = last_good.entry(name).or_default();
            match read {
                Ok((checks, is_stale)) => (*kept, file.stale) = (checks, is_stale),
                Err(why) => file.unread = Some(why),
            }
            files.push(CustomFile { checks: kept.clone(), ..file });
        }
        files.extend(beyond.first().map(|first| {
            let detail =
                format!("there are more than {MAX_FILES} files, and {} is left out", clean(first));
            CustomFile { unread: Some(unread(Obstacle::Garbled, detail)), ..subject.clone() }
        }));
        Found { facts: files.into_iter().map(Into::into).collect(), probes: Vec::new() }
    })]
}

/// The checks, and whether they are stale.
fn read(root: &Root, path: &str, budget: &mut Budget) -> Read<(Vec<Check>, bool)> {
    let bad = |what: String| unread(Obstacle::Garbled, line(&format!("{path}: {what}")));
    // Opening a named pipe would hang, and the other files would go unread too.
    let metadata = root.open_file(path, OFlag::O_PATH).and_then(|file| file.metadata());
    if !metadata.map_err(|error| failed(path, error))?.is_file() {
        return Err(bad("it is not a plain file".into()));
    }
    let bytes = root.head(path, MAX_FILE_BYTES as u64 + 1)?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(bad(format!("it is larger than {} KiB", MAX_FILE_BYTES >> 10)));
    }
    let File { checks, max_age } = parse(&bytes).map_err(bad)?;
    if checks.len() > MAX_CHECKS_IN_A_FILE {
        return Err(bad(format!("it has more than {MAX_CHECKS_IN_A_FILE} checks")));
    }
    let max_age =
        max_age.as_deref().map(|age| units::duration(age, Duration::from_secs(1)..=units::YEAR));
    let max_age = max_age.transpose().map_err(|error| bad(format!("max_age: {error}")))?;
    let checks = checks.into_iter().map(check).collect::<Result<Vec<_>, _>>().map_err(bad)?;
    let left = budget.bytes.checked_sub(bytes.len()).zip(budget.checks.checked_sub(checks.len()));
    (budget.bytes, budget.checks) = left.ok_or_else(|| {
        bad(format!("all files together may have {MAX_CHECKS} checks and {} KiB", MAX_BYTES >> 10))
    })?;
    let age = root.age_of(root.modified(path)?);
    Ok((checks, max_age.is_some_and(|max_age| age > max_age.as_secs())))
}

fn parse(bytes: &[u8]) -> Result<File, String> {
    let text = text_file::decode(bytes).map_err(|error| error.to_string())?;
    serde_json::from_str(&text).map_err(|error| error.to_string())
}

fn check(entry: Entry) -> Result<Check, String> {
    let is_name = |name: &str| {
        !name.is_empty()
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    if entry.id.len() > MAX_ID_BYTES || !entry.id.strip_prefix("custom.").is_some_and(is_name) {
        return Err(format!(
            "the id {:?} must be `custom.` and a name of letters, digits and `-_.`, in {MAX_ID_BYTES} bytes",
            clean(&entry.id)
        ));
    }
    let summary = Some(line(&entry.summary)).filter(|summary| !summary.is_empty());
    let summary = summary.ok_or_else(|| format!("the summary of {} is empty", entry.id))?;
    let subject = clean(&entry.subject.unwrap_or_default());
    let evidence = entry.evidence.into_iter().flatten().filter(|(_, value)| value.kind.is_some());
    let tidy = |(key, value): (String, Value)| {
        (clean(&key), value.as_text().map(line).map_or(value, Value::from))
    };
    Ok(Check {
        id: entry.id,
        identity: subject.clone(),
        subject,
        grade: entry.grade.into(),
        summary,
        advice: line(&entry.advice.unwrap_or_default()),
        evidence: evidence.map(tidy).collect(),
        ..Check::default()
    })
}

fn line(text: &str) -> String {
    let printable = text.trim().chars().map(|char| if char.is_control() { ' ' } else { char });
    printable.take(MAX_TEXT_CHARS).collect()
}

/// None if `path` is not a file of custom checks. Only ids and grades are kept, since the rest is
/// free text.
pub(crate) fn anonymized(path: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let rewrite = |File { checks, max_age }| {
        let check = |(number, Entry { id, grade, subject, .. }): (usize, Entry)| {
            let subject = subject.map(|_| format!("subject-{number}"));
            serde_json::json!({"id": id, "subject": subject, "grade": grade, "summary": "left out"})
        };
        let checks: Vec<_> = checks.into_iter().enumerate().map(check).collect();
        serde_json::json!({"checks": checks, "max_age": max_age}).to_string().into_bytes()
    };
    // A link may lead out of the directory, and a snapshot keeps the file where it really is.
    let is_custom = path.ends_with(".json") || path.starts_with(DIRECTORY);
    parse(bytes).ok().map(rewrite).or_else(|| is_custom.then(Vec::new))
}
