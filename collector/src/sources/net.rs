//! Network interfaces that have a device behind them.

use nodewell_proto::{BondMember, DeviceClass, NetLink};

use super::bus;
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::{Dir, clean};
use crate::unread::{Read, ReadExt};

const INTERFACES: &str = "/sys/class/net";
const IFF_UP: u32 = 1;
/// Containers create hundreds of these interfaces, so they are skipped by name alone.
const VIRTUAL_PREFIXES: [&str; 4] = ["veth", "cali", "lxc", "br-"];

pub(super) fn probes() -> Vec<Probe> {
    let is_wanted = |name: &str| !VIRTUAL_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    vec![Probe::each_in(INTERFACES, DeviceClass::Net, is_wanted, describe)]
}

fn describe(root: &Root, name: &str) -> Read<Vec<Probe>> {
    let interface = root.dir(INTERFACES).dir(name);
    if !interface.has("device") || is_secondary(&interface) {
        return Ok(Vec::new());
    }
    let device = interface.dir("device").canonical();
    let mut identity = bus::place_of(&device.path).unwrap_or_else(|| clean(name));
    if let Ok(port @ 1..) = interface.number::<u32>("dev_port") {
        identity = format!("{identity}/port{port}");
    }
    let subject = NetLink {
        name: clean(name),
        identity,
        driver: device.driver(),
        mac_address: interface.label("address"),
        permanent_address: permanent_address(&interface),
        wireless: interface.has("wireless") || interface.has("phy80211"),
        detachable: device.has("physfn")
            || device.label("removable") == "removable"
            || device.path.split('/').any(|part| part.starts_with("usb")),
        ..NetLink::default()
    };
    let path = interface.path;
    Ok(vec![Probe::new(name, Pace::Steady, subject.clone(), move |root| {
        let interface = root.dir(&*path);
        interface.exists().then(|| read(&interface, subject.clone()))
    })])
}

/// An InfiniBand partition, such as `ib0.8001`, and a virtual function's representor, such as
/// `pf0vf1`, share the device of a real port, and come and go.
fn is_secondary(interface: &Dir) -> bool {
    let port = interface.label("phys_port_name");
    interface.has("parent") || (port.contains("pf") && (port.contains("vf") || port.contains("sf")))
}

/// A bond gives its members its own address, and keeps theirs aside.
fn permanent_address(interface: &Dir) -> String {
    let kept = interface.dir("bonding_slave").label("perm_hwaddr");
    let is_changed = interface.number::<u8>("addr_assign_type").is_ok_and(|kind| kind != 0);
    if kept.is_empty() && !is_changed { interface.label("address") } else { kept }
}

fn is_enabled(interface: &Dir) -> bool {
    interface.hex("flags").map_or(true, |flags| flags & IFF_UP != 0)
}

fn bond_member(interface: &Dir) -> Option<BondMember> {
    let member = interface.dir("bonding_slave");
    if !member.exists() || !is_enabled(&interface.dir("master")) {
        return None;
    }
    // The file says `N/A` unless the bond uses LACP. With no partner, at most the activity bit is
    // set.
    let partner = member.number::<u8>("ad_partner_oper_port_state").ok();
    Some(BondMember {
        name: interface.link("master").unwrap_or_else(|| "its bond".to_owned()),
        up: member.text("mii_status").ok().map(|status| status.trim() != "down"),
        has_partner: partner.map(|state| state > 1),
    })
}

fn read(interface: &Dir, mut link: NetLink) -> NetLink {
    link.enabled = is_enabled(interface);
    link.bond = bond_member(interface);
    if !link.enabled {
        return link;
    }
    link.carrier = interface.flag("carrier").or_note(&mut link.unread);
    if link.carrier == Some(true) && !link.wireless {
        // An unknown speed is -1, which older kernels print as one of two unsigned numbers.
        let is_known = |speed: &u64| ![0, u16::MAX.into(), u32::MAX.into()].contains(speed);
        link.speed_mbps = interface.number("speed").ok().filter(is_known);
        // USB's own network classes, as a BMC uses them, have no duplex setting, and report half
        // duplex.
        let knows_duplex = link.speed_mbps.is_some() && !link.driver.starts_with("cdc_");
        link.half_duplex = knows_duplex && interface.label("duplex") == "half";
    }
    link.carrier_losses = interface.number("carrier_down_count").if_present(&mut link.unread);
    let mut counter =
        |name: &str| interface.dir("statistics").number::<u64>(name).if_present(&mut link.unread);
    // Most drivers count CRC errors in `rx_errors` too, and bnxt_en does not.
    let received = counter("rx_errors").max(counter("rx_crc_errors"));
    link.errors = received.into_iter().chain(counter("tx_errors")).reduce(u64::saturating_add);
    link
}
