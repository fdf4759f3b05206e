//! Commands in comments, webhooks, and the queue on a forge.

use nix::sys::signal::Signal;
use nodewell_tests::forges::{Brand, READER, Trouble, WRITER};
use nodewell_tests::{Server, wait_for, wait_until};
use serde_json::Value;

use super::{Hosted, on_both};

pub const PULLS: [&str; 2] = ["--pulls", "--trust-pulls"];
pub const ON_PULLS: &str = "{on: {pull: {}}, steps: [{run: 'true'}]}";
pub const CI: &str = "nodewell/pull/ci";

impl Hosted {
    /// Commits a new file on top of `parent`, as the head of a pull.
    fn commit_to(&self, pull: usize, parent: &str) -> String {
        let repo = &self.rig.repo;
        repo.git(&["switch", "--quiet", "--detach", parent]);
        let head = repo.write(&format!("file-{}", fastrand::u64(..)), "").commit();
        repo.git(&["update-ref", &self.forge.head_ref(pull), &head]);
        head
    }

    pub fn open_pull(&self, author: &'static str) -> (usize, String) {
        let number = self.forge.world().pulls.len() + 1;
        let head = self.commit_to(number, &self.base);
        (self.forge.world().open(author, &head), head)
    }

    pub fn say(&self, pull: usize, who: &'static str, text: &str) {
        self.forge.world().comment(pull, who, text);
    }

    /// Returns once all earlier comments on the pull have been dealt with.
    pub fn catch_up(&self, pull: usize) {
        let helps =
            || self.forge.world().answers(pull).join("").matches("The commands are").count();
        let before = helps();
        self.say(pull, WRITER, "/nodewell help");
        wait_until("the answer to help", || helps() > before);
    }

    fn tip(&self) -> String {
        self.rig.repo.git(&["rev-parse", "main"])
    }
}

fn entries(server: &Server) -> Vec<Value> {
    serde_json::from_value(server.json("/api/v1/queue")["entries"].take()).unwrap()
}

#[test]
fn a_strangers_pull_runs_only_at_the_commit_that_a_writer_names() {
    on_both(|brand| {
        let hosted = Hosted::new(brand, ON_PULLS);
        let (pull, head) = hosted.open_pull(READER);
        let server = hosted.rig.serve(&PULLS);
        hosted.forge.wait_for_status(&head, CI, "/nodewell approve");
        hosted.say(pull, READER, &format!("/nodewell approve {head}"));
        hosted.say(pull, READER, &format!("/nodewell queue {head}"));
        hosted.say(pull, WRITER, &format!("/nodewell approve {}", &head[..12]));
        hosted.forge.wait_for_answer(pull, "needs its commit's full id");
        let mut answers = hosted.forge.world().answers(pull);
        answers.retain(|it| !it.contains("The statuses of"));
        assert!(answers.len() == 2 && answers[0].contains("@reader Only someone with write"));

        let newer = hosted.commit_to(pull, &head);
        hosted.forge.world().pull(pull).head = newer.clone();
        hosted.say(pull, WRITER, &format!("/nodewell approve {head}"));
        hosted.forge.wait_for_answer(pull, "is not the pull's head");
        // Our own answers spell the right command out.
        hosted.catch_up(pull);
        assert!(
            server.runs().iter().all(|run| run["attempts"] == 0) && entries(&server).is_empty()
        );

        hosted.say(pull, WRITER, &format!("Thanks!\r\n/nodewell approve {newer}"));
        hosted.forge.wait_for_status(&newer, CI, "Passed");
    });
}

