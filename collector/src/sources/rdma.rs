//! The ports of InfiniBand and RoCE adapters.

use nodewell_proto::{DeviceClass, RdmaPort};

use super::pci;
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::{Dir, clean};
use crate::unread::{Read, ReadExt};

const ADAPTERS: &str = "/sys/class/infiniband";

pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::each_in(ADAPTERS, DeviceClass::Net, |_| true, describe)]
}

fn describe(root: &Root, name: &str) -> Read<Vec<Probe>> {
    let adapter = root.dir(ADAPTERS).dir(name);
    let device = adapter.dir("device").canonical();
    // A virtual function comes and goes with its guest, and shows the port of its parent.
    if device.has("physfn") {
        return Ok(Vec::new());
    }
    let shared = RdmaPort {
        pci_address: pci::address_on(&device.path).unwrap_or_default().to_owned(),
        model: adapter.label("board_id"),
        firmware: adapter.label("fw_ver"),
        guid: adapter.label("node_guid"),
        ..RdmaPort::default()
    };
    let probe = |number: String| {
        let subject = RdmaPort { name: clean(&format!("{name}/{number}")), ..shared.clone() };
        let path = adapter.dir("ports").join(&number);
        Probe::new(number, Pace::Steady, subject.clone(), move |root| {
            let port = root.dir(&*path);
            port.exists().then(|| read(&port, subject.clone()))
        })
    };
    let ports = adapter.dir("ports").list().optional()?.unwrap_or_default();
    Ok(ports.into_iter().map(probe).collect())
}

fn read(dir: &Dir, mut port: RdmaPort) -> RdmaPort {
    port.link_layer = dir.label("link_layer");
    // `4: ACTIVE`
    let state = dir.text("state").or_note(&mut port.unread).unwrap_or_default();
    port.state = clean(state.rsplit(':').next().unwrap_or_default());
    // `200 Gb/sec (4X HDR)`. A port that is down shows a made-up rate.
    let gigabits = dir.label("rate").split(' ').next().and_then(|it| it.parse::<f64>().ok());
    port.rate_mbps = gigabits.filter(|_| port.state != "DOWN").map(|it| (it * 1000.0) as u64);
    port
}
