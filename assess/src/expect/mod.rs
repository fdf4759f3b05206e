//! What a host must have: the file of `--expect`, and the `expect.*` checks.

mod devices;
mod host;
mod profile;

use nodewell_proto::{Check, CheckId, DiskKind, Grade};
use serde::{Deserialize, Deserializer, de};

pub use self::profile::profile;
use crate::builder::UNMEASURED;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::settings::{Size, Speed, Version};

pub(crate) const HOST: Descriptor = of_line("The machine's model and firmware", OF_HOST);
pub(crate) const CPU: Descriptor = of_line("The CPUs are as expected", OF_HOST);
pub(crate) const MEMORY: Descriptor = of_line("The memory is as expected", OF_HOST);
pub(crate) const SWAP: Descriptor = of_line("Swap is on or off as expected", OF_HOST);
pub(crate) const GPU: Descriptor = of_line("The GPUs are as expected", OF_DEVICES);
pub(crate) const DISK: Descriptor = of_line("The disks are as expected", OF_DEVICES);
pub(crate) const NET: Descriptor = of_line("The network links are as expected", OF_DEVICES);
pub(crate) const REQUIRE: Descriptor = Descriptor {
    title: "A check was really measured",
    reads: "`require` in the file given to `--expect`.",
    judges: "Fails when a check of that id is unknown, or when none was measured.",
    section: None,
    subjects: Subjects::Host,
};

const OF_HOST: &str =
    "Fails when the line is not met or cannot be verified, and names what was found.";
const OF_DEVICES: &str = "Fails when fewer devices meet the line than its count, and names what was found. A \
        device counts for one line only.";

