//! Passes this host's GPUs into a Docker container.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bollard::models::{DeviceMapping, DeviceRequest, HostConfig};
use nodewell_workflow::GpuNeed;

use crate::fault::{Fault, Sign};

const NVIDIA: &str = "nvidia";

/// `root` is `/` but in tests.
pub fn pass_in(config: &mut HostConfig, need: &GpuNeed, root: &Path) -> Result<(), Fault> {
    let mut devices = Vec::new();
    for (name, driver) in render_nodes(root) {
        if driver != NVIDIA && need.is_met_by(&driver) {
            devices.push(format!("dev/dri/{name}"));
            devices.extend((driver == "amdgpu").then(|| "dev/kfd".to_owned()));
        }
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
    if need.is_met_by(NVIDIA) && root.join("proc/driver/nvidia").exists() {
        config.device_requests = Some(vec![DeviceRequest {
            count: Some(-1),
            capabilities: Some(vec![vec!["gpu".to_owned()]]),
            ..DeviceRequest::default()
        }]);
    }
    if config.devices.is_none() && config.device_requests.is_none() {
        let needs = nodewell_workflow::Needs { gpu: Some(need.clone()), ..Default::default() };
        let reason = format!("it needs {needs}, and this host has no such device");
        return Err(Fault::infrastructure(reason).with(Sign::UnmetNeed));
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
        let passed = |need| {
            let mut config = HostConfig::default();
            pass_in(&mut config, &need, root)?;
            let paths = config.devices.into_iter().flatten().filter_map(|it| it.path_on_host);
            Ok::<_, Fault>((paths.collect::<Vec<_>>().join(" "), config.device_requests.is_some()))
        };
        let driver = |name: &str| GpuNeed::Driver(name.into());
        assert_eq!(passed(driver("amdgpu")), Ok(("/dev/dri/renderD129 /dev/kfd".into(), false)));
        assert_eq!(passed(GpuNeed::Any).unwrap().0.split(' ').count(), 3);
        assert_eq!(passed(driver("nvidia")).unwrap_err().sign, Some(Sign::UnmetNeed));
        std::fs::create_dir_all(root.join("proc/driver/nvidia")).unwrap();
        assert_eq!(passed(driver("nvidia")), Ok((String::new(), true)));
    }
}
