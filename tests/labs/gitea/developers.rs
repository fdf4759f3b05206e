//! People log in with Gitea, in Chromium, and get what Gitea gives them.

use std::fs::{self, File};

use nix::sys::signal::Signal;
use nodewell_tests::runs::Repo;
use nodewell_tests::{Server, finish, nodewell, wait_for};
use serde_json::{Value, json};

use crate::aggregator::{ON_THE_SHELL, serve, write_private};
use crate::browser::{Browser, ENTER};
use crate::connect::connect;
use crate::look::look_at;
use crate::project::{Account, PASSWORD, Project};

/// Another site than Gitea's, as in real life. The lab's network is its own, so the port is free.
const URL: &str = "http://localhost:7712";
const TEST: &str = "on: {pull: {}, push: {refs: [refs/heads/main]}, asked: {}}\nreports: {junit: [junit.xml]}\n\
    steps: [{name: pytest, run: 'seq 2000; ! cp failing.xml junit.xml'}]";
const REPORT: &str = include_str!("../../fixtures/junit/pytest.xml");

fn with_tests(repo: &Repo) {
    repo.workflow("test", TEST);
}

fn start(project: &Project) -> Server {
    let mut serve = nodewell();
    serve.args(["serve", "--no-agent", "--grpc-listen=127.0.0.1:0", "--config=nodewell.toml"]);
    Server::start(serve.args(["--state-dir", "state"]).current_dir(&project.dir))
}

/// From the aggregator's login page.
fn log_in(browser: &Browser, who: &Account) {
    browser.click("a.forge");
    browser.type_into("#user_name", &who.login);
    browser.type_into("#password", &format!("{PASSWORD}{ENTER}"));
    browser.click("#authorize-app");
}

fn token_of(browser: &Browser) -> String {
    browser.visit("/account");
    browser.press("Make a token");
    browser.sees("output", "nwp1-");
    browser.value("document.querySelector('output').textContent").as_str().unwrap().to_owned()
}

fn call(server: &Server, token: &str, method: &str, path: &str, body: &Value) -> (u16, String) {
    let request = server
        .http
        .request(method.to_uppercase().parse().unwrap(), format!("{}{path}", server.url));
    let response = request.bearer_auth(token).json(body).send().unwrap();
    (response.status().as_u16(), response.text().unwrap())
}

#[test]
fn a_developer_follows_a_red_status_and_retries_and_an_outsider_gets_nothing() {
    let [ours, theirs] = ["hushed", "elsewhere"].map(|name| Project::new(name, 0, with_tests));
    let settings =
        format!("{ON_THE_SHELL}\nlisten = '127.0.0.1:7712'\npublic_url = '{URL}'\npoll = '1s'");
    write_private(&ours, "nodewell.toml", &settings);
    let args = ["--yes", "--account", "developers-ci"];
    connect(&ours, &ours.root.token, &args).exits(0).says("register an OAuth application");
    write_private(&ours, "other.token", &theirs.bot.token);
    let config = fs::read_to_string(ours.dir.path().join("nodewell.toml")).unwrap();
    let other =
        format!("\n[[repo]]\nurl = '{}'\nforge = 'gitea'\ntoken_file = 'other.token'", theirs.url);
    write_private(&ours, "nodewell.toml", &(config + &other));
    let mut server = start(&ours);
    let pull = ours.open_pull(&ours.writer, "totals", ("failing.xml", REPORT));
    let status = ours.wait_for_status(&pull, "nodewell/pull/test", "failure", "");
    let (link, id) =
        (status["target_url"].as_str().unwrap(), server.pull_run_id("test", &pull.head));

    let browser = Browser::start(URL);
    browser.set_screen(390, "light");
    browser.open(link);
    look_at(&browser, "guest");
    browser.press("Retry");
    look_at(&browser, "login-forge");
    log_in(&browser, &ours.writer);
    browser.sees(".who", &ours.writer.login);
    for width in [390, 1360] {
        browser.set_screen(width, "light");
        assert!(browser.shows_at_once("#verdict", "assert 3 == 4"), "at {width}");
    }
    browser.sees(&format!("a[href$='/hushed/app/pulls/{}']", pull.id), "#");
    browser.press("Retry");
    browser.sees("#details", &format!("by {}", ours.writer.login));
    browser.sees("#attempts", "Attempt 2");
    server.ends_as(&id, "failure");
    browser.sees("#verdict", "1 test failed");
    browser.wait_until("scrollY === 0");
    look_at(&browser, "developer-run");
    browser.visit("/");
    browser.sees("#repos", "hushed/app");
    look_at(&browser, "developer-repos");
    let writers = token_of(&browser);
    look_at(&browser, "account");
    browser.take_errors();

    // The command line acts as that person, after a restart too, and when Gitea's token has expired.
    let cli = |args: &[&str]| {
        let typed = File::open(write_private(&ours, "typed", &writers)).unwrap();
        finish(nodewell().args(args).args(["--url", URL]).env("HOME", ours.dir.path()).stdin(typed))
    };
    cli(&["login", "--as-me"]).exits(0).says(&ours.writer.login);
    server.daemon.stop(Signal::SIGTERM);
    let grant = ours
        .dir
        .path()
        .join("state/logins/people")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let mut stored: Value = fs::read_to_string(&grant).unwrap().parse().unwrap();
    stored["grant"]["access_token"] = "expired".into();
    fs::write(&grant, stored.to_string()).unwrap();
    let server = start(&ours);
    cli(&["start", "hushed/app", "test"]).exits(0);
    cli(&["nodes"]).exits(3).says("opens only repositories");
    assert_eq!(
        server.run(server.runs_of_event("asked")[0]["id"].as_str().unwrap())["actions"][0]["by"],
        ours.writer.login
    );
    server.cli(&["queue", "add", "hushed/app", &pull.id]).exits(0);

    // One may read through a team. The other is in a team that has only the issues.
    let (reader, outsider) = (ours.add_account("teamed"), &theirs.writer);
    ours.join(ours.add_team("readers", json!({ "repo.code": "read" })), &reader);
    ours.join(ours.add_team("triage", json!({ "repo.issues": "write" })), outsider);
    let [readers, outsiders] = [&reader, outsider].map(|who| {
        let browser = Browser::start(URL);
        browser.visit("/");
        log_in(&browser, who);
        browser.sees(".who", &who.login);
        let token = token_of(&browser);
        browser.take_errors();
        token
    });
    let (log, retry) = (format!("/api/v1/runs/{id}/log"), format!("/api/v1/runs/{id}/retry"));
    assert_eq!(call(&server, &readers, "GET", &log, &json!({})).0, 200);
    let entry = json!({ "repo": "hushed/app", "pulls": [{ "pull": pull.id }] });
    assert_eq!(call(&server, &readers, "POST", &retry, &json!({})).0, 403);
    assert_eq!(call(&server, &readers, "POST", "/api/v1/queue", &entry).0, 403);
    assert!(
        call(&server, &outsiders, "GET", "/api/v1/runs", &json!({})).1.contains("elsewhere/app")
    );
    gets_nothing(&server, &outsiders, &server.run(&id));

    // What Gitea takes away is gone for a change at once.
    ours.call(&ours.root, "DELETE", &format!("/collaborators/{}", ours.writer.login), Value::Null);
    cli(&["retry", &id]).exits(3).says("there is no run");
    cli(&["logout"]).exits(0);
    assert_eq!(call(&server, &writers, "GET", "/api/v1/me", &json!({})).0, 401);

    let browser = Browser::start(URL);
    browser.visit("/");
    log_in(&browser, &ours.add_account("stranger"));
    browser.sees(".problem", "can read none of the repositories here");
    browser.visit("/login/forge/callback?code=a&state=b");
    browser.sees(".problem", "did not begin that login");
    browser.take_errors();
}

