//! Making, listing and accepting join tokens.

use std::time::Duration;

use nodewell_base::keys;
use nodewell_proto::fleet::JoinToken;
use subtle::ConstantTimeEq;

use crate::error::{Error, Result};
use crate::model::input::{clipped, end_of, now};
use crate::model::token::{Token, TokenSummary};
use crate::state::handle::Fleet;
use crate::state::registry::Registry;

const MAX_TOKENS: usize = 10_000;
/// For this long, an expired token is refused as expired and not as unknown.
const REMEMBERED_FOR: Duration = Duration::from_hours(24 * 7);

impl Fleet {
    pub async fn create_token(
        &self,
        lifetime: Duration,
        rejoin: bool,
        note: &str,
    ) -> Result<(JoinToken, TokenSummary)> {
        let join = JoinToken {
            id: keys::random_hex(6),
            secret: keys::random_hex(16),
            pin: self.authority.pin().to_owned(),
        };
        let token = Token {
            id: join.id.clone(),
            secret_sha256: keys::sha256_hex(&join.secret),
            note: clipped(note),
            created: now(),
            expires: end_of(lifetime)?,
            rejoin,
            revoked: false,
        };
        let summary = token.summary(0);
        let add = |registry: &mut Registry| {
            let aged_to = registry.clock.now();
            let tokens = &mut registry.edit_ledger().tokens;
            tokens.retain(|old| old.expires + REMEMBERED_FOR > aged_to);
            if tokens.len() >= MAX_TOKENS {
                let message = format!("there are {MAX_TOKENS} tokens; one can serve many nodes");
                return Err(Error::Conflict(message));
            }
            tokens.push(token);
            Ok((join, summary))
        };
        self.commit(add).await
    }

    /// Oldest first.
    pub fn tokens(&self) -> Vec<TokenSummary> {
        let registry = self.registry();
        let mut uses = std::collections::HashMap::new();
        for id in registry.nodes.values().filter_map(|node| node.record.token.as_ref()) {
            *uses.entry(id).or_default() += 1;
        }
        let summary = |token: &Token| token.summary(uses.get(&token.id).copied().unwrap_or(0));
        registry.ledger.tokens.iter().map(summary).collect()
    }

    /// Nodes that have enrolled with it stay.
    pub async fn revoke_token(&self, id: &str) -> Result<()> {
        self.commit(|registry| {
            let token = registry.edit_ledger().tokens.iter_mut().find(|token| token.id == id);
            // The id is not repeated, since it may be a whole token pasted by mistake.
            let missing = "there is no token with that id; `nodewell token list` shows them";
            token.ok_or_else(|| Error::NotFound(missing.into()))?.revoked = true;
            Ok(())
        })
        .await
    }
}

impl Registry {
    pub fn accept_token(&self, text: &str) -> Result<Token> {
        let token = JoinToken::parse(text).and_then(|given| {
            let token = self.ledger.tokens.iter().find(|token| token.id == given.id)?;
            let hash = keys::sha256_hex(&given.secret);
            bool::from(hash.as_bytes().ct_eq(token.secret_sha256.as_bytes())).then_some(token)
        });
        let fault = match token {
            None => "is not one of this aggregator's".into(),
            Some(token) if token.revoked => "was revoked".into(),
            Some(token) if token.expires <= now() => {
                format!("expired at {:.0}", token.expires)
            }
            Some(token) => return Ok(token.clone()),
        };
        Err(Error::Distrusted(format!("the token {fault}; `nodewell token create` makes another")))
    }
}
