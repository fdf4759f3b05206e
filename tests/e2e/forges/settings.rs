//! Mistakes in a `[[repo]]`'s forge keys.

use nodewell_tests::forges::Brand;
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{finish, nodewell};

use super::{Hosted, PASSES};

#[test]
fn config_check_names_a_wrong_key_and_each_file_that_serve_would_refuse() {
    let rig = Rig::new(ShellBackend);
    std::fs::write(rig.path("token"), "made-up").unwrap();
    for (keys, code, words) in [
        ("forge = 'gitea'\ntoken_file = 'token'", 0, "is valid"),
        ("forge = 'gitea'\ntoken_env = 'A'", 0, "is not checked"),
        ("forge = 'gitea'\ntoken_file = 'absent'", 1, "cannot read"),
        ("committer = 'CI'", 1, "`committer`: expected a name and an address"),
        ("signing_key_file = 'token'", 1, "needs `committer`"),
        ("committer = 'CI <ci@example.com>'\nsigning_key_file = 'token'", 1, "cannot sign with"),
        ("forge = 'bitbucket'", 1, "`forgejo`"),
        ("forge = 'gitea'", 1, "needs `token_file` or `token_env`"),
        ("token_file = 'a'\ntoken_env = 'A'", 1, "not both"),
        ("webhook_secret_file = 'a'", 1, "need `forge`"),
        ("forge = 'gitea'\ntoken_env = 'A'\napi_url = '127.0.0.1'", 1, "`api_url` must start"),
        ("forge = 'gitea'\ntoken_env = 'A'\nproject = 'app'", 1, "set `project`"),
        ("forge = 'gitea'\ntoken_env = 'A'\nresult_command = ['true']", 1, "no `forge`"),
        ("result_command = []", 1, "needs a program"),
    ] {
        rig.set_config(&format!("[[repo]]\nurl = 'http://127.0.0.1:1/acme/app'\n{keys}"));
        let mut check = nodewell();
        finish(check.args(["config", "check"]).arg(rig.path("nodewell.toml")))
            .exits(code)
            .says(words);
    }
    for key in ["tls_cert", "agent_policy", "agent_expect", "kubeconfig"] {
        rig.set_config(&format!("{key} = 'token'\n[[repo]]\nurl = 'http://127.0.0.1:1/acme/app'"));
        finish(nodewell().args(["config", "check"]).arg(rig.path("nodewell.toml")))
            .exits(1)
            .says("/token");
    }
}

#[test]
fn a_bad_token_or_public_url_stops_the_start_and_is_not_shown() {
    let Hosted { rig, .. } = &Hosted::new(Brand::GitHub, PASSES);
    let serve = |args| finish(&mut rig.serve_command(args)).exits(3);
    serve(&["--public-url", "https://ci.test/nodewell"]).says("with no path");
    for (content, words) in [("\n", "it is empty"), ("hunter22\nhunter23", "on one line")] {
        std::fs::write(rig.path("token"), content).unwrap();
        assert!(!serve(&[]).says("[[repo]] acme/app").says(words).stderr.contains("hunter"));
    }
    std::fs::remove_file(rig.path("token")).unwrap();
    serve(&[]).says("cannot read");
}
