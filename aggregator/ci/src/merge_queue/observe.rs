//! Finds out how things stand for one lane.

use std::collections::HashMap;
use std::time::Instant;

use nodewell_forge::Reviews;
use nodewell_git::Sha;
use nodewell_runner::workflows;
use nodewell_workflow::{Event, Workflow};

use super::batch_ref::branch;
use super::lane::{Candidate, Failure, Lane, Required};
use super::machine::{Ejection, Outcome, Standing, World};
use super::{batch_ref, outcome};
use crate::RequestError;
use crate::pulls::{OpenPull, gate};
use crate::run::Run;
use crate::watch::Poll;

/// Asking for reviews costs several requests, so an answer lasts for so many polls.
const POLLS_WHILE_MET: u32 = 8;
const POLLS_WHILE_UNMET: u32 = 2;

/// By entry: the forge's last answer, and when to ask again.
pub type ReviewCache = HashMap<String, (Reviews, Instant)>;

impl Poll<'_> {
    pub(super) async fn observe(
        &self,
        lane: &Lane,
        (base_ref, base): (&str, &Sha),
        open: &[OpenPull],
        reviews: &mut ReviewCache,
    ) -> Result<World, RequestError> {
        let files = workflows::read_commit(&self.mirror, base).await?;
        let gates: Vec<_> = files.iter().filter(|it| gate::is_required(it, base_ref)).collect();
        let required: Vec<_> = gates.iter().map(|file| self.required(&file.workflow)).collect();
        let preflights: Vec<_> = gates
            .iter()
            .filter(|file| file.workflow.is_preflight && file.first_error().is_none())
            .map(|file| self.required(&file.workflow))
            .collect();
        let mut world = World {
            base: base.clone(),
            barred: self.bar(base_ref, &required),
            standings: HashMap::new(),
            outcome: None,
            base_has_batch: false,
        };
        if let Some(batch) = &lane.batch {
            world.base_has_batch = self.mirror.has(&batch.sha).await
                && self.mirror.is_reachable(&batch.sha, base).await?;
            let subject = batch_ref::subject(
                &self.repo.name,
                &batch.full_ref,
                &batch.sha,
                (base_ref, &batch.base),
            );
            let runs = self.ci.state().store.runs_of(&subject)?;
            let outcome = self.outcome(&batch.required, &runs, Event::Batch, &batch.sha).await?;
            let lost = || Outcome::Inconclusive("a run of the batch is not on record".to_owned());
            world.outcome = Some(outcome.unwrap_or_else(lost));
            if world.outcome == Some(Outcome::Passed) {
                reviews.retain(|entry, _| !batch.has(entry));
            }
        }
        for candidate in &lane.candidates {
            let standing = match open.iter().find(|pull| pull.id == candidate.pull) {
                _ if !self.has_queue() => Standing::Held("the queue is off".to_owned()),
                None => Standing::Out(Ejection::Closed),
                Some(pull) if pull.head != candidate.head => {
                    Standing::Out(Ejection::Moved(pull.head.clone()))
                }
                Some(pull) if pull.base_ref != base_ref => {
                    Standing::Out(Ejection::Retargeted(pull.base_ref.clone()))
                }
                Some(pull) => match self.missing_consent(candidate, pull, reviews).await? {
                    Some(why) => Standing::Held(why),
                    None => self.test_standing(pull, base, &preflights).await?,
                },
            };
            world.standings.insert(candidate.entry.clone(), standing);
        }
        Ok(world)
    }

    fn has_queue(&self) -> bool {
        self.settings.pulls && self.repo.pulls.has_queue
    }

    pub(super) fn required(&self, workflow: &Workflow) -> Required {
        let other_taker = self.repo.pulls.other_taker(workflow, &self.settings.runs.name);
        Required { workflow: workflow.job.name.clone(), other_taker }
    }

    fn bar(&self, base_ref: &str, required: &[Required]) -> Option<String> {
        if !self.has_queue() {
            return Some("it is switched off; see --pulls, and `queue` in [[repo]]".to_owned());
        }
        if required.is_empty() {
            let branch = branch(base_ref);
            return Some(format!(
                "{branch} requires no workflow, and nothing lands untested; give it one with `on: pull`"
            ));
        }
        let unheard = required.iter().filter(|_| self.repo.forge.is_none());
        let (workflow, taker) =
            unheard.filter_map(|it| Some((&it.workflow, it.other_taker.as_ref()?))).next()?;
        Some(format!("{workflow} is for {taker}, whose results only a forge can carry"))
    }

    async fn missing_consent(
        &self,
        candidate: &Candidate,
        pull: &OpenPull,
        reviews: &mut ReviewCache,
    ) -> Result<Option<String>, RequestError> {
        let (Some(forge), Some(on_forge)) = (&self.repo.forge, &pull.on_forge) else {
            return Ok(None);
        };
        if on_forge.is_draft {
            return Ok(Some("it is a draft".to_owned()));
        }
        if pull.lacks_approval(&self.ci.state().store, self.repo)? {
            return Ok(Some(format!("it waits for `/nodewell approve {}`", pull.head)));
        }
        reviews.retain(|_, (_, until)| Instant::now() < *until);
        if !reviews.contains_key(&candidate.entry) {
            let answer = forge.reviews(on_forge).await?;
            let polls = if answer == Reviews::Met { POLLS_WHILE_MET } else { POLLS_WHILE_UNMET };
            let until = Instant::now() + self.settings.poll * polls;
            reviews.insert(candidate.entry.clone(), (answer, until));
        }
        Ok(match &reviews[&candidate.entry].0 {
            Reviews::Met => None,
            Reviews::Unmet(why) => Some(why.clone()),
        })
    }

    async fn test_standing(
        &self,
        pull: &OpenPull,
        base: &Sha,
        preflights: &[Required],
    ) -> Result<Standing, RequestError> {
        let known = self.ci.state().store.pull(&self.repo.name, &pull.id)?;
        let known = known.filter(|it| it.head == pull.head && it.base_ref == pull.base_ref);
        let Some(tested) = known.and_then(|known| known.tested) else {
            return Ok(Standing::Untested);
        };
        Ok(match tested.conflict {
            Some(why) if tested.base == *base => Standing::Out(Ejection::Conflict(why)),
            Some(_) => Standing::Untested,
            None => {
                let runs =
                    self.ci.state().store.runs_of_pull(&self.repo.name, &pull.id, &tested.sha)?;
                let outcome = self.outcome(preflights, &runs, Event::Pull, &pull.head).await?;
                let could_not_start = |failure: &Failure| {
                    failure.attempt.is_none()
                        && runs.iter().any(|run| run.workflow == failure.workflow)
                };
                match outcome {
                    // No second attempt will confirm it, so it counts only on today's base.
                    Some(Outcome::Failed(failure))
                        if tested.base != *base && could_not_start(&failure) =>
                    {
                        Standing::Untested
                    }
                    Some(outcome) => Standing::Preflights(outcome),
                    None => Standing::Untested,
                }
            }
        })
    }

    /// `None` if one of our own runs is missing. Other aggregators' statuses are on `commit`.
    async fn outcome(
        &self,
        required: &[Required],
        runs: &[Run],
        event: Event,
        commit: &Sha,
    ) -> Result<Option<Outcome>, RequestError> {
        let statuses = match &self.repo.forge {
            Some(forge) if required.iter().any(|it| it.other_taker.is_some()) => {
                forge.statuses(commit.as_str()).await?
            }
            _ => Vec::new(),
        };
        let of_one = |Required { workflow, other_taker }: &Required| {
            let Some(taker) = other_taker else { return outcome::of_runs(workflow, runs) };
            let context = nodewell_forge::context(event.as_str(), workflow);
            let status = statuses.iter().find(|status| status.context == context);
            Some(outcome::of_status(workflow, taker, status))
        };
        Ok(required.iter().map(of_one).collect::<Option<_>>().map(outcome::together))
    }
}
