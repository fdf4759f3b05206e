//! Runs on a real cluster. Each test has a namespace and a scoped credential of its own.

mod caches;
mod credential;
mod doctor;
mod hardware;
mod main_job;
mod matrix;
mod network;
mod pipeline;
mod pod;
mod proxy;
mod quota;
mod relay;
mod secrets;

use nodewell_tests::cluster::Namespace;

nodewell_tests::executor_suite!(Namespace::new());
nodewell_tests::container_suite!(Namespace::new());
nodewell_tests::container_cache_suite!(Namespace::new());

/// Prints `started` and waits for [`Namespace::open_gate`]. Then a second step prints `later`.
const GATED: &str = "steps:
- {name: gated, run: 'echo started; until test -e /tmp/gate; do sleep 0.2; done'}
- run: echo later";
