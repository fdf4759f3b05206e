//! The history of a part, from made-up facts that the real rules grade.

use nix::sys::signal::Signal::SIGTERM;
use nodewell_agent::monitor::Sample;
use nodewell_assess::Assessor;
use nodewell_proto::{
    Cpu, DeviceClass, Disk, DiskKind, DiskProtocol, Facts, Gpu, Host, NetLink, NvmeHealth, Sensor,
    SensorKind, Smart, Unlisted,
};
use nodewell_tests::fleet::{Aggregator, Simulated};
use nodewell_tests::{WAIT_TIMEOUT, wait_for, wait_until};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Machine<'a> {
    aggregator: &'a Aggregator,
    name: String,
    agent: Simulated,
    assessor: Assessor,
    samples: u64,
}

impl<'a> Machine<'a> {
    fn start(aggregator: &'a Aggregator, name: &str, facts: Facts) -> Self {
        let agent = Simulated::start(aggregator, name, TempDir::new().unwrap(), WAIT_TIMEOUT);
        let mut machine = Self {
            aggregator,
            name: name.into(),
            agent,
            assessor: Assessor::default(),
            samples: 0,
        };
        machine.show(facts);
        machine
    }

    /// Waits until the aggregator has this very sample.
    fn show(&mut self, facts: Facts) {
        self.samples += 1;
        let facts = Facts { uptime_seconds: Some(86_400 + self.samples), ..facts };
        let uptime = json!(facts.uptime_seconds);
        self.agent
            .feed(Sample { checks: self.assessor.assess(&facts, self.samples as f64), facts });
        wait_until("the sample", || {
            self.aggregator.node(&self.name)["facts"]["uptime_seconds"] == uptime
        });
    }
}

fn drive(serial: &str, media_errors: u64) -> Facts {
    let nvme = Some(NvmeHealth { media_errors: Some(media_errors), ..NvmeHealth::default() });
    let disk = Disk {
        name: "nvme0".into(),
        identity: serial.into(),
        serial: serial.into(),
        model: "PM9A3".into(),
        location: "0000:02:00.0".into(),
        slot: "bay 3".into(),
        kind: DiskKind::Nvme.into(),
        protocol: DiskProtocol::Nvme.into(),
        smart: Some(Smart { nvme, power_on_hours: Some(900), ..Smart::default() }),
        ..Disk::default()
    };
    Facts { disks: vec![disk], ..Facts::default() }
}

fn with_gpus(serials: &[&str], celsius: f64) -> Facts {
    let gpu = |(slot, serial): (usize, &&str)| Gpu {
        name: format!("card{slot}"),
        identity: format!("0000:0{slot}:00.0"),
        serial: (*serial).into(),
        pci_id: "1002:744c".into(),
        driver: "amdgpu".into(),
        ..Gpu::default()
    };
    let sensor = Sensor {
        name: "edge".into(),
        identity: "amdgpu@0000:00:00.0/edge".into(),
        device: "0000:00:00.0".into(),
        kind: SensorKind::Gpu.into(),
        celsius: Some(celsius),
        ..Sensor::default()
    };
    Facts {
        host: Some(Host::default()),
        cpu: Some(Cpu { threads: Some(64), ..Cpu::default() }),
        gpus: serials.iter().enumerate().map(gpu).collect(),
        sensors: vec![sensor],
        ..Facts::default()
    }
}

/// Waits until the parts of this serial have these nodes and states, and gives the first.
#[track_caller]
fn wait_for_parts(aggregator: &Aggregator, serial: &str, expected: Value) -> Value {
    wait_for(&format!("{serial} to be {expected}"), || {
        let mut parts = aggregator.json(&format!("/api/v1/parts?serial={serial}"))["parts"].take();
        let found: Value =
            parts.as_array()?.iter().map(|it| json!([it["node"], it["state"]])).collect();
        (found == expected).then(|| parts[0].take())
    })
}

#[test]
fn a_swapped_drive_leaves_events_and_is_found_by_its_serial_with_its_last_reading() {
    let mut aggregator = Aggregator::start();
    let mut node = Machine::start(&aggregator, "n", drive("OLD1", 0));
    node.show(drive("OLD1", 7));
    let advice = aggregator.node("n")["problems"][0]["advice"].to_string();
    assert!(advice.contains("Its serial is OLD1, and it is in bay 3."), "{advice}");
    aggregator.cli(&["nodes", "--search=old1"]).says("disk.smart nvme0");
    // Nothing is stored for this one, since no grade changes. Then the drive stops answering.
    node.show(drive("OLD1", 9));
    let mut mute = drive("OLD1", 0);
    mute.disks[0].smart = None;
    node.show(mute);
    node.show(drive("NEW2", 0));
    assert_eq!(
        aggregator.wait_for_events("n", "part", 2, "summary"),
        ["drive OLD1 (PM9A3), nvme0 in bay 3", "drive NEW2 (PM9A3), nvme0 in bay 3"]
    );
    assert_eq!(aggregator.wait_for_events("n", "part", 2, "change"), ["removed", "fitted"]);

    node.agent.say_goodbye();
    let row = wait_for("the last minute", || {
        let rows =
            aggregator.cli(&["series", "n", "disk.smart", "OLD1", "--key=media_errors"]).stdout;
        rows.lines().find(|row| row.contains(" 9 ")).map(str::to_owned)
    });
    assert_eq!(
        row.split_whitespace().skip(2).take(5).collect::<Vec<_>>(),
        ["OLD1", "media_errors", "0", "9", "9"]
    );

    aggregator.cli(&["nodes", "forget", "n"]).exits(0);
    aggregator.stop(SIGTERM);
    aggregator.start_again();
    let old = wait_for_parts(&aggregator, "old1", json!([["n", "removed"]]));
    assert_eq!(
        json!([old["grade"], old["stays"][0]["reading"]["media_errors"]]),
        json!(["fail", 9])
    );
    assert_eq!(wait_for_parts(&aggregator, "NEW2", json!([["n", "removed"]]))["grade"], "pass");
    aggregator.cli(&["parts", "show", "OLD1"]).exits(0).says("media errors").says("power_on_hours");
    aggregator.cli(&["parts", "show", "OLD"]).exits(3).says("--search");
    let table =
        aggregator.cli(&["parts", "export", "--faulty"]).exits(0).says("media_errors=9").stdout;
    assert_eq!(table.lines().count(), 2);
    assert!(table.contains("\nOLD1,,drive,PM9A3,,,removed,n,bay 3,"), "{table}");
    assert!(aggregator.text("/parts?serial=OLD1").contains("media errors"));
}

