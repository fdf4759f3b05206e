//! GitHub, and GitHub Enterprise.

use serde_json::{Value, json};

use crate::api::{Api, escape};
use crate::hub::{Hub, LARGE_PAGES};
use crate::required_checks;
use crate::{Comment, Error, Forge, Landing, Marked, Place, Pull, Result, Reviews, Status, User};

/// Only GraphQL tells a token without admin rights whether a branch protection's reviews are met.
const REVIEWS_QUERY: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewDecision
    latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state } }
  } }
}";

#[derive(Debug)]
pub struct GitHub {
    hub: Hub,
    project: String,
}

impl GitHub {
    pub fn new(api: Api, escaped_project: &str, project: &str) -> Self {
        Self { hub: Hub::new(api, escaped_project), project: project.to_owned() }
    }

    async fn review_summary(&self, pull: &Pull) -> Result<Value> {
        let (owner, name) = self.project.split_once('/').unwrap_or_default();
        let variables =
            json!({ "owner": owner, "name": name, "number": pull.id.parse::<u64>().ok() });
        // Enterprise Server has `/api/graphql` beside `/api/v3`.
        let is_versioned = self.hub.api.root().path().trim_end_matches('/').ends_with("/v3");
        let path = if is_versioned { "../graphql" } else { "graphql" };
        let body = json!({ "query": REVIEWS_QUERY, "variables": variables });
        let answer: Value = self.hub.api.post(path, body).await?;
        let summary = &answer["data"]["repository"]["pullRequest"];
        // GraphQL answers 200 with a null in the place of what it refused.
        if !summary.is_object() || !answer["errors"].is_null() {
            let why = &answer["errors"][0]["message"];
            return Err(Error::Unavailable(format!("cannot read the reviews: {why}")));
        }
        Ok(summary.clone())
    }

    async fn rules(&self, branch: &str) -> Result<Vec<Value>> {
        let path = format!("{}/rules/branches/{branch}?{LARGE_PAGES}", self.hub.repo);
        match self.hub.api.list(&path).await {
            // The server is too old for rulesets, or the plan has none.
            Err(Error::NotFound(_)) => Ok(Vec::new()),
            Err(Error::Denied(why)) if why.contains("Upgrade to GitHub") => Ok(Vec::new()),
            rules => rules,
        }
    }

    /// Those that rulesets or the branch's protection require.
    async fn checks(&self, head: &str, branch: &str, rules: &[Value]) -> Result<Reviews> {
        let Hub { api, repo, .. } = &self.hub;
        let branch: Value = api.get(&format!("{repo}/branches/{branch}")).await?;
        let in_rules =
            rules.iter().flat_map(|it| items(&it["parameters"]["required_status_checks"]));
        let required: Vec<_> = (in_rules.map(|check| &check["context"]))
            .chain(items(&branch["protection"]["required_status_checks"]["contexts"]))
            .filter_map(Value::as_str)
            .filter(|name| !required_checks::is_ours(name))
            .collect();
        let statuses = if required.is_empty() { Vec::new() } else { self.statuses(head).await? };
        for name in required {
            let verdict = match required_checks::judge(&statuses, |context| context == name) {
                Ok(true) => Reviews::Met,
                Ok(false) => self.check_run(head, name).await?,
                Err(unmet) => unmet,
            };
            if verdict != Reviews::Met {
                return Ok(verdict);
            }
        }
        Ok(Reviews::Met)
    }

    /// Apps, such as Actions, report check runs and no statuses.
    async fn check_run(&self, head: &str, name: &str) -> Result<Reviews> {
        let (repo, head) = (&self.hub.repo, escape(head));
        let path = format!("{repo}/commits/{head}/check-runs?check_name={}", escape(name));
        let answer: Value = match self.hub.api.get(&path).await {
            Err(Error::Denied(_)) => {
                let why = format!("the token may not read the required check {name:?}");
                return Ok(Reviews::Unmet(why));
            }
            answer => answer?,
        };
        let has_passed = |run: &Value| {
            matches!(run["conclusion"].as_str(), Some("success" | "neutral" | "skipped"))
        };
        let runs = items(&answer["check_runs"]);
        Ok(match !runs.is_empty() && runs.iter().all(has_passed) {
            true => Reviews::Met,
            false => required_checks::unmet(name),
        })
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[async_trait::async_trait]
impl Forge for GitHub {
    async fn check(&self) -> Result<()> {
        self.hub.check().await
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.hub.open_pulls("sort=created&direction=asc").await
    }

    async fn open_pull(&self, id: &str) -> Result<Option<Pull>> {
        self.hub.open_pull(id).await
    }

    async fn reviews(&self, pull: &Pull) -> Result<Reviews> {
        let summary = self.review_summary(pull).await?;
        let branch = escape(pull.base_ref.trim_start_matches("refs/heads/"));
        let rules = self.rules(&branch).await?;
        // `reviewDecision` can be null although a ruleset requires reviews.
        let count = |rule: &Value| rule["parameters"]["required_approving_review_count"].as_u64();
        let required = rules.iter().filter_map(count).max().unwrap_or(0) as usize;
        let reviews = summary["latestOpinionatedReviews"]["nodes"].as_array();
        let count = |state| reviews.into_iter().flatten().filter(|it| it["state"] == state).count();
        let reviews = match summary["reviewDecision"].as_str() {
            Some("CHANGES_REQUESTED") => Reviews::changes_requested(),
            _ if required > 0 && count("CHANGES_REQUESTED") > 0 => Reviews::changes_requested(),
            None | Some("APPROVED") => Reviews::counted(count("APPROVED"), required),
            Some(_) => Reviews::Unmet("it lacks a required review".to_owned()),
        };
        match reviews {
            Reviews::Met => self.checks(&pull.head, &branch, &rules).await,
            unmet => Ok(unmet),
        }
    }

    async fn can_write(&self, user: &User) -> Result<bool> {
        self.hub.can_write(user).await
    }

    async fn statuses(&self, commit: &str) -> Result<Vec<Status>> {
        self.hub.statuses(commit).await
    }

    async fn set_status(&self, commit: &str, _: &Place, status: &Status) -> Result<()> {
        self.hub.set_status(commit, status).await
    }

    async fn comments(&self, pull: &str) -> Result<Vec<Comment>> {
        self.hub.comments(pull, LARGE_PAGES).await
    }

    async fn comment(&self, pull: &str, markdown: &str) -> Result<()> {
        self.hub.comment(pull, markdown).await
    }

    /// No call marks a pull merged. GitHub does so itself once the head is part of the base.
    async fn mark_merged(&self, id: &str, landing: &Landing) -> Result<Marked> {
        let pull = self.hub.pull(id).await?;
        if pull.is_open() && pull.head.sha != landing.head {
            return Ok(Marked::LeftOpen);
        }
        if pull.merged == Some(true) || !landing.is_squashed {
            return Ok(Marked::Merged);
        }
        if pull.is_open() {
            self.hub.close(id).await?;
        }
        Ok(Marked::Closed)
    }
}
