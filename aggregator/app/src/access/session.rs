//! A browser's login: a cookie that lets it read, and a proof (a CSRF token) that lets it write.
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
use super::people::PersonId;
use super::tokens::{Role, Tokens};

const LIFETIME_DAYS: u16 = 14;
const TOKEN_PREFIX: &str = "nwp1-";
const PROOF_HEADER: &str = "x-nodewell-proof";

/// A request extension, which is set when the request has a valid cookie.
#[derive(Clone)]
pub struct Session {
    pub caller: Caller,
    pub is_proven: bool,
    digest: String,
}

/// Whose token or login a request has.
#[derive(Clone)]
pub struct Caller {
    pub role: Role,
    pub person: Option<PersonId>,
}

impl From<Role> for Caller {
    fn from(role: Role) -> Self {
        Self { role, person: None }
    }
}

impl From<PersonId> for Caller {
    fn from(person: PersonId) -> Self {
        Self { role: Role::Person, person: Some(person) }
    }
}

pub struct NewSession {
    pub set_cookie: String,
    pub proof: String,
}

pub struct Sessions {
    /// The name differs between aggregators, since those on one host share a browser's cookies.
    cookie_name: String,
    tokens: Tokens,
    logins: Logins,
}

impl Sessions {
    pub fn new(state_dir: &Path, tokens: Tokens) -> Self {
        let cookie_name = format!("nodewell-{:.8}", tokens.sign(Role::Reader, "cookie name"));
        Self { cookie_name, tokens, logins: Logins::open(state_dir.join("logins")) }
    }

    /// Blocks on the disk.
    pub fn open(&self, caller: &Caller, is_https: bool, now: Timestamp) -> NewSession {
        let secret = self.add(caller, "login", now);
        let proof = self.tokens.sign(caller.role, &format!("proof {secret}"));
        let lifetime = cookie::time::Duration::days(LIFETIME_DAYS.into());
        let cookie = self.cookie(&secret).max_age(lifetime).secure(is_https);
        NewSession { set_cookie: cookie.to_string(), proof }
    }

    /// Blocks on the disk.
    pub fn close(&self, session: &Session) -> io::Result<()> {
        self.logins.remove(&session.digest)
    }

    /// Makes a bearer token, which counts as one of the person's logins. Blocks on the disk.
    pub fn make_token(&self, person: PersonId, now: Timestamp) -> String {
        format!("{TOKEN_PREFIX}{}", self.add(&person.into(), "token", now))
    }

    pub fn find_token(&self, token: &str, now: Timestamp) -> Option<Session> {
        let session = self.lookup(Role::Person, "token", token.strip_prefix(TOKEN_PREFIX)?, now)?;
        Some(Session { is_proven: true, ..session })
    }

    pub fn has_login(&self, person: &PersonId) -> bool {
        !self.logins.of(person).is_empty()
    }

    /// Blocks on the disk.
    pub fn close_all(&self, person: &PersonId) -> io::Result<()> {
        self.logins.of(person).iter().try_for_each(|digest| self.logins.remove(digest))
    }

    /// Gives the `Set-Cookie` that makes a browser forget its login.
    pub fn removal_cookie(&self) -> String {
        self.cookie("").removal().to_string()
    }

    pub fn find(&self, headers: &HeaderMap, now: Timestamp) -> Option<Session> {
        let secret = cookie_value(headers, &self.cookie_name)?;
        let shown = headers.get(PROOF_HEADER).map_or(&[][..], |proof| proof.as_bytes());
        [Role::Operator, Role::Reader, Role::Person].into_iter().find_map(|role| {
            let proof = self.tokens.sign(role, &format!("proof {secret}"));
            let is_proven = proof.as_bytes().ct_eq(shown).into();
            Some(Session { is_proven, ..self.lookup(role, "login", &secret, now)? })
        })
    }

