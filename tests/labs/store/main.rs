//! Runs with a `[store]`. Each test has an S3 server of its own, and reaches it with TLS.

mod backend;
mod faults;
mod keeping;
mod operator;

/// Pods move their own bytes, however few.
mod direct {
    use crate::backend::on_cluster;

    nodewell_tests::artifact_suite!(on_cluster());
    nodewell_tests::cache_suite!(on_cluster());
    nodewell_tests::container_cache_suite!(on_cluster());
}

/// The aggregator moves them.
mod relayed {
    use crate::backend::on_host;

    nodewell_tests::artifact_suite!(on_host());
    nodewell_tests::cache_suite!(on_host());
}
