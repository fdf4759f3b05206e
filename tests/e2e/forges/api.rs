//! The forge clients by themselves.

use std::sync::Arc;

use jiff::Timestamp;
use nodewell_forge::clean_up;
use nodewell_forge::{Error, Forge, Kind, Landing, Location, Marked, Place, State, Status};
use nodewell_tests::forges::{APP, Brand, PROJECT, READER, StandIn, TOKEN, Trouble, WRITER};
use nodewell_tests::install_tls_provider;

use super::on_both;

fn connect(stand_in: &StandIn, token: &str) -> Arc<dyn Forge> {
    install_tls_provider();
    let kind = if stand_in.brand == Brand::GitHub { Kind::GitHub } else { Kind::GitLab };
    let location = Location::new(kind, "", Some(&stand_in.api_url), Some(PROJECT)).unwrap();
    location.connect(&token.into()).unwrap()
}

pub fn with_client(brand: Brand, test: impl AsyncFnOnce(&StandIn, &dyn Forge)) {
    let stand_in = StandIn::start(brand);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(test(&stand_in, &*connect(&stand_in, TOKEN)));
}

pub fn status(context: &str, state: State) -> Status {
    Status { context: context.into(), state, description: "🚀 é\n".repeat(100), url: None }
}

#[test]
fn every_open_pull_is_listed_while_others_close_and_open() {
    on_both(|brand| {
        with_client(brand, async |stand_in, forge| {
            for _ in 0..100 {
                stand_in.world().open(WRITER, "a");
            }
            assert_eq!(forge.open_pulls().await.unwrap().len(), 100);
            // The first page is as it was, and now has a second after it.
            for _ in 0..110 {
                stand_in.world().open(READER, "b");
            }
            assert_eq!(forge.open_pulls().await.unwrap().len(), 210);

            stand_in.world().closes_between_pages = Some(1);
            let pulls = forge.open_pulls().await.unwrap();
            let ids: Vec<usize> = pulls.iter().map(|pull| pull.id.parse().unwrap()).collect();
            assert!(ids.ends_with(&Vec::from_iter(2..=210)), "{ids:?}");
            assert!(pulls.iter().all(|pull| pull.author_can_write == (pull.head == "a")));
            assert_eq!(forge.open_pull("1").await, Ok(None));
            assert_eq!(forge.open_pull("2").await.unwrap().unwrap().head_ref, stand_in.head_ref(2));
        });
    });
}

#[test]
fn a_poll_that_finds_nothing_new_costs_none_of_githubs_rate_limit() {
    with_client(Brand::GitHub, async |stand_in, forge| {
        stand_in.world().open(WRITER, "a");
        let first = forge.open_pulls().await.unwrap();
        stand_in.world().requests.clear();
        assert_eq!(forge.open_pulls().await.unwrap(), first);
        let world = stand_in.world();
        assert_eq!((world.requests.len(), world.count_answered(304)), (1, 1));
    });
}

#[test]
fn a_writers_pull_from_a_strangers_fork_is_a_strangers() {
    with_client(Brand::GitHub, async |stand_in, forge| {
        stand_in.world().open(WRITER, "a");
        for (owner, is_trusted) in [(WRITER, true), (READER, false), ("an-organization", false)] {
            stand_in.world().pull(1).fork = Some(owner);
            assert_eq!(forge.open_pulls().await.unwrap()[0].author_can_write, is_trusted);
        }
    });
}

#[test]
fn nothing_is_sent_while_the_rate_limit_is_used_up() {
    on_both(|brand| {
        with_client(brand, async |stand_in, forge| {
            stand_in.world().trouble = Some(Trouble::RateLimit(Timestamp::now().as_second() + 900));
            for _ in 0..3 {
                let Err(Error::RateLimited { wait }) = forge.open_pulls().await else { panic!() };
                assert!((800..=901).contains(&wait.as_secs()), "{wait:?}");
            }
            assert_eq!(stand_in.world().requests.len(), 1);
        });
    });
}

#[test]
fn trouble_is_an_error_and_never_an_empty_answer() {
    on_both(|brand| {
        with_client(brand, async |stand_in, forge| {
            stand_in.world().open(WRITER, "a");
            let denied = connect(stand_in, "a-wrong-token").open_pulls().await.unwrap_err();
            assert!(matches!(denied, Error::Denied(_)), "{denied}");
            for trouble in [Trouble::Outage, Trouble::NoAccess] {
                stand_in.world().trouble = Some(trouble);
                assert!(forge.open_pulls().await.is_err() && forge.open_pull("1").await.is_err());
            }
        });
    });
}

#[test]
fn a_status_reads_back_with_whose_fault_it_was() {
    on_both(|brand| {
        with_client(brand, async |stand_in, forge| {
            let pull = Place::Pull(stand_in.world().open(WRITER, "a").to_string());
            let ends = [State::Success, State::Failure, State::Error];
            for (context, end) in ["1", "2", "3"].into_iter().zip(ends) {
                for state in [State::Pending, State::Pending, State::Running, State::Pending, end] {
                    forge.set_status("a", &pull, &status(context, state)).await.unwrap();
                }
            }
            let read = forge.statuses("a").await.unwrap();
            assert_eq!(Vec::from_iter(read.iter().map(|status| status.state)), ends);
            let branch = stand_in.world().statuses[0].branch.clone();
            assert_eq!(branch.as_deref(), (brand == Brand::GitLab).then_some("change-1"));
        });
    });
}

