//! Sets a repository up on GitHub.

use reqwest::Method;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::GitHub;
use crate::api::escape;
use crate::hub::Hub;
use crate::setup::{self, Admin, Change, Credentials, NewToken, TokenSource, Wanted};
use crate::{Error, Result};

#[async_trait::async_trait]
impl Admin for GitHub {
    async fn default_branch(&self) -> Result<String> {
        let settings = self.hub.settings().await?;
        setup::require_admin(
            settings["permissions"]["admin"] == true,
            "an administrator of the repository",
        )?;
        Ok(settings["default_branch"].as_str().unwrap_or("main").to_owned())
    }

    async fn token_source(&self, _: &str) -> Result<TokenSource> {
        let by_hand = "make an account for the aggregator, and a token of it that may write contents, \
                       commit statuses and pull requests, and read checks and the organisation's members";
        Ok(TokenSource { by_api: None, by_hand: by_hand.to_owned() })
    }

    async fn make_token(&self, _: &str) -> Result<NewToken> {
        Err(Error::Rejected("GitHub's API cannot create an account or a token".to_owned()))
    }

    async fn plan(
        &self,
        Wanted { account, branch, webhook, .. }: &Wanted<'_>,
    ) -> Result<Vec<Change>> {
        let (Hub { api, repo, .. }, mut changes) = (&self.hub, Vec::new());
        if !self.hub.can_write(account).await? {
            let summary = format!(
                "give {account} write access; from outside the organisation it must accept that"
            );
            let path = format!("{repo}/collaborators/{}", escape(account));
            changes.push(Change::new(summary).by(
                Method::PUT,
                path,
                json!({ "permission": "push" }),
            ));
        }
        if !self.rules(branch).await?.iter().any(|rule| rule.kind == "update") {
            let user: Value = api.get(&format!("users/{}", escape(account))).await?;
            let ruleset = json!({
                "name": format!("nodewell: {branch}"),
                "target": "branch",
                "enforcement": "active",
                "conditions": { "ref_name": { "include": [format!("refs/heads/{branch}")], "exclude": [] } },
                "rules": [{ "type": "update" }],
                "bypass_actors": [{ "actor_type": "User", "actor_id": user["id"], "bypass_mode": "always" }],
            });
            let summary = format!(
                "add a ruleset that restricts updates of {branch}, with only {account} on its bypass list"
            );
            changes.push(Change::new(summary).by(
                Method::POST,
                format!("{repo}/rulesets"),
                ruleset,
            ));
        }
        if let Some(hook) = webhook {
            let body = json!({
                "events": ["push", "pull_request", "pull_request_review", "issue_comment"],
                "config": { "url": hook.url, "content_type": "json", "secret": hook.secret.expose_secret() },
            });
            changes.extend(setup::plan_webhook(api, format!("{repo}/hooks"), hook, body).await?);
        }
        Ok(changes)
    }

    async fn can_register_login(&self) -> Result<bool> {
        Ok(false)
    }

    async fn register_login(&self, _: &str) -> Result<Credentials> {
        Err(Error::Rejected("GitHub's API cannot create an OAuth application".to_owned()))
    }

    async fn apply(&self, change: &Change) -> Result<()> {
        change.send(&self.hub.api).await
    }

    async fn test_webhook(&self, url: &str) -> Result<()> {
        setup::test_webhook(&self.hub.api, &format!("{}/hooks", self.hub.repo), url, "pings").await
    }
}
