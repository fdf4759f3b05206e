//! JUnit reports: their tests, the labels of failures, and reports that are wrong.

use nix::sys::signal::Signal;
use nodewell_tests::Server;
use nodewell_tests::runs::{Rig, ShellBackend};
use serde_json::{Value, json};

use super::rig;

const WORKFLOW: &str = "reports: {junit: ['out/*.xml']}\nsteps: [{run: 'cp -r made out; ! grep -rq \"<failure\" out'}]";

/// A report of the tests `a`, `b` and `c`, of which these fail.
fn report(failing: &str) -> String {
    let case = |name| match failing.contains(name) {
        true => format!(
            "<testcase name='{name}'><failure message='&lt;b&gt;no'>t.py:7: x</failure></testcase>"
        ),
        false => format!("<testcase name='{name}' time='1.5'/>"),
    };
    format!("<testsuite name='s'>{}</testsuite>", ['a', 'b', 'c'].map(case).concat())
}

fn commit(rig: &Rig<ShellBackend>, failing: &str) -> String {
    rig.repo.workflow("ci", WORKFLOW).write("made/junit.xml", &report(failing)).commit()
}

fn tests(server: &Server, id: &str, query: &str) -> Value {
    server.json(&format!("/api/v1/runs/{id}/tests?{query}"))
}

#[test]
fn a_failure_is_new_or_the_bases_and_a_tests_words_stay_text() {
    let rig = rig();
    let red = commit(&rig, "a");
    let server = rig.serve(&[]);
    server.ends_as(&server.run_id("ci", &red), "failure");
    rig.repo.git(&["switch", "--create", "topic"]);
    let id = server.run_id("ci", &commit(&rig, "ab"));
    server.ends_as(&id, "failure");

    let found = tests(&server, &id, "");
    let labels: Vec<_> = found["tests"].as_array().unwrap().iter().map(|it| &it["label"]).collect();
    assert_eq!(json!(labels), json!(["base", "new", null]), "{found}");
    assert_eq!(
        tests(&server, &id, "status=failed")["tests"][1],
        json!({
            "suite": "s", "name": "b", "status": "failed", "message": "<b>no\n\nt.py:7: x", "seconds": null,
            "file": "t.py", "line": 7, "label": "new", "evidence": format!("it passed on main at {:.10}", red),
        })
    );
    let page = server.text(&format!("/runs/{id}"));
    assert!(page.contains("2 tests failed, on a node whose health is not known"), "{page}");
    assert!(page.contains("&lt;b&gt;no") && !page.contains("<b>no"));
    server.cli(&["tests", &id]).exits(0).says("failing on the base too").says("1 passed, 2 failed");

    std::fs::remove_file(rig.path(&format!("state/logs/{id}.1.tests"))).unwrap();
    let left = tests(&server, &id, "");
    assert!(
        left["problems"].to_string().contains("no longer kept") && left["tests"][1].is_object()
    );
}

#[test]
fn a_report_that_is_broken_too_large_or_stale_is_named_and_changes_no_result() {
    let rig = rig();
    let script = "mkdir out kept; cp made/* out; truncate -s 65M out/huge.xml; cp made/good.xml kept; touch -d 2020-01-01 kept/*";
    let workflow = format!(
        "cache: [kept]\nreports: {{junit: [out, kept/good.xml]}}\nsteps: [{{run: '{script}'}}]"
    );
    let many = format!("<testsuite>{}</testsuite>", "<testcase/>".repeat(100_001));
    rig.repo.write("made/good.xml", &report("a")).write("made/cut.xml", "<testsuite><testcase>");
    let sha = rig
        .repo
        .write("made/many.xml", &many)
        .write("made/notes.txt", "")
        .workflow("ci", &workflow)
        .commit();
    let server = rig.serve(&[]);
    let id = server.run_id("ci", &sha);
    server.ends_as(&id, "success");
    let (found, page) = (tests(&server, &id, ""), server.text(&format!("/runs/{id}")));
    assert_eq!([&found["passed"], &found["failed"]], [2, 1]);
    assert_eq!(found["problems"].as_array().unwrap().len(), 4, "{}", found["problems"]);
    for words in [
        "out/cut.xml was not read: it is truncated",
        "out/huge.xml was not read: with it, the run's reports are larger than 64",
        "out/many.xml was not read: with it, the run has more than 100000 tests",
        "kept/good.xml was not read: it came from the cache",
    ] {
        assert!(
            page.contains(words) && server.log(&id).contains(words),
            "{words}: {}",
            found["problems"]
        );
    }
}

#[test]
fn a_test_that_fails_only_on_one_node_blames_it_and_the_run_stays_red() {
    let rig = rig();
    let first = commit(&rig, "a");
    let mut server = rig.serve(&[]);
    server.ends_as(&server.run_id("ci", &first), "failure");
    server.ends_as(&server.run_id("ci", &commit(&rig, "")), "success");
    // The shell executor has one node, so the history is made of copies: every fourth is the failure
    // here, and the others are the pass, on another node.
    server.daemon.stop(Signal::SIGTERM);
    let db = rusqlite::Connection::open(rig.path("state/ci.sqlite")).unwrap();
    let copy = "INSERT INTO tested_attempts SELECT NULL, run, ?1, repo, workflow, test_set,
        iif(?2 = 1, node, 'other'), hardware, failed, flaked, summary FROM tested_attempts WHERE position = ?2";
    db.execute_batch("PRAGMA foreign_keys = OFF").unwrap();
    for attempt in 2..40 {
        db.execute(copy, [attempt, if attempt % 4 == 0 { 1 } else { 2 }]).unwrap();
    }

    rig.repo.git(&["switch", "--create", "last"]);
    let (server, sha) = (rig.serve(&[]), commit(&rig, "a"));
    let id = server.run_id("ci", &sha);
    let run = server.ends_as(&id, "failure");
    assert_eq!(json!([run["cause"], run["attempts"]]), json!(["node", 1]), "{run:#}");
    assert_eq!(tests(&server, &id, "")["tests"][0]["label"], "node");

    // Beside a failure that the node does not explain, the cause is the code.
    let id = server.run_id("ci", &commit(&rig, "ab"));
    assert_eq!(server.ends_as(&id, "failure")["cause"], "code");
}
