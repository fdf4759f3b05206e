use nodewell_proto::Grade::{Pass, Skip, Unknown, Warn};

use crate::host::Host;

const PORT: &str = "sys/class/infiniband/mlx5_0/ports/1";
const NAME: &str = "mlx5_0/1";

fn with_port(state: &str, received: &str) -> Host {
    let host = Host::bare();
    host.fill(
        PORT,
        &[("state", state), ("rate", "400 Gb/sec (4X NDR)"), ("link_layer", "InfiniBand")],
    );
    let counters = [
        ("port_rcv_data", received),
        ("link_downed", "0"),
        ("symbol_error", "N/A (no PMA)"),
        ("port_rcv_errors", "0"),
    ];
    host.fill(&format!("{PORT}/counters"), &counters);
    host
}

#[test]
fn a_port_that_is_down_is_a_fault_only_after_use() {
    with_port("1: DOWN", "0").grade().is("net.rdma", NAME, Skip, "never used");
    with_port("1: DOWN", "512").grade().is("net.rdma", NAME, Warn, "is down");

    let host = with_port("4: ACTIVE", "0");
    let mut watch = host.watch();
    watch.sample().is("net.rdma", NAME, Pass, "active at 400 Gb/s");
    host.fill(PORT, &[("state", "2: INIT")]);
    assert!(watch.settled().is("net.rdma", NAME, Warn, "").advice.contains("subnet manager"));
    host.reboot_with_an_empty_log();
    watch.settled().is("net.rdma", NAME, Warn, "not active");
}

#[test]
fn flaps_errors_and_a_lower_rate_warn() {
    let host = with_port("4: ACTIVE", "512");
    let mut watch = host.watch();
    watch.sample();
    host.fill(
        PORT,
        &[
            ("counters/link_downed", "3"),
            ("counters/port_rcv_errors", "150"),
            ("rate", "200 Gb/sec (2X NDR)"),
        ],
    );
    let summary = "200 Gb/s, where it has run at 400 Gb/s; 3 flaps in 1 hour; 150 link errors";
    watch.settled().is("net.rdma", NAME, Warn, summary);
}

#[test]
fn one_lane_warns_and_a_full_counter_is_no_measurement() {
    let host = with_port("4: ACTIVE", "512");
    host.fill(PORT, &[("counters/link_downed", "255")]);
    host.grade().is("net.rdma", NAME, Unknown, "link_downed can count no further");
    host.fill(PORT, &[("rate", "100 Gb/sec (1X NDR)")]);
    host.grade().is("net.rdma", NAME, Warn, "single lane");
}

#[test]
fn an_anonymous_snapshot_has_no_guid() {
    let host = with_port("4: ACTIVE", "512");
    host.write("sys/class/infiniband/mlx5_0/node_guid", "a088:c203:00aa:bbcc\n");
    host.anonymous_copy(&["a088"]).grade().is("net.rdma", NAME, Pass, "");
}
