//! What the name of a control group says of it, in the systemd and the cgroupfs layout.

const ID_DIGITS: usize = 64;
const RUNTIMES: [&str; 4] = ["cri-containerd-", "crio-", "docker-", "libpod-"];

/// `ID`, `cri-containerd-ID.scope`, or `POD.slice:cri-containerd:ID` where the kubelet and the
/// runtime disagree on the layout. A runtime's own helper, `crio-conmon-ID.scope`, is no container.
pub(super) fn container_id(name: &str) -> Option<&str> {
    let name = name.strip_suffix(".scope").unwrap_or(name).rsplit(':').next()?;
    let id = RUNTIMES.iter().find_map(|runtime| name.strip_prefix(runtime)).unwrap_or(name);
    (id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
}

/// `podUID`, or `kubepods-burstable-podUID.slice` with underscores in the UID.
pub(super) fn pod_uid(name: &str) -> Option<String> {
    let (_, uid) = name.split(".slice").next()?.rsplit_once("pod")?;
    let is_uid = (32..=36).contains(&uid.len())
        && uid.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-_".contains(&byte));
    is_uid.then(|| uid.replace('_', "-"))
}

/// Whether a runtime creates its pods or containers directly in this group.
pub(super) fn is_runtime_parent(name: &str) -> bool {
    ["docker", "system.slice", "burstable", "besteffort"].contains(&name)
        || name.contains("kubepods")
}
