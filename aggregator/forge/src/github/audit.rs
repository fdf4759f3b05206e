//! What would stop `serve` on GitHub.

use serde_json::json;

use super::GitHub;
use crate::audit::{Problem, Usage};
use crate::{Result, Reviews};

const PROTECTION: &str = "query($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) {
    ref(qualifiedName: $ref) { refUpdateRule { viewerCanPush requiresSignatures } }
  }
}";

impl GitHub {
    pub(super) async fn problems(&self, usage: Usage<'_>) -> Result<Vec<Problem>> {
        let needs = ["write on commit statuses", "write on pull requests"];
        let mut problems = self.hub.audit_writes(usage, needs).await?;
        let Some((branch, style)) = usage.queue else { return Ok(problems) };
        let found = self.ask(PROTECTION, json!({ "ref": format!("refs/heads/{branch}") })).await?;
        let protection = &found["ref"]["refUpdateRule"];
        let mut can_push = protection["viewerCanPush"] != false;
        let mut needs_signature = protection["requiresSignatures"] == true;
        let rules = self.rules(branch).await?;
        for rule in &rules {
            needs_signature |= rule.kind == "required_signatures";
            // A direct push never meets these rules, so the account must bypass them.
            if matches!(
                &*rule.kind,
                "update" | "pull_request" | "required_status_checks" | "merge_queue"
            ) {
                can_push &= self.bypasses(rule).await?;
            }
        }
        problems.extend((!can_push).then(|| {
            Problem::fatal(
                format_args!("the rules of {branch} do not let the account push"),
                "Put it on the bypass list of each ruleset that restricts updates or requires pulls or checks.",
            )
        }));
        if needs_signature && !style.is_signed {
            problems.push(Problem::unsigned(branch));
        } else if let Reviews::Unmet(why) = self.judge_other_rules(&rules, style).await? {
            problems.push(Problem::fatal(
                why,
                "Move that rule to a ruleset that the account cannot bypass.",
            ));
        }
        Ok(problems)
    }
}
