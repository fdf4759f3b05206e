//! What no test can wait for, written into `fleet.sqlite`: a day of history, and thousands of nodes.

use nodewell_tests::fleet::Aggregator;
use nodewell_tests::wait_for;
use prost::Message;
use rusqlite::{Connection, params};

const BUCKET_SECONDS: i64 = 900;
const BUCKETS: i64 = 96;

/// The `spreads` column.
#[derive(Message)]
struct Spreads {
    #[prost(uint32, repeated, tag = "1")]
    numbers: Vec<u32>,
    #[prost(float, repeated, tag = "2")]
    values: Vec<f32>,
}

fn open(aggregator: &Aggregator) -> Connection {
    Connection::open(aggregator.state_dir.join("fleet.sqlite")).unwrap()
}

/// Gives each series of the node a day that ends at its present value.
pub fn add_a_day(aggregator: &Aggregator, node: &str) {
    let db = open(aggregator);
    let present: Vec<u8> = wait_for("the node's first bucket", || {
        db.query_one(
            "SELECT spreads FROM buckets WHERE node = ? ORDER BY at DESC LIMIT 1",
            [node],
            |row| row.get(0),
        )
        .ok()
    });
    let present = Spreads::decode(&present[..]).unwrap();
    let key = |number: &u32| -> String {
        let sql = "SELECT key FROM series WHERE node = ? AND number = ?";
        db.query_one(sql, params![node, number], |row| row.get(0)).unwrap()
    };
    let keys: Vec<_> = present.numbers.iter().map(key).collect();
    let (now, mut random, mut load) =
        (jiff::Timestamp::now().as_second(), fastrand::Rng::with_seed(7), 0.0);
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    for age in 1..=BUCKETS {
        load = 0.75 * load + 0.5 * (random.f32() - 0.5);
        let values = keys.iter().zip(present.values.chunks(3)).flat_map(|(key, spread)| {
            let factor = match key.as_str() {
                "temperature_celsius" => 1.0 + 0.3 * load + 0.03 * random.f32(),
                "used_percent" => 1.0 + 0.5 * load,
                key if key.ends_with("avg60") => (1.0 + 2.0 * load + 0.4 * random.f32()).max(0.0),
                _ => 1.0,
            };
            [spread[1] * factor; 3]
        });
        let spreads = Spreads { numbers: present.numbers.clone(), values: values.collect() };
        let row =
            params![node, BUCKET_SECONDS, now - age * BUCKET_SECONDS, spreads.encode_to_vec()];
        db.execute("INSERT INTO buckets VALUES (?, ?, ?, ?)", row).unwrap();
    }
    db.execute_batch("COMMIT").unwrap();
}

/// Copies the stored nodes under new names until there are so many. The aggregator must be stopped.
pub fn multiply_nodes(aggregator: &Aggregator, total: u32) {
    let sql = format!(
        "CREATE TEMP TABLE copies AS
         WITH RECURSIVE
             old AS (SELECT name, row_number() OVER () - 1 AS place, count(*) OVER () AS count FROM nodes),
             numbers(n) AS (SELECT count(*) FROM nodes UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {total})
         SELECT name AS original, printf('rack%03d-%02d', n / 40, n % 40) AS name
         FROM numbers JOIN old ON place = (n * n / 7 + n) % count;
         INSERT INTO nodes SELECT copies.name, record FROM copies JOIN nodes ON nodes.name = original;
         INSERT INTO snapshots SELECT copies.name, snapshot FROM copies JOIN snapshots ON node = original;"
    );
    open(aggregator).execute_batch(&sql).unwrap();
}
