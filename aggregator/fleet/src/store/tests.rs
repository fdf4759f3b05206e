use std::time::Duration;

use nodewell_proto::Grade;
use tempfile::TempDir;

use super::schema::MIGRATIONS;
use super::series::RETENTION;
use super::*;
use crate::series::Spread;
use crate::{CheckFilter, Event, SeriesName, State};

const NODE: &str = "rack3-07";
/// A migration does not compile without sample rows.
const ROWS: [&str; MIGRATIONS.len()] =
    [include_str!("migrations/1-rows.sql"), include_str!("migrations/2-rows.sql")];

fn store() -> (TempDir, Store) {
    let dir = TempDir::new().unwrap();
    let store = Store::open(&dir.path().join("fleet.sqlite")).unwrap();
    lock(&store.writer).pragma_update(None, "synchronous", "OFF").unwrap();
    (dir, store)
}

fn headlines(store: &Store) -> Vec<String> {
    let query = EventQuery { node: Some(NODE.into()), before: None, limit: 99_999 };
    let events = events::select(&lock(&store.reader), &query).unwrap();
    events
        .iter()
        .map(|stored| format!("{} {}", stored.event.headline(), stored.event.summary))
        .collect()
}

fn all_series(store: &Store) -> Vec<Series> {
    let query =
        SeriesQuery { check: CheckFilter::default(), key: None, since: Timestamp::UNIX_EPOCH };
    series::select(&lock(&store.reader), NODE, &query).unwrap()
}

fn notes(notes: impl IntoIterator<Item = (u64, Timestamp)>) -> Batch {
    let new = |(number, at): (u64, _)| NewEvent {
        event: Event { at, ..Event::note(NODE, &number.to_string()) },
        origin: Some(number),
    };
    Batch { events: notes.into_iter().map(new).collect(), ..Batch::default() }
}

fn bucket(at: Timestamp, identity: &str, value: f32) -> (String, Bucket) {
    let [check, identity, subject, key] =
        ["disk.smart", identity, "nvme0", "celsius"].map(String::from);
    let name = SeriesName { check, identity, subject, key };
    (NODE.into(), Bucket { at, spreads: vec![(name, Spread::of(value))] })
}

#[test]
fn a_filled_database_of_every_version_is_migrated_and_read() {
    for version in 1..=MIGRATIONS.len() {
        let dir = TempDir::new().unwrap();
        let path = dir.path().join("fleet.sqlite");
        let old = Connection::open(&path).unwrap();
        for (migration, rows) in MIGRATIONS.iter().zip(ROWS).take(version) {
            old.execute_batch(&format!("{migration}{rows}")).unwrap();
        }
        old.pragma_update(None, "user_version", version as u32).unwrap();
        drop(old);

        let store = Store::open(&path).unwrap();
        let Loaded { nodes, ledger, last_event_id } = store.load().unwrap();
        let (_, record, report) = &nodes[0];
        assert_eq!((record.state, record.key.as_deref()), (State::Lost, Some("ab12")));
        assert_eq!(record.acknowledged[0].fault.evidence["media_errors"], 1.into());
        assert_eq!(report.as_ref().unwrap().verdict.grade, Grade::Fail);
        assert!(ledger.tokens[0].rejoin);
        assert_eq!(ledger.silences[0].target(), "rack3-07 disk");
        assert_eq!((ledger.alarms.len(), ledger.delivered["ff"], last_event_id), (1, 7, 7));
        assert_eq!(headlines(&store), ["disk.smart nvme0: pass → fail read-only"]);

        let buckets = vec![bucket(Timestamp::now(), "S2", 50.0)];
        store.write(&Batch { buckets, ..Batch::default() }).unwrap();
        let means: Vec<_> = all_series(&store).iter().map(|series| series.points[0].mean).collect();
        assert_eq!(means, if version == 1 { vec![50.0] } else { vec![41.0, 50.0] });
    }
}

#[test]
fn a_newer_database_is_refused_untouched() {
    let (dir, store) = store();
    lock(&store.writer).pragma_update(None, "user_version", 99).unwrap();
    drop(store);
    let path = dir.path().join("fleet.sqlite");
    let before = std::fs::read(&path).unwrap();
    let error = Store::open(&path).err().unwrap();
    assert!(crate::error::root_cause(&error).starts_with("it has version 99"));
    assert!(std::fs::read(&path).unwrap() == before);
}

#[test]
fn an_event_that_is_sent_twice_is_stored_once() {
    let (_dir, store) = store();
    for numbers in [1..=2, 1..=3] {
        store.write(&notes(numbers.map(|number| (number, Timestamp::now())))).unwrap();
    }
    assert_eq!(headlines(&store), ["note 3", "note 2", "note 1"]);
}

#[test]
fn events_are_bounded_by_age_and_by_count() {
    let (_dir, store) = store();
    let now = Timestamp::now();
    let days_ago = |days: u64| (days, now - Duration::from_hours(24 * days));
    store.write(&notes([401, 399].map(days_ago))).unwrap();
    store.thin(&[NODE.into()], now).unwrap();
    assert_eq!(headlines(&store), ["note 399"]);

    store.write(&notes((1_000..11_005).map(|number| (number, now)))).unwrap();
    store.thin(&[NODE.into()], now).unwrap();
    let kept = headlines(&store);
    assert_eq!((kept.len(), kept[9_999].as_str()), (10_000, "note 1005"));
}

#[test]
fn series_thin_with_age_and_keep_their_extremes() {
    const DAYS: u64 = 450;
    let (_dir, store) = store();
    let start = Timestamp::from_second(1_767_225_600).unwrap();
    for day in 0..DAYS {
        // The last days have every minute. A drive is swapped on day 10, and runs hot once on day 100.
        let minutes = (0..1_440).step_by(if day < DAYS - 4 { 240 } else { 1 });
        let buckets = minutes.map(|minute| {
            let at = start + Duration::from_mins(day * 1_440 + minute);
            let value = if (day, minute) == (100, 240) { 100.0 } else { 40.0 };
            bucket(at, if day < 10 { "old" } else { "new" }, value)
        });
        store.write(&Batch { buckets: buckets.collect(), ..Batch::default() }).unwrap();
        store.thin(&[NODE.into()], start + Duration::from_hours(24 * (day + 1))).unwrap();
    }

    let [series] = &all_series(&store)[..] else { panic!("the old drive has aged out") };
    let count = |width| series.points.iter().filter(|point| point.seconds == width).count();
    assert_eq!(RETENTION.map(|(width, _)| count(width)), [360, 264, 162, 370]);
    let hottest = series.points.iter().max_by(|a, b| a.max.total_cmp(&b.max)).unwrap();
    assert_eq!((hottest.min, hottest.mean.round(), hottest.max), (40.0, 50.0, 100.0));
    let names: u32 =
        lock(&store.reader).query_row("SELECT count(*) FROM series", [], |row| row.get(0)).unwrap();
    assert_eq!(names, 1);
}
