//! Which workflows' schedules are due.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_workflow::{Event, WorkflowFile};

use crate::model::clock::{Clock, Clocks};
use crate::model::run::Run;

/// If the system clock is set back by less than this, schedules wait for it to catch up, so that no
/// tick fires twice.
const MAX_CLOCK_ROLLBACK: Duration = Duration::from_hours(24);

/// Returns the updated clocks, and the workflows that have had at least one tick. A new or edited
/// schedule does not catch up on past ticks.
pub fn advance<'a>(
    files: impl IntoIterator<Item = &'a WorkflowFile>,
    old: &Clocks,
    now: Timestamp,
) -> (Clocks, Vec<String>) {
    let (mut clocks, mut due) = (Clocks::new(), Vec::new());
    for file in files {
        let clock_since = |since| Some(Clock { since, next: file.workflow.on.next_tick(since)? });
        let is_sound = |clock: &Clock| {
            clock.since < now + MAX_CLOCK_ROLLBACK && clock_since(clock.since) == Some(*clock)
        };
        let mut clock = old.get(file.name()).copied().filter(is_sound);
        if clock.take_if(|clock| clock.next <= now).is_some() {
            due.push(file.name().to_owned());
        }
        clocks.extend(clock.or_else(|| clock_since(now)).map(|it| (file.name().to_owned(), it)));
    }
    (clocks, due)
}

/// A workflow's tick is left out while its last one still runs.
pub fn is_overlapped<'a>(workflow: &str, open: impl IntoIterator<Item = &'a Run>) -> bool {
    let is_tick = |run: &Run| run.revision.event == Event::Schedule && run.workflow == workflow;
    open.into_iter().any(|run| is_tick(run) && run.is_pending())
}

#[cfg(test)]
mod tests {
    use nodewell_workflow::{FOLDERS, Source, parse_all};

    use super::*;

    /// Each look is a cron and an hour since 1970. Gives the hours at which a run is due.
    fn ticks(looks: &[(&str, u64)]) -> Vec<u64> {
        let (mut clocks, mut ticks) = (Clocks::new(), Vec::new());
        for &(cron, hour) in looks {
            let yaml = format!("on: {{schedule: {{cron: '{cron}'}}}}\nsteps: [{{run: x}}]");
            let path = format!("{}/nightly.yml", FOLDERS[0]);
            let files = parse_all(vec![Source { path, content: Ok(yaml.into_bytes()) }]);
            let (new, due) =
                advance(&files, &clocks, Timestamp::UNIX_EPOCH + Duration::from_hours(hour));
            clocks = new;
            ticks.extend(due.iter().map(|_| hour));
        }
        ticks
    }

    const AT_3: &str = "0 3 * * *";
    const AT_5: &str = "0 5 * * *";

    #[test]
    fn each_tick_comes_once_and_those_that_were_missed_come_as_one() {
        assert_eq!(ticks(&[0, 2, 3, 3, 4, 27, 200, 201].map(|hour| (AT_3, hour))), [3, 27, 200]);
    }

    #[test]
    fn a_new_or_changed_schedule_waits_for_its_next_tick() {
        assert_eq!(ticks(&[(AT_3, 12), (AT_3, 27), (AT_5, 36), (AT_5, 51), (AT_5, 53)]), [27, 53]);
    }

    #[test]
    fn a_clock_that_is_set_back_neither_repeats_a_tick_nor_ends_them() {
        assert_eq!(ticks(&[0, 3, 2, 3, 27].map(|hour| (AT_3, hour))), [3, 27]);
        assert_eq!(ticks(&[0, 9_000, 12, 27].map(|hour| (AT_3, hour))), [9_000, 27]);
    }
}
