//! The fleet's side of the aggregator: its settings, routes, commands and part of the first page.

use std::path::Path;
use std::process::ExitCode;

use axum::Router;
use maud::{Markup, html};
use prometheus_client::registry::Registry;
use serde::Deserialize;

use crate::config::Tables;

#[derive(clap::Args)]
#[group(id = "fleet")]
pub struct Flags {}

/// `[fleet]` in the config file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FleetTable {}

/// `[alerts]` in the config file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertsTable {}

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}

pub struct Service {}

impl Service {
    pub async fn start(
        _state_dir: &Path,
        _flags: &Flags,
        _tables: &Tables,
    ) -> anyhow::Result<Self> {
        Ok(Self {})
    }

    pub fn routes(&self) -> Router {
        Router::new()
    }

    pub fn register_metrics(&self, _registry: &mut Registry) {}

    /// The nodes' section of the first page.
    pub fn overview(&self) -> Markup {
        html! {}
    }

    /// Takes new settings, or fails and changes nothing.
    pub fn reload(&self, _flags: &Flags, _tables: &Tables) -> anyhow::Result<()> {
        Ok(())
    }

    /// Raises an alert about the aggregator itself, or resolves it with `None`. Repeats are dropped.
    pub fn set_alarm(&self, _name: &str, _summary: Option<&str>) {}

    pub async fn shut_down(&self) {}
}
