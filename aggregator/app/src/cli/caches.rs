//! `nodewell cache`.

use std::io;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use nodewell_runner::cache::Store;
use serde_json::json;

use crate::api::caches::{Cache, CacheFilter, Cleared};
use crate::api::refs::short_ref;
use crate::cli::client::{Client, WithClient};
use crate::cli::output::{self, Cell, Format};
use crate::text::ago;

pub type Command = WithClient<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the caches
    List(CacheFilter),
    /// Remove all caches, or the chosen ones, so that the next runs start cold
    Clear(CacheFilter),
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<()> {
        match (Client::new(&self.client), self.client.local_state_dir()?) {
            // `nodewell run` keeps caches too, so these commands also work with no server.
            (Err(_), Some(state_dir)) => {
                let shown = state_dir.display();
                ensure!(state_dir.is_dir(), "there is no {shown}; pass --state-dir or --url");
                self.action.on_disk(&Store::new(&state_dir), self.client.output.format)
            }
            (client, _) => self.action.on_server(&client?).await,
        }
    }
}

impl Action {
    async fn on_server(self, client: &Client) -> anyhow::Result<()> {
        match self {
            Self::List(filter) => {
                client.list_all("caches", &filter).await?.print_list("caches", list)
            }
            Self::Clear(filter) => {
                client.delete(&["caches"]).query(&filter).answer().await?.print(cleared)
            }
        }
    }

    fn on_disk(self, store: &Store, format: Format) -> anyhow::Result<()> {
        match self {
            Self::List(filter) => {
                let caches = filter.list(store).context("cannot read the caches")?;
                match format {
                    Format::Json => output::json(&json!({ "caches": caches, "next_cursor": null })),
                    Format::Text => Ok(list(&caches)?),
                }
            }
            Self::Clear(filter) => {
                let result = filter.clear(store).context("cannot clear the caches")?;
                match format {
                    Format::Json => output::json(&result),
                    Format::Text => Ok(cleared(result)?),
                }
            }
        }
    }
}

fn cleared(Cleared { removed, freed_bytes }: Cleared) -> io::Result<()> {
    output::line(format_args!("caches removed: {removed} ({})", ByteSize(freed_bytes)))
}

fn list(caches: &[Cache]) -> io::Result<()> {
    let row = |cache: &Cache| {
        let used = if cache.in_use { "now".to_owned() } else { ago(cache.used_at) };
        [
            cache.repo.as_str(),
            &cache.workflow,
            short_ref(&cache.full_ref),
            cache.image.as_deref().unwrap_or("-"),
            if cache.with_secrets { "yes" } else { "no" },
            &ByteSize(cache.size_bytes).to_string(),
            &used,
        ]
        .map(Cell::plain)
    };
    let headings = ["REPO", "WORKFLOW", "REF", "IMAGE", "SECRETS", "SIZE", "USED"];
    output::table(headings, caches.iter().map(row))
}
