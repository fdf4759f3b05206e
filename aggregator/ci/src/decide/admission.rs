//! Decides whether a run that is ready in its pipeline may start, and which run goes first.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_base::units::show_duration;
use nodewell_workflow::Event;

use crate::model::ids::RepoName;
use crate::model::run::Run;
use crate::model::state::{Cancellation, Cause, End, Obstacle};

/// A repository that is missing from the settings may be a typo, which the next reload mends.
const MAX_UNWATCHED: Duration = Duration::from_hours(24);

/// Whether attempts can start at all.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ExecutorHealth {
    /// The executor has not been probed since the aggregator started.
    #[default]
    Unknown,
    Up,
    Down(String),
}

/// The facts that decide one run's admission.
pub struct Conditions<'a> {
    pub is_watched: bool,
    /// Only `--pulls` vouches that the executor may be given code that nobody has reviewed.
    pub takes_pulls: bool,
    /// Why a stranger's code would not be contained.
    pub no_isolation: Option<&'a str>,
    pub executor: &'a ExecutorHealth,
    pub hardware: Option<&'a MissingHardware>,
}

/// Why no node can take a run now.
pub struct MissingHardware {
    pub why: String,
    /// How long the run may wait. `None` if the hardware exists, and only earlier runs are in the
    /// way.
    pub limit: Option<Duration>,
}

/// What one pass of the dispatcher knows of one set of needs.
pub struct Hardware {
    pub missing: Option<MissingHardware>,
    /// A cluster may have nodes that we do not know, and an autoscaler adds one only for a pod. So
    /// there some runs wait as parked pods, and only the rest wait in the queue.
    pub spare_pods: usize,
}

impl Hardware {
    /// A run that is already waiting keeps its position and its deadline, unless a spare pod is
    /// free for it.
    pub fn missing_for(&mut self, run: &Run, now: Timestamp) -> Option<&MissingHardware> {
        let missing = self.missing.as_ref()?;
        let Some(Obstacle::Hardware { since, .. }) = run.obstacle() else {
            return (self.spare_pods == 0).then_some(missing);
        };
        if self.spare_pods == 0 || missing.limit.is_some_and(|limit| now >= *since + limit) {
            return Some(missing);
        }
        self.spare_pods -= 1;
        None
    }
}

#[derive(Debug, PartialEq)]
pub enum Admission {
    /// With [`Obstacle::Slot`], the run starts as soon as a slot is free.
    Wait(Obstacle),
    GiveUp(End),
}

pub fn admit(run: &Run, conditions: &Conditions<'_>, now: Timestamp) -> Admission {
    let old = run.obstacle().unwrap_or(&Obstacle::Slot);
    if !conditions.is_watched {
        let since = if let Obstacle::Unwatched { since } = old { now.min(*since) } else { now };
        return match now < since + MAX_UNWATCHED {
            true => Admission::Wait(Obstacle::Unwatched { since }),
            false => Admission::GiveUp(End::Cancelled(Cancellation::Unwatched)),
        };
    }
    let no_isolation = conditions.no_isolation.filter(|_| run.rules.is_from_stranger);
    Admission::Wait(match (old, conditions.executor, no_isolation) {
        _ if run.revision.merge.is_some() && !conditions.takes_pulls => Obstacle::PullsAreOff,
        (.., Some(why)) => Obstacle::NoIsolation { why: why.to_owned() },
        (Obstacle::Credential { .. }, health, _) if *health != ExecutorHealth::Up => old.clone(),
        (_, ExecutorHealth::Down(fault), _) => Obstacle::Outage { fault: fault.clone() },
        (Obstacle::Backoff { wait, .. }, ..) if !wait.is_over(now) => old.clone(),
        _ => return admit_to_hardware(old, conditions, now),
    })
}

fn admit_to_hardware(old: &Obstacle, conditions: &Conditions<'_>, now: Timestamp) -> Admission {
    let Some(MissingHardware { why, limit }) = conditions.hardware else {
        return Admission::Wait(Obstacle::Slot);
    };
    let since = if let Obstacle::Hardware { since, .. } = old { now.min(*since) } else { now };
    let Some(limit) = limit.filter(|limit| now >= since + *limit) else {
        return Admission::Wait(Obstacle::Hardware { since, why: why.clone() });
    };
    let reason = format!("the run did not start within {}: {why}", show_duration(limit));
    Admission::GiveUp(End::Error { cause: Cause::Infrastructure, reason })
}

