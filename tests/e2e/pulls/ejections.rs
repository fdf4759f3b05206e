//! Who leaves the queue, and why.

use super::*;

#[test]
fn of_pulls_that_pass_alone_only_the_one_that_breaks_the_batch_leaves() {
    let rig = rig("on: pull\nsteps: [{name: test, run: 'test ! -e a || test ! -e c'}]");
    let heads = [("1", "a"), ("2", "b"), ("3", "c"), ("4", "d")]
        .map(|(id, file)| rig.repo.pull(id, &[(file, "")]));
    let server = serve(&rig);
    queue(&server, &["1", "2", "3", "4"]);
    assert_eq!(
        server.entry_ends_as("3", "ejected"),
        "ci passes on main, and fails once this pull is squashed onto it: \
         step \"test\" failed with exit code 1 (its batch also had #1, #2, #4)"
    );
    server.entry_ends_as("4", "landed");
    server.ends_as(&server.pull_run_id("ci", &heads[2]), "success");
    assert_eq!(subjects_on_main(&rig)[1..], ["change (#1)", "change (#2)", "change (#4)"]);
    let batches = server.runs_of_event("batch");
    let results: Vec<_> = batches.iter().rev().map(|run| &run["status"]).collect();
    assert_eq!(results, ["failure", "success", "failure", "success", "failure", "success"]);

    let kept = server.entry("3")["batch_ref"].as_str().unwrap().to_owned();
    let refs = || rig.repo.git(&["for-each-ref", "--format=%(refname)", "refs/nodewell"]);
    wait_until("only its batch to be left", || refs() == kept);
    rig.run(&["--rev", &kept, "--workflow", "ci"]).exits(1).says("step \"test\" failed");
}

#[test]
fn a_flaky_test_ejects_nobody_and_a_broken_workflow_file_does() {
    let rig = rig(CI);
    let flake =
        format!("test $NODEWELL_RUN_EVENT = pull || ! mkdir {}", rig.path("once").display());
    rig.repo.workflow("ci", &format!("on: pull\nsteps: [{{run: '{flake}'}}]")).commit();
    rig.repo.pull("1", &[("a", "")]);
    rig.repo.pull("2", &[(".nodewell/workflows/ci.yml", "stpes: []")]);
    let server = serve(&rig);
    queue(&server, &["1"]);
    server.entry_ends_as("1", "landed");
    assert_eq!(server.runs_of_event("batch").last().unwrap()["status"], "failure");
    queue(&server, &["2"]);
    assert!(server.entry_ends_as("2", "ejected").contains("ci.yml:1: unknown key `stpes`"));
}

#[test]
fn a_conflict_with_the_base_or_with_an_earlier_pull_names_its_files() {
    let rig = rig(CI);
    rig.repo.pull("1", &[("shared", "one")]);
    rig.repo.pull("2", &[("shared", "two")]);
    rig.repo.pull("3", &[("moved", "three")]);
    rig.repo.pull("4", &[("shared", "one")]);
    rig.repo.write("moved", "base").commit();
    let server = serve(&rig);
    queue(&server, &["1", "2", "3", "4"]);
    server.entry_ends_as("1", "landed");
    assert_eq!(server.entry_ends_as("2", "ejected"), "it conflicts with main in shared");
    assert_eq!(server.entry_ends_as("3", "ejected"), "it conflicts with main in moved");
    assert_eq!(server.entry_ends_as("4", "ejected"), "main has all its changes already");
}

#[test]
fn a_pull_enters_no_batch_until_its_preflight_has_passed() {
    let rig = rig(CI);
    let wait = format!("until test -e {}; do sleep 0.1; done", rig.path("gate").display());
    let lint =
        format!("on: pull\nqueue: first\nsteps: [{{name: tabs, run: '{wait}; test ! -e tab'}}]");
    rig.repo.workflow("lint", &lint).commit();
    rig.repo.pull("1", &[("a", "")]);
    let without_its_gate = lint.replace("queue: first\n", "");
    let head =
        rig.repo.pull("2", &[("tab", ""), (".nodewell/workflows/lint.yml", &without_its_gate)]);
    let server = serve(&rig);
    queue(&server, &["1", "2"]);
    assert_eq!(server.entry_says("1", "waits for the pre-flight lint")["state"], "waiting");
    assert_eq!(server.runs_of_event("batch").len(), 0);
    open_gate(&rig);
    assert_eq!(
        server.entry_ends_as("2", "ejected"),
        "the pre-flight lint failed: step \"tabs\" failed with exit code 1"
    );
    assert!(server.entry("2")["batch_ref"].is_null());
    let tries =
        server.runs().into_iter().filter(|it| it["head_sha"] == head && it["workflow"] == "lint");
    assert_eq!(tries.map(|run| run["attempts"].as_u64().unwrap()).sum::<u64>(), 2);
    server.entry_ends_as("1", "landed");
}

