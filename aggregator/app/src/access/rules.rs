//! What a request may do, by its token or its login. Where it comes from grants nothing.

use std::path::Path;

use axum::http::{HeaderMap, StatusCode};
use headers::authorization::{Basic, Bearer};
use headers::{Authorization, HeaderMapExt};
use nodewell_ci::LinkKey;

use super::login_links::LoginLinks;
use super::people::People;
use super::session::{Caller, Session, Sessions};
use super::tokens::{Role, Tokens};
use crate::api::{ApiError, ApiResult};
use crate::settings::keys::{link_key, operator_token, read_token};

pub struct Access {
    pub tokens: Tokens,
    pub link_key: LinkKey,
    pub sessions: Sessions,
    pub login_links: LoginLinks,
    pub people: People,
}

impl Access {
    pub fn open(state_dir: &Path) -> anyhow::Result<Self> {
        let tokens =
            Tokens { operator: operator_token(state_dir)?, reader: read_token(state_dir)? };
        Ok(Self {
            sessions: Sessions::new(state_dir, tokens.clone()),
            tokens,
            link_key: link_key(state_dir)?,
            login_links: LoginLinks::default(),
            people: People::new(state_dir.join("logins/people")),
        })
    }

    /// Gives `None` if the request has no bearer token, and an error if it has a wrong one.
    pub fn bearer(&self, headers: &HeaderMap) -> ApiResult<Option<Caller>> {
        let Some(bearer) = headers.typed_get::<Authorization<Bearer>>() else { return Ok(None) };
        let of_person = || Some(self.bearer_session(headers)?.caller);
        let caller = self.tokens.role_of(bearer.token()).map(Caller::from).or_else(of_person);
        caller.map(Some).ok_or_else(|| unauthorized("the token is not one of this aggregator's"))
    }

    /// The login of a person's bearer token.
    pub fn bearer_session(&self, headers: &HeaderMap) -> Option<Session> {
        let bearer = headers.typed_get::<Authorization<Bearer>>()?;
        self.sessions.find_token(bearer.token(), jiff::Timestamp::now())
    }

    /// What a person may do depends on the route, and is decided later.
    pub fn authorize(
        &self,
        is_read: bool,
        headers: &HeaderMap,
        session: Option<&Session>,
    ) -> ApiResult<Caller> {
        let forbidden = |reason| Err(ApiError::new(StatusCode::FORBIDDEN, reason));
        // Browsers attach Basic auth to other sites' requests too, so it only grants reading.
        let password = || {
            let basic = headers.typed_get::<Authorization<Basic>>().filter(|_| is_read)?;
            self.tokens.role_of(basic.password()).map(Caller::from)
        };
        let caller = match self.bearer(headers)? {
            Some(caller) => Some(caller),
            None if is_from_another_site(headers) => {
                return forbidden("another site may not use this aggregator");
            }
            None => session
                .filter(|it| is_read || it.is_proven)
                .map(|it| it.caller.clone())
                .or_else(password),
        };
        match caller {
            Some(Caller { role: Role::Reader, .. }) if !is_read => {
                forbidden("this token can only read")
            }
            Some(caller) => Ok(caller),
            None if is_read => Err(unauthorized(
                "reading needs a token, as a bearer token or a password; \
                 keys/read.token in the state directory is one",
            )),
            None => Err(unauthorized(
                "a change needs the operator's token as a bearer token; \
                 it is keys/operator.token in the state directory",
            )),
        }
    }
}

fn unauthorized(reason: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, reason)
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Following a link from elsewhere is fine, since that site cannot see the page.
pub fn is_from_another_site(headers: &HeaderMap) -> bool {
    let is_link = text(headers, "sec-fetch-mode") == Some("navigate")
        && text(headers, "sec-fetch-dest") == Some("document");
    let is_own_origin =
        |origin: &str| origin.split_once("://").map(|(_, host)| host) == text(headers, "host");
    match text(headers, "sec-fetch-site") {
        Some("same-origin") => false,
        Some("cross-site" | "same-site") if !is_link => true,
        _ => text(headers, "origin").is_some_and(|origin| !is_own_origin(origin)),
    }
}
