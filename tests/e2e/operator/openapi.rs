//! Holds the API's description to its routes, their methods, who may call them, and their answers.

use std::collections::BTreeSet;

use nix::sys::signal::Signal::{SIGINT, SIGTERM};
use nodewell_tests::fleet::{Aggregator, Simulated};
use nodewell_tests::runs::Repo;
use nodewell_tests::{Server, wait_until};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::commands::with_drive;
use super::schema::mistakes;

fn description(server: &Server) -> Value {
    serde_saphyr::from_str(&server.text("/api/v1/openapi.yaml")).unwrap()
}

#[test]
fn the_description_has_exactly_the_methods_and_says_which_need_no_token() {
    let aggregator = Aggregator::start();
    let document = description(&aggregator);
    let described = document["paths"].as_object().unwrap();
    for (path, operations) in described {
        let url = format!("{}{}", aggregator.url, path.replace(['{', '}'], ""));
        let unknown = aggregator.http.request(Method::PATCH, &url);
        let refusal = unknown.bearer_auth(aggregator.token("operator")).send().unwrap();
        let allowed = refusal.headers()["allow"].to_str().unwrap().to_lowercase();
        let allowed: BTreeSet<_> = allowed.split(',').filter(|&method| method != "head").collect();
        let operations = operations.as_object().unwrap();
        assert_eq!(
            operations.keys().map(String::as_str).collect::<BTreeSet<_>>(),
            allowed,
            "{path}"
        );
        for (method, operation) in operations {
            let request = aggregator.http.request(method.to_uppercase().parse().unwrap(), &url);
            let answer = request.send().unwrap();
            let asks_for_token = answer.headers().contains_key("www-authenticate");
            assert_eq!(asks_for_token, operation["security"].is_null(), "{method} {path}");
        }
    }
}

/// Calls operations, and holds each body and answer to the description.
struct Caller<'a> {
    server: &'a Server,
    document: Value,
    called: BTreeSet<String>,
}

impl Caller<'_> {
    /// `argument` fills the path's first parameter. After a `?` in it comes the query.
    fn call(&mut self, id: &str, argument: &str, body: Value) -> Value {
        let (path, method, operation) =
            operations(&self.document).find(|it| it.2["operationId"] == id).unwrap();
        let (argument, query) = argument.split_once('?').unwrap_or((argument, ""));
        let path = path.replace("{name}", argument).replace("{id}", argument);
        let url = format!("{}{path}?{query}", self.server.url);
        let mut request = self.server.http.request(method.to_uppercase().parse().unwrap(), url);
        if !body.is_null() {
            let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
            assert_eq!(mistakes(&self.document, schema, &body), None, "the body of {id}");
            request = request.json(&body);
        }
        let response = request.bearer_auth(self.server.token("operator")).send().unwrap();
        let (status, answer) = (response.status(), response.json::<Value>().unwrap_or_default());
        assert!(operation["responses"].get(status.as_str()).is_some(), "{id}: {status} {answer}");
        if let Some(schema) = schema_of(operation) {
            assert_eq!(mistakes(&self.document, schema, &answer), None, "{id}");
        }
        self.called.insert(id.to_owned());
        answer
    }
}

fn operations(document: &Value) -> impl Iterator<Item = (&String, &String, &Value)> {
    document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods
            .as_object()
            .unwrap()
            .iter()
            .map(move |(method, operation)| (path, method, operation))
    })
}

fn schema_of(operation: &Value) -> Option<&Value> {
    operation["responses"]["200"]["content"]["application/json"].get("schema")
}

#[test]
fn every_json_answer_is_as_described() {
    let dir = TempDir::new().unwrap();
    let repo = Repo::new(dir.path(), "app");
    repo.workflow(
        "ci",
        "cache: [kept]\nsteps: [{run: 'mkdir -p kept; touch kept/a $NODEWELL_RUN_OUTPUTS/a'}]",
    );
    let sha = repo.workflow("slow", "on: {asked: {}, pull: {}}\nsteps: [{run: sleep 60}]").commit();
    let config = format!(
        "executor = 'shell'\ndisk_floor = '1MiB'\npulls = true\ntrust_pulls = true\ngroup = [{{name = 'all', nodes = ['*']}}]\n[[repo]]\nurl = {:?}",
        repo.path
    );
    // A state directory that has logs and no database is held.
    std::fs::create_dir_all(dir.path().join("state/logs")).unwrap();
    let mut aggregator = Aggregator::start_in(dir, "127.0.0.1:0", &config);
    let agent = Simulated::join(&aggregator, "n1");
    agent.feed(with_drive("worn", 95, 0));
    aggregator.wait_for_node("n1", "grade", "warn");
    let run = aggregator.run_id("ci", &sha);
    aggregator.ends_as(&run, "success");
    repo.git(&["switch", "--detach"]);
    repo.git(&["update-ref", "refs/pull/1/head", &repo.write("new", "").commit()]);
    repo.git(&["switch", "main"]);

    let mut api =
        Caller { server: &aggregator, document: description(&aggregator), called: BTreeSet::new() };
    api.call("createLoginLink", "", Value::Null);
    api.call("createToken", "", json!({ "expires_in": "1h" }));
    api.call("createSilence", "", json!({ "node": "n1", "duration": "1h", "reason": "x" }));
    api.call("acknowledge", "n1", json!({ "check": "disk.smart", "reason": "x" }));
    api.call("quarantineNode", "n1", json!({ "reason": "x", "duration": "1h" }));
    api.call("addToQueue", "", json!({ "repo": "acme/app", "pulls": [{ "pull": "1" }] }));
    wait_until("a series", || api.call("listSeries", "n1", Value::Null)["series"] != json!([]));
    let reads = operations(&api.document).filter(|it| it.1 == "get" && schema_of(it.2).is_some());
    let reads: Vec<_> =
        reads.map(|(path, _, it)| (path.clone(), it["operationId"].clone())).collect();
    let pipeline = aggregator.run(&run)["pipeline"].take();
    for (path, id) in reads {
        let argument = match path.split('/').nth(3) {
            Some("runs") => &run,
            Some("pipelines") => pipeline.as_str().unwrap(),
            _ => "n1",
        };
        api.call(id.as_str().unwrap(), argument, Value::Null);
    }
    api.call("drainNode", "n1", json!({ "reason": "x" }));
    api.call("undrainNode", "n1", Value::Null);
    api.call("resume", "", Value::Null);
    api.call("releaseNode", "n1", Value::Null);
    api.call("removeFromQueue", "?repo=acme/app&pull=1", Value::Null);
    api.call("clearCaches", "", Value::Null);
    let slow = api.call("startRun", "", json!({ "repo": "acme/app", "workflow": "slow" }));
    api.call("cancelRun", slow["id"].as_str().unwrap(), Value::Null);
    api.call("retryRun", &run, Value::Null);

    for (_, _, operation) in operations(&api.document).filter(|it| schema_of(it.2).is_some()) {
        let id = operation["operationId"].as_str().unwrap();
        assert!(api.called.contains(id), "this test does not call {id}");
    }
    // A second signal ends the runs that go on.
    aggregator.daemon.signal(SIGTERM);
    aggregator.stop(SIGINT);
}
