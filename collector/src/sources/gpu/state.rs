//! What changes while a GPU runs: its device nodes, its load and its memory errors.

use std::time::{Duration, Instant};

use nodewell_proto::{DeviceNode, Gpu, GpuErrors, GpuRole};

use super::model;
use crate::Root;
use crate::root::Dir;
use crate::sources::number_after;
use crate::unread::{Read, ReadExt, asleep, garbled};

/// Each RAS counter is a query to the GPU's firmware.
const ERRORS_PERIOD: Duration = Duration::from_secs(30);

/// It keeps the last readings while the GPU sleeps.
pub(super) struct GpuState {
    path: String,
    gpu: Gpu,
    has_asked_driver: bool,
    errors_read_at: Option<Instant>,
}

impl GpuState {
    pub fn new(path: String, gpu: Gpu) -> Self {
        Self { path, gpu, has_asked_driver: false, errors_read_at: None }
    }

    pub fn read(&mut self, root: &Root) -> Option<Gpu> {
        let device = root.dir(&*self.path);
        if !device.exists() {
            return None;
        }
        let gpu = &mut self.gpu;
        if gpu.model.is_empty() {
            gpu.model = model::from_id(root, &gpu.pci_id);
            // The driver knows this without asking the device.
            gpu.vram_total_bytes = device.number("mem_info_vram_total").ok();
        }
        find_nodes(root, gpu);
        if gpu.role() == GpuRole::Accelerator {
            gpu.asleep = device.is_asleep();
            if !gpu.asleep {
                self.read_awake(&device);
            } else if gpu.errors.is_none() && device.has("ras") {
                gpu.errors = Some(GpuErrors { unread: Some(asleep()), ..GpuErrors::default() });
            }
        }
        Some(Gpu {
            busy_percent: self.gpu.busy_percent.filter(|_| !self.gpu.asleep),
            ..self.gpu.clone()
        })
    }

    fn read_awake(&mut self, device: &Dir) {
        let gpu = &mut self.gpu;
        if !std::mem::replace(&mut self.has_asked_driver, true) {
            model::ask_driver(device, gpu);
        }
        if gpu.driver == "amdgpu" {
            gpu.vram_used_bytes = device.number("mem_info_vram_used").ok();
            gpu.busy_percent = device.number("gpu_busy_percent").ok().filter(|busy| *busy <= 100);
        }
        let is_due = |read_at: Instant| read_at.elapsed() >= ERRORS_PERIOD;
        if self.errors_read_at.is_none_or(is_due) || !device.root.has_kernel_sys() {
            self.errors_read_at = Some(Instant::now());
            gpu.errors = errors(&device.dir("ras"));
            gpu.unresponsive = is_unresponsive(device);
        }
    }
}

/// Looks for its nodes under /dev.
pub(super) fn find_nodes(root: &Root, gpu: &mut Gpu) {
    if let Some(node) = &mut gpu.render_node {
        node.exists = node_exists(root, &node.path);
    }
    gpu.compute_node = compute_node(root, &gpu.driver);
}

fn node_exists(root: &Root, path: &str) -> Option<bool> {
    if root.exists(path) { Some(true) } else { root.exists("/dev").then_some(false) }
}

fn compute_node(root: &Root, driver: &str) -> Option<DeviceNode> {
    const KFD: &str = "/dev/kfd";
    let is_offered = driver == "amdgpu" && (root.exists("/sys/class/kfd/kfd") || root.exists(KFD));
    is_offered.then(|| DeviceNode { path: KFD.to_owned(), exists: node_exists(root, KFD) })
}

/// Reads from a device that has fallen off the bus give all ones. A virtual function's ids always
/// do, so the command and status registers must too.
fn is_unresponsive(device: &Dir) -> bool {
    device.root.head(&device.join("config"), 8).is_ok_and(|header| header == [0xff; 8])
}

fn errors(ras: &Dir) -> Option<GpuErrors> {
    let mut errors = GpuErrors::default();
    let names = ras.list().if_present(&mut errors.unread).unwrap_or_default();
    for name in names.iter().filter(|name| name.ends_with("_err_count")) {
        if let Some((corrected, uncorrected)) = block_errors(ras, name).or_note(&mut errors.unread)
        {
            errors.corrected = Some(corrected.saturating_add(errors.corrected()));
            errors.uncorrected = Some(uncorrected.saturating_add(errors.uncorrected()));
        }
    }
    if let Some([retired, pending, failed]) = bad_pages(ras).if_present(&mut errors.unread) {
        errors.retired_pages = Some(retired);
        errors.pending_pages = Some(pending);
        errors.unretirable_pages = Some(failed);
    }
    (errors != GpuErrors::default()).then_some(errors)
}

/// `ue: 0` and `ce: 12`, a line each.
fn block_errors(ras: &Dir, name: &str) -> Read<(u64, u64)> {
    let text = ras.text(name)?;
    number_after(&text, "ce:")
        .zip(number_after(&text, "ue:"))
        .ok_or_else(|| garbled(ras.join(name)))
}

/// `0x00000001 : 0x00001000 : R`: a page, its size, and whether it is reserved, pending or failed.
fn bad_pages(ras: &Dir) -> Read<[u64; 3]> {
    const FILE: &str = "gpu_vram_bad_pages";
    let mut counts = [0; 3];
    for line in ras.text(FILE)?.trim_matches('\0').lines() {
        let state = [": R", ": P", ": F"].iter().position(|end| line.trim_end().ends_with(end));
        counts[state.ok_or_else(|| garbled(ras.join(FILE)))?] += 1;
    }
    Ok(counts)
}
