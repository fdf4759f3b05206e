//! How every command calls the API, and prints its answer.

mod connect;
pub mod saved;

use std::io;
use std::time::Duration;

use anyhow::{anyhow, bail};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::connect::{ClientFlags, WithClient};
use crate::cli::output::{self, Format, with_progress};
use crate::text::printable;

const PAGE_SIZE: usize = 1_000;

pub struct Client {
    http: reqwest::Client,
    url: Url,
    pub format: Format,
}

/// A request that is not sent yet.
pub struct Call<'a> {
    client: &'a Client,
    request: RequestBuilder,
}

/// The JSON stays as it came, since a newer aggregator may send more fields.
pub struct Answer {
    json: Value,
    format: Format,
}

impl Client {
    pub fn new(flags: &ClientFlags) -> anyhow::Result<Self> {
        Self::with_token(flags, None)
    }

    pub fn with_token(flags: &ClientFlags, token: Option<&str>) -> anyhow::Result<Self> {
        let (http, url) = connect::connect(flags, token)?;
        Ok(Self { http, url, format: flags.output.format })
    }

    pub fn get(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::GET, path)
    }

    pub fn post(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::POST, path)
    }

    pub fn delete(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::DELETE, path)
    }

    /// Ends the login of a person's token.
    pub fn log_out(&self) -> anyhow::Result<Call<'_>> {
        Ok(Call { client: self, request: self.http.delete(self.url.join("/session")?) })
    }

    /// The path is under `/api/v1/`, and each of its segments stays one segment.
    fn call(&self, method: Method, segments: &[&str]) -> Call<'_> {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            // URL parsing resolves `.` and `..`, which would send the request to another route.
            let kept = segments
                .iter()
                .map(|&segment| if matches!(segment, "." | "..") { "…" } else { segment });
            path.pop_if_empty().extend(["api", "v1"]).extend(kept);
        }
        Call { client: self, request: self.http.request(method, url) }
    }

    /// Gives every page of a list, as one answer.
    pub async fn list_all(&self, list: &str, query: &impl Serialize) -> anyhow::Result<Answer> {
        let (mut all, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let paging = (("limit", PAGE_SIZE), ("cursor", cursor));
            let mut page = self.get(&[list]).query(query).query(&paging).answer().await?;
            cursor = page.json["next_cursor"].as_str().map(str::to_owned);
            all.extend(page.take::<Vec<Value>>(list)?);
            if cursor.is_none() {
                return Ok(Answer { json: json!({ list: all, "next_cursor": null }), ..page });
            }
        }
    }
}

impl Call<'_> {
    pub fn query(self, query: &impl Serialize) -> Self {
        Self { request: self.request.query(query), ..self }
    }

    pub fn body(self, body: &impl Serialize) -> Self {
        Self { request: self.request.json(body), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { request: self.request.timeout(timeout), ..self }
    }

    /// An error status becomes an error with the aggregator's message.
    pub async fn send(self) -> anyhow::Result<Response> {
        let origin = self.client.url.origin().ascii_serialization();
        let sending = with_progress("waiting for the aggregator", self.request.send());
        let response = sending.await.map_err(|error| {
            let error = anyhow::Error::new(error.without_url());
            anyhow!("cannot reach {origin}: {}", error.root_cause())
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = response.json::<Value>().await.unwrap_or_default();
        match body["error"].as_str().map(printable) {
            Some(words) if status == StatusCode::UNAUTHORIZED => {
                bail!("{words}; pass --state-dir or --token-file, or run `nodewell login --as-me`")
            }
            Some(words) => bail!("{words}"),
            None => bail!("{origin} answered {status}; is it an aggregator's --listen address?"),
        }
    }

    pub async fn read<T: DeserializeOwned>(self) -> anyhow::Result<T> {
        Ok(self.send().await?.json().await?)
    }

    pub async fn answer(self) -> anyhow::Result<Answer> {
        let format = self.client.format;
        Ok(Answer { json: self.read().await?, format })
    }

    /// Sends a change that has no answer, and says what was done.
    pub async fn confirm(self, done: &str) -> anyhow::Result<()> {
        let answer = Answer { json: json!({ "done": done }), format: self.client.format };
        self.send().await?;
        answer.print(|_: Value| output::line(printable(done)))
    }
}

impl Answer {
    /// Prints the JSON, or has `as_text` print it.
    pub fn print<T: DeserializeOwned>(
        self,
        as_text: impl FnOnce(T) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        match self.format {
            Format::Json => output::json(&self.json),
            Format::Text => Ok(as_text(serde_json::from_value(self.json)?)?),
        }
    }

    /// Prints the whole JSON, or has `as_text` print one list in it.
    pub fn print_list<T: DeserializeOwned>(
        mut self,
        list: &str,
        as_text: impl FnOnce(&[T]) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        match self.format {
            Format::Json => output::json(&self.json),
            Format::Text => Ok(as_text(&self.take::<Vec<T>>(list)?)?),
        }
    }

    /// Decodes the answer without consuming it.
    pub fn peek<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        Ok(T::deserialize(&self.json)?)
    }

    pub fn take<T: DeserializeOwned>(&mut self, field: &str) -> anyhow::Result<T> {
        Ok(serde_json::from_value(self.json.get_mut(field).map(Value::take).unwrap_or_default())?)
    }
}
