//! Every threshold, and the checks that the operator has switched off.

mod values;

use std::fmt::Write;

use serde::Deserialize;

pub use self::values::{Limit, Percent, Size, Span, Speed};
use crate::CheckId;

/// Declares each setting once, for the type, its default and the printed file alike.
macro_rules! policy {
    ($(
        $(#[doc = $about:literal])+
        $section:ident: $type:ident {
            $($(#[doc = $doc:literal])* $key:ident: $kind:ty = $default:literal,)+
        }
    )+) => {
        #[derive(Clone, Debug, Default, Deserialize, PartialEq)]
        #[serde(default, deny_unknown_fields)]
        pub struct Policy {
            pub version: Version,
            $(pub $section: $type,)+
            pub ignore: Vec<Ignore>,
        }

        $(
            $(#[doc = $about])+
            #[derive(Clone, Debug, Deserialize, PartialEq)]
            #[serde(default, deny_unknown_fields)]
            pub struct $type {
                $($(#[doc = $doc])* pub $key: $kind,)+
            }

            impl Default for $type {
                fn default() -> Self {
                    Self { $($key: $default.to_string().parse().expect("a default is valid"),)+ }
                }
            }
        )+

        const SECTIONS: &[Section] = &[$(Section {
            name: stringify!($section),
            about: &[$($about),+],
            settings: &[$((&[$($doc),*], stringify!($key), stringify!($default))),+],
        }),+];
    };
}

struct Section {
    name: &'static str,
    about: &'static [&'static str],
    /// The comment, the key and the default of each.
    settings: &'static [(&'static [&'static str], &'static str, &'static str)],
}

policy! {
    /// How a grade changes from one sample to the next.
    daemon: Daemon {
        /// A temperature, a fan, a link or a shortage must stay so for this many samples.
        confirm_samples: u32 = 3,
    }
    /// gpu.errors
    gpu: Gpu {
        /// Corrected memory errors within the window.
        corrected_warn: Limit = 100,
        uncorrected_fail: Limit = 1,
        retired_pages_warn: Limit = 16,
        window: Span = "24h",
    }
    /// disk.smart
    disk: Disk {
        /// An error count that grew within this time is growing.
        growth_window: Span = "7d",
        /// An older reading is stale.
        stale_after: Span = "1h",
        /// The percentage of rated endurance that is used.
        endurance_warn: Limit = 90,
        endurance_fail: Limit = "off",
        /// Warn when the wear seen so far leads to 100% within this time.
        endurance_warn_within: Span = "60d",
        /// Reallocated sectors of ATA, and grown defects of SCSI.
        reallocated_warn: Limit = 17,
        reallocated_fail: Limit = 261,
        reallocated_growth_warn: Limit = 1,
        pending_warn: Limit = 2,
        pending_fail: Limit = 100,
        uncorrectable_warn: Limit = 1,
        uncorrectable_fail: Limit = "off",
        /// Errors on the cable.
        crc_growth_warn: Limit = 10,
        /// NVMe media errors.
        media_errors_warn: Limit = 1,
        media_errors_growth_fail: Limit = 1,
        /// A failed self-test fails the drive for this much of its running time, and then warns.
        self_test_fails_for: Span = "30d",
    }
    /// disk.space and disk.filesystem
    filesystem: Filesystem {
        used_warn: Percent = 90,
        used_fail: Percent = 98,
        /// This much free space is never too little.
        plenty: Size = "200GiB",
        inodes_warn: Percent = 90,
        inodes_fail: Percent = 99,
        /// A recorded error fails the filesystem for this long, and then warns.
        error_fails_for: Span = "24h",
    }
    /// thermal.sensor and thermal.fan, in degrees Celsius
    thermal: Thermal {
        /// A sensor that has a critical limit and no maximum warns this far below that limit.
        below_critical: Limit = 5,
        /// An alarm clears when the reading is this far below its limit.
        hysteresis: Limit = 3,
        /// These serve for a sensor that has no limits of its own.
        cpu_warn: Limit = 96,
        gpu_warn: Limit = 95,
        nvme_warn: Limit = 85,
        ssd_warn: Limit = 70,
        hdd_warn: Limit = 60,
        memory_warn: Limit = 85,
        other_warn: Limit = 95,
        /// A stopped fan fails when its device is within this much of a warning.
        fan_margin: Limit = 10,
    }
    /// thermal.throttle
    throttle: Throttle {
        /// The share of the window in which a CPU was throttled.
        time_warn: Percent = 10,
        /// Events within the window, where the kernel does not count the time.
        events_warn: Limit = 1000,
        window: Span = "10m",
    }
    /// pressure.cpu, pressure.memory and pressure.io: the share of the last minute spent stalled
    pressure: Pressure {
        cpu_some_warn: Percent = 80,
        memory_full_warn: Percent = 10,
        memory_full_fail: Percent = 40,
        io_full_warn: Percent = 30,
        io_full_fail: Percent = "off",
    }
    /// memory.available, memory.swap and memory.oom
    memory: Memory {
        /// These alarm when the available share is at or below them.
        available_warn: Percent = 5,
        available_fail: Percent = 1,
        /// This much available memory is never too little.
        plenty: Size = "16GiB",
        /// Swap alarms only while memory is short: no more than this is available,
        short_available: Percent = 10,
        /// or some task waited for memory for this share of the last minute.
        short_stall: Percent = 10,
        swap_used_warn: Percent = 80,
        /// In MiB a second.
        swap_in_warn: Limit = 10,
        /// Processes killed within the window because the host ran out of memory.
        oom_kills_warn: Limit = 1,
        oom_kills_fail: Limit = "off",
        oom_window: Span = "1h",
    }
    /// memory.ecc
    ecc: Ecc {
        /// Within the window.
        corrected_warn: Limit = 10,
        uncorrected_fail: Limit = 1,
        window: Span = "24h",
    }
    /// pci.aer
    pci: Pci {
        /// Within the window.
        corrected_warn: Limit = 100,
        nonfatal_warn: Limit = 1,
        window: Span = "1h",
        /// Since boot.
        fatal_fail: Limit = 1,
    }
    /// net.link
    net: Net {
        /// Within the window.
        carrier_losses_warn: Limit = 3,
        errors_warn: Limit = 100,
        window: Span = "1h",
    }
    /// clock.sync
    clock: Clock {
        /// The time that a time service gets after boot.
        grace: Span = "10m",
    }
    /// workload.cpu and workload.io: the share of the last minute in which all of a run was stalled
    workload: Workload {
        /// A run that has used up its own CPU limit is not judged,
        cpu_full_warn: Percent = 80,
        /// nor one that waits for memory at its own limit.
        io_full_warn: Percent = "off",
    }
}

/// Switches checks off.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    pub id: CheckId,
    /// A subject or an identity. A `*` at its end stands for any rest. Absent, it is every one.
    pub subject: Option<String>,
    pub reason: String,
}

impl Ignore {
    pub(crate) fn summary(&self) -> String {
        format!("switched off: {}", self.reason)
    }
}

/// The version of a file's format. There is one so far, and it need not be written.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(try_from = "i64")]
pub struct Version;

impl TryFrom<i64> for Version {
    type Error = String;

    fn try_from(version: i64) -> Result<Self, String> {
        (version == 1)
            .then_some(Self)
            .ok_or_else(|| format!("this agent reads version 1, not {version}"))
    }
}

impl Policy {
    /// The defaults as a file, with a comment on each.
    pub fn defaults_as_toml() -> String {
        let mut text = String::from(
            "# A check alarms when a value reaches its limit. Any limit can be \"off\".\n\
             # A policy needs only the keys that it changes.\nversion = 1\n",
        );
        for section in SECTIONS {
            text.push('\n');
            text.push_str(&section.as_toml());
        }
        text + "\n# Switches a check off. With no subject, it is off for every subject.\n\
                # [[ignore]]\n# id = \"thermal.sensor\"\n# subject = \"nct6798/AUXTIN*\"\n\
                # reason = \"Nothing is wired to these inputs.\"\n"
    }

    /// The defaults of one section.
    pub fn section_as_toml(name: &str) -> Option<String> {
        SECTIONS.iter().find(|section| section.name == name).map(Section::as_toml)
    }

    pub(crate) fn ignoring(&self, id: CheckId, subject: &str, identity: &str) -> Option<&Ignore> {
        let matches = |pattern: &str| match pattern.strip_suffix('*') {
            Some(start) => subject.starts_with(start) || identity.starts_with(start),
            None => pattern == subject || pattern == identity,
        };
        self.ignore.iter().find(|it| it.id == id && it.subject.as_deref().is_none_or(matches))
    }
}

impl Section {
    fn as_toml(&self) -> String {
        let comment =
            |lines: &[&str]| lines.iter().map(|line| format!("#{line}\n")).collect::<String>();
        let mut text = format!("{}[{}]\n", comment(self.about), self.name);
        for (doc, key, default) in self.settings {
            _ = writeln!(text, "{}{key} = {default}", comment(doc));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_printed_defaults_read_back_as_the_defaults() {
        assert_eq!(toml::from_str(&Policy::defaults_as_toml()), Ok(Policy::default()));
    }

    #[test]
    fn a_policy_changes_only_the_keys_that_it_names() {
        let mut expected = Policy::default();
        expected.pressure.cpu_some_warn = Limit(None);
        assert_eq!(toml::from_str("pressure.cpu_some_warn = 'off'"), Ok(expected));
    }
}
