//! A run for each cell, and what the workflows after them get.

use serde_json::json;

use super::pipelines::{ends_as, push_app, wait_for_reason};
use super::{PASSES, gated_step, open_gate, rig};

#[test]
fn a_run_waits_for_every_cell_and_gets_each_ones_artifacts_and_exports() {
    let rig = rig();
    let build = format!(
        r#"
matrix: {{OS: [fast, slow]}}
steps:
- {}
- run: echo "made on $OS" >$NODEWELL_RUN_OUTPUTS/app; echo "FROM_$OS=\$(id) 'x'" >>$NODEWELL_RUN_EXPORTS
"#,
        gated_step(&rig, "if: matrix.OS == 'slow'")
    );
    let then = r#"
after: [build]
steps: [{run: 'cat $NODEWELL_RUN_ARTIFACTS/build/{fast,slow}/app; echo "$FROM_fast|$FROM_slow"'}]
"#;
    let sha = rig.repo.workflow("build", &build).workflow("then", then).commit();
    let server = rig.serve(&["--jobs=2"]);
    let fast = server.ends_as(&server.cell_id("build/fast", &sha), "success");
    assert_eq!(fast["matrix"], json!({ "OS": "fast" }));
    let then = server.run_id("then", &sha);
    assert_eq!(server.run(&then)["reason"], "it waits for build");
    open_gate(&rig);
    server.wait_for_output(&then, "$(id) 'x'|$(id) 'x'");
    assert!(server.log(&then).contains("made on fast\nmade on slow\n"));
    let pipeline = server.pipeline_ends_as(&then, "success");
    assert_eq!(pipeline["workflows"][1]["after"], json!(["build"]));
    server
        .cli(&["pipelines", pipeline["id"].as_str().unwrap(), "--wait"])
        .exits(0)
        .says("build/slow");
    server.cli(&["pipelines"]).exits(0).says("3 of 3");
}

#[test]
fn two_cells_that_export_two_values_are_an_error() {
    let rig = rig();
    let build = "matrix: {N: [1, 2]}\nsteps: [{run: 'echo TAG=$N >>$NODEWELL_RUN_EXPORTS'}]";
    rig.repo
        .workflow("build", build)
        .workflow("then", &format!("after: [build]\n{PASSES}"))
        .commit();
    let finished = rig.run(&[]).exits(2).says("it runs after build: ").says("TAG");
    assert!(!finished.stdout.contains("\npassed\n"), "{finished:?}");
}

#[test]
fn fail_fast_cancels_the_other_cells_and_a_retry_brings_them_back() {
    let rig = rig();
    let (gate, fixed) = (gated_step(&rig, "if: matrix.N == 'slow'"), rig.path("gate"));
    let steps = format!("[{gate}, {{run: 'test -e {}'}}]", fixed.display());
    rig.repo.workflow(
        "test",
        &format!("matrix: {{N: [slow, bad, last]}}\nfail_fast: true\nsteps: {steps}"),
    );
    let sha = rig.repo.workflow("then", &format!("after: [test]\n{PASSES}")).commit();
    let server = rig.serve(&["--jobs=2"]);
    let bad = server.cell_id("test/bad", &sha);
    let pipeline = server.pipeline_ends_as(&bad, "failure");
    for cell in ["test/slow", "test/last"] {
        let run = server.ends_as(&server.cell_id(cell, &sha), "cancelled");
        assert_eq!(run["reason"], "the cell bad failed, with `fail_fast`");
    }
    server.cli(&["pipelines", pipeline["id"].as_str().unwrap(), "--wait"]).exits(1);
    open_gate(&rig);
    server.cli(&["retry", &bad]).exits(0);
    server.pipeline_ends_as(&bad, "success");
}

#[test]
fn paths_skips_a_matrix_only_after_every_cell_passed_and_keeps_its_exports() {
    let rig = rig();
    let build = r#"
on: {push: {paths: [src]}}
matrix: {WORD: [one, two]}
steps: [{run: 'grep $WORD src/app; echo BUILT=$NODEWELL_RUN_SHA >>$NODEWELL_RUN_EXPORTS'}]
"#;
    rig.repo
        .workflow("build", build)
        .workflow("use", "after: [build]\nsteps: [{run: echo $BUILT}]");
    let (half, server) = (push_app(&rig, "one"), rig.serve(&[]));
    server.pipeline_ends_as(&server.cell_id("build/one", &half), "failure");
    let docs = rig.repo.write("README", "1").commit();
    server.ends_as(&server.cell_id("build/one", &docs), "success");
    server.ends_as(&server.cell_id("build/two", &docs), "failure");

    let whole = push_app(&rig, "one two");
    ends_as(&server, "use", &whole, "success");
    let docs = rig.repo.write("README", "2").commit();
    server.wait_for_output(&server.run_id("use", &docs), &whole);
    server.ends_as(&server.cell_id("build/two", &docs), "skipped");
}

#[test]
fn the_cells_of_a_deploy_go_together_and_before_any_of_the_next_pipeline() {
    let rig = rig();
    let deploy = |regions| {
        format!("matrix: {{AT: [{regions}]}}\nsteps: [{}]", gated_step(&rig, "finish: true"))
    };
    let first = rig.repo.workflow("deploy", &deploy("eu, us")).commit();
    let server = rig.serve(&["--jobs=3"]);
    for cell in ["deploy/eu", "deploy/us"] {
        server.wait_for_output(&server.cell_id(cell, &first), "started");
    }
    let next =
        server.cell_id("deploy/asia", &rig.repo.workflow("deploy", &deploy("asia")).commit());
    wait_for_reason(&server, &next, "since both may deploy");
    open_gate(&rig);
    server.ends_as(&next, "success");
}

#[test]
fn each_cell_has_its_own_cache_and_can_be_run_alone() {
    let rig = rig();
    let steps = "[{run: 'mkdir -p kept; echo $N >>kept/list; echo list=$(cat kept/list)'}]";
    rig.repo
        .workflow("ci", &format!("matrix: {{N: [a, b]}}\ncache: [kept]\nsteps: {steps}"))
        .commit();
    rig.run(&[]).exits(0).says("list=a\n").says("list=b\n");
    let finished = rig.run(&["--workflow=ci", "--cell=b"]).exits(0).says("list=b b\n");
    assert!(!finished.stdout.contains("ci/a"), "{finished:?}");
    rig.run(&["--workflow=ci", "--cell=c"]).exits(3).says(r#"it has ["a", "b"]"#);
}
