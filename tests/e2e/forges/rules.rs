//! The rules of a branch, which the queue's account bypasses and the queue therefore keeps.

use jiff::Timestamp;
use nodewell_forge::audit::Usage;
use nodewell_forge::{Error, Forge, Place, Reviews, State, Style};
use nodewell_tests::forges::{ADMIN, BOT, Brand, StandIn, StatusRecord, Trouble, WRITER, World};
use serde_json::json;

use super::api::{status, with_client};
use super::on_both;

const SQUASH: Style = Style { is_squashed: true, is_signed: false };

/// Gives what the first pull lacks once the world is changed, or nothing.
async fn lack(stand_in: &StandIn, forge: &dyn Forge, change: impl FnOnce(&mut World)) -> String {
    change(&mut stand_in.world());
    match forge.reviews(&forge.open_pulls().await.unwrap()[0], SQUASH).await.unwrap() {
        Reviews::Met => String::new(),
        Reviews::Unmet(why) => why,
    }
}

fn review_rule(key: &str, value: serde_json::Value) -> Vec<serde_json::Value> {
    vec![
        json!({ "type": "pull_request", "parameters": { "required_approving_review_count": 0, key: value } }),
    ]
}

#[test]
fn required_reviews_count_however_they_are_required() {
    for (brand, uses_ruleset) in
        [(Brand::GitHub, false), (Brand::GitHub, true), (Brand::GitLab, false)]
    {
        with_client(brand, async |stand_in, forge| {
            stand_in.world().open(WRITER, "a");
            let pull = forge.open_pulls().await.unwrap().remove(0);
            for (required, approvals, has_changes_requested, is_met) in [
                (0, 0, false, true),
                (2, 1, false, false),
                (2, 2, false, true),
                (2, 2, true, false),
            ] {
                {
                    let mut world = stand_in.world();
                    (world.required_approvals, world.uses_ruleset) = (required, uses_ruleset);
                    world.pull(1).approvers = [ADMIN, BOT][..approvals].to_vec();
                    world.pull(1).has_changes_requested = has_changes_requested;
                }
                let reviews = forge.reviews(&pull, SQUASH).await.unwrap();
                assert_eq!(reviews == Reviews::Met, is_met, "{brand:?} {uses_ruleset} {reviews:?}");
            }
        });
    }
}

#[test]
fn another_services_required_check_must_pass_on_github() {
    for uses_ruleset in [false, true] {
        with_client(Brand::GitHub, async |stand_in, forge| {
            stand_in.world().open(WRITER, "a");
            stand_in.world().uses_ruleset = uses_ruleset;
            let pull = forge.open_pulls().await.unwrap().remove(0);
            for (check, is_met) in [
                (("nodewell/queue", None), true),
                (("scan / all", None), false),
                (("scan / all", Some("failure")), false),
                (("scan / all", Some("success")), true),
            ] {
                stand_in.world().required_check = Some(check);
                let reviews = forge.reviews(&pull, SQUASH).await.unwrap();
                assert_eq!(reviews == Reviews::Met, is_met, "{check:?} {reviews:?}");
            }
            stand_in.world().statuses.push(StatusRecord {
                commit: pull.head.clone(),
                context: "scan / all".into(),
                state: "success".into(),
                description: String::new(),
                url: None,
                branch: None,
            });
            for (check_run, is_met) in [(None, true), (Some("failure"), false)] {
                stand_in.world().required_check = Some(("scan / all", check_run));
                let reviews = forge.reviews(&pull, SQUASH).await.unwrap();
                assert_eq!(reviews == Reviews::Met, is_met, "a status and {check_run:?}");
            }
        });
    }
}

#[test]
fn a_rulesets_code_owners_teams_and_last_push_hold_with_a_count_of_0() {
    with_client(Brand::GitHub, async |stand_in, forge| {
        stand_in.world().open(ADMIN, "a");
        stand_in.world().code_owners =
            Some("/db/ @acme/core\n*.md @Bot\n*.key security@example.com");
        let owners = review_rule("require_code_owner_review", true.into());
        let team = json!({ "file_patterns": ["*.sql"], "minimum_approvals": 1, "reviewer": { "id": 7, "type": "Team" } });
        let team = review_rule("required_reviewers", json!([team]));
        let last_push = review_rule("require_last_push_approval", true.into());
        for (rules, files, approvers, expected) in [
            (&owners, &["a.rs"][..], &[][..], ""),
            (
                &owners,
                &["db/a.sql", "a.md"],
                &[BOT],
                "it lacks the approval of a code owner: @acme/core",
            ),
            (
                &owners,
                &["db/a.sql", "a.md"],
                &[WRITER],
                "it lacks the approval of a code owner: @Bot",
            ),
            (&owners, &["db/a.sql", "a.md"], &[BOT, WRITER], ""),
            (
                &owners,
                &["a.key"],
                &[BOT, WRITER],
                "it lacks the approval of a code owner: security@example.com",
            ),
            (&team, &["a.rs"], &[], ""),
            (&team, &["db/a.sql"], &[BOT], "it needs 1 approvals from the team with the id 7"),
            (&team, &["db/a.sql"], &[WRITER], ""),
            (&last_push, &[], &[], "its last push lacks the approval of someone else"),
            (&last_push, &[], &[ADMIN], "its last push lacks the approval of someone else"),
            (&last_push, &[], &[WRITER], ""),
        ] {
            let change = |world: &mut World| {
                world.rules.clone_from(rules);
                (world.pull(1).files, world.pull(1).approvers) =
                    (files.to_vec(), approvers.to_vec());
            };
            assert_eq!(lack(stand_in, forge, change).await, expected, "{files:?} {approvers:?}");
        }
    });
}

