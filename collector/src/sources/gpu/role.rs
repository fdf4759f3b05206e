//! Tells a GPU that is meant to do work from the things that only look like one.

use nodewell_proto::{Gpu, GpuRole};

use crate::root::Dir;
use crate::sources::pci_device::is_passed_through;

const SOFTWARE_DEVICES: [&str; 3] = ["vgem", "vkms", "evdi"];
/// NVIDIA, AMD and Intel, as the start of a PCI id.
const GPU_MAKERS: [&str; 3] = ["10de:", "1002:", "8086:"];
/// The ES1000 and the Rage XL, which older servers have for their console.
const CONSOLE_CHIPS: [&str; 2] = ["1002:515e", "1002:4752"];
/// These drivers show a picture on hardware from the makers above, and cannot render.
const DISPLAY_DRIVERS: [&str; 3] = ["gma500", "simple-framebuffer", "efi-framebuffer"];
/// Such a driver with no render node is a fault, whoever made the device.
const RENDER_DRIVERS: [&str; 6] = ["amdgpu", "i915", "xe", "nouveau", "nvidia", "radeon"];
const CLASS_3D: u32 = 0x0302;
const CLASS_OTHER_DISPLAY: u32 = 0x0380;

pub(super) fn role(device: &Dir, gpu: &Gpu) -> GpuRole {
    let driver = gpu.driver.as_str();
    let class = device.hex("class").map(|class| class >> 8).ok();
    let is_spare_virtual_function = driver.is_empty() && device.has("physfn");
    // Older Intel chipsets show their second head as a function that no driver takes.
    let is_second_head =
        driver.is_empty() && class == Some(CLASS_OTHER_DISPLAY) && !gpu.pci_address.ends_with(".0");

    if SOFTWARE_DEVICES.iter().any(|name| device.name().starts_with(name)) {
        GpuRole::Software
    } else if is_passed_through(driver) || is_spare_virtual_function {
        GpuRole::PassedThrough
    } else if CONSOLE_CHIPS.contains(&&*gpu.pci_id)
        || DISPLAY_DRIVERS.contains(&driver)
        || is_second_head
    {
        GpuRole::DisplayOnly
    } else if gpu.render_node.is_some()
        || class == Some(CLASS_3D)
        || RENDER_DRIVERS.contains(&driver)
        || GPU_MAKERS.iter().any(|maker| gpu.pci_id.starts_with(maker))
    {
        GpuRole::Accelerator
    } else {
        GpuRole::DisplayOnly
    }
}
