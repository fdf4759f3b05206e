//! Sets a repository up on Gitea.

use nodewell_base::{keys, random_id};
use reqwest::Method;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{Gitea, teams};
use crate::Result;
use crate::api::{escape, items};
use crate::error::optional;
use crate::hub::Hub;
use crate::setup::{self, Admin, Change, Credentials, NewToken, TokenSource, Wanted};

const SCOPES: [&str; 4] = ["write:repository", "write:issue", "read:organization", "read:user"];

impl Gitea {
    async fn has_account(&self, name: &str) -> Result<bool> {
        Ok(optional(self.0.api.get::<Value>(&format!("users/{}", escape(name))).await)?.is_some())
    }

    async fn plan_role(&self, account: &str) -> Result<Vec<Change>> {
        let (Hub { api, repo, .. }, mut changes) = (&self.0, Vec::new());
        if !matches!(self.0.permission(account).await?.as_deref(), Some("admin" | "owner")) {
            let path = format!("{repo}/collaborators/{}", escape(account));
            let change = Change::new(format!("make {account} an administrator of the repository"));
            changes.push(change.by(Method::PUT, path, json!({ "permission": "admin" })));
        }
        for team in teams::code_writers(api, repo).await? {
            if !team.has(api, account).await? {
                let summary = format!(
                    "add {account} to the team {}, so that it sees who is in it",
                    team.name
                );
                changes.push(Change::new(summary).by(
                    Method::PUT,
                    team.member_path(account),
                    Value::Null,
                ));
            }
        }
        Ok(changes)
    }

    async fn plan_protection(
        &self,
        &Wanted { account, branch, .. }: &Wanted<'_>,
    ) -> Result<Option<Change>> {
        let path = format!("{}/branch_protections", self.0.repo);
        let rules: Vec<Value> = self.0.api.list(&path).await?;
        let in_force = match self.0.settings().await?["empty"] == true {
            true => Value::Null,
            false => self.0.branch(branch).await?["effective_branch_protection_name"].take(),
        };
        let named = |name: &Value| rules.iter().find(|rule| rule["rule_name"] == *name);
        let Some(rule) = named(&in_force).or(named(&branch.into())) else {
            let mut rule = allowlists(&Value::Null, account, true);
            rule["rule_name"] = branch.into();
            let summary = format!("protect {branch}, so that only {account} can push and merge");
            return Ok(Some(Change::new(summary).by(Method::POST, path, rule)));
        };
        let name = rule["rule_name"].as_str().unwrap_or_default();
        // A rule with a pattern covers other branches too, so it is not made stricter.
        let lists = allowlists(rule, account, name == branch);
        if lists.as_object().into_iter().flatten().all(|(key, value)| rule[key] == *value) {
            return Ok(None);
        }
        let summary = match name == branch {
            true => format!(
                "let only {account}, and whoever is on its allowlists, push and merge to {branch}"
            ),
            false => format!("let {account} push and merge under the protection {name}"),
        };
        Ok(Some(Change::new(summary).by(Method::PATCH, format!("{path}/{}", escape(name)), lists)))
    }
}

/// The keys of `rule` that let the account in. Whoever is on a list that is in force stays.
fn allowlists(rule: &Value, account: &str, shuts_others_out: bool) -> Value {
    let with_account = |key: &str, is_in_force: bool| {
        let mut names = if is_in_force { items(&rule[key]).to_vec() } else { Vec::new() };
        names.extend((!names.contains(&account.into())).then(|| account.into()));
        Value::from(names)
    };
    let (mut keys, is_set) = (json!({ "enable_push": true }), |key| rule[key] == true);
    let has_push_list = is_set("enable_push") && is_set("enable_push_whitelist");
    if shuts_others_out || has_push_list || !is_set("enable_push") {
        keys["enable_push_whitelist"] = true.into();
        keys["push_whitelist_usernames"] = with_account("push_whitelist_usernames", has_push_list);
    }
    let has_merge_list = is_set("enable_merge_whitelist");
    if shuts_others_out || has_merge_list {
        keys["enable_merge_whitelist"] = true.into();
        keys["merge_whitelist_usernames"] =
            with_account("merge_whitelist_usernames", has_merge_list);
    }
    keys
}

