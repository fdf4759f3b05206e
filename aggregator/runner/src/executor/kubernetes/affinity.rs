//! A placement as node affinity, and a GPU as a device resource. The scheduler still decides.

use std::collections::BTreeMap;

use nodewell_workflow::{Arch, GpuNeed, Needs};
use serde_json::{Value, json};

use super::settings::{ARCH_LABEL, PodSettings, QualifiedName, is_label_value};
use crate::fault::{Fault, Sign};
use crate::spec::{Obstacle, Placement};

const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
/// The key of `gpu_resources` that stands for every driver.
const ANY_DRIVER: &str = "any";
/// What each maker's device plugin calls its cards.
const USUAL_RESOURCES: [(&str, &str); 4] = [
    ("nvidia", "nvidia.com/gpu"),
    ("amdgpu", "amd.com/gpu"),
    ("i915", "gpu.intel.com/i915"),
    ("xe", "gpu.intel.com/xe"),
];

/// The node constraints of one Job.
pub struct NodeAffinity {
    pub placement: Placement,
    label: String,
    gpu_resource: Option<String>,
    gpu_count: u32,
    arch: Option<Arch>,
    /// The nodes that the pod's spec names. In a large fleet they are a sample of the placement's.
    named: Named,
}

enum Named {
    Barred(Vec<String>),
    Fit(Vec<String>),
}

impl NodeAffinity {
    pub fn new(placement: Placement, needs: &Needs, settings: &PodSettings) -> Result<Self, Fault> {
        let resource = |need| gpu_resource(need, &placement.gpu_drivers, &settings.gpu_resources);
        Ok(Self {
            gpu_resource: needs.gpu.as_ref().map(resource).transpose()?,
            gpu_count: needs.gpu_count(),
            arch: needs.arch.or(settings.default_arch()),
            label: settings.node_label.as_ref().map_or(HOSTNAME_LABEL, |it| &it.0).to_owned(),
            named: Named::Barred(placement.excluded.clone()),
            placement,
        })
    }

    /// With too many nodes to bar by name, a Job names a sample of the fit ones. Every other Job
    /// of the attempt names a sample of the barred ones, so that a node that nobody knows, or that
    /// an autoscaler has yet to make, gets its chance. `number` counts those Jobs from 0.
    pub fn narrowed(mut self, number: u32) -> Self {
        let Placement { excluded, fit, preferred, only, .. } = &self.placement;
        if excluded.len() > Placement::MAX_NAMED {
            let sample = |nodes: &[String], count| {
                let nodes = nodes.iter().filter(|node| is_label_value(node));
                fastrand::choose_multiple(nodes, count).into_iter().cloned().collect::<Vec<_>>()
            };
            let mut chosen = sample(fit, Placement::MAX_NAMED - 1);
            self.named = if chosen.is_empty() || only.is_some() || number % 2 == 1 {
                Named::Barred(sample(excluded, Placement::MAX_NAMED))
            } else {
                chosen.extend(preferred.clone().filter(|node| fit.contains(node)));
                Named::Fit(chosen)
            };
        }
        self
    }

    /// Adds to a pod's spec, whose first container is the steps'.
    pub fn apply(&self, pod: &mut Value) {
        let Placement { low_priority, preferred, only, .. } = &self.placement;
        let low_priority = low_priority.iter().filter(|node| self.admits(node));
        let low_priority = &low_priority.take(Placement::MAX_NAMED).cloned().collect::<Vec<_>>();
        let by_name = match &self.named {
            Named::Barred(nodes) => self.named("NotIn", nodes),
            Named::Fit(nodes) => self.named("In", nodes),
        };
        let preferences =
            [self.named("NotIn", low_priority), self.named("In", preferred.as_slice())];
        let preferences: Vec<_> = (preferences.into_iter().flatten())
            .map(|it| json!({"weight": 100, "preference": {"matchExpressions": [it]}}))
            .collect();
        let of_arch = self
            .arch
            .map(|it| json!({"key": ARCH_LABEL, "operator": "In", "values": [it.as_str()]}));
        let only =
            only.as_ref().map(|it| json!({"key": self.label, "operator": "In", "values": [it]}));
        let required: Vec<_> = [by_name, only, of_arch].into_iter().flatten().collect();
        if !required.is_empty() {
            pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                json!({"nodeSelectorTerms": [{"matchExpressions": required}]});
        }
        if !preferences.is_empty() {
            pod["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"] =
                preferences.into();
        }
        if let Some(resource) = &self.gpu_resource {
            pod["containers"][0]["resources"]["limits"][resource] =
                self.gpu_count.to_string().into();
        }
        // Nodes with GPUs are commonly tainted with the resource's name, and Arm ones with the
        // label.
        let taints = self.gpu_resource.as_deref().into_iter().chain(self.arch.map(|_| ARCH_LABEL));
        if let Some(tolerations) = pod.get_mut("tolerations").and_then(Value::as_array_mut) {
            tolerations.extend(
                taints.map(|key| json!({"key": key, "operator": "Exists", "effect": "NoSchedule"})),
            );
        }
    }

