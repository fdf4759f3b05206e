//! Links that open one run's page with no token.

use ring::hmac;
use subtle::ConstantTimeEq;

use crate::model::ids::RunId;

/// The signature is half of the hash, since GitLab takes URLs of 255 characters at most.
const SIGNATURE_BYTES: usize = 16;

#[derive(Clone)]
pub struct LinkKey(hmac::Key);

impl LinkKey {
    pub fn new(secret: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
    }

    /// Forges keep links for ever, so this computation must not change.
    fn signature(&self, run: &str) -> String {
        let tag = hmac::sign(&self.0, format!("run {run}").as_bytes());
        hex::encode(&tag.as_ref()[..SIGNATURE_BYTES])
    }

    /// Whether this value of `sig` opens the run.
    pub fn opens(&self, run: &str, signature: &str) -> bool {
        signature.as_bytes().ct_eq(self.signature(run).as_bytes()).into()
    }
}

pub struct RunLinks {
    /// The dashboard's URL, with no trailing slash.
    pub public_url: String,
    pub key: LinkKey,
}

impl RunLinks {
    pub(crate) fn to(&self, run: &RunId) -> String {
        format!("{}/runs/{run}?sig={}", self.public_url, self.key.signature(run))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_is_on_a_forge_already_keeps_working() {
        // From `printf 'run r1' | openssl dgst -sha256 -hmac secret`.
        let (key, signature) = (LinkKey::new("secret"), "a9e19ef39666f5ecaf84314b978529e6");
        assert!(key.opens("r1", signature));
        assert!(!key.opens("r2", signature) && !key.opens("r1", &signature[2..]));
    }
}
