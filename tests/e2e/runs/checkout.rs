//! What the workspace holds, and where it may come from.

use std::os::unix::fs::PermissionsExt;

use nodewell_tests::runs::Repo;
use nodewell_tests::{finish, nodewell};

use super::{PASSES, rig};

#[test]
fn the_workspace_is_a_clean_checkout_of_nothing_but_the_commits_history() {
    let rig = rig();
    let yaml = "steps: [{run: 'git fsck; test -z \"$(git status --porcelain)\"; git cat-file --batch-all-objects --batch; cat .git/config; env'}]";
    rig.repo.workflow("ci", yaml).write("old", "in history").commit();
    rig.repo.git(&["checkout", "--quiet", "-b", "private"]);
    let private = rig.repo.write("plan", "on another branch").commit();
    rig.repo.git(&["checkout", "--quiet", "main"]);
    rig.repo.write("old", "changed").commit();
    let run = finish(rig.run_command(&[]).env("OPERATORS_TOKEN", "1")).exits(0).says("in history");
    for absent in ["on another branch", "[remote", "OPERATORS_TOKEN"] {
        assert!(!run.stdout.contains(absent), "{absent}");
    }
    rig.run(&["--rev", &private[..8]]).exits(0).says("NODEWELL_RUN_REF=refs/heads/private");
    rig.run(&["--rev", "nothing"]).exits(3).says("has no branch, tag or commit");
    rig.repo.git(&["checkout", "--quiet", "--detach", "HEAD~"]);
    rig.run(&[])
        .exits(0)
        .says(&format!("NODEWELL_RUN_SHA={}", rig.repo.git(&["rev-parse", "HEAD"])));
}

#[test]
fn the_index_is_clean_with_a_cache_too_and_an_annotated_tag_is_as_it_was_pushed() {
    let rig = rig();
    let yaml = r#"
on: {push: {refs: ["*"]}}
cache: [out]
steps:
  - run: git diff-index --exit-code HEAD; git describe --always; touch out
  - run: printf 2 >file; if git diff --quiet; then exit 1; fi
"#;
    std::os::unix::fs::symlink("file", rig.repo.path.join("link")).unwrap();
    rig.repo.workflow("ci", yaml).write("file", "1").commit();
    rig.run(&[]).exits(0).says("cache: saved");
    rig.repo.git(&["tag", "--annotate", "--message=notes", "v1.2"]);
    rig.run(&["--rev=v1.2"]).exits(0).says("cache: warm").says("\nv1.2\n");
}

#[test]
fn the_workspace_has_the_oldest_formats_whatever_the_hosts_git_prefers() {
    let rig = rig();
    let script = "cat .git/config; test ! -e .git/reftable; head -c8 .git/index | od -An -tx1";
    rig.repo.workflow("ci", &format!("steps: [{{run: '{script}'}}]")).commit();
    let newest = [("GIT_DEFAULT_REF_FORMAT", "reftable"), ("GIT_INDEX_VERSION", "4")];
    let run = finish(rig.run_command(&["--rev=HEAD"]).envs(newest)).exits(0);
    run.says("repositoryformatversion = 0").says("44 49 52 43 00 00 00 02");
}

#[test]
fn lfs_content_is_there_or_the_run_ends_unless_the_workflow_leaves_it_out() {
    let rig = rig();
    let oid = "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824";
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 5\n");
    let steps = "steps: [{run: 'cat data/a.bin fixture; git diff --exit-code'}]";
    rig.repo.write("data/.gitattributes", "*.bin filter=lfs -text").write("data/a.bin", &pointer);
    rig.repo
        .write("fixture", &pointer)
        .workflow("ci", &format!("checkout: {{lfs: false}}\n{steps}"));
    rig.repo.commit();
    rig.run(&["--rev=HEAD"]).exits(0).says(&pointer.repeat(2));
    rig.repo.workflow("ci", steps).commit();
    rig.run(&["--rev=HEAD"]).exits(2).says("lacks the LFS object of data/a.bin");
    let object = format!(".git/lfs/objects/2c/f2/{oid}");
    rig.repo.write(&object, "hullo");
    rig.run(&["--rev=HEAD"]).exits(2).says("the LFS object of data/a.bin is damaged");
    rig.repo.write(&object, "hello");
    rig.run(&["--rev=HEAD"]).exits(0).says(&format!("hello{pointer}"));

    // As where there is no git-lfs.
    let script = "touch -d 2001-01-01 data/a.bin; git diff --exit-code; printf hullo >data/a.bin; git status -s";
    rig.repo
        .workflow("ci", &format!("env: {{GIT_CONFIG_NOSYSTEM: 1}}\nsteps: [{{run: '{script}'}}]"))
        .commit();
    rig.run(&["--rev=HEAD"]).exits(0).says("\n M data/a.bin\n");
}

