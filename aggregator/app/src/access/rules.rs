//! What a request may do, by its token or its login.

use std::path::Path;

use anyhow::ensure;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode};
use base64::Engine;
use nodewell_ci::LinkKey;
use nodewell_fleet::keys;
use subtle::ConstantTimeEq;

use super::session::{Role, Session, Sessions};
use crate::settings::keys::{OPERATOR_TOKEN_FILE, READ_TOKEN_FILE, link_key};
use crate::settings::values::is_loopback;

const SHORTEST_TOKEN: usize = 16;

pub struct Access {
    operator_token: String,
    read_token: String,
    pub link_key: LinkKey,
    pub sessions: Sessions,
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

    pub fn role_of(&self, given: &str) -> Option<Role> {
        let tokens = [(&self.operator_token, Role::Operator), (&self.read_token, Role::Reader)];
        let found =
            tokens.iter().find(|(token, _)| given.as_bytes().ct_eq(token.as_bytes()).into());
        found.map(|&(_, role)| role)
    }

    pub fn judge(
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
