//! The submodules that a commit names, and their mirrors.

use std::collections::HashMap;
use std::path::Path;

use crate::command::Git;
use crate::error::{CheckoutError, Error};
use crate::mirror::Mirror;
use crate::sha::Sha;

pub const MAX_SUBMODULE_NESTING: usize = 5;

pub struct Submodule {
    pub path: String,
    url: String,
    pub sha: Sha,
}

impl Mirror {
    /// The list is empty if the commit's `.gitmodules` is not valid.
    pub async fn submodules_at(&self, sha: &Sha) -> Result<Vec<Submodule>, Error> {
        if !self.list_paths(sha, &[".gitmodules".to_owned()]).await?.iter().any(|it| it.is_file) {
            return Ok(Vec::new());
        }
        match list(|| self.git(), sha.as_str()).await {
            Ok(submodules) => Ok(submodules),
            Err(CheckoutError::Commit(_)) => Ok(Vec::new()),
            Err(CheckoutError::Git(error)) => Err(error),
        }
    }

    /// Returns the submodule's mirror, after fetching its commit if that is missing.
    pub async fn fetch_submodule(
        &self,
        Submodule { path, url, sha }: &Submodule,
    ) -> Result<Self, CheckoutError> {
        let refuse = |why: String| CheckoutError::Commit(format!("the submodule {path} {why}"));
        let wanted = self.remote.submodule(url).map_err(|_| refuse("has no valid URL".into()))?;
        let Some(remote) = self.submodules.iter().find(|it| it.is_same_repository(&wanted)) else {
            return Err(refuse(format!(
                "cannot be fetched, since the operator has not listed {wanted} in this repository's \
                 `submodules`; list it, or leave them out with `checkout: {{submodules: false}}`"
            )));
        };
        let mirrors = self.path.parent().unwrap_or(&self.path);
        let source = Self::new(mirrors, remote.clone()).with_submodules(&self.submodules);
        if !source.has(sha).await {
            source.update().await?;
            if !source.has(sha).await {
                return Err(refuse(format!("is at {sha}, which no branch or tag of {remote} has")));
            }
        }
        Ok(source)
    }
}

pub async fn of_checkout(folder: &Path) -> Result<Vec<Submodule>, CheckoutError> {
    if !folder.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    list(|| Git::local(folder), "HEAD").await
}

/// The submodules that `git clone --recursive` would fetch, so none with `update = none`.
async fn list(
    git: impl Fn() -> Git<'static>,
    commit: &str,
) -> Result<Vec<Submodule>, CheckoutError> {
    let config = git().args(["config", "-z", "--no-includes", "--list"]);
    let config = config.args(["--blob", &format!("{commit}:.gitmodules")]).text().await.map_err(
        |error| match error.git_says("bad config line") {
            true => CheckoutError::Commit(format!(".gitmodules is not valid: {error}")),
            false => error.into(),
        },
    )?;
    let config: HashMap<_, _> =
        config.split('\0').filter_map(|line| line.split_once('\n')).collect();
    let name_by_path: HashMap<_, _> =
        config.iter().filter_map(|(key, path)| Some((*path, key.strip_suffix(".path")?))).collect();
    let submodule = |line: &str| {
        let (id, path) = line.strip_prefix("160000 commit ")?.split_once('\t')?;
        let name = name_by_path.get(path)?;
        let setting = |key| config.get(format!("{name}.{key}").as_str()).copied();
        let url = setting("url").filter(|_| setting("update") != Some("none"))?;
        Some(Submodule { path: path.to_owned(), url: url.to_owned(), sha: Sha::parse(id).ok()? })
    };
    let tree = git().args(["ls-tree", "-r", "-z", commit]).text().await?;
    Ok(tree.split('\0').filter_map(submodule).collect())
}
