use std::time::Duration;

use nodewell_proto::{Cpu, Disk, Facts, Gpu, Host, Pressure, Sensor, SensorKind, Smart};

use super::*;

fn usual() -> Facts {
    let smart = Smart { percentage_used: Some(2), power_on_hours: Some(8_766), ..Smart::default() };
    Facts {
        host: Some(Host { kernel: "6.12.4".into(), firmware: "2.1".into(), ..Host::default() }),
        cpu: Some(Cpu { model: "EPYC 7543".into(), threads: Some(64), ..Cpu::default() }),
        gpus: vec![Gpu { pci_id: "1002:744c".into(), driver: "amdgpu".into(), ..Gpu::default() }],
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
