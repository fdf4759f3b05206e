//! What would stop `serve` on a forge, found beforehand.

use reqwest::Method;
use serde_json::json;

use crate::api::Api;
use crate::{Error, Result, Style};

/// What the aggregator will do in a repository.
#[derive(Clone, Copy)]
pub struct Usage<'a> {
    pub takes_commands: bool,
    /// The branch that its queue lands on, and how.
    pub queue: Option<(&'a str, Style)>,
}

#[derive(Debug, PartialEq)]
pub struct Problem {
    /// Whether the problem stops every pull, or only some.
    pub stops_all: bool,
    pub summary: String,
    pub advice: String,
}

impl Problem {
    pub(crate) fn fatal(summary: impl ToString, advice: impl ToString) -> Self {
        Self { stops_all: true, summary: summary.to_string(), advice: advice.to_string() }
    }

    pub(crate) fn partial(summary: impl ToString, advice: impl ToString) -> Self {
        Self { stops_all: false, ..Self::fatal(summary, advice) }
    }

    pub(crate) fn cannot_push(branch: &str) -> Self {
        Self::fatal(
            format_args!("the protection of {branch} does not let the account push"),
            "Add the account to those who may push, or run `nodewell connect`.",
        )
    }

    pub(crate) fn unsigned(branch: &str) -> Self {
        Self::fatal(
            format_args!("{branch} requires signed commits, and the queue has no key"),
            "Set `committer` and `signing_key_file` in the [[repo]].",
        )
    }
}

/// Tests the right to POST with an invalid body.
/// GitHub and Gitea check the token first, and write nothing.
pub(crate) async fn may_post(api: &Api, path: &str) -> Result<bool> {
    match api.send(Method::POST, path, json!({ "state": 0, "body": 0 })).await {
        Err(Error::Denied(_)) => Ok(false),
        Ok(()) | Err(Error::Rejected(_) | Error::NotFound(_)) => Ok(true),
        Err(error) => Err(error),
    }
}
