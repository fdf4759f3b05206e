//! A repository's forge, token, webhook secret and result command, from its `[[repo]]`.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use nodewell_base::{text_file, toml_file};
use nodewell_ci::{Repo, ResultCommand};
use nodewell_forge::Location;
use nodewell_forge::setup::Credentials;
use nodewell_forge::webhook::Verifier;
use nodewell_git::Remote;
use secrecy::{ExposeSecret, SecretString};

use super::table::RepoTable;
use crate::settings::values::is_loopback;

impl RepoTable {
    pub(super) fn resolve_forge_paths(&mut self, folder: &Path) {
        for path in [
            &mut self.token_file,
            &mut self.webhook_secret_file,
            &mut self.oauth_file,
            &mut self.signing_key_file,
        ]
        .into_iter()
        .flatten()
        {
            *path = folder.join(&path);
        }
        if let Some(program) = self.result_command.iter_mut().flatten().next()
            && program.contains('/')
        {
            *program = folder.join(&program).to_string_lossy().into_owned();
        }
    }

    /// Checks all that can be checked without reading a secret.
    pub(super) fn forge_location(&self, remote: &Remote) -> anyhow::Result<Option<Location>> {
        let tokens = usize::from(self.token_file.is_some()) + usize::from(self.token_env.is_some());
        ensure!(tokens < 2, "give `token_file` or `token_env`, not both");
        ensure!(
            self.result_command.as_ref().is_none_or(|words| !words.is_empty()),
            "`result_command` needs a program"
        );
        let Some(kind) = self.forge else {
            ensure!(
                self.api_url.is_none()
                    && self.project.is_none()
                    && self.webhook_secret_file.is_none(),
                "`api_url`, `project` and `webhook_secret_file` need `forge`"
            );
            ensure!(self.oauth_file.is_none(), "`oauth_file` needs `forge`");
            ensure!(
                tokens == 0 || remote.http_origin().is_some(),
                "a token needs `forge`, or a `url` that starts with https:// or http://"
            );
            return Ok(None);
        };
        ensure!(tokens == 1, "`forge` needs `token_file` or `token_env`");
        ensure!(
            self.result_command.is_none(),
            "`result_command` is for a repository with no `forge`"
        );
        Location::new(kind, &remote.to_string(), self.api_url.as_deref(), self.project.as_deref())
            .map(Some)
            .map_err(|mistake| anyhow!(mistake))
    }

    /// Reads the secrets, and hands them to the parts of `repo` that use them.
    pub(super) fn connect(&self, repo: &mut Repo) -> anyhow::Result<()> {
        if let Some([program, arguments @ ..]) = self.result_command.as_deref() {
            let (program, arguments) = (program.clone(), arguments.to_vec());
            let describe = |run| serde_json::json!(crate::api::runs::Run::from(run));
            repo.reporting.command = Some(ResultCommand { program, arguments, describe });
        }
        let Some(token) = self.token()? else { return Ok(()) };
        let location = self.forge_location(&repo.remote)?;
        let own_origin = repo.remote.http_origin();
        for remote in repo.submodules.iter_mut().chain([&mut repo.remote]) {
            let is_own_host = match &location {
                Some(location) => location.serves(&remote.to_string()),
                None => remote.http_origin() == own_origin,
            };
            if is_own_host {
                remote.set_token(token.expose_secret());
            }
        }
        let Some(location) = location else { return Ok(()) };
        if crosses_network_in_the_clear(location.api_url()) {
            tracing::warn!("the token of {} will cross the network in the clear", repo.name);
        }
        repo.forge = Some(location.connect(&token).map_err(|why| anyhow!(why))?);
        if let Some(file) = &self.webhook_secret_file {
            repo.reporting.webhook = Some(Verifier::new(&location, read_secret(file)?));
        }
        repo.login = self.oauth_file.as_deref().map(read_credentials).transpose()?;
        repo.location = Some(location);
        Ok(())
    }

    /// Whether the table names an OAuth application on that forge.
    pub fn has_login_on(&self, forge: &Location) -> bool {
        let remote = Remote::try_from(self.url.clone()).ok().filter(|_| self.oauth_file.is_some());
        let own = remote.and_then(|remote| self.forge_location(&remote).ok()?);
        own.is_some_and(|own| own.forge_id() == forge.forge_id())
    }

    /// Whether `token_env` names a variable that is not set here. Often only the service has it.
    pub fn lacks_its_variable(&self) -> bool {
        self.token_env.as_ref().is_some_and(|name| std::env::var_os(name).is_none())
    }

    fn token(&self) -> anyhow::Result<Option<SecretString>> {
        let Some(name) = &self.token_env else {
            return self.token_file.as_deref().map(read_secret).transpose();
        };
        // The name is not repeated, in case it is the token itself.
        let Ok(text) = std::env::var(name) else {
            bail!("the variable that `token_env` names is not set");
        };
        one_secret(&text).context("the variable that `token_env` names").map(Some)
    }
}

fn read_credentials(path: &Path) -> anyhow::Result<Credentials> {
    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        client_id: String,
        client_secret: String,
    }
    let File { client_id, client_secret } = toml_file::read(path)?;
    let client_secret = one_secret(&client_secret).with_context(|| path.display().to_string())?;
    Ok(Credentials { client_id, client_secret })
}

pub fn read_secret(path: &Path) -> anyhow::Result<SecretString> {
    let text = text_file::read(path)?;
    one_secret(&text).with_context(|| path.display().to_string())
}

pub fn one_secret(text: &str) -> anyhow::Result<SecretString> {
    let secret = text.trim();
    ensure!(!secret.is_empty(), "it is empty");
    ensure!(!secret.contains(char::is_control), "it must hold the secret alone, on one line");
    Ok(secret.into())
}

pub fn crosses_network_in_the_clear(url: &str) -> bool {
    reqwest::Url::parse(url)
        .is_ok_and(|url| url.scheme() == "http" && !url.host_str().is_some_and(is_loopback))
}
