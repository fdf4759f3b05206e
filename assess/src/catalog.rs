//! The list of every rule, descriptor and section of the policy. The build fails if one is left
//! out.

use nodewell_proto::CheckId;
use serde::Deserialize;

use crate::context::Context;
use crate::descriptor::Descriptor;
use crate::rules::{
    clock, custom, disk, ecc, fan, filesystem, gpu, ignore, kernel, memory, multipath, net, pci,
    power, pressure, raid, rdma, thermal, throttle, workload, zfs,
};
use crate::settings::{self, Ignore, Section, Version};
use crate::{baseline, burn_in, expect};

pub(crate) fn descriptor(id: CheckId) -> &'static Descriptor {
    match id {
        CheckId::GpuDriver => &gpu::DRIVER,
        CheckId::GpuRender => &gpu::RENDER,
        CheckId::GpuErrors => &gpu::errors::ERRORS,
        CheckId::GpuThrottle => &gpu::throttle::THROTTLE,
        CheckId::GpuLink => &gpu::link::LINK,
        CheckId::DiskSmart => &disk::SMART,
        CheckId::DiskSpace => &filesystem::space::SPACE,
        CheckId::DiskFilesystem => &filesystem::errors::FILESYSTEM,
        CheckId::DiskRaid => &raid::RAID,
        CheckId::DiskZfs => &zfs::ZFS,
        CheckId::DiskMultipath => &multipath::MULTIPATH,
        CheckId::ThermalSensor => &thermal::SENSOR,
        CheckId::ThermalThrottle => &throttle::THROTTLE,
        CheckId::ThermalFan => &fan::FAN,
        CheckId::PressureCpu => &pressure::CPU,
        CheckId::PressureMemory => &pressure::MEMORY,
        CheckId::PressureIo => &pressure::IO,
        CheckId::MemoryAvailable => &memory::AVAILABLE,
        CheckId::MemorySize => &memory::SIZE,
        CheckId::MemorySwap => &memory::swap::SWAP,
        CheckId::MemoryOom => &memory::oom::OOM,
        CheckId::MemoryEcc => &ecc::ECC,
        CheckId::PciDevice => &pci::device::DEVICE,
        CheckId::PciAer => &pci::aer::AER,
        CheckId::PciLink => &pci::link::LINK,
        CheckId::NetLink => &net::LINK,
        CheckId::NetRdma => &rdma::RDMA,
        CheckId::KernelLog => &kernel::LOG,
        CheckId::KernelReboot => &kernel::reboot::REBOOT,
        CheckId::PowerSupply => &power::SUPPLY,
        CheckId::PowerCpu => &power::cpu::CPU,
        CheckId::BmcLog => &power::bmc::LOG,
        CheckId::ClockSync => &clock::SYNC,
        CheckId::WorkloadCpu => &workload::CPU,
        CheckId::WorkloadMemory => &workload::MEMORY,
        CheckId::WorkloadIo => &workload::IO,
        CheckId::WorkloadGpu => &gpu::workload::GPU,
        CheckId::CustomFile => &custom::FILE,
        CheckId::PolicyIgnore => &ignore::IGNORE,
        CheckId::ExpectHost => &expect::HOST,
        CheckId::ExpectCpu => &expect::CPU,
        CheckId::ExpectMemory => &expect::MEMORY,
        CheckId::ExpectSwap => &expect::SWAP,
        CheckId::ExpectGpu => &expect::GPU,
        CheckId::ExpectDisk => &expect::DISK,
        CheckId::ExpectNet => &expect::NET,
        CheckId::ExpectRdma => &expect::RDMA,
        CheckId::ExpectCard => &expect::CARD,
        CheckId::ExpectRequire => &expect::REQUIRE,
        CheckId::ExpectBaseline => &baseline::BASELINE,
        CheckId::BurnInLoad => &burn_in::LOAD,
        CheckId::BurnInDrive => &burn_in::DRIVE,
        CheckId::BurnInThrottle => &burn_in::THROTTLE,
    }
}

