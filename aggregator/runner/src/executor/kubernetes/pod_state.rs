//! Reads a pod's status. The functions are pure, so that each kind of failure can be tested.

use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodCondition};
use nodewell_workflow::Service;

use super::helper;
use super::job::{STEPS_CONTAINER, service_of};
use crate::executor::container;
use crate::executor::plan::SandboxPlan;
use crate::fault::{Fault, FaultKind, Sign};

pub enum Start {
    Running,
    /// With a reason, where there is one worth telling.
    Waiting(Option<String>),
}

pub fn start(pod: &Pod, plan: &SandboxPlan<'_>) -> Result<Start, Fault> {
    let services = &plan.job.services;
    helper::failure(pod).map_or(Ok(()), Err)?;
    end(pod).or_else(|| failing_service(pod, services)).map_or(Ok(()), Err)?;
    let mut reason = condition(pod, "PodScheduled", "False")
        .map(|it| format!("the pod cannot be scheduled: {}", words(&it.message)));
    for status in containers(pod).filter(|status| status.name != helper::NAME) {
        let service = service_of(services, &status.name);
        let image = service.map_or(plan.image()?, |service| &service.image);
        let state = status.state.clone().unwrap_or_default();
        if let Some(ended) = state.terminated.filter(|_| service.is_none()) {
            let how = format!("{} (exit code {})", words(&ended.message), ended.exit_code);
            return Err(container::start_fault(plan, &how));
        }
        let Some(waiting) = state.waiting else { continue };
        let message = words(&waiting.message);
        match (words(&waiting.reason), service) {
            ("ErrImagePull" | "ImagePullBackOff", _) => {
                container::pull_fault(image, message).map_or(Ok(()), Err)?;
                reason = Some(format!("the image {image} cannot be pulled: {message}"));
            }
            ("InvalidImageName", _) => {
                return Err(Fault::code(format!("{image} is not an image's name: {message}")));
            }
            ("RunContainerError", Some(service)) => {
                return Err(Fault::code(format!(
                    "the service {} did not start: {message}",
                    service.name
                )));
            }
            ("ErrImageNeverPull" | "CreateContainerConfigError" | "RunContainerError", _) => {
                return Err(container::start_fault(plan, message));
            }
            ("CreateContainerError", None) if message.contains("cannot load seccomp profile") => {
                return Err(Fault::infrastructure(format!(
                    "the node lacks the seccomp profile for image builds; install it there, or \
                     give the size a `node_selector`: {message}"
                )));
            }
            ("CreateContainerError", _) => match container::start_fault(plan, message) {
                missing_sh if missing_sh.kind == FaultKind::Code => return Err(missing_sh),
                transient => reason = Some(transient.reason),
            },
            _ => {}
        }
    }
    Ok(if is_running(pod) { Start::Running } else { Start::Waiting(reason) })
}

pub fn is_running(pod: &Pod) -> bool {
    steps(pod).and_then(|status| status.state.as_ref()?.running.as_ref()).is_some()
}

/// What the status says ended the pod, if it says. Plain deletion leaves no sign here.
pub fn end(pod: &Pod) -> Option<Fault> {
    let status = pod.status.as_ref()?;
    let node = pod.spec.as_ref().map_or("", |spec| words(&spec.node_name));
    let message = words(&status.message);
    let ended = steps(pod).and_then(|status| status.state.as_ref()?.terminated.as_ref());
    match words(&status.reason) {
        "" => {}
        "Evicted" if message.contains("exceed") && !message.contains("was low on") => {
            return Some(
                Fault::step_failed(format!(
                    "the run went over its limit of ephemeral storage: {message}"
                ))
                .with(Sign::OwnLimit),
            );
        }
        "Evicted" => {
            return Some(
                Fault::node(format!("the pod was evicted by node {node}: {message}"))
                    .with(Sign::Evicted),
            );
        }
        reason => {
            return Some(Fault::node(format!("node {node} ended the pod ({reason}): {message}")));
        }
    }
    if let Some(disruption) = condition(pod, "DisruptionTarget", "True") {
        let message = words(&disruption.message);
        return match words(&disruption.reason) {
            // The status that follows says whose fault it is.
            "TerminationByKubelet" => None,
            "DeletionByTaintManager" | "DeletionByPodGC" => {
                Some(Fault::node(format!("node {node} was lost: {message}")).with(Sign::NodeLost))
            }
            _ => pod
                .metadata
                .deletion_timestamp
                .as_ref()
                .map(|_| Fault::infrastructure(format!("the pod was evicted: {message}"))),
        };
    }
    if let Some(fault) = containers(pod).find_map(foreign_image) {
        return Some(fault);
    }
    // With cgroup v2 the kernel kills the whole container, not only the process.
    ended
        .filter(|ended| {
            ended.reason.as_deref() == Some("OOMKilled")
                && pod.metadata.deletion_timestamp.is_none()
        })
        .map(|_| Fault::step_failed("the container ran out of memory").with(Sign::OutOfMemory))
}

/// An image with a single manifest is pulled whatever it is for, and its first process then dies.
fn foreign_image(status: &ContainerStatus) -> Option<Fault> {
    let states = [&status.state, &status.last_state].into_iter().flatten();
    let mut messages = states.filter_map(|state| state.terminated.as_ref()?.message.as_deref());
    let is_foreign = |words: &str| {
        words.starts_with("exec ") && words.to_lowercase().contains(container::FOREIGN_PROGRAM)
    };
    (messages.any(is_foreign))
        .then(|| container::foreign_image(&status.image, container::FOREIGN_PROGRAM))
}

/// Steps would wait for such a service until their timeout, with nothing to say why.
pub fn failing_service(pod: &Pod, services: &[Service]) -> Option<Fault> {
    containers(pod).find_map(|status| {
        let service = service_of(services, &status.name)?;
        // Between restarts a sidecar may show as terminated, and never as `CrashLoopBackOff`.
        let now = status.state.as_ref().filter(|state| state.running.is_none())?;
        let before = || status.last_state.as_ref()?.terminated.as_ref();
        let code = now.terminated.as_ref().or_else(before)?.exit_code;
        (status.restart_count > 0 && code != 0).then(|| {
            Fault::code(format!("the service {} keeps exiting with code {code}", service.name))
        })
    })
}

/// The exit code of the steps' container, once it has ended.
pub fn exit_code(pod: &Pod) -> Option<i32> {
    Some(steps(pod)?.state.as_ref()?.terminated.as_ref()?.exit_code)
}

fn words(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or_default()
}

fn condition<'a>(pod: &'a Pod, kind: &str, status: &str) -> Option<&'a PodCondition> {
    let conditions = pod.status.as_ref()?.conditions.as_ref()?;
    conditions.iter().find(|condition| condition.type_ == kind && condition.status == status)
}

fn containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    let lists =
        pod.status.iter().flat_map(|it| [&it.init_container_statuses, &it.container_statuses]);
    lists.flatten().flatten()
}

fn steps(pod: &Pod) -> Option<&ContainerStatus> {
    containers(pod).find(|status| status.name == STEPS_CONTAINER)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_eviction_is_the_codes_only_for_its_own_limit() {
        let kind = |message: &str| {
            let pod = json!({"status": {"reason": "Evicted", "message": message}});
            end(&serde_json::from_value(pod).unwrap()).unwrap().kind
        };
        assert_eq!(
            kind("Container steps exceeded its local ephemeral storage limit"),
            FaultKind::StepFailed
        );
        assert_eq!(
            kind("The node was low on resource: memory. Usage exceeds its request"),
            FaultKind::Node
        );
    }
}
