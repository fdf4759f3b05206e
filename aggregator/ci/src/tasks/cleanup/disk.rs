//! Keeps what runs store within the operator's limits, and the disk from filling.

use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use bytesize::ByteSize;
use nodewell_base::alarm::{AlarmKind, Alarms};
use nodewell_base::disk;

use super::results::{self, RunFiles};
use crate::error::Result;
use crate::files::Files;
use crate::settings::Settings;
use crate::store::{Database, Store};
use crate::tasks::supervisor::{self, Task};

/// A reserve file of this size is deleted when the disk fills, so that a result can still be saved.
const RESERVE_BYTES: usize = 1 << 20;
const ROOM_FOR_RESERVE: ByteSize = ByteSize::mib(8);
const EVICTED: &str = "==> the log and artifacts were removed to stay within --results-max\n";

#[derive(Clone)]
pub struct Disk {
    pub db: Database,
    pub files: Files,
    pub alarms: Alarms,
}

impl Task for Disk {
    async fn run(&self, settings: &Arc<Settings>) {
        let floor = self.repeat(settings, Self::keep_floor);
        tokio::join!(floor, self.repeat(settings, Self::keep_limits));
    }

    fn forget(&self, settings: Option<&Settings>) {
        supervisor::clear_without(&self.alarms, &[AlarmKind::Disk], settings);
    }
}

impl Disk {
    async fn repeat(&self, settings: &Arc<Settings>, chore: fn(&Self, &Settings)) {
        loop {
            let (this, settings, started) = (self.clone(), settings.clone(), Instant::now());
            let _ = tokio::task::spawn_blocking(move || chore(&this, &settings)).await;
            tokio::time::sleep(disk::pause_after(started.elapsed())).await;
        }
    }

    fn keep_floor(&self, settings: &Settings) {
        let caches = &settings.runs.caches;
        let shortage = caches.store.keep_floor(caches.limits.floor).err();
        self.alarms
            .set(AlarmKind::Disk, shortage.map(|why| format!("{why}, so no cache is saved")));

        let reserve = self.files.reserve();
        let has_room = disk::free(&reserve).is_ok_and(|free| free > ROOM_FOR_RESERVE);
        if has_room && !reserve.exists() {
            // The bytes are random, since a filesystem may compress zeroes away.
            let bytes: Vec<u8> =
                std::iter::repeat_with(|| fastrand::u8(..)).take(RESERVE_BYTES).collect();
            let _ = std::fs::File::create(&reserve).and_then(|mut file| file.write_all(&bytes));
        } else if !has_room && self.alarms.is_raised(AlarmKind::RunsDatabase) {
            let _ = std::fs::remove_file(&reserve);
        }
    }

    fn keep_limits(&self, settings: &Settings) {
        let (caches, limits) = (&settings.runs.caches, &settings.runs.limits);
        if let Err(error) = caches.store.evict(caches.limits.total) {
            tracing::debug!("cannot evict caches: {error}");
        }
        let watched: Vec<_> = settings.repos.iter().map(|repo| self.files.mirror(repo)).collect();
        nodewell_git::bound_mirrors(self.files.mirrors(), limits.mirror, &watched);
        if let Err(error) = self.bound_results(limits.results) {
            tracing::error!("{error}");
        }
    }

    /// Removes the oldest logs and artifacts, but first those of runs that the database does not
    /// know, as after a restore. The runs themselves stay.
    fn bound_results(&self, limit: ByteSize) -> Result<()> {
        let mut found = results::by_run(&self.files);
        found.retain(|files| files.bytes > EVICTED.len() as u64);
        let mut total: u64 = found.iter().map(|files| files.bytes).sum();
        if total <= limit.as_u64() {
            return Ok(());
        }
        let is_known =
            |store: &Store, files: RunFiles| Ok((store.run(&files.run)?.is_some(), files));
        let mut found: Vec<_> =
            self.db.read(|store| found.into_iter().map(|it| is_known(store, it)).collect())?;
        found.sort_by_key(|(is_known, _)| *is_known);
        let in_use = self.db.read(Store::runs_in_use)?;
        for (is_known, files) in found.iter().filter(|(_, files)| !in_use.contains(&files.run)) {
            if total <= limit.as_u64() {
                break;
            }
            files.remove();
            if *is_known {
                let _ = std::fs::write(self.files.log(&files.run), EVICTED);
            }
            total -= files.bytes;
            let size = ByteSize(files.bytes);
            tracing::info!(
                run = %files.run,
                "removed its log and artifacts ({size}) to stay within --results-max, {limit}"
            );
        }
        Ok(())
    }
}
