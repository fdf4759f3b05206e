//! The list of an attempt's tests, as JSON in zstd. It can be as large as a log, so it is a file
//! with the log's retention.

use std::io;
use std::path::Path;

use crate::model::test_results::Test;

pub fn write(path: &Path, tests: &[Test]) -> io::Result<()> {
    std::fs::write(path, zstd::encode_all(&serde_json::to_vec(tests)?[..], 0)?)
}

pub fn read(path: &Path) -> io::Result<Vec<Test>> {
    Ok(serde_json::from_slice(&zstd::decode_all(std::fs::File::open(path)?)?)?)
}
