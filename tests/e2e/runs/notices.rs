//! Who is told when the default branch goes red, and when it recovers.

use nodewell_tests::fleet::Receiver;
use nodewell_tests::wait_for;
use serde_json::json;

use super::rig;

#[test]
fn webhooks_hear_once_of_red_and_once_of_recovery_and_nothing_of_other_branches() {
    let (rig, [plain, slack, manager]) = (rig(), [(); 3].map(|()| Receiver::start()));
    let only = "checks = ['workflow.red']\n";
    let configs = [plain.config("json"), slack.config("slack"), manager.config("alertmanager")];
    rig.set_config(&configs.map(|config| config + only).concat());
    let workflow = "matrix: {N: [a, b]}\nsteps: [{name: test, run: 'test ! -e broken-$N'}]";
    let green = rig.repo.workflow("ci", workflow).commit();
    let server = rig.serve(&[]);
    let settle = |sha: &str| {
        wait_for("both cells", || {
            let runs = server.runs();
            let ended = runs.iter().filter(|it| it["sha"] == sha && !it["finished_at"].is_null());
            (ended.count() == 2).then(|| sha[..10].to_owned())
        })
    };
    settle(&green);
    rig.repo.git(&["switch", "--create", "topic"]);
    settle(&rig.repo.write("broken-a", "").commit());
    rig.repo.git(&["switch", "main"]);
    let red = settle(&rig.repo.write("broken-b", "").commit());
    settle(&rig.repo.commit());
    rig.repo.git(&["rm", "broken-b"]);
    let mended = settle(&rig.repo.commit());

    assert_eq!(
        plain.wait_for_summaries(2),
        [
            format!("at {red} \"change\": step \"test\" failed with exit code 1"),
            format!("it passed at {mended} \"change\""),
        ]
    );
    let event = &plain.bodies()[0]["events"][0];
    assert_eq!(
        json!([event["kind"], event["repo"], event["red"]]),
        json!(["workflow", "acme/app", true])
    );
    assert_eq!(server.run(event["run"].as_str().unwrap())["cell"], "b");
    wait_for("Slack", || {
        json!(slack.bodies()).to_string().find("*acme/app* ci on main: recovered")
    });
    wait_for("the alert's end", || {
        let alert = manager.bodies().pop()?[0].take();
        let ends: jiff::Timestamp = alert["endsAt"].as_str()?.parse().ok()?;
        (alert["labels"]["alertname"] == "NodewellWorkflowRed" && ends <= jiff::Timestamp::now())
            .then_some(())
    });
}
