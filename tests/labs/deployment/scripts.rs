//! install.sh and uninstall.sh.

use std::collections::BTreeSet;

use tempfile::TempDir;

use crate::cluster::shell;
use crate::host::Host;
use crate::{PACKAGING, built};

#[test]
fn they_run_twice_and_keep_state_unless_told_to_purge() {
    let host = Host::boot(&[]);
    let both = |script: &str, rest: &str| {
        host.run(&format!(
            "umask 077; for part in aggregator agent; do /mnt/packaging/{script} $part {rest}; done"
        ))
    };
    both("install.sh", "/mnt/built/bin").says("systemctl enable --now nodewell-smart-dump.timer");
    host.join_own_fleet();
    host.add_repo();
    host.run("echo NODEWELL_EXECUTOR=shell >> /etc/nodewell/nodewell.env");
    host.run("systemctl disable --now nodewell-refresh-kubeconfig.timer");

    both("install.sh", "/mnt/built/bin");
    assert_eq!(host.show("nodewell-refresh-kubeconfig.timer", "ActiveState"), "inactive");
    host.wait_for_agent();
    let id = host.push("exit 0");
    host.passes_at_first_attempt(&id);

    for _ in 0..2 {
        both("uninstall.sh", "").says("Kept /var/lib/nodewell");
    }
    let kept = host.traces();
    assert!(!kept.iter().any(|it| it.starts_with("/usr") || it.contains(".service")), "{kept:#?}");
    both("install.sh", "/mnt/built/bin");
    host.passes_at_first_attempt(&id);
    host.wait_for_agent();

    for _ in 0..2 {
        both("uninstall.sh", "--purge");
    }
    assert_eq!(host.traces(), BTreeSet::new());
}

#[test]
fn destdir_gets_every_file_and_needs_no_root() {
    let dir = TempDir::new().unwrap();
    shell(&format!("cp -r {PACKAGING} {0}; chown -R nobody {0}", dir.path().display())).exits(0);
    let as_nobody = |script: &str| {
        let user = "setpriv --reuid nobody --clear-groups";
        shell(&format!("cd {}; {user} sh -ec '{script}'", dir.path().display()))
    };
    let staged = |script: &str| as_nobody(&format!("export DESTDIR=\"$PWD/a stage\"; {script}"));
    let bin = built("bin").display().to_string();
    as_nobody(&format!("packaging/install.sh agent {bin}"))
        .exits(1)
        .says("as root, or set DESTDIR");
    staged("packaging/install.sh agent").exits(1).says("there is no");
    staged("packaging/install.sh both").exits(2).says("agent|aggregator");

    let files = || staged("cd \"$DESTDIR\"; find . -type f | sort").exits(0).stdout;
    staged(&format!("packaging/install.sh agent {bin}")).exits(0);
    let of_the_agent = files();
    staged("cat \"$DESTDIR\"/usr/local/lib/systemd/system/nodewell-agent.service")
        .says("ExecStart=/usr/local/bin/nodewell-agent run");
    staged(&format!("packaging/install.sh aggregator {bin}")).exits(0);
    assert!(files().contains("./usr/local/share/man/man1/nodewell.1\n"));
    staged("packaging/uninstall.sh aggregator --purge").exits(0);
    assert_eq!(files(), of_the_agent);
    staged("packaging/uninstall.sh agent --purge").exits(0);
    assert_eq!(files(), "");
}
