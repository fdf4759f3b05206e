//! Which secrets there are, and for which runs. No value leaves the runner.

use std::time::Duration;

use nodewell_runner::secrets::{SealedFile, Secret};
use serde::{Deserialize, Serialize};

use crate::RequestError;
use crate::service::Ci;
use crate::settings::Settings;

const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

/// Its fields are the HTTP API's.
#[derive(Serialize, Deserialize)]
pub struct Grant {
    pub name: String,
    pub source: Source,
    /// The operator's is a pattern.
    pub repo: String,
    /// With none, the default branch alone.
    pub refs: Vec<String>,
    /// Why a sealed file grants nothing.
    pub refused: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Operator,
    Sealed,
}

impl Ci {
    /// The name of the watched repository of that name or URL, else what was given.
    pub fn repo_name(&self, given: String) -> String {
        self.find_repo(&given).map_or(given, |(_, repo)| repo.name)
    }

    /// Of one repository or of all, in the order in which they win.
    pub async fn grants(&self, repo: Option<&str>) -> Result<Vec<Grant>, RequestError> {
        let unknown = || RequestError::NotFound("no such repository is watched".to_owned());
        let chosen = repo.map(|given| self.find_repo(given).ok_or_else(unknown)).transpose()?;
        let chosen = chosen.map(|(_, repo)| repo.name);
        let Some(settings) = self.settings.borrow().clone() else { return Ok(Vec::new()) };
        let (secrets, mut grants) = (&settings.runs.secrets, Vec::new());

        for entry in secrets.of_operator().map_err(|why| RequestError::Refused(why.to_string()))? {
            if chosen.as_ref().is_none_or(|name| entry.is_for_repo(name)) {
                grants.push(Grant {
                    name: entry.secret.name().to_owned(),
                    source: Source::Operator,
                    repo: entry.repo_pattern().to_owned(),
                    refs: entry.secret.refs(),
                    refused: None,
                });
            }
        }
        for repo in
            settings.repos.iter().filter(|it| chosen.as_ref().is_none_or(|name| it.name == *name))
        {
            let mirror = self.folders.mirror(repo);
            let files = SealedFile::read_all(&mirror, &repo.name, &secrets.key_file, |_| true);
            grants.extend(files.await?.into_iter().map(|SealedFile { name, content }| Grant {
                name,
                source: Source::Sealed,
                repo: repo.name.clone(),
                refs: content.as_ref().map(Secret::refs).unwrap_or_default(),
                refused: content.err().map(|why| why.to_string()),
            }));
        }
        Ok(grants)
    }

    /// So that the operator hears of a mistake in the file before a run needs it.
    pub(crate) async fn watch_secrets(&self, settings: &Settings) {
        loop {
            self.set_problem(
                "runs.secrets",
                settings.runs.secrets.of_operator().err().map(|why| why.to_string()),
            );
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }
}
