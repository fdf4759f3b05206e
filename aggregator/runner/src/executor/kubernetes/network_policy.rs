//! The NetworkPolicy of one attempt. Each has its own, so that runs never share one.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::executor::container::SANDBOX_LABEL;
use crate::fault::Fault;
use crate::spec::SandboxId;

const PRIVATE: [&str; 5] =
    ["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"];
/// Where clouds serve a node's own credentials.
const LINK_LOCAL: [&str; 2] = ["169.254.0.0/16", "fe80::/10"];
/// Node-local DNS caches: Kubernetes' own add-on, and Kubespray's.
const NODE_LOCAL_DNS: [&str; 2] = ["169.254.20.10/32", "169.254.25.10/32"];
/// A policy sees the port behind a Service, and OpenShift's DNS pods listen on this one.
const OPENSHIFT_DNS: (&str, u16) = ("openshift-dns", 5353);

/// `[egress]` in the config file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Egress {
    allow: Vec<Range>,
    /// Further resolvers. Only their port 53 is opened, so they may be link-local.
    dns: Vec<IpAddr>,
    /// The image of the pods that check whether policies are enforced.
    pub(super) probe_image: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Range(IpNet);

impl TryFrom<String> for Range {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let range = text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        let range = range
            .map_err(|_| format!("{text:?} is not an address or a range such as 10.1.0.0/16"))?;
        if ranges(&LINK_LOCAL).any(|link_local| link_local.contains(&range)) {
            return Err(format!("{text} is link-local, which runs may never reach"));
        }
        Ok(Self(range.trunc()))
    }
}

fn ranges(texts: &[&str]) -> impl Iterator<Item = IpNet> {
    texts.iter().filter_map(|text| text.parse().ok())
}

fn block(range: IpNet, excluded: &[&str]) -> Value {
    let inside = ranges(excluded).filter(|excluded| range.contains(excluded));
    let except: Value = inside.map(|range| range.to_string()).collect();
    json!({"ipBlock": {"cidr": range.to_string(), "except": except}})
}

impl Egress {
    pub(super) fn policy(
        &self,
        id: &SandboxId,
        labels: &BTreeMap<String, String>,
        proxies: &[SocketAddr],
    ) -> Result<NetworkPolicy, Fault> {
        let not_public = [&PRIVATE[..], &LINK_LOCAL].concat();
        let internet = ranges(&["0.0.0.0/0", "::/0"]).map(|all| block(all, &not_public));
        let allowed = self.allow.iter().map(|range| block(range.0, &LINK_LOCAL));
        let dns = |port: u16| ["UDP", "TCP"].map(|it| json!({"protocol": it, "port": port}));
        let resolvers = ranges(&NODE_LOCAL_DNS).chain(self.dns.iter().map(|&it| it.into()));
        let (namespace, port) = OPENSHIFT_DNS;
        let openshift = json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
        let mut egress = vec![
            json!({"to": [{"namespaceSelector": {}}], "ports": dns(53)}),
            json!({"to": internet.chain(allowed).collect::<Value>()}),
            json!({"to": resolvers.map(|it| block(it, &[])).collect::<Value>(), "ports": dns(53)}),
            json!({"to": [{"namespaceSelector": openshift}], "ports": dns(port)}),
        ];
        let proxies =
            proxies.iter().filter(|it| !ranges(&LINK_LOCAL).any(|all| all.contains(&it.ip())));
        egress.extend(proxies.map(|it| {
            json!({"to": [block(it.ip().into(), &[])], "ports": [{"protocol": "TCP", "port": it.port()}]})
        }));
        serde_json::from_value(json!({
            "metadata": {"name": id.as_str(), "labels": labels},
            "spec": {
                "podSelector": {"matchLabels": {SANDBOX_LABEL: id.as_str()}},
                "policyTypes": ["Ingress", "Egress"],
                "egress": egress,
            },
        }))
        .map_err(Fault::cannot("describe the NetworkPolicy"))
    }
}

impl fmt::Display for Egress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no ingress; egress to DNS and the internet")?;
        self.allow.iter().try_for_each(|range| write!(f, " and {}", range.0))?;
        f.write_str(", and to no other private or link-local address")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_allowance_opens_link_local_addresses() {
        assert!(Range::try_from("169.254.7.7".to_owned()).is_err());
        let everything = Range::try_from("0.0.0.0/0".to_owned()).unwrap();
        assert_eq!(
            block(everything.0, &LINK_LOCAL)["ipBlock"]["except"],
            json!(["169.254.0.0/16"])
        );
    }

    #[test]
    fn a_resolver_and_a_proxy_are_open_on_their_own_port_alone() {
        let egress: Egress = toml::from_str("dns = ['10.96.0.10']").unwrap();
        let proxies = ["10.1.1.1:3128", "169.254.7.7:80"].map(|it| it.parse().unwrap());
        let policy = egress.policy(&SandboxId::generate(), &BTreeMap::new(), &proxies).unwrap();
        let rules = policy.spec.unwrap().egress.unwrap();
        let mut open = Vec::new();
        for rule in rules.iter().filter(|rule| rule.ports.is_some()) {
            let port = json!(rule.ports.as_ref().unwrap()[0].port);
            let blocks = rule.to.iter().flatten().filter_map(|peer| peer.ip_block.as_ref());
            open.extend(blocks.map(|block| format!("{} {port}", block.cidr)));
        }
        let resolvers = ["169.254.20.10/32 53", "169.254.25.10/32 53", "10.96.0.10/32 53"];
        assert_eq!(open, [&resolvers[..], &["10.1.1.1/32 3128"]].concat());
    }
}
