//! Applies `concurrency`: among the runs that are otherwise ready, it decides which must wait.
//!
//! This never ends a run, and never releases one that its own ref holds back. So it has no further
//! effect on another ref, whose other runs need not be loaded.

use std::collections::HashMap;

use super::step;
use crate::model::ids::RunId;
use crate::model::pipeline::Pipeline;
use crate::model::run::Run;
use crate::model::state::{Obstacle, State, Wait};

pub fn settle(pipelines: &mut [Pipeline], rivals: &mut [Run]) {
    let mut lines = HashMap::<String, Vec<&mut Run>>::new();
    for run in step::runs(pipelines).chain(rivals) {
        if let Some(name) = run.rules.concurrency.clone() {
            lines.entry(name).or_default().push(run);
        }
    }
    for (name, mut line) in lines {
        // The sort is stable, so the runs of one pipeline stay in the order of their `after`.
        line.sort_by_key(|run| run.number);
        let holder = line.iter().find(|run| run.marks.sandbox.is_some()).map(|run| run.id.clone());
        let mut ahead: Option<RunId> = None;
        for run in line {
            let has_waited = matches!(run.state, State::Waiting(Wait::Turn { .. }));
            match ahead.as_ref().or(holder.as_ref()) {
                Some(first) if has_waited || run.obstacle().is_some() => {
                    run.wait(Wait::Turn { run: first.clone(), name: name.clone() });
                }
                None if has_waited => run.wait(Wait::Admission(Obstacle::Slot)),
                _ => {}
            }
            // A stranger's run may wait for ever, for an approval or for isolation.
            if run.is_pending() && !run.rules.is_from_stranger {
                ahead = Some(run.id.clone());
            }
        }
    }
}
