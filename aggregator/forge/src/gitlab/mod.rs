//! GitLab, where a pull is a merge request and a comment is a note.

mod admin;
mod audit;
mod rules;
mod statuses;

use std::collections::BTreeMap;

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Api, escape};
use crate::audit::{Problem, Usage};
use crate::clean_up::{SourceBranch, wait_until_closed};
use crate::error::optional;
use crate::writers::Writers;
use crate::{
    Comment, Forge, Landing, Marked, NewPull, Place, Pull, Result, Reviews, Status, Style, User,
};

/// The lowest role that may push.
const DEVELOPER: u64 = 30;
const MAINTAINER: u64 = 40;

#[derive(Debug)]
pub struct GitLab {
    api: Api,
    /// `projects/ESCAPED-PATH`
    project: String,
    full_path: String,
    writers: Writers,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    state: String,
    title: String,
    description: Option<String>,
    author: Option<Account>,
    draft: Option<bool>,
    /// Null until GitLab has prepared the merge request.
    sha: Option<String>,
    source_branch: String,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: u64,
    updated_at: String,
    user_notes_count: Option<u64>,
    /// Whether its author has ticked "Delete source branch".
    force_remove_source_branch: Option<bool>,
}

#[derive(Default, Deserialize)]
struct Account {
    id: i64,
    username: String,
}

#[derive(Deserialize)]
struct Project {
    #[serde(rename = "path_with_namespace")]
    _path: String,
}

#[derive(Deserialize)]
struct Member {
    access_level: u64,
    state: String,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    author: Option<Account>,
    body: String,
    created_at: Timestamp,
    system: bool,
}

impl From<Option<Account>> for User {
    fn from(account: Option<Account>) -> Self {
        let Account { id, username } = account.unwrap_or_default();
        Self { id, login: username, is_app: false }
    }
}

impl MergeRequest {
    /// The state is `locked` for a moment while GitLab itself merges the request.
    fn is_open(&self) -> bool {
        self.state == "opened"
    }

    fn own_branch(&self) -> Option<&str> {
        (self.source_project_id == Some(self.target_project_id)).then_some(&self.source_branch)
    }
}

impl GitLab {
    pub fn new(api: Api, full_path: &str) -> Self {
        let project = format!("projects/{}", escape(full_path));
        Self { api, project, full_path: full_path.to_owned(), writers: Writers::default() }
    }

    async fn settings(&self) -> Result<Value> {
        self.api.get(&self.project).await
    }

    fn branch_path(&self, name: &str) -> String {
        format!("{}/repository/branches/{}", self.project, escape(name))
    }

    /// The role of the token's account, in the project or through its group.
    async fn own_role(&self) -> Result<u64> {
        let roles = self.settings().await?["permissions"].take();
        let role = |key: &str| roles[key]["access_level"].as_u64().unwrap_or(0);
        Ok(role("project_access").max(role("group_access")))
    }

    fn pull_path(&self, id: &str) -> String {
        format!("{}/merge_requests/{}", self.project, escape(id))
    }

    async fn merge_request(&self, id: &str) -> Result<MergeRequest> {
        self.api.get(&self.pull_path(id)).await
    }

    async fn describe(&self, request: MergeRequest) -> Result<Option<Pull>> {
        let own_branch = request.own_branch().map(str::to_owned);
        let Some(head) = request.sha else { return Ok(None) };
        let author = User::from(request.author);
        Ok(Some(Pull {
            id: request.iid.to_string(),
            title: request.title,
            description: request.description.unwrap_or_default(),
            base_ref: format!("refs/heads/{}", request.target_branch),
            head_ref: format!("refs/merge-requests/{}/head", request.iid),
            head,
            own_branch,
            author_can_write: self.writers.include(&author, self.can_write(&author)).await?,
            author,
            is_draft: request.draft.unwrap_or(false),
            activity: format!("{} {}", request.updated_at, request.user_notes_count.unwrap_or(0)),
        }))
    }
}

/// `project` is the project's path in the API.
pub async fn is_developer(api: &Api, project: &str, user: &User) -> Result<bool> {
    let member = optional(api.get::<Member>(&format!("{project}/members/all/{}", user.id)).await)?;
    Ok(member.is_some_and(|it| it.access_level >= DEVELOPER && it.state == "active"))
}

#[async_trait::async_trait]
impl Forge for GitLab {
    async fn check(&self) -> Result<()> {
        self.api.get::<Project>(&self.project).await.map(drop)
    }

    async fn account(&self) -> Result<String> {
        Ok(self.api.get::<Account>("user").await?.username)
    }

    async fn audit(&self, usage: Usage<'_>) -> Result<Vec<Problem>> {
        self.problems(usage).await
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        let query = "state=opened&order_by=created_at&sort=asc&per_page=100";
        let path = format!("{}/merge_requests?{query}", self.project);
        let listed = self.api.list_changing::<MergeRequest>(&path).await?;
        let by_number: BTreeMap<_, _> = listed.into_iter().map(|it| (it.iid, it)).collect();
        let mut pulls = Vec::new();
        for request in by_number.into_values() {
            pulls.extend(self.describe(request).await?);
        }
        Ok(pulls)
    }

