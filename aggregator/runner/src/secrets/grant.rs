//! Which secrets one attempt gets.

use std::collections::{BTreeMap, BTreeSet};

use nodewell_git::Mirror;
use nodewell_workflow::{Event, Step, Workflow};
use secrecy::{ExposeSecret, SecretString};

use super::forms::{SHORTEST_DERIVED, SHORTEST_VALUE};
use super::{Mask, SealedFile, Secrets};
use crate::attempt::Subject;
use crate::{Fault, Log};

/// Of all values of one run. It bounds the mask's memory.
const MOST_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Granted(BTreeMap<String, SecretString>);

impl Granted {
    /// From when it returns, the log hides them.
    pub async fn find(
        secrets: &Secrets,
        (subject, workflow): (&Subject, &Workflow),
        mirror: &Mirror,
        log: &Log,
    ) -> Result<Self, Fault> {
        let steps = workflow.steps.iter().filter(|step| subject.runs(step));
        let wanted: BTreeSet<&str> = steps.flat_map(|it| &it.secrets).map(String::as_str).collect();
        if wanted.is_empty() {
            return Ok(Self::default());
        }
        if !may_have_secrets(subject) {
            log.note(format_args!("a {} gets no secrets", subject.event.as_str()));
            return Ok(Self::default());
        }
        if !mirror
            .is_on_ref(&subject.sha, &subject.full_ref)
            .await
            .map_err(Fault::infrastructure)?
        {
            log.note(format_args!("{} lacks this commit, so it gets no secrets", subject.full_ref));
            return Ok(Self::default());
        }
        let granted = Self::read(secrets, subject, wanted, mirror, log).await?;
        granted.hide_in(log).await?;
        Ok(granted)
    }

    async fn read(
        secrets: &Secrets,
        Subject { repo, full_ref, .. }: &Subject,
        mut wanted: BTreeSet<&str>,
        mirror: &Mirror,
        log: &Log,
    ) -> Result<Self, Fault> {
        let default_branch = mirror.default_branch();
        let default_branch = default_branch.as_deref();
        // Going on without it could put an owner's value where the operator's must win.
        let operators = secrets.of_operator().map_err(Fault::infrastructure)?;
        let mut values = BTreeMap::new();
        for secret in operators.into_iter().filter(|it| it.is_for_repo(repo)).map(|it| it.secret) {
            if secret.is_for(full_ref, default_branch) && wanted.remove(secret.name()) {
                values.insert(secret.name, secret.value);
            }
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
                Err(why) => {
                    tracing::warn!("{repo}: {path} is refused: {why}");
                    log.note(format_args!("{path} is refused: {why}"));
                }
            }
        }
        Ok(Self(values))
    }

    async fn hide_in(&self, log: &Log) -> Result<(), Fault> {
        let values: Vec<_> = self.0.values().cloned().collect();
        if values.iter().map(|value| value.expose_secret().len()).sum::<usize>() > MOST_BYTES {
            let limit = MOST_BYTES >> 10;
            return Err(Fault::code(format!("the secrets of one run may take {limit} KiB in all")));
        }
        for (name, value) in &self.0 {
            let shows = match value.expose_secret().trim().len() {
                ..SHORTEST_VALUE => "the log shows it",
                SHORTEST_VALUE..SHORTEST_DERIVED => "the log may show it when it is encoded",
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

    /// The variables of the secrets that this step asks for and may have.
    pub fn of(&self, step: &Step) -> impl Iterator<Item = (String, String)> {
        let variable =
            |name: &String| Some((name.clone(), self.0.get(name)?.expose_secret().into()));
        step.secrets.iter().filter_map(variable)
    }
}

/// A list of what is allowed, so that a new event or kind of ref gets nothing.
fn may_have_secrets(subject: &Subject) -> bool {
    matches!(subject.event, Event::Push | Event::Asked)
        && subject.merge.is_none()
        && ["refs/heads/", "refs/tags/"].iter().any(|kind| subject.full_ref.starts_with(kind))
}

#[cfg(test)]
mod tests {
    use super::*;
    use nodewell_git::Sha;

    #[test]
    fn only_a_push_or_an_asked_run_of_a_branch_or_tag_may_have_secrets() {
        let may = |event, full_ref: &str| {
            let sha = Sha::try_from("a".repeat(40)).unwrap();
            let (repo, full_ref) = ("acme/app".to_owned(), full_ref.to_owned());
            may_have_secrets(&Subject { repo, event, full_ref, sha, merge: None })
        };
        assert!(may(Event::Push, "refs/tags/v1") && may(Event::Asked, "refs/heads/main"));
        assert!(!may(Event::Pull, "refs/heads/main") && !may(Event::Batch, "refs/heads/main"));
        assert!(!may(Event::Asked, "refs/pull/1/head"));
    }
}
