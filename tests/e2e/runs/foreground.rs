//! What `nodewell run` tells a developer before a push.

use super::{PASSES, rig};

#[test]
fn it_runs_the_working_tree_unless_a_commit_is_named() {
    let rig = rig();
    rig.repo
        .workflow("ci", "secrets: [KEY]\nsteps: [{run: 'echo key=${KEY:+set}; grep -q good app'}]");
    rig.repo.write("app", "good").commit();
    let grant = rig.grant(&[("KEY", "hunter22")], "repo = '*'");
    rig.repo.write("app", "broken");
    rig.run(&[&grant]).exits(1).says("running the working tree").says("key=\n");
    rig.run(&[&grant, "--rev=HEAD"]).exits(0).says("key=set\n");
    assert_eq!(rig.repo.git(&["status", "--short"]), "M app");
}

#[test]
fn on_a_branch_it_runs_what_a_pull_must_pass_and_names_what_it_leaves_out() {
    let rig = rig();
    rig.repo.workflow("build", PASSES).workflow("nightly", &format!("on: asked\n{PASSES}"));
    rig.repo.workflow("gate", "on: pull\nsteps: [{run: 'test ! -e ours -o ! -e theirs'}]").commit();
    rig.run(&[])
        .exits(0)
        .says("gate was not run: its `on` does not match")
        .says("nightly was not run: it runs only when asked");

    rig.repo.git(&["branch", "topic"]);
    rig.repo.write("ours", "").commit();
    rig.repo.git(&["switch", "--quiet", "topic"]);
    assert!(!rig.run(&[]).exits(0).stdout.contains("gate was not run"));
    rig.repo.write("theirs", "");
    rig.run(&[]).exits(1).says("gate of acme/app");
}

#[test]
fn it_does_not_pass_a_workflow_whose_hardware_this_host_lacks() {
    let rig = rig();
    rig.repo.workflow("ci", &format!("needs: {{gpu: nosuchdriver}}\n{PASSES}")).commit();
    rig.run(&[]).exits(2).says("it needs a GPU with the driver nosuchdriver");
}
