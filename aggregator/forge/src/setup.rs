//! Setting a repository up with an administrator's token.
//! It plans first, so that a person can agree.

use reqwest::Method;
use secrecy::SecretString;
use serde_json::Value;

use crate::Result;
use crate::api::Api;

/// The keys of an OAuth application.
#[derive(Clone, Debug)]
pub struct Credentials {
    pub client_id: String,
    pub client_secret: SecretString,
}

/// One repository, as its administrator.
#[async_trait::async_trait]
pub trait Admin: Send + Sync {
    /// Fails unless the token is an administrator's.
    async fn default_branch(&self) -> Result<String>;

    /// How the aggregator can get a token of the account with this name.
    async fn token_source(&self, account: &str) -> Result<TokenSource>;

    /// Does what [`TokenSource::by_api`] said.
    async fn make_token(&self, account: &str) -> Result<NewToken>;

    /// Whether this token can do [`Self::register_login`].
    async fn can_register_login(&self) -> Result<bool>;

    /// Makes the OAuth application by which people log in.
    async fn register_login(&self, redirect: &str) -> Result<Credentials>;

    /// Gives the changes that are still needed, without making any.
    async fn plan(&self, wanted: &Wanted<'_>) -> Result<Vec<Change>>;

    async fn apply(&self, change: &Change) -> Result<()>;

    /// Asks the forge for a test delivery to the webhook with this URL.
    async fn test_webhook(&self, url: &str) -> Result<()>;
}

pub struct TokenSource {
    /// A description of what the API would do, or `None` if it cannot make a token.
    pub by_api: Option<String>,
    pub by_hand: String,
}

pub struct NewToken {
    pub token: SecretString,
    /// A day, for a token that must be renewed.
    pub expires: Option<jiff::civil::Date>,
}

pub struct Wanted<'a> {
    pub account: &'a str,
    /// Whether the account has a token. If not, [`Admin::make_token`] runs first.
    pub has_token: bool,
    pub branch: &'a str,
    pub webhook: Option<Webhook<'a>>,
}

pub struct Webhook<'a> {
    pub url: &'a str,
    pub secret: &'a SecretString,
    /// A forge never shows a secret, so a webhook that is there is kept unless this is set.
    pub is_secret_new: bool,
}

/// A change to the repository. One with no request is a step for a person.
pub struct Change {
    /// An instruction, which a person can also follow.
    pub summary: String,
    requests: Vec<(Method, String, Value)>,
}

impl Change {
    pub(crate) fn new(summary: String) -> Self {
        Self { summary, requests: Vec::new() }
    }

    pub(crate) fn by(mut self, method: Method, path: String, body: Value) -> Self {
        self.requests.push((method, path, body));
        self
    }

    pub fn needs_a_person(&self) -> bool {
        self.requests.is_empty()
    }

    pub(crate) async fn send(&self, api: &Api) -> Result<()> {
        for (method, path, body) in &self.requests {
            api.send(method.clone(), path, body.clone()).await?;
        }
        Ok(())
    }
}

/// The id of the webhook with this address, among those at `path`.
pub(crate) async fn find_webhook(api: &Api, path: &str, url: &str) -> Result<Option<u64>> {
    let hooks: Vec<Value> = api.list(path).await?;
    let found = hooks.iter().find(|hook| hook["url"] == url || hook["config"]["url"] == url);
    Ok(found.and_then(|hook| hook["id"].as_u64()))
}

/// `body` makes the webhook. An old one is replaced, since Gitea cannot change its secret.
pub(crate) async fn plan_webhook(
    api: &Api,
    path: String,
    Webhook { url, is_secret_new, .. }: &Webhook<'_>,
    body: Value,
) -> Result<Option<Change>> {
    let change = match find_webhook(api, &path, url).await? {
        Some(_) if !is_secret_new => return Ok(None),
        Some(id) => Change::new(format!("give the webhook to {url} the new secret")).by(
            Method::DELETE,
            format!("{path}/{id}"),
            Value::Null,
        ),
        None => {
            Change::new(format!("add a webhook to {url} for pushes, pulls, reviews and comments"))
        }
    };
    Ok(Some(change.by(Method::POST, path, body)))
}

/// `action` is the route under the webhook's own that sends a test.
pub(crate) async fn test_webhook(api: &Api, path: &str, url: &str, action: &str) -> Result<()> {
    let missing = || crate::Error::NotFound(format!("the repository has no webhook to {url}"));
    let id = find_webhook(api, path, url).await?.ok_or_else(missing)?;
    api.send(Method::POST, &format!("{path}/{id}/{action}"), Value::Null).await
}

pub(crate) fn require_admin(is_admin: bool, role: &str) -> Result<()> {
    let refusal = || crate::Error::Denied(format!("the token must belong to {role}"));
    is_admin.then_some(()).ok_or_else(refusal)
}

/// Reads the client's id and secret from the fields that this forge uses for them.
pub(crate) fn credentials(made: &Value, [id, secret]: [&str; 2]) -> Result<Credentials> {
    let none = || crate::Error::Rejected("the forge gave the application no secret".to_owned());
    let (id, secret) = made[id].as_str().zip(made[secret].as_str()).ok_or_else(none)?;
    Ok(Credentials { client_id: id.to_owned(), client_secret: secret.into() })
}
