//! Repositories and their runs, on the shell executor.

mod bounds;
mod caches;
mod checkout;
mod concurrency;
mod conditions;
mod failed_steps;
mod foreground;
mod format;
mod git;
mod handover;
mod matrix;
mod nodes;
mod notices;
mod pipelines;
mod proofs;
mod restore;
mod schedules;
mod search;
mod secrets;
mod settings;
mod starts;
mod steps;
mod test_reports;
mod triggers;

use nodewell_tests::runs::{Rig, ShellBackend};

nodewell_tests::executor_suite!(ShellBackend);

const PASSES: &str = "steps: [{run: 'echo passed'}]";

fn rig() -> Rig<ShellBackend> {
    Rig::new(ShellBackend)
}

/// A step that prints `started`, then waits for [`open_gate`].
fn gated_step(rig: &Rig<ShellBackend>, more_keys: &str) -> String {
    let gate = rig.path("gate");
    format!(
        "{{run: 'echo started; until test -e {}; do sleep 0.1; done', {more_keys}}}",
        gate.display()
    )
}

fn open_gate(rig: &Rig<ShellBackend>) {
    std::fs::write(rig.path("gate"), "").unwrap();
}
