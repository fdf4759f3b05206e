//! What an aggregator that is running on the state directory says of itself.

use std::time::Duration;

use serde::Deserialize;

use super::finding::{Finding, Topic};
use crate::api::placement::Placement;
use crate::cli::client::{Client, ClientFlags};
use crate::settings::state_dir::StateDirFlag;

const TOPIC: Topic = Topic("aggregator");
const PLACEMENT: Topic = Topic("placement");
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct Alarms {
    alarms: Vec<Alarm>,
}

/// `name` is a string, since a newer aggregator may have more kinds of alarm.
#[derive(Deserialize)]
struct Alarm {
    name: String,
    summary: String,
}

pub async fn check(state_dir: &StateDirFlag) -> Vec<Finding> {
    let Ok(client) = Client::new(&ClientFlags::local(state_dir.clone())) else {
        return vec![TOPIC.skip("none is running on this state directory")];
    };
    let get = |route| client.get(&[route]).timeout(TIMEOUT);
    let answers =
        tokio::try_join!(get("alarms").read::<Alarms>(), get("placement").read::<Placement>());
    let (Alarms { alarms }, placement) = match answers {
        Ok(answers) => answers,
        Err(error) => return vec![TOPIC.fail(error, "Read its log, and restart it.")],
    };
    let running = alarms.is_empty().then(|| TOPIC.pass("it is running, with no alarm"));
    let alarms = alarms.iter().map(|Alarm { name, summary }| {
        TOPIC.warn(
            format_args!("{name}: {summary}"),
            "The alarm ends by itself once its cause is fixed.",
        )
    });
    let unwatched = placement.without_agent.iter().map(|node| {
        PLACEMENT.warn(
            format_args!("runs landed on {node}, which has no agent of that name"),
            format_args!("Start an agent there with `--node {node}`."),
        )
    });
    running.into_iter().chain(alarms).chain(unwatched).collect()
}