    /// Leaves out any name that is not a valid label value, since the API server would refuse the
    /// Job.
    fn named(&self, operator: &str, nodes: &[String]) -> Option<Value> {
        let values: Vec<_> = nodes.iter().filter(|node| is_label_value(node)).collect();
        (!values.is_empty())
            .then(|| json!({"key": self.label, "operator": operator, "values": values}))
    }

    fn admits(&self, node: &str) -> bool {
        match &self.named {
            Named::Barred(nodes) => nodes.iter().all(|it| it != node),
            Named::Fit(nodes) => nodes.iter().any(|it| it == node),
        }
    }

    /// Whether a new Job would do better. A pod's affinity cannot be changed.
    pub fn is_outdated(&self, now: &Self, node: Option<&str>) -> bool {
        let bars = |affinity: &Self, node: &str| {
            affinity.placement.excluded.binary_search_by(|it| it.as_str().cmp(node)).is_ok()
        };
        match node {
            Some(node) => bars(now, node) && self.admits(node),
            None => {
                self.gpu_resource != now.gpu_resource
                    || matches!(self.named, Named::Fit(_))
                    || self.placement.excluded.iter().any(|node| !bars(now, node))
            }
        }
    }

    /// Prefixes the scheduler's refusal with the cause, if that is known here.
    pub fn explain(&self, needs: &Needs, refusal: &str) -> Obstacle {
        let is_short = |resource: &&String| refusal.contains(&format!("Insufficient {resource}"));
        match (&self.placement.obstacle, self.gpu_resource.as_ref().filter(is_short)) {
            (Some(known), _) => {
                Obstacle { reason: format!("{}; {refusal}", known.reason), is_need: known.is_need }
            }
            (None, Some(resource)) => Obstacle {
                reason: format!(
                    "it needs {needs}, and no node has {} free {resource}: all are in use, or its \
                     device plugin is missing; {refusal}",
                    if self.gpu_count > 1 { self.gpu_count.to_string() } else { "a".to_owned() }
                ),
                is_need: true,
            },
            (None, None) if needs.arch.is_some() => Obstacle {
                reason: format!("it needs {needs}, and no such node can take it; {refusal}"),
                is_need: true,
            },
            (None, None) => refusal.to_owned().into(),
        }
    }
}

