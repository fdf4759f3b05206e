//! The API's two tokens.

use ring::hmac;
use strum::{Display, EnumString};
use subtle::ConstantTimeEq;

#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Reader,
    Operator,
    /// Someone who logged in with a forge, which decides what they may do.
    Person,
}

#[derive(Clone)]
pub struct Tokens {
    pub operator: String,
    pub reader: String,
}

impl Tokens {
    pub fn role_of(&self, given: &str) -> Option<Role> {
        let given = given.trim_start_matches('\u{feff}').trim().as_bytes();
        let is_its_token = |role: &Role| given.ct_eq(self.of(*role).as_bytes()).into();
        [Role::Operator, Role::Reader].into_iter().find(is_its_token)
    }

    pub fn sign(&self, role: Role, text: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.of(role).as_bytes());
        hex::encode(hmac::sign(&key, text.as_bytes()))
    }

    fn of(&self, role: Role) -> &str {
        match role {
            Role::Operator | Role::Person => &self.operator,
            Role::Reader => &self.reader,
        }
    }
}
