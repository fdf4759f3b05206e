//! What sysfs tells anyone about a disk. None of it sends the disk a command.

use nodewell_proto::{Disk, DiskKind, DiskProtocol};

use crate::Root;
use crate::root::{Dir, clean, parent};
use crate::smart::ata;
use crate::sources::{bus, is_numbered};
use crate::unread::{Read, ReadExt};

pub(super) const BLOCKS: &str = "/sys/block";
pub(super) const CONTROLLERS: &str = "/sys/class/nvme";
/// Where the ATA IDENTIFY data starts in the SCSI page that wraps it.
pub(crate) const IDENTIFY_IN_VPD: usize = 60;

const DISK_PREFIXES: [&str; 5] = ["sd", "vd", "xvd", "mmcblk", "nvme"];
/// Volumes of clouds and hypervisors, by their SCSI vendor or the start of their NVMe model.
const VOLUME_MAKERS: [&str; 11] = [
    "Amazon Elastic Block Store",
    "nvme_card",
    "Google",
    "Msft",
    "MSFT NVMe Accelerator",
    "VMware",
    "VBOX",
    "XENSRC",
    "ORACLE",
    "DO",
    "HC",
];

pub(crate) struct Drive {
    pub disk: Disk,
    /// The NVMe controller's or the block device's directory.
    pub path: String,
    /// The directory that holds its `state`.
    pub device_path: String,
    pub is_usb: bool,
}

impl Drive {
    pub fn is_asleep(&self, root: &Root) -> bool {
        root.dir(&*self.path).dir("device").is_asleep()
    }
}

pub(crate) fn all(root: &Root) -> Read<Vec<Drive>> {
    let names = |path| root.list(path).optional().map(Option::unwrap_or_default);
    let mut drives: Vec<_> =
        names(CONTROLLERS)?.iter().filter_map(|name| controller(root, name)).collect();
    let blocks = names(BLOCKS)?;
    drives.extend(
        blocks
            .iter()
            .filter(|name| may_be_a_disk(name))
            .filter_map(|name| block_device(root, name)),
    );
    Ok(drives)
}

pub(super) fn may_be_a_disk(name: &str) -> bool {
    // An eMMC shows its boot areas as disks of their own.
    DISK_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        && (!name.starts_with("mmcblk") || is_numbered(name, "mmcblk"))
}

pub(super) fn controller(root: &Root, name: &str) -> Option<Drive> {
    nvme(&root.dir(CONTROLLERS).dir(name), name)
}

fn nvme(controller: &Dir, name: &str) -> Option<Drive> {
    let entries = controller.list().optional().unwrap_or(Some(Vec::new()))?;
    let mut disk = Disk {
        name: clean(name),
        kind: DiskKind::Nvme.into(),
        protocol: DiskProtocol::Nvme.into(),
        model: controller.label("model"),
        serial: controller.label("serial"),
        firmware: controller.label("firmware_rev"),
        ..Disk::default()
    };
    let blocks = controller.root.dir(BLOCKS);
    let mut namespaces: Vec<Dir> = entries
        .iter()
        .filter(|entry| entry.starts_with("nvme"))
        .map(|entry| controller.dir(entry))
        .collect();
    if namespaces.is_empty() {
        let is_its_own = |block: &&String| is_numbered(block, &format!("{name}n"));
        namespaces.extend(
            blocks.list().unwrap_or_default().iter().filter(is_its_own).map(|it| blocks.dir(it)),
        );
    }
    disk.size_bytes = namespaces.iter().filter_map(size).reduce(u64::saturating_add);
    disk.block_devices =
        namespaces.iter().map(|namespace| visible_name(namespace.name())).collect();

    let path = controller.canonical().path;
    let address = Some(controller.label("address")).filter(|address| bus::is_address(address));
    disk.pci_address = address.or(bus::address_on(&path).map(str::to_owned)).unwrap_or_default();
    disk.slot = pci_slot(controller.root, &disk.pci_address).unwrap_or_default();
    let is_remote = !["", "pcie"].contains(&&*controller.label("transport"));
    if is_remote || is_volume(&disk.model) {
        disk.detachable = true;
        disk.set_protocol(DiskProtocol::None);
    }
    Some(Drive { disk: placed(disk, &path), device_path: path.clone(), path, is_usb: false })
}

/// With multipath, a controller holds `nvme0c1n1`, a hidden path to `nvme0n1`.
fn visible_name(namespace: &str) -> String {
    let split =
        namespace.split_once('c').and_then(|(head, rest)| Some((head, rest.split_once('n')?.1)));
    split.map_or_else(|| clean(namespace), |(head, number)| clean(&format!("{head}n{number}")))
}

