//! What one viewer may see and do. What they may not see is answered as if it did not exist.

use std::sync::Arc;

use axum::http::StatusCode;
use nodewell_ci::{Actor, RepoName};

use super::CiBridge;
use crate::api::viewer::{Right, Viewer};
use crate::api::{ApiError, ApiResult};

impl CiBridge {
    pub fn seen_by(&self, viewer: Viewer) -> Self {
        Self { viewer: Arc::new(viewer), ..self.clone() }
    }

    pub fn may_read(&self, repo: &str) -> bool {
        self.viewer.right(repo).is_some()
    }

    pub fn may_write(&self, repo: &str) -> bool {
        self.viewer.right(repo) == Some(Right::Write)
    }

    /// `given` is a name or a URL.
    pub fn require_write(&self, given: &str) -> ApiResult<()> {
        let repo = self.handles.repos.name_of(given);
        match self.viewer.right(&repo) {
            Some(Right::Write) => Ok(()),
            Some(Right::Read) => {
                Err(ApiError::new(StatusCode::FORBIDDEN, format!("you cannot write to {repo}")))
            }
            None => Err(no_such_repo()),
        }
    }

    /// The repositories that a list may show, of the one that was asked for. `None` for all.
    pub(super) fn listable(&self, given: Option<&str>) -> Option<Vec<RepoName>> {
        match (given.map(|given| self.handles.repos.name_of(given)), &*self.viewer) {
            (Some(repo), _) => Some(self.may_read(&repo).then_some(repo).into_iter().collect()),
            (None, Viewer::Person { repos, .. }) => Some(repos.keys().map(Into::into).collect()),
            (None, _) => None,
        }
    }

    pub(super) fn actor(&self) -> Actor {
        match &*self.viewer {
            Viewer::Person { name, .. } => Actor::Person(name.clone()),
            _ => Actor::Operator,
        }
    }
}

pub fn no_such_repo() -> ApiError {
    ApiError::not_found("no such repository is watched")
}
