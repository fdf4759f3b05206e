//! Observes the base, the pulls and the runs for one branch's queue.

use std::collections::HashMap;

use nodewell_git::Sha;
use nodewell_runner::workflows;
use nodewell_workflow::{Event, WorkflowFile};

use super::reviews::ReviewCache;
use crate::decide::gate;
use crate::decide::merge_queue::branch_state::{BranchState, Candidate, Failure, Required};
use crate::decide::merge_queue::machine::{Ejection, Eligibility, Outcome, World};
use crate::decide::merge_queue::outcome;
use crate::error::Result;
use crate::model::ids::RefName;
use crate::model::pull::OpenPull;
use crate::model::revision::RefKey;
use crate::model::run::Run;
use crate::source::merged::Merged;
use crate::tasks::watcher::poll::Poll;

pub async fn world(
    poll: &Poll<'_>,
    queue: &BranchState,
    (base_ref, base): (&RefName, &Sha),
    open: &[OpenPull],
    reviews: &mut ReviewCache,
) -> Result<World> {
    let files = workflows::read_commit(poll.mirror, base).await?;
    let gates: Vec<_> = files.iter().filter(|it| gate::is_required(it, base_ref)).collect();
    let all: Vec<_> = gates.iter().map(|file| required(poll, file)).collect();
    let preflights: Vec<_> = gates
        .iter()
        .filter(|file| file.workflow.is_preflight && file.first_error().is_none())
        .map(|file| required(poll, file))
        .collect();
    let mut world = World {
        base: base.clone(),
        barred: bar(poll, &all),
        eligibility: HashMap::new(),
        outcome: None,
        base_has_batch: false,
        base_has_gate: !all.is_empty(),
    };
    if let Some(batch) = &queue.batch {
        world.base_has_batch =
            poll.mirror.has(&batch.sha).await && poll.mirror.is_reachable(&batch.sha, base).await?;
        let key = RefKey::of_merges(batch.full_ref.clone());
        let runs = poll.db.read(|store| store.newest_runs(&poll.repo.name, &key))?;
        let outcome = outcome_of(poll, &batch.required, &runs, Event::Batch, &batch.sha).await?;
        let lost = || Outcome::Inconclusive("a run of the batch is not on record".to_owned());
        world.outcome = Some(outcome.unwrap_or_else(lost));
        if world.outcome == Some(Outcome::Passed) {
            batch.members.iter().for_each(|member| reviews.forget(&member.entry));
        }
    }
    let mut untestable = 0;
    for candidate in &queue.candidates {
        let eligibility = match open.iter().find(|pull| pull.id == candidate.pull) {
            _ if !has_queue(poll) => Eligibility::Held("the queue is off".to_owned()),
            None => Eligibility::Out(Ejection::Closed),
            Some(pull) if pull.head != candidate.head => {
                Eligibility::Out(Ejection::Moved(pull.head.clone()))
            }
            Some(pull) if pull.base_ref != *base_ref => {
                Eligibility::Out(Ejection::Retargeted(pull.base_ref.clone()))
            }
            Some(pull) => match missing_consent(poll, queue, candidate, pull, reviews).await? {
                Some(why) => Eligibility::Held(why),
                None if all.is_empty() && !adds_a_workflow(poll, pull, base).await? => {
                    untestable += 1;
                    Eligibility::Held("it adds no workflow, and its base requires none".to_owned())
                }
                None => test_eligibility(poll, pull, base, &preflights).await?,
            },
        };
        world.eligibility.insert(candidate.entry.clone(), eligibility);
    }
    if untestable == queue.candidates.len() && all.is_empty() && world.barred.is_none() {
        world.barred = Some(untested(base_ref));
    }
    Ok(world)
}

/// A repository's first workflow comes in a pull too, and is then that pull's own gate.
async fn adds_a_workflow(poll: &Poll<'_>, pull: &OpenPull, base: &Sha) -> Result<bool> {
    poll.mirror.fetch_commit(&pull.full_ref, &pull.head).await?;
    Ok(!Merged::new(poll.mirror, &poll.repo.name, pull, base).await?.gate.required.is_empty())
}

fn untested(base_ref: &RefName) -> String {
    let branch = base_ref.branch();
    format!(
        "{branch} requires no workflow, and nothing lands untested; \
         queue a pull that adds one with `on: pull`"
    )
}

fn has_queue(poll: &Poll<'_>) -> bool {
    poll.settings.pulls && poll.repo.pulls.has_queue
}

pub fn required(poll: &Poll<'_>, file: &WorkflowFile) -> Required {
    let other_runner = poll.repo.pulls.other_runner(&file.workflow, &poll.settings.runs.name);
    Required { workflow: file.name().to_owned(), other_runner }
}

