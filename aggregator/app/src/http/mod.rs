//! The HTTP listener, and who may use it.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::Context;
use axum::Router;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
#[group(id = "http")]
pub struct Flags {
    /// The address of the dashboard and the HTTP API
    #[arg(long, default_value = "127.0.0.1:7700", value_name = "ADDRESS")]
    listen: SocketAddr,
}

pub struct Server {
    listener: TcpListener,
    url: String,
}

impl Server {
    pub async fn bind(state_dir: &Path, flags: &Flags) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(flags.listen)
            .await
            .with_context(|| format!("cannot listen on {}; pass another --listen", flags.listen))?;
        let url = format!("http://{}", listener.local_addr()?);
        std::fs::write(state_dir.join("url"), &url)?;
        Ok(Self { listener, url })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Returns soon after `stop`, even while a client follows a log.
    pub async fn serve(self, routes: Router, stop: CancellationToken) -> anyhow::Result<()> {
        let serving = axum::serve(self.listener, routes).into_future();
        Ok(stop.run_until_cancelled(serving).await.unwrap_or(Ok(()))?)
    }
}