    /// Gives the new login's secret, which for a person starts with their id.
    fn add(&self, caller: &Caller, purpose: &str, now: Timestamp) -> String {
        let id = caller.person.as_ref().map_or("", PersonId::as_str);
        let secret = format!("{id}{}", random_hex(32));
        let expires = now + Duration::from_hours(24 * u64::from(LIFETIME_DAYS));
        let login = Login { role: caller.role, expires };
        self.logins.add(&self.digest(caller, purpose, &secret), login, now);
        secret
    }

    fn lookup(&self, role: Role, purpose: &str, secret: &str, now: Timestamp) -> Option<Session> {
        let caller = match role {
            Role::Person => Caller::from(PersonId::starting(secret)?),
            role => role.into(),
        };
        let digest = self.digest(&caller, purpose, secret);
        self.logins.is_in_force(&digest, now).then_some(Session {
            caller,
            is_proven: false,
            digest,
        })
    }

    fn digest(&self, caller: &Caller, purpose: &str, secret: &str) -> String {
        let id = caller.person.as_ref().map_or("", PersonId::as_str);
        format!("{id}{}", self.tokens.sign(caller.role, &format!("{purpose} {secret}")))
    }

    /// The cookie is `SameSite=Lax`, so that a link from a chat or a forge opens a page.
    fn cookie<'a>(&'a self, value: &'a str) -> CookieBuilder<'a> {
        Cookie::build((&self.cookie_name, value)).path("/").http_only(true).same_site(SameSite::Lax)
    }
}

pub fn cookie_value(headers: &HeaderMap, name: &str) -> Option<String> {
    // Another program's cookie on this host need not be ASCII.
    let lines = headers.get_all(header::COOKIE).iter();
    let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes()));
    let cookie = lines.flat_map(Cookie::split_parse).flatten().find(|it| it.name() == name)?;
    Some(cookie.value().to_owned())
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
        let set_cookie = sessions("operator").open(&Role::Operator.into(), true, now).set_cookie;
        assert!(set_cookie.contains("; Secure"));
        let line = format!("a=é; {}", set_cookie.split(';').next().unwrap());
        let sent = HeaderMap::from_iter([(
            header::COOKIE,
            HeaderValue::from_bytes(line.as_bytes()).unwrap(),
        )]);
        let role = |token, days: u64| {
            Some(sessions(token).find(&sent, now + Duration::from_hours(24 * days))?.caller.role)
        };
        assert_eq!(role("operator", 13), Some(Role::Operator));
        assert_eq!(role("operator", 14), None);
        assert_eq!(role("replaced", 0), None);
    }

    #[test]
    fn a_persons_login_is_no_other_persons_no_token_and_pushes_out_only_their_own() {
        let (dir, now) = (tempfile::tempdir().unwrap(), Timestamp::UNIX_EPOCH);
        let sessions =
            Sessions::new(dir.path(), Tokens { operator: "o".into(), reader: "r".into() });
        let [ann, bob] = ["a", "b"].map(|digit| PersonId::starting(&digit.repeat(32)).unwrap());
        let whose = |token: &str| sessions.find_token(token, now)?.caller.person;
        let (anns, bobs) =
            (sessions.make_token(ann.clone(), now), sessions.make_token(bob.clone(), now));
        assert!(whose(&anns) == Some(ann.clone()));
        assert!(whose(&anns.replace(ann.as_str(), bob.as_str())).is_none());

        let cookie = sessions.open(&ann.clone().into(), false, now).set_cookie;
        let cookie = cookie.split(';').next().unwrap();
        let sent = HeaderMap::from_iter([(header::COOKIE, cookie.parse().unwrap())]);
        assert_eq!(sessions.find(&sent, now).unwrap().caller.role, Role::Person);
        assert!(whose(&format!("{TOKEN_PREFIX}{}", cookie.split_once('=').unwrap().1)).is_none());

        (0..20).for_each(|_| drop(sessions.make_token(ann.clone(), now + Duration::from_secs(1))));
        assert!(whose(&anns).is_none() && whose(&bobs) == Some(bob));
    }
}
