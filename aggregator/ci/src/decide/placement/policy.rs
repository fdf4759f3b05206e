//! `[placement]` in the config file.

use std::collections::BTreeMap;
use std::time::Duration;

use nodewell_base::units;
use nodewell_workflow::{Glob, Needs};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::model::fitness::Problem;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub(crate) observe_only: bool,
    #[serde(deserialize_with = "percent")]
    pub(crate) most_barred_percent: u8,
    #[serde(deserialize_with = "time")]
    pub(crate) probation_after: Duration,
    #[serde(deserialize_with = "globs")]
    monitor_only: Vec<Glob>,
    #[serde(deserialize_with = "checks")]
    checks: BTreeMap<String, Scope>,
}

/// The runs that a check bears on.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    All,
    Gpu,
    None,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            observe_only: false,
            most_barred_percent: 50,
            probation_after: Duration::from_mins(10),
            monitor_only: Vec::new(),
            checks: BTreeMap::new(),
        }
    }
}

impl Policy {
    /// A check that only a newer agent knows bears on all runs.
    pub(crate) fn scope(&self, problem: &Problem) -> Scope {
        let family = problem.check.split_once('.').map_or("", |(family, _)| family);
        let of_family = || self.checks.iter().find(|(id, _)| id.strip_suffix(".*") == Some(family));
        match self.checks.get(&problem.check).or_else(|| Some(of_family()?.1)) {
            Some(scope) => *scope,
            None if family == "workload" => Scope::None,
            None if family == "gpu" || problem.check == "expect.gpu" || problem.is_of_gpu => {
                Scope::Gpu
            }
            None => Scope::All,
        }
    }

    pub(crate) fn bears_on(&self, problem: &Problem, needs: &Needs) -> bool {
        match self.scope(problem) {
            Scope::All => true,
            Scope::Gpu => needs.gpu.is_some(),
            Scope::None => false,
        }
    }

    pub(crate) fn is_monitor_only(&self, node: &str) -> bool {
        self.monitor_only.iter().any(|glob| glob.is_match(node))
    }

    pub(crate) fn is_too_many(&self, barred: usize, fleet: usize) -> bool {
        barred * 100 > fleet * usize::from(self.most_barred_percent)
    }
}

fn percent<'de, D: Deserializer<'de>>(from: D) -> Result<u8, D::Error> {
    let number = i64::deserialize(from)?;
    (u8::try_from(number).ok().filter(|percent| *percent <= 100))
        .ok_or_else(|| Error::custom(format!("expected 0 to 100, not {number}")))
}

fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    units::timeout(&String::deserialize(from)?).map_err(Error::custom)
}

fn globs<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Glob>, D::Error> {
    let patterns = Vec::<String>::deserialize(from)?;
    patterns.iter().map(|pattern| Glob::of_names(pattern).map_err(Error::custom)).collect()
}

fn checks<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, Scope>, D::Error> {
    let checks = BTreeMap::<String, Scope>::deserialize(from)?;
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let is_id = |id: &str| {
        id.split_once('.').is_some_and(|(family, name)| {
            is_word(family) && (name == "*" || name.split('.').all(is_word))
        })
    };
    match checks.keys().find(|id| !is_id(id)) {
        Some(id) => Err(Error::custom(format!(
            "{id:?} is not a check's id; write \"disk.smart\", or \"disk.*\" for all of a kind"
        ))),
        None => Ok(checks),
    }
}
