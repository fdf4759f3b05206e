//! The life of the Debian packages.

use std::collections::BTreeSet;

use crate::host::Host;

const DUMP_COMMAND: &str = "systemctl enable --now nodewell-smart-dump.timer";

#[test]
fn they_install_upgrade_roll_back_and_purge() {
    let host = Host::boot(&[]);
    host.run("apt-get install -y /mnt/built/debs/*.deb").says(DUMP_COMMAND);
    let state = |unit| [host.show(unit, "UnitFileState"), host.show(unit, "ActiveState")];
    assert_eq!(state("nodewell"), ["enabled", "active"]);
    assert_eq!(state("nodewell-agent"), ["enabled", "inactive"]);
    assert_eq!(state("nodewell-smart-dump.timer"), ["disabled", "inactive"]);
    assert_eq!(host.run("find /etc/nodewell -type f ! -perm 600").stdout, "");
    let verified = host.run("systemd-analyze verify --man=no /lib/systemd/system/nodewell*");
    assert_eq!(verified.stderr, "");
    let commit = host.json("version")["commit"].as_str().unwrap().to_owned();
    host.run("dpkg-query -W nodewell-agent").says(&commit);
    host.run("dpkg -L nodewell nodewell-agent")
        .says("/man1/nodewell-serve.1.gz")
        .says("/man1/nodewell-agent-run.1.gz")
        .says("/bash-completion/completions/nodewell-agent");

    host.join_own_fleet();
    host.add_repo();
    host.run(
        "echo NODEWELL_EXECUTOR=shell >> /etc/nodewell/nodewell.env; systemctl restart nodewell",
    );
    let before = host.push("echo before");
    host.passes_at_first_attempt(&before);
    // This host has no device nodes, so the dump reaches no disk.
    host.run(DUMP_COMMAND);

    // The agent has only its key to come back with.
    host.run(": > /etc/nodewell/agent.token; nodewell backup /var/backups/before.tar");
    let pids = || ["nodewell", "nodewell-agent"].map(|unit| host.show(unit, "MainPID"));
    let old = pids();
    host.run(
        r"for deb in /mnt/built/debs/*.deb; do
            dpkg-deb -R $deb unpacked
            sed -i 's/^Version: .*/Version: 99.0/' unpacked/DEBIAN/control
            dpkg-deb -Znone -b unpacked . && rm -r unpacked
          done
          apt-get install -y ./*_99.0_*.deb",
    );
    assert!(pids().iter().zip(&old).all(|(new, old)| new != old), "it was not restarted");
    assert_eq!(state("nodewell-smart-dump.timer"), ["enabled", "active"]);
    assert!(host.passes_at_first_attempt(&before).contains("\nbefore\n"));
    host.wait_for_agent();
    host.passes_at_first_attempt(&host.push("echo after"));
    assert_eq!(host.json("runs")["runs"].as_array().unwrap().len(), 2);

    host.repo.git(&["reset", "--hard", "HEAD~"]);
    host.run(
        "systemctl stop nodewell
         rm /var/lib/nodewell/*.sqlite*
         tar -xf /var/backups/before.tar -C /var/lib/nodewell
         chown -R nodewell: /var/lib/nodewell
         apt-get install -y --allow-downgrades /mnt/built/debs/*.deb",
    );
    assert!(host.passes_at_first_attempt(&before).contains("\nbefore\n"));
    assert_eq!(host.json("runs")["runs"].as_array().unwrap().len(), 1);
    host.wait_for_agent();

    host.run("apt-get remove -y nodewell");
    host.run("test -s /var/lib/nodewell/ci.sqlite && test -s /etc/nodewell/nodewell.toml");
    host.run("apt-get purge -y nodewell");
    assert_eq!(host.run("ls /etc/nodewell").stdout, "agent.env\nagent.token\n");
    assert_eq!(state("nodewell-agent"), ["enabled", "active"]);
    host.run("apt-get purge -y nodewell-agent");
    assert_eq!(host.traces(), BTreeSet::new());
}
