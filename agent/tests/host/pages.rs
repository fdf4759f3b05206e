//! Drives with dumped pages, which start as those of QEMU's disks.

use crate::host::Host;

pub const NVME_DUMP: &str = "run/nodewell/smart/nvme0";
pub const ATA_DUMP: &str = "run/nodewell/smart/sda";

#[derive(Clone, Copy)]
pub struct Nvme {
    pub warning: u8,
    pub spare: u8,
    pub used: u8,
    pub hours: u128,
    pub media_errors: u128,
    pub log_entries: u128,
}

pub const SOUND: Nvme =
    Nvme { warning: 0, spare: 100, used: 3, hours: 9000, media_errors: 0, log_entries: 0 };

/// An id, its normalised value and its raw value. Attribute 5 is pre-fail, with a threshold of 36.
pub type Attribute = (u8, u8, u64);

impl Host {
    pub fn with_nvme(health: Nvme) -> Self {
        let host = Self::bare();
        host.add_nvme("nvme0", "0000:02:00.0", "LABNVME1");
        host.dump_nvme(health);
        host
    }

    pub fn add_nvme(&self, name: &str, address: &str, serial: &str) {
        let controller =
            format!("{}/nvme/{name}", self.add_pci(address, "0x010802", "144d:a808", "nvme"));
        self.fill(
            &controller,
            &[
                ("model", "Fast SSD"),
                ("serial", serial),
                ("state", "live"),
                ("firmware_rev", "1.0"),
            ],
        );
        self.write(format!("{controller}/{name}n1/size"), "1875385008\n");
        self.link(format!("sys/class/nvme/{name}"), format!("/{controller}"));
    }

    pub fn dump_nvme(&self, health: Nvme) {
        let mut page = *include_bytes!("captures/nvme-smart-healthy.bin");
        (page[0], page[3], page[4], page[5]) = (health.warning, health.spare, 10, health.used);
        for (offset, counter) in
            [(128, health.hours), (160, health.media_errors), (176, health.log_entries)]
        {
            page[offset..offset + 16].copy_from_slice(&counter.to_le_bytes());
        }
        self.write(
            format!("{NVME_DUMP}/nvme-identify.bin"),
            include_bytes!("captures/nvme-identify-controller.bin"),
        );
        self.write(format!("{NVME_DUMP}/nvme-smart-log.bin"), page);
    }

    /// `port` is its path below the host's controller.
    pub fn add_scsi(&self, name: &str, port: &str, vendor: &str, serial: &str) -> String {
        let device =
            format!("sys/devices/pci0000:00/0000:00:1f.2/{port}/host0/target0:0:0/0:0:0:0");
        self.fill(&device, &[("vendor", vendor), ("model", "Big Disk"), ("state", "running")]);
        self.write(
            format!("{device}/vpd_pg80"),
            [&[0, 0x80, 0, serial.len() as u8], serial.as_bytes()].concat(),
        );
        self.fill(
            &format!("{device}/block/{name}"),
            &[("size", "7814037168"), ("queue/rotational", "1")],
        );
        self.link(format!("{device}/block/{name}/device"), "../..");
        self.link(format!("sys/block/{name}"), format!("/{device}/block/{name}"));
        device
    }

    pub fn with_ata(model: &str, attributes: &[Attribute]) -> Self {
        let host = Self::bare();
        host.add_scsi("sda", "ata1", "ATA", "LABSATA1");
        host.dump_ata(model, attributes);
        host
    }

    pub fn dump_ata(&self, model: &str, attributes: &[Attribute]) {
        let mut identify = *include_bytes!("captures/ata-identify.bin");
        for (offset, byte) in format!("{model:40}").bytes().enumerate() {
            identify[54 + (offset ^ 1)] = byte;
        }
        let mut data = *include_bytes!("captures/ata-smart-data.bin");
        data[2..362].fill(0);
        for ((id, value, raw), entry) in attributes.iter().zip(data[2..].chunks_mut(12)) {
            entry[..5].copy_from_slice(&[*id, u8::from(*id == 5), 0, *value, *value]);
            entry[5..11].copy_from_slice(&raw.to_le_bytes()[..6]);
        }
        self.write(format!("{ATA_DUMP}/ata-identify.bin"), identify);
        self.write(format!("{ATA_DUMP}/ata-smart-data.bin"), with_checksum(data));
        self.write(
            format!("{ATA_DUMP}/ata-smart-thresholds.bin"),
            include_bytes!("captures/ata-smart-thresholds.bin"),
        );
        self.write(format!("{ATA_DUMP}/ata-smart-status"), "passed\n");
    }

    pub fn dump_scsi_log(&self, code: u8, parameters: &[(u16, &[u8])]) {
        let parameter = |(code, value): &(u16, &[u8])| {
            [&code.to_be_bytes()[..], &[0, value.len() as u8], value].concat()
        };
        let body: Vec<u8> = parameters.iter().flat_map(parameter).collect();
        self.write(
            format!("{ATA_DUMP}/scsi-log-{code:02x}.bin"),
            [vec![code, 0, 0, body.len() as u8], body].concat(),
        );
    }
}

pub fn with_checksum(mut page: [u8; 512]) -> [u8; 512] {
    page[511] = page[..511].iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte));
    page
}
