//! What grants and caches go by, known without asking the remote.

use std::io;

use crate::{Error, Mirror, Sha};

const DEFAULT_BRANCH_FILE: &str = "nodewell-default-branch";

impl Mirror {
    /// Its full name, as of the last update.
    pub fn default_branch(&self) -> Option<String> {
        let name = std::fs::read_to_string(self.path.join(DEFAULT_BRANCH_FILE)).ok();
        name.filter(|name| !name.is_empty())
    }

    /// The caller holds the lock.
    pub(crate) fn record_default_branch(&self, name: Option<&str>) -> io::Result<()> {
        if self.default_branch().as_deref() == name {
            return Ok(());
        }
        let file = self.path.join(DEFAULT_BRANCH_FILE);
        let draft = file.with_extension("new");
        std::fs::write(&draft, name.unwrap_or_default())?;
        std::fs::rename(draft, file)
    }

    pub async fn tip(&self, full_ref: &str) -> Result<Sha, Error> {
        self.resolve(full_ref).await.ok_or_else(|| Error(format!("{full_ref} is gone")))
    }

    /// A commit that was given by its id, or has been pushed over, is not its ref's to vouch for.
    pub async fn is_on_ref(&self, commit: &Sha, full_ref: &str) -> Result<bool, Error> {
        // Unlike `rev-parse`, this never takes a tag of the same name for a branch that is gone.
        let listing = self.git().args(["for-each-ref", "--format=%(refname)", "--contains"]);
        let listing = listing.args([commit.as_str(), "--", full_ref]).text().await?;
        Ok(listing.lines().any(|name| name == full_ref))
    }
}
