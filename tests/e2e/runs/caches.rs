//! Whose cache a run gets, what a bad one does, and the limits.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nodewell_tests::runs::cache_suite::TRAIL;
use nodewell_tests::runs::secret_suite::EVERYWHERE;
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Finished, finish, nodewell};

use super::{gated_step, open_gate, rig};

/// A cache of 100 kB that does not compress.
const RANDOM: &str = "cache: [out]\nsteps:\n- run: head -c 100000 /dev/urandom >out\n";

fn cache_files(rig: &Rig<ShellBackend>) -> Vec<PathBuf> {
    rig.path("state/caches").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn cache_command(rig: &Rig<ShellBackend>, args: &[&str]) -> Finished {
    finish(nodewell().arg("cache").args(args).arg("--state-dir").arg(rig.path("state"))).exits(0)
}

fn cached_workflows(rig: &Rig<ShellBackend>) -> String {
    let list = cache_command(rig, &["list", "--format=json"]).stdout;
    let list: serde_json::Value = serde_json::from_str(&list).unwrap();
    list["caches"].as_array().unwrap().iter().map(|it| it["workflow"].as_str().unwrap()).collect()
}

#[test]
fn a_branch_a_pull_and_a_failed_run_leave_the_default_branchs_cache_alone() {
    let rig = Rig::with_workflow(ShellBackend, &format!("{TRAIL}  - run: test ! -e broken"));
    rig.repo.git(&["branch", "topic"]);
    rig.repo.pull("1", &[("change", "")]);
    rig.run(&[]).exits(0).says("found:\n");
    rig.run(&["--rev=topic"]).exits(0).says("warm from refs/heads/main").says("found:main\n");
    rig.run(&["--pull=1"]).exits(0).says("found:main\n");
    rig.run(&["--pull=1", "--cold-pulls"]).exits(0).says("found:\n");
    rig.repo.write("broken", "").commit();
    rig.run(&[]).exits(1).says("found:main\n");
    rig.run(&[]).exits(1).says("found:main\n");
    rig.run(&["--rev=topic"]).exits(0).says("found:main topic\n");
}

#[test]
fn a_run_with_secrets_and_one_without_share_nothing() {
    let rig = Rig::with_workflow(ShellBackend, &format!("secrets: [KEY]{TRAIL}"));
    let secrets = rig.grant(&[("KEY", "hunter22")], "repo = '*'");
    rig.run(&[]).exits(0).says("found:\n");
    rig.run(&[&secrets]).exits(0).says("for runs with secrets").says("found:\n");
    rig.run(&[&secrets]).exits(0).says("found:main\n");
    rig.run(&[]).exits(0).says("found:main\n");
}

#[test]
fn a_run_reads_a_cache_only_if_it_holds_every_secret_that_its_run_held() {
    let rig = Rig::with_workflow(ShellBackend, &format!("secrets: [PROD, READ]{TRAIL}"));
    let both = [("PROD", "prod-value"), ("READ", "read-value")];
    rig.run(&[&rig.grant(&both, "repo = '*'")]).exits(0).says("cache: saved");
    let refused = "is not used: its run held a secret that this one does not";
    for (branch, secrets, expected) in [
        ("fewer", &both[1..], refused),
        ("staging", &[("PROD", "staging-value"), both[1]], refused),
        ("same", &both, "found:main\n"),
    ] {
        rig.repo.git(&["branch", branch]);
        let run =
            rig.run(&[&rig.grant(secrets, EVERYWHERE), "--rev", branch]).exits(0).says(expected);
        assert_eq!(run.stdout.contains("found:main"), branch == "same");
    }
}

#[test]
fn a_warm_cargo_build_rebuilds_what_changed_and_no_more() {
    let tools = Path::new(env!("CARGO")).parent().unwrap().display();
    let yaml = format!(
        "cache: [target]\nsteps:\n- run: |\n    \
         if test -e patch; then cp patch lib/lib.rs; fi\n    \
         PATH='{tools}':$PATH CARGO_HOME=$PWD/home cargo run --offline --verbose"
    );
    let package = |name| format!("[package]\nname = '{name}'\nedition = '2021'\n");
    let word = |word| format!("pub const WORD: &str = \"{word}\";");
    let main = |end| format!("fn main() {{ println!(\"says {{}}{end}\", lib::WORD) }}");
    let rig = rig();
    rig.repo
        .write("Cargo.toml", &(package("app") + "[workspace]\n[dependencies]\nlib.path = 'lib'"))
        .write("src/main.rs", &main("."))
        .write("lib/Cargo.toml", &(package("lib") + "[lib]\npath = 'lib.rs'"))
        .write("lib/lib.rs", &word("one"))
        .workflow("ci", &yaml)
        .commit();
    rig.run(&[]).exits(0).says("Compiling lib").says("says one.");
    rig.repo.write("src/main.rs", &main("!")).commit();
    rig.run(&[]).exits(0).says("Fresh lib").says("Compiling app").says("says one!");

    // What a step builds from a source that it has changed is not that of the commit.
    rig.repo.write("patch", &word("two")).commit();
    rig.run(&[]).exits(0).says("says two!");
    rig.repo.git(&["rm", "--quiet", "patch"]);
    rig.repo.commit();
    rig.run(&[]).exits(0).says("Compiling lib").says("says one!");
}

#[test]
fn a_source_that_a_step_changed_and_removed_is_new_even_to_bash() {
    let build = "echo patched >source; cp source out; rm source";
    let script = format!("if test -e out; then test source -nt out; else {build}; fi");
    let rig = rig();
    rig.repo.write("source", "committed");
    rig.repo.workflow("ci", &format!("cache: [out]\nsteps: [{{run: '{script}'}}]")).commit();
    std::os::unix::fs::symlink("/bin/bash", rig.path("sh")).unwrap();
    let path = format!("{}:{}", rig.path("").display(), std::env::var("PATH").unwrap());
    for expected in ["cache: saved", "cache: warm"] {
        finish(rig.run_command(&[]).env("PATH", &path)).exits(0).says(expected);
    }
}

#[test]
fn a_damaged_or_deleted_cache_means_a_cold_run() {
    let rig = Rig::with_workflow(ShellBackend, TRAIL);
    rig.run(&[]).exits(0);
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes[20] ^= 1, |bytes| bytes.truncate(bytes.len() / 2), Vec::clear];
    for damage in damages {
        let file = cache_files(&rig).remove(0);
        let mut bytes = fs::read(&file).unwrap();
        damage(&mut bytes);
        fs::write(&file, &bytes).unwrap();
        fs::write(file.with_extension("partial"), &bytes).unwrap();
        rig.run(&[]).exits(0).says("it is damaged").says("cache: cold").says("found:\n");
        assert_eq!(cache_files(&rig), [file]);
    }
    fs::remove_dir_all(rig.path("state/caches")).unwrap();
    rig.run(&[]).exits(0).says("cache: cold").says("cache: saved");
    rig.repo.workflow("ci", &format!("{TRAIL}  - run: rm -r out")).commit();
    rig.run(&[]).exits(0).says("cache: warm").says("none of its paths exists");
    rig.run(&[]).exits(0).says("cache: cold");
}

