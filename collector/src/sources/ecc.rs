//! Memory errors, as EDAC counts them.

use nodewell_proto::{DeviceClass, MemoryController};

use super::is_numbered;
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::Dir;
use crate::unread::{Read, ReadExt};

const CONTROLLERS: &str = "/sys/devices/system/edac/mc";

pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::listing(DeviceClass::MemoryController, String::new(), Pace::Inventory, controllers)]
}

fn controllers(root: &Root) -> Read<Vec<Probe>> {
    let probe = |name: String| {
        let subject = MemoryController { name: name.clone(), ..MemoryController::default() };
        Probe::new(name.clone(), Pace::Steady, subject, move |root| {
            read(&root.dir(CONTROLLERS).dir(&name))
        })
    };
    let names = root.list(CONTROLLERS).optional()?.unwrap_or_default();
    Ok(names.into_iter().filter(|name| is_numbered(name, "mc")).map(probe).collect())
}

fn read(dir: &Dir) -> MemoryController {
    let mut controller = MemoryController { name: dir.name().into(), ..Default::default() };
    controller.corrected = dir.number("ce_count").or_note(&mut controller.unread);
    controller.uncorrected = dir.number("ue_count").or_note(&mut controller.unread);
    if controller.corrected > Some(0) || controller.uncorrected > Some(0) {
        controller.worst_module = worst_module(dir).unwrap_or_default();
        controller.counting_seconds = dir.number("seconds_since_reset").ok();
    }
    controller
}

fn worst_module(controller: &Dir) -> Option<String> {
    let names = controller.list().ok()?;
    let modules =
        names.iter().filter(|name| is_numbered(name, "dimm") || is_numbered(name, "rank"));
    let with_errors = |name: &String| {
        let module = controller.dir(name);
        let errors =
            ["dimm_ue_count", "dimm_ce_count"].map(|file| module.number(file).unwrap_or(0));
        (errors != [0u64, 0]).then(|| (errors, module.label("dimm_label")))
    };
    modules.filter_map(with_errors).max().map(|(_, label)| label)
}
