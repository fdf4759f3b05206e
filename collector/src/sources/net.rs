//! Network interfaces that have a device behind them.

use nodewell_proto::{DeviceClass, NetLink};

use super::pci;
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::{Dir, clean};
use crate::unread::{Read, ReadExt};

const INTERFACES: &str = "/sys/class/net";
const IFF_UP: u32 = 1;
/// Containers bring these by the hundred. Their names alone spare a look at each.
const VIRTUAL_PREFIXES: [&str; 4] = ["veth", "cali", "lxc", "br-"];

pub(super) fn probes() -> Vec<Probe> {
    let is_wanted = |name: &str| !VIRTUAL_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    vec![Probe::each_in(INTERFACES, DeviceClass::Net, is_wanted, describe)]
}

fn describe(root: &Root, name: &str) -> Read<Vec<Probe>> {
    let interface = root.dir(INTERFACES).dir(name);
    if !interface.has("device") {
        return Ok(Vec::new());
    }
    let device = interface.dir("device").canonical();
    let mut identity = pci::place_of(&device.path).unwrap_or_else(|| clean(name));
    if let Ok(port @ 1..) = interface.number::<u32>("dev_port") {
        identity = format!("{identity}/port{port}");
    }
    let subject = NetLink {
        name: clean(name),
        identity,
        driver: device.driver(),
        mac_address: interface.label("address"),
        wireless: interface.has("wireless") || interface.has("phy80211"),
        ..NetLink::default()
    };
    let path = interface.path;
    Ok(vec![Probe::new(name, Pace::Steady, subject.clone(), move |root| {
        let interface = root.dir(&*path);
        interface.exists().then(|| read(&interface, subject.clone()))
    })])
}

fn read(interface: &Dir, mut link: NetLink) -> NetLink {
    link.enabled = interface.hex("flags").map_or(true, |flags| flags & IFF_UP != 0);
    if !link.enabled {
        return link;
    }
    link.carrier = interface.flag("carrier").or_note(&mut link.unread);
    if link.carrier == Some(true) && !link.wireless {
        // An unknown speed is -1, which older kernels print as one of two unsigned numbers.
        let is_known = |speed: &u64| ![0, u16::MAX.into(), u32::MAX.into()].contains(speed);
        link.speed_mbps = interface.number("speed").ok().filter(is_known);
        // USB's own network classes, as a BMC uses them, know no duplex. It then shows as half.
        let knows_duplex = link.speed_mbps.is_some() && !link.driver.starts_with("cdc_");
        link.half_duplex = knows_duplex && interface.label("duplex") == "half";
    }
    link.carrier_losses = interface.number("carrier_down_count").if_present(&mut link.unread);
    link.errors = ["statistics/rx_errors", "statistics/tx_errors"]
        .into_iter()
        .filter_map(|file| interface.number::<u64>(file).if_present(&mut link.unread))
        .reduce(u64::saturating_add);
    link
}
