//! The inputs of a start by hand.

use serde_json::{Value, json};

use super::rig;

const DEPLOY: &str = r#"
on:
  asked:
    inputs: {TARGET: {default: staging, options: [staging, production]}, NOTE: {}}
steps: [{run: 'printf "%s|%s|\n" "$TARGET" "$NOTE"'}]
"#;
const ODD: &str = "a='b' \"c\" $(id) `id`\nd";

#[test]
fn an_input_arrives_as_its_text_and_a_wrong_one_starts_nothing() {
    let rig = rig();
    rig.repo.workflow("deploy", DEPLOY).commit();
    let server = rig.serve(&[]);
    let start = |flags: &[&str]| server.cli(&[&["start", "acme/app", "deploy"], flags].concat());
    for (flags, words) in [
        (&["--input=NOTE=", "--input=TARGET=prod"][..], "production"),
        (&["--input=NOTE=", "--input=TRAGET=staging"], "TRAGET"),
        (&["--input=NOTE=a", "--input=NOTE=b"], "twice"),
        (&["--input=NOTE"], "NAME=VALUE"),
        (&[], "NOTE"),
    ] {
        start(flags).exits(3).says(words);
    }
    assert_eq!(server.runs().len(), 0);

    let note = format!("--input=NOTE={ODD}");
    let run: Value = start(&[&note, "--format=json"]).exits(0).stdout.parse().unwrap();
    let id = run["id"].as_str().unwrap();
    assert_eq!(server.ends_as(id, "success")["inputs"], json!({ "NOTE": ODD }));
    assert!(server.log(id).contains(&format!("staging|{ODD}|")));
    let flags = ["--workflow=deploy", "--input=TARGET=production", &note];
    rig.run(&flags).exits(0).says(&format!("production|{ODD}|"));
}

#[test]
fn a_start_of_a_matrix_shows_every_cell() {
    let rig = rig();
    rig.repo
        .workflow("deploy", "on: asked\nmatrix: {AT: [eu, us]}\nsteps: [{run: 'true'}]")
        .commit();
    rig.serve(&[])
        .cli(&["start", "acme/app", "deploy"])
        .exits(0)
        .says("deploy/eu")
        .says("deploy/us");
}
