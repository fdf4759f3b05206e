//! Which nodes to list, and in what order. The fleet page and `nodewell nodes` share it.

use std::cmp::Ordering;

use nodewell_fleet::{NodeSummary, State};
use serde::{Deserialize, Serialize};

/// A node's grade while it is online, and else its state.
pub const NODE_STATUSES: [&str; 6] = ["fail", "lost", "warn", "unknown", "pass", "left"];

/// An empty value picks every node, since that is what a form sends for "any".
#[derive(Clone, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Only nodes with each of these words in their name, groups, hardware, serials, agent's
    /// version or faults
    #[arg(long, value_name = "WORDS")]
    pub search: Option<String>,
    /// Only nodes with this grade or state
    #[arg(long, value_parser = NODE_STATUSES)]
    pub grade: Option<String>,
    /// Only nodes where this check warns or fails, such as disk.smart or disk
    #[arg(long)]
    pub check: Option<String>,
    /// Only nodes with a GPU that has this driver
    #[arg(long, value_name = "DRIVER")]
    pub gpu_driver: Option<String>,
    /// Only nodes with a disk of this model
    #[arg(long, value_name = "MODEL")]
    pub disk_model: Option<String>,
    /// Only nodes in this group
    #[arg(long, value_name = "NAME")]
    pub group: Option<String>,
    /// Only nodes whose agent has this release, such as 0.1.0, or this whole version
    #[arg(long, value_name = "VERSION")]
    pub agent_version: Option<String>,
    /// The order
    #[arg(long, value_enum, default_value = "grade")]
    pub sort: Order,
    /// Turn the order round
    #[arg(long)]
    pub reverse: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    #[default]
    Grade,
    Name,
    Check,
    GpuDriver,
    DiskModel,
    AgentVersion,
    Seen,
}

pub fn node_status(node: &NodeSummary) -> &'static str {
    if node.state == State::Online { node.grade.name() } else { node.state.name() }
}

/// The agent's version, without its commit.
pub fn agent_release(node: &NodeSummary) -> &str {
    node.agent_version.split(' ').next().unwrap_or_default()
}

fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

impl Selection {
    /// Fills each option that is not set from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            search: self.search.or(other.search),
            grade: self.grade.or(other.grade),
            check: self.check.or(other.check),
            gpu_driver: self.gpu_driver.or(other.gpu_driver),
            disk_model: self.disk_model.or(other.disk_model),
            group: self.group.or(other.group),
            agent_version: self.agent_version.or(other.agent_version),
            sort: if self.sort == Order::default() { other.sort } else { self.sort },
            reverse: self.reverse || other.reverse,
        }
    }

    pub fn is_filtered(&self) -> bool {
        let Self { search, grade, check, gpu_driver, disk_model, group, agent_version, .. } = self;
        [search, grade, check, gpu_driver, disk_model, group, agent_version]
            .into_iter()
            .any(|it| given(it).is_some())
    }

    /// `items` come sorted by name, and the stable sort keeps that order for ties.
    pub fn apply<T>(&self, items: &mut Vec<T>, node: impl Fn(&T) -> &NodeSummary) {
        items.retain(|item| self.picks(node(item)));
        items.sort_by(|a, b| self.sort.compare(node(a), node(b)));
        if self.reverse {
            items.reverse();
        }
    }

    fn picks(&self, node: &NodeSummary) -> bool {
        let (gpus, disks) = (&node.hardware.gpus, &node.hardware.disks);
        let has_problem = |wanted: &str| {
            let is_it = |id: &str| id == wanted || id.split('.').next() == Some(wanted);
            node.problems.iter().any(|check| is_it(&check.id))
        };
        given(&self.grade).is_none_or(|wanted| node_status(node) == wanted)
            && given(&self.check).is_none_or(has_problem)
            && given(&self.gpu_driver).is_none_or(|it| gpus.iter().any(|gpu| gpu.driver == it))
            && given(&self.disk_model).is_none_or(|it| disks.iter().any(|disk| disk.model == it))
            && given(&self.group).is_none_or(|it| node.groups.iter().any(|group| group == it))
            && given(&self.agent_version)
                .is_none_or(|it| [agent_release(node), &node.agent_version].contains(&it))
            && given(&self.search).is_none_or(|words| mentions(node, words))
    }
}

fn mentions(node: &NodeSummary, words: &str) -> bool {
    let hardware = &node.hardware;
    let mut texts = vec![&*node.name, &hardware.cpu_model, &hardware.kernel, &node.agent_version];
    texts.extend(
        node.groups.iter().chain(node.labels.values()).chain(&hardware.serials).map(String::as_str),
    );
    texts.extend(hardware.gpus.iter().flat_map(|gpu| [&*gpu.model, &gpu.driver]));
    texts.extend(hardware.disks.iter().map(|disk| &*disk.model));
    texts.extend(node.problems.iter().flat_map(|it| [&*it.id, &it.subject, &it.summary]));
    let text = texts.join(" ").to_lowercase();
    words.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

impl Order {
    fn compare(self, a: &NodeSummary, b: &NodeSummary) -> Ordering {
        let by_text = |text: fn(&NodeSummary) -> Option<&String>| {
            // Nodes that have no such thing come last.
            (text(a).is_none(), text(a)).cmp(&(text(b).is_none(), text(b)))
        };
        match self {
            Self::Grade => b.urgency().cmp(&a.urgency()),
            Self::Name => a.name.cmp(&b.name),
            Self::Check => by_text(|node| Some(&node.problems.first()?.id)),
            Self::GpuDriver => by_text(|node| Some(&node.hardware.gpus.first()?.driver)),
            Self::DiskModel => by_text(|node| Some(&node.hardware.disks.first()?.model)),
            Self::AgentVersion => by_text(|node| Some(&node.agent_version)),
            Self::Seen => a.last_seen.cmp(&b.last_seen),
        }
    }
}