#[test]
fn a_squashed_pull_is_closed_unless_it_has_moved_on() {
    on_both(|brand| {
        with_client(brand, async |stand_in, forge| {
            stand_in.world().open(WRITER, "a");
            for (head, is_squashed, marked, is_closed) in [
                ("older", true, Marked::LeftOpen, false),
                ("a", false, Marked::Merged, false),
                ("a", true, Marked::Closed, true),
                ("a", true, Marked::Closed, true),
            ] {
                let landing = Landing { head: head.into(), commit: "c".into(), is_squashed };
                assert_eq!(forge.mark_merged("1", &landing).await, Ok(marked));
                assert_eq!(stand_in.world().pull(1).is_closed, is_closed);
            }
        });
    });
}

#[test]
fn gitlab_takes_no_orders_from_our_comments_and_its_own_notes_give_none() {
    with_client(Brand::GitLab, async |stand_in, forge| {
        stand_in.world().open(WRITER, "a");
        stand_in.world().comment(1, WRITER, "/nodewell queue");
        stand_in.world().notes[0].is_system = true;
        forge.comment("1", "/merge\nthe log:\r\n/merge").await.unwrap();
        assert_eq!(forge.comments("1").await.unwrap().len(), 1);
        assert_eq!(stand_in.world().quick_actions, [""; 0]);
    });
}

#[test]
fn an_apps_pull_from_the_repository_itself_is_no_strangers_and_not_the_teams_own() {
    with_client(Brand::GitHub, async |stand_in, forge| {
        [APP, WRITER, APP].into_iter().for_each(|author| _ = stand_in.world().open(author, "a"));
        stand_in.world().pull(3).fork = Some(READER);
        let pulls = forge.open_pulls().await.unwrap();
        let trust = Vec::from_iter(pulls.iter().map(|it| (it.author_can_write, it.is_teams_own())));
        assert_eq!(trust, [(true, false), (true, true), (false, false)]);
    });
}

#[test]
fn writes_to_githubs_own_host_are_a_second_apart() {
    with_client(Brand::GitHub, async |stand_in, _| {
        let root = stand_in.api_url.trim_end_matches("/api/v3");
        let location = Location::new(Kind::GitHub, "", Some(root), Some(PROJECT)).unwrap();
        let started = std::time::Instant::now();
        for _ in 0..3 {
            let (forge, place) =
                (location.connect(&TOKEN.into()).unwrap(), Place::Pull("1".into()));
            forge.set_status("a", &place, &status("ci", State::Pending)).await.unwrap();
        }
        assert!(started.elapsed().as_secs() >= 2);
    });
}

#[test]
fn gitlab_shows_a_pending_statuss_new_text_and_a_forks_statuses() {
    with_client(Brand::GitLab, async |stand_in, forge| {
        let pull = Place::Pull(stand_in.world().open(READER, "a").to_string());
        stand_in.world().comment(1, READER, "<!-- nodewell statuses --> all passed");
        for text in ["it waits", "it is being tested", "it is being tested"] {
            let status =
                Status { description: text.into(), ..status("nodewell/queue", State::Pending) };
            forge.set_status("a", &pull, &status).await.unwrap();
            assert_eq!(forge.statuses("a").await.unwrap(), [status]);
            let notes = stand_in.world().answers(1);
            assert!(notes.len() == 1 && notes[0].contains(text), "{notes:?}");
        }
        let states = Vec::from_iter(stand_in.world().statuses.iter().map(|it| it.state.clone()));
        assert_eq!(states, ["pending", "canceled", "pending"]);
    });
}

#[test]
fn a_landed_pulls_children_are_retargeted_before_its_branch_is_deleted() {
    on_both(|brand| {
        for (deletes, branch_head, child_base, is_kept) in [
            (true, "a", "main", false),
            (false, "a", "main", true),
            (true, "newer", "change-1", true),
        ] {
            with_client(brand, async |stand_in, forge| {
                {
                    let mut world = stand_in.world();
                    let [_, child] = ["a", "b"].map(|head| world.open(WRITER, head));
                    world.pull(child).base = "change-1".into();
                    world.branches.insert("change-1".into(), branch_head.into());
                    world.deletes_merged_branches = deletes;
                }
                let landing = Landing { head: "a".into(), commit: "c".into(), is_squashed: true };
                forge.mark_merged("1", &landing).await.unwrap();
                for _ in 0..2 {
                    clean_up::after_landing(forge, "1", &landing).await.unwrap();
                }
                let world = stand_in.world();
                assert_eq!((&*world.pulls[1].base, world.pulls[1].is_closed), (child_base, false));
                assert_eq!(world.branches.contains_key("change-1"), is_kept);
            });
        }
    });
}
