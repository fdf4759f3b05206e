use std::time::Duration;

use nodewell_proto::{
    Cpu, Disk, Facts, Gpu, Host, NetLink, Pressure, Ram, Sensor, SensorKind, Smart,
};

use super::*;

fn usual() -> Facts {
    let smart = Smart { percentage_used: Some(2), power_on_hours: Some(8_766), ..Smart::default() };
    Facts {
        host: Some(Host { kernel: "6.12.4".into(), firmware: "2.1".into(), ..Host::default() }),
        cpu: Some(Cpu { model: "EPYC 7543".into(), threads: Some(64), ..Cpu::default() }),
        ram: Some(Ram { total_bytes: Some(512 << 30), ..Ram::default() }),
        gpus: vec![Gpu { pci_id: "1002:744c".into(), driver: "amdgpu".into(), ..Gpu::default() }],
        net_links: vec![port("eno1", 1_000), port("ens1", 25_000), port("ens2", 25_000)],
        disks: vec![Disk {
            name: "nvme0".into(),
            model: "PM9A3".into(),
            firmware: "5502".into(),
            smart: Some(smart),
            ..Disk::default()
        }],
        sensors: vec![Sensor {
            kind: SensorKind::Gpu.into(),
            celsius: Some(50.0),
            ..Sensor::default()
        }],
        ..Facts::default()
    }
}

fn port(name: &str, mbps: u64) -> NetLink {
    NetLink { name: name.into(), speed_mbps: Some(mbps), ..NetLink::default() }
}

fn set_memory(facts: &mut Facts, gib: u64) {
    facts.ram.as_mut().unwrap().total_bytes = Some(gib << 30);
}

fn profile(facts: &Facts) -> Profile {
    Profile::new(facts, None, Duration::ZERO)
}

/// What is found on `odd` changed nodes among `total`. Nothing may be found on the others.
fn found(total: usize, odd: usize, change: impl Fn(&mut Facts)) -> Vec<Check> {
    let mut fleet = vec![usual(); total];
    fleet[..odd].iter_mut().for_each(change);
    let mut found = find(&fleet.iter().map(profile).collect::<Vec<_>>());
    assert!(found[odd..].iter().all(Vec::is_empty));
    found.swap_remove(0)
}

fn told(change: impl Fn(&mut Facts)) -> String {
    let line = |check: &Check| format!("{} [{}] {}", check.id, check.subject, check.summary);
    found(5, 1, change).iter().map(line).collect::<Vec<_>>().join("\n")
}

fn newer_kernel(facts: &mut Facts) {
    facts.host.as_mut().unwrap().kernel = "6.13.0".into();
}

fn wear(facts: &mut Facts, percent: u32, hours: u64) {
    let smart = facts.disks[0].smart.as_mut().unwrap();
    (smart.percentage_used, smart.power_on_hours) = (Some(percent), Some(hours));
}

#[test]
fn each_difference_is_named_with_what_is_usual() {
    assert_eq!(
        told(newer_kernel),
        "fleet.kernel [] has 6.13.0, where 4 of 5 like nodes have 6.12.4"
    );
    assert_eq!(
        told(|facts| facts.gpus[0].driver = "radeon".into()),
        "fleet.driver [GPU 1002:744c] has radeon, where 4 of 5 like nodes have amdgpu"
    );
    assert_eq!(
        told(|facts| facts.disks[0].firmware = "5302".into()),
        "fleet.firmware [PM9A3] has 5302, where 4 of 5 like nodes have 5502"
    );
    assert_eq!(
        told(|facts| facts.sensors[0].celsius = Some(70.0)),
        "fleet.temperature [gpu] 70 °C, where like nodes peak at 50 °C"
    );
    assert_eq!(
        told(|facts| wear(facts, 20, 8_766)),
        "fleet.wear [nvme0] wears 20% a year, where like drives wear under 3.0%"
    );
}

#[test]
fn a_small_or_divided_group_has_no_outlier() {
    assert_eq!(found(4, 1, newer_kernel), []);
    assert_eq!(found(10, 3, newer_kernel), []);
}

#[test]
fn what_has_a_harmless_cause_is_no_outlier() {
    let other_hardware = |facts: &mut Facts| {
        newer_kernel(facts);
        facts.gpus.clear();
    };
    let hard_at_work = |facts: &mut Facts| {
        (facts.sensors[0].celsius, facts.gpus[0].busy_percent) = (Some(80.0), Some(100));
    };
    assert_eq!(found(9, 1, other_hardware), []);
    assert_eq!(told(hard_at_work), "");
    assert_eq!(told(|facts| facts.sensors[0].celsius = Some(255.0)), "");
    assert_eq!(told(|facts| facts.host.as_mut().unwrap().firmware.clear()), "");
    assert_eq!(told(|facts| wear(facts, 20, 87_660)), "", "merely older");
    assert_eq!(told(|facts| wear(facts, 1, 200)), "", "too new to tell");
}

