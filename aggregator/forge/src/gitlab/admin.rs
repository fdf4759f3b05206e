//! Sets a project up on GitLab.

use jiff::ToSpan;
use jiff::tz::TimeZone;
use reqwest::Method;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{Account, GitLab, MAINTAINER};
use crate::Result;
use crate::api::{escape, items};
use crate::error::optional;
use crate::setup::{self, Admin, Change, Credentials, NewToken, TokenSource, Wanted};

/// GitLab lets a token last at most 365 days.
const TOKEN_DAYS: i32 = 364;
const NO_ONE: u64 = 0;

impl GitLab {
    async fn plan_role(&self, account: &str) -> Result<Option<Change>> {
        let users: Vec<Account> =
            self.api.get(&format!("users?username={}", escape(account))).await?;
        let Some(Account { id, .. }) = users.first() else { return Ok(None) };
        let members = format!("{}/members", self.project);
        let role = optional(self.api.get::<Value>(&format!("{members}/all/{id}")).await)?;
        if role.is_some_and(|it| it["access_level"].as_u64() >= Some(MAINTAINER)) {
            return Ok(None);
        }
        let change = Change::new(format!("make {account} a Maintainer"));
        Ok(Some(match optional(self.api.get::<Value>(&format!("{members}/{id}")).await)? {
            Some(_) => change.by(
                Method::PUT,
                format!("{members}/{id}"),
                json!({ "access_level": MAINTAINER }),
            ),
            None => change.by(
                Method::POST,
                members,
                json!({ "user_id": id, "access_level": MAINTAINER }),
            ),
        }))
    }

    async fn plan_protection(&self, branch: &str) -> Result<Option<Change>> {
        let path = format!("{}/protected_branches", self.project);
        let change =
            Change::new(format!("protect {branch}: no one may merge, and Maintainers may push"));
        let Some(rule) =
            optional(self.api.get::<Value>(&format!("{path}/{}", escape(branch))).await)?
        else {
            let body = json!({ "name": branch, "push_access_level": MAINTAINER, "merge_access_level": NO_ONE });
            return Ok(Some(change.by(Method::POST, path, body)));
        };
        let allows_anyone =
            |key: &str| items(&rule[key]).iter().any(|it| it["access_level"] != NO_ONE);
        // The free edition's API changes a protection only by lifting it,
        // so that is left to a person.
        Ok((allows_anyone("merge_access_levels") || !allows_anyone("push_access_levels"))
            .then_some(change))
    }
}

#[async_trait::async_trait]
impl Admin for GitLab {
    async fn default_branch(&self) -> Result<String> {
        let is_admin = self.own_role().await? >= MAINTAINER
            || self.api.get::<Value>("user").await?["is_admin"] == true;
        setup::require_admin(is_admin, "a Maintainer of the project")?;
        Ok(self.settings().await?["default_branch"].as_str().unwrap_or("main").to_owned())
    }

    async fn token_source(&self, account: &str) -> Result<TokenSource> {
        Ok(TokenSource {
            by_api: Some(format!("make the project access token {account}, as a Maintainer")),
            by_hand: "make an account for the aggregator, and a token of it with the scope api"
                .to_owned(),
        })
    }

    async fn make_token(&self, account: &str) -> Result<NewToken> {
        let expires = TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date() + TOKEN_DAYS.days();
        let body = json!({ "name": account, "scopes": ["api"], "access_level": MAINTAINER, "expires_at": expires });
        let made: Value = self.api.post(&format!("{}/access_tokens", self.project), body).await?;
        let token = made["token"].as_str().unwrap_or_default().into();
        Ok(NewToken { token, expires: Some(expires) })
    }

    async fn plan(
        &self,
        Wanted { account, has_token, branch, webhook }: &Wanted<'_>,
    ) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        // A project access token brings its own account and role.
        if *has_token {
            changes.extend(self.plan_role(account).await?);
        }
        changes.extend(self.plan_protection(branch).await?);
        if let Some(hook) = webhook {
            let body = json!({
                "url": hook.url,
                "token": hook.secret.expose_secret(),
                "push_events": true,
                "tag_push_events": true,
                "merge_requests_events": true,
                "note_events": true,
            });
            changes.extend(
                setup::plan_webhook(&self.api, format!("{}/hooks", self.project), hook, body)
                    .await?,
            );
        }
        Ok(changes)
    }

    async fn can_register_login(&self) -> Result<bool> {
        Ok(self.api.get::<Value>("user").await?["is_admin"] == true)
    }

    async fn register_login(&self, redirect: &str) -> Result<Credentials> {
        let scopes = crate::login::scopes(crate::Kind::GitLab).join(" ");
        let body = json!({ "name": "nodewell", "redirect_uri": redirect, "scopes": scopes });
        let made = self.api.post("applications", body).await?;
        setup::credentials(&made, ["application_id", "secret"])
    }

    async fn apply(&self, change: &Change) -> Result<()> {
        change.send(&self.api).await
    }

    async fn test_webhook(&self, url: &str) -> Result<()> {
        setup::test_webhook(&self.api, &format!("{}/hooks", self.project), url, "test/push_events")
            .await
    }
}
