//! What a host is graded by: its own files, laid over those of its groups.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use nodewell_assess::Policy;
use nodewell_assess::expect::Expectations;
use nodewell_base::{text_file, toml_file};
use nodewell_proto::{GroupFile, GroupFiles, PolicyStatus};
use toml::{Table, Value};

#[derive(Default)]
pub struct Policies {
    policy_file: Option<PathBuf>,
    expect_file: Option<PathBuf>,
    own: Layer,
    group: Layer,
    status: PolicyStatus,
}

#[derive(Default)]
struct Layer {
    policy: Table,
    expect: Option<Expectations>,
}

impl Policies {
    pub fn read(
        policy_file: Option<PathBuf>,
        expect_file: Option<PathBuf>,
    ) -> anyhow::Result<Self> {
        let status = PolicyStatus {
            own_policy: policy_file.is_some(),
            own_expect: expect_file.is_some(),
            ..PolicyStatus::default()
        };
        let unread = Self { policy_file, expect_file, status, ..Self::default() };
        Ok(Self { own: unread.read_own()?, ..unread })
    }

    /// Reloads the host's own files. If one has an error, the earlier ones stay in force.
    pub fn read_again(&mut self) {
        self.status.own_error.clear();
        match self.read_own() {
            Ok(own) => {
                tracing::info!("read the policy and the profile again");
                self.own = own;
            }
            Err(error) => {
                tracing::error!("the old policy and profile stay in force: {error:#}");
                self.status.own_error = format!("{error:#}");
            }
        }
    }

    /// Accepts both files or neither, and returns whether it accepted them.
    pub fn set_group_files(&mut self, files: &GroupFiles) -> bool {
        self.status.refusal.clear();
        let parsed = Layer::of_group(files).inspect_err(|error| {
            tracing::error!("the group's old files stay in force: {error:#}");
            self.status.refusal = format!("{error:#}");
        });
        let Ok(group) = parsed else { return false };
        let named = |file: &Option<GroupFile>| {
            file.as_ref().map(|file| GroupFile { text: String::new(), ..file.clone() })
        };
        let names = GroupFiles { policy: named(&files.policy), expect: named(&files.expect) };
        for (what, file) in [("policy", &names.policy), ("profile", &names.expect)] {
            if let Some(GroupFile { group, digest, .. }) = file {
                tracing::info!("the {what} of group {group} is in force: {digest}");
            }
        }
        (self.group, self.status.group_files) = (group, Some(names));
        true
    }

    /// Returns the policy and the profile that are in force, and updates the status.
    pub fn resolve(&mut self) -> (Policy, Expectations) {
        let mut policy = self.group.policy.clone();
        self.status.overridden = merge(&mut policy, &self.own.policy, "");
        let expect = self.own.expect.as_ref().or(self.group.expect.as_ref());
        // Most agents have no policy, and then keep the code that reads one out of memory.
        let policy = match policy.is_empty() {
            true => Policy::default(),
            false => {
                policy.try_into().expect("each key was read by itself, and none binds another")
            }
        };
        (policy, expect.cloned().unwrap_or_default())
    }

    pub fn status(&self) -> &PolicyStatus {
        &self.status
    }

    fn read_own(&self) -> anyhow::Result<Layer> {
        let policy = self.policy_file.as_ref().map(|path| policy(path, &text_file::read(path)?));
        let expect = self.expect_file.as_ref().map(|path| expect(path, &text_file::read(path)?));
        Ok(Layer {
            policy: policy.transpose().context("--policy")?.unwrap_or_default(),
            expect: expect.transpose().context("--expect")?,
        })
    }
}

impl Layer {
    fn of_group(files: &GroupFiles) -> anyhow::Result<Self> {
        let name = |what, file: &GroupFile| PathBuf::from(format!("the {what} of {}", file.group));
        let policy = files.policy.as_ref().map(|file| policy(&name("policy", file), &file.text));
        let expect = files.expect.as_ref().map(|file| expect(&name("profile", file), &file.text));
        Ok(Self { policy: policy.transpose()?.unwrap_or_default(), expect: expect.transpose()? })
    }
}

fn policy(path: &Path, text: &str) -> anyhow::Result<Table> {
    toml_file::parse::<Policy>(path, text)?;
    Ok(toml_file::parse(path, text)?)
}

/// An empty profile is refused, so that a truncated file does not pass every host.
fn expect(path: &Path, text: &str) -> anyhow::Result<Expectations> {
    let expectations: Expectations = toml_file::parse(path, text)?;
    ensure!(
        !expectations.is_empty(),
        "{} asks for nothing; `nodewell-agent profile` prints such a file",
        path.display()
    );
    Ok(expectations)
}

/// Merges `own` into `group`, and returns the keys that it overrides. The lists `ignore` and
/// `sensor` are joined, with `own` first.
fn merge(group: &mut Table, own: &Table, prefix: &str) -> Vec<String> {
    let mut overridden = Vec::new();
    for (key, value) in own.iter().filter(|(key, _)| *key != "version") {
        match (group.get_mut(key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => {
                overridden.extend(merge(under, over, &format!("{key}.")));
            }
            (Some(Value::Array(under)), Value::Array(over))
                if ["ignore", "sensor"].contains(&&**key) =>
            {
                under.splice(..0, over.iter().cloned());
            }
            _ => {
                let old = group.insert(key.clone(), value.clone());
                overridden.extend(old.filter(|old| old != value).map(|_| format!("{prefix}{key}")));
            }
        }
    }
    overridden
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(text: &str) -> GroupFiles {
        let file =
            GroupFile { group: "gpu".into(), digest: text.len().to_string(), text: text.into() };
        GroupFiles { policy: Some(file), expect: None }
    }

    #[test]
    fn a_nodes_own_keys_win_and_the_rest_of_its_groups_apply() {
        let own = tempfile::NamedTempFile::new().unwrap();
        let ignore = |id| format!("[[ignore]]\nid = '{id}'\nreason = ''\n");
        let (clock, swap) = (ignore("clock.sync"), ignore("memory.swap"));
        std::fs::write(&own, format!("thermal = {{cpu_warn = 70, gpu_warn = 80}}\n{clock}"))
            .unwrap();
        let mut policies = Policies::read(Some(own.path().into()), None).unwrap();
        let group = format!("thermal = {{cpu_warn = 90, gpu_warn = 80, hdd_warn = 50}}\n{swap}");
        assert!(policies.set_group_files(&sent(&group)));

        let joined =
            format!("thermal = {{cpu_warn = 70, gpu_warn = 80, hdd_warn = 50}}\n{clock}{swap}");
        assert_eq!(policies.resolve().0, toml::from_str(&joined).unwrap());
        assert_eq!(policies.status().overridden, ["thermal.cpu_warn"]);
    }

    #[test]
    fn a_policy_that_only_a_newer_agent_reads_is_refused_and_the_old_one_stays() {
        let mut policies = Policies::default();
        assert!(policies.set_group_files(&sent("disk.spare_warn = 20")));
        let (before, files) = (policies.resolve(), policies.status().group_files.clone());
        assert!(!policies.set_group_files(&sent("[laser]\nwarn = 1")));
        assert_eq!((policies.resolve(), &policies.status().group_files), (before, &files));
        assert!(policies.status().refusal.starts_with("the policy of gpu, line 1: unknown key"));
    }
}
