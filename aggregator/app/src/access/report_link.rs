//! The key in the address of an HTML report.
//!
//! A report has an origin of its own, so its requests for styles and scripts carry no cookie. The
//! key authorizes them. It opens the artifacts of one attempt, for a short time.

use std::time::Duration;

use jiff::Timestamp;
use subtle::ConstantTimeEq;

use super::tokens::{Role, Tokens};

const LIFETIME: Duration = Duration::from_hours(1);

#[derive(Debug, PartialEq)]
pub struct ReportLink {
    pub run: String,
    pub attempt: u32,
}

impl ReportLink {
    pub fn key(&self, tokens: &Tokens, now: Timestamp) -> String {
        let claim = format!("{}.{}.{}", self.run, self.attempt, (now + LIFETIME).as_second());
        format!("{claim}.{}", signature(tokens, &claim))
    }

    pub fn open(key: &str, tokens: &Tokens, now: Timestamp) -> Option<Self> {
        let (claim, shown) = key.rsplit_once('.')?;
        let is_signed: bool = shown.as_bytes().ct_eq(signature(tokens, claim).as_bytes()).into();
        let [run, attempt, expires] = claim.split('.').collect::<Vec<_>>()[..] else { return None };
        let link = Self { run: run.to_owned(), attempt: attempt.parse().ok()? };
        (is_signed && now.as_second() < expires.parse().ok()?).then_some(link)
    }
}

fn signature(tokens: &Tokens, claim: &str) -> String {
    tokens.sign(Role::Operator, &format!("report {claim}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_opens_one_attempt_for_an_hour() {
        let (tokens, now) =
            (Tokens { operator: "o".into(), reader: "r".into() }, Timestamp::UNIX_EPOCH);
        let link = ReportLink { run: "a".into(), attempt: 1 };
        let key = link.key(&tokens, now);
        assert_eq!(ReportLink::open(&key, &tokens, now), Some(link));
        assert_eq!(ReportLink::open(&key, &tokens, now + LIFETIME), None);
        for changed in ["b.1.3600", "a.2.3600", "a.1.9999"] {
            assert_eq!(ReportLink::open(&key.replace("a.1.3600", changed), &tokens, now), None);
        }
    }
}
