//! The runs' part of `/metrics`.

use std::fmt;
use std::sync::Arc;

use nodewell_ci::{Ci, Status};
use nodewell_runner::cache::Store;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;

pub struct Metrics(pub Arc<Ci>);

impl fmt::Debug for Metrics {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Metrics")
    }
}

impl Collector for Metrics {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        if let Ok(counts) = self.0.count_by_status() {
            let mut family = out.encode_descriptor(
                "nodewell_runs",
                "Kept runs of each status",
                None,
                MetricType::Gauge,
            )?;
            for status in Status::ALL {
                let count = counts
                    .iter()
                    .find(|(counted, _)| *counted == status)
                    .map_or(0, |(_, count)| *count);
                family.encode_family(&[("status", status.as_str())])?.encode_gauge(&count)?;
            }
        }
        if let Ok(caches) = Store::new(self.0.state_dir()).list() {
            let bytes: u64 = caches.iter().map(|cache| cache.size_bytes).sum();
            for (name, help, value) in [
                ("nodewell_caches", "Stored caches", caches.len() as u64),
                ("nodewell_cache_bytes", "What all caches take on disk", bytes),
            ] {
                out.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value)?;
            }
        }
        let Some(expiry) = self.0.credential_expiry() else { return Ok(()) };
        let (name, help) = (
            "nodewell_cluster_token_expiry_timestamp_seconds",
            "When the kubeconfig's token expires",
        );
        out.encode_descriptor(name, help, None, MetricType::Gauge)?
            .encode_gauge(&expiry.as_second())
    }
}
