//! Links that log one browser in. They are only ever in memory, so a restart ends them.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use nodewell_base::keys::random_hex;
use subtle::ConstantTimeEq;

use super::tokens::Role;
use crate::api::login::LoginLink;

const LIFETIME: Duration = Duration::from_hours(1);
/// The limit for each role. Beyond it, the oldest link is dropped.
const MAX_UNUSED: usize = 100;

#[derive(Default)]
pub struct LoginLinks(Mutex<VecDeque<Link>>);

pub struct Link {
    pub role: Role,
    pub is_https: bool,
    code: String,
    expires: Timestamp,
}

impl LoginLinks {
    pub fn issue(&self, role: Role, origin: &str, now: Timestamp) -> LoginLink {
        let (code, expires) = (random_hex(16), now + LIFETIME);
        let url = format!("{origin}/login/{code}");
        let mut links = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let of_role: Vec<_> = (0..links.len()).filter(|&place| links[place].role == role).collect();
        if of_role.len() >= MAX_UNUSED {
            links.remove(of_role[0]);
        }
        links.push_back(Link { role, is_https: origin.starts_with("https:"), code, expires });
        LoginLink { url, expires }
    }

    pub fn redeem(&self, code: &str, now: Timestamp) -> Option<Link> {
        let mut links = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let place =
            links.iter().position(|link| link.code.as_bytes().ct_eq(code.as_bytes()).into())?;
        links.remove(place).filter(|link| now < link.expires)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_works_once_and_in_time_and_readers_push_out_only_their_own() {
        let (links, now) = (LoginLinks::default(), Timestamp::UNIX_EPOCH);
        let issue = |role| links.issue(role, "", now).url.replace("/login/", "");
        let [first, late, read] = [Role::Operator, Role::Operator, Role::Reader].map(issue);
        (0..MAX_UNUSED).for_each(|_| drop(issue(Role::Reader)));
        let redeem = |code: &str, at| Some(links.redeem(code, at)?.role);
        assert_eq!([redeem(&first, now), redeem(&first, now)], [Some(Role::Operator), None]);
        assert_eq!([redeem(&late, now + LIFETIME), redeem(&read, now), redeem("", now)], [None; 3]);
    }
}
