//! Secrets for a team's own pulls.

use nodewell_tests::Server;
use nodewell_tests::forges::{Brand, READER, WRITER};

use super::commands::PULLS;
use super::{Hosted, on_both};

/// Prints the length of the value, which masking leaves alone.
const MEASURES: &str = "{on: pull, steps: [{secrets: [KEY], run: 'echo length=${#KEY}'}]}";
const FOR_PULLS: &str = "repo = '*'\npulls = true";

fn serve(hosted: &Hosted, grant: &str) -> Server {
    hosted.rig.repo.accept_pushes().git(&["switch", "--quiet", "main"]);
    let secrets = hosted.rig.grant(&[("KEY", "hunter22")], grant);
    hosted.rig.serve(&[PULLS[0], PULLS[1], &secrets])
}

fn open_from_fork(hosted: &Hosted) -> String {
    let (pull, head) = hosted.open_pull(WRITER);
    hosted.forge.world().pull(pull).fork = Some(WRITER);
    head
}

#[test]
fn only_a_writers_pull_from_a_branch_of_the_repository_gets_a_secret() {
    on_both(|brand| {
        let hosted = Hosted::new(brand, MEASURES);
        let (own, forked) = (hosted.open_pull(WRITER).1, open_from_fork(&hosted));
        let (strangers, head) = hosted.open_pull(READER);
        hosted.forge.world().pull(strangers).fork = None;
        let server = serve(&hosted, FOR_PULLS);
        server.wait_for_output(&server.pull_run_id("ci", &own), "length=8");
        server.wait_for_output(&server.pull_run_id("ci", &forked), "length=0");
        let approved = server.pull_run_id("ci", &head);
        hosted.say(strangers, WRITER, &format!("/nodewell approve {head}"));
        server.wait_for_output(&approved, "length=0");
        server.cli(&["secret", "list"]).exits(0).says("with the team's own pulls");
    });
}

#[test]
fn the_grant_must_name_pulls_and_their_base() {
    for grant in
        ["repo = '*'\nrefs = ['*']", "repo = '*'\nrefs = ['refs/heads/next']\npulls = true"]
    {
        let hosted = Hosted::new(Brand::GitHub, MEASURES);
        let (_, head) = hosted.open_pull(WRITER);
        let server = serve(&hosted, grant);
        server.wait_for_output(&server.pull_run_id("ci", &head), "length=0");
    }
}

#[test]
fn a_batch_gets_a_secret_only_if_every_pull_in_it_would() {
    let hosted = Hosted::new(Brand::GitHub, MEASURES);
    let heads = [hosted.open_pull(WRITER).1, open_from_fork(&hosted), hosted.open_pull(WRITER).1];
    let server = serve(&hosted, FOR_PULLS);
    heads.iter().for_each(|head| drop(server.ends_as(&server.pull_run_id("ci", head), "success")));
    for (pulls, line) in [(&["2", "1"][..], "length=0"), (&["3"], "length=8")] {
        server.cli(&[&["queue", "add", "acme/app"], pulls].concat()).exits(0);
        pulls.iter().for_each(|pull| drop(server.entry_ends_as(pull, "landed")));
        server.wait_for_output(server.runs_of_event("batch")[0]["id"].as_str().unwrap(), line);
    }
    assert_eq!(server.runs_of_event("batch").len(), 2);
}
