//! A browser's login: a signed cookie that reads, and a proof that lets it change things.
//!
//! A browser sends a cookie by itself, and to every port of a host. So a change also needs the
//! proof, which only a page of this origin holds and can send. Both are signed with the token that
//! was typed in: they outlast a restart, and end when that token is replaced.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use ring::hmac;
use subtle::ConstantTimeEq;

const LIFETIME: Duration = Duration::from_hours(14 * 24);
const PROOF_HEADER: &str = "x-nodewell-proof";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Reader,
    Operator,
}

/// A request's extension, when it has a good cookie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Session {
    pub role: Role,
    pub is_proven: bool,
}

pub struct Opened {
    pub set_cookie: String,
    pub proof: String,
}

pub struct Sessions {
    /// Differs between aggregators, since those on one host share a browser's cookies.
    cookie_name: String,
    operator_key: hmac::Key,
    reader_key: hmac::Key,
}

impl Sessions {
    pub fn new(operator_token: &str, read_token: &str) -> Self {
        let [operator_key, reader_key] = [operator_token, read_token]
            .map(|token| hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes()));
        let cookie_name = format!("nodewell-{:.8}", sign(&reader_key, "cookie name"));
        Self { cookie_name, operator_key, reader_key }
    }

    pub fn open(&self, role: Role, is_https: bool, now: Timestamp) -> Opened {
        let expiry = (now + LIFETIME).as_second();
        let [signature, proof] = self.signatures(role, expiry);
        let secure = if is_https { "; Secure" } else { "" };
        let cookie = self.cookie(&format!("1.{expiry}.{signature}"), LIFETIME);
        Opened { set_cookie: cookie + secure, proof }
    }

    /// The `Set-Cookie` that makes a browser forget its login.
    pub fn close(&self) -> String {
        self.cookie("", Duration::ZERO)
    }

    pub fn find(&self, headers: &HeaderMap, now: Timestamp) -> Option<Session> {
        let lines = headers.get_all(header::COOKIE).iter();
        // Another program's cookie on this host need not be ASCII.
        let lines: Vec<_> = lines.map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
        let mut cookies = lines.iter().flat_map(|line| line.split(';'));
        let ours = format!("{}=1.", self.cookie_name);
        let (expiry, given) =
            cookies.find_map(|cookie| cookie.trim().strip_prefix(&ours))?.split_once('.')?;
        let expiry = expiry.parse().ok().filter(|&expiry| now.as_second() < expiry)?;
        let shown = headers.get(PROOF_HEADER).map_or(&[][..], |proof| proof.as_bytes());
        [Role::Operator, Role::Reader].into_iter().find_map(|role| {
            let [signature, proof] = self.signatures(role, expiry);
            let is_proven = proof.as_bytes().ct_eq(shown).into();
            let is_signed = bool::from(signature.as_bytes().ct_eq(given.as_bytes()));
            is_signed.then_some(Session { role, is_proven })
        })
    }

    /// The cookie's, and the proof.
    fn signatures(&self, role: Role, expiry: i64) -> [String; 2] {
        let key = match role {
            Role::Operator => &self.operator_key,
            Role::Reader => &self.reader_key,
        };
        ["session", "proof"].map(|purpose| sign(key, &format!("{purpose} until {expiry}")))
    }

    /// `Lax`, so that a link from a chat or a forge opens a page.
    fn cookie(&self, value: &str, lifetime: Duration) -> String {
        let (name, seconds) = (&self.cookie_name, lifetime.as_secs());
        format!("{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax")
    }
}

fn sign(key: &hmac::Key, text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(key, text.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_ends_in_time_or_with_its_token() {
        let (sessions, now) = (Sessions::new("operator", "reader"), Timestamp::UNIX_EPOCH);
        let set_cookie = sessions.open(Role::Operator, true, now).set_cookie;
        assert!(set_cookie.ends_with("; Secure"));
        let cookie = set_cookie.split(';').next().unwrap();
        let sent = |cookie: &str| {
            HeaderMap::from_iter([(
                header::COOKIE,
                axum::http::HeaderValue::from_bytes(format!("a=é; {cookie}").as_bytes()).unwrap(),
            )])
        };
        let found = Session { role: Role::Operator, is_proven: false };
        assert_eq!(sessions.find(&sent(cookie), now), Some(found));
        assert_eq!(sessions.find(&sent(cookie), now + LIFETIME), None);
        assert_eq!(sessions.find(&sent(&cookie.replace("=1.", "=1.9")), now), None);
        assert_eq!(Sessions::new("replaced", "reader").find(&sent(cookie), now), None);
    }
}
