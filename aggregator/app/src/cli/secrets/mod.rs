//! `nodewell secret`.

mod input;

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use nodewell_base::atomic_file::{self, Access};
use nodewell_git::Remote;
use nodewell_runner::secrets::{PublicKey, SEALED_FOLDER, Secret, abbreviate, seal};
use serde_json::json;

use crate::api::secrets::{Grant, KeyAnswer};
use crate::cli::client::{Client, ClientFlags, WithClient};
use crate::cli::output::{self, Cell, Format};
use crate::settings::secrets::public_key;
use crate::text::printable;

pub type Command = WithClient<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Seal the value on stdin into .nodewell/secrets/NAME.age of this checkout
    ///
    /// The secret takes effect once that file is on the default branch.
    Set(Set),
    /// List the secrets' names and grants, never their values
    List {
        /// List only the secrets of this repository, by name or URL
        repo: Option<String>,
    },
    /// Print the public key that owners seal secrets to
    Key,
}

#[derive(clap::Args)]
pub struct Set {
    /// The variable that steps get
    name: String,
    /// A pattern of full ref names whose pushes get it; repeat it for more
    /// [default: the default branch alone]
    #[arg(long = "ref", value_name = "GLOB")]
    refs: Vec<String>,
    /// An aggregator's public key; repeat it for more
    /// [default: the key of the aggregator at --url or --state-dir]
    #[arg(long = "key", value_name = "KEY")]
    keys: Vec<String>,
    /// The repository's name on the aggregator [default: the last two parts of the URL of `origin`]
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// Accepted only to be refused, since clap's own error would print the value.
    #[arg(hide = true)]
    value: Option<String>,
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<()> {
        match self.action {
            Action::Set(set) => set.execute(&self.client).await,
            Action::List { repo } => {
                let client = Client::new(&self.client)?;
                client.list_all("secrets", &[("repo", repo)]).await?.print_list("secrets", list)
            }
            Action::Key => {
                let key = aggregators_key(&self.client).await?.to_string();
                match self.client.output.format {
                    Format::Json => output::json(&KeyAnswer { key }),
                    Format::Text => Ok(output::line(key)?),
                }
            }
        }
    }
}

impl Set {
    async fn execute(self, client: &ClientFlags) -> anyhow::Result<()> {
        let Self { name, refs, .. } = &self;
        ensure!(
            self.value.is_none() && !name.contains('='),
            "the value goes to stdin, since every user of this host can see arguments"
        );
        Secret::check_grant(name, refs).map_err(|why| anyhow!(why))?;
        let top = git(&["rev-parse", "--show-toplevel"]).map(PathBuf::from);
        let top =
            top.context("this is not a git checkout; run this in a clone of the repository")?;
        let repo = self.repo.clone().map_or_else(|| repo_name(&top), Ok)?;
        let keys = match self.keys.as_slice() {
            [] => vec![aggregators_key(client).await.context("no --key is given")?],
            given => given.iter().map(|text| parse_key(text)).collect::<anyhow::Result<_>>()?,
        };
        let secret = Secret::new(name, &input::read_value(name)?, refs);
        let sealed = seal(&secret.map_err(|why| anyhow!(why))?, &repo, &keys)?;
        let file = format!("{SEALED_FOLDER}/{name}.age");
        std::fs::create_dir_all(top.join(SEALED_FOLDER))
            .and_then(|()| atomic_file::replace(&top.join(&file), &sealed, Access::Umask))
            .with_context(|| format!("cannot write {file}"))?;

        if client.output.format == Format::Json {
            let keys: Vec<_> = keys.iter().map(PublicKey::to_string).collect();
            let answer =
                json!({"file": file, "name": name, "repo": repo, "refs": refs, "keys": keys});
            return output::json(&answer);
        }
        let keys: Vec<_> = keys.iter().map(abbreviate).collect();
        let (repo, keys) = (printable(&repo), keys.join(", "));
        output::line(format_args!("sealed {name} for {} of {repo}, to {keys}", show_refs(refs)))?;
        Ok(output::line(format_args!("commit {file} to the default branch"))?)
    }
}

/// Reads the key from the state directory, which needs no running server, unless a URL is given.
async fn aggregators_key(flags: &ClientFlags) -> anyhow::Result<PublicKey> {
    if let Some(state_dir) = flags.local_state_dir()? {
        let advice = "pass --url, or the --state-dir of an aggregator that has run";
        return public_key(&state_dir).map_err(|error| anyhow!("{error}; {advice}"));
    }
    parse_key(&Client::new(flags)?.get(&["secrets", "key"]).read::<KeyAnswer>().await?.key)
}

/// The error does not quote the text, in case it is a private key.
fn parse_key(text: &str) -> anyhow::Result<PublicKey> {
    let key = text.trim().parse();
    key.map_err(|_| {
        anyhow!("that is not a public key; `nodewell secret key` prints one, as age1pq1…")
    })
}

fn repo_name(top: &Path) -> anyhow::Result<String> {
    let url = git(&["remote", "get-url", "origin"]);
    let url = url.unwrap_or_else(|| top.to_string_lossy().into_owned());
    Ok(Remote::try_from(url)
        .map_err(|why| anyhow!("{why} as `origin`; pass --repo"))?
        .default_name())
}

fn git(args: &[&str]) -> Option<String> {
    let output = std::process::Command::new("git").args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

fn list(grants: &[Grant]) -> std::io::Result<()> {
    let row = |grant: &Grant| {
        let refs = match &grant.refused {
            Some(why) => format!("refused: {why}"),
            None if grant.pulls => {
                format!("{}, with the team's own pulls", show_refs(&grant.refs))
            }
            None => show_refs(&grant.refs),
        };
        [grant.name.as_str(), grant.source.as_ref(), &grant.repo, &refs].map(Cell::plain)
    };
    output::table(["NAME", "SOURCE", "REPO", "REFS"], grants.iter().map(row))
}

fn show_refs(refs: &[String]) -> String {
    if refs.is_empty() { "the default branch".to_owned() } else { refs.join(", ") }
}
