//! Decides which nodes an attempt must avoid, and explains it when no node is left.

use nodewell_runner::spec::{Obstacle, Placement};
use nodewell_workflow::Needs;

use super::hardware::{self, meets};
use super::survey::{Candidate, Restriction, Survey};
use super::world::World;

/// With more nodes than this that have no GPU, the device resource alone keeps a pod off them.
const MAX_NAMED_WITHOUT_GPU: usize = Placement::MAX_NAMED;
const MAX_NAMED_IN_A_SENTENCE: usize = 3;

/// What one attempt asks for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub needs: Needs,
    /// The nodes that were blamed for an earlier attempt. They are barred if another is known to
    /// fit.
    pub soft_excluded: Vec<String>,
    /// The nodes on which an earlier attempt failed or did not start. They are used last.
    pub low_priority: Vec<String>,
    /// The quarantined node that this attempt is to try out.
    pub probation: Option<String>,
}

pub(crate) struct Decision {
    pub placement: Placement,
    /// The number of nodes that are known to fit, other than the soft-excluded ones.
    pub choices: usize,
    /// What was not done, since the policy only observes.
    pub withheld: Option<String>,
}

pub(crate) fn place(world: &World<'_>, request: &Request) -> Decision {
    let (survey, needs) = (Survey::new(world), &request.needs);
    let is_in = |names: &[String], node: &Candidate| names.iter().any(|name| name == node.name);
    let has_no_gpu = |node: &&Candidate| node.fitness.is_some_and(|it| it.gpus.is_empty());
    let leaves_it_to_the_resource = needs.gpu.is_some()
        && survey.nodes.iter().filter(has_no_gpu).count() > MAX_NAMED_WITHOUT_GPU;

    let mut placement = Placement { preferred: request.probation.clone(), ..Placement::default() };
    let (mut fit, mut unwell, mut spared) = (Vec::new(), Vec::new(), Vec::new());
    for node in &survey.nodes {
        if !meets(node, needs) {
            if !(leaves_it_to_the_resource && has_no_gpu(&node)) {
                placement.excluded.push(node.name.to_owned());
            }
            continue;
        }
        let is_on_probation = request.probation.as_deref() == Some(node.name);
        let counts = |restriction: &&Restriction| {
            !(is_on_probation
                && matches!(restriction, Restriction::Quarantined(_))
                && !restriction.is_the_operators())
                && (needs.gpu.is_some() || !restriction.is_for_gpu_runs())
        };
        match survey.bars(node).find(counts) {
            Some(bar) if !world.policy.observe_only || bar.is_the_operators() => {
                placement.excluded.push(node.name.to_owned());
                unwell.extend(node.is_present.then_some((node.name, bar)));
                continue;
            }
            Some(bar) => spared.push((node.name, bar)),
            None => {}
        }
        let is_restricted =
            !world.policy.observe_only && node.restrictions.iter().any(|it| counts(&it));
        if is_restricted
            || is_in(&request.low_priority, node)
            || is_in(&request.soft_excluded, node)
        {
            placement.low_priority.push(node.name.to_owned());
        }
        fit.extend(node.is_present.then_some(node));
    }

    let choices = fit.iter().filter(|node| !is_in(&request.soft_excluded, node)).count();
    if choices > 0 && !request.soft_excluded.is_empty() {
        placement.excluded.extend(request.soft_excluded.iter().cloned());
        placement.excluded.sort();
        placement.excluded.dedup();
    }
    if placement.excluded.len() > Placement::MAX_NAMED {
        let allowed =
            fit.iter().filter(|node| choices == 0 || !is_in(&request.soft_excluded, node));
        placement.fit = allowed.map(|node| node.name.to_owned()).collect();
    }
    if placement.low_priority.len() > Placement::MAX_NAMED {
        let has_failed_there =
            |it| request.low_priority.contains(it) || request.soft_excluded.contains(it);
        let (first, rest): (Vec<_>, Vec<_>) =
            placement.low_priority.iter().partition(|it| has_failed_there(*it));
        placement.low_priority = first.into_iter().chain(rest).cloned().collect();
    }
    if needs.gpu.is_some() {
        placement.gpu_drivers = hardware::commonest_drivers(&fit, needs);
    }
    if let Some(needs) = hardware::of_chosen_driver(needs, &placement.gpu_drivers) {
        return place(world, &Request { needs, ..request.clone() });
    }
    if fit.is_empty() {
        placement.obstacle = obstacle(&survey, needs, &unwell);
    }
    let withheld = (!spared.is_empty())
        .then(|| format!("placement only observes; it would have barred {}", listed(&spared)));
    Decision { placement, choices, withheld }
}

/// `unwell` lists the nodes that have the hardware, but are barred.
fn obstacle(
    survey: &Survey<'_>,
    needs: &Needs,
    unwell: &[(&str, &Restriction<'_>)],
) -> Option<Obstacle> {
    let reason = match (needs.is_empty(), unwell.is_empty()) {
        (true, true) => return None,
        (true, false) => format!("no node is fit for it: {}", listed(unwell)),
        (false, false) => format!("it needs {needs}, and no such node is fit: {}", listed(unwell)),
        (false, true) => {
            let broken = survey.present().filter(|_| needs.gpu.is_some()).filter_map(|node| {
                Some((node.name, node.restrictions.iter().find(|it| it.bars_gpu_runs())?))
            });
            match &broken.collect::<Vec<_>>()[..] {
                [] => format!(
                    "it needs {needs}, and no known node has that in working order{}",
                    unknown_memory(survey, needs)
                ),
                broken => format!("it needs {needs}, and no such node is fit: {}", listed(broken)),
            }
        }
    };
    Some(Obstacle { reason, is_need: !needs.is_empty() })
}

fn unknown_memory(survey: &Survey<'_>, needs: &Needs) -> String {
    let node = survey.present().find(|node| hardware::has_unknown_memory(node, needs));
    node.map_or_else(String::new, |node| {
        format!("; the memory of {}'s GPU is not known (for NVIDIA, run nvml-dump)", node.name)
    })
}

fn listed(nodes: &[(&str, &Restriction<'_>)]) -> String {
    let named = nodes.iter().take(MAX_NAMED_IN_A_SENTENCE);
    let named: Vec<_> =
        named.map(|(node, restriction)| format!("{node}, since {restriction}")).collect();
    match nodes.len() - named.len() {
        0 => named.join("; "),
        more => format!("{}; and {more} more", named.join("; ")),
    }
}
