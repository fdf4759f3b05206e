use std::time::Duration;

use tempfile::TempDir;

use super::series::RETENTION;
use super::*;
use crate::model::event::Event;
use crate::model::series::{SeriesName, Spread};
use crate::model::silence::CheckFilter;

const NODE: &str = "rack3-07";

fn store() -> (TempDir, Store) {
    let dir = TempDir::new().unwrap();
    let (store, _) = Store::open(dir.path()).unwrap();
    store.writer().pragma_update(None, "synchronous", "OFF").unwrap();
    (dir, store)
}

fn headlines(store: &Store) -> Vec<String> {
    let query = EventQuery { node: Some(NODE.into()), before: None, limit: 99_999 };
    let events = store.events(&query).unwrap();
    events
        .iter()
        .map(|stored| format!("{} {}", stored.event.headline(), stored.event.summary))
        .collect()
}

fn all_series(store: &Store) -> Vec<Series> {
    let query =
        SeriesQuery { check: CheckFilter::default(), key: None, since: Timestamp::UNIX_EPOCH };
    store.series(NODE, &query).unwrap()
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
    let name = SeriesName { check, identity, subject, key, serial: String::new() };
    (NODE.into(), Bucket { at, spreads: vec![(name, Spread::of(value))] })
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
    store.apply_retention(&[NODE.into()], now).unwrap();
    assert_eq!(headlines(&store), ["note 399"]);

    store.write(&notes((1_000..11_005).map(|number| (number, now)))).unwrap();
    store.apply_retention(&[NODE.into()], now).unwrap();
    let kept = headlines(&store);
    assert_eq!((kept.len(), kept[9_999].as_str()), (10_000, "note 1005"));
}

#[test]
fn series_are_downsampled_with_age_and_keep_their_extremes() {
    const DAYS: u64 = 450;
    let (_dir, store) = store();
    let start = Timestamp::from_second(1_767_225_600).unwrap();
    for day in 0..DAYS {
        // The last days have every minute. A drive is swapped on day 10, and runs hot once on day
        // 100.
        let minutes = (0..1_440).step_by(if day < DAYS - 4 { 240 } else { 1 });
        let buckets = minutes.map(|minute| {
            let at = start + Duration::from_mins(day * 1_440 + minute);
            let value = if (day, minute) == (100, 240) { 100.0 } else { 40.0 };
            bucket(at, if day < 10 { "old" } else { "new" }, value)
        });
        store.write(&Batch { buckets: buckets.collect(), ..Batch::default() }).unwrap();
        store
            .apply_retention(&[NODE.into()], start + Duration::from_hours(24 * (day + 1)))
            .unwrap();
    }

    let [series] = &all_series(&store)[..] else { panic!("the old drive has aged out") };
    let count = |width| series.points.iter().filter(|point| point.seconds == width).count();
    assert_eq!(RETENTION.map(|(width, _)| count(width)), [360, 264, 162, 370]);
    let hottest = series.points.iter().max_by(|a, b| a.max.total_cmp(&b.max)).unwrap();
    assert_eq!((hottest.min, hottest.mean.round(), hottest.max), (40.0, 50.0, 100.0));
    let names: u32 =
        store.reader().query_row("SELECT count(*) FROM series", [], |row| row.get(0)).unwrap();
    assert_eq!(names, 1);
}