fn bar(poll: &Poll<'_>, required: &[Required]) -> Option<String> {
    if !has_queue(poll) {
        return Some("it is switched off; see --pulls, and `queue` in [[repo]]".to_owned());
    }
    let unheard = required.iter().filter(|_| poll.repo.forge.is_none());
    let (workflow, runner) =
        unheard.filter_map(|it| Some((&it.workflow, it.other_runner.as_ref()?))).next()?;
    Some(format!("{workflow} runs on {runner}, whose results can arrive only through a forge"))
}

async fn missing_consent(
    poll: &Poll<'_>,
    queue: &BranchState,
    candidate: &Candidate,
    pull: &OpenPull,
    reviews: &mut ReviewCache,
) -> Result<Option<String>> {
    let (Some(forge), Some(on_forge)) = (&poll.repo.forge, &pull.on_forge) else {
        return Ok(None);
    };
    if on_forge.is_draft {
        return Ok(Some("it is a draft".to_owned()));
    }
    if poll.db.read(|store| store.lacks_approval(poll.repo, pull))? {
        return Ok(Some(format!("it waits for `/nodewell approve {}`", pull.head)));
    }
    // Its batch would wait for isolation, and hold up every pull behind it.
    if let Some(why) = poll.settings.no_isolation().filter(|_| pull.is_from_stranger()) {
        return Ok(Some(why));
    }
    let is_in_batch = queue.batch.as_ref().is_some_and(|batch| batch.has(&candidate.entry));
    reviews
        .missing(&**forge, (&candidate.entry, on_forge), poll.repo.pulls.style(), is_in_batch)
        .await
}

async fn test_eligibility(
    poll: &Poll<'_>,
    pull: &OpenPull,
    base: &Sha,
    preflights: &[Required],
) -> Result<Eligibility> {
    let known = poll.db.read(|store| store.pull(&poll.repo.name, &pull.id))?;
    let known = known.filter(|it| it.head == pull.head && it.base_ref == pull.base_ref);
    let Some(tested) = known.and_then(|known| known.tested) else {
        return Ok(Eligibility::Untested);
    };
    Ok(match tested.conflict {
        Some(why) if tested.base == *base => Eligibility::Out(Ejection::Conflict(why)),
        Some(_) => Eligibility::Untested,
        None => {
            let key = RefKey::of_merges(pull.full_ref.clone());
            let mut runs = poll.db.read(|store| store.newest_runs(&poll.repo.name, &key))?;
            runs.retain(|run| run.revision.sha == tested.sha);
            let outcome = outcome_of(poll, preflights, &runs, Event::Pull, &pull.head).await?;
            let could_not_start = |failure: &Failure| {
                failure.attempt.is_none() && runs.iter().any(|run| run.workflow == failure.workflow)
            };
            let is_spent = |run: &Run| {
                !run.is_pending() && !run.has_passed() && run.marks.irreversible_step.is_some()
            };
            let is_final = runs.iter().any(is_spent);
            match outcome {
                Some(Outcome::Failed(failure)) if is_final => {
                    Eligibility::Out(Ejection::Preflight(failure))
                }
                Some(Outcome::Inconclusive(why)) if is_final => Eligibility::Held(format!(
                    "an irreversible step has begun, so it waits for a person's retry: {why}"
                )),
                // No retry can confirm this failure, so it counts only on the current base.
                Some(Outcome::Failed(failure))
                    if tested.base != *base && could_not_start(&failure) =>
                {
                    Eligibility::Untested
                }
                Some(outcome) => Eligibility::Preflights(outcome),
                None => Eligibility::Untested,
            }
        }
    })
}

/// `None` if one of our own runs is missing. Other aggregators' statuses are on `commit`.
async fn outcome_of(
    poll: &Poll<'_>,
    required: &[Required],
    runs: &[Run],
    event: Event,
    commit: &Sha,
) -> Result<Option<Outcome>> {
    let statuses = match &poll.repo.forge {
        Some(forge) if required.iter().any(|it| it.other_runner.is_some()) => {
            forge.statuses(commit.as_str()).await?
        }
        _ => Vec::new(),
    };
    let of_one = |Required { workflow, other_runner }: &Required| {
        let Some(runner) = other_runner else { return outcome::of_runs(workflow, runs) };
        let context = nodewell_forge::context(event.as_str(), workflow);
        let status = statuses.iter().find(|status| status.context == context);
        Some(outcome::of_status(workflow, runner, status))
    };
    Ok(required.iter().map(of_one).collect::<Option<_>>().map(outcome::together))
}
