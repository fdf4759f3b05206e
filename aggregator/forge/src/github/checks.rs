//! The checks of other services that a ruleset or a branch's protection requires.

use serde_json::Value;

use super::GitHub;
use super::rules::Rule;
use crate::api::{escape, items};
use crate::{Error, Pull, Result, Reviews, required_checks};

pub struct RequiredCheck {
    pub name: String,
    /// Only this App's result counts.
    app: Option<i64>,
}

impl GitHub {
    pub(super) async fn required_checks(
        &self,
        pull: &Pull,
        rules: &[Rule],
    ) -> Result<Vec<RequiredCheck>> {
        let branch = self.hub.branch(pull.base_branch()).await?;
        let in_rules = rules.iter().flat_map(|it| items(&it.parameters["required_status_checks"]));
        let protected = &branch["protection"]["required_status_checks"];
        // Older servers list only the names.
        let in_protection =
            items(&protected[if protected["checks"].is_array() { "checks" } else { "contexts" }]);
        let check = |it: &Value| {
            let name = it["context"].as_str().or(it.as_str())?.to_owned();
            let app = it["integration_id"].as_i64().or(it["app_id"].as_i64()).filter(|id| *id > 0);
            Some(RequiredCheck { name, app })
        };
        Ok(in_rules.chain(in_protection).filter_map(check).collect())
    }

    pub(super) async fn judge_checks(&self, pull: &Pull, rules: &[Rule]) -> Result<Reviews> {
        let mut required = self.required_checks(pull, rules).await?;
        required.retain(|check| !required_checks::is_ours(&check.name));
        let statuses =
            if required.is_empty() { Vec::new() } else { self.hub.statuses(&pull.head).await? };
        for check in required {
            let verdict = match required_checks::judge(&statuses, |context| context == check.name) {
                Ok(has_status) => self.check_run(&pull.head, &check, has_status).await?,
                Err(unmet) => unmet,
            };
            if verdict != Reviews::Met {
                return Ok(verdict);
            }
        }
        Ok(Reviews::Met)
    }

    /// Most Apps, such as Actions, report check runs. A status does not say which App set it.
    /// If a status and a check run have the same name, both must pass.
    async fn check_run(
        &self,
        head: &str,
        RequiredCheck { name, app }: &RequiredCheck,
        has_status: bool,
    ) -> Result<Reviews> {
        let (repo, head) = (&self.hub.repo, escape(head));
        let app = app.map(|id| format!("&app_id={id}")).unwrap_or_default();
        let path = format!("{repo}/commits/{head}/check-runs?check_name={}{app}", escape(name));
        let answer: Value = match self.hub.api.get(&path).await {
            Err(Error::Denied(_)) => {
                return Ok(Reviews::Unmet(format!(
                    "the token may not read the required check {name:?}"
                )));
            }
            answer => answer?,
        };
        let has_passed = |run: &Value| {
            matches!(run["conclusion"].as_str(), Some("success" | "neutral" | "skipped"))
        };
        let runs = items(&answer["check_runs"]);
        Ok(match (has_status || !runs.is_empty()) && runs.iter().all(has_passed) {
            true => Reviews::Met,
            false => required_checks::unmet(name),
        })
    }
}
