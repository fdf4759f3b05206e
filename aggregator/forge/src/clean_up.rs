//! What a forge's own merge does afterwards: it retargets the pulls that are stacked on the merged
//! one, and deletes its branch.

use crate::error::optional;
use crate::{Forge, Landing, Result};

/// A merged pull's branch in the repository itself.
pub struct SourceBranch {
    pub name: String,
    pub head: String,
    /// Whether it is the default branch or a protected one, which is never deleted.
    pub is_permanent: bool,
    /// Whether deletion is asked for, by the repository or the pull,
    /// and will not close the pull unmerged.
    pub is_to_be_deleted: bool,
    /// The short name of the branch that the pull landed on.
    pub base: String,
}

/// Retargets stacked pulls and deletes the branch. This is idempotent.
pub async fn after_landing(forge: &dyn Forge, pull: &str, landing: &Landing) -> Result<()> {
    let branch = optional(forge.source_branch(pull).await)?.flatten();
    let Some(branch) = branch.filter(|it| it.head == landing.head && !it.is_permanent) else {
        return Ok(());
    };
    let (open, full_ref) = (forge.open_pulls().await?, format!("refs/heads/{}", branch.name));
    if open.iter().any(|it| it.id != pull && it.own_branch.as_ref() == Some(&branch.name)) {
        return Ok(());
    }
    // Retargeting comes first, since a forge closes a pull whose base is deleted.
    for child in open.iter().filter(|it| it.base_ref == full_ref) {
        forge.retarget(&child.id, &branch.base).await?;
    }
    if branch.is_to_be_deleted {
        optional(forge.delete_branch(&branch.name).await)?;
    }
    Ok(())
}

/// GitHub and GitLab take some seconds to see that a pull's head has reached its base.
pub(crate) async fn wait_until_closed<F>(is_open: impl Fn() -> F) -> Result<bool>
where
    F: Future<Output = Result<bool>>,
{
    for _ in 0..10 {
        if !is_open().await? {
            return Ok(true);
        }
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }
    Ok(false)
}
