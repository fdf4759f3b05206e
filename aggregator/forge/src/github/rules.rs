//! A branch's rules on GitHub, and those of them that are neither reviews nor checks.

use serde::Deserialize;
use serde_json::Value;

use super::GitHub;
use crate::api::escape;
use crate::hub::LARGE_PAGES;
use crate::{Error, Result, Reviews, Style};

/// The queue's fast-forward cannot break these rules, or they exist to reserve the branch for it.
const NOT_FOR_THE_QUEUE: [&str; 8] = [
    "branch_name_pattern",
    "copilot_code_review",
    "creation",
    "deletion",
    "merge_queue",
    "non_fast_forward",
    "tag_name_pattern",
    "update",
];

#[derive(Deserialize)]
pub struct Rule {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub parameters: Value,
    ruleset_id: Option<u64>,
}

impl Rule {
    /// Whether the queue either judges it for each pull, or meets it by how it commits.
    fn is_kept(&self, style: Style) -> bool {
        match self.kind.as_str() {
            "pull_request" | "required_status_checks" => true,
            "required_linear_history" => style.is_squashed,
            // A merge commit brings in the pull's own commits.
            "required_signatures" => style.is_signed && style.is_squashed,
            kind => NOT_FOR_THE_QUEUE.contains(&kind),
        }
    }
}

impl GitHub {
    pub(super) async fn rules(&self, branch: &str) -> Result<Vec<Rule>> {
        let path = format!("{}/rules/branches/{}?{LARGE_PAGES}", self.hub.repo, escape(branch));
        match self.hub.api.list(&path).await {
            // The server is too old for rulesets, or the plan has none.
            Err(Error::NotFound(_)) => Ok(Vec::new()),
            Err(Error::Denied(why)) if why.contains("Upgrade to GitHub") => Ok(Vec::new()),
            rules => rules,
        }
    }

    /// Whether GitHub lets our pushes past the rule.
    pub(super) async fn bypasses(&self, rule: &Rule) -> Result<bool> {
        let Some(id) = rule.ruleset_id else { return Ok(true) };
        let ruleset: Value = self.hub.api.get(&format!("{}/rulesets/{id}", self.hub.repo)).await?;
        Ok(!matches!(
            ruleset["current_user_can_bypass"].as_str(),
            Some("never" | "pull_requests_only")
        ))
    }

    /// A rule that the account cannot bypass is left to GitHub,
    /// which refuses a push that breaks it.
    pub(super) async fn judge_other_rules(&self, rules: &[Rule], style: Style) -> Result<Reviews> {
        for rule in rules.iter().filter(|rule| !rule.is_kept(style)) {
            if self.bypasses(rule).await? {
                return Ok(Reviews::Unmet(format!(
                    "the queue cannot keep the rule {}, and its account would bypass it",
                    rule.kind
                )));
            }
        }
        Ok(Reviews::Met)
    }
}
