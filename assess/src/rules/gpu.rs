//! gpu.driver, gpu.render and gpu.errors

use nodewell_proto::{Gpu, GpuErrors, GpuRole, Grade, KnownDevice};

use super::{grade_gone, listed};
use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::limits::Limits;
use crate::words::{binary_size, count};

pub(super) fn grade(sheet: &mut Sheet) {
    let gpus = &sheet.facts.gpus;
    for gpu in gpus {
        driver(sheet.draft(CheckId::GpuDriver, &gpu.name, &gpu.identity), gpu);
        render(sheet.draft(CheckId::GpuRender, &gpu.name, &gpu.identity), gpu);
        if gpu.errors.is_some() || gpu.unread.is_some() {
            errors(sheet.draft(CheckId::GpuErrors, &gpu.name, &gpu.identity), gpu);
        }
    }
    // A firmware framebuffer goes when the real driver comes, and a display dock when it likes.
    let is_missed =
        |gpu: &&Gpu| matches!(gpu.role(), GpuRole::Accelerator | GpuRole::PassedThrough);
    let known = |gpu: &Gpu| KnownDevice {
        check_id: CheckId::GpuDriver.name().into(),
        identity: gpu.identity.clone(),
        subject: gpu.name.clone(),
        model: gpu.model.clone(),
        // Adding a card can give the others new PCI addresses.
        place: gpu.pci_id.clone(),
        gone_since_unix: None,
    };
    let advice = "Look at the kernel log, then check its power and seating. If it was removed on \
        purpose, acknowledge this.";
    grade_gone(
        sheet,
        CheckId::GpuDriver,
        gpus.iter().filter(is_missed).map(known).collect(),
        advice,
    );
}

fn driver(mut draft: Draft, gpu: &Gpu) {
    draft.note("driver", &*gpu.driver);
    draft.note("driver_version", &*gpu.driver_version);
    draft.note("pci_address", &*gpu.pci_address);
    draft.note("pci_id", &*gpu.pci_id);
    draft.note("model", &*gpu.model);
    draft.note("firmware", &*gpu.firmware);
    draft.note_some("vram_total_bytes", gpu.vram_total_bytes);
    for (key, value) in [
        ("busy_percent", gpu.busy_percent.map(u64::from)),
        ("vram_used_bytes", gpu.vram_used_bytes),
    ] {
        if let Some(value) = value {
            draft.level(key, value as f64, Limits::NONE);
        }
    }
    let model = gpu.model.clone();
    let driver = format!("{} {}", gpu.driver, gpu.driver_version).trim().to_owned();
    if gpu.unresponsive {
        let advice =
            "Power-cycle the host. If it happens again, check the card's power cables and seating.";
        draft.fault(Grade::Fail, "unresponsive", "it has fallen off the PCI bus", advice);
    }
    match gpu.role() {
        GpuRole::Software => draft.skip(format!("{} has no hardware behind it", gpu.driver)),
        GpuRole::PassedThrough => draft.finish(listed([
            model,
            "passed through to a virtual machine".into(),
            gpu.driver.clone(),
        ])),
        GpuRole::DisplayOnly if gpu.driver.is_empty() => {
            draft.skip(listed([model, "display only, no driver".into()]))
        }
        GpuRole::DisplayOnly => draft.finish(listed([model, "display only".into(), driver])),
        GpuRole::Accelerator => {
            if gpu.driver.is_empty() {
                let advice = "Install or load its driver and firmware. If they are there, the \
                    kernel log says why they gave up.";
                draft.fault(
                    Grade::Warn,
                    "no_driver",
                    listed([model.clone(), "no driver is bound".into()]),
                    advice,
                );
            }
            let vram = gpu.vram_total_bytes.map(binary_size).unwrap_or_default();
            draft.finish(listed([
                model,
                vram,
                driver,
                if gpu.asleep { "asleep".into() } else { String::new() },
            ]));
        }
    }
}

