//! `nodewell queue`.

use anstyle::{AnsiColor, Style};
use nodewell_git::Sha;

use super::common::repo_for_server;
use crate::api::queue::{Addition, Entry, EntryState, PullChoice, Removal};
use crate::api::refs::short_ref;
use crate::cli::client::{Client, WithClient};
use crate::cli::output::{self, Cell};
use crate::text::ago;

pub type Args = WithClient<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Queue pull requests, each pinned to its current head
    Add {
        /// A watched repository's name or URL
        repo: String,
        /// A pull's id. With @ and a commit's full id, the pull is refused unless that is its head
        #[arg(required = true, value_name = "ID[@COMMIT]", value_parser = pull_choice)]
        pulls: Vec<PullChoice>,
    },
    /// List the entries, newest first, with those that ended in the last week
    List {
        /// List only the entries of this repository, by name or URL
        #[arg(long)]
        repo: Option<String>,
        /// How many to list
        #[arg(long, default_value = "100", value_name = "N")]
        limit: u32,
    },
    /// Take a pull out of the queue
    Remove {
        /// The repository's name or URL
        repo: String,
        /// The pull's id
        #[arg(value_name = "ID")]
        pull: String,
    },
}

fn pull_choice(text: &str) -> Result<PullChoice, &'static str> {
    let Some((pull, commit)) = text.rsplit_once('@') else {
        return Ok(PullChoice { pull: text.to_owned(), head_sha: None });
    };
    let commit = Sha::try_from(commit.to_ascii_lowercase());
    let commit =
        commit.map_err(|_| "give the commit's full id, since a short one can be forged")?;
    Ok(PullChoice { pull: pull.to_owned(), head_sha: Some(commit) })
}

impl Args {
    pub async fn execute(self) -> anyhow::Result<()> {
        let client = Client::new(&self.client)?;
        let call = match self.action {
            Action::Add { repo, pulls } => {
                client.post(&["queue"]).body(&Addition { repo: repo_for_server(repo), pulls })
            }
            Action::List { repo, limit } => client
                .get(&["queue"])
                .query(&(("repo", repo.map(repo_for_server)), ("limit", limit))),
            Action::Remove { repo, pull } => {
                let removal = Removal { repo: repo_for_server(repo), pull };
                let answer = client.delete(&["queue"]).query(&removal).answer().await?;
                return answer.print(|entry| print_entries(&[entry]));
            }
        };
        call.answer().await?.print_list("entries", print_entries)
    }
}

fn print_entries(entries: &[Entry]) -> std::io::Result<()> {
    let row = |entry: &Entry| {
        let colour = match entry.state {
            EntryState::Waiting => None,
            EntryState::Testing => Some(AnsiColor::Blue),
            EntryState::Landed => Some(AnsiColor::Green),
            EntryState::Ejected => Some(AnsiColor::Red),
        };
        [
            Cell::plain(&entry.repo),
            Cell::plain(&entry.pull),
            Cell::plain(entry.head_sha.short()),
            Cell::plain(short_ref(&entry.base_ref)),
            Cell::styled(entry.state.as_ref(), Style::new().fg_color(colour.map(Into::into))),
            Cell::plain(ago(entry.finished_at.unwrap_or(entry.created_at))),
            Cell::plain(entry.reason.as_deref().unwrap_or_default()),
        ]
    };
    let headings = ["REPO", "PULL", "COMMIT", "BASE", "STATE", "WHEN", "REASON"];
    output::table(headings, entries.iter().map(row))
}
