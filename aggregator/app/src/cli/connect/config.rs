//! The config file as `connect` will leave it, and the two secrets beside it.

use std::io::Write;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use nodewell_base::atomic_file::{self, Access, Draft};
use nodewell_base::{keys, shell_word, text_file, toml_file};
use nodewell_ci::Repo;
use nodewell_forge::setup::Credentials;
use nodewell_forge::setup::TokenSource;
use nodewell_forge::{Kind, Location, Style};
use nodewell_git::Remote;
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use crate::server::{WEBHOOK_PATH, reachable};
use crate::settings::repos::{self, one_secret, read_secret};
use crate::settings::serve;
use crate::settings::state_dir::StateDirFlag;
use crate::settings::values::{Origin, Value, is_loopback};

const PACKAGED: &str = "/etc/nodewell/nodewell.toml";
const PACKAGED_STATE_DIR: &str = "/var/lib/nodewell";

#[derive(clap::Args)]
pub struct Options {
    /// The config file to add the repository to
    /// [default: /etc/nodewell/nodewell.toml if that exists, else nodewell.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The forge that hosts the repository [default: detected by asking its host]
    #[arg(long, value_parser = PossibleValuesParser::new(Kind::ALL.map(Kind::name)).try_map(|name| kind(&name)))]
    forge: Option<Kind>,
    /// Where the forge and developers reach the aggregator [default: the config file's]
    #[arg(long, value_name = "URL", value_parser = Origin::parse)]
    public_url: Option<Origin>,
    #[command(flatten)]
    state_dir: StateDirFlag,
}

pub struct Config {
    path: PathBuf,
    text: String,
    /// A description of each change to `text`.
    edits: Vec<String>,
    /// The settings that `serve` will get from `text`.
    pub flags: serve::Flags,
    pub repo: Repo,
    pub location: Location,
    token: TokenPlace,
    secret_file: PathBuf,
    pub webhook_secret: SecretString,
    pub is_secret_new: bool,
    /// The index of the repository's `[[repo]]` table.
    index: usize,
    /// Whether a repository on this forge already names an OAuth application.
    pub has_login: bool,
}

enum TokenPlace {
    File(PathBuf),
    Variable(String),
}

fn kind(name: &str) -> anyhow::Result<Kind> {
    Kind::ALL
        .into_iter()
        .find(|kind| kind.name() == name)
        .with_context(|| format!("{name:?} is not a known forge"))
}

impl Config {
    /// Plans the changes without saving them. The repository's existing keys are kept.
    pub async fn prepare(
        options: &Options,
        serve: clap::Command,
        remote: Remote,
    ) -> anyhow::Result<Self> {
        let usual = if Path::new(PACKAGED).exists() { PACKAGED } else { "nodewell.toml" };
        let path = options.config.clone().unwrap_or_else(|| usual.into());
        let old = match text_file::read(&path) {
            Err(error) if error.is_not_found() => String::new(),
            read => read?,
        };
        // This parser's error names the line without quoting it, which `toml_edit`'s would.
        toml_file::parse::<toml::Table>(&path, &old)?;
        let mut document: DocumentMut = old.parse()?;
        let mut edits = Vec::new();
        if document.get("pulls").and_then(Item::as_bool) != Some(true) {
            document["pulls"] = value(true);
            edits.push("pulls = true, which applies to every repository in the file".to_owned());
        }
        if let Some(Origin(url)) = &options.public_url
            && document.get("public_url").and_then(Item::as_str) != Some(url)
        {
            document["public_url"] = value(url);
            edits.push(format!("public_url = {url:?}"));
        }

        let (index, table) =
            table_of(&mut document, &remote).with_context(|| path.display().to_string())?;
        let before = table.to_string();
        let location = complete(table, &remote, options.forge).await?;
        edits.extend((table.to_string() != before).then(|| format!("the [[repo]] of {remote}")));
        let file = |key| Some(path.with_file_name("").join(table.get(key)?.as_str()?));
        let token = match (file("token_file"), table.get("token_env").and_then(Item::as_str)) {
            (Some(file), _) => TokenPlace::File(file),
            (None, name) => TokenPlace::Variable(name.unwrap_or_default().to_owned()),
        };
        let secret_file = file("webhook_secret_file").unwrap_or_default();
        let is_secret_new = !secret_file.exists();
        let webhook_secret =
            if is_secret_new { keys::random_hex(24).into() } else { read_secret(&secret_file)? };

        let text = document.to_string();
        let draft = draft(&path, &text)
            .with_context(|| format!("cannot write beside {}", path.display()))?;
        let (mut flags, tables) =
            crate::cli::config::load(serve, draft.path()).map_err(|error| {
                let why = format!("{error:#}")
                    .replace(&draft.path().display().to_string(), &path.display().to_string());
                anyhow!("`serve` would refuse the new settings: {why}")
            })?;
        if options.state_dir.is_given() {
            flags.state_dir = options.state_dir.clone();
        } else if path == Path::new(PACKAGED) {
            flags.state_dir.state_dir.get_or_insert(PACKAGED_STATE_DIR.into());
        }
        let repo = repos::check(&tables.repo)?.swap_remove(index);
        let has_login = tables.repo.iter().any(|table| table.has_login_on(&location));
        Ok(Self {
            path,
            text,
            edits,
            flags,
            repo,
            location,
            token,
            secret_file,
            webhook_secret,
            is_secret_new,
            index,
            has_login,
        })
    }