fn render(mut draft: Draft, gpu: &Gpu) {
    const NO_NODE: &str = "Check that devtmpfs is mounted on /dev. In a container, mount the \
        host's /dev under the agent's root.";
    draft.note_some("render_node", gpu.render_node.as_ref().map(|node| &*node.path));
    draft.note_some("render_node_exists", gpu.render_node.as_ref().and_then(|node| node.exists));
    match gpu.role() {
        GpuRole::Software => return draft.skip("not a real GPU"),
        GpuRole::PassedThrough => return draft.skip("passed through to a virtual machine"),
        GpuRole::DisplayOnly => return draft.skip("display only, so it has no render node"),
        GpuRole::Accelerator => {}
    }
    let Some(node) = &gpu.render_node else {
        return match &*gpu.driver {
            "" => draft.skip("no render node, since no driver is bound"),
            "nvidia" => {
                draft.skip("no render node, since nvidia-drm is not loaded; CUDA needs none")
            }
            driver => {
                let advice =
                    "Look at the kernel log for the driver, and check that `nomodeset` is not set.";
                draft.fault(
                    Grade::Warn,
                    "no_render_node",
                    format!("{driver} made no render node"),
                    advice,
                );
                draft.finish("");
            }
        };
    };
    match node.exists {
        Some(true) => {}
        Some(false) => draft.fault(
            Grade::Fail,
            "render_node_exists",
            format!("{} is missing", node.path),
            NO_NODE,
        ),
        None => {
            draft.doubt(format!("the kernel has {}, but /dev cannot be seen", node.path), NO_NODE)
        }
    }
    let mut compute = String::new();
    if let Some(node) = &gpu.compute_node {
        draft.note("compute_node", &*node.path);
        draft.note_some("compute_node_exists", node.exists);
        if node.exists == Some(false) {
            draft.fault(
                Grade::Warn,
                "compute_node_exists",
                format!("{} is missing, so ROCm cannot run", node.path),
                NO_NODE,
            );
        }
        compute.clone_from(&node.path);
    }
    draft.finish(listed([node.path.clone(), compute]));
}

fn errors(mut draft: Draft, gpu: &Gpu) {
    const WATCH: &str =
        "Its memory is wearing. Run a memory test on it, and plan to replace the card.";
    const REPLACE: &str = "Its results cannot be trusted. Drain the node and reboot. If it \
        happens again, replace the card.";
    let policy = &draft.policy().gpu;
    let none = GpuErrors::default();
    let errors = gpu.errors.as_ref().unwrap_or(&none);
    draft.unread(gpu.unread.as_ref().or(errors.unread.as_ref()));
    if let Some(uncorrected) = errors.uncorrected {
        draft.boot_counter("uncorrected_errors", uncorrected, policy.window);
        if let Some(grade) = Limits::fail(policy.uncorrected_fail).reached_by(uncorrected) {
            draft.fault(
                grade,
                "uncorrected_errors",
                count(uncorrected, "uncorrected error"),
                REPLACE,
            );
        }
    }
    if let Some(corrected) = errors.corrected {
        let recent = draft.boot_counter("corrected_errors", corrected, policy.window).recent();
        if let Some(grade) = Limits::warn(policy.corrected_warn).reached_by(recent) {
            let summary = format!("{} in {}", count(recent, "corrected error"), policy.window);
            draft.fault(grade, "corrected_errors", summary, WATCH);
        }
    }
    if let Some(retired) = errors.retired_pages {
        let limits = Limits::warn(policy.retired_pages_warn);
        let is_growing = draft.counter("retired_pages", retired, limits, policy.window).seen > 0;
        if let Some(grade) = limits.reached_by(retired).or(is_growing.then_some(Grade::Warn)) {
            draft.fault(grade, "retired_pages", count(retired, "retired page"), WATCH);
        }
    }
    draft.note_some("pending_pages", errors.pending_pages);
    if let Some(pending @ 1..) = errors.pending_pages {
        let summary = format!("{} waiting to be retired", count(pending, "bad page"));
        draft.fault(
            Grade::Warn,
            "pending_pages",
            summary,
            "Reboot, so that the driver can take them out of use.",
        );
    }
    draft.note_some("unretirable_pages", errors.unretirable_pages);
    if let Some(failed @ 1..) = errors.unretirable_pages {
        draft.fault(
            Grade::Fail,
            "unretirable_pages",
            format!("{} could not be retired", count(failed, "bad page")),
            REPLACE,
        );
    }
    match (errors.corrected(), errors.retired_pages()) {
        (0, 0) => draft.finish("no memory errors"),
        (corrected, retired) => draft
            .finish(listed([count(corrected, "corrected error"), count(retired, "retired page")])),
    }
}