pub(super) fn block_device(root: &Root, name: &str) -> Option<Drive> {
    let block = root.dir(BLOCKS).dir(name);
    let device = block.dir("device").canonical();
    if name.starts_with("nvme") {
        // This is the fallback for a root without /sys/class/nvme. A namespace's device is its
        // controller.
        let controller = name.strip_suffix("n1").filter(|name| is_numbered(name, "nvme"))?;
        return if root.exists(CONTROLLERS) { None } else { nvme(&device, controller) };
    }
    let size_bytes = size(&block);
    // A card reader with no card, or the virtual drive of a BMC.
    if !block.exists() || (size_bytes == Some(0) && block.flag("removable") == Ok(true)) {
        return None;
    }
    let kind = match block.flag("queue/rotational") {
        Ok(true) => DiskKind::Hdd,
        Ok(false) => DiskKind::Ssd,
        Err(_) => DiskKind::Unspecified,
    };
    let mut disk = Disk {
        name: clean(name),
        kind: kind.into(),
        size_bytes,
        block_devices: vec![clean(name)],
        ..Disk::default()
    };
    let is_on = |bus| device.path.split('/').any(|part| part.starts_with(bus));
    let is_usb = is_on("usb");
    if name.starts_with("sd") {
        describe_scsi(&device, &mut disk);
        disk.bay = sas_bay(&device).unwrap_or_default();
        disk.slot = enclosure_slot(&device).unwrap_or_default();
        // The paths of iSCSI and Fibre Channel.
        let is_remote = is_on("session") || is_on("rport-");
        let is_stick = is_usb && block.flag("removable") == Ok(true);
        if is_remote || is_stick || is_volume(&device.label("vendor")) {
            disk.set_protocol(DiskProtocol::None);
        }
        disk.detachable = is_usb || disk.protocol() == DiskProtocol::None;
    } else if name.starts_with("mmcblk") {
        (disk.model, disk.serial) = (device.label("name"), device.label("serial"));
        disk.detachable = !device.has("life_time");
        disk.set_protocol(if disk.detachable { DiskProtocol::None } else { DiskProtocol::Mmc });
    } else {
        disk.serial = block.label("serial");
        disk.detachable = true;
    }
    Some(Drive {
        disk: placed(disk, &device.path),
        path: block.path,
        device_path: device.path,
        is_usb,
    })
}

fn describe_scsi(device: &Dir, disk: &mut Disk) {
    let (vendor, model) = (device.label("vendor"), device.label("model"));
    let wrapped = device.bytes("vpd_pg89").unwrap_or_default();
    // A SCSI-to-ATA translator must give `ATA` as the vendor. Some SCSI targets have page 89h too,
    // with made-up contents.
    let identity = wrapped
        .get(IDENTIFY_IN_VPD..)
        .and_then(ata::identity)
        .filter(|_| ["ATA", ""].contains(&&*vendor));
    let is_ata = vendor == "ATA" || identity.is_some();
    disk.set_protocol(if is_ata { DiskProtocol::Ata } else { DiskProtocol::Scsi });
    let page = device.bytes("vpd_pg80").unwrap_or_default();
    disk.serial = clean(&String::from_utf8_lossy(page.get(4..).unwrap_or_default()));
    // SCSI cuts an ATA disk's model to 16 characters and its firmware to 4.
    if let Some(identity) = identity {
        (disk.model, disk.firmware) = (identity.model, identity.firmware);
        if disk.serial.is_empty() {
            disk.serial = identity.serial;
        }
    } else {
        disk.model = if is_ata { model } else { clean(&format!("{vendor} {model}")) };
        disk.firmware = device.label("rev");
    }
}

/// The controller's address, and the enclosure's bay or the phy where the driver tells it. Without
/// either, all of the controller's bays get the same name.
fn sas_bay(device: &Dir) -> Option<String> {
    let sas = sas_device(device)?;
    let bay =
        ["bay_identifier", "phy_identifier"].iter().find_map(|file| sas.number::<u32>(file).ok());
    let bay = bay.map(|bay| bay.to_string()).unwrap_or_default();
    Some(format!("{}/bay{bay}", bus::address_on(&device.path).unwrap_or("sas")))
}

fn sas_device<'a>(device: &Dir<'a>) -> Option<Dir<'a>> {
    let end_device = device.path.split('/').find(|part| part.starts_with("end_device-"))?;
    Some(device.root.dir("/sys/class/sas_device").dir(end_device))
}

/// The enclosure's own name for the bay, such as `Slot 03`, else the controller's number for it.
fn enclosure_slot(device: &Dir) -> Option<String> {
    let entries = device.list().unwrap_or_default();
    match entries.iter().find_map(|entry| entry.strip_prefix("enclosure_device:")).map(clean) {
        Some(name) if name.parse::<u32>().is_ok() => Some(format!("bay {name}")),
        Some(name) => Some(format!("bay \"{name}\"")),
        None => Some(format!("bay {}", sas_device(device)?.number::<u32>("bay_identifier").ok()?)),
    }
}

/// A slot's `address` is its card's address, without the function.
fn pci_slot(root: &Root, address: &str) -> Option<String> {
    let (slots, (card, _)) = (root.dir("/sys/bus/pci/slots"), address.split_once('.')?);
    let name = slots.list().ok()?.into_iter().find(|it| slots.dir(it).label("address") == card)?;
    Some(format!("PCI slot {}", clean(&name)))
}

fn is_volume(maker: &str) -> bool {
    let is_word_of = |known: &&str| {
        maker.strip_prefix(known).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    VOLUME_MAKERS.iter().any(is_word_of)
}

/// The size is in units of 512 bytes, whatever the disk's own.
pub(super) fn size(block: &Dir) -> Option<u64> {
    block.number::<u64>("size").ok()?.checked_mul(512)
}

fn placed(mut disk: Disk, device_path: &str) -> Disk {
    let place = bus::place_of(device_path)
        .filter(|_| !parent(device_path).starts_with("/sys/devices/virtual"));
    disk.location = place.unwrap_or_else(|| disk.name.clone());
    disk.identity =
        if disk.serial.is_empty() { disk.location.clone() } else { disk.serial.clone() };
    disk
}
