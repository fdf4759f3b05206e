//! The part of GitHub's API that Gitea and Forgejo have too.

use std::collections::BTreeMap;

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Api, escape};
use crate::error::optional;
use crate::gitea_teams;
use crate::markdown::one_line;
use crate::writers::Writers;
use crate::{Comment, Pull, Result, State, Status, User};

/// GitHub reads the one and Gitea the other.
pub const LARGE_PAGES: &str = "per_page=100&limit=100";
/// GitHub's limit. Gitea has none, and shows no more.
const LONGEST_DESCRIPTION: usize = 140;

#[derive(Debug)]
pub struct Hub {
    pub api: Api,
    /// `repos/OWNER/NAME`
    pub repo: String,
    pub has_gitea_teams: bool,
    writers: Writers,
}

#[derive(Deserialize)]
pub struct PullJson {
    number: u64,
    state: String,
    title: String,
    body: Option<String>,
    /// Null for a deleted account.
    user: Option<User>,
    draft: Option<bool>,
    pub merged: Option<bool>,
    updated_at: String,
    comments: Option<u64>,
    base: End,
    pub head: End,
}

#[derive(Deserialize)]
pub struct End {
    #[serde(rename = "ref")]
    branch: String,
    pub sha: String,
    /// Null for a deleted fork.
    repo: Option<RepoJson>,
}

#[derive(Deserialize)]
struct RepoJson {
    id: u64,
    owner: User,
}

#[derive(Deserialize)]
struct CommentJson {
    id: u64,
    user: Option<User>,
    body: Option<String>,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct StatusJson {
    id: u64,
    context: String,
    /// Gitea takes `state`, and gives it back as `status`.
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl PullJson {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }
}

impl Hub {
    pub fn new(api: Api, escaped_project: &str) -> Self {
        let repo = format!("repos/{escaped_project}");
        Self { api, repo, has_gitea_teams: false, writers: Writers::default() }
    }

    pub async fn check(&self) -> Result<()> {
        self.api.get::<RepoJson>(&self.repo).await.map(drop)
    }

    /// `order` is how this forge is asked for the oldest first.
    pub async fn open_pulls(&self, order: &str) -> Result<Vec<Pull>> {
        let path = format!("{}/pulls?state=open&{order}&{LARGE_PAGES}", self.repo);
        // Gitea lists a pull that it cannot load as null.
        let listed = self.api.list_changing::<Option<PullJson>>(&path).await?.into_iter().flatten();
        let by_number: BTreeMap<_, _> = listed.map(|pull| (pull.number, pull)).collect();
        let mut pulls = Vec::new();
        // A pull whose commits are gone has no head.
        for pull in by_number.into_values().filter(|pull| !pull.head.sha.is_empty()) {
            pulls.push(self.describe(pull).await?);
        }
        Ok(pulls)
    }

    pub async fn open_pull(&self, id: &str) -> Result<Option<Pull>> {
        match optional(self.pull(id).await)? {
            Some(pull) if pull.is_open() => self.describe(pull).await.map(Some),
            Some(_) => Ok(None),
            // A token that has lost its access is told the same.
            None => self.check().await.map(|()| None),
        }
    }

    pub async fn pull(&self, id: &str) -> Result<PullJson> {
        self.api.get(&self.pull_path(id)).await
    }

    pub fn pull_path(&self, id: &str) -> String {
        format!("{}/pulls/{}", self.repo, escape(id))
    }

    async fn describe(&self, pull: PullJson) -> Result<Pull> {
        let author = pull.user.unwrap_or_default();
        let is_writer = async |user| self.writers.include(user, self.can_write(user)).await;
        let author_can_write = match (&pull.head.repo, &pull.base.repo) {
            (Some(head), Some(base)) if head.id == base.id => is_writer(&author).await?,
            (Some(fork), _) => is_writer(&author).await? && is_writer(&fork.owner).await?,
            (None, _) => false,
        };
        Ok(Pull {
            id: pull.number.to_string(),
            title: pull.title,
            description: pull.body.unwrap_or_default(),
            base_ref: format!("refs/heads/{}", pull.base.branch),
            head_ref: format!("refs/pull/{}/head", pull.number),
            head: pull.head.sha,
            author: author.clone(),
            author_can_write,
            is_draft: pull.draft.unwrap_or(false),
            activity: format!("{} {}", pull.updated_at, pull.comments.unwrap_or(0)),
        })
    }

    pub async fn can_write(&self, user: &User) -> Result<bool> {
        // Gitea's stand-ins for deleted and built-in accounts.
        if user.id <= 0 {
            return Ok(false);
        }
        let path = format!("{}/collaborators/{}/permission", self.repo, escape(&user.login));
        let found = optional(self.api.get::<Value>(&path).await)?.unwrap_or_default();
        Ok(found["permission"].as_str().is_some_and(gitea_teams::is_write)
            || self.has_gitea_teams && gitea_teams::has_writer(&self.api, &self.repo, user).await?)
    }

    pub async fn statuses(&self, commit: &str) -> Result<Vec<Status>> {
        let path = format!("{}/commits/{}/statuses?{LARGE_PAGES}", self.repo, escape(commit));
        let mut all: Vec<StatusJson> = self.api.list(&path).await?;
        all.sort_by_key(|status| status.id);
        let latest: BTreeMap<_, _> = all.into_iter().map(|it| (it.context.clone(), it)).collect();
        let status = |json: StatusJson| Status {
            context: json.context,
            state: match json.state.as_str() {
                "pending" => State::Pending,
                "success" => State::Success,
                "failure" => State::Failure,
                "error" => State::Error,
                _ => State::Cancelled,
            },
            description: json.description.unwrap_or_default(),
            url: json.target_url.filter(|url| !url.is_empty()),
        };
        Ok(latest.into_values().map(status).collect())
    }

    pub async fn set_status(&self, commit: &str, status: &Status) -> Result<()> {
        let state = match status.state {
            State::Pending | State::Running => "pending",
            State::Success => "success",
            State::Failure => "failure",
            // Gitea's `warning` would satisfy a required check.
            State::Error | State::Cancelled => "error",
        };
        // GitHub refuses characters of four bytes here, such as an emoji in a step's name.
        let description = status.description.replace(|c: char| c.len_utf8() == 4, "?");
        let body = json!({
            "context": status.context,
            "state": state,
            "description": one_line(&description, LONGEST_DESCRIPTION),
            "target_url": status.url,
        });
        let path = format!("{}/statuses/{}", self.repo, escape(commit));
        self.api.send(Method::POST, &path, body).await
    }

    /// `query` is empty where the list has no pages.
    pub async fn comments(&self, pull: &str, query: &str) -> Result<Vec<Comment>> {
        let path = format!("{}/issues/{}/comments?{query}", self.repo, escape(pull));
        let comment = |json: CommentJson| Comment {
            id: json.id,
            author: json.user.unwrap_or_default(),
            text: json.body.unwrap_or_default(),
            created_at: json.created_at,
        };
        let mut comments: Vec<_> = self.api.list(&path).await?.into_iter().map(comment).collect();
        comments.sort_by_key(|comment| comment.id);
        Ok(comments)
    }

    pub async fn comment(&self, pull: &str, markdown: &str) -> Result<()> {
        let path = format!("{}/issues/{}/comments", self.repo, escape(pull));
        self.api.send(Method::POST, &path, json!({ "body": markdown })).await
    }

    pub async fn close(&self, pull: &str) -> Result<()> {
        self.api.send(Method::PATCH, &self.pull_path(pull), json!({ "state": "closed" })).await
    }
}
