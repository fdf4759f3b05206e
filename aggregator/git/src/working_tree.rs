//! What a developer has not committed yet, as a commit that no ref holds.

use crate::command::Git;
use crate::error::Error;
use crate::merge::NewCommit;
use crate::mirror::Mirror;
use crate::sha::Sha;

impl Mirror {
    /// A commit on top of the remote's `HEAD`, with all that `git add --all` would add. `None` if
    /// nothing has changed, or if the remote is not a working tree. The caller updates the mirror
    /// first.
    pub async fn commit_working_tree(&self) -> Result<Option<Sha>, Error> {
        let Some(folder) = self.remote.path().filter(|_| self.remote.is_working_copy()) else {
            return Ok(None);
        };
        let facts = ["rev-parse", "HEAD", "HEAD^{tree}", "--git-path", "index"];
        let facts = Git::as_user(folder).args(facts).text().await?;
        let mut facts = facts.lines();
        let mut next = || facts.next().unwrap_or_default();
        let (head, committed, index) =
            (Sha::parse(next())?, Sha::parse(next())?, folder.join(next()));

        // Git works on a copy of the index, so that what the developer has staged stays as it is.
        // The copy keeps the mtime, which git uses to detect changes.
        let scratch = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let copy = scratch.path().join("index");
        std::fs::copy(&index, &copy)
            .and_then(|_| std::fs::File::open(&copy)?.set_modified(index.metadata()?.modified()?))
            .map_err(Error::at(&index))?;
        let git = || Git::as_user(folder).envs([("GIT_INDEX_FILE", &copy)]);
        git().args(["add", "--all"]).run().await?;
        let tree = git().args(["write-tree"]).sha().await?;
        if tree == committed {
            return Ok(None);
        }
        self.fetch_objects(tree.as_str()).await?;
        let message = "Uncommitted changes";
        let unix_seconds = self.commit_time(&head).await?;
        let commit =
            NewCommit { tree: &tree, parents: &[&head], message, author: None, unix_seconds };
        self.commit(commit).await.map(Some)
    }
}
