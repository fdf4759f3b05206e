//! Reads each `[[group]]` and its files, and refuses what an agent or Prometheus would.

use std::path::Path;
use std::sync::Arc;

use nodewell_assess::Policy;
use nodewell_assess::expect::Expectations;
use nodewell_base::glob::Glob;
use nodewell_base::{keys, text_file, toml_file};
use nodewell_proto::GroupFile;
use nodewell_proto::fleet::check_node_name;

use crate::error::{Error, Result};
use crate::model::group::Group;
use crate::settings::GroupSettings;

const MAX_GROUPS: usize = 1_000;
/// Each agent of the group is sent the file whenever it connects.
const MAX_FILE_BYTES: usize = 64 << 10;
const MAX_LABELS: usize = 16;
const MAX_LABEL_BYTES: usize = 128;
const DIGEST_CHARS: usize = 12;
/// Metrics and alerts have these labels already.
const RESERVED_LABELS: [&str; 15] = [
    "agent_version",
    "alertname",
    "check",
    "grade",
    "group",
    "identity",
    "instance",
    "job",
    "key",
    "node",
    "policy",
    "severity",
    "silenced",
    "state",
    "subject",
];

pub fn load(all: &[GroupSettings]) -> Result<Vec<Group>> {
    if all.len() > MAX_GROUPS {
        return Err(Error::Invalid(format!("there may be at most {MAX_GROUPS} [[group]] tables")));
    }
    let group = |(index, settings): (usize, &GroupSettings)| match all[..index]
        .iter()
        .any(|earlier| earlier.name == settings.name)
    {
        true => Err(invalid(settings, "two groups have this name")),
        false => group(settings),
    };
    all.iter().enumerate().map(group).collect()
}

fn group(settings: &GroupSettings) -> Result<Group> {
    let GroupSettings { name, nodes, policy, expect, labels, proof } = settings;
    check_node_name(name).map_err(|rule| invalid(settings, rule.replace("a node's", "its")))?;
    if nodes.is_empty() {
        return Err(invalid(settings, "`nodes` is empty; write [\"*\"] for every node"));
    }
    if labels.len() > MAX_LABELS {
        return Err(invalid(settings, format!("it may have at most {MAX_LABELS} labels")));
    }
    for (label, value) in labels {
        check_label(label, value)
            .map_err(|why| invalid(settings, format!("the label {label:?} {why}")))?;
    }
    let nodes = nodes.iter().map(|text| Glob::of_names(text).map_err(|why| invalid(settings, why)));
    let read_policy = |path: &Path| {
        let file = read(settings, path)?;
        toml_file::parse::<Policy>(path, &file.text)?;
        Ok::<_, Error>(file)
    };
    let read_expect = |path: &Path| {
        let file = read(settings, path)?;
        match toml_file::parse::<Expectations>(path, &file.text)?.is_empty() {
            true => Err(invalid(
                settings,
                format!(
                    "{} asks for nothing; `nodewell-agent profile` prints such a file",
                    path.display()
                ),
            )),
            false => Ok(file),
        }
    };
    Ok(Group {
        name: name.clone(),
        nodes: nodes.collect::<Result<_>>()?,
        policy: policy.as_deref().map(read_policy).transpose()?,
        expect: expect.as_deref().map(read_expect).transpose()?,
        proof: proof.clone().map(Arc::new),
        labels: labels.clone(),
    })
}

fn read(group: &GroupSettings, path: &Path) -> Result<Arc<GroupFile>> {
    let text = text_file::read(path)?;
    if text.len() > MAX_FILE_BYTES {
        let (path, kibibytes) = (path.display(), MAX_FILE_BYTES >> 10);
        return Err(invalid(group, format!("{path} is larger than the limit of {kibibytes} KiB")));
    }
    let digest = keys::sha256_hex(&text)[..DIGEST_CHARS].to_owned();
    Ok(Arc::new(GroupFile { group: group.name.clone(), digest, text }))
}

fn check_label(name: &str, value: &str) -> Result<(), String> {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_word {
        Err("must start with a letter, and have only letters, digits and `_`".to_owned())
    } else if RESERVED_LABELS.contains(&name) {
        Err("is one that alerts have already; give it another name".to_owned())
    } else if value.is_empty() || name.len().max(value.len()) > MAX_LABEL_BYTES {
        Err(format!("must have a name and a value of 1 to {MAX_LABEL_BYTES} bytes"))
    } else {
        Ok(())
    }
}

fn invalid(group: &GroupSettings, mistake: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("[[group]] {:?}: {mistake}", group.name))
}
