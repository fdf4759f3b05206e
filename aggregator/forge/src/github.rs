//! GitHub, and GitHub Enterprise.

use serde_json::{Value, json};

use crate::api::{Api, escape};
use crate::hub::{Hub, LARGE_PAGES};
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

    /// `reviewDecision` can be null although a ruleset requires reviews.
    async fn approvals_in_rulesets(&self, base_ref: &str) -> Result<usize> {
        let branch = escape(base_ref.trim_start_matches("refs/heads/"));
        let path = format!("{}/rules/branches/{branch}?{LARGE_PAGES}", self.hub.repo);
        let rules: Vec<Value> = match self.hub.api.list(&path).await {
            // The server is too old for rulesets, or the plan has none.
            Err(Error::NotFound(_)) => Vec::new(),
            Err(Error::Denied(why)) if why.contains("Upgrade to GitHub") => Vec::new(),
            rules => rules?,
        };
        let count = |rule: &Value| rule["parameters"]["required_approving_review_count"].as_u64();
        Ok(rules.iter().filter_map(count).max().unwrap_or(0) as usize)
    }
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
        let required = self.approvals_in_rulesets(&pull.base_ref).await?;
        let reviews = summary["latestOpinionatedReviews"]["nodes"].as_array();
        let count = |state| reviews.into_iter().flatten().filter(|it| it["state"] == state).count();
        Ok(match summary["reviewDecision"].as_str() {
            Some("CHANGES_REQUESTED") => Reviews::changes_requested(),
            _ if required > 0 && count("CHANGES_REQUESTED") > 0 => Reviews::changes_requested(),
            None | Some("APPROVED") => Reviews::counted(count("APPROVED"), required),
            Some(_) => Reviews::Unmet("it lacks a required review".to_owned()),
        })
    }

    async fn can_write(&self, user: &User) -> Result<bool> {
        self.hub.can_write(user).await
    }

    async fn statuses(&self, commit: &str) -> Result<Vec<Status>> {
        self.hub.statuses(commit).await
    }

    async fn set_status(&self, commit: &str, _: &Place, status: &Status) -> Result<()> {
        self.hub.set_status(commit, status, "error").await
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
