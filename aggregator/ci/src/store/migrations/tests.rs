//! `tests/e2e/upgrade` opens what the first release really stored. These rows are its rare cases.

use std::path::Path;

use nodewell_sqlite as sqlite;

use super::ALL;
use crate::decide::pipelines::Input;
use crate::model::repository::RefHistory;
use crate::model::revision::RefKey;
use crate::model::run::Run;
use crate::model::state::{Archive, Cancellation, End, Obstacle, State, Status};
use crate::store::Store;

const MAIN: &str = "refs/heads/main";

/// Each row is a run's id, the digit of its commit, its status, its reason and its `schedule`.
fn migrate(folder: &Path, tip: &str, rows: &[[&str; 5]]) -> Store {
    let path = folder.join("ci.sqlite");
    let old = sqlite::open(&path, &ALL[..1]).unwrap().connection;
    old.execute_batch("INSERT INTO repos VALUES ('a/b')").unwrap();
    old.execute("INSERT INTO refs VALUES ('a/b', ?, ?)", [MAIN, &tip.repeat(40)]).unwrap();
    for [id, digit, status, reason, schedule] in rows {
        let sql = "INSERT INTO runs VALUES (NULL, ?1, 'a/b', 'ci', 'push', ?2, NULL, ?3, ?3, ?4,
                   iif(?4 = 'error', 'infrastructure', NULL), nullif(?5, ''),
                   'n1', 1, 1, 2, 3, ?6, NULL, NULL)";
        old.execute(sql, [id, MAIN, &digit.repeat(40), status, reason, schedule]).unwrap();
        old.execute("INSERT INTO attempts VALUES (?, 1, 'error', NULL, NULL, 'n1', 2, 3)", [id])
            .unwrap();
    }
    drop(old);
    Store::open(&path).unwrap().0
}

fn run(store: &Store, id: &str) -> Run {
    store.run(&id.into()).unwrap().unwrap()
}

#[test]
fn each_state_keeps_its_status_its_reason_and_its_meaning() {
    let folder = tempfile::tempdir().unwrap();
    let rows = [
        ["expired", "1", "error", "it \"expired\"", r#"{"hold":"credential","after":["x"]}"#],
        ["blocked", "2", "skipped", "it runs after x, which did not pass", r#"{"hold":"after"}"#],
        ["skipped", "3", "skipped", "no changed file matches its `paths`", r#"{"hold":null}"#],
        ["closed", "4", "cancelled", "the pull was closed", "{}"],
        ["other", "5", "cancelled", "its batch is gone", "{}"],
        [
            "told",
            "6",
            "running",
            "",
            r#"{"cancellation":"any words","is_wanted_back":true,"retries_used":2}"#,
        ],
    ];
    let store = migrate(folder.path(), "6", &rows);
    for [id, _, status, reason, _] in rows {
        let run = run(&store, id);
        assert_eq!([run.status().to_string(), run.reason().unwrap_or_default()], [status, reason]);
        assert_eq!(store.attempts(&run.id).unwrap().len(), 1);
    }
    let expired = store.deferred_runs().unwrap().remove(0);
    assert!(
        matches!(expired.obstacle(), Some(Obstacle::Credential { .. }))
            && expired.rules.after == ["x"]
    );
    assert!(!run(&store, "blocked").has_passed() && run(&store, "skipped").has_passed());
    assert_eq!(run(&store, "closed").state, State::Ended(End::Cancelled(Cancellation::PullClosed)));
    let told = store.started_runs().unwrap().remove(0).marks;
    assert!(told.cancellation.is_some() && told.is_wanted_back && told.retries_used == 2);
}

#[test]
fn a_ref_that_came_back_has_the_newest_pipeline_and_its_deploys_are_remembered() {
    let folder = tempfile::tempdir().unwrap();
    let deployed = r#"{"irreversible_step":"deploy"}"#;
    let store = migrate(
        folder.path(),
        "a",
        &[["back", "a", "queued", "", "{}"], ["left", "b", "success", "", deployed]],
    );
    assert_eq!([run(&store, "left").number, run(&store, "back").number], [1, 2]);
    let repository = store
        .repository(&"a/b".into(), &RefKey::of_pushes(MAIN.into()), &Input::HoldChanged)
        .unwrap();
    assert_eq!([repository.counters.next_number, repository.counters.trusted_from], [3, 3]);
    assert_eq!(&*repository.refs.values().next().unwrap().history.deployed["ci"].run, "left");
    assert_eq!(store.ready_runs(9).unwrap()[0].status(), Status::Queued);
}

#[test]
fn a_run_whose_artifacts_may_be_lost_is_not_taken_for_one_that_made_none() {
    let folder = tempfile::tempdir().unwrap();
    let evicted = "==> the log and artifacts were removed to stay within --results-max\n";
    for (name, text) in [
        ("logs/kept.log", ""),
        ("artifacts/kept.tar", ""),
        ("logs/none.log", ""),
        ("logs/evicted.log", evicted),
    ] {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let runs = [("kept", "1"), ("none", "2"), ("evicted", "3"), ("restored", "4")];
    let store =
        migrate(folder.path(), "4", &runs.map(|(id, digit)| [id, digit, "success", "", "{}"]));
    for (id, _) in runs {
        let expected = (id != "none").then(|| Archive(format!("{id}.tar")));
        assert_eq!(run(&store, id).pass().unwrap().archive, expected);
        assert_eq!(store.attempts(&id.into()).unwrap()[0].archive, expected);
    }
}

fn history(store: &Store) -> RefHistory {
    store.history(&"a/b".into(), &RefKey::of_pushes(MAIN.into())).unwrap()
}

#[test]
fn a_skip_names_the_run_before_it_only_if_that_passed() {
    let folder = tempfile::tempdir().unwrap();
    let rows = [
        ["green", "1", "success", "", r#"{"outlives_newer_push":true}"#],
        ["docs", "2", "skipped", "", "{}"],
        ["red", "3", "error", "", "{}"],
        ["more docs", "4", "skipped", "", "{}"],
    ];
    let store = migrate(folder.path(), "4", &rows);
    assert_eq!(run(&store, "docs").pass(), Some(run(&store, "green").pass().unwrap()));
    assert_eq!(run(&store, "more docs").pass(), None);
    let history = history(&store);
    assert_eq!(history.newest["ci"].number, store.run(&"red".into()).unwrap().unwrap().number);
    assert_eq!(&*history.deployed["ci"].run, "green");
    assert_eq!(history.deleted_at, None);
}

#[test]
fn a_ref_that_was_deleted_is_known_to_be() {
    let folder = tempfile::tempdir().unwrap();
    let old = sqlite::open(&folder.path().join("ci.sqlite"), &ALL[..1]).unwrap().connection;
    let rename =
        "CREATE TRIGGER rename AFTER INSERT ON refs BEGIN UPDATE refs SET ref = 'other'; END";
    old.execute_batch(rename).unwrap();
    let rows = [["old", "1", "success", "", "{}"], ["last", "2", "success", "", "{}"]];
    let store = migrate(folder.path(), "2", &rows);
    assert_eq!(history(&store).deleted_at, Some(run(&store, "last").revision.sha));
}
