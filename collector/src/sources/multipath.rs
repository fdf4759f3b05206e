//! Volumes that are reached over several paths, and the state of each path.

use nodewell_proto::{DeviceClass, Multipath, StoragePath};

use super::is_numbered;
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::{Dir, clean};
use crate::unread::{Read, ReadExt};

const BLOCKS: &str = "/sys/block";
const SUBSYSTEMS: &str = "/sys/class/nvme-subsystem";

pub(super) fn probes() -> Vec<Probe> {
    vec![
        Probe::each_in(BLOCKS, DeviceClass::Multipath, |name| is_numbered(name, "dm-"), mapped),
        Probe::listing(DeviceClass::Multipath, String::new(), Pace::Inventory, subsystems),
    ]
}

fn mapped(root: &Root, name: &str) -> Read<Vec<Probe>> {
    let block = root.dir(BLOCKS).dir(name);
    let identity = block.label("dm/uuid");
    if !identity.starts_with("mpath-") {
        return Ok(Vec::new());
    }
    let subject = Multipath {
        name: Some(block.label("dm/name")).filter(|it| !it.is_empty()).unwrap_or(clean(name)),
        identity,
        block_devices: vec![clean(name)],
        ..Multipath::default()
    };
    let path = block.path;
    Ok(vec![Probe::new(name, Pace::Steady, subject.clone(), move |root| {
        let slaves = root.dir(&*path).dir("slaves");
        let names = slaves.list().optional().transpose()?;
        Some(with_paths(subject.clone(), names, |name| slaves.dir(name).dir("device")))
    })])
}

fn subsystems(root: &Root) -> Read<Vec<Probe>> {
    let probe = |name: String| {
        let subsystem = root.dir(SUBSYSTEMS).dir(&name);
        let is_namespace =
            |entry: &String| entry.starts_with("nvme") && !is_numbered(entry, "nvme");
        let subject = Multipath {
            name: clean(&name),
            identity: Some(subsystem.label("serial"))
                .filter(|it| !it.is_empty())
                .unwrap_or(clean(&name)),
            block_devices: subsystem
                .list()
                .unwrap_or_default()
                .into_iter()
                .filter(is_namespace)
                .collect(),
            ..Multipath::default()
        };
        let (path, mut has_had_several) = (subsystem.path, false);
        Probe::new(name, Pace::Steady, subject.clone(), move |root| {
            let subsystem = root.dir(&*path);
            let mut names = subsystem.list().ok()?;
            names.retain(|entry| is_numbered(entry, "nvme"));
            // Every NVMe drive has a subsystem, most with one controller.
            has_had_several |= names.len() > 1;
            has_had_several
                .then(|| with_paths(subject.clone(), Ok(names), |name| subsystem.dir(name)))
        })
    };
    Ok(root.list(SUBSYSTEMS).optional()?.unwrap_or_default().into_iter().map(probe).collect())
}

fn with_paths<'a>(
    mut volume: Multipath,
    names: Read<Vec<String>>,
    device_of: impl Fn(&str) -> Dir<'a>,
) -> Multipath {
    for name in names.or_note(&mut volume.unread).unwrap_or_default() {
        let device = device_of(&name);
        let state = match device.exists() {
            true => device.text("state").or_note(&mut volume.unread).unwrap_or_default(),
            false => "gone".to_owned(),
        };
        volume.paths.push(StoragePath { name: clean(&name), state: clean(&state) });
    }
    volume
}
