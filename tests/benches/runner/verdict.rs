//! How much later than a green result a red one is known, on a node with an agent.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_tests::bench::{Row, milliseconds};
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Server, wait_until};

const TRIES: u32 = 20;

/// The aggregator's own agent reads this machine, at the default interval.
pub fn red_beside_green() {
    let rig = Rig::with_workflow(ShellBackend, "steps: [{run: exit $(cat code)}]");
    rig.repo.write("code", "0").commit();
    let server = Server::start(rig.serve_command(&[]).env_remove("NODEWELL_NO_AGENT"));
    wait_until("its report", || server.json("/api/v1/nodes")["nodes"][0].is_object());
    let time = |code: &str, status: &str| {
        let run =
            server.ends_as(&server.run_id("ci", &rig.repo.write("code", code).commit()), status);
        assert!(
            run["attempt_history"][0]["node_state"].is_object(),
            "the node has no agent: {run}"
        );
        let at = |time: &serde_json::Value| time.as_str().unwrap().parse::<Timestamp>().unwrap();
        let step_ended = at(&run["attempt_history"][0]["steps"][0]["finished_at"]);
        at(&run["finished_at"]).duration_since(step_ended).unsigned_abs()
    };
    let (mut green, mut red) = (Duration::ZERO, Duration::ZERO);
    for _ in 0..TRIES {
        green += time("0", "success") / TRIES;
        red += time("1", "failure") / TRIES;
    }
    Row::new(format!("From a step's end to a red result, mean of {TRIES}"), milliseconds(red))
        .beside(format!("{} to a green one", milliseconds(green)))
        .judge("at most 0.5 s later", red <= green + Duration::from_millis(500));
}
