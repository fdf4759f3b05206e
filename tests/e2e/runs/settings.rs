//! Flags, variables and the config file.

use std::path::Path;

use nix::sys::signal::Signal;
use nodewell_tests::runs::Repo;
use nodewell_tests::{finish, nodewell};

use super::{PASSES, rig};

#[test]
fn with_no_kubeconfig_the_start_fails_and_no_other_executor_is_chosen() {
    let rig = rig();
    rig.repo.workflow("ci", PASSES).commit();
    for mut command in [rig.serve_command(&[]), rig.run_command(&[])] {
        let refusal = finish(command.env_remove("NODEWELL_EXECUTOR")).exits(3);
        assert_eq!(
            refusal.says("--kubeconfig").says("--executor docker").says("--executor shell").stdout,
            ""
        );
    }
}

#[test]
fn a_broken_kubeconfig_is_named_and_never_quoted() {
    let rig = rig();
    let file = rig.path("kubeconfig");
    std::fs::write(&file, "users:\n- user: {token: made-up-token\n  name: [").unwrap();
    let refusal =
        finish(rig.run_command(&["--executor", "kubernetes"]).env("KUBECONFIG", &file)).exits(3);
    assert!(!refusal.says(file.to_str().unwrap()).stderr.contains("made-up-token"));
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let rig = rig();
    for name in ["file", "variable", "flag"] {
        rig.repo.workflow(name, &format!("runners: [{name}]\n{PASSES}"));
    }
    rig.repo.commit();
    rig.set_config("\u{feff}name = 'file'\r\njobs = 2\r\n");
    rig.run(&[]).exits(0).says("==> file of");
    finish(rig.run_command(&[]).env("NODEWELL_NAME", "variable")).exits(0).says("==> variable of");
    finish(rig.run_command(&["--name", "flag"]).env("NODEWELL_NAME", "variable"))
        .exits(0)
        .says("==> flag of");
}

#[test]
fn a_wrong_config_file_gets_its_line_and_the_nearest_key() {
    let rig = rig();
    let check = |path: &Path| finish(nodewell().args(["config", "check"]).arg(path));
    check(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../packaging/nodewell.example.toml"))
        .exits(0);
    for (config, message) in [
        (
            "\nstart_timout = '1m'",
            "line 2: unknown key `start_timout`; did you mean `start_timeout`?",
        ),
        ("executor = 'podman'", "is not one of kubernetes, docker, shell"),
        ("\njobs\u{a0}= 2", "this line has a no-break space"),
        ("poll = 15", "line 1: \"15\" is not a time"),
        (
            "[pod]\nruntime_clas = 'x'",
            "line 2: unknown key `runtime_clas`; did you mean `runtime_class`?",
        ),
        ("[sizes.big]\nmemory = 4", "line 2: \"4\" is not a size"),
        ("[[repo]]\nurl = 'a/b/c'\n[[repo]]\nurl = 'z/b/c'", "two repositories are named b/c"),
    ] {
        rig.set_config(config);
        check(&rig.path("nodewell.toml")).exits(1).says(message);
    }
}

#[test]
fn sighup_adds_a_repository_and_a_bad_file_changes_nothing() {
    let rig = rig();
    let other = Repo::new(&rig.path(""), "other");
    other.workflow("ci", PASSES).commit();
    let mut server = rig.serve(&[]);
    rig.set_config("[[repo]]\nurl = 'acme/other'\nname = 'named'");
    server.daemon.signal(Signal::SIGHUP);
    assert_eq!(server.ends_as(&server.run_id("ci", ""), "success")["repo"], "named");
    rig.set_config("jobs = 0");
    server.daemon.signal(Signal::SIGHUP);
    server.daemon.wait_for_line("the old settings stay in force");
    server.ends_as(&server.run_id("ci", &other.commit()), "success");
}

#[test]
fn steps_get_the_operators_proxy_and_never_the_aggregators_own() {
    let rig = rig();
    rig.repo.workflow("ci", "steps: [{run: 'echo [$HTTPS_PROXY] [$no_proxy]'}]").commit();
    let run = || finish(rig.run_command(&[]).env("HTTPS_PROXY", "http://a:b@127.0.0.1:1"));
    run().exits(0).says("\n[] []\n");
    rig.set_config("[run_proxy]\nurl = 'http://127.0.0.1:3128'");
    run().exits(0).says("\n[http://127.0.0.1:3128] [localhost,127.0.0.1,::1]\n");
}

#[test]
fn a_run_for_another_architecture_does_not_start_on_this_host() {
    let rig = rig();
    let needs = |arch: &str| format!("needs: {{arch: {arch}}}\n{PASSES}");
    rig.repo.workflow("ci", &needs(std::env::consts::ARCH)).commit();
    rig.run(&[]).exits(0);
    rig.repo.workflow("ci", &needs("s390x")).commit();
    rig.run(&[]).exits(2).says("it needs the architecture s390x");
}

#[test]
fn the_recipes_for_image_builds_are_valid() {
    let rig = rig();
    rig.repo.workflow("buildah", include_str!("../../../packaging/image-builds/buildah.yml"));
    rig.repo.workflow("buildkit", include_str!("../../../packaging/image-builds/buildkit.yml"));
    finish(nodewell().arg("lint").current_dir(&rig.repo.path)).exits(0);
}
