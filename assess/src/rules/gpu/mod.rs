//! gpu.driver and gpu.render

pub(crate) mod errors;
pub(crate) mod link;
mod nvidia;
pub(crate) mod throttle;
pub(crate) mod workload;

use nodewell_proto::{Attachment, CheckId, DeviceClass, Gpu, GpuRole, Grade};

use crate::builder::CheckBuilder;
use crate::context::{Context, device_at};
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::rules::listed;
use crate::words::binary_size;

pub(crate) const DRIVER: Descriptor = Descriptor {
    title: "Each GPU is there and has a driver",
    reads: "`/sys/class/drm` and `/sys/bus/pci/devices`: the driver link, the module's version, \
        the PCI header, the power state, and the model, VRAM and load where the driver shows \
        them.",
    judges: "Fails when a GPU that was there is gone, no longer answers on the bus, could not be \
        woken, or is excluded by its driver. Warns when it has no driver. A display-only adapter and a GPU that is passed \
        through to a virtual machine are no fault.",
    section: None,
    subjects: Subjects::Each {
        lists: &[DeviceClass::Gpu, DeviceClass::Pci],
        none: "no GPU",
        vanished: Vanished::Missed {
            grade: Grade::Fail,
            advice: "Look at the kernel log, then check its power and seating.",
        },
    },
};

pub(crate) const RENDER: Descriptor = Descriptor {
    title: "Each GPU can be opened for work",
    reads: "The `drm` directory of the GPU's device, `/dev/dri`, and `/dev/kfd` for amdgpu.",
    judges: "Fails when the kernel has a render node that is missing under `/dev`. Warns when a \
        GPU's driver made none, or when amdgpu offers compute and `/dev/kfd` is missing. It is \
        skipped for a display-only adapter, and for NVIDIA's driver without nvidia-drm.",
    section: None,
    subjects: Subjects::Each {
        lists: &[DeviceClass::Gpu, DeviceClass::Pci],
        none: "no GPU",
        vanished: Vanished::KeepsFaults,
    },
};

pub(crate) fn grade(context: &mut Context, policy: &errors::Settings) {
    let facts = context.facts;
    for gpu in &facts.gpus {
        driver(context.check(CheckId::GpuDriver, &gpu.name, &gpu.identity), gpu);
        let mut check = context.check(CheckId::GpuRender, &gpu.name, &gpu.identity);
        check.belongs_to(device_at(facts, &gpu.identity));
        render(check, gpu);
        let (has_log, is_nvidia) =
            (context.logged.is_read, gpu.driver == "nvidia" && !gpu.excluded);
        let is_logged = context.logged.concerns(CheckId::GpuErrors, &gpu.identity);
        if is_nvidia || is_logged || gpu.errors.is_some() || gpu.unread.is_some() {
            let mut check = context.check(CheckId::GpuErrors, &gpu.name, &gpu.identity);
            check.belongs_to(device_at(facts, &gpu.identity));
            if is_nvidia {
                nvidia::grade(check, facts, gpu, has_log, policy);
            } else if gpu.errors.is_some() || gpu.unread.is_some() {
                errors::grade(check, gpu, policy);
            } else {
                check.may_lapse();
                check.measure("source", "kernel log");
                check.finish("no fault of its own in the kernel's log");
            }
        }
        throttle::grade(context, gpu);
        link::grade(context, gpu, policy);
    }
}

