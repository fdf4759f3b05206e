//! The secrets that a cache may hold, since tools leave theirs in files.

use std::collections::BTreeSet;

use ring::hmac;
use serde::{Deserialize, Serialize};

/// Salted digests of each name and value, since one name may have another value on each branch.
/// Neither can be read back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HeldSecrets {
    salt: String,
    digests: BTreeSet<String>,
    /// The cache descends from a cache of format 1, which did not say which secrets its run held.
    pub has_unknown: bool,
}

impl HeldSecrets {
    pub fn new<'a>(secrets: impl Iterator<Item = (&'a str, &'a str)>, has_unknown: bool) -> Self {
        let salt = nodewell_base::random_id(24);
        Self { digests: digests(&salt, secrets), salt, has_unknown }
    }

    /// Whether a run with these secrets could learn none from the cache. A cache with unknown
    /// secrets is used only on its own ref.
    pub fn admits<'a>(
        &self,
        secrets: impl Iterator<Item = (&'a str, &'a str)>,
        is_same_ref: bool,
    ) -> bool {
        (is_same_ref || !self.has_unknown) && self.digests.is_subset(&digests(&self.salt, secrets))
    }
}

fn digests<'a>(salt: &str, secrets: impl Iterator<Item = (&'a str, &'a str)>) -> BTreeSet<String> {
    let key = hmac::Key::new(hmac::HMAC_SHA256, salt.as_bytes());
    let digest =
        |(name, value)| hex::encode(hmac::sign(&key, format!("{name}={value}").as_bytes()));
    secrets.map(digest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_needs_each_secret_with_the_same_value() {
        let held = HeldSecrets::new([("A", "1"), ("B", "2")].into_iter(), false);
        let admits = |secrets: &[_]| held.admits(secrets.iter().copied(), true);
        assert!(admits(&[("A", "1"), ("B", "2"), ("C", "3")]));
        assert!(!admits(&[("A", "1")]) && !admits(&[("A", "1"), ("B", "other")]));
        let unknown = HeldSecrets::new([].into_iter(), true);
        assert_eq!([true, false].map(|it| unknown.admits([].into_iter(), it)), [true, false]);
    }
}
