//! The requests and limits of a pod's containers, within the namespace's LimitRanges.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use k8s_openapi::api::core::v1::{LimitRange, LimitRangeItem};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::{Api, ListParams};
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::error::{ApiError, Cause};
use super::quantity;
use crate::fault::Fault;
use crate::spec::Size;

const CPU: &str = "cpu";
const MEMORY: &str = "memory";
const STORAGE: &str = "ephemeral-storage";

pub struct PodResources {
    pub steps: Resources,
    /// The resources of each service.
    pub service: Resources,
}

/// By the resource's name.
pub struct Resources(BTreeMap<&'static str, Amount>);

/// In millicores or bytes.
#[derive(Clone, Copy)]
enum Amount {
    /// The workflow or the size names this amount, so it is kept even if the cluster refuses it.
    Named(u64),
    Usual {
        request: u64,
        limit: Option<u64>,
    },
}

type Bound = fn(&LimitRangeItem) -> &Option<BTreeMap<String, Quantity>>;

impl PodResources {
    pub fn new(steps: Size, service: Size, services: usize, ranges: &[LimitRange]) -> Self {
        let mut steps = Resources::new(steps, 250, ByteSize::mib(512));
        let mut service = Resources::new(service, 50, ByteSize::mib(128));
        for ((&name, of_steps), of_service) in steps.0.iter_mut().zip(service.0.values_mut()) {
            fit(name, [(of_steps, 1), (of_service, services as u64)], ranges);
        }
        Self { steps, service }
    }
}

/// Each amount comes with the number of containers that have it.
fn fit<const N: usize>(name: &str, amounts: [(&mut Amount, u64); N], ranges: &[LimitRange]) {
    let bounds = |kind: &'static str, bound: Bound| {
        let items = ranges.iter().flat_map(|range| &range.spec).flat_map(|spec| &spec.limits);
        let of_kind = items.filter(move |item| item.type_ == kind);
        of_kind.filter_map(move |item| quantity::parse(&bound(item).as_ref()?.get(name)?.0))
    };
    let in_units = |number: f64| (number * if name == CPU { 1000.0 } else { 1.0 }).round() as u64;
    let lowest = |kind, bound| bounds(kind, bound).map(in_units).min();
    let ratios = ["Container", "Pod"].map(|kind| bounds(kind, |it| &it.max_limit_request_ratio));
    let ratio = ratios.into_iter().flatten().reduce(f64::min);
    let least = bounds("Container", |it| &it.min).map(in_units).max().unwrap_or(0);

    let (mut left, mut sharers) = (lowest("Pod", |it| &it.max), 0);
    for (amount, count) in &amounts {
        match amount {
            Amount::Named(it) => {
                left = left.map(|left| left.saturating_sub(it.saturating_mul(*count)))
            }
            Amount::Usual { .. } => sharers += count,
        }
    }
    let share = left.and_then(|left| left.checked_div(sharers)).filter(|share| *share > 0);
    for (amount, _) in amounts {
        let Amount::Usual { request, limit } = amount else { continue };
        let own = limit.or_else(|| lowest("Container", |it| &it.default));
        let caps = [own, lowest("Container", |it| &it.max), share];
        *limit = caps.into_iter().flatten().min().map(|cap| cap.max(least));
        let for_ratio =
            limit.zip(ratio).map_or(0, |(limit, ratio)| (limit as f64 / ratio).ceil() as u64);
        *request = (*request).max(least).max(for_ratio).min(limit.unwrap_or(u64::MAX));
    }
}

impl Resources {
    fn new(size: Size, small_millicores: u64, small_bytes: ByteSize) -> Self {
        let amount = |named: Option<u64>, request, limit| {
            named.map_or(Amount::Usual { request, limit }, Amount::Named)
        };
        let bytes = |named: Option<ByteSize>, limit: ByteSize| {
            amount(named.map(|it| it.0), small_bytes.0, Some(limit.0))
        };
        Self(BTreeMap::from([
            (CPU, amount(size.cpu.map(|cpu| cpu.0.into()), small_millicores, None)),
            (MEMORY, bytes(size.memory, size.memory_limit())),
            (STORAGE, bytes(size.storage, size.storage_limit())),
        ]))
    }

