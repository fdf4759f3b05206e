//! A state directory and a backup of release 0.1.0.

use nodewell_tests::released::{self, Installation};
use nodewell_tests::{Server, wait_for, wait_until};
use serde_json::Value;

/// Each field that the release gave has the same value. There may be more.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, but: &[&str]) {
    for (key, value) in then.as_object().unwrap() {
        assert!(but.contains(&key.as_str()) || now[key] == *value, "{key}: {then:#}\n{now:#}");
    }
}

#[track_caller]
fn find(list: &Value, key: &str, like: &Value) -> Value {
    let found = list.as_array().unwrap().iter().find(|item| item[key] == like[key]);
    found.unwrap_or_else(|| panic!("no {like:#}")).clone()
}

/// The one run that was in this state at the kill.
#[track_caller]
fn run_then(workflow: &str, status: &str, ref_part: &str) -> Value {
    let mut runs = released::answer("runs", "runs");
    runs.retain(|run| run["workflow"] == workflow && run["status"] == status);
    runs.retain(|run| run["ref"].as_str().unwrap().contains(ref_part));
    let [run] = runs.try_into().unwrap();
    run
}

fn id(run: &Value) -> &str {
    run["id"].as_str().unwrap()
}

fn assert_history_is_whole(server: &Server) {
    let mut ended = released::answer("runs", "runs");
    ended.retain(|run| !run["finished_at"].is_null());
    assert_eq!(ended.len(), 31);
    for then in &ended {
        let now = server.run(id(then));
        // A skip now names the run that justifies it.
        let is_skip = then["reason"] == "no changed file matches its `paths`";
        assert_holds(&now, then, if is_skip { &["reason"] } else { &[] });
        assert_eq!(now["attempt_history"].as_array().unwrap().len(), then["attempts"], "{now:#}");
    }
    for (route, key, identity, but) in [
        ("events", "events", "id", &[][..]),
        ("tokens", "tokens", "id", &[]),
        ("nodes", "nodes", "name", &["connected", "last_seen", "hardware", "state", "grade"]),
    ] {
        let now = server.json(&format!("/api/v1/{route}?limit=1000"));
        for then in released::answer(route, key) {
            assert_holds(&find(&now[key], identity, &then), &then, but);
        }
    }
    let queue = server.json("/api/v1/queue");
    for then in &released::answer("queue", "entries")[2..] {
        assert_holds(&find(&queue["entries"], "id", then), then, &["finished_at"]);
    }
    let lost = server.json("/api/v1/nodes/rack-02");
    assert_eq!([&lost["state"], &lost["silences"][0]["reason"]], ["lost", "in repair"]);
    assert_eq!(lost["facts"]["disks"].as_array().unwrap().len(), 4);
    let rack = server.json("/api/v1/nodes/rack-01");
    assert_eq!(rack["acknowledged"][0]["reason"], "moved to another rack");
    server.cli(&["series", "rack-01", "thermal.sensor", "--since", "10y"]).exits(0).says("nvme0");
    // Only a node in quarantine can be released.
    server.cli(&["nodes", "release", "rack-01"]).exits(3);
    server.cli(&["nodes", "release", "rack-02"]).exits(0);
}

#[test]
fn the_history_in_a_state_directory_is_whole() {
    let installation = Installation::of("state.tar.gz");
    let server = installation.serve();
    assert_history_is_whole(&server);

    let built = run_then("build", "success", "typo");
    assert!(server.log(id(&built)).contains("compiled-by-0.1.0"));
    let artifact = server.text(&format!("/api/v1/runs/{}/artifacts/dist/app", id(&built)));
    assert_eq!(artifact.trim(), format!("built {}", built["sha"].as_str().unwrap()));
    let caches = server.json("/api/v1/caches");
    let then = find(&released::answer("caches", "caches").into(), "ref", &built);
    assert_holds(&find(&caches["caches"], "ref", &then), &then, &["used_at"]);
}

#[test]
fn the_history_in_a_backup_is_whole() {
    assert_history_is_whole(&Installation::of("backup.tar.gz").serve());
}

#[test]
fn a_backup_is_held_until_a_person_resumes() {
    let installation = Installation::of("backup.tar.gz");
    let (server, main) = (installation.serve(), installation.app.git(&["rev-parse", "main"]));
    let batch = run_then("build", "running", "batches");
    server.ends_as(id(&batch), "success");
    let release = run_then("release", "queued", "topic");
    server.cli(&["resume", "--dry-run"]).exits(0).says(id(&release)).says("in the merge queue: 2");
    assert_eq!(server.run(id(&release))["status"], "queued");
    assert_eq!(
        (installation.results(), installation.app.git(&["rev-parse", "main"])),
        (Vec::new(), main)
    );

    server.cli(&["resume"]).exits(0);
    server.ends_as(id(&release), "success");
    server.entry_ends_as("4", "landed");
}

#[test]
fn work_that_was_under_way_is_finished() {
    let installation = Installation::of("state.tar.gz");
    let server = installation.serve();

    let begun = server.ends_as(id(&run_then("deploy", "running", "main")), "error");
    assert_eq!(begun["attempts"], 1, "an irreversible step ran again");
    server.ends_as(id(&run_then("release", "queued", "topic")), "success");
    let topic = run_then("build", "queued", "topic");
    server.ends_as(id(&topic), "success");
    assert!(server.log(id(&topic)).lines().any(|line| line == "compiled-by-0.1.0"), "it ran cold");

    for pull in ["3", "4"] {
        server.entry_ends_as(pull, "landed");
    }
    let main = installation.app.git(&["rev-parse", "main"]);
    assert_eq!(main, run_then("build", "running", "batches")["sha"], "the batch was built again");
    // The secret that the release sealed has 20 bytes.
    let deploy = server.run_id("deploy", &main);
    server.wait_for_output(&deploy, &format!("deploying built {main} with a key of 20 bytes"));

    let stranger = run_then("check", "queued", "pull/2");
    wait_until("all else to end", || {
        server.runs().iter().all(|run| run["finished_at"].is_null() == (id(run) == id(&stranger)))
    });
    let head = stranger["head_sha"].as_str().unwrap();
    // The fixture's forge had two comments, and a new one has a higher id.
    for text in ["one", "two", &format!("/nodewell approve {head}")] {
        installation.forge.world().comment(2, nodewell_tests::forges::WRITER, text);
    }
    server.ends_as(id(&stranger), "success");
}

#[test]
fn statuses_and_comments_that_waited_are_sent() {
    let installation = Installation::of("state.tar.gz");
    let server = installation.serve();
    let is_sent = |what: &str, is_it: &dyn Fn(&Value) -> bool| {
        wait_for(what, || installation.results().into_iter().find(is_it))
    };
    for (workflow, status, ref_part, state) in [
        ("build", "success", "pull/3", "success"),
        ("build", "failure", "pull/2", "failure"),
        ("build", "failure", "heads/main", "failure"),
    ] {
        let run = run_then(workflow, status, ref_part);
        let sent = is_sent("a status", &|result| result["run"]["id"] == run["id"]);
        assert_eq!(sent["status"]["state"], state);
    }
    is_sent("the landing", &|result| result["kind"] == "landed" && result["pull"] == "1");
    is_sent("the ejection", &|result| result["kind"] == "comment" && result["pull"] == "2");

    let main = installation.site.git(&["rev-parse", "main"]);
    installation.forge.wait_for_status(&main, "nodewell/push/check", "Passed");
    installation.forge.wait_for_answer(2, "@writer");
    wait_until("the alarms to end", || !server.text("/api/v1/alarms").contains("runs.outbox"));
}
