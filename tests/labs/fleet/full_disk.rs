//! Runs and caches on a small filesystem that really fills.

use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::wait_until;

use crate::small_disk::SmallDisk;

#[test]
fn a_full_disk_fails_one_run_with_its_reason_and_the_next_works() {
    let rig = Rig::new(ShellBackend);
    let (disk, gate) = (SmallDisk::mount(&rig.path("state"), 16), rig.path("gate"));
    let script = format!("echo started; until test -e {gate:?}; do sleep 0.1; done; seq 100000");
    rig.repo.workflow("ci", &format!("steps: [{{run: '{script}'}}]")).commit();
    let server = rig.serve(&["--retries=0"]);
    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");
    wait_until("the reserve", || {
        rig.path("state/reserve").metadata().is_ok_and(|it| it.len() >= 1 << 20)
    });

    disk.fill();
    std::fs::write(gate, "").unwrap();
    let run = server.ends_as(&id, "error");
    assert_eq!(run["cause"], "infrastructure");
    let reason = run["reason"].as_str().unwrap();
    assert!(reason.starts_with("the aggregator's disk is full: "), "{reason}");
    assert_eq!(rig.leftovers(), [""; 0]);

    disk.free();
    server.ends_as(&server.run_id("ci", &rig.repo.commit()), "success");
}

#[test]
fn caches_give_way_under_the_floor_and_one_that_does_not_fit_fails_no_run() {
    let workflow =
        |size| format!("cache: [out]\nsteps: [{{run: 'head -c {size} /dev/urandom >out'}}]");
    let rig = Rig::with_workflow(ShellBackend, &workflow("3M"));
    let disk = SmallDisk::mount(&rig.path("state"), 16);
    let mut server = rig.serve(&["--disk-floor=4MiB"]);
    server.ends_as(&server.run_id("ci", ""), "success");
    assert!(server.text("/metrics").contains("\nnodewell_caches 1\n"));

    disk.fill();
    let why = server.daemon.wait_for_line(r#"evicted the cache of "ci" of acme/app"#);
    assert!(why.contains("less free space than --disk-floor, 4.0 MiB"), "{why}");
    wait_until("the alarm", || server.text("/api/v1/alarms").contains("runs.disk"));
    disk.free();
    wait_until("its end", || !server.text("/api/v1/alarms").contains("runs.disk"));

    // There is room for the file, and not for its copy as well.
    let id = server.run_id("ci", &rig.repo.workflow("ci", &workflow("9M")).commit());
    server.ends_as(&id, "success");
    let log = server.log(&id);
    assert!(log.contains("cache: cold") && log.contains("not saved: No space left"), "{log}");
    assert_eq!(rig.path("state/caches").read_dir().unwrap().count(), 0);
}
