//! Gitea, and its fork Forgejo.

mod admin;
mod audit;
mod rules;
mod teams;

use reqwest::Method;
use serde_json::{Value, json};

use crate::api::{Api, escape};
use crate::audit::{Problem, Usage};
use crate::clean_up::SourceBranch;
use crate::hub::Hub;
use crate::{
    Comment, Error, Forge, Landing, Marked, NewPull, Place, Pull, Result, Reviews, Status, Style,
    User,
};

#[derive(Debug)]
pub struct Gitea(Hub);

impl Gitea {
    pub fn new(api: Api, escaped_project: &str) -> Self {
        Self(Hub::new(api, escaped_project))
    }
}

#[async_trait::async_trait]
impl Forge for Gitea {
    async fn check(&self) -> Result<()> {
        self.0.check().await
    }

    async fn account(&self) -> Result<String> {
        self.0.account().await
    }

    async fn audit(&self, usage: Usage<'_>) -> Result<Vec<Problem>> {
        self.problems(usage).await
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.0.open_pulls(self, "sort=oldest").await
    }

    async fn open_pull(&self, id: &str) -> Result<Option<Pull>> {
        self.0.open_pull(self, id).await
    }

    async fn merged_pull(&self, commit: &str) -> Result<Option<String>> {
        let path = format!("{}/commits/{}/pull", self.0.repo, escape(commit));
        let pull = crate::error::optional(self.0.api.get::<Value>(&path).await)?;
        Ok(pull.and_then(|pull| Some(pull["number"].as_u64()?.to_string())))
    }

    async fn create_pull(&self, pull: &NewPull<'_>) -> Result<String> {
        self.0.create_pull(pull).await
    }

    /// Gitea enforces its rule about signatures on every push, so the style needs no check here.
    async fn reviews(&self, pull: &Pull, _: Style) -> Result<Reviews> {
        self.judge(pull).await
    }

    async fn requires(&self, pull: &Pull, context: &str) -> Result<bool> {
        Ok(self.protection(pull.base_branch()).await?.is_some_and(|it| it.requires(context)))
    }

    async fn can_write(&self, user: &User) -> Result<bool> {
        // Deleted and built-in accounts have no real id.
        Ok(user.id > 0
            && (self.0.can_write(&user.login).await?
                || teams::has_writer(&self.0.api, &self.0.repo, user).await?))
    }

    async fn statuses(&self, commit: &str) -> Result<Vec<Status>> {
        self.0.statuses(commit).await
    }

    async fn set_status(&self, commit: &str, _: &Place, status: &Status) -> Result<()> {
        self.0.set_status(commit, status).await
    }

    async fn comments(&self, pull: &str) -> Result<Vec<Comment>> {
        self.0.comments(pull, "").await
    }

    async fn comment(&self, pull: &str, markdown: &str) -> Result<()> {
        self.0.comment(pull, markdown).await
    }

    async fn mark_merged(&self, id: &str, landing: &Landing) -> Result<Marked> {
        let pull = self.0.pull(id).await?;
        if pull.merged == Some(true) {
            return Ok(Marked::Merged);
        }
        if !pull.is_open() {
            return Ok(Marked::Closed);
        }
        if pull.head.sha != landing.head {
            return Ok(Marked::LeftOpen);
        }
        let body = json!({ "Do": "manually-merged", "MergeCommitID": landing.commit });
        match self.0.api.send(Method::POST, &format!("{}/merge", self.0.pull_path(id)), body).await
        {
            Ok(()) => Ok(Marked::Merged),
            // Gitea may have found the merge by itself meanwhile.
            Err(Error::Rejected(_)) if self.0.pull(id).await?.merged == Some(true) => {
                Ok(Marked::Merged)
            }
            // Gitea answers 500 while an open issue blocks the pull.
            Err(_) if self.blocking_issue(id).await?.is_some() => Ok(Marked::Blocked),
            // The repository does not allow manual merges, or not by us.
            Err(Error::Rejected(_)) => self.0.close(id).await.map(|()| Marked::Closed),
            Err(error) => Err(error),
        }
    }

    async fn source_branch(&self, pull: &str) -> Result<Option<SourceBranch>> {
        self.0.source_branch(pull, "default_delete_branch_after_merge").await
    }

    async fn retarget(&self, pull: &str, branch: &str) -> Result<()> {
        self.0.retarget(pull, branch).await
    }

    async fn delete_branch(&self, branch: &str) -> Result<()> {
        let path = format!("{}/branches/{}", self.0.repo, escape(branch));
        self.0.api.send(Method::DELETE, &path, Value::Null).await
    }
}
