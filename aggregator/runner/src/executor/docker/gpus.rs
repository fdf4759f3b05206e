//! Passes this host's GPUs into a Docker container.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bollard::models::{DeviceMapping, DeviceRequest, HostConfig};
use nodewell_workflow::{GpuNeed, Needs};

use crate::fault::{Fault, Sign};

const NVIDIA: &str = "nvidia";

/// A run gets all the GPUs that meet its need, or as many as `gpus` says. `fit_drivers` names the
/// drivers whose GPUs have enough memory. `root` is `/` except in tests.
pub fn pass_in(
    config: &mut HostConfig,
    needs: &Needs,
    fit_drivers: &[String],
    root: &Path,
) -> Result<(), Fault> {
    let need = match (&needs.gpu, fit_drivers.first()) {
        (None, _) => return Ok(()),
        (Some(GpuNeed::Any), Some(driver))
            if needs.gpus.is_some() || needs.gpu_memory().is_some() =>
        {
            GpuNeed::Driver(driver.clone())
        }
        (Some(need), _) => need.clone(),
    };
    let unmet = |found: &str| {
        let reason = format!("it needs {needs}, and this host has {found}");
        Err(Fault::infrastructure(reason).with(Sign::UnmetNeed))
    };
    let has_nvidia = need.is_met_by(NVIDIA) && root.join("proc/driver/nvidia").exists();
    let mut nodes: Vec<_> = render_nodes(root)
        .filter(|(_, driver)| driver != NVIDIA && need.is_met_by(driver))
        .collect();
    nodes.sort();
    if let Some(count) = needs.gpus.map(|count| count as usize) {
        // NVIDIA's toolkit counts its own.
        if !has_nvidia && nodes.len() < count {
            return unmet(&nodes.len().to_string());
        }
        nodes.truncate(if has_nvidia { 0 } else { count });
    }
    let mut devices = Vec::new();
    for (name, driver) in nodes {
        devices.push(format!("dev/dri/{name}"));
        devices.extend((driver == "amdgpu").then(|| "dev/kfd".to_owned()));
    }
    devices.sort();
    devices.dedup();
    for device in devices {
        let Ok(metadata) = root.join(&device).metadata() else { continue };
        config.devices.get_or_insert_default().push(DeviceMapping {
            path_on_host: Some(format!("/{device}")),
            path_in_container: Some(format!("/{device}")),
            cgroup_permissions: Some("rw".to_owned()),
        });
        // The image's user need not be root, and knows no `render` group of this host.
        let (groups, group) = (config.group_add.get_or_insert_default(), metadata.gid());
        if group != 0 && !groups.contains(&group.to_string()) {
            groups.push(group.to_string());
        }
    }
    // NVIDIA's devices are of no use without the libraries that its toolkit adds.
    if has_nvidia {
        config.device_requests = Some(vec![DeviceRequest {
            count: Some(needs.gpus.map_or(-1, i64::from)),
            capabilities: Some(vec![vec!["gpu".to_owned()]]),
            ..DeviceRequest::default()
        }]);
    }
    if config.devices.is_none() && config.device_requests.is_none() {
        return unmet("no such device");
    }
    Ok(())
}

/// Each one's name and driver.
fn render_nodes(root: &Path) -> impl Iterator<Item = (String, String)> {
    root.join("sys/class/drm").read_dir().into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok().filter(|it| it.starts_with("renderD"))?;
        let driver = entry.path().join("device/driver").read_link().ok()?;
        Some((name, driver.file_name()?.to_str()?.to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_devices_of_the_needed_driver_are_passed_in() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        std::fs::create_dir_all(root.join("dev/dri")).unwrap();
        std::fs::write(root.join("dev/kfd"), "").unwrap();
        for (name, driver) in [("renderD128", "i915"), ("renderD129", "amdgpu")] {
            let device = root.join("sys/class/drm").join(name).join("device");
            std::fs::create_dir_all(&device).unwrap();
            std::os::unix::fs::symlink(format!("../{driver}"), device.join("driver")).unwrap();
            std::fs::write(root.join("dev/dri").join(name), "").unwrap();
        }
        let passed = |gpu, gpus, fit: &[String]| {
            let (mut config, needs) =
                (HostConfig::default(), Needs { gpu: Some(gpu), gpus, ..Needs::default() });
            pass_in(&mut config, &needs, fit, root)?;
            let paths = config.devices.into_iter().flatten().filter_map(|it| it.path_on_host);
            let of_nvidia = config.device_requests.and_then(|requests| requests[0].count);
            Ok::<_, Fault>((paths.collect::<Vec<_>>().join(" "), of_nvidia))
        };
        let driver = |name: &str| GpuNeed::Driver(name.into());
        let amd = Ok(("/dev/dri/renderD129 /dev/kfd".into(), None));
        assert_eq!(passed(driver("amdgpu"), None, &[]), amd);
        assert_eq!(passed(GpuNeed::Any, None, &[]).unwrap().0.split(' ').count(), 3);
        assert_eq!(passed(GpuNeed::Any, Some(1), &["amdgpu".into()]), amd);
        assert!(passed(driver("amdgpu"), Some(2), &[]).unwrap_err().reason.ends_with("host has 1"));
        assert_eq!(passed(driver("nvidia"), None, &[]).unwrap_err().sign, Some(Sign::UnmetNeed));
        std::fs::create_dir_all(root.join("proc/driver/nvidia")).unwrap();
        assert_eq!(passed(driver("nvidia"), None, &[]), Ok((String::new(), Some(-1))));
        assert_eq!(passed(GpuNeed::Any, Some(2), &[]), Ok((String::new(), Some(2))));
    }
}
