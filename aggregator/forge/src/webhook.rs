//! Verifies that a webhook comes from the forge. Its payload is trusted for nothing else.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::HeaderMap;
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use subtle::ConstantTimeEq;

use crate::{Kind, Location};

#[derive(Clone, Debug)]
pub struct Verifier {
    kind: Kind,
    project: String,
    secret: SecretString,
}

/// A request that has not been verified.
pub struct Delivery<'a> {
    headers: &'a HeaderMap,
    body: &'a [u8],
    /// `None` where the body is a form, or is about no one repository.
    project: Option<String>,
}

#[derive(Deserialize)]
struct Payload {
    project: Option<Named>,
    repository: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    #[serde(alias = "path_with_namespace")]
    full_name: Option<String>,
}

impl<'a> Delivery<'a> {
    pub fn new(headers: &'a HeaderMap, body: &'a [u8]) -> Self {
        let project =
            serde_json::from_slice(body).ok().and_then(|Payload { project, repository }| {
                [project, repository].into_iter().flatten().find_map(|named| named.full_name)
            });
        Self { headers, body, project }
    }

    /// Whether the event header says that a pull or its reviews changed. No signature covers it.
    pub fn is_about_a_pull(&self) -> bool {
        let names = ["x-github-event", "x-gitea-event", "x-forgejo-event", "x-gitlab-event"];
        let mut events = names.into_iter().filter_map(|name| self.header(name));
        events.any(|event| event.starts_with("pull_request") || event == "Merge Request Hook")
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl Verifier {
    pub fn new(location: &Location, secret: SecretString) -> Self {
        Self { kind: location.kind, project: location.project.clone(), secret }
    }

    /// Whether the delivery is signed with our secret, and may be about our repository.
    pub fn accepts(&self, delivery: &Delivery<'_>) -> bool {
        if delivery.project.as_ref().is_some_and(|it| !it.eq_ignore_ascii_case(&self.project)) {
            return false;
        }
        let secret = self.secret.expose_secret();
        let signature = match self.kind {
            Kind::GitHub => {
                delivery.header("x-hub-signature-256").and_then(|it| it.strip_prefix("sha256="))
            }
            Kind::Gitea | Kind::Forgejo => {
                delivery.header("x-forgejo-signature").or(delivery.header("x-gitea-signature"))
            }
            Kind::GitLab => {
                let token = delivery.header("x-gitlab-token");
                return token.is_some_and(|token| token.as_bytes().ct_eq(secret.as_bytes()).into())
                    || has_standard_signature(delivery, secret) == Some(true);
            }
        };
        let signature = signature.and_then(|signature| hex::decode(signature).ok());
        signature.is_some_and(|signature| signs(secret.as_bytes(), delivery.body, &signature))
    }
}

/// GitLab's signing tokens follow the Standard Webhooks specification.
fn has_standard_signature(delivery: &Delivery<'_>, secret: &str) -> Option<bool> {
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?;
    let (id, time) = (delivery.header("webhook-id")?, delivery.header("webhook-timestamp")?);
    let message = [format!("{id}.{time}.").as_bytes(), delivery.body].concat();
    let expected = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &message);
    let offered = delivery.header("webhook-signature")?.split(' ');
    let mut offered = offered.filter_map(|it| BASE64_STANDARD.decode(it.strip_prefix("v1,")?).ok());
    Some(offered.any(|signature| signature.ct_eq(expected.as_ref()).into()))
}

fn signs(key: &[u8], message: &[u8], signature: &[u8]) -> bool {
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, key), message, signature).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    // The signatures are those of `openssl dgst -sha256 -hmac`.
    const BODY: &str = r#"{"repository":{"full_name":"Acme/App"}}"#;
    const HEX: &str = "95956681afe6b0056773ce0e5e0209e89243307e5252f4317704d25afd3666fb";
    const STANDARD: &str = "v1,AAAA v1,w3+2VR9QUyw0GKMKQ+Xz/xvYSJ1dXc3p5LWu2yPE9Ow=";

    fn accepts(kind: Kind, secret: &str, headers: &[(&'static str, &str)], body: &str) -> bool {
        let verifier = Verifier { kind, project: "acme/app".into(), secret: secret.into() };
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        verifier.accepts(&Delivery::new(&headers.collect(), body.as_bytes()))
    }

    #[test]
    fn each_forges_signature_holds_only_for_its_secret_and_body() {
        let prefixed = format!("sha256={HEX}");
        let standard =
            [("webhook-id", "1"), ("webhook-timestamp", "2"), ("webhook-signature", STANDARD)];
        for (kind, secret, headers) in [
            (Kind::GitHub, "secret", &[("x-hub-signature-256", prefixed.as_str())][..]),
            (Kind::Gitea, "secret", &[("x-gitea-signature", HEX)]),
            (Kind::Forgejo, "secret", &[("x-forgejo-signature", HEX)]),
            (Kind::GitLab, "whsec_c2VjcmV0", &standard),
        ] {
            assert!(accepts(kind, secret, headers, BODY), "{kind:?}");
            assert!(!accepts(kind, "whsec_b3RoZXIh", headers, BODY), "{kind:?}");
            assert!(!accepts(kind, secret, headers, &format!("{BODY} ")), "{kind:?}");
            assert!(!accepts(kind, secret, &[], BODY), "{kind:?}");
        }
    }

    #[test]
    fn a_plain_token_is_only_for_gitlab_and_only_for_its_own_project() {
        let token = [("x-gitlab-token", "secret")];
        assert!(accepts(Kind::GitLab, "secret", &token, BODY));
        assert!(!accepts(Kind::GitLab, "secrets", &token, BODY));
        assert!(!accepts(Kind::GitHub, "secret", &token, BODY));
        let other = r#"{"project":{"path_with_namespace":"a/b"},"repository":{"name":"b"}}"#;
        assert!(!accepts(Kind::GitLab, "secret", &token, other));
    }
}
