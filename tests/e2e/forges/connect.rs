//! `nodewell connect` on GitHub and GitLab. The Gitea lab has it on a real forge.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use nodewell_tests::forges::{ADMIN_TOKEN, Brand, StandIn, TOKEN};
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Daemon, Finished, Server, finish, nodewell, on_terminal};

use super::on_both;

struct Site {
    rig: Rig<ShellBackend>,
    forge: StandIn,
}

impl Site {
    /// A Rust repository that the account is not in. The config file has only what its URL cannot say.
    fn new(brand: Brand) -> Self {
        let site = Self { rig: Rig::new(ShellBackend), forge: StandIn::start(brand) };
        site.rig.repo.accept_pushes().write("Cargo.toml", "").commit();
        site.forge.world().lacks_access = true;
        fs::write(site.rig.path("admin"), ADMIN_TOKEN).unwrap();
        let (url, kind, api_url) = (&site.rig.repo.path, site.forge.kind(), &site.forge.api_url);
        let config = format!(
            "# Ours.\nexecutor = 'shell'\ntrust_pulls = true\nlisten = '127.0.0.1:0'\nno_agent = true\n\n[[repo]]\nurl = {url:?}\n\
             forge = '{kind}'\napi_url = '{api_url}'\nproject = 'acme/app'\ntoken_file = 'token'\n"
        );
        fs::write(site.rig.path("nodewell.toml"), config).unwrap();
        site
    }

    fn command(&self) -> std::process::Command {
        let mut command = nodewell();
        command.current_dir(self.rig.path("")).arg("connect").arg(&self.rig.repo.path);
        command.args(["--admin-token-file=admin", "--state-dir=state", "--config=nodewell.toml"]);
        command
    }

    fn connect(&self, args: &[&str]) -> Finished {
        finish(self.command().args(args))
    }

    fn has_changed_nothing(&self) -> bool {
        let is_untouched =
            !fs::read_to_string(self.rig.path("nodewell.toml")).unwrap().contains("secret");
        is_untouched && self.forge.world().requests.iter().all(|(method, ..)| method == "GET")
    }
}

#[test]
fn a_token_that_no_api_makes_is_a_step_and_the_next_run_reaches_the_running_aggregator() {
    on_both(|brand| {
        let site = Site::new(brand);
        site.connect(&["--yes"])
            .exits(1)
            .says("make an account for the aggregator")
            .says("save it as token");
        fs::write(site.rig.path("token"), TOKEN).unwrap();
        let mut serve = Server::command(&site.rig.path("state"));
        let server = Server::start(serve.arg("--config").arg(site.rig.path("nodewell.toml")));

        let args = ["--yes", "--public-url", &server.url];
        let done = site.connect(&args).exits(0).says(".nodewell/workflows/test.yml, for Rust");
        done.says("Proven: a push and a status")
            .says("Proven: a webhook's delivery")
            .says("Pull 1 adds");
        assert!(server.json("/api/v1/repos")["repos"][0]["last_webhook_at"].is_string());
        let starter = site.rig.repo.git(&["show", "nodewell-starter:.nodewell/workflows/test.yml"]);
        assert!(starter.contains("cargo test"), "{starter}");
        assert_eq!(site.rig.repo.git(&["for-each-ref", "refs/nodewell"]), "");
        assert!(fs::read_to_string(site.rig.path("nodewell.toml")).unwrap().contains("# Ours.\n"));

        site.connect(&args)
            .exits(0)
            .says("There is nothing to change")
            .says("Proven: a webhook's delivery");
        let secret = fs::read_dir(site.rig.path("")).unwrap().map(|it| it.unwrap().path());
        let secret = secret
            .into_iter()
            .find(|it| it.extension().is_some_and(|it| it == "webhook-secret"))
            .unwrap();
        assert_eq!(secret.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        fs::remove_file(secret).unwrap();
        site.connect(&args).exits(0).says("the new secret").says("Proven: a webhook's delivery");
        let world = site.forge.world();
        assert_eq!((world.webhooks.len(), world.protections.len(), world.pulls.len()), (1, 1, 1));
    });
}

#[test]
fn nothing_changes_until_a_person_agrees() {
    let site = Site::new(Brand::GitLab);
    site.forge.world().is_premium = true;
    site.connect(&[]).exits(1).says("make the project access token").says("pass --yes");
    assert!(site.has_changed_nothing());
    for (answer, changes) in [("\n", false), ("y\n", true)] {
        let (reader, mut typed) = std::io::pipe().unwrap();
        let mut asking = Daemon::start(on_terminal(&site.command()).stdin(reader));
        nodewell_tests::wait_until("the question", || asking.output().contains("Go on?"));
        typed.write_all(answer.as_bytes()).unwrap();
        assert_eq!(asking.wait_for_exit().code(), Some(1));
        assert_eq!(site.has_changed_nothing(), !changes);
        assert_eq!(asking.output().contains("The token expires on"), changes);
    }
    assert_eq!(fs::read_to_string(site.rig.path("token")).unwrap().trim(), TOKEN);
}

#[test]
fn a_token_that_is_no_administrators_and_settings_that_serve_would_refuse_change_nothing() {
    let site = Site::new(Brand::GitHub);
    site.forge.world().lacks_access = false;
    fs::write(site.rig.path("admin"), TOKEN).unwrap();
    site.connect(&["--yes"]).exits(3).says("must belong to an administrator");
    let config = fs::read_to_string(site.rig.path("nodewell.toml")).unwrap();
    fs::write(site.rig.path("nodewell.toml"), config.replace("trust_pulls = true", "")).unwrap();
    site.connect(&["--yes"])
        .exits(3)
        .says("nodewell.toml: with the shell executor, `pulls` needs `trust_pulls`");
    assert!(site.has_changed_nothing());
}
