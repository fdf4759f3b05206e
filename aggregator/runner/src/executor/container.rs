//! What the Kubernetes and Docker executors have in common.

use std::collections::BTreeMap;

use super::interface::{SandboxPaths, WORKSPACE};
use super::plan::SandboxPlan;
use crate::fault::Fault;

pub const INSTANCE_LABEL: &str = "nodewell/instance";
pub const SANDBOX_LABEL: &str = "nodewell/sandbox";

/// The container's first process. It waits on a stdin that nobody writes to, which needs no
/// `sleep`, and reaps orphans meanwhile. USR1 comes from the dead man's switch.
const HOLD_OPEN: [&str; 3] = ["sh", "-c", FIRST_SCRIPT];
pub const FIRST_SCRIPT: &str = "trap 'exit 143' TERM; trap 'exit 75' USR1; exec 3<&0; \
    while :; do read -r _ <&3 & wait $!; [ $? -gt 128 ] || exit 76; done";

/// The exit code of [`HOLD_OPEN`] when the runner's stream closed.
pub const ABANDONED: i32 = 75;

/// The shell ignores the last two words. The agent tells a run's container from others by them.
pub fn first_command<'a>(plan: &SandboxPlan<'a>) -> Vec<&'a str> {
    HOLD_OPEN.into_iter().chain(["nodewell-sandbox", plan.id.as_str()]).collect()
}

/// Generated ids only. Names that users chose go in [`descriptions`].
pub fn labels(instance: &str, plan: &SandboxPlan<'_>) -> BTreeMap<String, String> {
    let managed_by = ("app.kubernetes.io/managed-by", "nodewell");
    owned([managed_by, (INSTANCE_LABEL, instance), (SANDBOX_LABEL, plan.id.as_str())])
}

pub fn descriptions(plan: &SandboxPlan<'_>) -> BTreeMap<String, String> {
    owned([
        ("nodewell/repo", &plan.revision.repo),
        ("nodewell/workflow", &plan.job.name),
        ("nodewell/ref", &plan.revision.full_ref),
        ("nodewell/sha", plan.revision.sha.as_str()),
    ])
}

pub fn owned<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

pub fn paths(plan: &SandboxPlan<'_>) -> SandboxPaths {
    let workspace_name = plan.job.workspace.as_deref().unwrap_or(WORKSPACE).to_owned();
    SandboxPaths { root: String::new(), workspace_name, is_container: true }
}

/// The fault for an image pull that a retry will not fix. Only the runtime's message tells the
/// cases apart.
pub fn pull_fault(image: &str, message: &str) -> Option<Fault> {
    let words = message.replace(image, "").to_lowercase();
    let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
    // These are the messages of containerd, Docker, and CRI-O or Podman. containerd's also contains
    // "not found", so this test comes first.
    if says(&["no match for platform", "no matching manifest", "no image found in"]) {
        Some(foreign_image(image, message))
    } else if says(&["unauthorized", "forbidden", "denied", "basic auth", "authorization failed"]) {
        Some(Fault::infrastructure(format!("the pull of the image {image} was denied: {message}")))
    } else if says(&[
        "not found",
        "notfound",
        "manifest unknown",
        "name unknown",
        "invalid reference",
    ]) {
        Some(Fault::code(format!("the image {image} does not exist: {message}")))
    } else {
        None
    }
}

/// What the kernel says of a program for another architecture.
pub const FOREIGN_PROGRAM: &str = "exec format error";

pub fn foreign_image(image: &str, sign: &str) -> Fault {
    Fault::code(format!(
        "the image {image} is not built for the node's architecture; use one that is, or name \
         its own as `arch` under `needs`: {sign}"
    ))
}

pub fn start_fault(plan: &SandboxPlan<'_>, message: &str) -> Fault {
    if message.contains("executable file not found") || message.contains("executable file `sh`") {
        plan.missing_program(true, "sh")
    } else {
        Fault::infrastructure(format!("the container did not start: {message}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fault::FaultKind;

    #[test]
    fn an_images_own_name_does_not_decide_whose_fault_it_is() {
        let kind = |message| pull_fault("acme/denied:1", message).map(|fault| fault.kind);
        assert_eq!(kind("acme/denied:1: not found"), Some(FaultKind::Code));
        assert_eq!(kind("acme/denied:1: 401 Unauthorized"), Some(FaultKind::Infrastructure));
        assert_eq!(kind("acme/denied:1: connection refused"), None);
    }

    #[test]
    fn an_image_for_another_architecture_is_not_said_to_be_missing() {
        for message in [
            "no match for platform in manifest: not found",
            "no matching manifest for linux/amd64 in the manifest list entries",
            "no image found in image index for architecture amd64, variant \"\", OS linux",
        ] {
            assert_eq!(pull_fault("a:1", message), Some(foreign_image("a:1", message)));
        }
    }
}
