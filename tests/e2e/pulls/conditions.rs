//! A matrix, an `if` or an export lands nothing untested.

use super::{CI, queue, rig, serve_and_look};

#[test]
fn a_batch_is_a_pull_to_an_if_and_the_if_is_the_bases() {
    let rig = rig(&format!("if: event == 'pull'\n{CI}"));
    let server = serve_and_look(&rig);
    let evasive = format!("if: event == 'push'\n{CI}");
    let head = rig.repo.pull("1", &[("bad", ""), (".nodewell/workflows/ci.yml", &evasive)]);
    server.ends_as(&server.pull_run_id("ci", &head), "failure");
    queue(&server, &["1"]);
    server.entry_ends_as("1", "ejected");
}

#[test]
fn the_queue_waits_for_every_cell_of_the_pulls_own_matrix() {
    let ci = |cells| {
        format!(
            "on: pull\nmatrix: {{N: [{cells}]}}\nfail_fast: true\nsteps: [{{run: 'test ! -e bad-$N'}}]"
        )
    };
    let rig = rig(&ci("a, b"));
    let server = serve_and_look(&rig);
    rig.repo.pull("1", &[("bad-c", ""), (".nodewell/workflows/ci.yml", &ci("a, b, c"))]);
    rig.repo.pull("2", &[("fine", "")]);
    queue(&server, &["1", "2"]);
    let reason = server.entry_ends_as("1", "ejected");
    assert!(reason.contains("c: "), "{reason}");
    server.entry_ends_as("2", "landed");
}

#[test]
fn paths_does_not_skip_a_workflow_whose_exports_an_if_reads() {
    let rig = rig(&format!("after: [probe]\nif: after.probe.exports.TEST == 'yes'\n{CI}"));
    rig.repo.write("probe.sh", "echo TEST=yes >>$NODEWELL_RUN_EXPORTS");
    rig.repo.workflow("probe", "on: {pull: {paths: [src]}}\nsteps: [{run: sh probe.sh}]").commit();
    let server = serve_and_look(&rig);
    server.ends_as(&server.pull_run_id("ci", &rig.repo.pull("1", &[("bad", "")])), "failure");
}
