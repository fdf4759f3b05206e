//! A working tree that holds no credential, and no object that its commit cannot reach.

use std::path::{Path, PathBuf};

use crate::command::Git;
use crate::error::{CheckoutError, Error};
use crate::lfs;
use crate::mirror::Mirror;
use crate::remote::Remote;
use crate::sha::Sha;
use crate::submodules::{self, Submodule};

const MAX_NESTING: usize = 5;
const MAX_SUBMODULES: usize = 200;

pub struct CheckoutRequest<'a> {
    pub full_ref: &'a str,
    pub sha: &'a Sha,
    pub with_lfs: bool,
    /// The only URLs that a submodule is fetched from. With `None`, submodules stay empty.
    pub submodules: Option<&'a [Remote]>,
}

pub struct CheckedOut {
    /// The folders that have a `.git`, from the top, which is the first.
    pub repositories: Vec<PathBuf>,
}

impl Mirror {
    pub async fn check_out(
        &self,
        request: &CheckoutRequest<'_>,
        top: &Path,
    ) -> Result<CheckedOut, CheckoutError> {
        std::fs::create_dir_all(top).map_err(Error::at(top))?;
        self.copy_commit(request.sha, &self.refspec(request).await, top).await?;
        let mut repositories = Vec::new();
        let mut pending = vec![(self.clone(), request.sha.clone(), PathBuf::new(), 0)];
        while let Some((mirror, sha, place, depth)) = pending.pop() {
            let folder = top.join(&place);
            write_files(&sha, &folder).await?;
            if request.with_lfs {
                lfs::fill(&mirror, &sha, &folder).await?;
            }
            repositories.push(place.clone());
            let Some(listed) = request.submodules else { break };
            for submodule in submodules::list(&folder).await? {
                if depth == MAX_NESTING || repositories.len() + pending.len() > MAX_SUBMODULES {
                    return Err(CheckoutError::Commit(format!(
                        "a checkout may have {MAX_SUBMODULES} submodules, nested {MAX_NESTING} deep"
                    )));
                }
                let source = mirror.copy_submodule(&submodule, listed, &folder).await?;
                pending.push((source, submodule.sha, place.join(submodule.path), depth + 1));
            }
        }
        Ok(CheckedOut { repositories })
    }

    /// An annotated tag comes as it was pushed, unless it has moved on since.
    async fn refspec(
        &self,
        &CheckoutRequest { full_ref, sha, .. }: &CheckoutRequest<'_>,
    ) -> String {
        if full_ref.starts_with("refs/tags/")
            && let Ok(tag) = self.git().args(["rev-parse", "--verify", full_ref]).sha().await
            && (tag == *sha || self.resolve(tag.as_str()).await.as_ref() == Some(sha))
        {
            return format!("{tag}:{full_ref}");
        }
        if full_ref.starts_with("refs/") { format!("{sha}:{full_ref}") } else { sha.to_string() }
    }

    /// A fetch, since a clone or a link would bring every branch's objects.
    async fn copy_commit(&self, sha: &Sha, refspec: &str, folder: &Path) -> Result<(), Error> {
        let copy = async {
            Git::init(folder, sha).run().await?;
            git(folder)
                .args([
                    "-c",
                    "protocol.version=2",
                    "fetch",
                    "--quiet",
                    "--keep",
                    "--update-shallow",
                ])
                .args(["--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--update-head-ok"])
                .args([self.path.as_os_str(), refspec.as_ref()])
                .run()
                .await
        };
        copy.await.map_err(Error::cannot("check out"))
    }

    /// Returns the submodule's mirror.
    async fn copy_submodule(
        &self,
        Submodule { path, url, sha }: &Submodule,
        listed: &[Remote],
        folder: &Path,
    ) -> Result<Self, CheckoutError> {
        let refuse = |why: String| CheckoutError::Commit(format!("the submodule {path} {why}"));
        let wanted = self.remote.submodule(url).map_err(|_| refuse("has no valid URL".into()))?;
        let Some(remote) = listed.iter().find(|it| it.is_same_repository(&wanted)) else {
            return Err(refuse(format!(
                "cannot be fetched, since the operator has not listed {wanted} in this repository's \
                 `submodules`; list it, or leave them out with `checkout: {{submodules: false}}`"
            )));
        };
        let inner = folder.join(path);
        let is_reached_without_links = (inner.canonicalize().ok())
            .is_some_and(|real| folder.canonicalize().is_ok_and(|top| real == top.join(path)));
        if !is_reached_without_links {
            return Err(refuse("is behind a link".into()));
        }
        let source = Self::new(self.path.parent().unwrap_or(&self.path), remote.clone());
        if !source.has(sha).await {
            source.update().await?;
            if !source.has(sha).await {
                return Err(refuse(format!("is at {sha}, which no branch or tag of {remote} has")));
            }
        }
        if let Err(error) = source.copy_commit(sha, sha.as_str(), &inner).await {
            if !source.heal().await? {
                return Err(error.into());
            }
            source.copy_commit(sha, sha.as_str(), &inner).await?;
        }
        Ok(source)
    }
}

async fn write_files(sha: &Sha, folder: &Path) -> Result<(), CheckoutError> {
    // Without `--force`, git exits 0 although it could not write a file.
    let checkout = git(folder).args(["checkout", "--quiet", "--force", "--detach", sha.as_str()]);
    let Err(error) = checkout.run().await else { return Ok(()) };
    let says = |words| error.git_says(words);
    let is_link_to_nothing = says("unable to create symlink") && says("No such file or directory");
    if says("invalid path") || says("File name too long") || is_link_to_nothing {
        return Err(CheckoutError::Commit(format!("git cannot check this commit out: {error}")));
    }
    Err(Error::cannot("check out")(error).into())
}

fn git(folder: &Path) -> Git<'static> {
    Git::local(folder).args(["-c", "core.logAllRefUpdates=false"])
}
