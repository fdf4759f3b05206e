//! A GPU's name and firmware. Asking its driver can wake it.

use nodewell_proto::Gpu;

use crate::Root;
use crate::root::{Dir, clean};

const VENDORS: [(&str, &str); 11] = [
    ("1002", "AMD"),
    ("10de", "NVIDIA"),
    ("8086", "Intel"),
    ("1a03", "ASPEED"),
    ("102b", "Matrox"),
    ("1af4", "virtio"),
    ("1234", "QEMU"),
    ("1b36", "QEMU"),
    ("15ad", "VMware"),
    ("1414", "Microsoft"),
    ("1d0f", "Amazon"),
];

pub(super) fn ask_driver(device: &Dir, gpu: &mut Gpu) {
    let (model, firmware) = if gpu.driver == "nvidia" {
        let dir = device.root.dir("/proc/driver/nvidia/gpus").dir(&gpu.pci_address);
        let text = dir.text("information").unwrap_or_default();
        let value = |key| text.lines().find_map(|line| line.strip_prefix(key)).map(clean);
        gpu.serial = value("GPU UUID:").unwrap_or_default();
        gpu.excluded = value("GPU Excluded:").is_some_and(|answer| answer == "Yes");
        (value("Model:").unwrap_or_default(), value("Video BIOS:").unwrap_or_default())
    } else {
        let mut serials = ["serial_number", "unique_id"].into_iter().map(|file| device.label(file));
        gpu.serial = serials.find(|serial| !serial.is_empty()).unwrap_or_default();
        (device.label("product_name"), device.label("vbios_version"))
    };
    if !model.is_empty() {
        gpu.model = model;
    }
    gpu.firmware = firmware;
}

/// The best name that a PCI id gives, such as `AMD 1002:744c` when there is no database.
pub(super) fn from_id(root: &Root, pci_id: &str) -> String {
    let Some((vendor, device)) = pci_id.split_once(':') else { return String::new() };
    let known = root.ask(&format!("model-{vendor}-{device}"), || Ok(in_database(vendor, device)));
    let model = known.ok().filter(|model| !model.is_empty()).unwrap_or_else(|| pci_id.to_owned());
    let vendor = VENDORS.iter().find(|(id, _)| *id == vendor).map_or("", |(_, name)| name);
    clean(&format!("{vendor} {model}"))
}

#[cfg(feature = "udev")]
fn in_database(vendor: &str, device: &str) -> String {
    let alias = format!("pci:v0000{}d0000{}", vendor.to_uppercase(), device.to_uppercase());
    let Ok(database) = udev::Hwdb::new() else { return String::new() };
    let model = database.query_one(alias.as_str(), "ID_MODEL_FROM_DATABASE");
    model.map(|model| model.to_string_lossy().into_owned()).unwrap_or_default()
}

#[cfg(not(feature = "udev"))]
fn in_database(_vendor: &str, _device: &str) -> String {
    String::new()
}
