//! How a command finds a running aggregator, and its token.

use std::fs::{File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use nodewell_base::{keys, text_file, tls};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use super::saved;
use crate::cli::output::{Format, FormatFlag};
use crate::settings::keys::OPERATOR_TOKEN_FILE;
use crate::settings::state_dir::{StateDirFlag, URL_FILE};
use crate::settings::values::is_loopback;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct ClientFlags {
    /// The aggregator's address [default: the one in the state directory]
    #[arg(long, global = true, value_parser = http_url)]
    url: Option<Url>,
    /// A file with the operator's token, or the read-only one
    /// [default: the one in the state directory]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Trust only these PEM certificates for an https --url
    #[arg(long, global = true, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    #[command(flatten)]
    state_dir: StateDirFlag,
    #[command(flatten)]
    pub output: FormatFlag,
}

impl ClientFlags {
    /// The flags that reach the aggregator that is running on this state directory.
    pub fn local(state_dir: StateDirFlag) -> Self {
        let output = FormatFlag { format: Format::Text };
        Self { url: None, token_file: None, ca_file: None, state_dir, output }
    }

    pub fn url(&self) -> Option<&Url> {
        self.url.as_ref()
    }

    pub fn origin(&self) -> Option<String> {
        self.url.as_ref().map(|url| url.origin().ascii_serialization())
    }

    /// `None` if a URL is given, since the aggregator may then be on another host.
    pub fn local_state_dir(&self) -> anyhow::Result<Option<PathBuf>> {
        self.url.is_none().then(|| self.state_dir.path()).transpose()
    }
}

// Not a doc comment, which clap would show as help: a command's actions, with the flags they share.
#[derive(clap::Args)]
pub struct WithClient<A: clap::Subcommand> {
    #[command(subcommand)]
    pub action: A,
    #[command(flatten)]
    pub client: ClientFlags,
}

/// Gives an HTTP client and the aggregator's address. With no `token`, the flags choose one.
pub fn connect(flags: &ClientFlags, token: Option<&str>) -> anyhow::Result<(reqwest::Client, Url)> {
    let url = match &flags.url {
        Some(url) => url.clone(),
        None => url_in(&flags.state_dir.path()?)?,
    };
    let mut http = reqwest::Client::builder()
        .default_headers(token.map_or_else(|| authorization(flags, &url), bearer)?)
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    let is_local = flags.url.is_none() || url.host_str().is_some_and(is_loopback);
    if is_local {
        http = http.no_proxy();
    }
    if let Some(file) = &flags.ca_file {
        anyhow::ensure!(url.scheme() == "https" || is_local, "--ca-file needs an https --url");
        let trust = tls::trusting_only(&text_file::read(file)?);
        let trust = trust.map_err(|_| anyhow!("{} holds no PEM certificate", file.display()))?;
        http = http.tls_backend_preconfigured(trust);
    } else if url.scheme() == "http" {
        // Plain HTTP needs no root certificates, and the host may have none.
        http = http.tls_certs_only([]);
    } else {
        http = http.tls_backend_preconfigured(tls::trusting_the_hosts_roots()?);
    }
    Ok((http.build()?, url))
}

/// The address of the aggregator that is running on this state directory.
fn url_in(state_dir: &Path) -> anyhow::Result<Url> {
    let path = state_dir.join(URL_FILE);
    let read = || -> io::Result<Option<String>> {
        let (mut file, mut text) = (File::open(&path)?, String::new());
        let is_running = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        file.read_to_string(&mut text)?;
        Ok(is_running.then_some(text))
    };
    match read() {
        Ok(Some(text)) => http_url(text.trim()),
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            bail!(
                "cannot read {}: {error}; run as the aggregator's user, or pass --url",
                path.display()
            )
        }
        _ => bail!(
            "no aggregator is running on {}; start `nodewell serve`, or pass --state-dir or --url",
            state_dir.display()
        ),
    }
}

/// The default state directory's token goes only to that directory's own aggregator.
fn authorization(flags: &ClientFlags, url: &Url) -> anyhow::Result<HeaderMap> {
    let is_its_own = |state_dir: &PathBuf| {
        let is_here =
            |own: Url| own.port() == url.port() && url.host_str().is_some_and(is_loopback);
        flags.url.is_none() || flags.state_dir.is_given() || url_in(state_dir).is_ok_and(is_here)
    };
    let stored = || {
        let state_dir = flags.state_dir.path().ok().filter(is_its_own)?;
        Some(keys::path(&state_dir, OPERATOR_TOKEN_FILE))
    };
    let saved = || {
        let is_wanted = flags.url.is_some() && !flags.state_dir.is_given();
        saved::path(url).ok().filter(|path| is_wanted && path.exists())
    };
    let file = flags.token_file.clone().or_else(saved).or_else(stored);
    let Some(file) = file else { return Ok(HeaderMap::new()) };
    bearer(&text_file::read(&file)?)
        .with_context(|| format!("{} does not hold a token", file.display()))
}

fn bearer(token: &str) -> anyhow::Result<HeaderMap> {
    let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()))?;
    bearer.set_sensitive(true);
    Ok(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
}

fn http_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.context("expected a URL such as http://127.0.0.1:7700")
}
