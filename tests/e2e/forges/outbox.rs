//! Statuses, their links, and what happens to them when the forge or the aggregator fails.

use jiff::Timestamp;
use nix::sys::signal::Signal;
use nodewell_tests::forges::{Brand, TOKEN, Trouble};
use nodewell_tests::{Server, wait_until};

use super::{Hosted, PASSES, has_outbox_alarm, on_both};

const PUSH: &str = "nodewell/push/ci";

#[test]
fn a_push_gets_a_status_that_says_how_it_ended() {
    on_both(|brand| {
        let hosted = Hosted::new(brand, PASSES);
        let repo = &hosted.rig.repo;
        repo.workflow("bad", "steps: [{name: '🚀 launch', run: 'exit 3'}]");
        repo.workflow("later", "{after: [bad], steps: [{run: 'true'}]}");
        let sha = repo.commit();
        let server = hosted.rig.serve(&[]);
        let passed = hosted.forge.wait_for_status(&sha, PUSH, "Passed");
        assert_eq!((passed.state.as_str(), passed.url), ("success", None));
        assert_eq!(passed.branch.as_deref(), (brand == Brand::GitLab).then_some("main"));
        let failed = hosted.forge.wait_for_status(&sha, "nodewell/push/bad", "Failed: ");
        assert!(failed.state.starts_with("fail") && failed.description.contains("launch"));
        let blocked = hosted.forge.wait_for_status(&sha, "nodewell/push/later", "Not run");
        assert_eq!(blocked.state, if brand == Brand::GitHub { "error" } else { "canceled" });
        assert!(!server.daemon.output().contains(TOKEN));
    });
}

#[test]
fn a_status_outlasts_an_outage_and_a_crash_and_an_alarm_says_so() {
    for trouble in [Trouble::Outage, Trouble::NoAccess] {
        let hosted = Hosted::new(Brand::GitHub, PASSES);
        hosted.forge.world().trouble = Some(trouble);
        let mut server = hosted.rig.serve(&[]);
        server.ends_as(&server.run_id("ci", ""), "success");
        wait_until("the alarm", || has_outbox_alarm(&server));
        if trouble == Trouble::Outage {
            server.daemon.stop(Signal::SIGKILL);
            server = hosted.rig.serve(&[]);
        }
        hosted.forge.world().trouble = None;
        hosted.forge.wait_for_status(&hosted.base, PUSH, "Passed");
        assert_eq!(hosted.forge.world().statuses.len(), 1, "only the last state is worth sending");
        // After a restart, an alarm first waits to be raised again.
        if trouble == Trouble::NoAccess {
            wait_until("the alarm to end", || !has_outbox_alarm(&server));
        }
    }
}

#[test]
fn a_status_waits_for_the_rate_limit_to_end() {
    let hosted = Hosted::new(Brand::GitHub, PASSES);
    hosted.forge.world().trouble = Some(Trouble::RateLimit(Timestamp::now().as_second() + 3));
    let _server = hosted.rig.serve(&[]);
    hosted.forge.wait_for_status(&hosted.base, PUSH, "Passed");
    assert!(hosted.forge.world().count_answered(403) <= 2);
}

#[test]
fn a_status_that_the_forge_refuses_holds_up_no_other() {
    let hosted = Hosted::new(Brand::GitLab, PASSES);
    hosted.forge.world().unknown_commits.push(hosted.base.clone());
    let server = hosted.rig.serve(&[]);
    server.ends_as(&server.run_id("ci", ""), "success");
    let next = hosted.rig.repo.commit();
    hosted.forge.wait_for_status(&next, PUSH, "Passed");
    assert!(hosted.forge.world().count_answered(404) > 0);
}

fn open_database(hosted: &Hosted) -> rusqlite::Connection {
    rusqlite::Connection::open(hosted.rig.path("state/ci.sqlite")).unwrap()
}

#[test]
fn a_status_that_the_forge_keeps_refusing_is_an_alarm_and_is_given_up_only_after_a_day() {
    let hosted = Hosted::new(Brand::GitHub, PASSES);
    hosted.forge.world().unknown_commits.push(hosted.base.clone());
    let mut server = hosted.rig.serve(&[]);
    server.ends_as(&server.run_id("ci", ""), "success");
    wait_until("an alarm", || has_outbox_alarm(&server));
    server.daemon.stop(Signal::SIGKILL);
    let database = open_database(&hosted);
    let failures = || database.query_row("SELECT max(failures) FROM outbox", [], |row| row.get(0));
    database.execute("UPDATE outbox SET failures = 150", []).unwrap();
    let mut server = hosted.rig.serve(&[]);
    wait_until("another try", || failures().is_ok_and(|count: u32| count > 150));
    server.daemon.stop(Signal::SIGKILL);
    database.execute("UPDATE outbox SET failures = 159", []).unwrap();
    let mut server = hosted.rig.serve(&[]);
    server.daemon.wait_for_line("gave up on a message that the forge has refused for a day");
    wait_until("the outbox to be empty", || {
        !database.prepare("SELECT 1 FROM outbox").unwrap().exists([]).unwrap()
    });
    wait_until("the alarm to end", || !has_outbox_alarm(&server));
}

