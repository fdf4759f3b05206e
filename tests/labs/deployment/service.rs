//! The units of the Debian packages at work.

use std::os::unix::fs::MetadataExt;

use nodewell_tests::wait_until;

use crate::cluster::{kubectl, shell};
use crate::host::{DOCKER_SOCKET, Host};

const REFRESH: &str = "nodewell-refresh-kubeconfig";

/// A host whose aggregator watches its repository, and runs it in this namespace.
fn host_on_the_cluster(namespace: &str, mounts: &[&str]) -> Host {
    let host = Host::with_packages(mounts);
    std::fs::write(host.path("admin.conf"), kubectl("config view --flatten --minify")).unwrap();
    host.add_repo();
    host.run(&format!(
        "install -m 600 admin.conf /etc/nodewell/admin/kubeconfig
         nodewell kubeconfig create --kubeconfig /etc/nodewell/admin/kubeconfig \
           --out /etc/nodewell/kubeconfig --namespace {namespace}
         chown nodewell: /etc/nodewell/kubeconfig
         systemctl reload nodewell"
    ));
    host
}

#[test]
fn a_push_runs_as_a_job_and_a_restart_during_it_loses_nothing() {
    let host = host_on_the_cluster("restart", &[]);
    host.join_own_fleet();
    let id = host.push("hostname; until test -e /tmp/gate; do sleep 0.2; done; echo finished");
    wait_until("the step", || host.get(&format!("runs/{id}/log")).contains("\nnodewell-"));

    let pid = host.show("nodewell", "MainPID");
    host.run("systemctl restart --no-block nodewell");
    host.wait_for_journal("nodewell", "waiting for 1 to finish");
    assert_eq!(host.show("nodewell", "ActiveState"), "deactivating");
    // Its exit code means nothing: the run may end, and take the exec with it, at once.
    shell("kubectl -n restart exec $(kubectl -n restart get pods -o name) -- touch /tmp/gate");
    wait_until("the new process", || host.show("nodewell", "ActiveState") == "active");
    assert_ne!(host.show("nodewell", "MainPID"), pid);
    assert!(host.passes_at_first_attempt(&id).contains("\nfinished\n"));
    host.wait_for_agent();
    host.passes_at_first_attempt(&host.push("exit 0"));

    // A mistake in the settings fails the reload, and not the service.
    host.attempt("sed -i '1i jbos = 2' /etc/nodewell/nodewell.toml; systemctl reload nodewell")
        .exits(1);
    host.wait_for_journal("nodewell", "did you mean `jobs`");
    assert_eq!(host.show("nodewell", "ActiveState"), "active");
}

#[test]
fn the_timers_service_renews_both_credentials_with_no_restart() {
    let host = host_on_the_cluster("refresh", &[]);
    host.passes_at_first_attempt(&host.push("exit 0"));
    let pid = host.show("nodewell", "MainPID");
    assert_eq!(host.show(&format!("{REFRESH}.timer"), "ActiveState"), "active");
    assert_eq!(host.show(&format!("{REFRESH}.timer"), "Unit"), format!("{REFRESH}.service"));
    host.attempt("runuser -u nodewell cat /etc/nodewell/admin/kubeconfig")
        .says("Permission denied");

    // A new account of the same name voids the old token, and the admin's credential is lost too.
    kubectl("-n refresh delete serviceaccount nodewell-runner");
    kubectl("-n refresh create serviceaccount nodewell-runner");
    host.run("rm /etc/nodewell/admin/kubeconfig; cp /etc/nodewell/kubeconfig old");
    let old = format!("kubectl --kubeconfig {} get jobs", host.path("old").display());
    wait_until("the old token to be refused", || shell(&old).stderr.contains("logged in"));
    host.attempt(&format!("systemctl start {REFRESH}")).exits(1);

    let renew_with = |command: &str| {
        let line = format!("NODEWELL_RENEW_COMMAND='{command}'\n");
        std::fs::write(host.path("line"), line).unwrap();
        host.attempt(&format!(
            "cat line >> /etc/nodewell/admin/refresh.env; systemctl start {REFRESH}"
        ))
    };
    renew_with("cat /srv/admin.conf > \"$KUBECONFIG\"").exits(0);
    host.run("stat -c '%U %a' /etc/nodewell/kubeconfig").says("nodewell 600");
    host.passes_at_first_attempt(&host.push("exit 0"));
    assert_eq!(host.show("nodewell", "MainPID"), pid);

    // A renewal that fails is shown, and the token is replaced all the same.
    host.run("cp /etc/nodewell/kubeconfig old");
    renew_with("exit 7").exits(1);
    host.wait_for_journal(REFRESH, "--renew-command failed: it ended with exit status: 7");
    host.attempt("cmp old /etc/nodewell/kubeconfig").exits(1);
}

