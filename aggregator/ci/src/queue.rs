//! Which queued run goes next. Pure.

use std::collections::HashMap;

use nodewell_workflow::Event;

use crate::run::Run;

#[derive(Debug, PartialEq)]
pub enum Readiness {
    Ready,
    Waiting(String),
    Blocked(String),
}

/// `siblings` are the runs of the same repository, event, ref and commit.
pub fn readiness(run: &Run, siblings: &[Run]) -> Readiness {
    if run.schedule.lacks_approval {
        return Readiness::Waiting(format!("it waits for `/nodewell approve {}`", run.head_sha));
    }
    let mut readiness = Readiness::Ready;
    for name in &run.schedule.after {
        match siblings.iter().find(|sibling| sibling.workflow == *name) {
            None => {
                return Readiness::Blocked(format!(
                    "it runs after {name}, which does not run here"
                ));
            }
            Some(first) if first.has_passed() => {}
            Some(first) if first.is_pending() => {
                readiness = Readiness::Waiting(format!("it waits for {name}"))
            }
            Some(_) => {
                return Readiness::Blocked(format!("it runs after {name}, which did not pass"));
            }
        }
    }
    readiness
}

/// Takes turns between repositories, so that one with many runs does not starve the others.
#[derive(Default)]
pub struct Turns {
    last_turn: HashMap<String, u64>,
    count: u64,
}

impl Turns {
    /// The oldest ready run of the repository that has the fewest running, then waited longest.
    /// Its batches go first, since every queued pull waits for them.
    pub fn take(
        &mut self,
        ready: &mut Vec<Run>,
        running_in: impl Fn(&str) -> usize,
    ) -> Option<Run> {
        let claim = |run: &Run| {
            let last_turn = self.last_turn.get(&run.repo).copied();
            (running_in(&run.repo), last_turn, run.event != Event::Batch)
        };
        let (index, _) = ready.iter().enumerate().min_by_key(|(_, run)| claim(run))?;
        let run = ready.remove(index);
        self.count += 1;
        self.last_turn.insert(run.repo.clone(), self.count);
        Some(run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::tests::queued;
    use crate::run::{Hold, Status};

    #[test]
    fn repositories_take_turns() {
        let mut ready =
            vec![queued("a", "1"), queued("a", "2"), queued("a", "3"), queued("b", "4")];
        let mut turns = Turns::default();
        let order: String =
            std::iter::from_fn(|| turns.take(&mut ready, |_| 0)).map(|run| run.workflow).collect();
        assert_eq!(order, "1423");
    }

    #[test]
    fn a_batch_goes_ahead_of_its_own_repositorys_runs_and_takes_no_others_turn() {
        let batch = |workflow: &str| Run { event: Event::Batch, ..queued("a", workflow) };
        let mut ready = vec![queued("a", "1"), queued("b", "2"), batch("3"), batch("4")];
        let mut turns = Turns::default();
        let order: String =
            std::iter::from_fn(|| turns.take(&mut ready, |_| 0)).map(|run| run.workflow).collect();
        assert_eq!(order, "3241");
    }

    #[test]
    fn a_skip_passes_only_if_paths_caused_it() {
        let (mut build, mut deploy) = (queued("a", "build"), queued("a", "deploy"));
        deploy.schedule.after = vec!["build".into()];
        assert!(matches!(readiness(&deploy, &[build.clone()]), Readiness::Waiting(_)));
        build.status = Status::Skipped;
        assert_eq!(readiness(&deploy, &[build.clone()]), Readiness::Ready);
        build.schedule.hold = Some(Hold::After);
        assert!(matches!(readiness(&deploy, &[build]), Readiness::Blocked(_)));
    }
}
