//! Commit statuses on GitLab,
//! which files each under a ref and never changes an unfinished one's text.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::{Account, GitLab};
use crate::api::escape;
use crate::markdown::{code, shortened};
use crate::{Error, Forge, Place, Result, State, Status, required_checks};

const MAX_DESCRIPTION_CHARS: usize = 255;
/// GitLab has no state for an error, so that is `failed` with this before its description.
const ERROR_MARK: &str = "[error] ";
const NOTE_MARK: &str = "<!-- nodewell statuses -->";

#[derive(Deserialize)]
pub struct StatusJson {
    id: u64,
    pub name: String,
    pub status: String,
    description: Option<String>,
    target_url: Option<String>,
    pub allow_failure: Option<bool>,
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
    /// The latest status of each name, including the jobs of GitLab's own CI.
    pub(super) async fn latest_statuses(&self, commit: &str) -> Result<Vec<StatusJson>> {
        let path =
            format!("{}/repository/commits/{}/statuses?per_page=100", self.project, escape(commit));
        let mut all: Vec<StatusJson> = self.api.list(&path).await?;
        all.sort_by_key(|status| status.id);
        let latest: BTreeMap<_, _> = all.into_iter().map(|it| (it.name.clone(), it)).collect();
        Ok(latest.into_values().collect())
    }

    pub(super) async fn show_status(
        &self,
        commit: &str,
        place: &Place,
        status: &Status,
    ) -> Result<()> {
        match place {
            Place::Ref(name) => {
                let short = name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/tags/"));
                self.file_status(commit, short.unwrap_or(name), status).await
            }
            Place::Pull(id) => {
                let request = self.merge_request(id).await?;
                if let Some(branch) = request.own_branch() {
                    return self.file_status(commit, branch, status).await;
                }
                self.file_status(commit, &format!("refs/merge-requests/{id}/head"), status).await?;
                if request.sha.as_deref() == Some(commit) {
                    self.note_statuses(id, commit).await
                } else {
                    Ok(())
                }
            }
        }
    }

    async fn file_status(&self, commit: &str, ref_name: &str, status: &Status) -> Result<()> {
        let (state, mark) = match status.state {
            State::Pending => ("pending", ""),
            State::Running => ("running", ""),
            State::Success => ("success", ""),
            State::Failure => ("failed", ""),
            State::Error => ("failed", ERROR_MARK),
            State::Cancelled => ("canceled", ""),
        };
        let description =
            shortened(&format!("{mark}{}", status.description), MAX_DESCRIPTION_CHARS);
        let path = format!("{}/statuses/{}", self.project, escape(commit));
        let post = |state| {
            let body = json!({
                "name": status.context,
                "state": state,
                "ref": ref_name,
                "description": description,
                "target_url": status.url,
            });
            self.api.send(Method::POST, &path, body)
        };
        match post(state).await {
            Err(Error::Rejected(why)) if why.contains("Cannot transition") => {}
            posted => return posted,
        }
        let is_shown = |it: &StatusJson| {
            it.name == status.context
                && it.status == state
                && it.description.as_ref() == Some(&description)
        };
        if self.latest_statuses(commit).await?.iter().any(is_shown) {
            return Ok(());
        }
        // GitLab takes new text only in a new status, which needs the old one to end.
        post("canceled").await?;
        post(state).await
    }

    /// A fork's merge request shows only the fork's own statuses, so one note lists ours.
    async fn note_statuses(&self, pull: &str, commit: &str) -> Result<()> {
        let mut text = format!("{NOTE_MARK}\n\nThe statuses of {commit}:\n");
        for Status { context, description, url, .. } in self.statuses(commit).await? {
            if required_checks::is_ours(&context) {
                let link = url.map(|url| format!(" ([the run](<{url}>))")).unwrap_or_default();
                text += &format!("\n- {}: {}{link}", code(&context), code(&description));
            }
        }
        let (us, notes) = (self.api.get::<Account>("user").await?.id, self.comments(pull).await?);
        let path = format!("{}/notes", self.pull_path(pull));
        let body = json!({ "body": text });
        match notes.iter().find(|note| note.author.id == us && note.text.starts_with(NOTE_MARK)) {
            Some(note) => self.api.send(Method::PUT, &format!("{path}/{}", note.id), body).await,
            None => self.api.send(Method::POST, &path, body).await,
        }
    }
}
