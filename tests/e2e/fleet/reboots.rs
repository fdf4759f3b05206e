//! A reboot that nobody asked for.

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use nodewell_tests::fleet::{Aggregator, Host};
use nodewell_tests::wait_for;

#[test]
fn only_a_boot_that_ends_under_a_running_agent_is_a_crash() {
    let (aggregator, host) = (Aggregator::start(), Host::new("node"));
    // Each round has a kernel of its own, so that its sample can be told from the last one's.
    let rounds = [
        ("first", "skip", SIGKILL),
        ("first", "skip", SIGTERM),
        ("second", "skip", SIGKILL),
        ("third", "warn", SIGTERM),
        ("third", "warn", SIGTERM),
    ];
    for (round, (boot, grade, end)) in rounds.into_iter().enumerate() {
        let kernel = round.to_string();
        host.tree.fill("proc/sys/kernel", &[("random/boot_id", boot), ("osrelease", &kernel)]);
        let mut agent = host.start_agent(&aggregator);
        let node = wait_for("its sample", || {
            Some(aggregator.node("node")).filter(|node| node["facts"]["host"]["kernel"] == *kernel)
        });
        let mut checks = node["checks"].as_array().unwrap().iter();
        let check = checks.find(|check| check["id"] == "kernel.reboot").unwrap();
        assert_eq!(check["grade"], grade, "round {round}: {check:#}");
        agent.stop(end);
    }
}