#[test]
fn a_comment_queues_a_pull_which_lands_after_its_review_and_is_closed() {
    on_both(|brand| {
        let hosted = Hosted::new(brand, ON_PULLS);
        hosted.forge.world().required_approvals = 1;
        let (pull, head) = hosted.open_pull(WRITER);
        let server = hosted.rig.serve(&PULLS);
        hosted.catch_up(pull);
        hosted.say(pull, WRITER, "/nodewell queue");
        wait_until("the queue to wait for the review", || {
            entries(&server).first().is_some_and(|it| it["reason"].to_string().contains("required"))
        });
        hosted.forge.world().trouble = Some(Trouble::LostAnswer);
        hosted.say(pull, WRITER, "/nodewell remove");
        hosted.forge.wait_for_answer(pull, "removed by writer");
        hosted.catch_up(pull);
        let answers = hosted.forge.world().answers(pull);
        assert_eq!(answers.len(), 3, "one whose answer was lost is not sent again: {answers:?}");
        assert_eq!(hosted.forge.world().count_answered(504), 1);
        assert_eq!(hosted.tip(), hosted.base);

        hosted.forge.world().pull(pull).approvers = vec![WRITER];
        hosted.say(pull, WRITER, &format!("/nodewell queue {}", &head[..7]));
        let answer = hosted.forge.wait_for_answer(pull, "Landed as");
        assert!(answer.contains(&hosted.tip()) && hosted.forge.world().pull(pull).is_closed);
        let queue = hosted.forge.world().history(&head, "nodewell/queue");
        assert_eq!(queue.last().unwrap().state, "success");
    });
}

#[test]
fn a_commit_pushed_after_the_comment_is_not_queued_and_no_command_is_obeyed_twice() {
    let hosted = Hosted::new(Brand::GitHub, ON_PULLS);
    let (pull, head) = hosted.open_pull(WRITER);
    hosted.say(pull, WRITER, &format!("/nodewell queue {head}"));
    hosted.forge.world().notes[0].created_at = jiff::Timestamp::UNIX_EPOCH;
    let mut server = hosted.rig.serve(&PULLS);
    hosted.catch_up(pull);
    server.daemon.stop(Signal::SIGTERM);

    hosted.say(pull, WRITER, "/nodewell queue");
    let newer = hosted.commit_to(pull, &head);
    hosted.forge.world().pull(pull).head = newer.clone();
    let server = hosted.rig.serve(&PULLS);
    let answer = hosted.forge.wait_for_answer(pull, "may be newer than the comment");
    assert!(answer.contains(&format!("/nodewell queue {newer}")));
    assert_eq!((entries(&server).len(), hosted.forge.world().answers(pull).len()), (0, 2));
}

#[test]
fn a_comment_retries_what_did_not_pass() {
    let hosted = Hosted::new(Brand::GitLab, ON_PULLS);
    let mended = hosted.rig.path("mended");
    let flaky = format!("{{on: {{pull: {{}}}}, steps: [{{run: 'test -e {}'}}]}}", mended.display());
    hosted.rig.repo.workflow("flaky", &flaky).commit();
    let (pull, head) = hosted.open_pull(WRITER);
    let server = hosted.rig.serve(&PULLS);
    hosted.forge.wait_for_status(&head, "nodewell/pull/flaky", "Failed");
    hosted.forge.wait_for_status(&head, CI, "Passed");
    hosted.say(pull, WRITER, "/nodewell retry ci");
    hosted.forge.wait_for_answer(pull, "No such run");
    std::fs::write(mended, "").unwrap();
    hosted.say(pull, WRITER, "/nodewell retry");
    hosted.forge.wait_for_status(&head, "nodewell/pull/flaky", "Passed");
    let attempts = |name| server.run(&server.run_id(name, ""))["attempts"].take();
    assert_eq!([attempts("ci"), attempts("flaky")], [1, 2]);
}

#[test]
fn a_pull_that_returns_to_a_base_gets_that_bases_status_back() {
    let hosted = Hosted::new(Brand::GitHub, "{on: {pull: {}}, steps: [{run: 'test -e fix'}]}");
    let repo = &hosted.rig.repo;
    repo.git(&["switch", "--quiet", "--create", "fixed"]);
    repo.write("fix", "").commit();
    let (pull, head) = hosted.open_pull(WRITER);
    repo.git(&["switch", "--quiet", "main"]);
    let _server = hosted.rig.serve(&PULLS);
    for (base, status) in [("main", "Failed"), ("fixed", "Passed"), ("main", "Failed")] {
        hosted.forge.world().pull(pull).base = base.to_owned();
        hosted.forge.wait_for_status(&head, CI, status);
    }
}

