//! `concurrency`, across refs and workflows.

use nix::sys::signal::Signal;

use super::pipelines::{ends_as, wait_for_reason};
use super::{PASSES, gated_step, open_gate, rig};

#[test]
fn one_run_of_a_name_goes_at_a_time_in_order_also_across_refs_and_a_crash() {
    let rig = rig();
    let (gate, order) = (gated_step(&rig, ""), rig.path("order"));
    let note = |word| format!("{{run: 'echo {word} $NODEWELL_RUN_REF >>{}'}}", order.display());
    rig.repo.workflow("migrate", &format!("concurrency: db\nsteps: [{gate}, {}]", note("migrate")));
    rig.repo.workflow(
        "check",
        &format!("concurrency: db\nafter: [migrate]\nsteps: [{}]", note("check")),
    );
    let main = rig.repo.workflow("free", PASSES).commit();
    let mut server = rig.serve(&["--jobs=4"]);
    server.wait_for_output(&server.run_id("migrate", &main), "started");
    rig.repo.git(&["switch", "--create", "topic"]);
    let topic = rig.repo.commit();
    let (ahead, waiting) = (server.run_id("check", &main), server.run_id("migrate", &topic));
    wait_for_reason(&server, &waiting, &format!("waits for run {ahead}, since both have"));
    ends_as(&server, "free", &topic, "success");

    server.daemon.stop(Signal::SIGKILL);
    let server = rig.serve(&["--jobs=4"]);
    nodewell_tests::wait_until("a second attempt", || {
        server.run(&server.run_id("migrate", &main))["attempts"] == 2
    });
    open_gate(&rig);
    ends_as(&server, "check", &topic, "success");
    assert_eq!(
        std::fs::read_to_string(order).unwrap().replace("refs/heads/", ""),
        "migrate main\ncheck main\nmigrate topic\ncheck topic\n"
    );
}

#[test]
fn a_pull_holds_up_other_pulls_of_its_name_and_no_push() {
    let rig = rig();
    let gate = gated_step(&rig, "if: event == 'pull'");
    rig.repo.workflow("ci", &format!("concurrency: production\nsteps: [{gate}]")).commit();
    let mut server = rig.serve(&["--pulls", "--trust-pulls", "--jobs=4"]);
    server.daemon.wait_for_line("refs of pulls are there already");
    let first = server.pull_run_id("ci", &rig.repo.pull("1", &[("one", "")]));
    server.wait_for_output(&first, "started");
    let second = server.pull_run_id("ci", &rig.repo.pull("2", &[("two", "")]));
    wait_for_reason(&server, &second, &first);
    ends_as(&server, "ci", &rig.repo.commit(), "success");
    open_gate(&rig);
    server.ends_as(&second, "success");
}
