//! Whether a merge request meets the rules that GitLab's own merge would enforce.

use serde::Deserialize;
use serde_json::{Value, json};

use super::GitLab;
use crate::api::items;
use crate::{Error, Pull, Result, Reviews, required_checks};

/// REST names only the first check that blocks a merge, and GraphQL names all.
const CHECKS: &str = "query($path: ID!, $iid: String!) {
  project(fullPath: $path) { mergeRequest(iid: $iid) { mergeabilityChecks { identifier status } } }
}";
/// The queue makes the merge itself, so it checks and reports these itself.
const THE_QUEUES_OWN: [&str; 5] =
    ["COMMITS_STATUS", "CONFLICT", "DRAFT_STATUS", "NEED_REBASE", "NOT_OPEN"];

/// The free edition cannot require approvals, and leaves these out.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Approvals {
    approvals_required: usize,
    approvals_left: usize,
}

impl GitLab {
    pub(super) async fn judge(&self, pull: &Pull) -> Result<Reviews> {
        let path = self.pull_path(&pull.id);
        // The free edition has no mergeability check for requested changes.
        let reviewers: Vec<Value> = self.api.list(&format!("{path}/reviewers")).await?;
        if reviewers.iter().any(|reviewer| reviewer["state"] == "requested_changes") {
            return Ok(Reviews::changes_requested());
        }
        let Approvals { approvals_required, approvals_left } =
            self.api.get(&format!("{path}/approvals")).await?;
        let required = approvals_required.max(approvals_left);
        Reviews::counted(required - approvals_left, required).and(self.judge_checks(pull)).await
    }

    async fn judge_checks(&self, pull: &Pull) -> Result<Reviews> {
        let found =
            self.api.graphql(CHECKS, json!({ "path": self.full_path, "iid": pull.id })).await?;
        let checks = &found["project"]["mergeRequest"]["mergeabilityChecks"];
        if !checks.is_array() {
            return Err(Error::NotFound(format!(
                "GitLab does not show the checks of !{}",
                pull.id
            )));
        }
        let mut verdict = Reviews::Met;
        for check in items(checks) {
            let name = check["identifier"].as_str().unwrap_or_default();
            let status = check["status"].as_str().unwrap_or_default();
            if name == "CI_MUST_PASS" && status != "INACTIVE" {
                verdict = self.judge_pipeline(pull).await?;
            } else if !THE_QUEUES_OWN.contains(&name)
                && !matches!(status, "SUCCESS" | "INACTIVE" | "WARNING")
            {
                return Ok(unmet(name));
            }
        }
        Ok(verdict)
    }

    /// "Pipelines must succeed" would wait for the queue's own status,
    /// so only the others count here.
    async fn judge_pipeline(&self, pull: &Pull) -> Result<Reviews> {
        let statuses = self.latest_statuses(&pull.head).await?;
        let mut others = statuses
            .iter()
            .filter(|it| !required_checks::is_ours(&it.name) && it.allow_failure != Some(true));
        if let Some(unmet) = others.find(|it| !matches!(&*it.status, "success" | "skipped")) {
            return Ok(required_checks::unmet(&unmet.name));
        }
        // That list lacks the jobs of a fork's pipeline, and of a merged results pipeline.
        let request: Value = self.api.get(&self.pull_path(&pull.id)).await?;
        let pipeline = &request["head_pipeline"];
        let is_elsewhere =
            pipeline["sha"] != pull.head || pipeline["project_id"] != request["project_id"];
        Ok(match pipeline.is_object() && is_elsewhere && pipeline["status"] != "success" {
            true => Reviews::unmet("its pipeline has not succeeded"),
            false => Reviews::Met,
        })
    }
}

fn unmet(check: &str) -> Reviews {
    Reviews::unmet(match check {
        "REQUESTED_CHANGES" => return Reviews::changes_requested(),
        "NOT_APPROVED" => "it lacks a required approval",
        "DISCUSSIONS_NOT_RESOLVED" => "a thread is unresolved",
        "MERGE_REQUEST_BLOCKED" => "another merge request blocks it",
        "STATUS_CHECKS_MUST_PASS" => "an external status check has not passed",
        "MERGE_TIME" => "it may be merged only later",
        other => {
            return Reviews::Unmet(format!(
                "GitLab's check {} has not passed",
                other.to_lowercase()
            ));
        }
    })
}
