//! GitLab, where a pull is a merge request and a comment is a note.

use std::collections::BTreeMap;

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::api::{Api, escape};
use crate::error::optional;
use crate::markdown::one_line;
use crate::writers::Writers;
use crate::{
    Comment, Error, Forge, Landing, Marked, Place, Pull, Result, Reviews, State, Status, User,
};

/// The lowest role that may push.
const DEVELOPER: u32 = 30;
const LONGEST_DESCRIPTION: usize = 255;
/// GitLab has no state for an error, so that is `failed` with this before its description.
const ERROR_MARK: &str = "[error] ";

#[derive(Debug)]
pub struct GitLab {
    api: Api,
    /// `projects/ESCAPED-PATH`
    project: String,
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
    detailed_merge_status: Option<String>,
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
    access_level: u32,
    state: String,
}

/// The free edition cannot require approvals, and may leave these out.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Approvals {
    approvals_required: usize,
    approvals_left: usize,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    author: Option<Account>,
    body: String,
    created_at: Timestamp,
    system: bool,
}

#[derive(Deserialize)]
struct StatusJson {
    id: u64,
    name: String,
    status: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<Option<Account>> for User {
    fn from(account: Option<Account>) -> Self {
        let Account { id, username } = account.unwrap_or_default();
        Self { id, login: username }
    }
}

impl MergeRequest {
    /// It is `locked` for a moment while GitLab itself merges it.
    fn is_open(&self) -> bool {
        self.state == "opened"
    }
}

impl From<StatusJson> for Status {
    fn from(json: StatusJson) -> Self {
        let description = json.description.unwrap_or_default();
        let state = match json.status.as_str() {
            "running" => State::Running,
            "success" => State::Success,
            "failed" if description.starts_with(ERROR_MARK) => State::Error,
            "failed" => State::Failure,
            "canceled" | "skipped" => State::Cancelled,
            _ => State::Pending,
        };
        let description = description.trim_start_matches(ERROR_MARK).to_owned();
        Self { context: json.name, state, description, url: json.target_url }
    }
}

impl GitLab {
    pub fn new(api: Api, escaped_project: &str) -> Self {
        Self { api, project: format!("projects/{escaped_project}"), writers: Writers::default() }
    }

    fn pull_path(&self, id: &str) -> String {
        format!("{}/merge_requests/{}", self.project, escape(id))
    }

    async fn merge_request(&self, id: &str) -> Result<MergeRequest> {
        self.api.get(&self.pull_path(id)).await
    }

    async fn describe(&self, request: MergeRequest) -> Result<Option<Pull>> {
        let Some(head) = request.sha else { return Ok(None) };
        let author = User::from(request.author);
        Ok(Some(Pull {
            id: request.iid.to_string(),
            title: request.title,
            description: request.description.unwrap_or_default(),
            base_ref: format!("refs/heads/{}", request.target_branch),
            head_ref: format!("refs/merge-requests/{}/head", request.iid),
            head,
            author_can_write: self.writers.include(&author, self.can_write(&author)).await?,
            author,
            is_draft: request.draft.unwrap_or(false),
            activity: format!("{} {}", request.updated_at, request.user_notes_count.unwrap_or(0)),
        }))
    }

    /// A merge request shows the statuses of its source branch. That of a fork is no branch of ours.
    async fn ref_name(&self, place: &Place) -> Result<String> {
        Ok(match place {
            Place::Ref(name) => {
                let short = name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/tags/"));
                short.unwrap_or(name).to_owned()
            }
            Place::Pull(id) => match self.merge_request(id).await? {
                own if own.source_project_id == Some(own.target_project_id) => own.source_branch,
                _ => format!("refs/merge-requests/{id}/head"),
            },
        })
    }
}

#[async_trait::async_trait]
impl Forge for GitLab {
    async fn check(&self) -> Result<()> {
        self.api.get::<Project>(&self.project).await.map(drop)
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
            // A token that has lost its access is told the same.
            None => self.check().await.map(|()| None),
        }
    }

    async fn reviews(&self, pull: &Pull) -> Result<Reviews> {
        let status = self.merge_request(&pull.id).await?.detailed_merge_status;
        let Approvals { approvals_required, approvals_left } =
            self.api.get(&format!("{}/approvals", self.pull_path(&pull.id))).await?;
        let required = approvals_required.max(approvals_left);
        Ok(match status.as_deref() {
            Some("requested_changes") => Reviews::changes_requested(),
            Some("discussions_not_resolved") => Reviews::Unmet("a thread is unresolved".to_owned()),
            Some("merge_request_blocked") => {
                Reviews::Unmet("another merge request blocks it".to_owned())
            }
            Some("status_checks_must_pass") => {
                Reviews::Unmet("an external status check has not passed".to_owned())
            }
            Some("not_approved" | "approvals_syncing") if approvals_left == 0 => {
                Reviews::Unmet("it lacks a required approval".to_owned())
            }
            _ => Reviews::counted(required - approvals_left, required),
        })
    }

    async fn can_write(&self, user: &User) -> Result<bool> {
        let path = format!("{}/members/all/{}", self.project, user.id);
        let member = optional(self.api.get::<Member>(&path).await)?;
        Ok(member.is_some_and(|it| it.access_level >= DEVELOPER && it.state == "active"))
    }

    async fn statuses(&self, commit: &str) -> Result<Vec<Status>> {
        let commit = escape(commit);
        let path = format!("{}/repository/commits/{commit}/statuses?per_page=100", self.project);
        let mut all: Vec<StatusJson> = self.api.list(&path).await?;
        all.sort_by_key(|status| status.id);
        let latest: BTreeMap<_, _> = all.into_iter().map(|it| (it.name.clone(), it)).collect();
        Ok(latest.into_values().map(Status::from).collect())
    }

    async fn set_status(&self, commit: &str, place: &Place, status: &Status) -> Result<()> {
        let (state, mark) = match status.state {
            State::Pending => ("pending", ""),
            State::Running => ("running", ""),
            State::Success => ("success", ""),
            State::Failure => ("failed", ""),
            State::Error => ("failed", ERROR_MARK),
            State::Cancelled => ("canceled", ""),
        };
        let body = json!({
            "name": status.context,
            "state": state,
            "ref": self.ref_name(place).await?,
            "description": one_line(&format!("{mark}{}", status.description), LONGEST_DESCRIPTION),
            "target_url": status.url,
        });
        let path = format!("{}/statuses/{}", self.project, escape(commit));
        let is_unfinished = matches!(status.state, State::Pending | State::Running);
        match self.api.send(Method::POST, &path, body).await {
            // It is pending or running already, which is as good.
            Err(Error::Rejected(why)) if is_unfinished && why.contains("Cannot transition") => {
                Ok(())
            }
            result => result,
        }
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

    /// No call marks it merged. GitLab does so itself once the head is part of the base.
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
}
