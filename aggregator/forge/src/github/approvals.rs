//! Whether a pull has the reviews that GitHub requires.
//!
//! `reviewDecision` covers a branch's protection.
//! It can be null under a ruleset, so rulesets are judged here.

use serde_json::{Value, json};

use super::GitHub;
use super::code_owners::{self, CodeOwners};
use super::rules::Rule;
use crate::api::{escape, items};
use crate::error::optional;
use crate::hub::LARGE_PAGES;
use crate::{Error, Pull, Result, Reviews};

/// Only GraphQL tells a token without admin rights what a branch's protection asks for.
const SUMMARY: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewDecision changedFiles headRefName
    headRepository { nameWithOwner }
    baseRef { refUpdateRule { requiresConversationResolution } }
    latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state author { login } commit { oid } } }
    reviewThreads(first: 100) { totalCount nodes { isResolved } }
  } }
}";
/// Reads the three places of CODEOWNERS. GitHub uses the first that exists.
const CODE_OWNERS: &str =
    "query($owner: String!, $name: String!, $a: String!, $b: String!, $c: String!) {
  repository(owner: $owner, name: $name) {
    a: object(expression: $a) { ... on Blob { text isTruncated } }
    b: object(expression: $b) { ... on Blob { text isTruncated } }
    c: object(expression: $c) { ... on Blob { text isTruncated } }
  }
}";

/// What is known of one pull's reviews.
struct Reviewed<'a> {
    github: &'a GitHub,
    pull: &'a Pull,
    summary: Value,
}

impl GitHub {
    pub(super) async fn judge_approvals(&self, pull: &Pull, rules: &[Rule]) -> Result<Reviews> {
        let number = pull.id.parse::<u64>().ok();
        let summary = self.ask(SUMMARY, json!({ "number": number })).await?["pullRequest"].take();
        if !summary.is_object() {
            return Err(Error::NotFound(format!("GitHub does not show pull {}", pull.id)));
        }
        let reviewed = Reviewed { github: self, pull, summary };
        let mut verdict = reviewed.under_protection();
        for rule in rules.iter().filter(|rule| rule.kind == "pull_request") {
            verdict = verdict.and(reviewed.under_ruleset(&rule.parameters)).await?;
        }
        Ok(verdict)
    }
}

