use super::*;

const FIRST: Migration = Migration::sql(
    2,
    "CREATE TABLE runs (id PRIMARY KEY); CREATE TABLE attempts (run REFERENCES runs ON DELETE CASCADE);
     INSERT INTO runs VALUES (1); INSERT INTO attempts VALUES (1)",
);
const REBUILD: Migration = Migration::sql(
    3,
    "CREATE TABLE new (id PRIMARY KEY); INSERT INTO new SELECT * FROM runs;
     DROP TABLE runs; ALTER TABLE new RENAME TO runs",
);

fn place() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.sqlite");
    (folder, path)
}

fn attempts(db: &Connection) -> u32 {
    db.query_row("SELECT count(*) FROM attempts", [], |row| row.get(0)).unwrap()
}

/// Leaves the last write in the log, as a crash does.
fn crash(db: Connection) {
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
}

#[test]
fn rebuilding_a_table_keeps_the_rows_that_refer_to_it() {
    let (_folder, path) = place();
    open(&path, &[FIRST]).unwrap();
    let db = open(&path, &[FIRST, REBUILD]).unwrap().connection;
    assert_eq!(attempts(&db), 1);
    db.execute("DELETE FROM runs", []).unwrap();
    assert_eq!(attempts(&db), 0);
}

#[test]
fn a_migration_that_leaves_a_dangling_row_changes_nothing() {
    let (_folder, path) = place();
    open(&path, &[FIRST]).unwrap();
    let code = |db: &Connection| db.execute_batch("DELETE FROM runs");
    let steps = [FIRST, REBUILD, Migration { version: 4, sql: "", code: Some(code) }];
    let refusal = open(&path, &steps).err().unwrap();
    assert!(matches!(refusal.cause, Cause::DanglingRow(table) if table == "attempts"));
    assert_eq!(attempts(&open(&path, &[FIRST]).unwrap().connection), 1);
}

#[test]
fn a_format_that_is_not_known_is_refused_untouched() {
    let (_folder, path) = place();
    crash(open(&path, &[FIRST, REBUILD]).unwrap().connection);
    let bytes =
        || [path.clone(), path.with_extension("sqlite-wal")].map(|it| fs::read(it).unwrap());
    let before = bytes();
    let cause = |steps: &[Migration]| open(&path, steps).err().unwrap().cause;
    assert!(matches!(cause(&[FIRST]), Cause::Newer { version: 3, newest: 2 }));
    assert!(matches!(cause(&[Migration::sql(4, "")]), Cause::Unreleased(3)));
    assert!(bytes() == before);
}

#[test]
fn an_origin_lasts_until_the_caller_has_acted_on_it() {
    let (_folder, path) = place();
    let origins = |path: &Path| {
        [false, true, false].map(|acts| {
            let Opened { connection, origin } = open(path, &[FIRST]).unwrap();
            acts.then(|| mark_in_use(&connection).unwrap());
            origin
        })
    };
    assert_eq!(origins(&path), [Origin::New, Origin::New, Origin::InUse]);

    let [marked, unmarked] = ["marked", "unmarked"].map(|name| path.with_file_name(name));
    back_up(&path, &marked).unwrap();
    // A person may look into a backup with a tool that changes its journal mode.
    Connection::open(&marked).unwrap().execute_batch("PRAGMA journal_mode = WAL").unwrap();
    open_to_read(&path).unwrap().execute("VACUUM INTO ?", [unmarked.to_str()]).unwrap();
    for copy in [marked, unmarked] {
        assert_eq!(origins(&copy), [Origin::Backup, Origin::Backup, Origin::InUse]);
    }
    fs::write(&path, "").unwrap();
    assert_eq!(origins(&path)[0], Origin::New);
}

#[test]
fn a_backup_unpacked_over_a_crashed_database_is_not_mixed_with_its_log() {
    let (_folder, path) = place();
    let (db, copy) = (open(&path, &[FIRST]).unwrap().connection, path.with_file_name("copy"));
    back_up(&path, &copy).unwrap();
    mark_in_use(&db).unwrap();
    db.execute("INSERT INTO attempts VALUES (1)", []).unwrap();
    crash(db);
    fs::rename(copy, &path).unwrap();
    let restored = open(&path, &[FIRST]).unwrap();
    assert_eq!((attempts(&restored.connection), restored.origin), (1, Origin::Backup));
}
