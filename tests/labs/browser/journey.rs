//! What an operator does on a bad morning.

use std::fs;

use crate::browser::ENTER;
use crate::scene::{FAILING, Scene};

#[test]
fn an_operator_finds_the_failing_node_follows_a_log_and_retries_the_run() {
    let mut scene = Scene::new();
    scene.add_healthy("gpu", 4);
    let browser = scene.log_in("operator", "/");
    browser.sees(".heading", "4 nodes, and none");

    // The page learns of it by itself, and what is being typed stays.
    browser.type_into("body", "/");
    browser.type_into(":focus", "w7900");
    browser.wait_until("location.search.includes('search=w7900')");
    scene.break_the_failing_node();
    browser.sees("#attention", "replace this drive now");
    assert_eq!(browser.value("document.activeElement.value"), "w7900");
    browser.type_into("[name=grade]", "f");
    browser.sees("#nodes footer", "1 of 4 nodes");
    browser.sees("#drives", "replace now");

    browser.click("#attention a");
    browser.sees("h1", FAILING);
    browser.sees(".fault .advice", "Copy its data off and replace this drive now.");
    browser.sees(".fault .evidence", "Available spare");
    browser.sees("#timeline", "pass → fail");
    browser.sees("#history", "each line is still short");
    browser.press("Silence");
    browser.type_into("#silence [name=reason]", &format!("drive on order{ENTER}"));
    browser.sees(".banner", "drive on order");
    assert_eq!(scene.node(FAILING)["silenced"], true);
    browser.press("End");
    scene.wait_for_node(FAILING, "silenced", false);

    let [go_on, mended] = ["go-on", "mended"].map(|name| scene.gate(name));
    let workflow = format!(
        r#"steps:
  - name: build
    run: echo built
  - name: test
    run: |
      printf '\033[32mfirst\033[0m <img src=x>\nhalf'
      until test -e {go_on:?}; do sleep 0.1; done
      echo ' a line'
      test -e {mended:?}
"#
    );
    let sha = scene.repo.workflow("ci", &workflow).commit();
    browser.press("Runs");
    browser.sees("#runs", "running");
    browser.click("#runs .subject a");
    browser.sees(".log .fg2", "first");
    browser.sees(".log", "<img src=x>");
    browser.sees(".unfinished", "half");
    fs::write(&go_on, "").unwrap();
    browser.sees(".lines p", "half a line");
    browser.sees("#verdict", "A step failed, on a node whose health is not known");
    browser.sees("#verdict .tail", "half a line");
    browser.sees("#verdict .command", "test -e");
    assert_eq!(
        browser.value("document.querySelector('#S2 .log').innerText.match(/half/g).length"),
        1
    );

    fs::write(&mended, "").unwrap();
    browser.press("Retry");
    browser.sees("h1", "success");
    assert_eq!(scene.run(&scene.run_id("ci", &sha))["attempts"], 2);
    browser.press("Attempt 1");
    browser.sees("h1", "failure");

    browser.press("Log out");
    browser.sees("h1", "Log in");
    browser.visit("/runs");
    browser.sees("h1", "Log in");
}

#[test]
fn a_reader_is_sent_to_log_in_for_a_change_and_a_wrong_token_is_named() {
    let scene = Scene::new();
    let sha = scene.repo.workflow("ci", "steps: [{name: wait, run: sleep 600}]").commit();
    let id = scene.run_id("ci", &sha);
    let browser = scene.log_in("read", &format!("/runs/{id}"));
    browser.sees("h1", "running");
    browser.press("Cancel");
    browser.sees("h1", "Log in");
    assert_eq!(browser.take_errors(), [""; 0]);

    browser.type_into("[name=token]", &format!("wrong{ENTER}"));
    browser.sees(".problem", "The token is not one of this aggregator's.");
    let [refusal] = &browser.take_errors()[..] else { panic!("the console check sees no error") };
    assert!(refusal.contains("403"), "{refusal}");

    browser.value("document.forms[0].reset()");
    browser.type_into("[name=token]", &format!("{}{ENTER}", scene.token("operator")));
    browser.sees(".who", "Operator");
    browser.press("Cancel");
    browser.sees("h1", "cancelled");
}