    async fn open_pull(&self, id: &str) -> Result<Option<Pull>> {
        match optional(self.merge_request(id).await)? {
            Some(request) if request.is_open() => self.describe(request).await,
            Some(_) => Ok(None),
            // A token that has lost its access gets a 404 too.
            None => self.check().await.map(|()| None),
        }
    }

    async fn merged_pull(&self, commit: &str) -> Result<Option<String>> {
        let path = format!("{}/repository/commits/{}/merge_requests", self.project, escape(commit));
        let requests = optional(self.api.list::<Value>(&path).await)?;
        let merged = requests.into_iter().flatten().find(|request| request["state"] == "merged");
        Ok(merged.and_then(|request| Some(request["iid"].as_u64()?.to_string())))
    }

    async fn create_pull(
        &self,
        NewPull { branch, base, title, description }: &NewPull<'_>,
    ) -> Result<String> {
        let body = json!({ "source_branch": branch, "target_branch": base, "title": title, "description": description });
        let made: MergeRequest =
            self.api.post(&format!("{}/merge_requests", self.project), body).await?;
        Ok(made.iid.to_string())
    }

    /// GitLab enforces its push rules on every push, so the style needs no check here.
    async fn reviews(&self, pull: &Pull, _: Style) -> Result<Reviews> {
        self.judge(pull).await
    }

    /// GitLab requires a whole pipeline, and no status by its name.
    async fn requires(&self, _: &Pull, _: &str) -> Result<bool> {
        Ok(false)
    }

    async fn can_write(&self, user: &User) -> Result<bool> {
        is_developer(&self.api, &self.project, user).await
    }

    async fn statuses(&self, commit: &str) -> Result<Vec<Status>> {
        Ok(self.latest_statuses(commit).await?.into_iter().map(Status::from).collect())
    }

    async fn set_status(&self, commit: &str, place: &Place, status: &Status) -> Result<()> {
        self.show_status(commit, place, status).await
    }

    async fn comments(&self, pull: &str) -> Result<Vec<Comment>> {
        let path =
            format!("{}/notes?sort=asc&order_by=created_at&per_page=100", self.pull_path(pull));
        let mut notes: Vec<Note> = self.api.list(&path).await?;
        // A system note quotes titles and commit subjects in the name of whoever acted.
        notes.retain(|note| !note.system);
        notes.sort_by_key(|note| note.id);
        let comment = |note: Note| Comment {
            id: note.id,
            is_review: false,
            author: note.author.into(),
            text: note.body,
            created_at: note.created_at,
        };
        Ok(notes.into_iter().map(comment).collect())
    }

    async fn comment(&self, pull: &str, markdown: &str) -> Result<()> {
        // A line that starts with a slash is a quick action, such as /merge, done with our rights.
        let inert = format!("\n{}", markdown.replace('\r', "")).replace("\n/", "\n /");
        let path = format!("{}/notes", self.pull_path(pull));
        self.api.send(Method::POST, &path, json!({ "body": &inert[1..] })).await
    }

    /// No call marks a merge request merged.
    /// GitLab does so itself once the head is part of the base.
    async fn mark_merged(&self, id: &str, landing: &Landing) -> Result<Marked> {
        let request = self.merge_request(id).await?;
        if request.is_open() && request.sha.as_ref() != Some(&landing.head) {
            return Ok(Marked::LeftOpen);
        }
        if request.state == "merged" || !landing.is_squashed {
            return Ok(Marked::Merged);
        }
        if request.is_open() {
            let body = json!({ "state_event": "close" });
            self.api.send(Method::PUT, &self.pull_path(id), body).await?;
        }
        Ok(Marked::Closed)
    }

    async fn source_branch(&self, pull: &str) -> Result<Option<SourceBranch>> {
        let request = self.merge_request(pull).await?;
        let Some(name) = request.own_branch() else { return Ok(None) };
        let is_open = || async { Ok(self.merge_request(pull).await?.is_open()) };
        let is_to_be_deleted =
            request.force_remove_source_branch == Some(true) && wait_until_closed(is_open).await?;
        let branch: Value = self.api.get(&self.branch_path(name)).await?;
        Ok(Some(SourceBranch {
            name: name.to_owned(),
            head: branch["commit"]["id"].as_str().unwrap_or_default().to_owned(),
            is_permanent: branch["protected"] == true || branch["default"] == true,
            is_to_be_deleted,
            base: request.target_branch.clone(),
        }))
    }

    async fn retarget(&self, pull: &str, branch: &str) -> Result<()> {
        self.api.send(Method::PUT, &self.pull_path(pull), json!({ "target_branch": branch })).await
    }

    async fn delete_branch(&self, branch: &str) -> Result<()> {
        self.api.send(Method::DELETE, &self.branch_path(branch), Value::Null).await
    }
}
