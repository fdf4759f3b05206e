//! Pulls and the merge queue, on plain git remotes and the shell executor.

mod conditions;
mod ejections;
mod landing;
mod runs;
mod stacks;

use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Server, wait_until};

type ShellRig = Rig<ShellBackend>;

/// Fails while there is a file `bad`.
const CI: &str = "on: pull\nsteps: [{name: test, run: 'test ! -e bad'}]";

fn rig(ci: &str) -> ShellRig {
    let rig = Rig::with_workflow(ShellBackend, ci);
    rig.repo.accept_pushes();
    rig
}

fn serve(rig: &ShellRig) -> Server {
    rig.serve(&["--pulls", "--trust-pulls", "--poll", "50ms"])
}

/// Serves, and waits for the first poll, after which a new ref is a new pull.
fn serve_and_look(rig: &ShellRig) -> Server {
    let mut server = serve(rig);
    server.daemon.wait_for_line("refs of pulls are there already");
    server
}

#[track_caller]
fn queue(server: &Server, pulls: &[&str]) {
    server.cli(&[&["queue", "add", "acme/app"], pulls].concat()).exits(0);
}

/// Like [`CI`], but its runs of this event print `started` and wait for [`open_gate`].
fn gate_on(rig: &ShellRig, event: &str) {
    let gate = rig.path("gate");
    let wait = format!(
        "test $NODEWELL_RUN_EVENT != {event} || {{ echo started; until test -e {}; do sleep 0.1; done; }}",
        gate.display()
    );
    let ci = format!("on: pull\nsteps: [{{run: '{wait}'}}, {{run: 'test ! -e bad'}}]");
    rig.repo.workflow("ci", &ci).commit();
}

fn open_gate(rig: &ShellRig) {
    std::fs::write(rig.path("gate"), "").unwrap();
}

/// Waits until the run of the pull's batch is at the gate, and returns its id.
#[track_caller]
fn batch_at_gate(server: &Server, pull: &str) -> String {
    let entry = server.entry_says(pull, "being tested");
    let run = server.runs().into_iter().find(|run| run["ref"] == entry["batch_ref"]).unwrap();
    let id = run["id"].as_str().unwrap().to_owned();
    server.wait_for_output(&id, "started");
    id
}

fn subjects_on_main(rig: &ShellRig) -> Vec<String> {
    rig.repo.git(&["log", "--format=%s", "--reverse", "main"]).lines().map(String::from).collect()
}

#[track_caller]
fn wait_until_nothing_is_left(rig: &ShellRig) {
    wait_until("nothing to be left", || {
        rig.leftovers().is_empty() && rig.repo.git(&["for-each-ref", "refs/nodewell"]).is_empty()
    });
}
