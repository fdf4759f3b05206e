//! What pulls on a forge cost, and what they land as.

use nodewell_tests::forges::{Brand, WRITER};
use nodewell_tests::wait_until;

use super::commands::{CI, ON_PULLS, PULLS};
use super::{Hosted, on_both};

#[test]
fn a_retry_tests_the_pull_on_todays_base() {
    let hosted = Hosted::new(Brand::GitHub, "{on: {pull: {}}, steps: [{run: 'test -e fix'}]}");
    let (pull, head) = hosted.open_pull(WRITER);
    let _server = hosted.rig.serve(&PULLS);
    hosted.forge.wait_for_status(&head, CI, "Failed");
    hosted.rig.repo.git(&["switch", "--quiet", "main"]);
    hosted.rig.repo.write("fix", "").commit();
    hosted.catch_up(pull);
    hosted.say(pull, WRITER, "/nodewell retry");
    hosted.forge.wait_for_status(&head, CI, "Passed");
}

#[test]
fn a_squash_has_the_pulls_title_and_description() {
    on_both(|brand| {
        let hosted = Hosted::new(brand, ON_PULLS);
        hosted.open_pull(WRITER);
        let server = hosted.rig.serve(&PULLS);
        server.cli(&["queue", "add", "acme/app", "1"]).exits(0);
        server.entry_ends_as("1", "landed");
        let message = hosted.rig.repo.git(&["log", "-1", "--format=%B", "main"]);
        assert!(
            message.starts_with("Change 1 (") && message.contains("\n\nWhy change 1.\n\n"),
            "{message}"
        );
    });
}

#[test]
fn pulls_that_wait_for_a_review_are_asked_about_one_at_a_time() {
    let hosted = Hosted::new(Brand::GitLab, "{on: {pull: {paths: [src]}}, steps: [{run: 'true'}]}");
    hosted.forge.world().required_approvals = 1;
    let pulls: Vec<_> = (0..12).map(|_| hosted.open_pull(WRITER).0.to_string()).collect();
    let server = hosted.rig.serve(&PULLS);
    server
        .cli(
            &["queue", "add", "acme/app"]
                .into_iter()
                .chain(pulls.iter().map(|it| &**it))
                .collect::<Vec<_>>(),
        )
        .exits(0);
    pulls.iter().for_each(|pull| drop(server.entry_says(pull, "required")));
    hosted.forge.world().requests.clear();
    let count = |end: &str| {
        let world = hosted.forge.world();
        world
            .requests
            .iter()
            .filter(|(_, path, _)| path.split('?').next().unwrap().ends_with(end))
            .count()
    };
    wait_until("twelve polls", || count("/merge_requests") >= 12);
    let (lookups, polls) = (count("/approvals"), count("/merge_requests"));
    assert!((1..=polls / 4 + 1).contains(&lookups), "{lookups} lookups in {polls} polls");

    // A review shows in the list of pulls, so this one need not wait for its turn.
    hosted.forge.world().pull(12).approvers = vec![WRITER];
    hosted.say(12, WRITER, "Approved.");
    server.entry_ends_as("12", "landed");
}

#[test]
fn a_pull_that_cannot_be_fetched_is_an_alarm_and_holds_up_no_push() {
    let hosted = Hosted::new(Brand::GitHub, super::PASSES);
    let pull = hosted.forge.world().open(WRITER, &"f".repeat(40));
    let server = hosted.rig.serve(&PULLS);
    let has_alarm = || server.text("/api/v1/alarms").contains("pull 1 has no runs");
    wait_until("an alarm", has_alarm);
    server.ends_as(&server.run_id("ci", &hosted.rig.repo.commit()), "success");
    hosted.forge.world().pull(pull).is_closed = true;
    wait_until("the alarm to end", || !has_alarm());
}

#[test]
fn a_command_in_a_review_counts_and_a_removal_leaves_the_pull_green_unless_the_queue_is_required() {
    let hosted = Hosted::new(Brand::GitHub, ON_PULLS);
    hosted.forge.world().required_approvals = 1;
    let (pull, head) = hosted.open_pull(WRITER);
    let _server = hosted.rig.serve(&PULLS);
    hosted.forge.wait_for_status(&head, CI, "Passed");
    for (required, state) in [(None, "success"), (Some(("nodewell/queue", None)), "pending")] {
        {
            let mut world = hosted.forge.world();
            world.required_check = required;
            world.comment(pull, WRITER, &format!("Fine.\n/nodewell queue {head}"));
            world.notes.last_mut().unwrap().is_review = true;
        }
        hosted.forge.wait_for_status(&head, "nodewell/queue", "required review");
        hosted.say(pull, WRITER, "/nodewell remove");
        assert_eq!(
            hosted.forge.wait_for_status(&head, "nodewell/queue", "Not queued").state,
            state
        );
    }
}
