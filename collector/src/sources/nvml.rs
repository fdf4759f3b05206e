//! The dump that `nodewell-nvml-dump` makes of NVIDIA's GPUs.

use nodewell_proto::{Facts, Nvml, Sensor, SensorKind};

use crate::probe::{Pace, Probe};
use crate::root::clean;
use crate::{Root, dump};

pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::new("nvml", Pace::Live, Nvml::default(), read)]
}

fn read(root: &Root) -> Option<Nvml> {
    Some(match dump::load(root) {
        Ok(loaded) => {
            let loaded = loaded?;
            Nvml { age_seconds: loaded.age_seconds, stale: loaded.is_stale, ..loaded.data }
        }
        Err(why) => Nvml { unread: Some(why), ..Nvml::default() },
    })
}

/// Whether the driver has GPUs and has put them all to sleep. Starting NVML would wake them.
pub fn nvidia_gpus_sleep(root: &Root) -> bool {
    let driver = root.dir("/sys/bus/pci/drivers/nvidia");
    let addresses =
        driver.list().unwrap_or_default().into_iter().filter(|name| super::bus::is_address(name));
    addresses.map(|address| driver.dir(&address).is_asleep()).reduce(|one, other| one && other)
        == Some(true)
}

/// Fills in for NVIDIA's GPUs what other drivers show in sysfs: their memory, their load and a
/// sensor.
pub(crate) fn describe_gpus(facts: &mut Facts) {
    let Some(nvml) = &facts.nvml else { return };
    for gpu in facts.gpus.iter_mut().filter(|gpu| gpu.driver == "nvidia") {
        let Some(dumped) = nvml.gpu(&gpu.pci_address) else { continue };
        gpu.vram_total_bytes = dumped.vram_total_bytes;
        if !dumped.model.is_empty() {
            gpu.model = clean(&dumped.model);
        }
        // The driver shows question marks for a GPU that nothing has opened.
        if gpu.serial.is_empty() || gpu.serial.contains('?') {
            gpu.serial = clean(&dumped.uuid);
        }
        if nvml.stale {
            continue;
        }
        (gpu.vram_used_bytes, gpu.busy_percent) = (dumped.vram_used_bytes, dumped.busy_percent);
        facts.sensors.extend(dumped.celsius.map(|celsius| Sensor {
            name: format!("{}/core", gpu.name),
            identity: format!("nvidia@{}/core", gpu.identity),
            kind: SensorKind::Gpu.into(),
            chip: "nvidia".into(),
            device: gpu.identity.clone(),
            celsius: Some(celsius.into()),
            critical_celsius: dumped.slowdown_celsius.map(f64::from),
            emergency_celsius: dumped.shutdown_celsius.map(f64::from),
            ..Sensor::default()
        }));
    }
}
