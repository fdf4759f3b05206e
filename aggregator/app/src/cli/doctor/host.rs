//! The state directory, its disk, and the operator's file of secrets.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bytesize::ByteSize;
use nix::unistd::{AccessFlags, access};
use nodewell_base::disk;

use super::finding::{Finding, Topic};
use crate::settings::executor::ExecutorFlags;
use crate::settings::secrets::sources;

pub fn check(state_dir: &Path, flags: &ExecutorFlags) -> Vec<Finding> {
    // `serve` makes what is missing, so the nearest folder that exists decides.
    let existing = state_dir.ancestors().find(|folder| folder.exists()).unwrap_or(state_dir);
    let secrets = flags.secrets.as_deref().map(|file| secrets(file, state_dir));
    [folder(state_dir, existing), space(existing, flags.storage.disk_floor.0)]
        .into_iter()
        .chain(secrets)
        .collect()
}

fn folder(state_dir: &Path, existing: &Path) -> Finding {
    let (topic, shown) = (Topic("state"), state_dir.display());
    if !existing.is_dir() {
        return topic.fail(
            format_args!("{} is not a directory", existing.display()),
            "Pass another --state-dir.",
        );
    }
    if let Err(error) = access(existing, AccessFlags::W_OK | AccessFlags::X_OK) {
        return topic.fail(
            format_args!("cannot write to {shown}: {}", error.desc()),
            "Run this as the aggregator's user, or pass another --state-dir.",
        );
    }
    let keys = state_dir.join(nodewell_base::keys::FOLDER);
    let is_shared =
        |path: &Path, bits| path.metadata().is_ok_and(|it| it.permissions().mode() & bits != 0);
    let mut files = keys.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    match files.find(|file| is_shared(file, 0o004)) {
        Some(file) if is_shared(state_dir, 0o001) && is_shared(&keys, 0o001) => topic.warn(
            format_args!("every user can read {}", file.display()),
            format_args!("Run `chmod -R go= {}`.", keys.display()),
        ),
        _ if existing == state_dir => topic.pass(format_args!("{shown} is writable")),
        _ => topic.pass(format_args!("{shown} can be made")),
    }
}

fn space(folder: &Path, floor: ByteSize) -> Finding {
    const MAKE_ROOM: &str =
        "Free some space, run `nodewell cache clear`, or lower --cache-max and --results-max.";
    let topic = Topic("disk");
    match disk::free(folder) {
        Err(error) => topic
            .fail(format_args!("cannot measure {}: {error}", folder.display()), "Check its mount."),
        Ok(_) if disk::is_full(folder) => topic.fail("it is out of blocks or inodes", MAKE_ROOM),
        Ok(free) if free < floor => {
            topic.warn(format_args!("{free} is free, under the floor of {floor}"), MAKE_ROOM)
        }
        Ok(free) => topic.pass(format_args!("{free} is free")),
    }
}

fn secrets(file: &Path, state_dir: &Path) -> Finding {
    let topic = Topic("secrets");
    match sources(Some(file), state_dir) {
        Ok(_) => topic.pass(format_args!("{} is valid", file.display())),
        Err(error) => topic.fail(error, "Fix the file that --secrets names."),
    }
}
