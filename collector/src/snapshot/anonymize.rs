//! Rewrites each kind of file that can hold a serial number or a host's name.

use std::collections::{BTreeMap, BTreeSet};

use nodewell_proto::{Facts, KernelLog, Nvml, Platform};

use crate::dump;
use crate::root::{Entry, base_name};
use crate::smart::ata;
use crate::sources::disk::describe::IDENTIFY_IN_VPD;
use crate::sources::{custom, mounts};

const HOST_NAME: &str = "anonymous";

pub(super) fn anonymize(entries: &mut BTreeMap<String, Entry>, facts: &Facts) {
    let name = facts.host.as_ref().map_or("", |host| &host.name);
    let mut aliases = Aliases { serials: Vec::new(), host: name.split('.').next().unwrap_or(name) };
    for (path, entry) in entries.iter_mut() {
        if let Entry::File { bytes, .. } = entry
            && !bytes.is_empty()
        {
            let of_its_kind = dump::anonymized::<KernelLog>(path, bytes)
                .or_else(|| dump::anonymized::<Nvml>(path, bytes))
                .or_else(|| dump::anonymized::<Platform>(path, bytes))
                .or_else(|| custom::anonymized(path, bytes));
            *bytes = of_its_kind.unwrap_or_else(|| match path.rsplit_once("/dm/") {
                Some((_, file)) => aliases.mapped_device(file, bytes),
                None => aliases.rewrite(base_name(path), bytes),
            });
        }
    }
    rename(entries, &aliases);
}

/// A volume's name can hold the host's, and a USB adapter is named after its MAC address.
fn rename(entries: &mut BTreeMap<String, Entry>, aliases: &Aliases) {
    let names = entries.keys().flat_map(|path| path.split(['/', '.']));
    let adapters: BTreeSet<_> = names.filter(|it| is_named_by_mac(it)).map(str::to_owned).collect();
    let without_macs = |text: String| {
        (1..).zip(&adapters).fold(text, |text, (number, name)| {
            text.replace(name, &format!("{}{number:012}", &name[..3]))
        })
    };
    let renamed = |(path, entry): (String, Entry)| {
        // These paths must stay those of the mount table. The kernel's and our own name no host.
        let is_fixed = ["sys/", "proc/", "run/nodewell", "nodewell-snapshot"]
            .iter()
            .any(|top| path.trim_start_matches('/').starts_with(top));
        let anonymous =
            |text: String| without_macs(if is_fixed { text } else { aliases.without_host(&text) });
        let entry = match entry {
            Entry::Link(target) => Entry::Link(anonymous(target)),
            Entry::File { bytes, modified } => {
                let text = String::from_utf8(bytes).map(without_macs);
                Entry::File { bytes: text.map_or_else(|it| it.into_bytes(), Into::into), modified }
            }
            Entry::Directory => Entry::Directory,
        };
        (anonymous(path), entry)
    };
    *entries = std::mem::take(entries).into_iter().map(renamed).collect();
}

