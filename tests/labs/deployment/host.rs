//! A Debian host with systemd as PID 1: a container on the cluster's network.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU8, Ordering};

use nodewell_tests::runs::{IMAGE, Repo};
use nodewell_tests::{Finished, finish, wait_for, wait_until};
use serde_json::Value;
use tempfile::TempDir;

use crate::cluster::shell;
use crate::{HERE, PACKAGING, built, lab_variable};

pub const DOCKER_SOCKET: &str = "/var/run/docker.sock";

pub struct Host {
    pub name: String,
    /// The host has it as /srv/acme/app.
    pub repo: Repo,
    container: String,
    pid: String,
    /// The host has it as /srv. It also has /mnt/built and /mnt/packaging.
    shared: TempDir,
}

impl Host {
    /// `mounts` are paths of this machine that it gets too.
    pub fn boot(mounts: &[&str]) -> Self {
        static NEXT: AtomicU8 = AtomicU8::new(100);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let (name, shared) = (format!("host{number}"), TempDir::new().unwrap());
        fs::set_permissions(shared.path(), Permissions::from_mode(0o755)).unwrap();
        let mut run = Command::new("docker");
        run.args(["run", "--detach", "--tty", "--network=none", "--hostname", &name]);
        run.args([
            "--cgroupns=private",
            "--cap-add=SYS_ADMIN",
            "--security-opt=apparmor=unconfined",
        ]);
        run.args(["--tmpfs=/run", "--tmpfs=/run/lock"]);
        run.arg(format!("--volume={}:/srv", shared.path().display()));
        run.arg(format!("--volume={}:/mnt/built:ro", built("").display()));
        run.arg(format!("--volume={PACKAGING}:/mnt/packaging:ro"));
        run.arg(format!("--volume={HERE}/boot.sh:/mnt/boot.sh:ro"));
        run.args(mounts.iter().map(|path| format!("--volume={path}:{path}")));
        run.arg(lab_variable("HOST_IMAGE")).arg("/mnt/boot.sh");
        let container = finish(&mut run).exits(0).stdout.trim().to_owned();
        let pid = shell(&format!("docker inspect -f '{{{{.State.Pid}}}}' {container}")).stdout;
        let repo = Repo::new(shared.path(), "app");
        let host = Self { name, repo, container, pid: pid.trim().to_owned(), shared };

        let Self { name, pid, .. } = &host;
        shell(&format!(
            "ip link add {name} type veth peer name eth0 netns {pid}
             ip link set {name} master br0 up
             nsenter --net --target {pid} ip address add 10.77.0.{number}/24 dev eth0
             nsenter --net --target {pid} ip link set eth0 up"
        ))
        .exits(0);
        wait_until("the boot", || {
            host.attempt("systemctl is-system-running --wait").code == Some(0)
        });
        host.run("git config --system safe.directory '*'");
        host
    }

    pub fn with_packages(mounts: &[&str]) -> Self {
        let host = Self::boot(mounts);
        host.run("apt-get install -y /mnt/built/debs/*.deb");
        host
    }

    pub fn attempt(&self, script: &str) -> Finished {
        let mut exec = Command::new("docker");
        exec.args(["exec", "--workdir=/srv", "--env=NODEWELL_STATE_DIR=/var/lib/nodewell"]);
        finish(exec.args([&self.container, "bash", "-euo", "pipefail", "-c", script]))
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Finished {
        self.attempt(script).exits(0)
    }

    /// Of a file in the host's /srv.
    pub fn path(&self, name: &str) -> PathBuf {
        self.shared.path().join(name)
    }

    #[track_caller]
    pub fn show(&self, unit: &str, property: &str) -> String {
        self.run(&format!("systemctl show --value -p {property} {unit}")).stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn wait_for_journal(&self, unit: &str, text: &str) {
        wait_until(&format!("{unit} to log {text:?}"), || {
            self.run(&format!("journalctl -u {unit}")).stdout.contains(text)
        });
    }

    /// Empty while the aggregator does not answer.
    pub fn get(&self, path: &str) -> String {
        let curl = r#"curl -sf --noproxy '*' --oauth2-bearer "$(cat /var/lib/nodewell/keys/read.token)" "$0""#;
        let mut shell = Command::new("nsenter");
        shell.args(["--mount", "--net", "--target", &self.pid, "sh", "-c", curl]);
        finish(shell.arg(format!("http://127.0.0.1:7700/api/v1/{path}"))).stdout
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path)).unwrap_or_default()
    }

    #[track_caller]
    pub fn join_own_fleet(&self) {
        self.run(
            "nodewell token create > join.token
             cat join.token > /etc/nodewell/agent.token && systemctl restart nodewell-agent",
        );
        self.wait_for_agent();
    }

    #[track_caller]
    pub fn wait_for_agent(&self) {
        let status = "nodewell-agent status --state-dir /var/lib/nodewell-agent";
        wait_until("the agent to connect", || self.attempt(status).code == Some(0));
        wait_until("its checks", || self.json(&format!("nodes/{}", self.name))["stale"] == false);
    }

    pub fn add_repo(&self) {
        self.run(
            r#"printf 'poll = "500ms"\n[[repo]]\nurl = "/srv/acme/app"\n' >> /etc/nodewell/nodewell.toml"#,
        );
    }

    /// Pushes a workflow of one step, and gives its run's id.
    #[track_caller]
    pub fn push(&self, step: &str) -> String {
        let sha = self
            .repo
            .workflow("ci", &format!("image: {IMAGE}\nsteps: [{{run: '{step}'}}]"))
            .commit();
        wait_for("its run", || {
            let run = self.json("runs")["runs"][0].clone();
            (run["sha"] == *sha).then(|| run["id"].as_str().unwrap().to_owned())
        })
    }

    /// Gives the log.
    #[track_caller]
    pub fn passes_at_first_attempt(&self, id: &str) -> String {
        let run = wait_for("the run to end", || {
            Some(self.json(&format!("runs/{id}"))).filter(|run| !run["finished_at"].is_null())
        });
        let log = self.get(&format!("runs/{id}/log"));
        assert!(run["status"] == "success" && run["attempts"] == 1, "{run:#}\n{log}");
        log
    }

    /// Every path, unit and account that could be ours.
    pub fn traces(&self) -> BTreeSet<String> {
        let traces = self.run(
            "find /etc /usr /var /run -ipath '*nodewell*' ! -path '/var/cache/*' 2>/dev/null || true
             grep -h nodewell /etc/passwd /etc/group /var/lib/dpkg/status || true
             systemctl list-units --all --plain --no-legend 'nodewell*'",
        );
        traces.stdout.lines().map(String::from).collect()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let journal = self.attempt("journalctl --no-pager -n 60 -u 'nodewell*'");
            eprintln!("--- journal of {} ---\n{}{}", self.name, journal.stdout, journal.stderr);
        }
        shell(&format!("docker rm --force {}", self.container));
    }
}
