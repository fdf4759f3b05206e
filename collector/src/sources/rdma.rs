//! The ports of InfiniBand and RoCE adapters.

use nodewell_proto::{DeviceClass, RdmaPort};

use super::bus;
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::{Dir, clean};
use crate::unread::{Read, ReadExt};

const ADAPTERS: &str = "/sys/class/infiniband";
/// Each counter, with the value at which it saturates.
const LINK_LOSSES: (&str, u64) = ("link_downed", 0xff);
const ERRORS: [(&str, u64); 3] =
    [("symbol_error", 0xffff), ("port_rcv_errors", 0xffff), ("link_error_recovery", 0xff)];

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
        pci_address: bus::address_on(&device.path).unwrap_or_default().to_owned(),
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
    let rate = dir.label("rate");
    let gigabits = rate.split(' ').next().and_then(|it| it.parse::<f64>().ok());
    port.rate_mbps = gigabits.filter(|_| port.state != "DOWN").map(|it| (it * 1000.0) as u64);
    port.lanes = rate.split_once('(').and_then(|(_, it)| it.split_once('X')?.0.parse().ok());
    count(dir, &mut port);
    port
}

/// A counter may read `N/A (no PMA)`, and soft RoCE has only `hw_counters`.
fn count(dir: &Dir, port: &mut RdmaPort) {
    let number = |name: &str| dir.number::<u64>(name).ok();
    let mut narrow = |(name, top): (&str, u64)| {
        let value = number(&format!("counters/{name}"));
        port.full_counters.extend((value == Some(top)).then(|| name.to_owned()));
        value
    };
    let losses = narrow(LINK_LOSSES).or_else(|| number("hw_counters/link_downed"));
    let errors = ERRORS.into_iter().filter_map(narrow).reduce(u64::saturating_add);
    (port.link_losses, port.errors) = (losses, errors);
    port.received = number("counters/port_rcv_data").or_else(|| number("hw_counters/rcvd_pkts"));
}
