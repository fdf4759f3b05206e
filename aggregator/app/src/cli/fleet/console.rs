//! How the fleet's commands call the API.

use reqwest::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::cli::client::{Client, ClientFlags};
use crate::cli::output::{self, Cell, Format};
use crate::text::printable;

/// A client, and the format that its answers are printed in.
pub struct Console {
    pub client: Client,
    pub format: Format,
}

impl Console {
    pub fn new(flags: &ClientFlags) -> anyhow::Result<Self> {
        Ok(Self { client: Client::new(flags)?, format: flags.output.format })
    }

    pub async fn get(&self, path: &[&str], query: &impl Serialize) -> anyhow::Result<Value> {
        let request = self.client.request(Method::GET, path).query(query);
        Ok(self.client.send(request).await?.json().await?)
    }

    pub async fn post(&self, path: &[&str], body: &impl Serialize) -> anyhow::Result<Value> {
        let request = self.client.request(Method::POST, path).json(body);
        Ok(self.client.send(request).await?.json().await?)
    }

    /// Every page of a list, as one answer.
    pub async fn get_all(&self, list: &str) -> anyhow::Result<Value> {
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
    pub async fn change(
        &self,
        method: Method,
        path: &[&str],
        query: &impl Serialize,
        done: &str,
    ) -> anyhow::Result<()> {
        self.client.send(self.client.request(method, path).query(query)).await?;
        self.print(json!({ "done": done }), "", |_: Value| output::line(printable(done)))
    }

    /// Prints the answer as it came, or has `as_text` print the part of it at a JSON pointer.
    pub fn print<T: DeserializeOwned>(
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

pub fn time(time: jiff::Timestamp) -> Cell {
    Cell::plain(format_args!("{time:.0}"))
}
