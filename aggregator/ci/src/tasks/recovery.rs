//! Runs at start-up, before any task: it detects a restore, and ends the attempts that a crash cut
//! off.

use nodewell_runner::Fault;
use nodewell_sqlite::Origin;
use nodewell_workflow::Env;

use crate::decide::blame::Classification;
use crate::decide::pipelines::{Ending, Input};
use crate::error::Result;
use crate::files::Files;
use crate::model::report::AttemptReport;
use crate::store::{Hold, HoldCause, Store, Transaction};

/// Returns the hold that is in force, which may be an earlier start's.
pub fn recover(
    store: &Store,
    files: &Files,
    (origin, is_declared): (Origin, bool),
    retries: u32,
) -> Result<Option<Hold>> {
    let cause = match origin {
        Origin::Backup => Some(HoldCause::Backup),
        // Only an aggregator that has had a database makes this folder.
        Origin::New if files.logs().exists() => Some(HoldCause::Lost),
        Origin::New | Origin::InUse => is_declared.then_some(HoldCause::Declared),
    };
    let _ = nodewell_base::remove_tree(&files.checkouts());
    let (hold, _) = Transaction::run(store, |write| {
        if let Some(cause) = cause {
            write.begin_hold(Hold { since: write.now, cause })?;
        }
        if origin != Origin::InUse {
            write.mark_in_use()?;
        }
        end_attempts(write, files, retries)?;
        write.settle_all()?;
        write.hold()
    })?;
    let _ = std::fs::create_dir_all(files.logs());
    Ok(hold)
}

pub fn alarm(hold: &Hold) -> String {
    format!(
        "{}, so it may not know what was deployed or posted. Nothing that may deploy starts, \
         nothing lands and nothing is posted until you have looked at \
         `nodewell resume --dry-run` and run `nodewell resume`",
        hold.cause
    )
}

/// Ends the interrupted attempts like any infrastructure error. Their sandboxes may still exist.
fn end_attempts(write: &Transaction<'_>, files: &Files, retries: u32) -> Result<()> {
    let fault = Fault::infrastructure("the aggregator was killed during the run");
    let found = Classification::plain(&Err(fault.clone()));
    let report = AttemptReport { evidence: found.evidence.clone(), ..AttemptReport::default() };
    for run in write.started_runs()? {
        if let Ok(mut log) = files.append_to_log(&run.id) {
            let _ =
                std::io::Write::write_all(&mut log, format!("\n==> error: {fault}\n").as_bytes());
        }
        let verdict = found.verdict(files.archive_of(&run.id, run.attempts), Env::new());
        let ending = Ending { verdict, node: None, is_sandbox_gone: false, retries };
        let run = write.apply_to_run(Input::AttemptEnded { run: run.id, ending })?;
        write.save_report(&run, &found, &report)?;
    }
    Ok(())
}