fn gpu_resource(
    need: &GpuNeed,
    fit_drivers: &[String],
    named: &BTreeMap<String, QualifiedName>,
) -> Result<String, Fault> {
    let of = |driver: &str| {
        let usual = || USUAL_RESOURCES.iter().find(|it| it.0 == driver).map(|it| it.1);
        named.get(driver).or(named.get(ANY_DRIVER)).map(|it| it.0.as_str()).or_else(usual)
    };
    let resource = match need {
        GpuNeed::Driver(driver) => of(driver).ok_or_else(|| {
            let reason = format!(
                "it needs a GPU with the driver {driver}, and `gpu_resources` under [pod] names \
                 no device plugin's resource for that driver"
            );
            Fault::infrastructure(reason).with(Sign::UnmetNeed)
        })?,
        GpuNeed::Any => (of(ANY_DRIVER))
            .or_else(|| fit_drivers.iter().find_map(|driver| of(driver)))
            .or_else(|| named.values().next().map(|it| it.0.as_str()))
            .unwrap_or(USUAL_RESOURCES[0].1),
    };
    Ok(resource.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn affinity(excluded: &[&str], settings: &str) -> NodeAffinity {
        let excluded = excluded.iter().map(|&name| name.to_owned()).collect();
        let placement = Placement { excluded, ..Placement::default() };
        NodeAffinity::new(placement, &Needs::default(), &toml::from_str(settings).unwrap()).unwrap()
    }

    #[test]
    fn bad_nodes_are_excluded_by_the_operators_label() {
        let mut pod = json!({});
        affinity(&[], "").apply(&mut pod);
        assert_eq!(pod, json!({}));
        affinity(&["a", "b-", &"c".repeat(64)], "node_label = 'acme.com/node'").apply(&mut pod);
        let expression = json!({"key": "acme.com/node", "operator": "NotIn", "values": ["a"]});
        assert_eq!(
            pod["affinity"]["nodeAffinity"],
            json!({"requiredDuringSchedulingIgnoredDuringExecution":
                {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}})
        );
        assert!(toml::from_str::<PodSettings>("node_label = 'a b'").is_err());
    }

    #[test]
    fn a_workflows_architecture_wins_over_the_default_which_yields_to_a_selector() {
        let arch = |arch, settings| {
            let (needs, settings) = (Needs { arch, ..Needs::default() }, toml::from_str(settings));
            NodeAffinity::new(Placement::default(), &needs, &settings.unwrap()).unwrap().arch
        };
        assert_eq!(arch(None, "default_arch = 'amd64'"), Some(Arch::Amd64));
        assert_eq!(arch(Some(Arch::Arm64), "default_arch = 'amd64'"), Some(Arch::Arm64));
        let selecting = "default_arch = 'amd64'\nnode_selector = {'kubernetes.io/arch' = 'arm64'}";
        assert_eq!(arch(None, selecting), None);
    }

    #[test]
    fn a_job_is_made_again_only_if_that_changes_where_it_runs() {
        let (none, a, both) = (affinity(&[], ""), affinity(&["a"], ""), affinity(&["a", "b"], ""));
        assert!(a.is_outdated(&none, None));
        assert!(!a.is_outdated(&both, None));
        assert!(a.is_outdated(&both, Some("b")));
        assert!(!a.is_outdated(&both, Some("c")));
        assert!(!a.is_outdated(&a, Some("a")), "a label that differs must not cause a loop");
    }

    #[test]
    fn a_spec_does_not_grow_with_the_fleet_and_no_run_stays_on_a_barred_node() {
        let of_fleet = |size: usize, number| {
            let names = |kind: &str| (0..size).map(|it| format!("{kind}-{it:05}")).collect();
            let (excluded, low_priority, fit) = (names("bad"), names("fit"), names("fit"));
            let placement = Placement { excluded, low_priority, fit, ..Placement::default() };
            let whole = NodeAffinity::new(placement, &Needs::default(), &PodSettings::default());
            whole.unwrap().narrowed(number)
        };
        let spec = |affinity: &NodeAffinity| {
            let mut pod = json!({});
            affinity.apply(&mut pod);
            pod.to_string()
        };
        for number in [0, 1] {
            let (large, now) = (of_fleet(5000, number), of_fleet(5000, 0));
            let told = spec(&large);
            assert_eq!(told.len(), spec(&of_fleet(500, number)).len());
            for node in &now.placement.excluded {
                let is_kept_off = told.contains(node) || told.contains(r#""In""#);
                assert_eq!(large.is_outdated(&now, Some(node)), !is_kept_off, "{node}");
            }
            assert_eq!(large.is_outdated(&now, None), number == 0, "only a sample is drawn again");
        }
    }

    #[test]
    fn a_gpu_is_asked_for_by_the_operators_name_else_the_makers() {
        let resource = |need, fit: &[&str], named: &str| {
            let fit: Vec<_> = fit.iter().map(|&driver| driver.to_owned()).collect();
            gpu_resource(&need, &fit, &toml::from_str(named).unwrap()).ok()
        };
        let driver = |name: &str| GpuNeed::Driver(name.into());
        assert_eq!(resource(driver("amdgpu"), &[], "").unwrap(), "amd.com/gpu");
        assert_eq!(resource(driver("amdgpu"), &[], "amdgpu = 'a.io/b'").unwrap(), "a.io/b");
        assert_eq!(resource(driver("v3d"), &[], "any = 'a.io/c'").unwrap(), "a.io/c");
        assert_eq!(resource(driver("v3d"), &[], ""), None);
        assert_eq!(resource(GpuNeed::Any, &["v3d", "xe"], "").unwrap(), "gpu.intel.com/xe");
        assert_eq!(resource(GpuNeed::Any, &[], "amdgpu = 'a.io/b'").unwrap(), "a.io/b");
    }
}