#[test]
fn the_env_file_alone_changes_the_executor() {
    let host = host_on_the_cluster("executor", &[DOCKER_SOCKET]);
    let group = std::fs::metadata(DOCKER_SOCKET).unwrap().gid();
    host.run(&format!("groupadd --non-unique --gid {group} docker"));
    let in_docker = |log: String| log.contains("in the Docker container");
    assert!(!in_docker(host.passes_at_first_attempt(&host.push("exit 0"))));

    host.run("echo NODEWELL_EXECUTOR=docker >> /etc/nodewell/nodewell.env");
    host.attempt("systemctl restart nodewell").exits(1);
    host.wait_for_journal("nodewell", "the `docker` group");
    host.run("usermod -aG docker nodewell; systemctl restart nodewell");
    assert!(in_docker(host.passes_at_first_attempt(&host.push("exit 0"))));

    host.run("sed -i /^NODEWELL_EXECUTOR/d /etc/nodewell/nodewell.env; systemctl restart nodewell");
    assert!(!in_docker(host.passes_at_first_attempt(&host.push("exit 0"))));
}

#[test]
fn the_watchdog_is_fed_and_replaces_an_agent_that_hangs() {
    let host = Host::with_packages(&[]);
    host.run(
        r"mkdir /etc/systemd/system/nodewell-agent.service.d
          printf '[Service]\nWatchdogSec=8\nRestartSec=0\nWatchdogSignal=SIGKILL\n' \
            > /etc/systemd/system/nodewell-agent.service.d/quick.conf
          systemctl daemon-reload",
    );
    host.join_own_fleet();
    let show = |property| host.show("nodewell-agent", property);
    let (pid, first) = (show("MainPID"), show("WatchdogTimestampMonotonic"));
    wait_until("a sign of life", || show("WatchdogTimestampMonotonic") != first);
    assert_eq!(show("MainPID"), pid);
    let status = host.run(&format!("cat /proc/{pid}/status"));
    status.says("CapBnd:\t0000000000000000").says("NoNewPrivs:\t1").says("Seccomp:\t2");
    host.run("systemd-analyze security --threshold=22 nodewell-agent");

    host.run(&format!("kill -STOP {pid}"));
    host.wait_for_journal("nodewell-agent", "Watchdog timeout");
    host.wait_for_agent();
    assert_ne!(show("MainPID"), pid);
}

#[test]
fn the_watchdog_is_fed_and_replaces_an_aggregator_that_hangs() {
    let host = Host::with_packages(&[]);
    let show = |property| host.show("nodewell", property);
    assert_eq!(show("WatchdogUSec"), "2min");
    host.run(
        r"mkdir /etc/systemd/system/nodewell.service.d
          printf '[Service]\nWatchdogSec=8\nRestartSec=0\nWatchdogSignal=SIGKILL\n' \
            > /etc/systemd/system/nodewell.service.d/quick.conf
          systemctl daemon-reload; systemctl restart nodewell",
    );
    let (pid, first) = (show("MainPID"), show("WatchdogTimestampMonotonic"));
    wait_until("a sign of life", || show("WatchdogTimestampMonotonic") != first);
    assert_eq!(show("MainPID"), pid);

    host.run(&format!("kill -STOP {pid}"));
    host.wait_for_journal("nodewell", "Watchdog timeout");
    wait_until("a new process", || host.json("version").is_object());
    assert_ne!(show("MainPID"), pid);
}
