//! The life of the Debian packages.

use std::collections::BTreeSet;

use nodewell_tests::wait_until;

use crate::host::Host;

const RELEASED_COMMIT: &str = "721b8b7";
const DUMP_COMMAND: &str = "systemctl enable --now nodewell-smart-dump.timer";

#[test]
fn they_install_and_purge() {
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
    // This host has no device nodes, so the dump reaches no disk.
    host.run(DUMP_COMMAND);

    host.run("apt-get remove -y nodewell");
    host.run("test -s /var/lib/nodewell/ci.sqlite && test -s /etc/nodewell/nodewell.toml");
    host.run("apt-get purge -y nodewell");
    assert_eq!(host.run("ls /etc/nodewell").stdout, "agent.env\nagent.token\n");
    assert_eq!(state("nodewell-agent"), ["enabled", "active"]);
    host.run("apt-get purge -y nodewell-agent");
    assert_eq!(host.traces(), BTreeSet::new());
}

#[test]
fn the_last_release_is_upgraded_and_rolled_back() {
    const INSTALL: &str = "apt-get install -y";
    let host = Host::boot(&[]);
    host.run(&format!("{INSTALL} /mnt/built/released/*.deb"));
    host.join_own_fleet();
    host.add_repo();
    host.run(
        "echo NODEWELL_EXECUTOR=shell >> /etc/nodewell/nodewell.env; systemctl restart nodewell",
    );
    let before = host.push("echo before");
    host.passes_at_first_attempt(&before);
    host.run(DUMP_COMMAND);
    let versions = || {
        host.wait_for_agent();
        let agent = host.json(&format!("nodes/{}", host.name))["agent_version"].to_string();
        [host.json("version").to_string(), agent].map(|it| it.contains(RELEASED_COMMIT))
    };
    assert_eq!(versions(), [true, true]);

    // The agent has only its key to come back with.
    host.run(": > /etc/nodewell/agent.token; nodewell backup /var/backups/before.tar");
    host.run(&format!("{INSTALL} /mnt/built/debs/nodewell_*.deb"));
    assert_eq!(versions(), [false, true], "the old agent talks to the new aggregator");
    let seen = || host.json(&format!("nodes/{}", host.name))["last_seen"].clone();
    let first = seen();
    wait_until("a patch from the old agent", || seen() != first);
    host.run(&format!("{INSTALL} /mnt/built/debs/nodewell-agent_*.deb"));
    assert_eq!(versions(), [false, false]);
    assert_eq!(host.show("nodewell-smart-dump.timer", "ActiveState"), "active");
    assert!(host.passes_at_first_attempt(&before).contains("\nbefore\n"));
    host.passes_at_first_attempt(&host.push("echo after"));
    assert_eq!(host.json("runs")["runs"].as_array().unwrap().len(), 2);

    host.repo.git(&["reset", "--hard", "HEAD~"]);
    host.run("systemctl stop nodewell nodewell-agent; md5sum /var/lib/nodewell/*.sqlite > sums");
    // As the manual says, the spool goes, since its format may be newer too.
    host.run("rm /var/lib/nodewell-agent/spool");
    host.attempt(&format!("{INSTALL} --allow-downgrades /mnt/built/released/*.deb"));
    host.wait_for_journal("nodewell", "run the newer nodewell, or restore a backup");
    host.run(
        "systemctl stop nodewell
         md5sum --check sums
         rm -rf /var/lib/nodewell/{*.sqlite*,agent}
         tar -xf /var/backups/before.tar -C /var/lib/nodewell
         chown -R nodewell: /var/lib/nodewell
         systemctl restart nodewell nodewell-agent",
    );
    assert!(host.passes_at_first_attempt(&before).contains("\nbefore\n"));
    assert_eq!(host.json("runs")["runs"].as_array().unwrap().len(), 1);
    assert_eq!(versions(), [true, true]);
}
