use nodewell_proto::Grade::{Fail, Pass, Skip, Unknown, Warn};

use crate::host::Host;

#[test]
fn the_real_driver_is_named_and_nodes_pair_through_their_device() {
    let graded = Host::qemu().grade();
    assert_eq!(graded.subjects("gpu.driver"), ["card0", "card1"]);
    assert_eq!(graded.is("gpu.driver", "card1", Pass, "").text("driver"), Some("virtio_gpu"));
    graded.is("gpu.render", "card0", Skip, "display only");
    graded.is("gpu.render", "card1", Pass, "/dev/dri/renderD128");

    let host = Host::bare();
    let device = host.add_amd_gpu("0000:03:00.0", &["card0", "renderD129"]);
    host.add_amd_gpu("0000:04:00.0", &["card1", "renderD128"]);
    host.fill(
        &device,
        &[
            ("product_name", "Radeon Pro"),
            ("mem_info_vram_total", "8589934592"),
            ("gpu_busy_percent", "7"),
        ],
    );
    host.write("sys/module/amdgpu/version", "6.8.5\n");
    let graded = host.grade();
    graded.is("gpu.render", "card0", Pass, "renderD129");
    let check = graded.is("gpu.driver", "card0", Pass, "Radeon Pro, 8 GiB, amdgpu 6.8.5");
    assert_eq!(
        (check.text("pci_address"), check.number("busy_percent")),
        (Some("0000:03:00.0"), Some(7.0))
    );
}

#[test]
fn what_only_shows_a_picture_is_no_fault() {
    let host = Host::bare();
    host.add_drm(&host.add_pci("0000:03:00.0", "0x030000", "1a03:2000", "ast"), &["card0"]);
    host.add_pci("0000:04:00.0", "0x030000", "102b:0536", "");
    host.add_drm("sys/devices/platform/simple-framebuffer.0", &["card1"]);
    host.add_drm("sys/devices/platform/vgem", &["card2", "renderD128"]);
    host.add_drm("sys/devices/platform/amdgpu_xcp_0", &["card3", "renderD129"]);
    host.write("sys/class/drm/card0-VGA-1/status", "connected\n");
    let mut watch = host.watch();
    let graded = watch.sample();
    assert_eq!(graded.subjects("gpu.driver"), ["card0", "card1", "card2", "0000:04:00.0"]);
    graded.has_no_alarm();
    assert!(graded.checks.iter().all(|check| check.id != "gpu.render" || check.grade() == Skip));
    host.remove("sys/class/drm/card1");
    watch.sample().has_no_alarm();
}

#[test]
fn a_gpu_with_no_drm_device_is_found_on_the_bus() {
    let host = Host::bare();
    host.add_pci("0000:03:00.0", "0x030200", "10de:2330", "nvidia");
    host.write(
        "proc/driver/nvidia/gpus/0000:03:00.0/information",
        "Model: \t\t NVIDIA H100 PCIe\n",
    );
    host.add_pci("0000:04:00.0", "0x030200", "10de:2330", "vfio-pci");
    host.add_pci("0000:05:00.0", "0x030000", "1002:744c", "");
    host.add_pci("0000:06:00.0", "0x120000", "1002:74a1", "");
    let graded = host.grade();
    graded.is("gpu.driver", "0000:03:00.0", Pass, "NVIDIA H100 PCIe");
    graded.is("gpu.render", "0000:03:00.0", Skip, "nvidia-drm");
    graded.is("gpu.driver", "0000:04:00.0", Pass, "passed through");
    graded.is("gpu.driver", "0000:05:00.0", Warn, "no driver is bound");
    graded.is("gpu.driver", "0000:06:00.0", Warn, "no driver is bound");
}

#[test]
fn a_platform_gpu_is_graded_too() {
    let host = Host::bare();
    let device = "sys/devices/platform/fb000000.gpu";
    host.link(format!("{device}/driver"), "/sys/bus/platform/drivers/panthor");
    host.add_drm(device, &["card1", "renderD128"]);
    assert_eq!(host.grade().is("gpu.driver", "card1", Pass, "panthor").identity, "fb000000.gpu");
    host.grade().is("gpu.render", "card1", Pass, "renderD128");
}

