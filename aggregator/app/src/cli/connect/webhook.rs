//! Checks that a signed webhook arrives, at the running aggregator or else at a temporary listener.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, bail};
use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use nodewell_forge::setup::Admin;
use nodewell_forge::webhook::{Delivery, Verifier};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::config::Config;
use crate::api::repos::Repos;
use crate::cli::client::{Client, ClientFlags};
use crate::server::{Listener, WEBHOOK_PATH};

/// A test may come before the aggregator has read the new secret, so several are sent.
const TESTS: u32 = 4;
const POLLS_PER_TEST: u32 = 25;
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub fn running_aggregator(config: &Config) -> Option<Client> {
    Client::new(&ClientFlags::local(config.flags.state_dir.clone())).ok()
}

/// A running aggregator is first told to reload its config file.
pub async fn prove(
    config: &Config,
    admin: &dyn Admin,
    running: Option<&Client>,
) -> anyhow::Result<()> {
    if let Some(client) = running {
        client.post(&["reload"]).send().await?;
    }
    let url = config
        .webhook_url()
        .context("pass --public-url, since the forge needs an address to send it to")?;
    let Some(client) = running else {
        return in_place_of_the_aggregator(config, admin, &url).await;
    };
    let watched = async || {
        let Repos { repos } = client.get(&["repos"]).read().await?;
        anyhow::Ok(repos.into_iter().find(|repo| repo.name == *config.repo.name))
    };
    let before = watched().await?.and_then(|repo| repo.last_webhook_at);
    let has_arrived =
        async || Ok(watched().await?.is_some_and(|repo| repo.last_webhook_at != before));
    let proof = send_tests(admin, &url, has_arrived).await;
    if proof.is_err() && watched().await?.is_none() {
        bail!(
            "the running aggregator did not load the new settings; see its log, or start it \
             with this --config"
        );
    }
    proof
}

async fn in_place_of_the_aggregator(
    config: &Config,
    admin: &dyn Admin,
    url: &str,
) -> anyhow::Result<()> {
    let listener = Listener::bind(&config.flags.http).await;
    let listener = listener.context("pass the running aggregator's --state-dir")?;
    let verifier = Verifier::new(&config.location, config.webhook_secret.clone());
    let has_arrived = Arc::new(AtomicBool::new(false));
    let arrival = has_arrived.clone();
    let receive = async move |headers: HeaderMap, body: Bytes| {
        let is_signed = verifier.accepts(&Delivery::new(&headers, &body));
        arrival.fetch_or(is_signed, Ordering::SeqCst);
        if is_signed { StatusCode::NO_CONTENT } else { StatusCode::UNAUTHORIZED }
    };
    let (routes, stop) =
        (Router::new().route(WEBHOOK_PATH, post(receive)), CancellationToken::new());
    tokio::select! {
        proof = send_tests(admin, url, async || Ok(has_arrived.load(Ordering::SeqCst))) => proof,
        () = listener.accept(&routes, &stop) => bail!("cannot take connections"),
    }
}

async fn send_tests(
    admin: &dyn Admin,
    url: &str,
    has_arrived: impl AsyncFn() -> anyhow::Result<bool>,
) -> anyhow::Result<()> {
    let mut sent = Ok(());
    for _ in 0..TESTS {
        // GitLab answers with an error when the receiver does.
        sent = admin.test_webhook(url).await;
        for _ in 0..POLLS_PER_TEST {
            sleep(POLL_INTERVAL).await;
            if has_arrived().await? {
                return Ok(());
            }
        }
    }
    sent?;
    bail!(
        "no signed webhook came to {url}. That address must lead to `listen`, and the forge must be allowed \
         to call it, which on Gitea and Forgejo is ALLOWED_HOST_LIST. The webhook's page there shows each try"
    )
}
