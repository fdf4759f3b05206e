//! The devices that were there, so that one that is gone is missed.

use nodewell_proto::{Attachment, Check, KnownDevice};

#[derive(Default)]
pub(crate) struct Inventory {
    pub devices: Vec<KnownDevice>,
}

/// The device that a check stands for, if it is one that can be missed.
pub(crate) fn known(check: &Check, boot_id: &str) -> Option<KnownDevice> {
    let device = check.device.as_ref()?;
    let boot_id = match device.attachment() {
        Attachment::Fitted => "",
        Attachment::Assembled if !boot_id.is_empty() => boot_id,
        _ => return None,
    };
    Some(KnownDevice {
        check_id: check.id.clone(),
        identity: check.identity.clone(),
        subject: check.subject.clone(),
        model: device.model.clone(),
        place: device.place.clone(),
        gone_since_unix: None,
        boot_id: boot_id.to_owned(),
    })
}

fn is_same(a: &KnownDevice, b: &KnownDevice) -> bool {
    a.check_id == b.check_id && a.identity == b.identity
}

impl Inventory {
    /// Replaces the inventory with the `present` devices. Returns the earlier devices that are
    /// missing, and separately those that a new device has replaced.
    pub fn update(&mut self, present: Vec<KnownDevice>) -> (Vec<KnownDevice>, Vec<KnownDevice>) {
        let mut missing = std::mem::replace(&mut self.devices, present);
        let mut new = Vec::new();
        for device in &self.devices {
            match missing.iter().position(|known| is_same(known, device)) {
                Some(position) => _ = missing.remove(position),
                None => new.push(device),
            }
        }
        let mut replaced = Vec::new();
        for device in new.into_iter().filter(|device| !device.place.is_empty()) {
            let had_its_place = |known: &KnownDevice| {
                known.check_id == device.check_id && known.place == device.place
            };
            replaced.extend(missing.iter().position(had_its_place).map(|it| missing.remove(it)));
        }
        (missing, replaced)
    }

    /// Restores an earlier inventory. A device that only this process has seen counts as new at the
    /// next sample, so it can replace a missing one.
    pub fn restore(&mut self, devices: &[KnownDevice]) {
        if devices.is_empty() {
            return;
        }
        self.devices.retain(|own| own.gone_since_unix.is_some());
        for device in devices {
            if !self.devices.iter().any(|own| is_same(own, device)) {
                self.devices.push(device.clone());
            }
        }
    }
}