/// Takes turns between repositories, so that one with many runs does not starve the others.
#[derive(Default)]
pub struct FairShare {
    last_turn: HashMap<RepoName, u64>,
    turns: u64,
}

impl FairShare {
    /// Takes the oldest ready run of the repository with the fewest running, and on a tie the one
    /// that has waited longest. Batches go first, since every queued pull waits for them.
    pub fn take(
        &mut self,
        ready: &mut Vec<Run>,
        running: &HashMap<RepoName, usize>,
    ) -> Option<Run> {
        let claim = |Run { revision, number, .. }: &Run| {
            let running = running.get(&revision.repo).copied().unwrap_or(0);
            let last_turn = self.last_turn.get(&revision.repo).copied();
            (running, last_turn, revision.event != Event::Batch, *number)
        };
        let (index, _) = ready.iter().enumerate().min_by_key(|(_, run)| claim(run))?;
        let run = ready.remove(index);
        self.turns += 1;
        self.last_turn.insert(run.revision.repo.clone(), self.turns);
        Some(run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::run::tests::queued;
    use crate::model::state::Wait;

    const HOUR: Duration = Duration::from_hours(1);
    const FINE: Conditions<'_> = Conditions {
        is_watched: true,
        takes_pulls: true,
        no_isolation: None,
        executor: &ExecutorHealth::Up,
        hardware: None,
    };

    fn order(mut ready: Vec<Run>) -> String {
        let mut share = FairShare::default();
        std::iter::from_fn(|| share.take(&mut ready, &HashMap::new()))
            .map(|it| it.workflow)
            .collect()
    }

    /// The hour at which the run is given up, if the dispatcher looks once an hour.
    fn given_up_at(conditions: &Conditions<'_>) -> Option<u32> {
        let mut run = queued("a", "ci");
        (0..100).find(|hour| match admit(&run, conditions, Timestamp::UNIX_EPOCH + HOUR * *hour) {
            Admission::Wait(obstacle) => {
                run.wait(Wait::Admission(obstacle));
                false
            }
            Admission::GiveUp(_) => true,
        })
    }

    #[test]
    fn repositories_take_turns() {
        let ready = vec![queued("a", "1"), queued("a", "2"), queued("a", "3"), queued("b", "4")];
        assert_eq!(order(ready), "1423");
    }

    #[test]
    fn a_batch_goes_ahead_of_its_own_repositorys_runs_and_takes_no_others_turn() {
        let batch = |workflow: &str| {
            let mut run = queued("a", workflow);
            run.revision.event = Event::Batch;
            run
        };
        assert_eq!(order(vec![queued("a", "1"), queued("b", "2"), batch("3"), batch("4")]), "3241");
    }

    #[test]
    fn missing_hardware_and_a_missing_repository_have_limits_and_an_outage_has_none() {
        let missing = MissingHardware { why: "no GPU".into(), limit: Some(HOUR) };
        let hardware = Some(&missing);
        assert_eq!(given_up_at(&Conditions { hardware, ..FINE }), Some(1));
        assert_eq!(given_up_at(&Conditions { is_watched: false, ..FINE }), Some(24));
        let executor = &ExecutorHealth::Down("away".into());
        assert_eq!(given_up_at(&Conditions { executor, hardware, ..FINE }), None);
    }

    #[test]
    fn a_spare_pod_goes_to_one_waiting_run_that_still_has_time() {
        let missing = Some(MissingHardware { why: "no GPU".into(), limit: Some(HOUR * 2) });
        let (mut hardware, start) = (Hardware { missing, spare_pods: 1 }, Timestamp::UNIX_EPOCH);
        let waits_on = [0, 1, 1].map(|hour| {
            let (mut run, since) = (queued("a", "ci"), start + HOUR * hour);
            run.wait(Wait::Admission(Obstacle::Hardware { since, why: String::new() }));
            hardware.missing_for(&run, start + HOUR * 2).is_some()
        });
        assert_eq!(waits_on, [true, false, true]);
    }

    #[test]
    fn only_a_strangers_code_waits_for_isolation() {
        let (mut run, open) =
            (queued("a", "ci"), Conditions { no_isolation: Some("open"), ..FINE });
        assert_eq!(admit(&run, &open, Timestamp::UNIX_EPOCH), Admission::Wait(Obstacle::Slot));
        run.rules.is_from_stranger = true;
        let waits = Admission::Wait(Obstacle::NoIsolation { why: "open".into() });
        assert_eq!(admit(&run, &open, Timestamp::UNIX_EPOCH), waits);
    }
}
