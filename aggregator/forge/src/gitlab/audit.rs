//! What would stop `serve` on GitLab.

use serde_json::Value;

use super::{DEVELOPER, GitLab};
use crate::api::items;
use crate::audit::{Problem, Usage};
use crate::error::optional;
use crate::{Error, Result};

impl GitLab {
    /// GitLab validates a body before it checks rights, so the rights are read instead of tried.
    pub(super) async fn problems(&self, usage: Usage<'_>) -> Result<Vec<Problem>> {
        let mut problems = Vec::new();
        let token: Value = self.api.get("personal_access_tokens/self").await?;
        if !items(&token["scopes"]).contains(&"api".into()) || self.own_role().await? < DEVELOPER {
            let advice = "Make the account a Maintainer, and give its token the scope `api`.";
            problems.push(Problem::fatal("the token cannot set a status", advice));
        }
        let Some((branch, style)) = usage.queue else { return Ok(problems) };
        if self.api.get::<Value>(&self.branch_path(branch)).await?["can_push"] != true {
            problems.push(Problem::cannot_push(branch));
        }
        // The free edition has no push rules, and only a Maintainer may read them.
        let rules = match self.api.get::<Value>(&format!("{}/push_rule", self.project)).await {
            Err(Error::Denied(_)) => None,
            rules => optional(rules)?,
        };
        if rules.is_some_and(|rules| rules["reject_unsigned_commits"] == true) && !style.is_signed {
            problems.push(Problem::unsigned(branch));
        }
        Ok(problems)
    }
}
