//! The small lists that belong to no node.

use std::collections::BTreeMap;

use nodewell_base::alarm::Alarm;
use serde::{Deserialize, Serialize};

use super::silence::Silence;
use super::token::Token;

/// Stored as JSON, so fields are only ever added.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub tokens: Vec<Token>,
    pub silences: Vec<Silence>,
    /// The alarms whose start was recorded as an event.
    pub alarms: Vec<Alarm>,
    /// The id of the last event that each webhook was sent.
    pub delivered: BTreeMap<WebhookId, i64>,
}

/// A hash of a webhook's format, URL and filter: the same after a restart, and safe to store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WebhookId(pub String);