    /// The resources of a probe pod, which only opens connections.
    pub fn of_probe(ranges: &[LimitRange]) -> Self {
        let memory = ByteSize::mib(32).0;
        let amounts = [(CPU, 10, 100), (MEMORY, memory, memory), (STORAGE, memory, memory)];
        Self(BTreeMap::from(amounts.map(|(name, request, limit)| {
            let mut amount = Amount::Usual { request, limit: Some(limit) };
            fit(name, [(&mut amount, 1)], ranges);
            (name, amount)
        })))
    }

    pub fn memory_limit(&self) -> Option<ByteSize> {
        self.0[MEMORY].request_and_limit().1.map(ByteSize)
    }

    /// A container's `resources`.
    pub fn manifest(&self) -> Value {
        let mut resources = json!({});
        for (&name, amount) in &self.0 {
            let show = |it: u64| if name == CPU { format!("{it}m") } else { bytes(ByteSize(it)) };
            let (request, limit) = amount.request_and_limit();
            resources["requests"][name] = show(request).into();
            if let Some(limit) = limit {
                resources["limits"][name] = show(limit).into();
            }
        }
        resources
    }
}

impl Amount {
    fn request_and_limit(self) -> (u64, Option<u64>) {
        match self {
            Self::Named(amount) => (amount, Some(amount)),
            Self::Usual { request, limit } => (request, limit),
        }
    }
}

impl Cluster {
    /// `None` if the credential may not read them, as one from an earlier release may not.
    pub(super) async fn limit_ranges(&self) -> Result<Option<Vec<LimitRange>>, Fault> {
        let list = async |api: Api<LimitRange>| api.list(&ListParams::default()).await;
        match self.call("list LimitRanges", list).await {
            Ok(ranges) => Ok(Some(ranges.items)),
            Err(ApiError { cause: Cause::Status { code: 403, .. }, .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

/// Does not round, since a LimitRange's maximum may be no multiple of 1024.
pub fn bytes(ByteSize(bytes): ByteSize) -> String {
    if bytes.is_multiple_of(1024) { format!("{}Ki", bytes / 1024) } else { bytes.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The request and the limit of the steps, then of each of two services.
    fn fitted(name: &str, steps: &str, limits: Value) -> [(u64, Option<u64>); 2] {
        let range = serde_json::from_value(json!({"spec": {"limits": limits}})).unwrap();
        let pod = PodResources::new(toml::from_str(steps).unwrap(), Size::default(), 2, &[range]);
        [pod.steps, pod.service].map(|it| it.0[name].request_and_limit())
    }

    #[test]
    fn what_nobody_named_fits_the_range_and_what_was_named_stands() {
        const MIB: u64 = 1 << 20;
        let narrow =
            json!([{"type": "Container", "min": {"memory": "200Mi"}, "max": {"memory": "400Mi"}}]);
        let (top, service) = (Some(400 * MIB), (200 * MIB, Some(400 * MIB)));
        assert_eq!(fitted(MEMORY, "", narrow.clone()), [(400 * MIB, top), service]);
        let named = (1024 * MIB, Some(1024 * MIB));
        assert_eq!(fitted(MEMORY, "memory = '1GiB'", narrow), [named, service]);

        let of_pod = json!([{"type": "Pod", "max": {"memory": "3Gi"}, "maxLimitRequestRatio": {"memory": "2"}}]);
        assert_eq!(fitted(MEMORY, "memory = '1GiB'", of_pod), [named, (512 * MIB, named.1)]);
    }

    #[test]
    fn a_default_cpu_limit_is_never_under_the_request() {
        let small = json!([{"type": "Container", "default": {"cpu": "100m"}}]);
        assert_eq!(fitted(CPU, "", small), [(100, Some(100)), (50, Some(100))]);
        assert_eq!(fitted(CPU, "", json!([])), [(250, None), (50, None)]);
    }
}
