//! Picks the entry of a drive's self-test log that decides its result.

use nodewell_proto::SelfTest;

pub(super) struct Logged {
    pub test: SelfTest,
    pub is_long: bool,
}

/// The newest test decides, but a short test reads too little of the drive to clear a long one that
/// failed.
pub(super) fn deciding_test(newest_first: impl Iterator<Item = Logged>) -> Option<SelfTest> {
    let mut entries = newest_first;
    let newest = entries.next()?;
    if newest.is_long || !newest.test.passed {
        return Some(newest.test);
    }
    let failed_long = entries.find(|it| it.is_long).filter(|it| !it.test.passed);
    Some(failed_long.unwrap_or(newest).test)
}