fn is_named_by_mac(name: &str) -> bool {
    let address = ["enx", "wlx", "wwx"].iter().find_map(|prefix| name.strip_prefix(prefix));
    address.is_some_and(|it| it.len() == 12 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

struct Aliases<'a> {
    /// A serial number keeps one alias in every file, so that a dump still matches its disk.
    serials: Vec<String>,
    host: &'a str,
}

impl Aliases<'_> {
    fn rewrite(&mut self, file: &str, bytes: &[u8]) -> Vec<u8> {
        let text = String::from_utf8_lossy(bytes);
        let lines = |keep: fn(&str) -> bool| -> String {
            text.split_inclusive('\n').filter(|line| keep(line)).collect()
        };
        match file {
            "hostname" => format!("{HOST_NAME}\n").into(),
            "serial" | "product_serial" | "serial_number" | "unique_id" | "node_guid" => {
                format!("{}\n", self.serial(bytes)).into()
            }
            // An NVMe controller and a slot have a PCI address in a file of this name.
            "address" if !text.contains('.') && text.matches(':').count() != 2 => {
                format!("{}\n", self.serial(bytes)).into()
            }
            "perm_hwaddr" => format!("{}\n", self.serial(bytes)).into(),
            "vpd_pg80" | "scsi-vpd-80.bin" => {
                let alias = self.serial(bytes.get(4..).unwrap_or_default());
                [&[0, 0x80, 0, alias.len() as u8], alias.as_bytes()].concat()
            }
            "vpd_pg89" => {
                let identify = self.ata_identify(bytes.get(IDENTIFY_IN_VPD..).unwrap_or_default());
                [vec![0; IDENTIFY_IN_VPD], identify].concat()
            }
            "ata-identify.bin" => self.ata_identify(bytes),
            "nvme-identify.bin" => self.nvme_identify(bytes),
            "status" => match text.split_once("bridged_serial=") {
                Some((head, serial)) => {
                    format!("{head}bridged_serial={}\n", self.serial(serial.as_bytes())).into()
                }
                None => bytes.to_vec(),
            },
            // The other mounts name file servers and users, and are not graded.
            "mountinfo" => {
                self.without_host(&lines(|line| mounts::is_local(line) == Some(true))).into()
            }
            "swaps" => self.without_host(&text).into(),
            "cpuinfo" => lines(|line| !line.starts_with("Serial")).into(),
            "information" => lines(|line| !line.starts_with("GPU UUID")).into(),
            _ => bytes.to_vec(),
        }
    }

    /// A mapped device's name and UUID can hold a volume's worldwide id. The UUID's first word
    /// tells its kind.
    fn mapped_device(&mut self, file: &str, bytes: &[u8]) -> Vec<u8> {
        let text = String::from_utf8_lossy(bytes);
        let kind =
            text.split_inclusive('-').next().filter(|it| file == "uuid" && it.ends_with('-'));
        format!("{}{}\n", kind.unwrap_or_default(), self.serial(bytes)).into()
    }

    fn serial(&mut self, field: &[u8]) -> String {
        let serial = crate::root::clean(&String::from_utf8_lossy(field));
        if serial.is_empty() {
            return serial;
        }
        let position =
            self.serials.iter().position(|known| *known == serial).unwrap_or_else(|| {
                self.serials.push(serial);
                self.serials.len() - 1
            });
        format!("ANON{:04}", position + 1)
    }

    /// Only the model and the firmware are kept. The rest holds further unique names.
    fn ata_identify(&mut self, page: &[u8]) -> Vec<u8> {
        let mut blank = vec![0; page.len()];
        if page.len() >= ata::PAGE_BYTES {
            let alias = format!("{:20}", self.serial(&ata::swap_pairs(&page[20..40])));
            blank[20..40].copy_from_slice(&ata::swap_pairs(alias.as_bytes()));
            blank[46..94].copy_from_slice(&page[46..94]);
        }
        blank
    }

    fn nvme_identify(&mut self, page: &[u8]) -> Vec<u8> {
        let mut blank = vec![0; page.len()];
        if page.len() >= 72 {
            blank[4..24].copy_from_slice(format!("{:20}", self.serial(&page[4..24])).as_bytes());
            blank[24..72].copy_from_slice(&page[24..72]);
        }
        blank
    }

    /// Installers name volume groups after the host, and device-mapper doubles each dash.
    fn without_host(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for name in [self.host.replace('-', "--"), self.host.to_owned()] {
            if !name.is_empty() {
                text = replace_word(&text, &name);
            }
        }
        text
    }
}

fn replace_word(text: &str, word: &str) -> String {
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric)
        {
            replaced.extend([&text[copied..start], HOST_NAME]);
            copied = end;
        }
    }
    replaced + &text[copied..]
}
