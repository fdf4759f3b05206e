//! What `/metrics` shows.

pub mod checks;
mod fleet;
mod runs;

use nodewell_fleet::Fleet;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::registry::Registry;

use crate::bridge::CiBridge;

pub async fn encode(fleet: Fleet, ci: &CiBridge) -> anyhow::Result<String> {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(fleet::Metrics(fleet)));
    registry.register_collector(Box::new(runs::Metrics::gather(ci).await));
    let encoding = tokio::task::spawn_blocking(move || {
        let mut text = String::new();
        prometheus_text::encode(&mut text, &registry).map(|()| text)
    });
    Ok(encoding.await??)
}
