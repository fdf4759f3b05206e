//! What would stop `serve` on Gitea.

use super::{Gitea, teams};
use crate::Result;
use crate::audit::{Problem, Usage};

impl Gitea {
    pub(super) async fn problems(&self, usage: Usage<'_>) -> Result<Vec<Problem>> {
        let mut problems =
            self.0.audit_writes(usage, ["`write:repository`", "`write:issue`"]).await?;
        if !usage.takes_commands {
            return Ok(problems);
        }
        let settings = self.0.settings().await?;
        if settings["permissions"]["admin"] != true {
            problems.push(Problem::fatal(
                "the account cannot see who has write access, so it can accept no command",
                "Make it an administrator of the repository.",
            ));
            return Ok(problems);
        }
        for team in teams::hidden(&self.0.api, &self.0.repo).await? {
            problems.push(Problem::partial(
                format_args!(
                    "the token may not see who is in the team {team}, so they count as strangers"
                ),
                "Add the account to that team, and give its token `read:organization`.",
            ));
        }
        let Some((branch, style)) = usage.queue else { return Ok(problems) };
        if settings["allow_manual_merge"] == false {
            problems.push(Problem::partial(
                "a landed pull will show as closed, and not as merged",
                "Allow \"Manually merged\" among the repository's merge styles.",
            ));
        }
        let Some(protection) = self.protection(branch).await? else { return Ok(problems) };
        if self.0.branch(branch).await?["user_can_push"] != true {
            problems.push(Problem::cannot_push(branch));
        }
        if protection.require_signed_commits && !style.is_signed {
            problems.push(Problem::unsigned(branch));
        }
        if !protection.protected_file_patterns.is_empty() {
            problems.push(Problem::partial(
                format_args!(
                    "no pull can land that changes {}",
                    protection.protected_file_patterns
                ),
                "Clear the protected file patterns, or land such pulls by hand.",
            ));
        }
        Ok(problems)
    }
}
