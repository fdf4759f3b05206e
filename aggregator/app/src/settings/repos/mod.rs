//! Which repositories there are: those of the config file and those of the command line.

mod forge;
mod pulls;
mod table;

use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use nodewell_ci::Repo;
use nodewell_git::Remote;

pub use self::forge::{crosses_network_in_the_clear, one_secret, read_secret};
pub use self::table::RepoTable;

impl RepoTable {
    pub fn resolve_paths(&mut self, folder: &Path) {
        self.resolve_forge_paths(folder);
        for url in self.submodules.iter_mut().chain([&mut self.url]) {
            if !url.contains(':') && !url.is_empty() {
                *url = folder.join(&*url).to_string_lossy().into_owned();
            }
        }
    }
}

pub fn from_tables(tables: &[RepoTable]) -> anyhow::Result<Vec<Repo>> {
    let mut repos = check(tables)?;
    for (table, repo) in tables.iter().zip(&mut repos) {
        table.connect(repo).with_context(|| format!("[[repo]] {}", repo.name))?;
    }
    Ok(repos)
}

pub async fn try_signing_key(repo: &Repo) -> anyhow::Result<()> {
    let committer = &repo.pulls.committer;
    if let Some(key) = &committer.signing_key {
        std::fs::File::open(key)
            .with_context(|| format!("[[repo]] {}: cannot read {}", repo.name, key.display()))?;
    }
    committer.try_key().await.with_context(|| format!("[[repo]] {}", repo.name))
}

/// The repositories without their secrets, which whoever checks a file may not be able to read.
pub fn check(tables: &[RepoTable]) -> anyhow::Result<Vec<Repo>> {
    let mut repos = Vec::new();
    for table in tables {
        let submodules =
            table.submodules.iter().map(|url| remote(url)).collect::<anyhow::Result<_>>()?;
        let remote = remote(&table.url)?;
        let name = table.name.clone().unwrap_or_else(|| remote.default_name());
        table.forge_location(&remote).with_context(|| format!("[[repo]] {name}"))?;
        let pulls = table.pull_settings().with_context(|| format!("[[repo]] {name}"))?;
        add(
            &mut repos,
            Repo {
                submodules,
                pulls,
                has_public_badge: table.public_badge,
                ..Repo::new(name, remote)
            },
        )?;
    }
    Ok(repos)
}

/// The repository of that name or URL, which is added if the config file lacks it.
pub fn find_or_add(repos: &mut Vec<Repo>, given: &str) -> anyhow::Result<Repo> {
    let remote = remote(given)?;
    if let Some(known) =
        repos.iter().find(|it| *it.name == *given || it.remote.is_same_repository(&remote))
    {
        return Ok(known.clone());
    }
    ensure!(!remote.is_path() || Path::new(given).exists(), "there is no repository at {remote}");
    let repo = Repo::new(remote.default_name(), remote);
    add(repos, repo.clone())?;
    Ok(repo)
}

fn remote(url: &str) -> anyhow::Result<Remote> {
    Remote::try_from(url.to_owned()).map_err(|why| anyhow!(why))
}

fn add(repos: &mut Vec<Repo>, repo: Repo) -> anyhow::Result<()> {
    let Repo { name, remote, .. } = &repo;
    ensure!(
        !name.trim().is_empty() && !name.contains(char::is_control),
        "{remote} needs another `name`"
    );
    ensure!(
        repos.iter().all(|other| other.name != *name),
        "two repositories are named {name}; give {remote} a `name` of its own in a [[repo]] of the config file"
    );
    repos.push(repo);
    Ok(())
}