#[async_trait::async_trait]
impl Admin for Gitea {
    async fn default_branch(&self) -> Result<String> {
        let settings = self.0.settings().await?;
        setup::require_admin(
            settings["permissions"]["admin"] == true,
            "an administrator of the repository",
        )?;
        Ok(settings["default_branch"].as_str().unwrap_or("main").to_owned())
    }

    async fn token_source(&self, account: &str) -> Result<TokenSource> {
        let is_site_admin = self.0.api.get::<Value>("user").await?["is_admin"] == true;
        let whose = match self.has_account(account).await? {
            true => format!("make a token of the existing account {account}"),
            false => format!("make the account {account}, and a token of it"),
        };
        let by_hand = format!("{whose} with the scopes {}", SCOPES.join(", "));
        Ok(TokenSource { by_api: is_site_admin.then_some(whose), by_hand })
    }

    async fn make_token(&self, account: &str) -> Result<NewToken> {
        let api = &self.0.api;
        // The route that makes a token takes only Basic auth.
        let by_password = match self.has_account(account).await? {
            true => api.as_user(&self.0.account().await?, None)?,
            false => {
                // The password is thrown away.
                // Its suffix satisfies any rule about classes of characters.
                let password = keys::random_hex(24) + "-Aa1";
                let user = json!({
                    "username": account,
                    "email": format!("{account}@nodewell.invalid"),
                    "password": password,
                    "must_change_password": false,
                });
                api.send(Method::POST, "admin/users", user).await?;
                api.as_user(account, Some(&password))?
            }
        };
        let wanted = json!({ "name": format!("nodewell-{}", random_id(6)), "scopes": SCOPES });
        let made: Value =
            by_password.post(&format!("users/{}/tokens", escape(account)), wanted).await?;
        let token = made["sha1"].as_str().unwrap_or_default().into();
        Ok(NewToken { token, expires: None })
    }

    async fn plan(&self, wanted: &Wanted<'_>) -> Result<Vec<Change>> {
        let Hub { api, repo, .. } = &self.0;
        let mut changes = self.plan_role(wanted.account).await?;
        if self.0.settings().await?["allow_manual_merge"] != true {
            let body = json!({ "has_pull_requests": true, "allow_manual_merge": true });
            let change = Change::new("allow pulls to be marked as manually merged".to_owned());
            changes.push(change.by(Method::PATCH, repo.clone(), body));
        }
        changes.extend(self.plan_protection(wanted).await?);
        if let Some(hook) = &wanted.webhook {
            let body = json!({
                "type": "gitea",
                "active": true,
                "events": ["push", "delete", "pull_request"],
                "config": { "url": hook.url, "content_type": "json", "secret": hook.secret.expose_secret() },
            });
            changes.extend(setup::plan_webhook(api, format!("{repo}/hooks"), hook, body).await?);
        }
        Ok(changes)
    }

    async fn can_register_login(&self) -> Result<bool> {
        Ok(true)
    }

    async fn register_login(&self, redirect: &str) -> Result<Credentials> {
        // The names of one account's applications must differ.
        let name = format!("nodewell-{}", random_id(6));
        let body =
            json!({ "name": name, "redirect_uris": [redirect], "confidential_client": true });
        let made = self.0.api.post("user/applications/oauth2", body).await?;
        setup::credentials(&made, ["client_id", "client_secret"])
    }

    async fn apply(&self, change: &Change) -> Result<()> {
        change.send(&self.0.api).await
    }

    async fn test_webhook(&self, url: &str) -> Result<()> {
        setup::test_webhook(&self.0.api, &format!("{}/hooks", self.0.repo), url, "tests").await
    }
}