#[test]
fn a_node_is_not_hot_where_its_peers_were_as_hot_lately() {
    let mut warm = usual();
    warm.sensors[0].celsius = Some(80.0);
    let outliers_after = |hours| {
        let cooled = || Profile::new(&usual(), Some(&profile(&warm)), Duration::from_hours(hours));
        find(&[profile(&warm), cooled(), cooled(), cooled(), cooled()]).concat().len()
    };
    assert_eq!([outliers_after(2), outliers_after(48)], [0, 1]);
}

#[test]
fn an_acknowledgement_holds_until_the_difference_grows() {
    let at = |celsius| found(5, 1, |facts| facts.sensors[0].celsius = Some(celsius)).remove(0);
    let known = Acknowledgement::of(&at(70.0));
    assert!(is_within(&at(72.0), &known));
    assert!(!is_within(&at(85.0), &known));

    let driver = |name: &str| found(5, 1, |facts| facts.gpus[0].driver = name.into()).remove(0);
    let known = Acknowledgement::of(&driver("radeon"));
    assert!(is_within(&driver("radeon"), &known));
    assert!(!is_within(&driver("vfio"), &known));
}

#[test]
fn the_one_node_of_an_idle_group_whose_cpus_all_work_is_not_hot() {
    let node = |celsius, load| {
        let mut facts = usual();
        facts.sensors[0] =
            Sensor { kind: SensorKind::Cpu.into(), celsius: Some(celsius), ..Sensor::default() };
        facts.pressures = vec![Pressure { load: Some(load), ..Pressure::default() }];
        profile(&facts)
    };
    let outliers = |load| {
        find(&[node(80.0, load), node(40.0, 0), node(40.0, 0), node(40.0, 0), node(40.0, 0)])
            .concat()
            .len()
    };
    assert_eq!([outliers(60), outliers(1)], [0, 1]);
}

#[test]
fn the_node_with_fewer_gpus_stands_out_and_the_one_with_more_does_not() {
    let with_gpus =
        |count| profile(&Facts { gpus: vec![usual().gpus.remove(0); count], ..usual() });
    let found = |odd| find(&[odd, 4, 4, 4, 4].map(with_gpus)).concat();
    let [three] = &found(3)[..] else { panic!() };
    assert_eq!(
        (&*three.id, &*three.summary),
        ("fleet.gpus", "has 3 GPUs, where 4 of 5 like nodes have 4")
    );
    assert_eq!(found(8), []);
    assert!(is_within(three, &Acknowledgement::of(three)));
    assert!(!is_within(&found(2)[0], &Acknowledgement::of(three)));
}

#[test]
fn a_missing_dimm_stands_out_and_what_the_firmware_keeps_back_does_not() {
    assert_eq!(
        told(|facts| set_memory(facts, 256)),
        "fleet.memory [] has 256 GiB, where 4 of 5 like nodes have 512 GiB"
    );
    assert_eq!(found(5, 1, |facts| set_memory(facts, 496)).len(), 1);
    assert_eq!(told(|facts| set_memory(facts, 510)), "");
    assert_eq!(found(10, 3, |facts| set_memory(facts, 256)), [], "two orders");

    let guest = |gib| {
        let mut facts = usual();
        facts.cpu.as_mut().unwrap().hypervisor = true;
        set_memory(&mut facts, gib);
        profile(&facts)
    };
    assert_eq!(find(&[8, 16, 16, 16, 16].map(guest)).concat(), []);
}

#[test]
fn a_slower_link_or_card_stands_out_and_a_port_that_is_down_blames_no_other() {
    assert_eq!(
        told(|facts| facts.net_links[2] = port("ens2", 10_000)),
        "fleet.network [ens2] has a link of 10 Gb/s, where 4 of 5 like nodes have 25 Gb/s"
    );
    assert_eq!(
        told(|facts| facts.net_links = vec![port("eno1", 1_000), port("enp9s0", 10_000)]),
        "fleet.network [enp9s0] has a link of 10 Gb/s, where 4 of 5 like nodes have 25 Gb/s"
    );
    assert_eq!(told(|facts| facts.net_links[1].speed_mbps = None), "");
}

#[test]
fn a_node_is_slow_only_against_twins_that_ran_the_same_proof_and_agree() {
    let slow = |times: [(&str, f64); 5]| {
        let timed = |(workflow, seconds): (&str, f64)| Profile {
            proof: Some((workflow.into(), seconds)),
            ..profile(&usual())
        };
        find(&times.map(timed)).concat().into_iter().map(|check| check.summary).collect::<Vec<_>>()
    };
    let of_one = |times: [f64; 5]| slow(times.map(|seconds| ("a", seconds)));
    assert_eq!(
        of_one([90.0, 60.0, 61.0, 59.0, 60.0]),
        ["its proof took 90 s, where like nodes take 60 s"]
    );
    for harmless in
        [[70.0, 60.0, 61.0, 59.0, 60.0], [90.0, 60.0, 75.0, 45.0, 50.0], [2.0, 1.0, 1.0, 1.0, 1.0]]
    {
        assert_eq!(of_one(harmless), [""; 0]);
    }
    assert_eq!(slow([("b", 90.0), ("a", 60.0), ("a", 60.0), ("a", 60.0), ("a", 60.0)]), [""; 0]);
}
