//! A namespace made by `nodewell kubeconfig create`, and an admin's view of it.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::runs::Backend;
use crate::{Finished, finish, nodewell, wait_until};

/// Leaves out what the aggregator's check of the network policy makes.
pub const OF_RUNS: &str = "--selector=!nodewell/probe";

pub struct Namespace {
    pub name: String,
    pub dir: TempDir,
}

pub fn lab_variable(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set; run this through tests/lab.sh"))
}

pub fn admin_kubeconfig() -> PathBuf {
    Path::new(&lab_variable("LAB_DIR")).join("state/admin.conf")
}

fn lab_proxy() -> Option<(&'static str, String)> {
    Some(("HTTPS_PROXY", std::env::var("LAB_PROXY").ok()?))
}

pub fn cluster_script() -> Command {
    Command::new(Path::new(&lab_variable("LABS")).join("cluster.sh"))
}

impl Namespace {
    /// With the lab's quota of pods, if it has one.
    #[expect(clippy::new_without_default, reason = "it makes a namespace on the cluster")]
    pub fn new() -> Self {
        let namespace = Self::without_quota();
        if let Ok(pods) = std::env::var("LAB_PODS") {
            namespace.set_quota(&format!("pods={pods}"));
        }
        namespace
    }

    pub fn without_quota() -> Self {
        let namespace =
            Self { name: format!("test-{}", fastrand::u64(..)), dir: TempDir::new().unwrap() };
        namespace.kubeconfig_command(&["create", "--namespace", &namespace.name]).exits(0);
        namespace
    }

    /// Such as `pods=1`. It returns once the quota counts.
    pub fn set_quota(&self, hard: &str) {
        self.kubectl(&["create", "quota", "ci", &format!("--hard={hard}")]);
        wait_until("the quota to count", || self.only("quota")["status"]["used"].is_object());
    }

    pub fn create(&self, object: &Value) {
        let file = self.dir.path().join("object.json");
        std::fs::write(&file, object.to_string()).unwrap();
        self.kubectl(&["create", "--filename", file.to_str().unwrap()]);
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.path().join("kubeconfig")
    }

    pub fn kubeconfig_command(&self, args: &[&str]) -> Finished {
        let mut command = nodewell();
        command.arg("kubeconfig").args(args).arg("--out").arg(self.kubeconfig());
        finish(command.env("KUBECONFIG", admin_kubeconfig()).envs(lab_proxy()))
    }

    pub fn read_kubeconfig(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.kubeconfig()).unwrap()).unwrap()
    }

    pub fn edit_kubeconfig(&self, edit: impl FnOnce(&mut Value)) {
        let mut kubeconfig = self.read_kubeconfig();
        edit(&mut kubeconfig);
        std::fs::write(self.kubeconfig(), kubeconfig.to_string()).unwrap();
    }

    pub fn kubectl_as(&self, kubeconfig: &Path, args: &[&str]) -> Finished {
        finish(
            Command::new("kubectl")
                .env("KUBECONFIG", kubeconfig)
                .args(["--namespace", &self.name])
                .args(args),
        )
    }

    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        self.kubectl_as(&admin_kubeconfig(), args).exits(0).stdout
    }

    /// The one object of a kind.
    #[track_caller]
    pub fn only(&self, kind: &str) -> Value {
        let mut list: Value =
            serde_json::from_str(&self.kubectl(&["get", kind, OF_RUNS, "--output=json"])).unwrap();
        assert_eq!(list["items"].as_array().unwrap().len(), 1, "{list:#}");
        list["items"][0].take()
    }

    pub fn pod_name(&self) -> String {
        self.only("pods")["metadata"]["name"].as_str().unwrap().to_owned()
    }

    pub fn open_gate(&self) {
        // Its exit code means nothing: the run may end, and take the exec with it, at once.
        self.kubectl_as(
            &admin_kubeconfig(),
            &["exec", &self.pod_name(), "--", "touch", "/tmp/gate"],
        );
    }
}

impl Backend for Namespace {
    fn configure(&self, command: &mut Command) {
        command.env("KUBECONFIG", self.kubeconfig()).envs(lab_proxy());
    }

    fn leftovers(&self, _: &Path) -> Vec<String> {
        let names =
            self.kubectl(&["get", "jobs,pods,secrets,networkpolicies", OF_RUNS, "--output=name"]);
        names.lines().map(String::from).collect()
    }
}
