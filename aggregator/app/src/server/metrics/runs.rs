//! The runs' part of `/metrics`.

use std::fmt;

use jiff::Timestamp;
use nodewell_runner::cache::Store;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;
use strum::VariantArray;

use crate::api::status::Status;
use crate::bridge::{CiBridge, StatusCounts};

pub struct Metrics {
    /// A database that cannot be read must not hide the other metrics, among them its alarm.
    counts: Option<StatusCounts>,
    caches: Store,
    credential_expiry: Option<Timestamp>,
}

impl Metrics {
    pub async fn gather(ci: &CiBridge) -> Self {
        Self {
            counts: ci.status_counts().await.ok(),
            caches: Store::new(ci.state_dir()),
            credential_expiry: ci.credential_expiry().await,
        }
    }
}

impl fmt::Debug for Metrics {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Metrics")
    }
}

impl Collector for Metrics {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        if let Some(counts) = &self.counts {
            let mut family = out.encode_descriptor(
                "nodewell_runs",
                "Kept runs of each status",
                None,
                MetricType::Gauge,
            )?;
            for status in Status::VARIANTS {
                let labels = [("status", status.as_ref())];
                family.encode_family(&labels)?.encode_gauge(&counts.of(*status))?;
            }
        }
        if let Ok(caches) = self.caches.list() {
            let bytes: u64 = caches.iter().map(|cache| cache.size_bytes).sum();
            for (name, help, value) in [
                ("nodewell_caches", "Stored caches", caches.len() as u64),
                (
                    "nodewell_cache_bytes",
                    "What all caches take, on the disk or in the store",
                    bytes,
                ),
            ] {
                out.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value)?;
            }
        }
        let Some(expiry) = self.credential_expiry else { return Ok(()) };
        let (name, help) = (
            "nodewell_cluster_token_expiry_timestamp_seconds",
            "When the kubeconfig's token expires",
        );
        out.encode_descriptor(name, help, None, MetricType::Gauge)?
            .encode_gauge(&expiry.as_second())
    }
}
