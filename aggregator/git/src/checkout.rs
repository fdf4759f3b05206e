//! A working tree that holds no credential, and no object that its commit cannot reach.

use std::collections::HashMap;
use std::path::Path;

use crate::command::Git;
use crate::{Error, Mirror, Remote, Sha};

const DEEPEST_SUBMODULE: usize = 5;
const MOST_SUBMODULES: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum CheckoutError {
    /// What was committed cannot be checked out.
    #[error("{0}")]
    Commit(String),
    #[error(transparent)]
    Git(Error),
}

/// Checks the commit out into `folder`, with the submodules whose URLs are `listed`.
pub async fn check_out(
    mirror: &Mirror,
    (full_ref, sha): (&str, &Sha),
    listed: &[Remote],
    folder: &Path,
    note: impl Fn(String),
) -> Result<(), CheckoutError> {
    let unreadable = |error: Error| match error.0.contains("bad config line") {
        true => CheckoutError::Commit(format!(".gitmodules is not valid: {error}")),
        false => failed(error),
    };
    std::fs::create_dir_all(folder)
        .map_err(|error| failed(Error(format!("{}: {error}", folder.display()))))?;
    let mut pending = vec![(mirror.clone(), sha.clone(), folder.to_owned(), 0)];
    let mut submodule_count = 0;
    while let Some((mirror, sha, folder, depth)) = pending.pop() {
        copy_commit(&mirror, &sha, &folder).await.map_err(failed)?;
        write_files(&sha, &folder).await?;
        for Submodule { path, url, sha } in submodules(&folder).await.map_err(unreadable)? {
            let Some(remote) = listed.iter().find(|it| it.is_submodule(&mirror.remote, &url))
            else {
                let url = Remote::show(&url);
                note(format!("submodule {path} is left empty: the operator has not listed {url}"));
                continue;
            };
            submodule_count += 1;
            if depth == DEEPEST_SUBMODULE || submodule_count > MOST_SUBMODULES {
                return Err(CheckoutError::Commit(format!(
                    "a checkout may have {MOST_SUBMODULES} submodules, nested {DEEPEST_SUBMODULE} deep"
                )));
            }
            let inner = folder.join(&path);
            let is_reached_without_links = (inner.canonicalize().ok())
                .is_some_and(|real| folder.canonicalize().is_ok_and(|top| real == top.join(&path)));
            if !is_reached_without_links {
                return Err(CheckoutError::Commit(format!(
                    "the submodule {path} is behind a link"
                )));
            }
            let source = Mirror::new(mirror.path.parent().unwrap_or(&mirror.path), remote.clone());
            if source.resolve(sha.as_str()).await.is_none() {
                source.update().await.map_err(CheckoutError::Git)?;
                source.resolve(sha.as_str()).await.ok_or_else(|| {
                    CheckoutError::Commit(format!(
                        "submodule {path}: no branch or tag of {remote} has {sha}"
                    ))
                })?;
            }
            pending.push((source, sha, inner, depth + 1));
        }
    }
    if full_ref.starts_with("refs/") {
        let name_it = Git::local(folder).args(["update-ref", full_ref, sha.as_str()]);
        name_it.bytes().await.map_err(failed)?;
    }
    Ok(())
}

/// A fetch, since a clone or a link would bring every branch's objects.
async fn copy_commit(mirror: &Mirror, sha: &Sha, folder: &Path) -> Result<(), Error> {
    git(folder).args(["init", "--quiet", "--template=", sha.object_format()]).bytes().await?;
    git(folder)
        .args(["-c", "protocol.version=2", "fetch", "--quiet", "--keep", "--update-shallow"])
        .args(["--no-tags", "--no-write-fetch-head", "--no-auto-gc"])
        .args([mirror.path.as_os_str(), sha.as_str().as_ref()])
        .bytes()
        .await?;
    Ok(())
}

async fn write_files(sha: &Sha, folder: &Path) -> Result<(), CheckoutError> {
    // Without `--force`, git exits 0 although it could not write a file.
    let checkout = git(folder).args(["checkout", "--quiet", "--force", "--detach", sha.as_str()]);
    let Err(error) = checkout.bytes().await else { return Ok(()) };
    let says = |words: &str| error.0.contains(words);
    let is_link_to_nothing = says("unable to create symlink") && says("No such file or directory");
    if says("invalid path") || says("File name too long") || is_link_to_nothing {
        return Err(CheckoutError::Commit(format!("git cannot check this commit out: {error}")));
    }
    Err(failed(error))
}

fn git(folder: &Path) -> Git<'static> {
    Git::local(folder).args(["-c", "core.logAllRefUpdates=false"])
}

fn failed(error: Error) -> CheckoutError {
    CheckoutError::Git(Error(format!("cannot check out: {error}")))
}

struct Submodule {
    path: String,
    url: String,
    sha: Sha,
}

async fn submodules(folder: &Path) -> Result<Vec<Submodule>, Error> {
    if !folder.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let config = Git::local(folder).args(["config", "-z", "--no-includes", "--list"]);
    let config = config.args(["--blob", "HEAD:.gitmodules"]).text().await?;
    let config: HashMap<_, _> =
        config.split('\0').filter_map(|line| line.split_once('\n')).collect();
    let url_by_path: HashMap<_, _> = config
        .iter()
        .filter_map(|(key, path)| {
            Some((*path, *config.get(format!("{}.url", key.strip_suffix(".path")?).as_str())?))
        })
        .collect();
    let submodule = |line: &str| {
        let (id, path) = line.strip_prefix("160000 commit ")?.split_once('\t')?;
        let sha = Sha::try_from(id.to_owned()).ok()?;
        Some(Submodule { path: path.to_owned(), url: url_by_path.get(path)?.to_string(), sha })
    };
    let tree = Git::local(folder).args(["ls-tree", "-r", "-z", "HEAD"]).text().await?;
    Ok(tree.split('\0').filter_map(submodule).collect())
}
