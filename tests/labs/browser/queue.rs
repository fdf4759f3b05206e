//! A pull's way through the queue, and a developer's signed link.

use std::fs;

use ring::hmac;

use crate::browser::{Browser, ENTER};
use crate::look::look_at;
use crate::scene::Scene;

#[test]
fn the_queue_shows_places_the_batch_and_why_a_pull_was_ejected() {
    let scene = Scene::new();
    scene.repo.accept_pushes();
    let gate = scene.gate("open");
    let wait =
        format!("test $NODEWELL_RUN_EVENT != batch || until test -e {gate:?}; do sleep 0.1; done");
    let workflow = format!("steps:\n- name: unit tests\n  run: |\n    {wait}\n");
    scene.ends_as(
        &scene.run_id("test", &scene.repo.workflow("test", &workflow).commit()),
        "success",
    );
    let head = scene.repo.pull("412", &[("src/tile.rs", "one way")]);
    scene.repo.pull("415", &[("src/tile.rs", "another way")]);
    scene.repo.pull("418", &[("README.md", "words")]);

    let browser = scene.log_in("operator", &format!("/runs/{}", scene.pull_run_id("test", &head)));
    browser.press("Add to the queue");
    browser.sees(".batch", "Batch under test: #412");
    assert_eq!(scene.entry("412")["head_sha"], head);
    for pull in ["415", "418"] {
        browser.press("Queue a pull");
        browser.type_into("[name='pulls.0.pull']", &format!("{pull}{ENTER}"));
        browser.sees(".lane", &format!("#{pull}"));
    }
    browser.sees(".lane .entries li:nth-child(3) .place", "3");
    browser.sees(".lane .runs", "running");
    look_at(&browser, "queue");

    browser.click(".lane .entries li:nth-child(3) button");
    browser.sees("#ended", "#418");
    fs::write(gate, "").unwrap();
    browser.sees("#ended", "landed");
    browser.sees("#ended", "src/tile.rs");
    look_at(&browser, "queue-ended");
}

#[test]
fn a_signed_link_follows_its_run_and_offers_nothing_else() {
    let scene = Scene::new();
    let gate = scene.gate("open");
    let workflow = format!(
        "steps:\n- run: |\n    until test -e {gate:?}; do sleep 0.1; done\n    echo $((6 * 7))nd; false\n"
    );
    let id = scene.run_id("test", &scene.repo.workflow("test", &workflow).commit());
    let key = fs::read_to_string(scene.state_dir.join("keys/link.key")).unwrap();
    let signature = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA256, key.trim().as_bytes()),
        format!("run {id}").as_bytes(),
    );
    let signature: String =
        signature.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();

    let browser = Browser::start(&scene.url);
    browser.visit(&format!("/runs/{id}?sig={signature}"));
    browser.sees("h1", "running");
    fs::write(gate, "").unwrap();
    browser.sees(".log", "42nd");
    browser.sees("h1", "failure");
    let ways_out = "[...document.querySelectorAll('main a:not([href^=\"#\"]), main button, nav')].map(it => it.innerText)";
    assert_eq!(
        browser.value(ways_out),
        serde_json::json!(["Retry", "Show times", "Download the log"])
    );
    look_at(&browser, "run-signed");
}
