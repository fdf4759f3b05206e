//! `nodewell cache`.

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use nodewell_runner::cache::{Listed, Store};
use reqwest::Method;

use crate::api::LARGEST_PAGE_SIZE;
use crate::api::caches::{CacheList, Choice, Cleared};
use crate::api::refs::short_ref;
use crate::cli::client::{Client, WithClient};
use crate::cli::output::{self, Cell, Format};
use crate::text::ago;

pub type Command = WithClient<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the caches
    List(Choice),
    /// Remove all caches, or the chosen ones, so that the next runs start cold
    Clear(Choice),
}

/// `nodewell run` keeps caches too, so these commands also work with no server.
enum Keeper {
    Server(Client),
    Folder(Store),
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<()> {
        let keeper = match (Client::new(&self.client), self.client.local_state_dir()?) {
            (Err(_), Some(state_dir)) => {
                let shown = state_dir.display();
                ensure!(state_dir.is_dir(), "there is no {shown}; pass --state-dir or --url");
                Keeper::Folder(Store::new(&state_dir))
            }
            (client, _) => Keeper::Server(client?),
        };
        match (self.action, self.client.output.format) {
            (Action::List(choice), Format::Json) => output::json(&keeper.list(&choice).await?),
            (Action::Clear(choice), Format::Json) => output::json(&keeper.clear(&choice).await?),
            (Action::List(choice), Format::Text) => {
                let headings = ["REPO", "WORKFLOW", "REF", "IMAGE", "SECRETS", "SIZE", "USED"];
                Ok(output::table(headings, keeper.list(&choice).await?.caches.iter().map(row))?)
            }
            (Action::Clear(choice), Format::Text) => {
                let Cleared { removed, freed_bytes } = keeper.clear(&choice).await?;
                let freed = ByteSize(freed_bytes);
                Ok(output::line(format_args!("caches removed: {removed} ({freed})"))?)
            }
        }
    }
}

impl Keeper {
    async fn list(&self, choice: &Choice) -> anyhow::Result<CacheList> {
        match self {
            Self::Folder(store) => {
                let caches = choice.list(store).context("cannot read the caches")?;
                Ok(CacheList { caches, next_cursor: None })
            }
            Self::Server(client) => {
                let request = client.request(Method::GET, &["caches"]).query(choice);
                let request = request.query(&[("limit", LARGEST_PAGE_SIZE)]);
                Ok(client.send(request).await?.json().await?)
            }
        }
    }

    async fn clear(&self, choice: &Choice) -> anyhow::Result<Cleared> {
        match self {
            Self::Folder(store) => choice.clear(store).context("cannot clear the caches"),
            Self::Server(client) => {
                let request = client.request(Method::DELETE, &["caches"]).query(choice);
                Ok(client.send(request).await?.json().await?)
            }
        }
    }
}

fn row(cache: &Listed) -> [Cell; 7] {
    let key = &cache.description.key;
    let used = if cache.in_use { "now".to_owned() } else { ago(cache.used_at) };
    [
        key.repo.as_str(),
        &key.workflow,
        short_ref(&key.full_ref),
        key.image.as_deref().unwrap_or("-"),
        if key.with_secrets { "yes" } else { "no" },
        &ByteSize(cache.size_bytes).to_string(),
        &used,
    ]
    .map(Cell::plain)
}
