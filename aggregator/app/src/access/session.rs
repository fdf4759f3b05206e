//! A browser's login: a cookie that reads, and a proof that lets it change things.
//!
//! A browser sends a cookie by itself, and to every port of a host. So a change also needs the
//! proof, which only a page of this origin holds and can send. A login is known by a digest of its
//! cookie under its role's token, so it ends when that token is replaced.

use std::io;
use std::path::Path;
use std::time::Duration;

use axum::http::{HeaderMap, header};
use cookie::{Cookie, CookieBuilder, SameSite};
use jiff::Timestamp;
use nodewell_base::keys::random_hex;
use subtle::ConstantTimeEq;

use super::logins::{Login, Logins};
use super::tokens::{Role, Tokens};

const LIFETIME_DAYS: u16 = 14;
const PROOF_HEADER: &str = "x-nodewell-proof";

/// It is an extension of each request that has a good cookie.
#[derive(Clone)]
pub struct Session {
    pub role: Role,
    pub is_proven: bool,
    digest: String,
}

pub struct NewSession {
    pub set_cookie: String,
    pub proof: String,
}

pub struct Sessions {
    /// It differs between aggregators, since those on one host share a browser's cookies.
    cookie_name: String,
    tokens: Tokens,
    logins: Logins,
}

impl Sessions {
    pub fn new(state_dir: &Path, tokens: Tokens) -> Self {
        let cookie_name = format!("nodewell-{:.8}", tokens.sign(Role::Reader, "cookie name"));
        Self { cookie_name, tokens, logins: Logins::open(state_dir.join("logins")) }
    }

    /// It waits for the disk.
    pub fn open(&self, role: Role, is_https: bool, now: Timestamp) -> NewSession {
        let secret = random_hex(32);
        let [digest, proof] = self.derive(role, &secret);
        let expires = now + Duration::from_hours(24 * u64::from(LIFETIME_DAYS));
        self.logins.add(&digest, Login { role, expires }, now);
        let lifetime = cookie::time::Duration::days(LIFETIME_DAYS.into());
        let cookie = self.cookie(&secret).max_age(lifetime).secure(is_https);
        NewSession { set_cookie: cookie.to_string(), proof }
    }

    /// It waits for the disk.
    pub fn close(&self, session: &Session) -> io::Result<()> {
        self.logins.remove(&session.digest)
    }

    /// Gives the `Set-Cookie` that makes a browser forget its login.
    pub fn removal_cookie(&self) -> String {
        self.cookie("").removal().to_string()
    }

    pub fn find(&self, headers: &HeaderMap, now: Timestamp) -> Option<Session> {
        // Another program's cookie on this host need not be ASCII.
        let lines = headers.get_all(header::COOKIE).iter();
        let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes()));
        let cookie = lines
            .flat_map(Cookie::split_parse)
            .flatten()
            .find(|it| it.name() == self.cookie_name)?;
        let shown = headers.get(PROOF_HEADER).map_or(&[][..], |proof| proof.as_bytes());
        [Role::Operator, Role::Reader].into_iter().find_map(|role| {
            let [digest, proof] = self.derive(role, cookie.value());
            let is_proven = proof.as_bytes().ct_eq(shown).into();
            self.logins.is_in_force(&digest, now).then_some(Session { role, is_proven, digest })
        })
    }

    /// Gives the digest and the proof.
    fn derive(&self, role: Role, secret: &str) -> [String; 2] {
        ["login", "proof"].map(|purpose| self.tokens.sign(role, &format!("{purpose} {secret}")))
    }

    /// It is `Lax`, so that a link from a chat or a forge opens a page.
    fn cookie<'a>(&'a self, value: &'a str) -> CookieBuilder<'a> {
        Cookie::build((&self.cookie_name, value)).path("/").http_only(true).same_site(SameSite::Lax)
    }
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn a_login_ends_in_time_or_with_its_token() {
        let (dir, now) = (tempfile::tempdir().unwrap(), Timestamp::UNIX_EPOCH);
        let sessions = |operator: &str| {
            Sessions::new(dir.path(), Tokens { operator: operator.into(), reader: "reader".into() })
        };
        let set_cookie = sessions("operator").open(Role::Operator, true, now).set_cookie;
        assert!(set_cookie.contains("; Secure"));
        let line = format!("a=é; {}", set_cookie.split(';').next().unwrap());
        let sent = HeaderMap::from_iter([(
            header::COOKIE,
            HeaderValue::from_bytes(line.as_bytes()).unwrap(),
        )]);
        let role = |token, days: u64| {
            Some(sessions(token).find(&sent, now + Duration::from_hours(24 * days))?.role)
        };
        assert_eq!(role("operator", 13), Some(Role::Operator));
        assert_eq!(role("operator", 14), None);
        assert_eq!(role("replaced", 0), None);
    }
}
