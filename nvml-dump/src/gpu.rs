//! Reads one GPU's values from NVML.

use std::sync::mpsc::Sender;
use std::time::Duration;

use nodewell_proto::{NvLink, NvmlFailure, NvmlGpu};

use crate::library::{Device, Error, FUNCTION_NOT_FOUND, Library, Result};

const SHUTDOWN: u32 = 0;
const SLOWDOWN: u32 = 1;
const CORRECTED: u32 = 0;
const UNCORRECTED: u32 = 1;
const VOLATILE: u32 = 0;
const AGGREGATE: u32 = 1;
/// The clock events that are slowdowns: hardware, software thermal, hardware thermal and power
/// brake.
const SLOWDOWNS: u64 = 0x8 | 0x20 | 0x40 | 0x80;
const MOMENT: Duration = Duration::from_millis(50);
const MAX_LINKS: u32 = 36;
const LINK_RECOVERIES: u32 = 1;
const LINK_CRC_ERRORS: u32 = 2;
const RECOVERY_ACTION_FIELD: u32 = 230;
/// NVLink 5 has these fields in the place of the two counters.
const LINK_RECOVERIES_FIELD: u32 = 215;
const LINK_ERRORS_FIELD: u32 = 219;
/// These error codes mean that the GPU, its driver or this user has no such value: a bad argument,
/// no support, no permission, not found, no data, a vGPU's ECC, another version, deprecated.
const ABSENT: [u32; 9] = [2, 3, 4, 6, FUNCTION_NOT_FOUND, 21, 22, 25, 26];
/// The codes of a lost GPU and of one that needs a reset. They take precedence over any other
/// error.
const DECISIVE: [u32; 2] = [15, 16];

/// Sends a partial result after each step, since any call may hang.
pub fn read(library: &Library, index: u32, progress: &Sender<NvmlGpu>) {
    let mut gpu = NvmlGpu::default();
    match library.device(index) {
        Ok(device) => {
            for step in [identity, memory_errors, state, links] {
                step(&mut Reader { library, device, gpu: &mut gpu });
                _ = progress.send(gpu.clone());
            }
        }
        Err(error) => _ = progress.send(NvmlGpu { failure: Some(error.into()), ..gpu }),
    }
}

struct Reader<'a> {
    library: &'a Library,
    device: Device,
    gpu: &'a mut NvmlGpu,
}

impl Reader<'_> {
    fn ask<T>(&mut self, question: impl FnOnce(&Library, Device) -> Result<T>) -> Option<T> {
        let note = |error: Error| {
            let takes_precedence = |known: &NvmlFailure| {
                DECISIVE.contains(&error.code) && !DECISIVE.contains(&known.code())
            };
            if !ABSENT.contains(&error.code)
                && self.gpu.failure.as_ref().is_none_or(takes_precedence)
            {
                self.gpu.failure = Some(error.into());
            }
        };
        question(self.library, self.device).map_err(note).ok()
    }
}

fn identity(reader: &mut Reader) {
    // NVML writes the domain with eight digits, and the kernel with four or more.
    let as_in_sysfs = |bus_id: String| {
        let (domain, rest) = bus_id.split_once(':')?;
        Some(format!("{:04x}:{}", u32::from_str_radix(domain, 16).ok()?, rest.to_ascii_lowercase()))
    };
    reader.gpu.pci_address = reader.ask(Library::bus_id).and_then(as_in_sysfs).unwrap_or_default();
}

fn memory_errors(reader: &mut Reader) {
    let mut ecc =
        |kind, counter| reader.ask(|library, device| library.ecc_errors(device, kind, counter));
    let volatile = (ecc(CORRECTED, VOLATILE), ecc(UNCORRECTED, VOLATILE));
    let lifetime = (ecc(CORRECTED, AGGREGATE), ecc(UNCORRECTED, AGGREGATE));
    (reader.gpu.corrected_errors, reader.gpu.uncorrected_errors) = volatile;
    (reader.gpu.lifetime_corrected_errors, reader.gpu.lifetime_uncorrected_errors) = lifetime;
    match reader.ask(Library::remapped_rows) {
        Some([corrected, uncorrected, pending, failed]) => {
            reader.gpu.remapped_rows = Some(corrected.saturating_add(uncorrected));
            (reader.gpu.remap_pending, reader.gpu.remap_failed) =
                (Some(pending != 0), Some(failed != 0));
        }
        None => reader.gpu.remap_pending = reader.ask(Library::has_page_to_retire),
    }
    let action = reader.ask(|library, device| library.field(device, RECOVERY_ACTION_FIELD, 0));
    reader.gpu.recovery_action = action.map(|action| action as u32);
}

fn state(reader: &mut Reader) {
    reader.gpu.model = reader.ask(Library::name).unwrap_or_default();
    reader.gpu.uuid = reader.ask(Library::uuid).unwrap_or_default();
    reader.gpu.serial = reader.ask(Library::serial).unwrap_or_default();
    reader.gpu.celsius = reader.ask(Library::celsius);
    let mut threshold =
        |which| reader.ask(|library, device| library.celsius_threshold(device, which));
    (reader.gpu.slowdown_celsius, reader.gpu.shutdown_celsius) =
        (threshold(SLOWDOWN), threshold(SHUTDOWN));
    let memory = reader.ask(Library::memory).map(|[total, _, used]| (total, used));
    (reader.gpu.vram_total_bytes, reader.gpu.vram_used_bytes) = memory.unzip();
    reader.gpu.busy_percent = reader.ask(Library::utilization).map(|[gpu, _]| gpu);
    reader.gpu.clock_events = clock_events(reader);
}

/// A change of the power state shows as a slowdown for a moment, so only what lasts counts.
fn clock_events(reader: &mut Reader) -> Option<u64> {
    let first = reader.ask(Library::clock_events)?;
    if first & SLOWDOWNS == 0 {
        return Some(first);
    }
    std::thread::sleep(MOMENT);
    Some(reader.ask(Library::clock_events)? & (first | !SLOWDOWNS))
}

fn links(reader: &mut Reader) {
    (reader.gpu.fabric_state, reader.gpu.fabric_status) = reader.ask(Library::fabric).unzip();
    for number in 0..MAX_LINKS {
        let Some(up) = reader.ask(|library, device| library.is_link_up(device, number)) else {
            continue;
        };
        let mut count = |counter, field| {
            let counted =
                reader.ask(|library, device| library.link_errors(device, number, counter));
            counted.or_else(|| reader.ask(|library, device| library.field(device, field, number)))
        };
        let mut link = NvLink { number, up, ..NvLink::default() };
        if up {
            link.crc_errors = count(LINK_CRC_ERRORS, LINK_ERRORS_FIELD);
            link.recoveries = count(LINK_RECOVERIES, LINK_RECOVERIES_FIELD);
        }
        reader.gpu.links.push(link);
    }
}
