//! Which secrets there are, and for which runs. No value leaves the runner.

use nodewell_runner::secrets::{SealedFile, Secret};

use super::repos::Repos;
use crate::error::{Error, Result};

pub struct Grant {
    pub name: String,
    pub source: Source,
    /// The repository's name, or a pattern for an operator's secret.
    pub repo: String,
    /// An empty list means the default branch alone.
    pub refs: Vec<String>,
    /// The team's own pulls onto those refs get it too.
    pub pulls: bool,
    /// Why a sealed file grants nothing.
    pub refused: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Source {
    Operator,
    Sealed,
}

impl Repos {
    /// The grants of one repository or of all, in order of precedence.
    pub async fn grants(&self, repo: Option<&str>) -> Result<Vec<Grant>> {
        let chosen = repo.map(|given| self.find(given)).transpose()?.map(|(_, repo)| repo.name);
        let Some(settings) = self.settings() else { return Ok(Vec::new()) };
        let (secrets, mut grants) = (&settings.runs.secrets, Vec::new());

        for entry in secrets.of_operator().map_err(|why| Error::Refused(why.to_string()))? {
            if chosen.as_ref().is_none_or(|name| entry.is_for_repo(name)) {
                grants.push(Grant {
                    name: entry.secret.name().to_owned(),
                    source: Source::Operator,
                    repo: entry.repo_pattern().to_owned(),
                    refs: entry.secret.refs(),
                    pulls: entry.is_for_pulls,
                    refused: None,
                });
            }
        }
        for repo in
            settings.repos.iter().filter(|it| chosen.as_ref().is_none_or(|name| it.name == *name))
        {
            let mirror = self.files.mirror(repo);
            let files = SealedFile::read_all(&mirror, &repo.name, &secrets.key_file, |_| true);
            grants.extend(files.await?.into_iter().map(|SealedFile { name, content }| Grant {
                name,
                source: Source::Sealed,
                repo: repo.name.to_string(),
                refs: content.as_ref().map(Secret::refs).unwrap_or_default(),
                pulls: false,
                refused: content.err().map(|why| why.to_string()),
            }));
        }
        Ok(grants)
    }
}
