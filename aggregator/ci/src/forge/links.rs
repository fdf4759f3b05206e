//! Links that open one run's page with no token.

use ring::hmac;
use subtle::ConstantTimeEq;

use crate::run::Run;
use crate::service::Ci;

/// Half of the hash, since GitLab takes URLs of 255 characters at most.
const SIGNATURE_BYTES: usize = 16;

#[derive(Clone)]
pub struct LinkKey(hmac::Key);

impl LinkKey {
    pub fn new(secret: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
    }

    /// The pair in a link's query. Forges keep it for ever, so how it is made must not change.
    fn pair_for(&self, run: &str) -> String {
        let tag = hmac::sign(&self.0, format!("run {run}").as_bytes());
        format!("sig={}", hex::encode(&tag.as_ref()[..SIGNATURE_BYTES]))
    }

    /// The pair of the query that opens this run, if it has one.
    pub fn find_signature(&self, run: &str, query: &str) -> Option<String> {
        let expected = self.pair_for(run);
        let is_given = query.split('&').any(|it| it.as_bytes().ct_eq(expected.as_bytes()).into());
        is_given.then_some(expected)
    }
}

pub struct RunLinks {
    /// With no slash at its end.
    pub public_url: String,
    pub key: LinkKey,
}

impl Ci {
    /// `None` unless the operator has said where people reach the aggregator.
    pub fn run_link(&self, run: &Run) -> Option<String> {
        let settings = self.settings.borrow();
        let RunLinks { public_url, key } = settings.as_ref()?.links.as_ref()?;
        Some(format!("{public_url}/runs/{}?{}", run.id, key.pair_for(&run.id)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_is_on_a_forge_already_keeps_working() {
        // From `printf 'run r1' | openssl dgst -sha256 -hmac secret`.
        let (key, query) =
            (LinkKey::new("secret"), "offset=5&sig=a9e19ef39666f5ecaf84314b978529e6");
        assert!(key.find_signature("r1", query).is_some());
        assert!(key.find_signature("r2", query).is_none());
        assert!(key.find_signature("r1", &query[..query.len() - 2]).is_none());
    }
}