    pub fn summaries(&self) -> Vec<String> {
        let secret = self
            .is_secret_new
            .then(|| format!("save a new webhook secret as {}", self.secret_file.display()));
        let edits =
            self.edits.iter().map(|edit| format!("write to {}: {edit}", self.path.display()));
        secret.into_iter().chain(edits).collect()
    }

    pub fn stored_token(&self) -> anyhow::Result<Option<SecretString>> {
        match &self.token {
            TokenPlace::File(file) => file.exists().then(|| read_secret(file)).transpose(),
            TokenPlace::Variable(name) => {
                let text = std::env::var(name)
                    .context("the variable that `token_env` names is not set")?;
                one_secret(&text).map(Some)
            }
        }
    }

    pub fn token_summary(&self, how: &str) -> String {
        match &self.token {
            TokenPlace::File(file) => format!("{how}, and save it as {}", file.display()),
            TokenPlace::Variable(_) => format!("{how}, for the variable that `token_env` names"),
        }
    }

    pub fn token_step(&self, source: &TokenSource) -> String {
        format!("{}; then run this command again", self.token_summary(&source.by_hand))
    }

    pub fn can_save_token(&self) -> bool {
        matches!(self.token, TokenPlace::File(_))
    }

    pub fn save_token(&self, token: &SecretString) -> anyhow::Result<()> {
        let TokenPlace::File(file) = &self.token else { bail!("the [[repo]] has no `token_file`") };
        self.write(file, &format!("{}\n", token.expose_secret()))
    }

    pub fn oauth_file(&self) -> PathBuf {
        self.path.with_file_name(format!("{}.oauth", host_of(&self.location)))
    }

    /// Writes the OAuth file. The config file names it after the next [`Self::save`].
    pub fn save_login(&mut self, credentials: &Credentials) -> anyhow::Result<()> {
        let (file, mut keys) = (self.oauth_file(), DocumentMut::new());
        keys["client_id"] = value(&credentials.client_id);
        keys["client_secret"] = value(credentials.client_secret.expose_secret());
        self.write(&file, &keys.to_string())?;
        let (mut document, name) =
            (self.text.parse::<DocumentMut>()?, file.file_name().unwrap_or_default());
        document["repo"][self.index]["oauth_file"] = value(&*name.to_string_lossy());
        self.text = document.to_string();
        self.edits.push("oauth_file".to_owned());
        Ok(())
    }

    pub fn save(&self) -> anyhow::Result<()> {
        if self.is_secret_new {
            self.write(&self.secret_file, &format!("{}\n", self.webhook_secret.expose_secret()))?;
        }
        if self.edits.is_empty() { Ok(()) } else { self.write(&self.path, &self.text) }
    }

