//! `nodewell doctor` on a real API server's answers.

use std::path::Path;

use nodewell_tests::{Finished, finish, nodewell};

use crate::Namespace;
use nodewell_tests::cluster::admin_kubeconfig;

#[test]
fn doctor_names_rights_that_are_missing_or_needless_and_a_refused_token() {
    let namespace = Namespace::new();
    let doctor = |kubeconfig: &Path| -> Finished {
        let mut command = nodewell();
        command.args(["doctor", "--disk-floor=1MiB", "--kubeconfig"]).arg(kubeconfig);
        finish(command.arg("--state-dir").arg(namespace.dir.path()))
    };
    let scoped = namespace.kubeconfig();
    doctor(&scoped).exits(0).says("may do what runs need").says("it lasts until");
    doctor(&admin_kubeconfig()).exits(1).says("may also get secrets");

    let without_exec = r#"--patch=[{"op": "remove", "path": "/rules/2"}]"#;
    namespace.kubectl(&["patch", "role", "nodewell-runner", "--type=json", without_exec]);
    nodewell_tests::wait_until("the Role to count", || doctor(&scoped).code == Some(2));
    doctor(&scoped).says("may not get pods/exec, create pods/exec\n").says("kubeconfig create");

    namespace.edit_kubeconfig(|kubeconfig| kubeconfig["users"][0]["user"]["token"] = "x".into());
    doctor(&scoped).exits(2).says("expired or revoked").says("kubeconfig refresh");
}