#[test]
fn a_record_follows_its_serial_from_a_node_that_is_off_and_twins_of_a_serial_stay_apart() {
    let aggregator = Aggregator::start();
    Machine::start(&aggregator, "a", drive("S", 3)).agent.say_goodbye();
    let _b = Machine::start(&aggregator, "b", drive("S", 3));
    let moved = wait_for_parts(&aggregator, "S", json!([["b", "fitted"]]));
    assert!(
        moved["stays"][0]["node"] == "a" && moved["stays"][0]["removed"].is_string(),
        "{moved:#}"
    );

    let _c = Machine::start(&aggregator, "c", drive("S", 0));
    wait_for_parts(&aggregator, "S", json!([["b", "fitted"], ["c", "fitted"]]));
    aggregator.cli(&["parts", "show", "S"]).exits(3).says("pass --node with one such as b, c");
    aggregator.cli(&["parts", "show", "S", "--node=c"]).exits(0).says("of c: fitted, pass");
    let first = aggregator.json("/api/v1/parts?limit=1");
    let second = aggregator
        .json(&format!("/api/v1/parts?limit=1&cursor={}", first["next_cursor"].as_str().unwrap()));
    assert_eq!(json!([second["parts"][0]["node"], second["next_cursor"]]), json!(["c", null]));
}

#[test]
fn a_part_that_cannot_be_seen_for_a_time_is_not_removed() {
    let aggregator = Aggregator::start();
    let with_nic = |address: &str, facts| {
        let nic = NetLink {
            identity: "0000:05:00.0".into(),
            permanent_address: address.into(),
            ..NetLink::default()
        };
        Facts { net_links: vec![nic], ..facts }
    };
    let mut node = Machine::start(&aggregator, "n", with_nic("", drive("S", 0)));
    node.show(with_nic("3c:fd:fe:00:00:01", drive("S", 0)));
    let unlisted = vec![Unlisted { class: DeviceClass::Disk.into(), ..Unlisted::default() }];
    node.show(with_nic("", Facts { unlisted, ..Facts::default() }));
    node.show(with_nic("3c:fd:fe:00:00:02", drive("S", 0)));
    assert_eq!(aggregator.wait_for_events("n", "part", 1, "serial")[0], "3c:fd:fe:00:00:01");
    let drive = wait_for_parts(&aggregator, "S", json!([["n", "fitted"]]));
    assert_eq!(drive["stays"].as_array().unwrap().len(), 1);
}

#[test]
fn a_new_gpu_in_the_same_slot_starts_its_own_series() {
    let aggregator = Aggregator::start();
    let mut node = Machine::start(&aggregator, "n", with_gpus(&["G1"], 80.0));
    node.show(with_gpus(&["G2"], 40.0));
    node.agent.say_goodbye();
    let found = wait_for("both series", || {
        let series = aggregator.json("/api/v1/nodes/n/series?check=thermal")["series"].take();
        let found: Vec<_> = series
            .as_array()?
            .iter()
            .map(|it| json!([it["serial"], it["points"][0]["last"]]))
            .collect();
        (found.len() == 2).then_some(found)
    });
    assert_eq!(found, [json!(["G1", 80.0]), json!(["G2", 40.0])]);
}

#[test]
fn three_gpus_among_twins_with_four_stand_out() {
    let aggregator = Aggregator::with_config("[fleet]\noutlier_delay = '1s'");
    let _nodes: Vec<_> = (0..5)
        .map(|number| {
            let facts = with_gpus(&[""; 4][usize::from(number == 0)..], 40.0);
            Machine::start(&aggregator, &format!("n{number}"), facts)
        })
        .collect();
    wait_until("the outlier", || {
        aggregator.node("n0")["problems"].to_string().contains("has 3 GPUs")
    });
}

#[test]
fn a_drives_own_words_stay_text_in_a_table_and_on_a_page() {
    let aggregator = Aggregator::start();
    let mut facts = drive("=1+1", 0);
    facts.disks[0].model = "<b>\"x\",\ny".into();
    let _node = Machine::start(&aggregator, "n", facts);
    wait_for_parts(&aggregator, "%3D1%2B1", json!([["n", "fitted"]]));
    assert!(aggregator.text("/api/v1/parts.csv").contains("\n'=1+1,,drive,\"<b>\"\"x\"\",y\",,"));
    assert!(aggregator.text("/parts").contains("&lt;b&gt;"));
    assert_eq!(aggregator.request("/api/v1/parts?kind=fan").status(), 400);
}