/// Asks every route of the API, and every page, about the run and its repository.
fn gets_nothing(server: &Server, token: &str, run: &Value) {
    let text = |key: &str| run[key].as_str().unwrap();
    let description: Value = serde_saphyr::from_str(&server.text("/api/v1/openapi.yaml")).unwrap();
    let paths = description["paths"].as_object().unwrap().iter();
    let described = paths.flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| (method.as_str(), path.as_str()))
    });
    let pages = "/ /runs /runs/{id} /runs/{id}/lines /runs/{id}/report /pipelines /pipelines/{id} /queue /repos \
                 /repos/hushed/app /badge.svg /account /parts /nodes/{name}";
    let (before, mut revealing) = (server.run(text("id"))["attempts"].take(), 0);
    for (method, route) in described.chain(pages.split_whitespace().map(|page| ("get", page))) {
        let id = text(if route.contains("pipelines") { "pipeline" } else { "id" });
        let path = route
            .replace("{id}", id)
            .replace("{name}", text("node"))
            .replace("{path}", "junit.xml");
        let body = match route {
            "/api/v1/queue" => json!({ "repo": "hushed/app", "pulls": [{ "pull": "1" }] }),
            _ => json!({ "repo": "hushed/app", "workflow": "test" }),
        };
        for query in ["", "?q=totals", "?repo=hushed/app&pull=1&section=1&path=junit.xml"] {
            // An answer may repeat what it was asked.
            let marks =
                ["hushed", "totals", "assert 3", "pytest", &text("head_sha")[..7], text("id")];
            let asked = format!("{path}{query}");
            let reveals =
                |answer: &str| marks.iter().any(|it| answer.contains(it) && !asked.contains(it));
            let (status, answer) = call(server, token, method, &asked, &body);
            assert!(!reveals(&answer), "{method} {asked}: {answer}");
            let is_its_own = method == "get" && !route.contains('{') && !route.contains("hushed");
            assert!(is_its_own || (400..500).contains(&status), "{method} {asked}: {status}");
            if method == "get" {
                revealing += usize::from(reveals(
                    &call(server, &server.token("read"), method, &asked, &body).1,
                ));
            }
        }
    }
    assert!(revealing > 30, "only {revealing} of these requests would show a leak");
    assert_eq!(server.run(text("id"))["attempts"], before);
}

#[test]
fn the_pull_that_landed_a_commit_hears_when_main_goes_red_and_when_it_recovers() {
    let project = Project::new("told", 0, |repo| {
        let main = "on: {push: {refs: [refs/heads/main]}}\nsteps: [{run: 'test ! -e broken || test -e mended'}]";
        repo.workflow("main", main).workflow("ci", crate::aggregator::PASSES);
    });
    let _server = serve(&project, ON_THE_SHELL, "");
    let hears = |pull: &str, words: &str| {
        wait_for(words, || project.get(&format!("/issues/{pull}/comments")).to_string().find(words))
    };
    let queued = project.open_pull(&project.writer, "queued", ("broken", ""));
    project.queue(&queued);
    hears(&queued.id, "`main` went red on `main`");

    let merged = project.open_pull(&project.writer, "by-hand", ("mended", ""));
    let path = format!("/pulls/{}", merged.id);
    project.wait_for_status(&merged, "nodewell/pull/ci", "success", "");
    wait_for("Gitea's own check", || (project.get(&path)["mergeable"] == true).then_some(()));
    project.call(&project.bot, "POST", &format!("{path}/merge"), json!({ "Do": "merge" }));
    hears(&merged.id, "`main` is green again on `main`");
}
