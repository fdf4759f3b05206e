//! A node's latest snapshot, as it is held in memory.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use nodewell_proto::{
    Check, CheckId, Disk, DiskKind, Facts, Grade, PolicyStatus, Snapshot, Verdict,
};
use serde::{Deserialize, Deserializer, Serialize};

use super::input::clipped;
use super::part_observation::PartObservation;

const MAX_OVERRIDDEN: usize = 200;

/// The snapshot is held encoded and compressed, since there are thousands. What lists need is kept
/// beside it.
pub struct Report {
    compressed: Box<[u8]>,
    /// A cache, which is filled only for a node on which runs are watched.
    decoded: OnceLock<Arc<Snapshot>>,
    pub verdict: Verdict,
    /// The checks that warn or fail.
    pub problems: Vec<Check>,
    pub hardware: Hardware,
    /// Differs when a grade or the agent's memory does, and the snapshot must be saved at once.
    pub digest: u64,
    /// Differs when a part or a fault of one has come or gone.
    pub parts_digest: u64,
    pub policy: PolicyStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Hardware {
    pub cpu_model: String,
    pub cpu_threads: Option<u32>,
    pub memory_bytes: Option<u64>,
    pub kernel: String,
    /// What `uname -m` prints. Empty if the agent is too old to send it.
    #[serde(default)]
    pub arch: String,
    /// The GPUs that can render or compute.
    pub gpus: Vec<GpuSummary>,
    pub disks: Vec<DiskSummary>,
    /// The serial numbers of the machine and of its parts.
    #[serde(default)]
    pub serials: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct GpuSummary {
    /// The `identity` that the GPU's checks have.
    #[serde(skip)]
    pub identity: String,
    pub model: String,
    pub driver: String,
    pub render: bool,
    pub memory_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct DiskSummary {
    pub name: String,
    pub model: String,
    #[serde(default)]
    pub serial: String,
    /// The disk's bay, where the kernel knows it.
    #[serde(default)]
    pub slot: String,
    #[serde(deserialize_with = "disk_kind")]
    pub kind: Option<DiskKind>,
    pub size_bytes: Option<u64>,
    /// The grade of the disk's `disk.smart` check.
    pub grade: Grade,
    /// The `disk.smart` check advises a new drive. A drive that is only hot, say, needs none.
    pub replace: bool,
    pub percentage_used: Option<u32>,
    pub endurance_days_left: Option<u64>,
}

impl Report {
    pub fn new(encoded: &[u8], snapshot: &Snapshot, parts: &[PartObservation]) -> Self {
        let (mut digest, mut parts_digest) = (DefaultHasher::new(), DefaultHasher::new());
        let policy = snapshot.policy.clone().map(bounded).unwrap_or_default();
        parts.hash(&mut parts_digest);
        (parts_digest.finish(), &policy).hash(&mut digest);
        snapshot.memory.hash(&mut digest);
        for check in &snapshot.checks {
            (check.key(), check.grade).hash(&mut digest);
        }
        let problems = snapshot.checks.iter().filter(|check| check.grade().is_alarm());
        Self {
            compressed: lz4_flex::compress_prepend_size(encoded).as_slice().into(),
            decoded: OnceLock::new(),
            verdict: Verdict::of(&snapshot.checks),
            problems: problems.cloned().collect(),
            hardware: snapshot
                .facts
                .as_ref()
                .map(|facts| Hardware::of(facts, &snapshot.checks))
                .unwrap_or_default(),
            digest: digest.finish(),
            parts_digest: parts_digest.finish(),
            policy,
        }
    }

    pub fn restore(encoded: Vec<u8>) -> Option<Self> {
        let snapshot = Snapshot::read(encoded.as_slice()).ok()?;
        Some(Self::new(&encoded, &snapshot, &PartObservation::all(&snapshot)))
    }

    /// The very bytes that the agent sent.
    pub fn encoded(&self) -> Vec<u8> {
        lz4_flex::decompress_size_prepended(&self.compressed).expect("it was compressed here")
    }

    /// As [`Self::decode`], for a caller that asks again and again.
    pub fn decode_cached(&self) -> Arc<Snapshot> {
        self.decoded.get_or_init(|| Arc::new(self.decode())).clone()
    }

    /// Decoding is slow, so call this with the registry unlocked.
    pub fn decode(&self) -> Snapshot {
        Snapshot::read(self.encoded().as_slice()).expect("it was decoded when it arrived")
    }
}

/// The status is in every list of nodes, and an agent could make it large.
fn bounded(mut status: PolicyStatus) -> PolicyStatus {
    status.overridden.truncate(MAX_OVERRIDDEN);
    let files =
        status.group_files.iter_mut().flat_map(|files| [&mut files.policy, &mut files.expect]);
    let names =
        files.flatten().flat_map(|file| [&mut file.group, &mut file.digest, &mut file.text]);
    let texts =
        names.chain(&mut status.overridden).chain([&mut status.refusal, &mut status.own_error]);
    texts.for_each(|text| *text = clipped(text));
    status
}

fn serials(facts: &Facts) -> Vec<String> {
    let boards = facts.nvml.iter().flat_map(|nvml| &nvml.gpus).map(|gpu| &gpu.serial);
    let all = (facts.host.iter().map(|host| &host.serial))
        .chain(facts.disks.iter().map(|disk| &disk.serial))
        .chain(facts.gpus.iter().map(|gpu| &gpu.serial))
        .chain(boards)
        .chain(facts.net_links.iter().map(|link| &link.permanent_address));
    all.filter(|serial| !serial.is_empty()).cloned().collect()
}

impl Hardware {
    pub fn of(facts: &Facts, checks: &[Check]) -> Self {
        let gpus = facts.gpus.iter().filter(|gpu| gpu.is_accelerator());
        let gpus = gpus.map(|gpu| GpuSummary {
            identity: gpu.identity.clone(),
            model: gpu.model.clone(),
            driver: gpu.driver.clone(),
            render: gpu.render_node.as_ref().is_some_and(|node| node.exists != Some(false)),
            memory_bytes: gpu.vram_total_bytes,
        });
        let disks = facts.disks.iter().map(|disk| DiskSummary::of(disk, checks));
        Self {
            cpu_model: facts.cpu.as_ref().map(|cpu| cpu.model.clone()).unwrap_or_default(),
            cpu_threads: facts.cpu.as_ref().and_then(|cpu| cpu.threads),
            memory_bytes: facts.ram.as_ref().and_then(|ram| ram.total_bytes),
            kernel: facts.host.as_ref().map(|host| host.kernel.clone()).unwrap_or_default(),
            arch: facts.host.as_ref().map(|host| host.arch.clone()).unwrap_or_default(),
            gpus: gpus.collect(),
            disks: disks.collect(),
            serials: serials(facts),
        }
    }
}

impl DiskSummary {
    fn of(disk: &Disk, checks: &[Check]) -> Self {
        let health =
            checks.iter().find(|check| check.key() == (CheckId::DiskSmart.name(), &disk.identity));
        Self {
            name: disk.name.clone(),
            model: disk.model.clone(),
            serial: disk.serial.clone(),
            slot: disk.slot.clone(),
            kind: Some(disk.kind()).filter(|kind| *kind != DiskKind::Unspecified),
            size_bytes: disk.size_bytes,
            grade: health.map_or(Grade::Unknown, Check::grade),
            replace: health.is_some_and(Check::advises_replacement),
            percentage_used: disk.smart.as_ref().and_then(|smart| smart.percentage_used),
            endurance_days_left: health
                .and_then(|check| check.number("endurance_days_left"))
                .map(|days| days as u64),
        }
    }
}

/// A kind that only a newer aggregator knows is read as not known.
fn disk_kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<DiskKind>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.and_then(|name| DiskKind::from_name(&name)))
}
