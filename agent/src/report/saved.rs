//! Reads a report that was saved as JSON, by this release or an earlier one.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, ensure};
use nodewell_assess::baseline::Baseline;
use nodewell_base::text_file;
use nodewell_proto::{self as proto, Check, Facts, Value};
use serde::Deserialize;

use super::model::SCHEMA;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
struct Versioned {
    schema: u32,
}

#[derive(Deserialize)]
pub(crate) struct Saved {
    pub schema: u32,
    pub node: String,
    time: String,
    pub checks: Vec<Check>,
    watch: Option<Watch>,
    pub facts: Hardware,
}

#[derive(Deserialize)]
struct Watch {
    interrupted: bool,
    peaks: Vec<Peak>,
}

#[derive(Deserialize)]
struct Peak {
    subject: String,
    key: String,
    value: Value,
}

/// The facts that tell what a machine is made of. Deserialising the other facts would only make the
/// agent larger.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Hardware {
    host: Option<proto::Host>,
    cpu: Option<proto::Cpu>,
    ram: Option<proto::Ram>,
    dimms: Vec<proto::Dimm>,
    gpus: Vec<proto::Gpu>,
    disks: Vec<proto::Disk>,
    net_links: Vec<proto::NetLink>,
    rdma_ports: Vec<proto::RdmaPort>,
    pci_devices: Vec<proto::PciDevice>,
    pci_links: Vec<proto::PciLink>,
    sensors: Vec<proto::Sensor>,
}

impl From<Hardware> for Facts {
    fn from(hardware: Hardware) -> Self {
        let Hardware {
            host,
            cpu,
            ram,
            dimms,
            gpus,
            disks,
            net_links,
            rdma_ports,
            pci_devices,
            pci_links,
            sensors,
        } = hardware;
        Self {
            host,
            cpu,
            ram,
            dimms,
            gpus,
            disks,
            net_links,
            rdma_ports,
            pci_devices,
            pci_links,
            sensors,
            ..Self::default()
        }
    }
}

pub(crate) fn read(path: &Path) -> anyhow::Result<Saved> {
    let shown = path.display();
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {shown}"))?;
    ensure!(
        bytes.len() as u64 <= MAX_BYTES,
        "{shown} is larger than the limit of {} MiB",
        MAX_BYTES >> 20
    );

    let not_a_report =
        || format!("{shown} is not the output of `nodewell-agent report --format json`");
    let text = text_file::decode(&bytes).ok().with_context(not_a_report)?;
    let Versioned { schema } = serde_json::from_str(&text).with_context(not_a_report)?;
    ensure!(
        (1..=SCHEMA).contains(&schema),
        "{shown} has schema {schema}, and this agent reads 1 to {SCHEMA}"
    );
    let mut saved: Saved = serde_json::from_str(&text).with_context(not_a_report)?;
    for check in saved.checks.iter_mut().filter(|_| schema == 1) {
        check.device = check.fitted_device_of_release_0_1();
    }
    Ok(saved)
}

impl Saved {
    pub fn into_baseline(self) -> anyhow::Result<Baseline> {
        let time = humantime::parse_rfc3339_weak(&self.time).context("its time cannot be read")?;
        Ok(Baseline {
            taken_at_unix: time.duration_since(UNIX_EPOCH)?.as_secs().try_into()?,
            boot_id: self.facts.host.map(|host| host.boot_id).unwrap_or_default(),
            checks: self.checks,
        })
    }

    pub fn was_interrupted(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.interrupted)
    }

    pub fn peak_temperatures(&self) -> Vec<(String, f64)> {
        let peaks = self.watch.iter().flat_map(|watch| &watch.peaks);
        let temperatures = peaks.filter(|peak| peak.key == "temperature_celsius");
        temperatures
            .filter_map(|peak| Some((peak.subject.clone(), peak.value.as_number()?)))
            .collect()
    }
}

impl Hardware {
    /// Leaves out what schema 1 lacks, so that such a report can be compared with a newer one.
    pub fn cut_to_schema_1(&mut self) {
        (self.dimms, self.rdma_ports, self.pci_devices) = Default::default();
        for link in &mut self.pci_links {
            (link.upstream, link.port_max_gigatransfers) = Default::default();
        }
    }
}
