//! Watches the object store's health, and has its garbage removed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use nodewell_base::alarm::{AlarmKind, Alarms};
use nodewell_runner::bucket::Bucket;
use nodewell_runner::sweep;
use tokio::time::{sleep, timeout};

use crate::files::Files;
use crate::settings::Settings;
use crate::tasks::supervisor::Task;

const MIN_PAUSE: Duration = Duration::from_secs(1);
/// The end of an attempt starts a sweep sooner.
const BETWEEN_SWEEPS: Duration = Duration::from_secs(60);
/// The pause after a sweep is this multiple of the sweep's duration.
const IDLE_FACTOR: u32 = 20;
const MAX_PAUSE: Duration = Duration::from_mins(10);

pub struct BucketKeeper {
    pub files: Files,
    pub alarms: Alarms,
}

impl Task for BucketKeeper {
    async fn run(&self, settings: &Arc<Settings>) {
        let Some(bucket) = &settings.runs.bucket else { return std::future::pending().await };
        let raise = bucket.keep_probing(|alarm| self.alarms.set(AlarmKind::Store, alarm));
        tokio::join!(raise, self.keep_sweeping(bucket, settings));
    }

    fn forget(&self, settings: Option<&Settings>) {
        if settings.is_none_or(|settings| settings.runs.bucket.is_none()) {
            self.alarms.clear(AlarmKind::Store);
        }
    }
}

impl BucketKeeper {
    async fn keep_sweeping(&self, bucket: &Bucket, settings: &Settings) {
        loop {
            let started = Instant::now();
            // A restored copy may be a rehearsal, while the original still needs these objects.
            if !self.alarms.is_raised(AlarmKind::Restored) {
                sweep::sweep(bucket, &settings.runs.caches.store, Some(self.files.archives()))
                    .await;
            }
            sleep((started.elapsed() * IDLE_FACTOR).clamp(MIN_PAUSE, MAX_PAUSE)).await;
            let _ = timeout(BETWEEN_SWEEPS, sweep::until_garbage(bucket)).await;
        }
    }
}