#[test]
fn the_queue_waits_for_the_status_of_another_aggregator() {
    let hosted = Hosted::new(Brand::GitLab, ON_PULLS);
    hosted.rig.repo.workflow("far", "{on: {pull: {}}, runners: [west], steps: [{run: 'true'}]}");
    let base = hosted.rig.repo.commit();
    let (pull, head) = hosted.open_pull(WRITER);
    let serve = |name: &str, keys: &str| {
        let config = hosted.rig.path(&format!("{name}.toml"));
        std::fs::write(&config, hosted.config() + keys).unwrap();
        let mut command = Server::command(&hosted.rig.path(name));
        command.args(PULLS).args([
            "--no-agent",
            "--executor=shell",
            "--poll=200ms",
            "--name",
            name,
        ]);
        Server::start(command.arg("--config").arg(config))
    };
    let east = serve("east", "peers = ['west']\nqueue = true");
    hosted.say(pull, WRITER, &format!("/nodewell queue {head}"));
    let batch = wait_for("a batch", || east.runs().into_iter().find(|run| run["event"] == "batch"));
    let batch = batch["sha"].as_str().unwrap();
    hosted.forge.wait_for_status(batch, "nodewell/batch/ci", "Passed");
    hosted.catch_up(pull);
    assert_eq!(hosted.tip(), base);

    let west = serve("west", "peers = ['east']\nqueue = false");
    hosted.forge.wait_for_answer(pull, "Landed as");
    assert_eq!(hosted.tip(), batch);
    assert!(west.runs().iter().all(|run| run["workflow"] == "far"));
    assert!(east.runs().iter().all(|run| run["workflow"] == "ci"));
    assert_eq!(hosted.forge.world().answers(pull).len(), 2, "only one of them answers");
}

/// As GitHub sends it. Gives the status of the answer.
fn send_webhook(server: &Server, event: &str, secret: &str, body: &str) -> u16 {
    let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret.as_bytes());
    let tag = ring::hmac::sign(&key, body.as_bytes());
    let hex: String = tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let request = server.http.post(format!("{}/api/v1/webhooks/forge", server.url));
    let request = request.header("x-hub-signature-256", format!("sha256={hex}"));
    request.header("x-github-event", event).body(body.to_owned()).send().unwrap().status().as_u16()
}

#[test]
fn only_a_signed_webhook_prompts_a_fetch() {
    let hosted = Hosted::new(Brand::GitHub, super::PASSES);
    std::fs::write(hosted.rig.path("hook"), "between us\n").unwrap();
    hosted.rig.set_config(&(hosted.config() + "webhook_secret_file = 'hook'"));
    let server = hosted.rig.serve(&["--poll=1h"]);
    server.run_id("ci", &hosted.base);
    let next = hosted.rig.repo.commit();
    let send = |secret: &str, body: &str| send_webhook(&server, "push", secret, body);
    let push = r#"{"after": "not believed", "repository": {"full_name": "acme/app"}}"#;
    assert_eq!(send("a guess", push), 401);
    assert_eq!(send("between us", &push.replace("app", "other")), 401);
    assert_eq!(send("between us", &" ".repeat((1 << 20) + 1)), 413);
    assert_eq!(server.runs().len(), 1);
    assert_eq!(send("between us", push), 204);
    server.run_id("ci", &next);
}

#[test]
fn a_reviews_webhook_releases_a_queued_pull_before_the_next_poll() {
    let hosted = Hosted::new(Brand::GitHub, ON_PULLS);
    std::fs::write(hosted.rig.path("hook"), "between us\n").unwrap();
    hosted.rig.set_config(&(hosted.config() + "webhook_secret_file = 'hook'"));
    hosted.forge.world().required_approvals = 1;
    let (pull, _) = hosted.open_pull(WRITER);
    let server = hosted.rig.serve(&["--pulls", "--trust-pulls", "--poll=1h"]);
    server.cli(&["queue", "add", "acme/app", "1"]).exits(0);
    server.entry_says("1", "it lacks a required review");
    hosted.forge.world().pull(pull).approvers = vec![WRITER];
    assert_eq!(send_webhook(&server, "pull_request_review", "between us", "{}"), 204);
    server.entry_ends_as("1", "landed");
}