    /// Under root, a new file gets the config file's owner, so that the service can read it.
    fn write(&self, path: &Path, text: &str) -> anyhow::Result<()> {
        let write = || {
            let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let draft = draft(&path, text)?;
            if let Ok(old) = path.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            if let Ok(like) = path.metadata().or_else(|_| self.path.metadata())
                && nix::unistd::geteuid().is_root()
            {
                fchown(draft.as_file(), Some(like.uid()), Some(like.gid()))?;
            }
            atomic_file::commit(draft, &path).map(drop)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// With no public address, only a forge on this host can reach the aggregator.
    pub fn own_url(&self, path: &str) -> Option<String> {
        let http = &self.flags.http;
        let is_here = Url::parse(self.location.api_url())
            .is_ok_and(|url| url.host_str().is_some_and(is_loopback));
        let own = (is_here && http.listen.port() != 0)
            .then(|| format!("{}://{}", http.scheme(), reachable(http.listen)));
        let origin = self.flags.runs.public_url.clone().map(|it| it.0).or(own)?;
        Some(origin + path)
    }

    pub fn webhook_url(&self) -> Option<String> {
        self.own_url(WEBHOOK_PATH)
    }

    pub fn queue_style(&self) -> Option<Style> {
        self.repo.pulls.has_queue.then(|| self.repo.pulls.style())
    }

    pub fn start_command(&self) -> String {
        match self.path == Path::new(PACKAGED) {
            true => "systemctl start nodewell".to_owned(),
            false => {
                format!("nodewell serve --config {}", shell_word(&self.path.to_string_lossy()))
            }
        }
    }
}

/// The forge's host and port, in a form that can start a file's name.
fn host_of(location: &Location) -> String {
    Url::parse(location.api_url()).map(|url| url.authority().replace(':', "-")).unwrap_or_default()
}

fn draft(path: &Path, text: &str) -> std::io::Result<Draft> {
    let mut draft = atomic_file::draft(path, Access::Owner)?;
    draft.write_all(text.as_bytes())?;
    Ok(draft)
}

/// Gives the index and the table of the repository's `[[repo]]`, which is added if missing.
fn table_of<'a>(
    document: &'a mut DocumentMut,
    remote: &Remote,
) -> anyhow::Result<(usize, &'a mut Table)> {
    let tables = document.entry("repo").or_insert(ArrayOfTables::new().into());
    let tables =
        tables.as_array_of_tables_mut().context("write its repositories as [[repo]] tables")?;
    let is_it = |table: &Table| {
        let url = table.get("url").and_then(Item::as_str).unwrap_or_default();
        Remote::try_from(url.to_owned()).is_ok_and(|known| known.is_same_repository(remote))
    };
    let index = tables.iter().position(is_it).unwrap_or(tables.len());
    if index == tables.len() {
        tables.push(Table::from_iter([("url", remote.to_string())]));
    }
    Ok((index, tables.get_mut(index).context("the [[repo]] is gone")?))
}

/// Adds the keys that the table lacks.
async fn complete(
    table: &mut Table,
    remote: &Remote,
    given: Option<Kind>,
) -> anyhow::Result<Location> {
    let text = |key| table.get(key).and_then(Item::as_str).map(str::to_owned);
    let (url, api_url, project) = (remote.to_string(), text("api_url"), text("project"));
    let kind = match given.map(Ok).or_else(|| text("forge").map(|name| kind(&name))) {
        Some(known) => known?,
        None => {
            let detected = Kind::detect(&url).await.map_err(|why| anyhow!(why))?;
            detected
                .with_context(|| format!("cannot tell which forge {remote} is on; pass --forge"))?
        }
    };
    let location = Location::new(kind, &url, api_url.as_deref(), project.as_deref())
        .map_err(|why| anyhow!(why))?;
    let host = host_of(&location);
    let own = format!("{host}-{}", location.project)
        .replace(|c: char| !c.is_alphanumeric() && !"._".contains(c), "-");
    if text("forge").as_deref() != Some(kind.name()) {
        table["forge"] = value(kind.name());
    }
    if !table.contains_key("token_env") {
        // An account serves all its host's repositories, but a project access token only one.
        let stem = if kind == Kind::GitLab { &own } else { &host };
        table.entry("token_file").or_insert(value(format!("{stem}.token")));
    }
    table.entry("webhook_secret_file").or_insert(value(format!("{own}.webhook-secret")));
    Ok(location)
}
