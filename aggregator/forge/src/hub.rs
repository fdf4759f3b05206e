//! The part of GitHub's API that Gitea and Forgejo have too.

use std::collections::BTreeMap;

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Api, escape};
use crate::audit::{Problem, Usage, may_post};
use crate::clean_up::SourceBranch;
use crate::error::optional;
use crate::markdown::shortened;
use crate::writers::Writers;
use crate::{Comment, Forge, NewPull, Pull, Result, State, Status, User};

/// GitHub reads `per_page`, and Gitea reads `limit`.
pub const LARGE_PAGES: &str = "per_page=100&limit=100";
/// GitHub's limit. Gitea has none, but shows no more than this.
const MAX_DESCRIPTION_CHARS: usize = 140;

#[derive(Debug)]
pub struct Hub {
    pub api: Api,
    /// `repos/OWNER/NAME`
    pub repo: String,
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
    /// A review has none until it is submitted.
    #[serde(alias = "submitted_at")]
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    /// Only a review has one.
    state: Option<String>,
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

pub fn is_write(mode: &str) -> bool {
    matches!(mode, "write" | "admin" | "owner")
}

impl PullJson {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    fn own_branch(&self) -> Option<&str> {
        let (head, base) = (self.head.repo.as_ref()?, self.base.repo.as_ref()?);
        // Gitea gives a full ref for a pull that has no branch.
        (head.id == base.id && !self.head.branch.starts_with("refs/")).then_some(&self.head.branch)
    }
}

impl Hub {
    pub fn new(api: Api, escaped_project: &str) -> Self {
        let repo = format!("repos/{escaped_project}");
        Self { api, repo, writers: Writers::default() }
    }

    pub async fn check(&self) -> Result<()> {
        self.api.get::<RepoJson>(&self.repo).await.map(drop)
    }

    /// `order` is the query that makes this forge list the oldest first.
    pub async fn open_pulls(&self, forge: &dyn Forge, order: &str) -> Result<Vec<Pull>> {
        let path = format!("{}/pulls?state=open&{order}&{LARGE_PAGES}", self.repo);
        // Gitea lists a pull that it cannot load as null.
        let listed = self.api.list_changing::<Option<PullJson>>(&path).await?.into_iter().flatten();
        let by_number: BTreeMap<_, _> = listed.map(|pull| (pull.number, pull)).collect();
        let mut pulls = Vec::new();
        // A pull whose commits are gone has no head.
        for pull in by_number.into_values().filter(|pull| !pull.head.sha.is_empty()) {
            pulls.push(self.describe(forge, pull).await?);
        }
        Ok(pulls)
    }

    pub async fn open_pull(&self, forge: &dyn Forge, id: &str) -> Result<Option<Pull>> {
        match optional(self.pull(id).await)? {
            Some(pull) if pull.is_open() => self.describe(forge, pull).await.map(Some),
            Some(_) => Ok(None),
            // A token that has lost its access gets a 404 too.
            None => self.check().await.map(|()| None),
        }
    }

    pub async fn pull(&self, id: &str) -> Result<PullJson> {
        self.api.get(&self.pull_path(id)).await
    }

    pub fn pull_path(&self, id: &str) -> String {
        format!("{}/pulls/{}", self.repo, escape(id))
    }

    async fn describe(&self, forge: &dyn Forge, pull: PullJson) -> Result<Pull> {
        let own_branch = pull.own_branch().map(str::to_owned);
        let author = pull.user.unwrap_or_default();
        let is_writer = async |user| self.writers.include(user, forge.can_write(user)).await;
        let author_can_write = match (&pull.head.repo, &pull.base.repo) {
            // GitHub does not report an App's permission,
            // but only a writer can have pushed this branch.
            (Some(head), Some(base)) if head.id == base.id => {
                author.is_app || is_writer(&author).await?
            }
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
            own_branch,
            author: author.clone(),
            author_can_write,
            is_draft: pull.draft.unwrap_or(false),
            activity: format!("{} {}", pull.updated_at, pull.comments.unwrap_or(0)),
        })
    }

    /// Whether the user has write permission on the repository as a whole.
    pub async fn can_write(&self, login: &str) -> Result<bool> {
        Ok(self.permission(login).await?.as_deref().is_some_and(is_write))
    }