#[test]
fn only_listed_submodules_are_fetched() {
    let rig = rig();
    for name in ["lib", "private"] {
        Repo::new(&rig.path(""), name).write("file", &format!("of {name}\n")).commit();
        rig.repo.git(&[
            "submodule",
            "--quiet",
            "add",
            &format!("../{name}"),
            &format!("vendor/{name}"),
        ]);
    }
    rig.repo.workflow("ci", "steps: [{run: cat vendor/*/file}]").commit();
    rig.set_config("[[repo]]\nurl = 'acme/app'\nsubmodules = ['acme/lib']");
    let run = rig.run(&[]).exits(2).says("code: the submodule vendor/private cannot be fetched");
    assert!(!run.says("acme/private in this repository's `submodules`").stdout.contains("of lib"));

    rig.repo.git(&["config", "--file=.gitmodules", "submodule.vendor/private.update", "none"]);
    let clean = "git diff-index --exit-code HEAD; git -C vendor/lib diff-index --exit-code HEAD";
    rig.repo.workflow("ci", &format!("steps: [{{run: cat vendor/*/file; {clean}}}]")).commit();
    assert!(!rig.run(&[]).exits(0).says("of lib").stdout.contains("of private"));

    rig.set_config("");
    rig.repo
        .workflow("ci", "checkout: {submodules: false}\nsteps: [{run: rmdir vendor/*}]")
        .commit();
    rig.run(&[]).exits(0);
}

#[test]
fn a_broken_gitmodules_is_the_codes_fault() {
    let rig = rig();
    rig.repo.workflow("ci", PASSES).write(".gitmodules", "[submodule\n").commit();
    rig.run(&[]).exits(2).says("code: .gitmodules is not valid");
}

#[test]
fn a_file_that_git_cannot_write_is_the_codes_fault_and_never_left_out() {
    let too_long = "n".repeat(300);
    for path in [format!("folder/{too_long}"), too_long] {
        let rig = rig();
        rig.repo.workflow("ci", PASSES).write("file", "").commit();
        let entry = format!("100644,{},{path}", rig.repo.git(&["rev-parse", "HEAD:file"]));
        rig.repo.git(&["update-index", "--add", "--cacheinfo", &entry]);
        rig.repo.git(&["commit", "--quiet", "--message=long"]);
        rig.run(&["--rev=HEAD"]).exits(2).says("code: git cannot check this commit out");
    }
}

#[test]
fn a_remote_helper_works_and_a_token_in_the_url_shows_nowhere() {
    let rig = rig();
    rig.repo.workflow("ci", PASSES).commit();
    let helper = rig.path("git-remote-demo");
    let script = format!(
        "#!/bin/sh\ncase $2 in *gone*) echo \"no such place: $2\" >&2; exit 1;; esac\n\
         read _; printf 'connect\\n\\n'; read _; echo; exec git upload-pack {}\n",
        rig.repo.path.display()
    );
    // Written by another process, since a file that this one has open cannot be run.
    finish(
        std::process::Command::new("sh")
            .args(["-c", "printf %s \"$1\" >\"$0\""])
            .arg(&helper)
            .arg(script),
    )
    .exits(0);
    std::fs::set_permissions(helper, std::fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", rig.path("").display(), std::env::var("PATH").unwrap());
    let run = |url| {
        let mut command = nodewell();
        command.args(["run", url, "--executor", "shell", "--state-dir"]).arg(rig.path("state"));
        let finished = finish(command.env("PATH", &path));
        assert!(!format!("{finished:?}").contains("made-up-token"), "{finished:?}");
        finished
    };
    run("demo://bot:made-up-token@host/team/tool").exits(0).says("ci of team/tool");
    run("demo://bot:made-up-token@host/team/gone")
        .exits(3)
        .says("no such place: demo://host/team/gone");
    finish(std::process::Command::new("grep").args(["-r", "made-up-token"]).arg(rig.path("state")))
        .exits(1);
}

#[test]
fn logs_and_artifacts_are_bounded() {
    let rig = rig();
    rig.repo
        .workflow(
            "ci",
            "artifacts: [big]\nsteps: [{run: 'seq 100000 | tee big; echo the e''''nd'}]",
        )
        .commit();
    let run = rig.run(&["--log-max", "1KiB", "--artifact-max", "100KiB"]).exits(1);
    assert!(run.stdout.len() < 2048);
    run.says("the log reached its limit")
        .says("100000\nthe end\n")
        .says("the artifacts are larger than the limit");
}
