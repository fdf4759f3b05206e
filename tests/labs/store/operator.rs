//! What `doctor` says of a store.

use nodewell_tests::runs::Backend;
use nodewell_tests::store::SECRET_KEY;
use nodewell_tests::{finish, nodewell};
use serde_json::Value;

use crate::backend::{assert_says, on_host};

#[test]
fn doctor_tries_the_store_and_leaves_nothing_in_it() {
    let stored = on_host();
    let (store, table) = (&stored.store, stored.store.table(true));
    let finding = |config: &str, variables: &[(&str, &str)]| {
        stored.set_config(config);
        let mut doctor = nodewell();
        doctor.args(["doctor", "--format=json", "--state-dir"]).arg(store.path("state"));
        stored.configure(doctor.envs(variables.iter().copied()));
        let report: Value = serde_json::from_str(&finish(&mut doctor).stdout).unwrap();
        let found = report["findings"].as_array().unwrap().iter().find(|it| it["topic"] == "store");
        format!("{} {}", found.unwrap()["grade"], found.unwrap()["summary"])
    };
    assert_says(&finding(&table, &[]), &["pass", "does all that runs need"]);
    assert_eq!(store.objects("staging"), [""; 0]);

    let (no_file, _) = table.split_once("credentials_file").unwrap();
    let keys = |secret| [("AWS_ACCESS_KEY_ID", "lab"), ("AWS_SECRET_ACCESS_KEY", secret)];
    assert_says(&finding(no_file, &keys(SECRET_KEY)), &["pass"]);
    assert_says(&finding(no_file, &keys("wrong")), &["fail", "SignatureDoesNotMatch"]);
    assert_says(&finding(no_file, &[]), &["fail", "has no `credentials_file`"]);
    assert_says(&finding(&table.replace("ci-bucket", "typo"), &[]), &["fail", "cannot write"]);

    store.kill();
    assert_says(&finding(&table, &[]), &["fail", "Connection refused"]);
    let anyone = r#"{"name": "anonymous", "actions": ["Read"]},"#;
    let identities = std::fs::read_to_string(store.path("s3.json")).unwrap();
    std::fs::write(store.path("s3.json"), identities.replacen('[', &format!("[{anyone}"), 1))
        .unwrap();
    store.restart();
    assert_says(&finding(&table, &[]), &["fail", "can be read with no credential"]);
}
