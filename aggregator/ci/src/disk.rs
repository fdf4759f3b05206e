//! Keeps what runs store within the operator's limits, and the disk from filling.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytesize::ByteSize;
use nodewell_base::disk;
use nodewell_git as git;

use crate::run::Run;
use crate::service::Ci;
use crate::settings::Settings;
use crate::store;

/// Held back, so that the result of the run that filled the disk can still be recorded.
const RESERVE_BYTES: usize = 1 << 20;
const ROOM_FOR_RESERVE: ByteSize = ByteSize::mib(8);
/// An archive that is being stored has a temporary name, and a killed aggregator leaves it.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
const REMOVED: &str = "==> the log and artifacts were removed to stay within --results-max\n";

impl Ci {
    pub fn state_dir(&self) -> &Path {
        self.folders.results()
    }

    pub(crate) async fn keep_disk(self: &Arc<Self>, settings: &Arc<Settings>) {
        let floor = self.repeat(settings, Self::keep_floor);
        tokio::join!(floor, self.repeat(settings, Self::keep_limits));
    }

    async fn repeat(self: &Arc<Self>, settings: &Arc<Settings>, chore: fn(&Self, &Settings)) {
        loop {
            let (ci, settings, started) = (self.clone(), settings.clone(), Instant::now());
            let _ = tokio::task::spawn_blocking(move || chore(&ci, &settings)).await;
            tokio::time::sleep(disk::pause_after(started.elapsed())).await;
        }
    }

    fn keep_floor(&self, settings: &Settings) {
        let caches = &settings.runs.caches;
        let shortage = caches.store.keep_floor(caches.limits.floor).err();
        self.set_problem("runs.disk", shortage.map(|why| format!("{why}, so no cache is saved")));

        let reserve = self.folders.reserve();
        let has_room = disk::free(&reserve).is_ok_and(|free| free > ROOM_FOR_RESERVE);
        if has_room && !reserve.exists() {
            // Random, since a filesystem may store zeroes in no room at all.
            let bytes: Vec<u8> =
                std::iter::repeat_with(|| fastrand::u8(..)).take(RESERVE_BYTES).collect();
            let _ = std::fs::File::create(&reserve).and_then(|mut file| file.write_all(&bytes));
        } else if !has_room && self.problems.borrow().contains_key("runs.database") {
            let _ = std::fs::remove_file(&reserve);
        }
    }

    fn keep_limits(&self, settings: &Settings) {
        let (caches, limits) = (&settings.runs.caches, &settings.runs.limits);
        if let Err(error) = caches.store.evict(caches.limits.total) {
            tracing::debug!("cannot tidy the caches: {error}");
        }
        let watched: Vec<_> = settings.repos.iter().map(|repo| self.folders.mirror(repo)).collect();
        git::bound_mirrors(self.folders.mirrors(), limits.mirror, &watched);
        if let Err(error) = self.bound_results(limits.results) {
            tracing::error!("{error}");
        }
    }

    /// Removes the oldest runs' logs and artifacts. The runs themselves stay.
    fn bound_results(&self, limit: ByteSize) -> store::Result<()> {
        let results = results_by_run(self.folders.results());
        let mut total: u64 = results.iter().map(|stored| stored.size).sum();
        for Stored { run, size, .. } in results {
            if total <= limit.as_u64() {
                break;
            }
            let state = self.state();
            let Some(run) = state.store.run(&run)? else { continue };
            // A run that waits in `after` is yet to get these artifacts.
            if state.store.runs_of(&run.subject())?.iter().any(Run::is_pending) {
                continue;
            }
            let _ = std::fs::remove_file(self.folders.artifacts(&run));
            let _ = std::fs::write(self.folders.log(&run), REMOVED);
            total -= size;
            tracing::info!(
                "removed the log and artifacts of run {} ({}): all would take more than \
                 --results-max, {limit}",
                run.id,
                ByteSize(size)
            );
        }
        Ok(())
    }
}

struct Stored {
    run: String,
    size: u64,
    written: SystemTime,
}

/// The oldest first, without those that were removed already. Removes abandoned drafts.
fn results_by_run(results: &Path) -> Vec<Stored> {
    let mut by_run: HashMap<String, Stored> = HashMap::new();
    let folders = ["logs", "artifacts"].map(|name| results.join(name).read_dir());
    for entry in folders.into_iter().flatten().flatten().flatten() {
        let run = entry.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let Ok(facts) = entry.metadata() else { continue };
        let written = facts.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        if run.starts_with(".tmp") {
            if written.elapsed().is_ok_and(|age| age > ABANDONED_AFTER) {
                let _ = std::fs::remove_file(entry.path());
            }
            continue;
        }
        by_run.entry(run.clone()).or_insert(Stored { run, size: 0, written }).size += facts.len();
    }
    let mut all: Vec<_> =
        by_run.into_values().filter(|it| it.size > REMOVED.len() as u64).collect();
    all.sort_by_key(|stored| stored.written);
    all
}