#[test]
fn a_status_is_given_up_after_30_days_and_not_before() {
    let hosted = Hosted::new(Brand::GitHub, PASSES);
    hosted.forge.world().trouble = Some(Trouble::Outage);
    let mut server = hosted.rig.serve(&[]);
    server.ends_as(&server.run_id("ci", &hosted.base), "success");
    let next = hosted.rig.repo.commit();
    server.ends_as(&server.run_id("ci", &next), "success");
    server.daemon.stop(Signal::SIGKILL);
    let ageing = "UPDATE outbox SET created_at = created_at - 29 * 86400000;
                  UPDATE outbox SET created_at = created_at - 2 * 86400000
                  WHERE id = (SELECT min(id) FROM outbox)";
    open_database(&hosted).execute_batch(ageing).unwrap();

    let mut server = hosted.rig.serve(&[]);
    server.daemon.wait_for_line("gave up on 1 statuses and comments");
    hosted.forge.world().trouble = None;
    hosted.forge.wait_for_status(&next, PUSH, "Passed");
}

#[test]
fn a_run_that_is_tried_again_is_never_red_and_one_that_ends_in_a_handover_is_told() {
    let hosted = Hosted::new(Brand::GitHub, PASSES);
    let gate = hosted.rig.path("gate");
    let gated = format!("steps: [{{run: 'until test -e {}; do sleep 0.1; done'}}]", gate.display());
    let sha = hosted.rig.repo.workflow("ci", &gated).commit();
    let mut server = hosted.rig.serve(&[]);
    hosted.forge.wait_for_status(&sha, PUSH, "Running");
    server.daemon.stop(Signal::SIGKILL);

    let mut server = hosted.rig.serve(&[]);
    let id = server.run_id("ci", "");
    wait_until("the second attempt", || server.run(&id)["attempts"] == 2);
    server.daemon.signal(Signal::SIGTERM);
    server.daemon.wait_for_line("taking no new run");
    std::fs::write(gate, "").unwrap();
    assert!(server.daemon.wait_for_exit().success());
    let mut history = hosted.forge.world().history(&sha, PUSH);
    assert_eq!(history.pop().unwrap().state, "success");
    assert!(history.iter().all(|status| status.state == "pending"), "{history:?}");
}

/// As a developer does, through a proxy and with no token.
fn visit(server: &Server, method: &str, path: &str) -> (u16, String) {
    let request = server.http.request(method.parse().unwrap(), format!("{}{path}", server.url));
    let response = request.header("x-forwarded-for", "192.0.2.1").send().unwrap();
    (response.status().as_u16(), response.text().unwrap())
}

#[test]
fn a_statuss_link_opens_its_own_run_and_nothing_else() {
    let hosted =
        Hosted::new(Brand::GitLab, "steps: [{run: 'echo x >$NODEWELL_RUN_OUTPUTS/a; echo shown'}]");
    let sha = hosted.rig.repo.workflow("other", PASSES).commit();
    let server = hosted.rig.serve(&["--public-url", "https://ci.test/"]);
    let link = hosted.forge.wait_for_status(&sha, PUSH, "Passed").url.unwrap();
    let (id, other) = (server.run_id("ci", ""), server.run_id("other", ""));
    let query = link.strip_prefix(&format!("https://ci.test/runs/{id}?")).unwrap();

    let (status, log) =
        visit(&server, "GET", &format!("/api/v1/runs/{id}/log?follow=true&{query}"));
    assert!(status == 200 && log.contains("\nshown\n"), "{status} {log}");
    let (status, page) = visit(&server, "GET", &format!("/runs/{id}?{query}"));
    assert!(status == 200 && page.contains("shown"), "{status} {page}");
    assert!(!page.contains(&other) && !page.contains("/artifacts"), "{page}");
    assert_eq!(visit(&server, "GET", &format!("/runs/{id}/lines?section=0&{query}")).0, 200);
    for (method, path) in [
        ("GET", format!("/runs/{id}")),
        ("GET", format!("/runs/{id}?sig={}", "0".repeat(32))),
        ("GET", format!("/runs/{other}?{query}")),
        ("GET", format!("/api/v1/runs/{other}/log?{query}")),
        ("GET", format!("/api/v1/runs/{id}/artifacts/a?{query}")),
        ("GET", format!("/api/v1/runs/{id}/artifacts/log?{query}")),
        ("GET", format!("/api/v1/runs?{query}")),
        ("GET", format!("/?{query}")),
        ("POST", format!("/runs/{id}/retry?{query}")),
        ("POST", format!("/api/v1/runs/{id}/retry?{query}")),
    ] {
        assert_eq!(visit(&server, method, &path).0, 401, "{method} {path}");
    }
}
