//! How a command reaches a running aggregator.

use anyhow::{Context, bail};
use reqwest::{Method, RequestBuilder, Response, Url};

use crate::output::FormatFlag;
use crate::state_dir::StateDirFlag;

#[derive(clap::Args)]
pub struct ClientFlags {
    /// The aggregator's address [default: the one in the state directory]
    #[arg(long, global = true)]
    url: Option<Url>,
    #[command(flatten)]
    state_dir: StateDirFlag,
    #[command(flatten)]
    pub output: FormatFlag,
}

pub struct Client {
    http: reqwest::Client,
    url: Url,
}

impl Client {
    pub fn new(flags: &ClientFlags) -> anyhow::Result<Self> {
        let url = match &flags.url {
            Some(url) => url.clone(),
            None => std::fs::read_to_string(flags.state_dir.path()?.join("url"))?.trim().parse()?,
        };
        Ok(Self { http: reqwest::Client::new(), url })
    }

    /// A request for `/api/v1/` and these segments, each of which stays one segment.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["api", "v1"]).extend(segments);
        }
        self.http.request(method, url)
    }

    /// Sends the request, and turns a refusal into an error with the aggregator's words.
    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let response =
            request.send().await.with_context(|| format!("cannot reach {}", self.url))?;
        if response.status().is_success() {
            return Ok(response);
        }
        bail!("{}", response.json::<serde_json::Value>().await?["error"].as_str().unwrap_or(""))
    }
}
