//! A setting that `serve` cannot act on is refused, since its author counts on it.

use anyhow::ensure;
use nodewell_ci::Repo;

use super::executor::ExecutorKind;
use super::serve::Flags;
use super::tables::Tables;

pub fn check(flags: &Flags, tables: &Tables) -> anyhow::Result<()> {
    let (own_host, executor) = (&flags.fleet.own_host, &flags.runs.executor);
    if flags.http.tls_cert.is_none() {
        refuse(&set([("tls_key", flags.http.tls_key.is_some())]), "without `tls_cert`")?;
    }
    if own_host.no_agent {
        let keys = set([
            ("agent_node", own_host.agent_node.is_some()),
            ("agent_root", own_host.agent_root.is_some()),
            ("agent_policy", own_host.agent_policy.is_some()),
            ("agent_expect", own_host.agent_expect.is_some()),
        ]);
        refuse(&keys, "with `no_agent`, which grades no host")?;
    }
    if executor.executor != ExecutorKind::Kubernetes {
        let mut keys = set([
            ("kubeconfig", executor.cluster.kubeconfig.is_some()),
            ("context", executor.cluster.context.is_some()),
            ("namespace", executor.cluster.namespace.is_some()),
            ("transfer_image", executor.transfer_image.is_some()),
        ]);
        keys.extend(tables.cluster_keys.iter().map(String::as_str));
        refuse(&keys, "unless the executor is kubernetes")?;
    }
    if !flags.runs.pulls {
        for repo in &tables.repo {
            refuse(
                &set(repo.keys_about_pulls()),
                "in a [[repo]] without `pulls = true` or --pulls",
            )?;
        }
    }
    Ok(())
}

/// A node would wait for ever for a proof that nothing can run.
pub fn check_proofs(tables: &Tables, repos: &[Repo]) -> anyhow::Result<()> {
    for proof in tables.fleet.groups.iter().filter_map(|group| group.proof.as_ref()) {
        ensure!(
            repos.iter().any(|repo| *repo.name == proof.repo),
            "the `proof` of a [[group]] is in {:?}, which is not the name of a watched repository",
            proof.repo
        );
    }
    Ok(())
}

fn set<'a>(keys: impl IntoIterator<Item = (&'a str, bool)>) -> Vec<&'a str> {
    keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key).collect()
}

fn refuse(keys: &[&str], condition: &str) -> anyhow::Result<()> {
    ensure!(keys.is_empty(), "`{}` can have no effect {condition}", keys.join("`, `"));
    Ok(())
}

/// The settings that are read only at the start, each by its key.
pub struct StartupSettings([(&'static str, String); 10]);

impl StartupSettings {
    pub fn of(Flags { state_dir, http, fleet, .. }: &Flags) -> Self {
        let own_host = &fleet.own_host;
        let [policy, expect] = [&own_host.agent_policy, &own_host.agent_expect]
            .map(|path| format!("{:?}", path.as_ref().map(|path| std::fs::read(path).ok())));
        Self([
            ("state_dir", format!("{:?}", state_dir.path().ok())),
            ("listen", http.listen.to_string()),
            ("tls_cert", format!("{:?}", http.tls_cert)),
            ("tls_key", format!("{:?}", http.tls_key)),
            ("grpc_listen", fleet.grpc_listen.to_string()),
            ("no_agent", own_host.no_agent.to_string()),
            ("agent_node", format!("{:?}", own_host.agent_node)),
            ("agent_root", format!("{:?}", own_host.agent_root)),
            ("agent_policy", policy),
            ("agent_expect", expect),
        ])
    }

    pub fn check_unchanged(&self, reloaded: &Flags) -> Result<(), NeedsRestart> {
        let new = Self::of(reloaded);
        let keys = set(self.0.iter().zip(&new.0).map(|(old, new)| (old.0, old != new)));
        if keys.is_empty() { Ok(()) } else { Err(NeedsRestart(keys)) }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a change of `{}` needs a restart", .0.join("`, `"))]
pub struct NeedsRestart(Vec<&'static str>);
