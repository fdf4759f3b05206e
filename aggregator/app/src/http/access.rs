//! Who may read, and who may change anything. Every route is behind this.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::ensure;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use nodewell_ci::LinkKey;
use nodewell_fleet::keys;
use subtle::ConstantTimeEq;

use super::session::{Role, Session, Sessions};
use super::{SignedLink, link_key, login};
use crate::api::ApiError;
use crate::dashboard;

/// In `keys/`.
pub const OPERATOR_TOKEN_FILE: &str = "operator.token";
const READ_TOKEN_FILE: &str = "read.token";
const SHORTEST_TOKEN: usize = 16;

/// Paths that anyone may ask for. A webhook is let in by its signature.
const OPEN: [&str; 3] = ["/healthz", "/api/v1/webhooks/forge", crate::runs::KEY_ROUTE];

pub struct Access {
    operator_token: String,
    read_token: String,
    link_key: LinkKey,
    pub(super) sessions: Sessions,
    listens_on_loopback: bool,
}

enum Login {
    None,
    Bearer(String),
    /// A browser sends these by itself, even for another site's request. So they only ever read.
    Basic(String),
}

impl Access {
    pub fn open(state_dir: &Path, listens_on_loopback: bool) -> anyhow::Result<Self> {
        let token = |name: &str, prefix: &str| {
            let make = || Ok(format!("{prefix}-{}\n", keys::random_hex(24)));
            let token = keys::trimmed(&keys::read_or_make(state_dir, name, make)?).to_owned();
            let path = state_dir.join(keys::FOLDER).join(name);
            ensure!(
                token.len() >= SHORTEST_TOKEN,
                "{} is too short; delete it for a new one",
                path.display()
            );
            Ok(token)
        };
        let operator_token = token(OPERATOR_TOKEN_FILE, "nwo1")?;
        let read_token = token(READ_TOKEN_FILE, "nwr1")?;
        Ok(Self {
            sessions: Sessions::new(&operator_token, &read_token),
            operator_token,
            read_token,
            link_key: link_key(state_dir)?,
            listens_on_loopback,
        })
    }

    pub(super) fn role_of(&self, given: &str) -> Option<Role> {
        let tokens = [(&self.operator_token, Role::Operator), (&self.read_token, Role::Reader)];
        let found =
            tokens.iter().find(|(token, _)| given.as_bytes().ct_eq(token.as_bytes()).into());
        found.map(|&(_, role)| role)
    }

    fn judge(
        &self,
        method: &Method,
        headers: &HeaderMap,
        session: Option<Session>,
    ) -> Result<(), (StatusCode, &'static str)> {
        let is_read = matches!(*method, Method::GET | Method::HEAD);
        let forbidden = |reason| Err((StatusCode::FORBIDDEN, reason));
        let unauthorized = |reason| Err((StatusCode::UNAUTHORIZED, reason));
        let admit = |role| match role {
            Role::Reader if !is_read => forbidden("this token can only read"),
            Role::Reader | Role::Operator => Ok(()),
        };
        match login_in(headers) {
            Login::Bearer(given) => self
                .role_of(&given)
                .map_or(unauthorized("the token is not one of this aggregator's"), admit),
            _ if is_from_another_site(headers) => {
                forbidden("another site may not use this aggregator")
            }
            _ if let Some(session) = session.filter(|it| is_read || it.is_proven) => {
                admit(session.role)
            }
            _ if !is_read => unauthorized(
                "a change needs the operator's token as a bearer token; \
                 it is keys/operator.token in the state directory",
            ),
            Login::Basic(given) if self.role_of(&given).is_some() => Ok(()),
            _ if self.listens_on_loopback && is_direct(headers) => Ok(()),
            _ => unauthorized(
                "reading from here needs a token, as a bearer token or a password; \
                 keys/read.token in the state directory is one",
            ),
        }
    }
}

pub async fn guard(
    State(access): State<Arc<Access>>,
    mut request: Request,
    next: Next,
) -> Response {
    let session = access.sessions.find(request.headers(), jiff::Timestamp::now());
    let mut verdict = access.judge(request.method(), request.headers(), session);
    if let Some(session) = session {
        request.extensions_mut().insert(session);
    }
    if verdict.is_err()
        && let Some(link) = SignedLink::find(&access.link_key, &request)
    {
        request.extensions_mut().insert(link);
        verdict = Ok(());
    }
    let mut response = match verdict {
        _ if is_open(request.uri().path()) => next.run(request).await,
        Err((StatusCode::UNAUTHORIZED, _))
            if request.method() == Method::GET && dashboard::wants_page(request.headers()) =>
        {
            dashboard::redirect_to_login(request.uri())
        }
        Err((status, reason)) => {
            let challenge =
                if request.method() == Method::GET { "Basic realm=\"nodewell\"" } else { "Bearer" };
            ([(header::WWW_AUTHENTICATE, challenge)], ApiError::new(status, reason)).into_response()
        }
        Ok(()) => next.run(request).await,
    };
    for (name, value) in [
        ("cache-control", "no-store"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
        ("x-frame-options", "DENY"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn is_open(path: &str) -> bool {
    OPEN.contains(&path) || path == login::PATH || dashboard::is_open(path)
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn login_in(headers: &HeaderMap) -> Login {
    let password = |encoded: &str| {
        let pair = base64::prelude::BASE64_STANDARD.decode(encoded).ok()?;
        Some(String::from_utf8(pair).ok()?.split_once(':')?.1.trim().to_owned())
    };
    match text(headers, "authorization").and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
            Login::Bearer(token.trim().into())
        }
        Some((scheme, pair)) if scheme.eq_ignore_ascii_case("basic") => {
            password(pair).map_or(Login::None, Login::Basic)
        }
        _ => Login::None,
    }
}

/// A proxy makes a stranger look local, and so does a site that points its own name at 127.0.0.1.
/// The one leaves a header, and the other its name in `Host`.
fn is_direct(headers: &HeaderMap) -> bool {
    let is_forwarded = headers
        .keys()
        .map(|name| name.as_str())
        .any(|name| name.contains("forwarded") || name.ends_with("-ip") || name == "via");
    let host = text(headers, "host").and_then(|host| host.parse::<Authority>().ok());
    !is_forwarded && host.is_some_and(|host| is_loopback(host.host()))
}

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// Following a link from elsewhere is fine, since that site cannot see the page.
pub(super) fn is_from_another_site(headers: &HeaderMap) -> bool {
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
