//! The text that lets an agent join.

use std::fmt;

const PREFIX: &str = "nwj1";

/// `nwj1-ID-SECRET-PIN`. It has no `Display`, so that it cannot slip into a log.
#[derive(Clone, PartialEq)]
pub struct JoinToken {
    pub id: String,
    pub secret: String,
    /// The SHA-256 of the aggregator's CA certificate, in hex.
    pub pin: String,
}

impl JoinToken {
    /// Takes the token with or without a line end.
    pub fn parse(text: &str) -> Option<Self> {
        let parts: Vec<_> = text.trim().split('-').collect();
        let [PREFIX, id, secret, pin] = parts[..] else { return None };
        let is_hex = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_hexdigit());
        (is_hex(id) && is_hex(secret) && is_hex(pin) && pin.len() == 64).then(|| Self {
            id: id.to_owned(),
            secret: secret.to_owned(),
            pin: pin.to_owned(),
        })
    }

    pub fn reveal(&self) -> String {
        format!("{PREFIX}-{}-{}-{}", self.id, self.secret, self.pin)
    }
}

impl fmt::Debug for JoinToken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("JoinToken").field("id", &self.id).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn survives_an_editor_but_not_a_cut() {
        let token = JoinToken { id: "0a".into(), secret: "1b2c".into(), pin: "f".repeat(64) };
        let text = token.reveal();
        assert_eq!(JoinToken::parse(&format!("{text} \r\n")), Some(token.clone()));
        assert_eq!(JoinToken::parse(&text[..text.len() - 1]), None);
        assert_eq!(JoinToken::parse(""), None);
        assert!(!format!("{token:?}").contains("1b2c"));
    }
}
