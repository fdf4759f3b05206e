//! Finding a run, and a repository's badge.

use serde_json::json;

use super::rig;

#[test]
fn a_run_is_found_by_its_branch_pull_commit_subject_author_or_day() {
    let rig = rig();
    rig.repo.workflow("ci", "on: {push: {}, pull: {}}\nsteps: [{run: 'true'}]").commit();
    let server = rig.serve(&["--pulls", "--trust-pulls"]);
    server.ends_as(&server.run_id("ci", ""), "success");
    rig.repo.git(&["switch", "--create", "fix/seams"]);
    let author = "--author=Åsa Öst <asa@example.com>";
    rig.repo.git(&["commit", "--allow-empty", author, "--message=Mend <b>100%</b> of it\n\nBody"]);
    let head = rig.repo.git(&["rev-parse", "HEAD"]);
    server.run_id("ci", &head);
    rig.repo.git(&["update-ref", "refs/pull/7/head", &head]);
    let pull = server.run(&server.pull_run_id("ci", &head));
    assert_eq!(
        json!([pull["subject"], pull["author"], pull["head_branch"]]),
        json!(["Mend <b>100%</b> of it", "Åsa Öst <asa@example.com>", "fix/seams"])
    );

    let events = |search: &str| {
        let found = server.cli(&["runs", "--search", search, "--format=json"]).exits(0).stdout;
        let found: serde_json::Value = found.parse().unwrap();
        let runs = found["runs"].as_array().unwrap().iter();
        runs.map(|run| run["event"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    let day = format!("#7 {:.10}", pull["created_at"].as_str().unwrap());
    for search in ["fix/seams", &head[..7], &head, "MEND 100%", "åsa", "asa@example.com"] {
        assert_eq!(events(search), "pull push", "{search}");
    }
    assert_eq!(["#7", &day, "main"].map(events), ["pull", "pull", "push"]);
    for search in ["#70", "body", "m%d", "mend main", "2020-01-01", "' OR 1 --"] {
        assert_eq!(events(search), "", "{search}");
    }
    assert!(server.text("/runs?q=mend").contains("Mend &lt;b&gt;100%"));
}

#[test]
fn a_badge_shows_the_newest_result_and_is_public_only_if_the_operator_says_so() {
    let rig = rig();
    let sha = rig.repo.workflow("ci", "steps: [{run: 'test ! -e broken'}]").commit();
    let badge = "/badge.svg?repo=acme/app";
    let anonymous = |server: &nodewell_tests::Server| {
        server.http.get(format!("{}{badge}", server.url)).send().unwrap()
    };
    let server = rig.serve(&[]);
    server.ends_as(&server.run_id("ci", &sha), "success");
    assert!(server.text(badge).contains("passing"));
    assert!(server.text(&format!("{badge}&branch=other")).contains("no result"));
    assert_eq!(anonymous(&server).status(), 404);
    drop(server);

    rig.set_config(&format!("[[repo]]\nurl = {:?}\npublic_badge = true", rig.repo.path));
    let server = rig.serve(&[]);
    server.ends_as(&server.run_id("ci", &rig.repo.write("broken", "").commit()), "failure");
    let id = server.run_id("ci", &rig.repo.workflow("ci", "steps: [{run: sleep 600}]").commit());
    assert!(anonymous(&server).text().unwrap().contains("failing"));
    server.cli(&["cancel", &id]).exits(0);
    assert_eq!(server.ends_as(&id, "cancelled")["actions"][0]["by"], "the operator");
    assert!(anonymous(&server).text().unwrap().contains("failing"));
}
