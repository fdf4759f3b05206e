//! A working tree that holds no credential, and no object that its commit cannot reach, unless
//! the tags are asked for.

use std::path::{Path, PathBuf};

use crate::command::Git;
use crate::error::{CheckoutError, Error};
use crate::lfs;
use crate::mirror::Mirror;
use crate::sha::Sha;
use crate::submodules::{self, MAX_SUBMODULE_NESTING, Submodule};

const MAX_SUBMODULES: usize = 200;

pub struct CheckoutRequest<'a> {
    pub full_ref: &'a str,
    pub sha: &'a Sha,
    pub with_lfs: bool,
    pub with_submodules: bool,
    pub with_tags: bool,
    /// How many commits of history to copy, in the submodules too. `None` copies all.
    pub depth: Option<u32>,
}

pub struct CheckedOut {
    /// Each folder that has a `.git`, relative to the checkout's top. The top comes first.
    pub repositories: Vec<PathBuf>,
}

impl Mirror {
    pub async fn check_out(
        &self,
        request: &CheckoutRequest<'_>,
        top: &Path,
    ) -> Result<CheckedOut, CheckoutError> {
        std::fs::create_dir_all(top).map_err(Error::at(top))?;
        let mut refspecs = vec![self.refspec(request).await];
        if request.with_tags {
            refspecs.push("refs/tags/*:refs/tags/*".to_owned());
            // The run's own tag may have moved on.
            refspecs.extend(
                request
                    .full_ref
                    .starts_with("refs/tags/")
                    .then(|| format!("^{}", request.full_ref)),
            );
        }
        self.copy_commit(request.sha, &refspecs, request.depth, top).await?;
        let mut repositories = Vec::new();
        let mut pending = vec![(self.clone(), request.sha.clone(), PathBuf::new(), 0)];
        while let Some((mirror, sha, place, nesting)) = pending.pop() {
            let folder = top.join(&place);
            write_files(&sha, &folder).await?;
            if request.with_lfs {
                lfs::fill(&mirror, &sha, &folder).await?;
            }
            repositories.push(place.clone());
            if !request.with_submodules {
                break;
            }
            for submodule in submodules::of_checkout(&folder).await? {
                if nesting == MAX_SUBMODULE_NESTING
                    || repositories.len() + pending.len() > MAX_SUBMODULES
                {
                    return Err(CheckoutError::Commit(format!(
                        "a checkout may have {MAX_SUBMODULES} submodules, nested {MAX_SUBMODULE_NESTING} deep"
                    )));
                }
                let source = mirror.copy_submodule(&submodule, request.depth, &folder).await?;
                pending.push((source, submodule.sha, place.join(submodule.path), nesting + 1));
            }
        }
        Ok(CheckedOut { repositories })
    }

    /// Copies an annotated tag's own object, unless the tag has since moved to another commit.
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

    /// Uses a fetch, since a clone or a link would bring every branch's objects.
    async fn copy_commit(
        &self,
        sha: &Sha,
        refspecs: &[String],
        depth: Option<u32>,
        folder: &Path,
    ) -> Result<(), Error> {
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
                .args(depth.map(|depth| format!("--depth={depth}")))
                .args([&self.path])
                .args(refspecs)
                .run()
                .await
        };
        copy.await.map_err(Error::cannot("check out"))
    }

    /// Returns the submodule's mirror.
    async fn copy_submodule(
        &self,
        submodule @ Submodule { path, sha, .. }: &Submodule,
        depth: Option<u32>,
        folder: &Path,
    ) -> Result<Self, CheckoutError> {
        let source = self.fetch_submodule(submodule).await?;
        let inner = folder.join(path);
        let is_reached_without_links = (inner.canonicalize().ok())
            .is_some_and(|real| folder.canonicalize().is_ok_and(|top| real == top.join(path)));
        if !is_reached_without_links {
            return Err(CheckoutError::Commit(format!("the submodule {path} is behind a link")));
        }
        let refspecs = [sha.to_string()];
        if let Err(error) = source.copy_commit(sha, &refspecs, depth, &inner).await {
            if !source.repair().await? {
                return Err(error.into());
            }
            source.copy_commit(sha, &refspecs, depth, &inner).await?;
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
