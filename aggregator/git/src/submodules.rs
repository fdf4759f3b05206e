//! The submodules that a checked-out commit names.

use std::collections::HashMap;
use std::path::Path;

use crate::command::Git;
use crate::error::CheckoutError;
use crate::sha::Sha;

pub struct Submodule {
    pub path: String,
    pub url: String,
    pub sha: Sha,
}

/// Those that `git clone --recursive` would fetch, so none with `update = none`.
pub async fn list(folder: &Path) -> Result<Vec<Submodule>, CheckoutError> {
    if !folder.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let config = Git::local(folder).args(["config", "-z", "--no-includes", "--list"]);
    let config = config.args(["--blob", "HEAD:.gitmodules"]).text().await.map_err(|error| {
        match error.git_says("bad config line") {
            true => CheckoutError::Commit(format!(".gitmodules is not valid: {error}")),
            false => error.into(),
        }
    })?;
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
    let tree = Git::local(folder).args(["ls-tree", "-r", "-z", "HEAD"]).text().await?;
    Ok(tree.split('\0').filter_map(submodule).collect())
}