#[test]
fn two_preflights_that_each_fail_once_eject_nothing() {
    let rig = rig(CI);
    let [one, two] = ["one", "two"].map(|name| rig.path(name).display().to_string());
    // The second fails only after the first has had its second try.
    let first = format!("mkdir {one} && exit 1; touch {one}/again");
    let second = format!("until test -e {one}/again; do sleep 0.1; done; ! mkdir {two}");
    for (name, script) in [("one", first), ("two", second)] {
        rig.repo.workflow(name, &format!("on: pull\nqueue: first\nsteps: [{{run: '{script}'}}]"));
    }
    rig.repo.commit();
    rig.repo.pull("1", &[("a", "")]);
    let server = serve(&rig);
    queue(&server, &["1"]);
    server.entry_ends_as("1", "landed");
}

#[test]
fn a_preflight_that_began_an_irreversible_step_is_not_run_again() {
    let rig = rig(CI);
    let preview = "on: pull\nqueue: first\nsteps: [{run: 'false', finish: true}]";
    rig.repo.workflow("preview", preview).commit();
    let head = rig.repo.pull("1", &[("a", "")]);
    let server = serve(&rig);
    queue(&server, &["1"]);
    assert!(server.entry_ends_as("1", "ejected").contains("the pre-flight preview failed"));
    assert_eq!(server.run(&server.pull_run_id("preview", &head))["attempts"], 1);
}

#[test]
fn a_preflight_that_can_never_start_ejects_its_pull() {
    let rig = rig(CI);
    let lint = "on: pull\nqueue: first\nsteps: [{run: ':'}]";
    rig.repo.workflow("build", "on: asked\nsteps: [{run: ':'}]").workflow("lint", lint).commit();
    rig.repo.pull("1", &[(".nodewell/workflows/lint.yml", &format!("after: [build]\n{lint}"))]);
    let server = serve(&rig);
    queue(&server, &["1"]);
    assert_eq!(
        server.entry_ends_as("1", "ejected"),
        "the pre-flight lint failed: it runs after build, which does not run here"
    );
}

#[test]
fn a_moved_head_or_a_removal_ends_the_batch_and_leaves_nothing() {
    let rig = rig(CI);
    gate_on(&rig, "batch");
    rig.repo.pull("1", &[("a", "seen")]);
    let server = serve(&rig);
    queue(&server, &["1"]);
    let run = batch_at_gate(&server, "1");
    let unseen = rig.repo.pull("1", &[("a", "unseen")]);
    assert!(server.entry_ends_as("1", "ejected").contains(&format!("moved to {}", &unseen[..10])));
    server.ends_as(&run, "cancelled");

    queue(&server, &["1", "1"]);
    let run = batch_at_gate(&server, "1");
    server.cli(&["queue", "remove", "acme/app", "1"]).exits(0).says("removed by the operator");
    server.cli(&["queue", "remove", "acme/app", "1"]).exits(3).says("is not in the queue");
    server.ends_as(&run, "cancelled");
    wait_until_nothing_is_left(&rig);
    assert_eq!(subjects_on_main(&rig).len(), 2);
}

#[test]
fn a_broken_file_on_the_base_does_not_bar_the_pull_that_mends_it() {
    let rig = rig(CI);
    rig.repo.workflow("deploy", "on: [push\n").commit();
    let mended = "on: asked\nsteps: [{run: 'exit 1'}]";
    rig.repo.pull("1", &[(".nodewell/workflows/deploy.yml", mended)]);
    let server = serve(&rig);
    queue(&server, &["1"]);
    server.entry_ends_as("1", "landed");
    assert_eq!(server.runs_of_event("batch").len(), 1);
}
