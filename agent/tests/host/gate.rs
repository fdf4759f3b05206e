//! What `profile` asks for, held against machines that are nearly like the model.

use nodewell_assess::Assessor;
use nodewell_proto::Grade;

use crate::host::{Host, Ran};
use crate::pages::{Nvme, SOUND};

const NEW: Nvme = Nvme { hours: 5, used: 0, ..SOUND };
pub const NVME: &str = "sys/bus/pci/devices/0000:02:00.0";
pub const GPU: &str = "sys/bus/pci/devices/0000:03:00.0";
const NIC: &str = "sys/bus/pci/devices/0000:04:00.0";
const HBA: &str = "sys/bus/pci/devices/0000:05:00.0";
const FABRIC: &str = "sys/class/infiniband/mlx5_0/ports/1";
const DIMMS: &str = "sys/devices/system/edac/mc/mc0";

/// The device can do no more than it does, so no other check minds.
pub fn set_link(host: &Host, device: &str, lanes: &str, speed: &str) {
    let speed = &format!("{speed} GT/s PCIe");
    let widths = [("current_link_width", lanes), ("max_link_width", lanes)];
    host.fill(
        device,
        &[widths, [("current_link_speed", speed), ("max_link_speed", speed)]].concat(),
    );
}

pub fn set_memory(host: &Host, mebibytes: u64) {
    let kibibytes = mebibytes << 10;
    host.write("proc/meminfo", format!("MemTotal: {kibibytes} kB\nMemAvailable: {kibibytes} kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n"));
}

pub fn server() -> Host {
    let host = Host::with_nvme(NEW);
    set_memory(&host, 1512 << 10);
    host.add_amd_gpu("0000:03:00.0", &["card0", "renderD128"]);
    host.add_nic("eno1", "0000:04:00.1", "ice");
    host.add_pci("0000:04:00.0", "0x020000", "8086:1593", "ice");
    host.add_pci("0000:05:00.0", "0x010700", "1000:00e6", "mpt3sas");
    for (device, lanes) in [(NVME, "4"), (GPU, "16"), (NIC, "8"), (HBA, "8")] {
        set_link(&host, device, lanes, "16.0");
    }
    host.fill(
        FABRIC,
        &[("state", "4: ACTIVE"), ("rate", "200 Gb/sec (4X HDR)"), ("link_layer", "InfiniBand")],
    );
    host
}

fn gate(model: &Host, host: &Host) -> Ran {
    host.write("runner.toml", model.run("profile").exits(0).stdout);
    host.run("report --expect runner.toml")
}

#[test]
fn a_like_machine_passes() {
    let host = server();
    host.dump_nvme(Nvme { hours: 300, used: 1, ..NEW });
    set_memory(&host, 1509 << 10);
    // An idle GPU slows its link.
    host.fill(GPU, &[("current_link_speed", "2.5 GT/s PCIe")]);
    gate(&server(), &host).exits(0).says("expect.rdma").says("expect.card");
}

#[test]
fn each_lesser_machine_is_refused() {
    type Change = fn(&Host);
    let changes: [(Change, &str); 12] = [
        (|it| it.dump_nvme(Nvme { hours: 30_000, ..NEW }), "nvme0 has 30000 power-on hours"),
        (|it| it.dump_nvme(Nvme { used: 20, hours: 400, ..NEW }), "nvme0 has 20% wear"),
        (|it| it.remove("run"), "disk.smart must be measured"),
        (|it| set_link(it, NVME, "4", "2.5"), "nvme0 has PCIe Gen1"),
        (|it| set_link(it, GPU, "8", "16.0"), "card0 has PCIe x8"),
        (
            |it| it.write("sys/devices/pci0000:00/0000:00:01.0/max_link_speed", "8.0 GT/s"),
            "card0 has PCIe Gen3",
        ),
        (|it| it.write(format!("{GPU}/power/runtime_status"), "suspended"), "while it sleeps"),
        (|it| set_link(it, NIC, "4", "16.0"), "eno1 has PCIe x4"),
        (|it| set_link(it, HBA, "8", "8.0"), "0000:05:00.0 has PCIe Gen3"),
        (|it| it.fill(FABRIC, &[("rate", "50 Gb/sec (1X HDR)")]), "mlx5_0/1 has 50 Gb/s"),
        (|it| it.fill(FABRIC, &[("state", "2: INIT")]), "mlx5_0/1 has state INIT"),
        // One of 96 modules.
        (|it| set_memory(it, 1496 << 10), "expected at least 1496.9 GiB; found 1496 GiB"),
    ];
    let profile = server().run("profile").exits(0).stdout;
    for (change, words) in changes {
        let host = server();
        change(&host);
        host.write("runner.toml", &profile);
        host.run("report --expect runner.toml").exits(2).says(words);
    }
}

