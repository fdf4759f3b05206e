//! The operator's commands for the fleet.

mod history;
mod listing;
mod nodes;
mod placement;
mod silences;
mod tokens;

use std::path::PathBuf;
use std::process::ExitCode;

use reqwest::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::client::{Client, ClientFlags};
use crate::output::{self, Cell, Format, coloured};
use crate::state_dir::StateDirFlag;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the nodes, or show, quarantine, approve or remove one
    Nodes(nodes::Args),
    /// Make, list and revoke the tokens that agents join with
    Token(tokens::Args),
    /// List grade changes and other events, newest first
    Events(history::EventsArgs),
    /// Show a node's key numbers over time
    Series(history::SeriesArgs),
    /// Hold back the alerts of a node or a check for a time
    Silence(silences::Args),
    /// Copy the databases and keys to a tar file, even while the aggregator runs
    Backup {
        file: PathBuf,
        #[command(flatten)]
        state_dir: StateDirFlag,
    },
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Nodes(args) => return args.execute().await,
            Self::Token(args) => args.execute().await?,
            Self::Events(args) => args.execute().await?,
            Self::Series(args) => args.execute().await?,
            Self::Silence(args) => args.execute().await?,
            Self::Backup { file, state_dir } => {
                let names = nodewell_fleet::back_up(&state_dir.path()?, &file)?.join(", ");
                output::line(format_args!("{} holds {names}", file.display()))?;
                eprintln!(
                    "Keep it secret. To restore it, unpack it into an empty state directory."
                );
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A client, and the format that its answers are printed in.
struct Console {
    client: Client,
    format: Format,
}

impl Console {
    fn new(flags: &ClientFlags) -> anyhow::Result<Self> {
        Ok(Self { client: Client::new(flags)?, format: flags.output.format })
    }

    async fn get(&self, path: &[&str], query: &impl Serialize) -> anyhow::Result<Value> {
        let request = self.client.request(Method::GET, path).query(query);
        Ok(self.client.send(request).await?.json().await?)
    }

    async fn post(&self, path: &[&str], body: &impl Serialize) -> anyhow::Result<Value> {
        let request = self.client.request(Method::POST, path).json(body);
        Ok(self.client.send(request).await?.json().await?)
    }

    /// Every page of a list, as one answer.
    async fn get_all(&self, list: &str) -> anyhow::Result<Value> {
        let (mut all, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let mut page = self.get(&[list], &(("limit", 1_000), ("cursor", cursor))).await?;
            all.extend(serde_json::from_value::<Vec<Value>>(page[list].take())?);
            cursor = page["next_cursor"].as_str().map(str::to_owned);
            if cursor.is_none() {
                return Ok(json!({ list: all }));
            }
        }
    }

    /// Makes a change that has no answer, and says what was done.
    async fn change(
        &self,
        method: Method,
        path: &[&str],
        query: &impl Serialize,
        done: &str,
    ) -> anyhow::Result<()> {
        self.client.send(self.client.request(method, path).query(query)).await?;
        self.print(json!({ "done": done }), "", |_: Value| output::line(output::printable(done)))
    }

    /// Prints the answer as it came, or has `as_text` print the part of it at a JSON pointer.
    fn print<T: DeserializeOwned>(
        &self,
        mut answer: Value,
        pointer: &str,
        as_text: impl FnOnce(T) -> std::io::Result<()>,
    ) -> anyhow::Result<()> {
        if self.format == Format::Json {
            return output::json(&answer);
        }
        let part = answer.pointer_mut(pointer).map(Value::take).unwrap_or_default();
        Ok(as_text(serde_json::from_value(part)?)?)
    }
}

fn time(time: jiff::Timestamp) -> Cell {
    Cell::plain(format_args!("{time:.0}"))
}
