//! The peer: a Job that is driven by kubectl alone, with the aggregator's credential.

use std::process::{Command, Stdio};

use nodewell_tests::cluster::Namespace;
use nodewell_tests::runs::IMAGE;
use nodewell_tests::{finish, wait_until};
use serde_json::json;

/// It is deleted when dropped.
pub struct BareJob<'a> {
    namespace: &'a Namespace,
    pod: String,
}

impl<'a> BareJob<'a> {
    /// `kubectl create` and `kubectl wait`.
    pub fn start(namespace: &'a Namespace) -> Self {
        let container = json!({
            "name": "steps",
            "image": IMAGE,
            "command": ["sh", "-c", "trap exit TERM; sleep 3600 & wait"],
            "volumeMounts": [{"name": "workspace", "mountPath": "/workspace"}],
        });
        let pod = json!({
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "containers": [container],
            "volumes": [{"name": "workspace", "emptyDir": {}}],
        });
        let job = json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": "bare"},
            "spec": {"template": {"spec": pod}},
        });
        let manifest = namespace.dir.path().join("bare.json");
        std::fs::write(&manifest, job.to_string()).unwrap();
        finish(kubectl(namespace).args(["create", "--validate=false", "-f"]).arg(manifest))
            .exits(0);

        // It fails until the Job has made its pod.
        let wait = "wait pod --selector=job-name=bare --for=condition=Ready --output=name";
        let mut pod = String::new();
        wait_until("the bare Job's pod", || {
            pod = finish(kubectl(namespace).args(wait.split(' '))).stdout.trim().to_owned();
            !pod.is_empty()
        });
        Self { namespace, pod }
    }

    pub fn exec(&self, script: &str) -> String {
        let exec = ["exec", &self.pod, "--", "sh", "-c", script];
        finish(kubectl(self.namespace).args(exec)).exits(0).stdout
    }

    pub fn pod(&self) -> &str {
        &self.pod
    }
}

impl Drop for BareJob<'_> {
    fn drop(&mut self) {
        self.namespace.kubectl(&["delete", "job/bare", "--cascade=foreground"]);
    }
}

/// `tar -c | kubectl exec -i -- tar -x`, from a folder here into the pod's workspace.
pub fn copy_into(namespace: &Namespace, pod: &str, tar: &mut Command) {
    let mut tar = tar.stdout(Stdio::piped()).spawn().unwrap();
    let exec = ["exec", "--stdin", pod, "--", "tar", "-xf", "-", "-C", "/workspace"];
    finish(kubectl(namespace).args(exec).stdin(tar.stdout.take().unwrap())).exits(0);
    assert!(tar.wait().unwrap().success());
}

fn kubectl(namespace: &Namespace) -> Command {
    let mut command = Command::new("kubectl");
    command.env("KUBECONFIG", namespace.kubeconfig());
    command
}
