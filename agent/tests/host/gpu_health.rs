//! What the log and the drivers tell of GPUs. `nvml-dump` tests what NVML tells.

use nodewell_proto::DeviceClass;
use nodewell_proto::Grade::{Fail, Pass, Unknown, Warn};

use crate::host::Host;

const GPU: &str = "0000:1b:00.0";

fn with_h100() -> Host {
    let host = Host::bare();
    host.add_nvidia_gpu(GPU);
    host
}

fn xid(rest: &str) -> String {
    format!("NVRM: Xid (PCI:0000:1b:00): {rest}")
}

#[test]
fn an_nvidia_gpu_with_no_source_is_unknown() {
    let host = with_h100();
    let advice = host.grade().is("gpu.errors", GPU, Unknown, "").advice.clone();
    assert!(advice.contains("nodewell-nvml-dump.timer"), "{advice}");
    host.log(1, "Linux");
    host.grade().is("gpu.errors", GPU, Pass, "no Xid");
}

#[test]
fn an_excluded_gpu_fails() {
    let host = with_h100();
    host.write(format!("proc/driver/nvidia/gpus/{GPU}/information"), "GPU Excluded:\t Yes\n");
    host.grade().is("gpu.driver", GPU, Fail, "excluded");
}

#[test]
fn each_xid_comes_with_its_action() {
    let cases = [
        ("119, Timeout", Fail, "needs a GPU reset (Xid 119)", "nvidia-smi -r"),
        ("79, GPU has fallen off the bus.", Fail, "needs a reboot (Xid 79)", "reboot"),
        ("64, Row Remapper Error", Fail, "(Xid 64)", "Replace the card"),
        ("94, Contained", Warn, "(Xid 94)", "when it is idle"),
        ("13, Graphics Exception", Pass, "no Xid against it", ""),
    ];
    for (line, grade, summary, advice) in cases {
        let host = with_h100();
        (1..20).for_each(|event| host.log(event * 100, &xid(line)));
        let graded = host.grade();
        let check = graded.is("gpu.errors", GPU, grade, summary);
        assert!(check.advice.contains(advice) && check.is_of(DeviceClass::Gpu), "{check:#?}");
        graded.is("kernel.log", "", Pass, "");
    }
}

#[test]
fn the_drivers_word_ends_the_need_for_a_reset() {
    let host = with_h100();
    let mut watch = host.watch();
    host.log(100, &xid("95, Uncontained"));
    watch.sample().is("gpu.errors", GPU, Fail, "Xid 95");
    host.log(
        900,
        &xid("154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"),
    );
    watch.sample().has_no_alarm();
}

#[test]
fn an_applications_xid_is_evidence_on_its_run() {
    let host = with_h100();
    let group = format!("docker/{}", "a".repeat(64));
    host.add_run("sys/fs/cgroup", &group);
    host.write("proc/7/cgroup", "0::/user.slice\n");
    host.log(100, &xid("31, pid=7, name=other, MMU Fault"));
    let mut watch = host.watch();
    assert!(watch.sample().subjects("workload.gpu").is_empty());

    host.log(200, &xid("13, pid='<unknown>', name=<unknown>, Graphics Exception"));
    let graded = watch.sample();
    let run = graded.subjects("workload.cpu")[0];
    graded.is("workload.gpu", run, Pass, "a program on this node raised Xid 13");
    host.log(201, &xid("43, pid=100, name=python3, Ch 00000008"));
    let graded = watch.sample();
    graded.is("workload.gpu", run, Pass, "its program raised Xid 43 ");
    graded.has_no_alarm();
}

#[test]
fn a_hang_is_the_programs_until_it_repeats_or_the_reset_fails() {
    let host = Host::bare();
    host.add_amd_gpu(GPU, &["card0", "renderD128"]);
    let hang = format!("amdgpu {GPU}: amdgpu: ring gfx timeout, signaled seq=1, emitted seq=3");
    host.log(100, &hang);
    host.grade().has_no_alarm();
    (2..9).for_each(|event| host.log(event * 100, &hang));
    host.grade().is("gpu.errors", "card0", Warn, "GPU hang logged 8 times");
    host.log(1000, &format!("amdgpu {GPU}: amdgpu: GPU reset(8) failed"));
    host.grade().is("gpu.errors", "card0", Fail, "needs a reboot");
}

#[test]
fn amdgpus_heat_bit_is_believed_only_near_a_limit() {
    let host = Host::bare();
    let device = host.add_amd_gpu(GPU, &["card0", "renderD128"]);
    let chip = [("name", "amdgpu"), ("temp1_input", "54000"), ("temp1_crit", "100000")];
    let chip = host.add_chip("hwmon0", &device, &chip);
    let set_status = |status: u64| {
        let metrics = [&[120, 0, 1, 3][..], &[0; 108], &status.to_le_bytes()].concat();
        host.write(format!("{device}/gpu_metrics"), metrics);
    };
    set_status(1 << 36);
    host.grade().is("gpu.throttle", "card0", Pass, "");
    host.fill(&chip, &[("temp1_input", "97000")]);
    host.grade().is("gpu.throttle", "card0", Warn, "slowed by heat");
    set_status(1);
    host.grade().is("gpu.throttle", "card0", Pass, "");
}

#[test]
fn intel_gpus_are_slowed_by_heat_and_not_by_their_power_limit() {
    for (driver, prefix) in
        [("i915", "drm/card0/gt/gt0/throttle_"), ("xe", "tile0/gt1/freq0/throttle/")]
    {
        let host = Host::bare();
        let device = host.add_pci(GPU, "0x030000", "8086:56a5", driver);
        host.add_drm(&device, &["card0", "renderD128"]);
        host.write(format!("{device}/{prefix}reason_pl1"), "1\n");
        host.write(format!("{device}/{prefix}reason_thermal"), "0\n");
        host.grade().is("gpu.throttle", "card0", Pass, "");
        host.write(format!("{device}/{prefix}reason_thermal"), "1\n");
        host.grade().is("gpu.throttle", "card0", Warn, "slowed by heat");
    }
}
