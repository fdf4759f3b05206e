//! Which secrets one attempt gets.

use std::collections::{BTreeMap, BTreeSet};

use nodewell_git::Mirror;
use nodewell_workflow::{Event, Job};
use secrecy::{ExposeSecret, SecretString};

use super::sealed::{SealError, SealedFile};
use super::secret::OperatorsSecret;
use super::sources::Secrets;
use crate::fault::Fault;
use crate::log::Log;
use crate::mask::{MIN_DERIVED_BYTES, MIN_VALUE_BYTES, Mask};
use crate::spec::Revision;

/// The limit for all values of one run. It bounds the mask's memory.
const MAX_BYTES: usize = 256 << 10;

#[derive(Clone, Default)]
pub struct Granted(BTreeMap<String, SecretString>);

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub revision: &'a Revision,
    pub job: &'a Job,
    pub mirror: &'a Mirror,
    /// A developer does not have the aggregator's key.
    pub is_local_run: bool,
    pub log: &'a Log,
}

impl Granted {
    /// Finds the run's secrets, and makes the log mask them before it returns.
    pub async fn find(secrets: &Secrets, request: Request<'_>) -> Result<Self, Fault> {
        let Request { revision, job, mirror, log, .. } = request;
        let steps = job.steps.iter().filter(|step| revision.runs(step));
        let wanted: BTreeSet<&str> =
            steps.flat_map(|it| job.secrets_of(it)).map(String::as_str).collect();
        if wanted.is_empty() {
            return Ok(Self::default());
        }
        if let Some(why) = objection(revision) {
            log.note(why);
            return Ok(Self::default());
        }
        let is_on_ref = async || mirror.is_on_ref(&revision.sha, &revision.full_ref).await;
        if revision.merge.is_none() && !is_on_ref().await.map_err(Fault::infrastructure)? {
            log.note(format_args!(
                "{} lacks this commit, so it gets no secrets",
                revision.full_ref
            ));
            return Ok(Self::default());
        }
        let granted = Self::read(secrets, wanted, request).await?;
        granted.hide_in(log).await?;
        Ok(granted)
    }

    async fn read(
        secrets: &Secrets,
        mut wanted: BTreeSet<&str>,
        request: Request<'_>,
    ) -> Result<Self, Fault> {
        let Request { revision: Revision { repo, full_ref, merge, .. }, mirror, log, .. } = request;
        let full_ref = merge.as_ref().map_or(full_ref, |merge| &merge.base_ref);
        let default_branch = mirror.default_branch();
        let default_branch = default_branch.as_deref();
        // Going on without the operator's file could put an owner's value where the operator's must
        // win.
        let operators = secrets.of_operator().map_err(Fault::infrastructure)?;
        let mut values = BTreeMap::new();
        let counts =
            |it: &OperatorsSecret| it.is_for_repo(repo) && (merge.is_none() || it.is_for_pulls);
        for secret in operators.into_iter().filter(counts).map(|it| it.secret) {
            if secret.is_for(full_ref, default_branch) && wanted.remove(secret.name()) {
                values.insert(secret.name, secret.value);
            }
        }
        if wanted.is_empty() || merge.is_some() {
            return Ok(Self(values));
        } else if default_branch.is_none() {
            log.note(
                "the repository's HEAD names no branch, so this run gets no sealed secret, and none \
                 that is granted to the default branch",
            );
        }
        let is_wanted = |name: &str| wanted.contains(name);
        let sealed = SealedFile::read_all(mirror, repo, &secrets.key_file, is_wanted).await;
        for file in sealed.map_err(Fault::cannot("read the sealed secrets"))? {
            let path = file.path();
            match file.content {
                Ok(secret) if secret.is_for(full_ref, default_branch) => {
                    values.insert(secret.name, secret.value);
                }
                Ok(_) => {}
                Err(why) if request.is_local_run => {
                    log.note(format_args!("{path} is refused: {why}"))
                }
                Err(SealError::KeyFile(why)) => {
                    return Err(Fault::infrastructure(format!("{path} is refused: {why}")));
                }
                Err(why) => {
                    let advice = "seal it again with `nodewell secret set`, or delete it";
                    return Err(Fault::code(format!("{path} is refused: {why}; {advice}")));
                }
            }
        }
        Ok(Self(values))
    }

    async fn hide_in(&self, log: &Log) -> Result<(), Fault> {
        let values: Vec<_> = self.0.values().cloned().collect();
        if values.iter().map(|value| value.expose_secret().len()).sum::<usize>() > MAX_BYTES {
            let limit = MAX_BYTES >> 10;
            return Err(Fault::code(format!("the secrets of one run may take {limit} KiB in all")));
        }
        for (name, value) in &self.0 {
            let shows = match value.expose_secret().trim().len() {
                ..MIN_VALUE_BYTES => "the log shows it",
                MIN_VALUE_BYTES..MIN_DERIVED_BYTES => "the log may show it when it is encoded",
                _ => continue,
            };
            log.note(format_args!("warning: {name} is too short to hide; {shows}"));
        }
        let building = tokio::task::spawn_blocking(move || {
            Mask::new(values.iter().map(ExposeSecret::expose_secret))
        });
        let mask = building.await.map_err(Fault::cannot("mask the secrets"))?;
        if let Some(mask) = mask.map_err(Fault::cannot("mask the secrets"))? {
            log.hide(mask);
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Each name with its value.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.expose_secret()))
    }

    /// The granted secrets among `names`, as variables.
    pub fn variables(&self, names: &[String]) -> impl Iterator<Item = (String, String)> {
        names
            .iter()
            .filter_map(|name| Some((name.clone(), self.0.get(name)?.expose_secret().into())))
    }
}

/// Why the run gets no secrets. The match is an allowlist, so that a new event or kind of ref gets
/// nothing.
fn objection(Revision { event, full_ref, merge, .. }: &Revision) -> Option<String> {
    let is_own_ref = ["refs/heads/", "refs/tags/"].iter().any(|kind| full_ref.starts_with(kind));
    match (event, merge) {
        (Event::Push | Event::Asked | Event::Schedule, None) if is_own_ref => None,
        (Event::Pull | Event::Batch, Some(merge)) if merge.is_from_team => None,
        (_, Some(_)) => Some(format!(
            "a {event} gets no secrets unless the forge says that it is all by people with write \
             access, from branches of this repository"
        )),
        (_, None) => Some(format!("a {event} of {full_ref} gets no secrets")),
    }
}

#[cfg(test)]
mod tests {
    use nodewell_git::Sha;

    use super::*;
    use crate::spec::Merge;

    #[test]
    fn only_a_branch_a_tag_or_the_teams_own_pull_may_have_secrets() {
        let may = |event, full_ref: &str, is_from_team: Option<bool>| {
            let sha = Sha::try_from("a".repeat(40)).unwrap();
            let (repo, full_ref) = ("acme/app".to_owned(), full_ref.to_owned());
            let merge = is_from_team.map(|is_from_team| Merge {
                pull: None,
                head: sha.clone(),
                base_ref: "refs/heads/main".into(),
                base: sha.clone(),
                is_from_team,
            });
            objection(&Revision { repo, event, full_ref, sha, merge }).is_none()
        };
        assert!(may(Event::Push, "refs/tags/v1", None) && may(Event::Asked, "refs/heads/a", None));
        assert!(!may(Event::Asked, "refs/pull/1/head", None));
        for event in [Event::Pull, Event::Batch] {
            let answers = [None, Some(false), Some(true)].map(|it| may(event, "refs/heads/a", it));
            assert_eq!(answers, [false, false, true]);
        }
    }
}
