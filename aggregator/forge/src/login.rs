//! Logging a person in by OAuth, and asking with their own token what they may do.
//!
//! The aggregator's token cannot tell: Gitea hides from it the teams that it is not in.

use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, HttpRequest, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken,
    RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use reqwest::Url;
use secrecy::ExposeSecret;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::{Api, escape};
use crate::markdown::one_line;
use crate::settings::{Kind, Location, site_of};
use crate::setup::Credentials;
use crate::{Error, Result, User};

type Client = BasicClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

/// The aggregator, as an OAuth application on one forge.
#[derive(Clone, Debug)]
pub struct Application {
    /// Any repository on that forge.
    pub location: Location,
    pub credentials: Credentials,
}

/// The state of a login while the person is at the forge.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    /// OAuth's `state`, which the forge sends back with the code.
    pub state: String,
    verifier: String,
    redirect: Url,
}

/// A person's tokens.
#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    access_token: String,
    refresh_token: Option<String>,
}

/// What a person may do to a repository's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    Read,
    Write,
}

/// The forge, as one person sees it.
pub struct View {
    api: Api,
    pub user: User,
}

impl Application {
    /// Gives the page to send the browser to. The forge sends it on to `redirect`.
    pub fn begin(&self, redirect: &str) -> Result<(String, Pending)> {
        let redirect = parse(redirect)?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = self.client()?.set_redirect_uri(RedirectUrl::from_url(redirect.clone()));
        let scopes = scopes(self.location.kind).iter().map(|&scope| Scope::new(scope.to_owned()));
        let request = client.authorize_url(CsrfToken::new_random).add_scopes(scopes);
        let (url, state) = request.set_pkce_challenge(challenge).url();
        let (state, verifier) = (state.into_secret(), verifier.into_secret());
        Ok((url.into(), Pending { state, verifier, redirect }))
    }

    /// Exchanges the code for tokens. The caller must have checked `state`.
    pub async fn finish(&self, pending: Pending, code: String) -> Result<Grant> {
        let client = self.client()?.set_redirect_uri(RedirectUrl::from_url(pending.redirect));
        let request = client.exchange_code(AuthorizationCode::new(code));
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(pending.verifier));
        grant(request.request_async(&self.api("")?).await, None)
    }

    /// Fails with [`Error::Denied`] if the person must log in again.
    /// The old grant may stop working.
    pub async fn refresh(&self, old: &Grant) -> Result<Grant> {
        let ended = || Error::Denied("the login has expired on the forge".to_owned());
        let token = RefreshToken::new(old.refresh_token.clone().ok_or_else(ended)?);
        let (client, api) = (self.client()?, self.api("")?);
        grant(client.exchange_refresh_token(&token).request_async(&api).await, Some(old))
    }

    /// Fails with [`Error::Denied`] if the grant has expired or was revoked,
    /// or the account is blocked.
    pub async fn view(&self, grant: &Grant) -> Result<View> {
        #[derive(Deserialize)]
        struct Account {
            id: i64,
            login: Option<String>,
            username: Option<String>,
        }
        let api = self.api(&grant.access_token)?;
        let Account { id, login, username } = api.get("user").await?;
        let login = login.or(username).unwrap_or_default();
        Ok(View { api, user: User { id, login, is_app: false } })
    }

    fn api(&self, token: &str) -> Result<Api> {
        Api::new(self.location.api.clone(), &token.into()).map_err(Error::Unavailable)
    }

    fn client(&self) -> Result<Client> {
        let Location { kind, api, site, .. } = &self.location;
        let (authorize, token) = match kind {
            Kind::GitLab => ("oauth/authorize", "oauth/token"),
            _ => ("login/oauth/authorize", "login/oauth/access_token"),
        };
        let Credentials { client_id, client_secret } = &self.credentials;
        Ok(BasicClient::new(ClientId::new(client_id.clone()))
            .set_client_secret(ClientSecret::new(client_secret.expose_secret().to_owned()))
            .set_auth_type(AuthType::RequestBody)
            .set_auth_uri(AuthUrl::from_url(parse(&format!("{site}/{authorize}"))?))
            .set_token_uri(TokenUrl::from_url(parse(&format!("{}/{token}", site_of(*kind, api)))?)))
    }
}

impl View {
    /// `None` if the person cannot read its code.
    pub async fn right(&self, repository: &Location) -> Result<Option<Right>> {
        let found = match repository.kind {
            Kind::GitLab => self.right_on_gitlab(&repository.project).await,
            _ => self.right_on_hub(&repository.project).await,
        };
        match found {
            Err(Error::NotFound(_) | Error::Denied(_)) => Ok(None),
            found => found,
        }
    }

    async fn right_on_hub(&self, project: &str) -> Result<Option<Right>> {
        let parts: Vec<_> = project.split('/').map(escape).collect();
        let repo: Value = self.api.get(&format!("repos/{}", parts.join("/"))).await?;
        let mut rights = [("push", Right::Write), ("pull", Right::Read)].into_iter();
        Ok(rights.find(|(key, _)| repo["permissions"][key] == true).map(|(_, right)| right))
    }

    async fn right_on_gitlab(&self, project: &str) -> Result<Option<Right>> {
        let project = &format!("projects/{}", escape(project));
        // A guest sees the project, and not its code.
        let branches = format!("{project}/repository/branches?per_page=1");
        self.api.get::<IgnoredAny>(&branches).await?;
        let can_write = crate::gitlab::is_developer(&self.api, project, &self.user).await?;
        Ok(Some(if can_write { Right::Write } else { Right::Read }))
    }
}

/// The OAuth scopes, which only read. A GitHub App has permissions instead.
pub(crate) fn scopes(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::GitHub => &[],
        Kind::Gitea | Kind::Forgejo => &["read:user", "read:repository"],
        Kind::GitLab => &["read_api"],
    }
}

fn parse(url: &str) -> Result<Url> {
    Url::parse(url).map_err(|error| Error::Rejected(format!("{url:?} is not a URL: {error}")))
}

type Answer = std::result::Result<BasicTokenResponse, RequestTokenError<Error, BasicErrorResponse>>;

fn grant(answer: Answer, old: Option<&Grant>) -> Result<Grant> {
    let refused =
        |words: &str| Error::Denied(format!("the forge refused: {}", one_line(words, 300)));
    match answer {
        Ok(tokens) => Ok(Grant {
            access_token: tokens.access_token().secret().clone(),
            refresh_token: (tokens.refresh_token().map(|it| it.secret().clone()))
                .or_else(|| old?.refresh_token.clone()),
        }),
        Err(RequestTokenError::Request(error)) => Err(error),
        Err(RequestTokenError::ServerResponse(refusal)) => Err(refused(&refusal.to_string())),
        // GitHub refuses with the status 200.
        Err(RequestTokenError::Parse(_, body))
            if let Ok(refusal) = serde_json::from_slice::<BasicErrorResponse>(&body) =>
        {
            Err(refused(&refusal.to_string()))
        }
        Err(_) => Err(Error::Unavailable("the forge did not answer with a token".to_owned())),
    }
}

impl<'c> oauth2::AsyncHttpClient<'c> for Api {
    type Error = Error;
    type Future = std::pin::Pin<Box<dyn Future<Output = Result<oauth2::HttpResponse>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.relay(request))
    }
}
