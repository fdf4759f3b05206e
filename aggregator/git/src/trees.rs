//! Making trees with no working copy.

use std::path::Path;

use tempfile::TempDir;

use crate::command::Git;
use crate::error::Error;
use crate::mirror::Mirror;
use crate::sha::Sha;

pub(crate) async fn scratch_repository() -> Result<TempDir, Error> {
    let folder = TempDir::new().map_err(Error::at(&std::env::temp_dir()))?;
    Git::local(folder.path()).args(["init", "--quiet", "--bare", "--template="]).run().await?;
    Ok(folder)
}

impl Mirror {
    /// Also works in the mirror of a remote that has no commit.
    pub async fn empty_tree(&self) -> Result<Sha, Error> {
        if !self.path.join("HEAD").exists() {
            Git::local(Path::new("/"))
                .args(["init", "--quiet", "--bare", "--template="])
                .args([&self.path])
                .run()
                .await?;
        }
        self.git().args(["mktree"]).sha().await
    }

    /// The commit's tree with one more file.
    pub async fn tree_with_file(
        &self,
        commit: &Sha,
        path: &str,
        content: &str,
    ) -> Result<Sha, Error> {
        let folder = TempDir::new().map_err(Error::at(&std::env::temp_dir()))?;
        let git = || self.git().envs([("GIT_INDEX_FILE", folder.path().join("index"))]);
        let blob = git().args(["hash-object", "-w", "--stdin"]).input(content.into()).sha().await?;
        git().args(["read-tree", commit.as_str()]).run().await?;
        git()
            .args(["update-index", "--add", "--cacheinfo", &format!("100644,{blob},{path}")])
            .run()
            .await?;
        git().args(["write-tree"]).sha().await
    }

    /// The names of what is at the top of a commit.
    pub async fn top_names(&self, commit: &Sha) -> Result<Vec<String>, Error> {
        let listing =
            self.git().args(["ls-tree", "-z", "--name-only", commit.as_str()]).text().await?;
        Ok(listing.split_terminator('\0').map(String::from).collect())
    }
}