#[test]
fn a_gpu_behind_a_switch_has_the_width_of_its_slot() {
    let with_slot = |lanes| {
        let host = Host::bare();
        let switch = host.add_pci("0000:01:00.0", "0x060400", "1002:14c7", "pcieport");
        let gpu = format!("{switch}/0000:02:00.0/0000:03:00.0");
        host.fill(
            &gpu,
            &[("class", "0x038000"), ("vendor", "0x1002"), ("uevent", "DRIVER=amdgpu")],
        );
        host.link(GPU, format!("/{gpu}"));
        host.add_drm(&gpu, &["card0", "renderD128"]);
        set_link(&host, &gpu, "16", "16.0");
        set_link(&host, &switch, lanes, "16.0");
        host
    };
    gate(&with_slot("16"), &with_slot("8")).exits(2).says("card0 has PCIe x8");
}

#[test]
fn dimms_are_counted_where_the_kernel_shows_them() {
    let with_dimms = |sizes: &[&str]| {
        let host = Host::bare();
        host.fill(DIMMS, &[("ce_count", "0"), ("ue_count", "0")]);
        for (number, size) in sizes.iter().enumerate() {
            host.fill(&format!("{DIMMS}/dimm{number}"), &[("size", size)]);
        }
        host
    };
    let model = with_dimms(&["16384"; 4]);
    gate(&model, &model).exits(0).says("4 DIMMs");
    gate(&model, &with_dimms(&["32768", "0", "32768", "0"])).exits(2).says("found 2 DIMMs");
}

#[test]
fn smart_is_required_also_when_the_model_host_could_not_read_it() {
    let model = server();
    model.remove("run");
    assert!(model.run("profile").exits(0).stderr.contains("SMART of nvme0 could not be read"));
    gate(&model, &model).exits(2).says("disk.smart must be measured");
    gate(&model, &server()).exits(0);
    assert_eq!(server().run("profile").stderr, "");
}

#[test]
fn a_node_in_service_may_age_and_let_its_gpu_sleep() {
    let host = server();
    let expectations = toml::from_str(&host.run("profile").stdout).unwrap();
    host.dump_nvme(Nvme { hours: 30_000, used: 40, ..NEW });
    host.write(format!("{GPU}/power/runtime_status"), "suspended");
    let checks = Assessor::new(Default::default(), expectations).assess(&host.grade().facts, 0.0);
    let expected: Vec<_> = checks.iter().filter(|it| it.id.starts_with("expect.")).collect();
    assert!(
        expected.len() > 5 && expected.iter().all(|it| it.grade() == Grade::Pass),
        "{expected:#?}"
    );
}

#[test]
fn the_file_in_the_cloud_init_recipe_requires_smart() {
    let recipe = include_str!("../../../packaging/provisioning/cloud-init.yaml");
    let lines = recipe.lines().skip_while(|line| !line.contains("content: |")).skip(1);
    let file: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let host = server();
    host.remove("run");
    host.write("expect.toml", file.join("\n"));
    host.run("report --expect expect.toml").exits(2).says("disk.smart must be measured");
}