pub(crate) fn grade(context: &mut Context, policy: &Policy) {
    kernel::events::attribute(context, &policy.kernel);
    gpu::grade(context, &policy.gpu);
    disk::grade(context, &policy.disk, (&policy.thermal, &policy.sensor));
    filesystem::grade(context, &policy.filesystem);
    raid::grade(context);
    zfs::grade(context);
    multipath::grade(context);
    thermal::grade(context, &policy.thermal, &policy.sensor);
    throttle::grade(context, &policy.throttle);
    fan::grade(context, &policy.thermal);
    pressure::grade(context, &policy.pressure, &policy.memory);
    memory::grade(context, &policy.memory);
    ecc::grade(context, &policy.ecc);
    pci::grade(context, &policy.pci);
    net::grade(context, &policy.net);
    rdma::grade(context, &policy.net);
    kernel::grade(context, &policy.kernel);
    kernel::reboot::grade(context, &policy.kernel);
    power::grade(context, &policy.power);
    clock::grade(context, &policy.clock);
    workload::grade(context, &policy.workload);
    gpu::workload::grade(context);
    custom::grade(context);
}

macro_rules! policy {
    ($($section:ident: $settings:ty,)+) => {
        /// Every threshold, and the checks that the operator has switched off.
        #[derive(Clone, Debug, Default, Deserialize, PartialEq)]
        #[serde(default, deny_unknown_fields)]
        pub struct Policy {
            version: Version,
            $(pub $section: $settings,)+
            pub(crate) sensor: Vec<thermal::SensorLimits>,
            pub(crate) ignore: Vec<Ignore>,
        }

        impl Policy {
            fn sections(&self) -> Vec<(&'static Section, Vec<(&'static str, String)>)> {
                vec![$((<$settings>::SECTION, self.$section.values())),+]
            }
        }
    };
}

policy! {
    daemon: settings::Settings,
    gpu: gpu::errors::Settings,
    disk: disk::Settings,
    filesystem: filesystem::Settings,
    thermal: thermal::Settings,
    throttle: throttle::Settings,
    pressure: pressure::Settings,
    memory: memory::Settings,
    ecc: ecc::Settings,
    pci: pci::aer::Settings,
    net: net::Settings,
    kernel: kernel::Settings,
    power: power::Settings,
    clock: clock::Settings,
    workload: workload::Settings,
    burn_in: burn_in::Settings,
}

/// A check in words, with the thresholds of a policy filled in.
pub struct Description {
    pub title: &'static str,
    pub reads: &'static str,
    pub judges: String,
    /// The name of the section of the policy that holds its thresholds, and that section's
    /// defaults.
    pub section: Option<(&'static str, String)>,
}

impl Policy {
    pub fn describe(&self, id: CheckId) -> Description {
        let Descriptor { title, reads, judges, section, .. } = descriptor(id);
        let own =
            self.sections().into_iter().find(|it| Some(it.0.name) == section.map(|it| it.name));
        let fill = |text: String, (key, value): (&str, String)| {
            text.replace(&format!("{{{key}}}"), &value)
        };
        Description {
            title,
            reads,
            judges: own.into_iter().flat_map(|(_, values)| values).fold((*judges).to_owned(), fill),
            section: section.map(|section| (section.name, section.as_toml())),
        }
    }

    /// The defaults as a file, with a comment on each.
    pub fn defaults_as_toml() -> String {
        let mut text = format!(
            "# A check alarms when a value reaches its limit. Any limit can be \"off\".\n\
             # A policy needs only the keys that it changes.\nversion = {}\n",
            Version::NEWEST
        );
        for (section, _) in Self::default().sections() {
            text.push('\n');
            text.push_str(&section.as_toml());
        }
        text + "\n# Sets the limits of one sensor or disk, in place of its own.\n\
                # [[sensor]]\n# subject = \"coretemp/Package*\"\n# warn = 85\n# fail = 95\n\
                \n# Switches a check off. With no subject, it is off for every subject.\n\
                # [[ignore]]\n# id = \"thermal.sensor\"\n# subject = \"nct6798/AUXTIN*\"\n\
                # reason = \"Nothing is wired to these inputs.\"\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limit;

    #[test]
    fn the_printed_defaults_read_back_as_the_defaults() {
        assert_eq!(toml::from_str(&Policy::defaults_as_toml()), Ok(Policy::default()));
    }

    #[test]
    fn a_policy_changes_only_the_keys_that_it_names() {
        let mut expected = Policy::default();
        expected.pressure.cpu_some_warn = Limit(None);
        assert_eq!(toml::from_str("version = 1\npressure.cpu_some_warn = 'off'"), Ok(expected));
    }

    #[test]
    fn every_threshold_in_a_description_is_a_key_of_its_section() {
        for id in CheckId::ALL {
            let judges = Policy::default().describe(*id).judges;
            assert!(!judges.contains('{'), "{id}: {judges}");
        }
    }
}
