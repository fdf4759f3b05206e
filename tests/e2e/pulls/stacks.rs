//! Pulls that are built on each other, or that merge only by `.gitattributes`.

use super::{CI, ShellRig, queue, rig, serve_and_look, subjects_on_main};

/// Pull 1 adds two files. Pull 2, on top of it, moves one and rewrites the other.
fn stack(rig: &ShellRig) {
    let parent = rig.repo.pull("1", &[("draft.sql", "select 1;\n"), ("notes", "first\n")]);
    rig.repo.pull_with("2", |tree| {
        tree.git(&["reset", "--quiet", "--hard", &parent]);
        tree.git(&["mv", "draft.sql", "final.sql"]);
        tree.write("notes", "second\n").git(&["commit", "--quiet", "--all", "--message=Child"]);
    });
}

#[track_caller]
fn assert_main_is_as_the_child(rig: &ShellRig) {
    assert_eq!(rig.repo.git(&["diff", "--stat", "main", "refs/pull/2/head"]), "");
}

#[test]
fn a_stack_lands_as_its_author_has_it_in_one_batch() {
    let rig = rig(CI);
    stack(&rig);
    let server = serve_and_look(&rig);
    queue(&server, &["1", "2"]);
    server.entry_ends_as("2", "landed");
    assert_main_is_as_the_child(&rig);
    assert_eq!(subjects_on_main(&rig)[1..], ["change (#1)", "Child (#2)"]);
}

#[test]
fn a_child_lands_after_its_parent_was_squashed_by_an_aggregator_that_is_gone() {
    let rig = rig(CI);
    stack(&rig);
    let server = serve_and_look(&rig);
    queue(&server, &["1"]);
    server.entry_ends_as("1", "landed");
    drop(server);
    std::fs::remove_dir_all(rig.path("state")).unwrap();
    let server = serve_and_look(&rig);
    queue(&server, &["2"]);
    server.entry_ends_as("2", "landed");
    assert_main_is_as_the_child(&rig);
}

#[test]
fn a_pull_whose_squash_was_reverted_lands_whole_again() {
    let rig = rig(CI);
    stack(&rig);
    let server = serve_and_look(&rig);
    queue(&server, &["1"]);
    server.entry_ends_as("1", "landed");
    rig.repo.git(&["revert", "--no-edit", "main"]);
    queue(&server, &["2"]);
    server.entry_ends_as("2", "landed");
    assert_main_is_as_the_child(&rig);
}

#[test]
fn a_cherry_picked_squash_hides_no_other_change_from_a_later_merge() {
    let rig = rig(CI);
    let old = rig.repo.git(&["rev-parse", "main"]);
    rig.repo.write("feature", "kept").commit();
    rig.repo.pull("1", &[("fix", "")]);
    let server = serve_and_look(&rig);
    queue(&server, &["1"]);
    server.entry_ends_as("1", "landed");
    let squash = rig.repo.git(&["rev-parse", "main"]);
    rig.repo.pull_with("2", |tree| drop(tree.git(&["reset", "--quiet", "--hard", &squash])));
    // Now main is like a release branch, which has the fix and lacks the feature.
    rig.repo.git(&["reset", "--quiet", "--hard", &old]);
    rig.repo.git(&["cherry-pick", &squash]);
    queue(&server, &["2"]);
    server.entry_ends_as("2", "landed");
    assert_eq!(rig.repo.git(&["show", "main:feature"]), "kept");
}

#[test]
fn a_union_merge_is_no_conflict() {
    let rig = rig(CI);
    rig.repo.write(".gitattributes", "NEWS merge=union\n").write("NEWS", "old\n").commit();
    rig.repo.pull("1", &[("NEWS", "old\none\n")]);
    rig.repo.pull("2", &[("NEWS", "old\ntwo\n")]);
    let server = serve_and_look(&rig);
    queue(&server, &["1", "2"]);
    server.entry_ends_as("2", "landed");
    assert_eq!(rig.repo.git(&["show", "main:NEWS"]), "old\none\ntwo");
}
