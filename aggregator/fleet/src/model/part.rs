//! A part's record: each of its stays in a node, with its faults and its last reading.
//!
//! Stays are stored, as JSON, so fields are only ever added. A part is put together from them when
//! it is asked for, so the order in which nodes report a move does not matter.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use nodewell_proto::{Grade, Value};
use serde::{Deserialize, Serialize};

/// Two agents may both see a part that is moved, for as long as one takes to look again.
const OVERLAP: SignedDuration = SignedDuration::from_mins(1);

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PartKind {
    Drive,
    Gpu,
    Nic,
}

/// What is printed on a part, and where it sits. What is not known is empty.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Description {
    pub kind: PartKind,
    /// For a NIC, the address that its maker gave the port. For an NVIDIA GPU, the UUID.
    pub serial: String,
    /// The number on the board of an NVIDIA GPU.
    pub board_serial: String,
    pub model: String,
    pub firmware: String,
    pub size_bytes: Option<u64>,
    /// The kernel's name for the part.
    pub name: String,
    /// The part's bay, slot or PCI address.
    pub slot: String,
}

/// The time that a part spent in one node.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Stay {
    pub node: String,
    #[serde(flatten)]
    pub description: Description,
    /// The `identity` that the part's checks have.
    pub identity: String,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub first_seen: Timestamp,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub last_seen: Timestamp,
    /// When the node first reported without the part.
    #[cfg_attr(feature = "json-schema", schemars(with = "Option<crate::schema::Time>"))]
    pub removed: Option<Timestamp>,
    /// Oldest first.
    pub faults: Vec<PartFault>,
    /// The last value of each thing that was measured.
    #[cfg_attr(feature = "json-schema", schemars(with = "nodewell_proto::schema::Evidence"))]
    pub reading: BTreeMap<String, Value>,
    #[cfg_attr(feature = "json-schema", schemars(with = "Option<crate::schema::Time>"))]
    pub read_at: Option<Timestamp>,
    /// The check and key of each fault that the part before this one left in its place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) inherited: Vec<[String; 2]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct PartFault {
    pub check: String,
    pub key: String,
    /// The worst grade that the fault reached.
    pub grade: Grade,
    /// The last summary at that grade.
    pub summary: String,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub since: Timestamp,
    #[cfg_attr(feature = "json-schema", schemars(with = "Option<crate::schema::Time>"))]
    pub ended: Option<Timestamp>,
}

/// A drive, GPU or NIC, described as in its last stay.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Part {
    #[serde(flatten)]
    pub description: Description,
    pub node: String,
    pub state: PartState,
    /// The worst of the faults that the part has, or had when it was removed. `unknown` if it was
    /// never read.
    pub grade: Grade,
    /// Oldest first.
    pub stays: Vec<Stay>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PartState {
    Fitted,
    Removed,
}

impl PartKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Drive => "drive",
            Self::Gpu => "GPU",
            Self::Nic => "NIC",
        }
    }
}

impl Description {
    /// Such as "drive S64AN0 (PM9A3), nvme0 in bay 3".
    pub fn in_words(&self) -> String {
        let Self { kind, serial, model, name, slot, .. } = self;
        let model = if model.is_empty() { String::new() } else { format!(" ({model})") };
        let slot = if slot.is_empty() { String::new() } else { format!(" in {slot}") };
        format!("{} {serial}{model}, {name}{slot}", kind.noun())
    }
}

impl Stay {
    pub fn open_faults(&self) -> impl Iterator<Item = &PartFault> {
        self.faults.iter().filter(|fault| fault.ended.is_none())
    }

    /// The text that a search matches, in lower case.
    pub(crate) fn words(&self) -> String {
        let Description { serial, board_serial, model, firmware, name, slot, .. } =
            &self.description;
        [serial, board_serial, model, firmware, name, slot, &self.node]
            .map(|it| it.to_lowercase())
            .join(" ")
    }
}

impl Part {
    /// Takes the stays of one serial. Those that overlap are of different parts that share it.
    /// The open stays of a node that `is_online` have surely not ended.
    pub(crate) fn all_of(mut stays: Vec<Stay>, is_online: impl Fn(&str) -> bool) -> Vec<Self> {
        stays.sort_by_key(|stay| stay.first_seen);
        let mut lives: Vec<Vec<Stay>> = Vec::new();
        for stay in stays {
            let may_precede = |last: &Stay| {
                let (was, is) = (&last.description, &stay.description);
                let has_ended = match last.removed {
                    Some(_) => last.last_seen.duration_since(stay.first_seen) <= OVERLAP,
                    None => !is_online(&last.node) && last.last_seen <= stay.first_seen,
                };
                // A GPU's model is as its node's driver or database names it.
                has_ended
                    && was.kind == is.kind
                    && (is.kind != PartKind::Drive || was.model == is.model)
            };
            let free: Vec<_> =
                (0..lives.len()).filter(|&it| lives[it].last().is_some_and(may_precede)).collect();
            let in_its_node =
                free.iter().find(|&&it| lives[it].last().is_some_and(|it| it.node == stay.node));
            match (in_its_node, &free[..]) {
                (Some(&life), _) | (None, &[life]) => lives[life].push(stay),
                _ => lives.push(vec![stay]),
            }
        }
        lives.into_iter().filter_map(Self::of).collect()
    }

    fn of(mut stays: Vec<Stay>) -> Option<Self> {
        // A node that is off cannot tell that the part has left it.
        for next in 1..stays.len() {
            let moved = stays[next].first_seen;
            stays[next - 1].removed.get_or_insert(moved);
        }
        let last = stays.last()?;
        let faultless = if last.read_at.is_some() { Grade::Pass } else { Grade::Unknown };
        Some(Self {
            description: last.description.clone(),
            node: last.node.clone(),
            state: if last.removed.is_some() { PartState::Removed } else { PartState::Fitted },
            grade: last.open_faults().map(|fault| fault.grade).max().unwrap_or(faultless),
            stays,
        })
    }

    /// The newest stay in which it could be read.
    pub fn last_read(&self) -> Option<&Stay> {
        self.stays.iter().rfind(|stay| stay.read_at.is_some())
    }
}
