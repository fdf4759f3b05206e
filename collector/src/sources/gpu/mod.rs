//! GPUs: every DRM device, and every display or 3D device on the PCI bus.

mod model;
mod role;
mod state;
mod throttle;

use nodewell_proto::{DeviceClass, DeviceNode, Gpu, GpuRole};

use super::{bus, is_numbered};
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::{Dir, clean, parent};
use crate::unread::Read;

const DRM: &str = "/sys/class/drm";
const DISPLAY_CLASS: u32 = 0x03;
/// AMD's compute-only cards are processing accelerators.
const ACCELERATOR_CLASS: u32 = 0x1200;

pub(super) fn probes() -> Vec<Probe> {
    let is_node = |name: &str| is_numbered(name, "card") || is_numbered(name, "renderD");
    vec![Probe::each_in(DRM, DeviceClass::Gpu, is_node, under_drm)]
}

/// A GPU with no DRM device is found only here. `class` is the PCI base class and subclass.
pub(super) fn on_bus(device: &Dir, class: u32) -> Option<Probe> {
    let has_drm = || device.has("drm") && device.root.exists(DRM);
    (is_gpu(device, class) && !has_drm()).then(|| probe(device, &[]))
}

pub(super) fn is_gpu(device: &Dir, class: u32) -> bool {
    class >> 8 == DISPLAY_CLASS
        || (class == ACCELERATOR_CLASS && device.hex("vendor") == Ok(bus::AMD))
}

fn under_drm(root: &Root, name: &str) -> Read<Vec<Probe>> {
    let node = root.dir(DRM).dir(name);
    let device = node.dir("device").canonical();
    // amdgpu reserves dozens of these for partitions of a GPU that is reported itself.
    if !node.exists() || device.name().starts_with("amdgpu_xcp") {
        return Ok(Vec::new());
    }
    // Cards and render nodes are numbered apart, and pair only through their device.
    let nodes = device.dir("drm").list().or_else(|_| {
        let shares_device =
            |other: &String| root.dir(DRM).dir(other).dir("device").canonical().path == device.path;
        root.list(DRM).map(|names| names.into_iter().filter(shares_device).collect())
    })?;
    let is_its_card = first(&nodes, "card").is_none_or(|card| card == name);
    Ok(Vec::from_iter(is_its_card.then(|| probe(&device, &nodes))))
}

fn first<'a>(nodes: &'a [String], kind: &str) -> Option<&'a str> {
    nodes.iter().map(String::as_str).find(|name| is_numbered(name, kind))
}

fn probe(device: &Dir, nodes: &[String]) -> Probe {
    let subject = describe(device, nodes);
    let mut state = state::GpuState::new(device.path.clone(), subject.clone());
    Probe::new("gpu", Pace::Live, subject, move |root| state.read(root))
}

/// What can be told without waking the device.
fn describe(device: &Dir, nodes: &[String]) -> Gpu {
    let root = device.root;
    // virtio puts a device of its own between the PCI device and the DRM driver.
    let (bus_device, driven) = if is_numbered(device.name(), "virtio") {
        (root.dir(parent(&device.path)), root.dir(&*device.path))
    } else {
        let names = device.list().unwrap_or_default();
        let driven = first(&names, "virtio").map_or(device.path.clone(), |name| device.join(name));
        (root.dir(&*device.path), root.dir(driven))
    };
    let address = Some(bus_device.name().to_owned())
        .filter(|name| bus::is_address(name))
        .or_else(|| bus_device.property("PCI_SLOT_NAME"));
    let (card, render) = (first(nodes, "card"), first(nodes, "renderD"));
    let name = card.or(render).or(address.as_deref()).unwrap_or(device.name());
    let ids = bus_device.hex("vendor").ok().zip(bus_device.hex("device").ok());
    let mut gpu = Gpu {
        name: clean(name),
        identity: address.clone().or_else(|| bus::place_of(&device.path)).unwrap_or(clean(name)),
        pci_address: address.unwrap_or_default(),
        pci_id: ids
            .map(|(vendor, device)| format!("{vendor:04x}:{device:04x}"))
            .unwrap_or_default(),
        driver: driven.driver(),
        card: card.unwrap_or_default().to_owned(),
        render_node: render
            .map(|name| DeviceNode { path: format!("/dev/dri/{name}"), exists: None }),
        ..Gpu::default()
    };
    gpu.set_role(role::role(&bus_device, &gpu));
    state::find_nodes(root, &mut gpu);
    if gpu.role() == GpuRole::Software {
        gpu.driver = clean(device.name());
    }
    gpu.driver_version = driver_version(&driven, &gpu.driver);
    gpu
}

/// A driver that comes with the kernel has the kernel's version.
fn driver_version(device: &Dir, driver: &str) -> String {
    if driver.is_empty() {
        return String::new();
    }
    let module = device.dir("driver").link("module").unwrap_or_else(|| driver.replace('-', "_"));
    Some(device.root.dir("/sys/module").dir(&module).label("version"))
        .filter(|version| !version.is_empty())
        .unwrap_or_else(|| device.root.dir("/proc/sys/kernel").label("osrelease"))
}