#[test]
fn an_open_conversation_holds_a_pull_only_where_a_rule_says_so() {
    with_client(Brand::GitHub, async |stand_in, forge| {
        stand_in.world().open(WRITER, "a");
        assert_eq!(lack(stand_in, forge, |it| it.pull(1).has_open_thread = true).await, "");
        let open = "a conversation is unresolved";
        assert_eq!(lack(stand_in, forge, |it| it.protects_conversations = true).await, open);
        let rules = review_rule("required_review_thread_resolution", true.into());
        assert_eq!(
            lack(stand_in, forge, |it| (it.protects_conversations, it.rules) = (false, rules))
                .await,
            open
        );
        assert_eq!(lack(stand_in, forge, |it| it.pull(1).has_open_thread = false).await, "");
    });
}

#[test]
fn a_rule_that_the_queue_cannot_keep_holds_a_pull_unless_github_enforces_it() {
    with_client(Brand::GitHub, async |stand_in, forge| {
        stand_in.world().open(WRITER, "a");
        for kind in ["code_scanning", "required_signatures"] {
            let rules = vec![json!({ "type": kind }), json!({ "type": "required_linear_history" })];
            let why =
                lack(stand_in, forge, |it| (it.rules, it.cannot_bypass) = (rules, false)).await;
            assert!(why.contains(&format!("cannot keep the rule {kind}")), "{why}");
            assert_eq!(lack(stand_in, forge, |it| it.cannot_bypass = true).await, "");
        }
    });
}

#[test]
fn graphqls_rate_limit_comes_with_a_200_and_stops_only_graphql() {
    with_client(Brand::GitHub, async |stand_in, forge| {
        stand_in.world().open(WRITER, "a");
        stand_in.world().trouble = Some(Trouble::GraphQlLimit(Timestamp::now().as_second() + 900));
        for _ in 0..2 {
            let answer = forge.reviews(&forge.open_pulls().await.unwrap()[0], SQUASH).await;
            assert!(
                matches!(answer, Err(Error::RateLimited { wait }) if wait.as_secs() > 800),
                "{answer:?}"
            );
        }
        assert_eq!(
            stand_in.world().requests.iter().filter(|it| it.1.ends_with("graphql")).count(),
            1
        );
    });
}

#[test]
fn none_of_gitlabs_checks_hides_another() {
    with_client(Brand::GitLab, async |stand_in, forge| {
        stand_in.world().open(WRITER, "a");
        assert_eq!(
            lack(stand_in, forge, |it| it.pull(1).has_open_thread = true).await,
            "a thread is unresolved"
        );
        stand_in.world().pull(1).has_open_thread = false;
        for (name, state, expected) in [
            ("MERGE_TIME", "FAILED", "it may be merged only later"),
            ("STATUS_CHECKS_MUST_PASS", "CHECKING", "an external status check has not passed"),
            ("TITLE_REGEX", "FAILED", "GitLab's check title_regex has not passed"),
            ("TITLE_REGEX", "INACTIVE", ""),
            ("NEED_REBASE", "FAILED", ""),
        ] {
            let rules = vec![json!({ "identifier": name, "status": state })];
            assert_eq!(lack(stand_in, forge, |it| it.rules = rules).await, expected);
        }

        stand_in.world().rules =
            vec![json!({ "identifier": "CI_MUST_PASS", "status": "CHECKING" })];
        for (context, state, is_met) in [
            ("nodewell/queue", State::Pending, true),
            ("scan", State::Cancelled, false),
            ("scan", State::Success, true),
        ] {
            forge.set_status("a", &Place::Pull("1".into()), &status(context, state)).await.unwrap();
            assert_eq!(
                lack(stand_in, forge, |_| {}).await.is_empty(),
                is_met,
                "{context} {state:?}"
            );
        }
    });
}

#[test]
fn an_audit_finds_a_token_that_cannot_write_and_a_branch_that_it_cannot_push_to() {
    on_both(|brand| {
        with_client(brand, async |stand_in, forge| {
            let usage = Usage { takes_commands: true, queue: Some(("main", SQUASH)) };
            stand_in.world().rules = vec![json!({ "type": "update" })];
            assert_eq!(forge.audit(usage).await.unwrap(), []);
            assert!(stand_in.world().statuses.is_empty() && stand_in.world().notes.is_empty());
            stand_in.world().is_read_only = true;
            stand_in.world().cannot_bypass = true;
            let found = format!("{:?}", forge.audit(usage).await.unwrap());
            assert!(
                found.contains("cannot set a status") && found.contains("let the account push"),
                "{found}"
            );
        });
    });
}