#[test]
fn half_a_cache_is_never_built_on() {
    let rig = Rig::with_workflow(ShellBackend, TRAIL);
    rig.run(&[]).exits(0);
    let tar = rig.path("tar");
    let fails_at_the_end = "#!/bin/sh\nPATH=${PATH#*:} tar \"$@\" && test \"$1\" != -xpof";
    fs::write(&tar, fails_at_the_end).unwrap();
    fs::set_permissions(&tar, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", rig.path("").display(), std::env::var("PATH").unwrap());
    let run = finish(rig.run_command(&[]).env("PATH", path)).exits(0);
    run.says("cache: cold, in a new sandbox").says("found:\n");
}

#[test]
fn no_link_is_followed_on_this_host() {
    let rig = rig();
    let outside = rig.path("outside");
    fs::create_dir_all(outside.join("cache")).unwrap();
    let yaml = "cache: [out/cache, /absolute]\nsteps: [{run: 'test -L out || { mkdir -p out/cache; touch out/cache/file; }'}]";
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0).says("/absolute is not cached").says("cache: saved");
    std::os::unix::fs::symlink(&outside, rig.repo.path.join("out")).unwrap();
    rig.repo.commit();
    rig.run(&[]).exits(0).says("cache: warm").says("none of its paths exists");
    assert_eq!(outside.join("cache").read_dir().unwrap().count(), 0);
}

#[test]
fn the_least_recently_used_gives_way_and_one_that_is_too_large_is_not_kept() {
    let rig = rig();
    rig.repo.workflow("a", RANDOM).workflow("b", RANDOM).workflow("c", RANDOM).commit();
    let run = |workflow, limit| rig.run(&["--workflow", workflow, limit]).exits(0);
    run("a", "--cache-archive-max=50kB").says("not saved: it is larger than --cache-archive-max");
    assert_eq!(cache_files(&rig), [""; 0].map(PathBuf::from));
    for workflow in ["a", "b", "a"] {
        run(workflow, "--cache-max=250kB").says("cache: saved");
    }
    run("c", "--cache-max=250kB").says(r#"evicted the cache of "b""#);
    assert_eq!(cached_workflows(&rig), "ac");

    cache_command(&rig, &["list"]).says("acme/app  a         main");
    cache_command(&rig, &["clear", "other/app"]).says("caches removed: 0");
    cache_command(&rig, &["clear", "acme/app", "--workflow=a", "--ref=main"]);
    assert_eq!(cached_workflows(&rig), "c");
}

#[test]
fn a_base_in_use_is_not_evicted_and_once_cleared_does_not_come_back() {
    let rig = rig();
    rig.repo.workflow("a", &format!("{RANDOM}- {}", gated_step(&rig, ""))).commit();
    open_gate(&rig);
    rig.run(&[]).exits(0).says("cache: saved");
    fs::remove_file(rig.path("gate")).unwrap();
    let server = rig.serve(&["--cache-max=150kB"]);
    let id = server.run_id("a", "");
    server.wait_for_output(&id, "started");
    assert_eq!(server.json("/api/v1/caches?limit=5&workflow=a")["caches"][0]["in_use"], true);
    assert!(server.text("/metrics").contains("\nnodewell_caches 1\n"));

    rig.repo.git(&["checkout", "--quiet", "--detach"]);
    rig.repo.git(&["rm", "--quiet", ".nodewell/workflows/a.yml"]);
    rig.repo.git(&["branch", "topic", &rig.repo.workflow("b", RANDOM).commit()]);
    let other = server.run_id("b", "");
    server.ends_as(&other, "success");
    assert!(server.log(&other).contains("not saved: caches that are in use take"));

    let token = fs::read_to_string(rig.path("state/keys/operator.token")).unwrap();
    let mistyped = server.http.delete(format!("{}/api/v1/caches?rpeo=x", server.url));
    assert_eq!(mistyped.bearer_auth(token.trim()).send().unwrap().status(), 400);
    server.cli(&["cache", "clear"]).exits(0).says("caches removed: 1");
    open_gate(&rig);
    server.ends_as(&id, "success");
    assert!(server.log(&id).contains("was cleared"));
    assert_eq!(cached_workflows(&rig), "");
}