fn driver(mut check: CheckBuilder, gpu: &Gpu) {
    // A firmware framebuffer goes when the real driver comes, and a display dock can be unplugged.
    let attachment = match gpu.role() {
        GpuRole::Accelerator | GpuRole::PassedThrough => Attachment::Fitted,
        GpuRole::DisplayOnly | GpuRole::Software => Attachment::Detachable,
    };
    // Adding a card can give the others new PCI addresses.
    check.stands_for(DeviceClass::Gpu, attachment, &gpu.model, &gpu.pci_id);
    // A read that hangs leaves the driver known, and does not show that these faults are over.
    if check.had_fault("unresponsive") || check.had_fault("power_failed") {
        check.unread(gpu.unread.as_ref());
    }
    check.measure("driver", &*gpu.driver);
    check.note("driver_version", &*gpu.driver_version);
    check.note("pci_address", &*gpu.pci_address);
    check.note("pci_id", &*gpu.pci_id);
    check.note("model", &*gpu.model);
    check.note("firmware", &*gpu.firmware);
    check.note_some("vram_total_bytes", gpu.vram_total_bytes);
    for (key, value) in [
        ("busy_percent", gpu.busy_percent.map(u64::from)),
        ("vram_used_bytes", gpu.vram_used_bytes),
    ] {
        if let Some(value) = value {
            check.level(key, value as f64, Limits::NONE);
        }
    }
    let model = gpu.model.clone();
    let driver = format!("{} {}", gpu.driver, gpu.driver_version).trim().to_owned();
    if gpu.unresponsive {
        let advice =
            "Power-cycle the host. If it happens again, check the card's power cables and seating.";
        check.fault(Grade::Fail, "unresponsive", "it has fallen off the PCI bus", advice);
    }
    if gpu.excluded {
        let advice = "`NVreg_ExcludedGpus` names it. Replace the card, or take it off that list.";
        check.fault(Grade::Fail, "excluded", "the driver has excluded it from use", advice);
    }
    if gpu.power_failed {
        let advice = "The kernel log says why. Reboot. If it happens again, update its driver and \
            firmware, or keep it awake with `on` in its `power/control`.";
        check.fault(Grade::Fail, "power_failed", "the kernel could not wake or suspend it", advice);
    }
    match gpu.role() {
        GpuRole::Software => check.skip(format!("{} has no hardware behind it", gpu.driver)),
        GpuRole::PassedThrough => check.finish(listed([
            model,
            "passed through to a virtual machine".into(),
            gpu.driver.clone(),
        ])),
        GpuRole::DisplayOnly if gpu.driver.is_empty() => {
            check.skip(listed([model, "display only, no driver".into()]))
        }
        GpuRole::DisplayOnly => check.finish(listed([model, "display only".into(), driver])),
        GpuRole::Accelerator => {
            if gpu.driver.is_empty() {
                let advice = "Install or load its driver and firmware. If they are there, the \
                    kernel log says why they gave up.";
                check.fault(
                    Grade::Warn,
                    "no_driver",
                    listed([model.clone(), "no driver is bound".into()]),
                    advice,
                );
            }
            let vram = gpu.vram_total_bytes.map(binary_size).unwrap_or_default();
            check.finish(listed([
                model,
                vram,
                driver,
                if gpu.asleep { "asleep".into() } else { String::new() },
            ]));
        }
    }
}

fn render(mut check: CheckBuilder, gpu: &Gpu) {
    const NO_NODE: &str = "Check that devtmpfs is mounted on /dev. In a container, mount the \
        host's /dev under the agent's root.";
    check.note_some("render_node", gpu.render_node.as_ref().map(|node| &*node.path));
    check.note_some("render_node_exists", gpu.render_node.as_ref().and_then(|node| node.exists));
    match gpu.role() {
        GpuRole::Software => return check.skip("not a real GPU"),
        GpuRole::PassedThrough => return check.skip("passed through to a virtual machine"),
        GpuRole::DisplayOnly => return check.skip("display only, so it has no render node"),
        GpuRole::Accelerator => {}
    }
    let Some(node) = &gpu.render_node else {
        return match &*gpu.driver {
            "" => check.skip("no render node, since no driver is bound"),
            "nvidia" => {
                check.skip("no render node, since nvidia-drm is not loaded; CUDA needs none")
            }
            driver => {
                let advice =
                    "Look at the kernel log for the driver, and check that `nomodeset` is not set.";
                check.fault(
                    Grade::Warn,
                    "no_render_node",
                    format!("{driver} made no render node"),
                    advice,
                );
                check.finish("");
            }
        };
    };
    match node.exists {
        Some(true) => check.measure("render_node_exists", true),
        Some(false) => {
            _ = check.fault(
                Grade::Fail,
                "render_node_exists",
                format!("{} is missing", node.path),
                NO_NODE,
            )
        }
        None => {
            check.doubt(format!("the kernel has {}, but /dev cannot be seen", node.path), NO_NODE)
        }
    }
    let mut compute = String::new();
    if let Some(node) = &gpu.compute_node {
        check.note("compute_node", &*node.path);
        check.note_some("compute_node_exists", node.exists);
        if node.exists == Some(false) {
            check.fault(
                Grade::Warn,
                "compute_node_exists",
                format!("{} is missing, so ROCm cannot run", node.path),
                NO_NODE,
            );
        }
        compute.clone_from(&node.path);
    }
    check.finish(listed([node.path.clone(), compute]));
}