#[test]
fn device_nodes_must_be_under_dev() {
    let host = Host::bare();
    host.add_amd_gpu("0000:03:00.0", &["card0", "renderD128"]);
    host.write("sys/class/kfd/kfd/dev", "235:0\n");
    host.grade().is("gpu.render", "card0", Warn, "/dev/kfd is missing");
    host.write("dev/kfd", "");
    host.grade().is("gpu.render", "card0", Pass, "/dev/kfd");
    host.remove("dev/dri/renderD128");
    host.grade().is("gpu.render", "card0", Fail, "renderD128 is missing");
    host.remove("dev");
    host.grade().is("gpu.render", "card0", Unknown, "/dev cannot be seen");
}

#[test]
fn memory_errors_and_bad_pages_are_graded() {
    let host = Host::bare();
    let ras = format!("{}/ras", host.add_amd_gpu("0000:03:00.0", &["card0", "renderD128"]));
    let page = |state| format!("0x00000001 : 0x00001000 : {state}");
    host.fill(
        &ras,
        &[
            ("umc_err_count", "ue: 0\nce: 3"),
            ("gfx_err_count", "ue: 0\nce: 1\nde: 0"),
            ("gpu_vram_bad_pages", &page("R")),
        ],
    );
    let mut watch = host.watch();
    watch.sample().is("gpu.errors", "card0", Pass, "4 corrected errors, 1 retired page");
    host.fill(&ras, &[("gpu_vram_bad_pages", &[page("R"), page("R"), page("P")].join("\n"))]);
    watch.sample().is("gpu.errors", "card0", Warn, "2 retired pages; 1 bad page waiting");
    host.fill(&ras, &[("umc_err_count", "ue: 1\nce: 3")]);
    watch.sample().is("gpu.errors", "card0", Fail, "1 uncorrected error");
}

#[test]
fn a_gpu_that_fell_off_the_bus_fails() {
    let host = Host::bare();
    host.write(
        format!("{}/config", host.add_pci("0000:03:00.0", "0x030200", "10de:2330", "nvidia")),
        [0xff; 64],
    );
    host.grade().is("gpu.driver", "0000:03:00.0", Fail, "fallen off");
}

#[test]
fn a_sleeping_gpu_is_not_read_and_keeps_its_last_reading() {
    let host = Host::bare();
    let device = host.add_amd_gpu("0000:03:00.0", &["card0", "renderD128"]);
    let awake = [
        ("current_link_width", "16"),
        ("max_link_width", "16"),
        ("gpu_busy_percent", "0"),
        ("ras/umc_err_count", "ue: 0\nce: 0"),
    ];
    host.fill(&device, &awake);
    host.fill(&device, &[("power/runtime_status", "active")]);
    let chip = host.add_chip(
        "hwmon0",
        &device,
        &[("name", "amdgpu"), ("temp1_input", "41000"), ("fan1_input", "0")],
    );
    let mut watch = host.watch();
    watch.sample().has_no_alarm();

    host.fill(&device, &[("power/runtime_status", "suspended")]);
    // Any read of these would now hang, and show as unknown.
    awake.iter().for_each(|(file, _)| host.hang(&format!("{device}/{file}")));
    ["temp1_input", "fan1_input"].iter().for_each(|file| host.hang(&format!("{chip}/{file}")));
    let graded = watch.sample();
    graded.is("gpu.driver", "card0", Pass, "asleep");
    graded.is("gpu.errors", "card0", Pass, "");
    assert!(
        graded
            .is("thermal.sensor", "card0/temp1", Pass, "41 °C")
            .evidence
            .contains_key("age_seconds")
    );
    graded.is("thermal.fan", "card0/fan1", Skip, "asleep");
    graded.is("pci.link", "0000:03:00.0", Skip, "asleep");
    host.grade().is("thermal.sensor", "card0/temp1", Unknown, "asleep");
}

#[cfg(feature = "udev")]
#[test]
fn a_model_without_a_name_in_sysfs_is_named_by_udev_or_by_its_id() {
    let host = Host::bare();
    host.add_pci("0000:03:00.0", "0x030200", "10de:1db4", "nvidia");
    let has_database = ["/etc/udev/hwdb.bin", "/usr/lib/udev/hwdb.bin"]
        .iter()
        .any(|path| std::path::Path::new(path).exists());
    host.grade().is(
        "gpu.driver",
        "0000:03:00.0",
        Pass,
        if has_database { "Tesla V100" } else { "NVIDIA 10de:1db4" },
    );
}