const fn of_line(title: &'static str, judges: &'static str) -> Descriptor {
    let reads = "The file given to `--expect`, and the facts that the other checks use.";
    Descriptor { title, reads, judges, section: None, subjects: Subjects::Host }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectations {
    pub version: Version,
    /// Checks that must be measured.
    require: Vec<CheckId>,
    host: Option<Host>,
    cpu: Option<Cpu>,
    memory: Option<Memory>,
    swap: Option<Swap>,
    gpu: Vec<Gpu>,
    disk: Vec<Disk>,
    net: Vec<Net>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Host {
    model: Option<String>,
    firmware: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Cpu {
    min_threads: Option<u32>,
    model: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Memory {
    min: Size,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Swap {
    enabled: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Gpu {
    count: Option<u16>,
    driver: Option<String>,
    render: Option<bool>,
    compute: Option<bool>,
    model: Option<String>,
    pci_id: Option<String>,
    firmware: Option<String>,
    min_vram: Option<Size>,
    min_pcie_width: Option<u32>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Disk {
    count: Option<u16>,
    #[serde(default, deserialize_with = "disk_kind")]
    kind: Option<DiskKind>,
    min_size: Option<Size>,
    model: Option<String>,
    firmware: Option<String>,
    min_pcie_width: Option<u32>,
    max_power_on_hours: Option<u64>,
}

fn disk_kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<DiskKind>, D::Error> {
    let name = String::deserialize(deserializer)?;
    let unknown = || de::Error::unknown_variant(&name, &["nvme", "ssd", "hdd"]);
    DiskKind::from_name(&name).ok_or_else(unknown).map(Some)
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Net {
    count: Option<u16>,
    driver: Option<String>,
    min_speed: Option<Speed>,
}

impl Expectations {
    pub fn is_empty(&self) -> bool {
        let Self { version: _, require, host, cpu, memory, swap, gpu, disk, net } = self;
        require.len() + gpu.len() + disk.len() + net.len() == 0
            && host.is_none()
            && cpu.is_none()
            && memory.is_none()
            && swap.is_none()
    }
}

pub(crate) fn grade(context: &mut Context, expectations: &Expectations) {
    for (position, id) in expectations.require.iter().enumerate() {
        if !expectations.require[..position].contains(id) {
            require(context, *id);
        }
    }
    host::grade(context, expectations);
    devices::grade(context, expectations);
}

/// A subject that is skipped beside measured ones, such as a BMC among GPUs, is no gap.
fn require(context: &mut Context, id: CheckId) {
    let checks: Vec<_> = context.checks.iter().filter(|check| check.id == id.name()).collect();
    let is_measured =
        |check: &Check| check.grade().is_measured() && check.fault(UNMEASURED).is_none();
    let measured = checks.iter().filter(|check| is_measured(check)).count();
    let gap = if measured == 0 && checks.iter().all(|it| it.grade() == Grade::Skip) {
        Grade::Skip
    } else {
        Grade::Unknown
    };
    let gaps: Vec<_> =
        checks.iter().filter(|it| it.grade() == gap || it.fault(UNMEASURED).is_some()).collect();
    let found = gaps.iter().map(|it| {
        format!(
            "{} is {gap} ({})",
            if it.subject.is_empty() { "it" } else { &it.subject },
            it.summary
        )
    });
    let found = found.collect::<Vec<_>>().join(", ");
    let advice = gaps.iter().map(|check| check.advice.clone()).find(|advice| !advice.is_empty());

    let mut check = context.check(CheckId::ExpectRequire, id.name(), id.name());
    check.measure("measured", measured as u64);
    if measured == 0 || !found.is_empty() {
        check.note("found", &*found);
        let advice = advice.unwrap_or_else(|| {
            "Fit the hardware or load its driver, or take this id out of `require`.".to_owned()
        });
        check.fault(
            Grade::Fail,
            "found",
            format!("{} must be measured, but {found}", id.name()),
            advice,
        );
    }
    check.finish("measured");
}

/// Models are written in many ways, so a part of one matches, in any case and spacing.
fn is_model(wanted: &str, model: &str) -> bool {
    let plain = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    plain(model).contains(&plain(wanted))
}

/// The whole text must match, but a `*` at the end stands for any rest.
fn is_named(wanted: &str, name: &str) -> bool {
    let (wanted, name) = (wanted.trim().to_lowercase(), name.to_lowercase());
    wanted.strip_suffix('*').map_or(name == wanted, |start| name.starts_with(start))
}

/// One demand of a line, held against one thing.
struct Term {
    wanted: String,
    found: String,
    is_met: bool,
}

#[derive(Default)]
struct Terms(Vec<Term>);

impl Terms {
    fn text(
        &mut self,
        name: &str,
        wanted: Option<&str>,
        found: &str,
        matches: fn(&str, &str) -> bool,
    ) {
        let Some(wanted) = wanted else { return };
        let shown = if found.is_empty() { format!("no {name}") } else { format!("{name} {found}") };
        self.0.push(Term {
            wanted: format!("{name} {wanted}"),
            found: shown,
            is_met: matches(wanted, found),
        });
    }

    /// `name` is for when nothing could be read.
    fn at_least(
        &mut self,
        name: &str,
        wanted: Option<u64>,
        found: Option<u64>,
        show: fn(u64) -> String,
    ) {
        let Some(wanted) = wanted else { return };
        self.0.push(Term {
            wanted: format!("at least {}", show(wanted)),
            found: found.map_or_else(|| format!("{name} unknown"), show),
            is_met: found >= Some(wanted),
        });
    }

    fn flag(&mut self, name: &str, wanted: Option<bool>, found: Option<bool>) {
        let Some(wanted) = wanted else { return };
        let show = |flag| if flag { name.to_owned() } else { format!("no {name}") };
        let shown = found.map_or_else(|| format!("{name} unknown"), show);
        self.0.push(Term { wanted: show(wanted), found: shown, is_met: found == Some(wanted) });
    }

    fn are_met(&self) -> bool {
        self.0.iter().all(|term| term.is_met)
    }

    fn wanted(&self) -> String {
        self.0.iter().map(|term| &*term.wanted).collect::<Vec<_>>().join(", ")
    }

    /// What falls short, or if nothing does, all that was found.
    fn found(&self) -> String {
        let are_met = self.are_met();
        self.0
            .iter()
            .filter(|term| are_met || !term.is_met)
            .map(|term| &*term.found)
            .collect::<Vec<_>>()
            .join(", ")
    }
}
