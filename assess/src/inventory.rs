//! The devices that were there, so that one that is gone is missed.

use nodewell_proto::KnownDevice;

use crate::CheckId;

#[derive(Default)]
pub(crate) struct Inventory {
    pub devices: Vec<KnownDevice>,
}

impl Inventory {
    /// Takes the devices of one check that are there now, and gives those that are gone.
    /// `may_be_unlisted` says that a device could be there unseen.
    pub fn update(
        &mut self,
        id: CheckId,
        present: Vec<KnownDevice>,
        may_be_unlisted: impl Fn(&KnownDevice) -> bool,
        now: i64,
    ) -> Vec<KnownDevice> {
        let is_of_check = |device: &KnownDevice| device.check_id == id.name();
        let mut missing: Vec<_> =
            self.devices.extract_if(.., |device| is_of_check(device)).collect();
        let mut new_places = Vec::new();
        for device in &present {
            match missing.iter().position(|known| known.identity == device.identity) {
                Some(position) => _ = missing.remove(position),
                None => new_places.push(&device.place),
            }
        }
        for place in new_places.into_iter().filter(|place| !place.is_empty()) {
            if let Some(replaced) = missing.iter().position(|known| known.place == *place) {
                missing.remove(replaced);
            }
        }
        for device in missing.iter_mut().filter(|device| !may_be_unlisted(device)) {
            device.gone_since_unix.get_or_insert(now);
        }
        self.devices.extend(present.into_iter().chain(missing.iter().cloned()));
        missing.retain(|device| device.gone_since_unix.is_some());
        missing
    }

    /// What only this process has seen is new at the next sample, and so can be a replacement.
    pub fn restore(&mut self, devices: Vec<KnownDevice>) {
        if devices.is_empty() {
            return;
        }
        self.devices.retain(|own| own.gone_since_unix.is_some());
        for device in devices {
            let is_same = |own: &KnownDevice| {
                own.check_id == device.check_id && own.identity == device.identity
            };
            if !self.devices.iter().any(is_same) {
                self.devices.push(device);
            }
        }
    }
}
