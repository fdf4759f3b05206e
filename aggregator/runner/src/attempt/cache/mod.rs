//! A run's own copy of a cache: putting it into the sandbox, and taking it out after a pass.

mod save;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytesize::ByteSize;
use nodewell_base::units::show_duration;

use super::control::Control;
use super::shell::{Shell, quote};
use super::{Attempt, Stopped, transfer};
use crate::Fault;
use crate::cache::{Base, Description, Filter, Key, Rights, Sources};
use crate::executor::{Place, Sandbox};

/// A file that is made before the first step. A source that is not older was changed by a step.
const STARTED: &str = "started";
/// A source may be in the future when a node's clock is ahead. That only costs a rebuild.
const LONGEST_WAIT_FOR_CLOCK: Duration = Duration::from_secs(2);
/// The kernel dates files by a clock that moves only at each tick.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(20);

pub struct RunCache<'a> {
    attempt: &'a Attempt<'a>,
    /// Of the run's own ref.
    key: Key,
    promotes: bool,
    base: Option<Arc<Base>>,
    filter: Arc<Filter>,
}

impl<'a> RunCache<'a> {
    /// `None` if the workflow caches nothing here. It sets the times of the checkout's files.
    pub async fn prepare(
        attempt: &'a Attempt<'a>,
        place: &Place,
        with_secrets: bool,
        may_be_warm: bool,
    ) -> Result<Option<Self>, Fault> {
        let Attempt { subject, workflow, caches, .. } = attempt;
        let roots = roots(attempt, place);
        if roots.is_empty() {
            return Ok(None);
        }
        let image = workflow.image.as_deref().or(attempt.default_image);
        let key = Key {
            repo: subject.repo.clone(),
            workflow: workflow.name.clone(),
            full_ref: subject.full_ref.clone(),
            image: image.filter(|_| place.is_container).map(String::from),
            with_secrets,
        };
        let Rights { reads, promotes } =
            Rights::of(subject, attempt.mirror.default_branch(), caches.are_pulls_cold);
        let base = match may_be_warm {
            true => find_base(attempt, &key, &reads, &roots).await.map(Arc::new),
            false => None,
        };
        let sources = date_sources(attempt.work.join("checkout"), base.clone()).await;
        let sources = sources.map_err(Fault::cannot("read the checkout"))?;
        let filter = Arc::new(Filter { roots, workspace_name: place.workspace_name, sources });
        Ok(Some(Self { attempt, key, promotes, base, filter }))
    }

    /// After the checkout is in.
    pub async fn restore(&self, sandbox: &dyn Sandbox, control: &Control) -> Result<(), Stopped> {
        if let Some(base) = &self.base {
            let (started, source, filter) = (Instant::now(), base.clone(), self.filter.clone());
            let pack = move |out| source.unpack(&filter, out);
            let shell = Shell::open(sandbox).await?;
            let sending = transfer::send(self.attempt, sandbox.place(), shell, "-xpof", pack);
            let Description { key, sha, unpacked_bytes, .. } = &base.trailer.description;
            if let Err(why) = sending.await? {
                return Err(Stopped::Spoiled(format!(
                    "that of {} did not unpack: {why}",
                    key.full_ref
                )));
            }
            self.attempt.log.note(format_args!(
                "cache: warm from {} at {}, {} ({} stored) in {}",
                key.full_ref,
                sha.short(),
                ByteSize(*unpacked_bytes),
                base.size,
                show_duration(started.elapsed())
            ));
        }
        if self.promotes {
            let newest = Duration::from_secs(self.filter.sources.newest_file.saturating_add(1));
            let wait = newest.saturating_add(FILE_CLOCK_LAG).saturating_sub(since_1970());
            tokio::time::sleep(wait.min(LONGEST_WAIT_FOR_CLOCK + FILE_CLOCK_LAG)).await;
            let started = quote(&sandbox.place().scratch(STARTED));
            control.ask(&format!("true >{started}; answer")).await?;
        }
        Ok(())
    }
}

/// From the top of the sandbox, and none inside another.
fn roots(attempt: &Attempt<'_>, place: &Place) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for path in &attempt.workflow.cache {
        if path.is_absolute() && !place.is_container {
            let why = "the shell executor ignores absolute paths";
            attempt.log.note(format_args!("warning: {path} is not cached: {why}"));
        } else {
            roots.push(path.below_root(place.workspace_name));
        }
    }
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(outer));
    roots
}

/// If there is none, the log says that the run is cold.
async fn find_base(
    Attempt { caches, log, .. }: &Attempt<'_>,
    own: &Key,
    refs: &[String],
    roots: &[PathBuf],
) -> Option<Base> {
    let overlaps =
        |old: &PathBuf| roots.iter().any(|it| it.starts_with(old) || old.starts_with(it));
    for full_ref in refs {
        let (store, key) =
            (caches.store.clone(), Key { full_ref: full_ref.clone(), ..own.clone() });
        match blocking(move || store.open(&key)).await {
            Ok(Some(base)) if base.trailer.roots.iter().any(overlaps) => return Some(base),
            Ok(_) => {}
            Err(error) => log.note(format_args!("cache: that of {full_ref} is dropped: {error}")),
        }
    }
    let kind = if own.with_secrets { "with" } else { "without" };
    log.note(match refs {
        [] => "cache: cold, since the operator set --cold-pulls".to_owned(),
        _ => format!("cache: cold, with none of {} for runs {kind} secrets", refs.join(" or ")),
    });
    None
}

/// New files get a second that has passed if they can, so that a step's change to one shows.
async fn date_sources(checkout: PathBuf, base: Option<Arc<Base>>) -> io::Result<Sources> {
    blocking(move || {
        let after_base = base.as_ref().map_or(0, |base| base.trailer.clock.saturating_add(1));
        let known = base.map(|base| base.source_times()).transpose()?.unwrap_or_default();
        Sources::date(&checkout, &known, after_base.max(since_1970().as_secs().saturating_sub(1)))
    })
    .await
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
