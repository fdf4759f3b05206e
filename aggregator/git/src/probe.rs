//! Asks a remote whether it answers, and fetches and writes nothing.

use std::path::Path;
use std::time::Duration;

use crate::command::Git;
use crate::{Error, Remote};

const TIME_LIMIT: Duration = Duration::from_secs(30);

impl Remote {
    pub async fn count_branches(&self) -> Result<usize, Error> {
        let listing =
            Git::with_remote(Path::new("/"), self).args(["ls-remote", "--heads", "origin"]);
        Ok(listing.time_limit(TIME_LIMIT).text().await?.lines().count())
    }
}