    pub async fn permission(&self, login: &str) -> Result<Option<String>> {
        let path = format!("{}/collaborators/{}/permission", self.repo, escape(login));
        let found = optional(self.api.get::<Value>(&path).await)?.unwrap_or_default();
        Ok(found["permission"].as_str().map(str::to_owned))
    }

    pub async fn account(&self) -> Result<String> {
        Ok(self.api.get::<User>("user").await?.login)
    }

    /// The repository's own settings.
    pub async fn settings(&self) -> Result<Value> {
        self.api.get(&self.repo).await
    }

    pub async fn branch(&self, name: &str) -> Result<Value> {
        self.api.get(&format!("{}/branches/{}", self.repo, escape(name))).await
    }

    /// The two strings name the token's permissions for setting a status and for commenting.
    pub async fn audit_writes(
        &self,
        usage: Usage<'_>,
        [to_set_status, to_comment]: [&str; 2],
    ) -> Result<Vec<Problem>> {
        let (api, repo, mut problems) = (&self.api, &self.repo, Vec::new());
        // GitHub says "not found" to an account that may only read.
        if self.settings().await?["permissions"]["push"] != true
            || !may_post(api, &format!("{repo}/statuses/{}", "0".repeat(40))).await?
        {
            let advice = format!("Give the account write access, and its token {to_set_status}.");
            problems.push(Problem::fatal("the token cannot set a status", advice));
        }
        if usage.takes_commands && !may_post(api, &format!("{repo}/issues/0/comments")).await? {
            let advice = format!("Give the token {to_comment}.");
            problems.push(Problem::fatal("the token cannot comment on a pull", advice));
        }
        Ok(problems)
    }

    pub async fn create_pull(
        &self,
        NewPull { branch, base, title, description }: &NewPull<'_>,
    ) -> Result<String> {
        let body = json!({ "head": branch, "base": base, "title": title, "body": description });
        let made: PullJson = self.api.post(&format!("{}/pulls", self.repo), body).await?;
        Ok(made.number.to_string())
    }

    /// `setting` is the repository's key that asks for merged branches to be deleted.
    pub async fn source_branch(&self, id: &str, setting: &str) -> Result<Option<SourceBranch>> {
        let pull = self.pull(id).await?;
        let Some(name) = pull.own_branch() else { return Ok(None) };
        let (settings, branch) = (self.settings().await?, self.branch(name).await?);
        let head = branch["commit"]["sha"].as_str().or(branch["commit"]["id"].as_str());
        Ok(Some(SourceBranch {
            name: name.to_owned(),
            head: head.unwrap_or_default().to_owned(),
            is_permanent: branch["protected"] == true || settings["default_branch"] == name,
            is_to_be_deleted: settings[setting] == true,
            base: pull.base.branch.clone(),
        }))
    }

    pub async fn retarget(&self, pull: &str, branch: &str) -> Result<()> {
        self.api.send(Method::PATCH, &self.pull_path(pull), json!({ "base": branch })).await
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
            "description": shortened(&description, MAX_DESCRIPTION_CHARS),
            "target_url": status.url,
        });
        let path = format!("{}/statuses/{}", self.repo, escape(commit));
        self.api.send(Method::POST, &path, body).await
    }

    /// `query` is empty where the list has no pages.
    pub async fn comments(&self, pull: &str, query: &str) -> Result<Vec<Comment>> {
        let path = format!("{}/issues/{}/comments?{query}", self.repo, escape(pull));
        let mut written: Vec<CommentJson> = self.api.list(&path).await?;
        let path = format!("{}/reviews?{LARGE_PAGES}", self.pull_path(pull));
        written.extend(self.api.list(&path).await?);
        // Gitea shows an administrator the reviews that are still being written.
        written.retain(|it| !matches!(it.state.as_deref(), Some("PENDING" | "REQUEST_REVIEW")));
        let comment = |json: CommentJson| {
            Some(Comment {
                id: json.id,
                is_review: json.state.is_some(),
                author: json.user.unwrap_or_default(),
                text: json.body.unwrap_or_default(),
                // Gitea's `submitted_at` is when the review was begun.
                created_at: json.state.and(json.updated_at).or(json.created_at)?,
            })
        };
        let mut comments: Vec<_> = written.into_iter().filter_map(comment).collect();
        comments.sort_by_key(|comment| (comment.created_at, comment.id));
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
