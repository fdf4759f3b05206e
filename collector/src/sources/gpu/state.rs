//! What changes while a GPU runs: its device nodes, its load and its memory errors.

use std::time::{Duration, Instant};

use nodewell_proto::{DeviceNode, Gpu, GpuErrors, GpuRole};

use super::{model, throttle};
use crate::Root;
use crate::root::Dir;
use crate::sources::{number_after, pci_device};
use crate::unread::{Read, ReadExt, asleep, garbled};

/// Each RAS counter is a query to the GPU's firmware.
const ERRORS_PERIOD: Duration = Duration::from_secs(30);

/// One GPU's reader, which keeps the last readings while the GPU sleeps.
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
            let power = device.label("power/runtime_status");
            (gpu.asleep, gpu.power_failed) = (power.starts_with("suspend"), power == "error");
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
        gpu.throttled_by_heat = throttle::is_throttled_by_heat(device, &gpu.driver, &gpu.card);
        let is_due = |read_at: Instant| read_at.elapsed() >= ERRORS_PERIOD;
        if self.errors_read_at.is_none_or(is_due) || !device.root.has_kernel_sys() {
            self.errors_read_at = Some(Instant::now());
            gpu.errors = errors(&device.dir("ras"));
            gpu.unresponsive = pci_device::is_responsive(device) == Ok(false);
        }
    }
}

/// Looks for the GPU's device nodes under /dev.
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

fn errors(ras: &Dir) -> Option<GpuErrors> {
    let mut errors = GpuErrors::default();
    let names = ras.list().if_present(&mut errors.unread).unwrap_or_default();
    // Newer GPUs have `aca_umc` beside `umc_err_count` or in its place, and both count the same.
    let is_twin = |block: &str| names.contains(&format!("aca_{block}"));
    let is_counter = |name: &&String| {
        name.starts_with("aca_") || name.strip_suffix("_err_count").is_some_and(|it| !is_twin(it))
    };
    for name in names.iter().filter(is_counter) {
        if let Some(block) = block_errors(ras, name).or_note(&mut errors.unread) {
            let add = |sum: Option<u64>, more: Option<u64>| {
                sum.into_iter().chain(more).reduce(u64::saturating_add)
            };
            errors.corrected = add(errors.corrected, block.corrected);
            errors.uncorrected = add(errors.uncorrected, block.uncorrected);
            errors.deferred = add(errors.deferred, block.deferred);
        }
    }
    if let Some([retired, pending, failed]) = bad_pages(ras).if_present(&mut errors.unread) {
        errors.retired_pages = Some(retired);
        errors.pending_pages = Some(pending);
        errors.unretirable_pages = Some(failed);
    }
    (errors != GpuErrors::default()).then_some(errors)
}

/// `ue: 0`, `ce: 12` and on newer kernels `de: 0`, a line each.
fn block_errors(ras: &Dir, name: &str) -> Read<GpuErrors> {
    let text = ras.text(name)?;
    let [corrected, uncorrected, deferred] =
        ["ce:", "ue:", "de:"].map(|key| number_after(&text, key));
    corrected.and(uncorrected).ok_or_else(|| garbled(ras.join(name)))?;
    Ok(GpuErrors { corrected, uncorrected, deferred, ..GpuErrors::default() })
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
