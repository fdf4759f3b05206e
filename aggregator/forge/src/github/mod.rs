//! GitHub, and GitHub Enterprise.

mod admin;
mod approvals;
mod audit;
mod checks;
mod code_owners;
mod rules;

use reqwest::Method;
use serde_json::Value;

use crate::api::{Api, escape};
use crate::audit::{Problem, Usage};
use crate::clean_up::{SourceBranch, wait_until_closed};
use crate::hub::{Hub, LARGE_PAGES};
use crate::{
    Comment, Forge, Landing, Marked, NewPull, Place, Pull, Result, Reviews, Status, Style, User,
};

#[derive(Debug)]
pub struct GitHub {
    hub: Hub,
    project: String,
}

impl GitHub {
    pub fn new(api: Api, escaped_project: &str, project: &str) -> Self {
        // Enterprise Server does not limit the rate of writes,
        // unless its administrator turns that on.
        let api = if api.is_versioned() { api } else { api.pacing_writes() };
        Self { hub: Hub::new(api, escaped_project), project: project.to_owned() }
    }

    /// Gives the `repository` of a query that takes `$owner` and `$name` besides these variables.
    async fn ask(&self, query: &str, mut variables: Value) -> Result<Value> {
        let (owner, name) = self.project.split_once('/').unwrap_or_default();
        (variables["owner"], variables["name"]) = (owner.into(), name.into());
        Ok(self.hub.api.graphql(query, variables).await?["repository"].take())
    }
}

#[async_trait::async_trait]
impl Forge for GitHub {
    async fn check(&self) -> Result<()> {
        self.hub.check().await
    }

    async fn account(&self) -> Result<String> {
        self.hub.account().await
    }

    async fn audit(&self, usage: Usage<'_>) -> Result<Vec<Problem>> {
        self.problems(usage).await
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.hub.open_pulls(self, "sort=created&direction=asc").await
    }

    async fn open_pull(&self, id: &str) -> Result<Option<Pull>> {
        self.hub.open_pull(self, id).await
    }

    async fn merged_pull(&self, commit: &str) -> Result<Option<String>> {
        let path = format!("{}/commits/{}/pulls", self.hub.repo, escape(commit));
        let pulls = crate::error::optional(self.hub.api.list::<Value>(&path).await)?;
        let merged = pulls.into_iter().flatten().find(|pull| pull["merged_at"].is_string());
        Ok(merged.and_then(|pull| Some(pull["number"].as_u64()?.to_string())))
    }

    async fn create_pull(&self, pull: &NewPull<'_>) -> Result<String> {
        self.hub.create_pull(pull).await
    }

    async fn reviews(&self, pull: &Pull, style: Style) -> Result<Reviews> {
        let rules = self.rules(pull.base_branch()).await?;
        let reviews = self.judge_approvals(pull, &rules).await?;
        let reviews = reviews.and(self.judge_checks(pull, &rules)).await?;
        reviews.and(self.judge_other_rules(&rules, style)).await
    }

    async fn requires(&self, pull: &Pull, context: &str) -> Result<bool> {
        let rules = self.rules(pull.base_branch()).await?;
        Ok(self.required_checks(pull, &rules).await?.iter().any(|it| it.name == context))
    }

    async fn can_write(&self, user: &User) -> Result<bool> {
        Ok(user.id > 0 && self.hub.can_write(&user.login).await?)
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

    async fn source_branch(&self, pull: &str) -> Result<Option<SourceBranch>> {
        let mut branch = self.hub.source_branch(pull, "delete_branch_on_merge").await?;
        if let Some(branch) = branch.as_mut().filter(|branch| branch.is_to_be_deleted) {
            let is_open = || async { Ok(self.hub.pull(pull).await?.is_open()) };
            branch.is_to_be_deleted = wait_until_closed(is_open).await?;
        }
        Ok(branch)
    }

    async fn retarget(&self, pull: &str, branch: &str) -> Result<()> {
        self.hub.retarget(pull, branch).await
    }

    async fn delete_branch(&self, branch: &str) -> Result<()> {
        let name: Vec<_> = branch.split('/').map(escape).collect();
        let path = format!("{}/git/refs/heads/{}", self.hub.repo, name.join("/"));
        self.hub.api.send(Method::DELETE, &path, Value::Null).await
    }
}