impl Reviewed<'_> {
    fn reviews(&self, state: &'static str) -> impl Iterator<Item = &Value> {
        items(&self.summary["latestOpinionatedReviews"]["nodes"])
            .iter()
            .filter(move |it| it["state"] == state)
    }

    fn approvers(&self) -> Vec<&str> {
        self.reviews("APPROVED").filter_map(|it| it["author"]["login"].as_str()).collect()
    }

    fn under_protection(&self) -> Reviews {
        match self.summary["reviewDecision"].as_str() {
            Some("CHANGES_REQUESTED") => Reviews::changes_requested(),
            None | Some("APPROVED") => self.threads(
                &self.summary["baseRef"]["refUpdateRule"]["requiresConversationResolution"],
            ),
            Some(_) => Reviews::unmet("it lacks a required review"),
        }
    }

    async fn under_ruleset(&self, rule: &Value) -> Result<Reviews> {
        if self.reviews("CHANGES_REQUESTED").next().is_some() {
            return Ok(Reviews::changes_requested());
        }
        let required = rule["required_approving_review_count"].as_u64().unwrap_or(0) as usize;
        let mut verdict = match Reviews::counted(self.approvers().len(), required) {
            Reviews::Met => self.threads(&rule["required_review_thread_resolution"]),
            unmet => unmet,
        };
        if rule["require_last_push_approval"] == true {
            verdict = verdict.and(self.last_push()).await?;
        }
        let teams = items(&rule["required_reviewers"]);
        let needs_owners = rule["require_code_owner_review"] == true;
        if verdict != Reviews::Met || (teams.is_empty() && !needs_owners) {
            return Ok(verdict);
        }
        let Some(files) = self.changed_files().await? else {
            return Ok(Reviews::unmet(
                "it changes more files than GitHub lists, so its reviewers are not known",
            ));
        };
        for team in teams {
            verdict = verdict.and(self.required_team(team, &files)).await?;
        }
        if needs_owners { verdict.and(self.code_owners(&files)).await } else { Ok(verdict) }
    }

    fn threads(&self, is_required: &Value) -> Reviews {
        let threads = &self.summary["reviewThreads"];
        let listed = items(&threads["nodes"]);
        if *is_required != true {
            Reviews::Met
        } else if listed.iter().any(|thread| thread["isResolved"] != true) {
            Reviews::unmet("a conversation is unresolved")
        } else if threads["totalCount"] != listed.len() {
            Reviews::unmet("it has more conversations than the 100 that the queue can check")
        } else {
            Reviews::Met
        }
    }

    /// Someone other than whoever pushed the head must have approved it.
    async fn last_push(&self) -> Result<Reviews> {
        let on_head: Vec<_> =
            self.reviews("APPROVED").filter(|it| it["commit"]["oid"] == self.pull.head).collect();
        let missing = Reviews::unmet("its last push lacks the approval of someone else");
        let [only] = on_head[..] else {
            return Ok(if on_head.is_empty() { missing } else { Reviews::Met });
        };
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let repo: Vec<_> =
            text(&self.summary["headRepository"]["nameWithOwner"]).split('/').map(escape).collect();
        let branch = escape(&text(&self.summary["headRefName"]));
        let path = format!("repos/{}/activity?ref={branch}&per_page=1", repo.join("/"));
        let pushes: Value = self.github.hub.api.get(&path).await?;
        let pusher = &pushes[0]["actor"]["login"];
        Ok(if pushes[0]["after"] != self.pull.head || pusher.is_null() {
            Reviews::unmet(
                "GitHub does not say who pushed its head, so that needs a second approval",
            )
        } else if *pusher == only["author"]["login"] {
            missing
        } else {
            Reviews::Met
        })
    }

    /// The changed files, with the old names of renamed ones.
    /// Gives `None` if GitHub lists only a part.
    async fn changed_files(&self) -> Result<Option<Vec<String>>> {
        let hub = &self.github.hub;
        let files: Vec<Value> =
            hub.api.list(&format!("{}/files?{LARGE_PAGES}", hub.pull_path(&self.pull.id))).await?;
        let names = files.iter().flat_map(|file| [&file["filename"], &file["previous_filename"]]);
        let names = names.filter_map(|name| name.as_str().map(str::to_owned)).collect();
        Ok((self.summary["changedFiles"] == files.len()).then_some(names))
    }

    /// How many of the approvers are in the team at this path. A hidden team has none.
    async fn approvals_of(&self, team: &str) -> Result<usize> {
        let mut count = 0;
        for login in self.approvers() {
            let path = format!("{team}/memberships/{}", escape(login));
            let membership = optional(self.github.hub.api.get::<Value>(&path).await)?;
            count += usize::from(membership.is_some_and(|it| it["state"] == "active"));
        }
        Ok(count)
    }

    async fn required_team(&self, rule: &Value, files: &[String]) -> Result<Reviews> {
        let patterns: Vec<_> =
            items(&rule["file_patterns"]).iter().filter_map(Value::as_str).collect();
        let (id, required) =
            (&rule["reviewer"]["id"], rule["minimum_approvals"].as_u64().unwrap_or(0));
        if !code_owners::select_any(&patterns, files)
            || self.approvals_of(&format!("teams/{id}")).await? >= required as usize
        {
            return Ok(Reviews::Met);
        }
        Ok(Reviews::Unmet(format!("it needs {required} approvals from the team with the id {id}")))
    }

    async fn code_owners(&self, files: &[String]) -> Result<Reviews> {
        let [a, b, c] =
            [".github/", "", "docs/"].map(|it| format!("{}:{it}CODEOWNERS", self.pull.base_ref));
        let found = self.github.ask(CODE_OWNERS, json!({ "a": a, "b": b, "c": c })).await?;
        let Some(file) =
            ["a", "b", "c"].map(|key| &found[key]).into_iter().find(|it| !it.is_null())
        else {
            return Ok(Reviews::Met);
        };
        let Some(text) = file["text"].as_str().filter(|_| file["isTruncated"] != true) else {
            return Ok(Reviews::unmet("the queue cannot read all of CODEOWNERS"));
        };
        for owners in CodeOwners::parse(text).of_each(files) {
            if !self.has_approval_of_any(&owners).await? {
                return Ok(Reviews::Unmet(format!(
                    "it lacks the approval of a code owner: {}",
                    owners.join(" or ")
                )));
            }
        }
        Ok(Reviews::Met)
    }

    /// An owner that is an email address matches nobody, since GitHub does not say whose it is.
    async fn has_approval_of_any(&self, owners: &[String]) -> Result<bool> {
        for owner in owners.iter().filter_map(|owner| owner.strip_prefix('@')) {
            let has_approved = match owner.split_once('/') {
                Some((org, team)) => {
                    self.approvals_of(&format!("orgs/{}/teams/{}", escape(org), escape(team)))
                        .await?
                        > 0
                }
                None => self.approvers().iter().any(|login| login.eq_ignore_ascii_case(owner)),
            };
            if has_approved {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
