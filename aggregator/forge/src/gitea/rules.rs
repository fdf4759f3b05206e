//! Whether a pull meets the rules that Gitea's own merge would enforce.

use std::collections::BTreeMap;

use globset::Glob;
use serde::Deserialize;
use serde_json::Value;

use super::Gitea;
use crate::api::escape;
use crate::error::optional;
use crate::hub::{Hub, LARGE_PAGES};
use crate::required_checks;
use crate::{Error, Pull, Result, Reviews, Status, User};

#[derive(Deserialize)]
struct Branch {
    protected: bool,
    effective_branch_protection_name: String,
}

#[derive(Default, Deserialize)]
pub struct Protection {
    required_approvals: usize,
    #[serde(default)]
    ignore_stale_approvals: bool,
    block_on_rejected_reviews: bool,
    #[serde(default)]
    block_on_official_review_requests: bool,
    #[serde(default)]
    enable_status_check: bool,
    /// Patterns, in which `*` also matches a `/`.
    status_check_contexts: Option<Vec<String>>,
    #[serde(default)]
    pub require_signed_commits: bool,
    #[serde(default)]
    pub protected_file_patterns: String,
}

#[derive(Deserialize)]
struct Review {
    id: u64,
    /// One of the two is set: a review can be requested of a team.
    user: Option<User>,
    team: Option<Team>,
    state: String,
    /// Whether the reviewer is one whose approval counts.
    official: bool,
    stale: bool,
    dismissed: bool,
}

#[derive(Deserialize)]
struct Team {
    id: i64,
}

impl Protection {
    pub fn requires(&self, context: &str) -> bool {
        self.enable_status_check
            && self.status_check_contexts.iter().flatten().any(|it| it == context)
    }
}

impl Gitea {
    /// Blocking issues are checked last, which saves a request for each pull that lacks a review.
    pub(super) async fn judge(&self, pull: &Pull) -> Result<Reviews> {
        Ok(match self.judge_protection(pull).await? {
            Reviews::Met => self.blocking_issue(&pull.id).await?.map_or(Reviews::Met, |number| {
                Reviews::Unmet(format!("the open issue {number} blocks it"))
            }),
            unmet => unmet,
        })
    }

    async fn judge_protection(&self, pull: &Pull) -> Result<Reviews> {
        let Some(protection) = self.protection(pull.base_branch()).await? else {
            return Ok(Reviews::Met);
        };
        let path = format!("{}/reviews?{LARGE_PAGES}", self.0.pull_path(&pull.id));
        Ok(match judge(&protection, self.0.api.list(&path).await?) {
            Reviews::Met if protection.enable_status_check => {
                let patterns = protection.status_check_contexts.unwrap_or_default();
                judge_checks(&patterns, &self.0.statuses(&pull.head).await?)
            }
            reviews => reviews,
        })
    }

    /// Gives an open blocking issue as `OWNER/NAME#7`. The route gives 404 if dependencies are off.
    pub(super) async fn blocking_issue(&self, pull: &str) -> Result<Option<String>> {
        let path = format!("{}/issues/{}/dependencies", self.0.repo, escape(pull));
        let issues =
            optional(self.0.api.list_until_empty::<Value>(&path).await)?.unwrap_or_default();
        Ok(issues.iter().find(|issue| issue["state"] != "closed").map(|issue| {
            format!(
                "{}#{}",
                issue["repository"]["full_name"].as_str().unwrap_or_default(),
                issue["number"]
            )
        }))
    }

    pub(super) async fn protection(&self, branch: &str) -> Result<Option<Protection>> {
        let Hub { api, repo, .. } = &self.0;
        let branch: Branch = api.get(&format!("{repo}/branches/{}", escape(branch))).await?;
        if !branch.protected {
            return Ok(None);
        }
        let rule = escape(&branch.effective_branch_protection_name);
        if rule.is_empty() {
            let why = "the token's user must be an admin of the repository to read its protection";
            return Err(Error::Denied(why.to_owned()));
        }
        api.get(&format!("{repo}/branch_protections/{rule}")).await.map(Some)
    }
}

fn judge(protection: &Protection, mut reviews: Vec<Review>) -> Reviews {
    reviews.retain(|review| !matches!(review.state.as_str(), "COMMENT" | "PENDING"));
    reviews.sort_by_key(|review| review.id);
    let reviewer =
        |it: &Review| (it.user.as_ref().map(|it| it.id), it.team.as_ref().map(|it| it.id));
    let latest: BTreeMap<_, _> = reviews.iter().map(|review| (reviewer(review), review)).collect();
    let current = |state: &'static str| {
        latest.values().filter(move |it| it.official && !it.dismissed && it.state == state)
    };
    if protection.block_on_rejected_reviews && current("REQUEST_CHANGES").count() > 0 {
        return Reviews::changes_requested();
    }
    if protection.block_on_official_review_requests && current("REQUEST_REVIEW").count() > 0 {
        return Reviews::Unmet("a requested review is still open".to_owned());
    }
    let approvals =
        current("APPROVED").filter(|it| !(it.stale && protection.ignore_stale_approvals));
    Reviews::counted(approvals.count(), protection.required_approvals)
}

/// With no pattern, Gitea requires every status that is there.
fn judge_checks(patterns: &[String], statuses: &[Status]) -> Reviews {
    if patterns.is_empty() {
        return required_checks::judge(statuses, |_| true).err().unwrap_or(Reviews::Met);
    }
    for pattern in patterns.iter().filter(|pattern| !required_checks::is_ours(pattern)) {
        let glob = Glob::new(pattern).map(|glob| glob.compile_matcher());
        let is_it = |context: &str| glob.as_ref().is_ok_and(|glob| glob.is_match(context));
        match required_checks::judge(statuses, is_it) {
            Ok(true) => {}
            Ok(false) => return required_checks::unmet(pattern),
            Err(unmet) => return unmet,
        }
    }
    Reviews::Met
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each review is a reviewer's id, a state, and any of `unofficial`, `stale` and `dismissed`.
    fn are_met(is_strict: bool, reviews: &[(i64, &str, &str)]) -> bool {
        let protection = Protection {
            required_approvals: 1,
            ignore_stale_approvals: is_strict,
            block_on_rejected_reviews: is_strict,
            block_on_official_review_requests: is_strict,
            ..Protection::default()
        };
        let reviews = (0..).zip(reviews).map(|(id, &(user, state, flag))| Review {
            id,
            user: Some(User { id: user, ..User::default() }),
            team: None,
            state: state.to_owned(),
            official: flag != "unofficial",
            stale: flag == "stale",
            dismissed: flag == "dismissed",
        });
        judge(&protection, reviews.collect()) == Reviews::Met
    }

    #[test]
    fn only_a_reviewers_last_standing_verdict_counts() {
        assert!(are_met(
            true,
            &[(1, "REQUEST_CHANGES", ""), (1, "APPROVED", ""), (1, "COMMENT", "")]
        ));
        assert!(!are_met(false, &[(1, "APPROVED", ""), (1, "REQUEST_CHANGES", "")]));
        assert!(!are_met(false, &[(1, "APPROVED", "unofficial"), (2, "APPROVED", "dismissed")]));
    }

    #[test]
    fn the_protections_switches_are_followed() {
        for reviews in [
            &[(1, "APPROVED", "stale")][..],
            &[(1, "APPROVED", ""), (2, "REQUEST_CHANGES", "")],
            &[(1, "APPROVED", ""), (2, "REQUEST_REVIEW", "")],
        ] {
            assert!(are_met(false, reviews) && !are_met(true, reviews), "{reviews:?}");
        }
    }
}
