//! Choosing the cache that a run starts from, and putting it into the sandbox.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytesize::ByteSize;
use nodewell_base::shell_quote;
use nodewell_base::units::show_duration;
use nodewell_transfer::Failure;
use nodewell_transfer::protocol::Target;

use crate::attempt::context::{Attempt, within_transfer_limit};
use crate::attempt::control::Control;
use crate::attempt::direct::Link;
use crate::attempt::shell::Shell;
use crate::attempt::start_over::StartOver;
use crate::attempt::upload::{self, Unpacked};
use crate::blocking::blocking;
use crate::cache::{Base, Description, Filter, HeldSecrets, Key, Rights, Sources};
use crate::checkout::Checkout;
use crate::executor::{Sandbox, SandboxPaths, Stopped};
use crate::fault::Fault;
use crate::secrets::Granted;

/// A file that is made before the first step. A source that is not older was changed by a step.
pub const STARTED: &str = "started";
/// A source may be in the future when a node's clock is ahead. That only costs a rebuild.
const MAX_WAIT_FOR_CLOCK: Duration = Duration::from_secs(2);
/// The kernel dates files by a clock that moves only at each tick.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(20);

pub struct RunCache<'a> {
    pub(super) attempt: &'a Attempt<'a>,
    /// The cache key of the run's own ref.
    pub(super) key: Key,
    pub(super) promotes: bool,
    pub(super) base: Option<Arc<Base>>,
    pub(super) filter: Arc<Filter>,
    /// The secrets that the run's copy may hold once the steps have run.
    pub(super) secrets: HeldSecrets,
}

impl<'a> RunCache<'a> {
    /// `None` if the workflow caches nothing here.
    pub async fn prepare(
        attempt: &'a Attempt<'a>,
        paths: &SandboxPaths,
        checkout: &Checkout,
        granted: &Granted,
        may_be_warm: bool,
    ) -> Result<Option<Self>, Fault> {
        let Attempt { revision, job, .. } = attempt;
        let roots = roots(attempt, paths);
        if roots.is_empty() {
            return Ok(None);
        }
        let image = job.image.as_deref().or(attempt.default_image);
        let key = Key {
            repo: revision.repo.clone(),
            workflow: job.full_name(),
            full_ref: revision.full_ref.clone(),
            image: image.filter(|_| paths.is_container).map(String::from),
            with_secrets: !granted.is_empty(),
        };
        let Rights { reads, promotes } = attempt.cache_rights();
        let search = Search { attempt, own: &key, roots: &roots, granted, paths };
        let base = if may_be_warm { search.find(&reads).await.map(Arc::new) } else { None };
        let sources = date_sources(checkout.folder.clone(), base.clone()).await;
        let filter = Arc::new(Filter {
            roots,
            workspace_name: paths.workspace_name.clone(),
            host_path: (!paths.is_container).then(|| paths.root.clone()),
            sources: sources.map_err(Fault::cannot("read the checkout"))?,
        });
        let has_unknown = base.as_ref().is_some_and(|base| base.trailer.secrets.has_unknown);
        let secrets = HeldSecrets::new(granted.values(), has_unknown);
        Ok(Some(Self { attempt, key, promotes, base, filter, secrets }))
    }

    pub fn filter(&self) -> Arc<Filter> {
        self.filter.clone()
    }

    /// Call this after the checkout is unpacked. A cache never fails a run, so whatever stops it is
    /// a [`StartOver`].
    pub async fn restore(
        &self,
        sandbox: &dyn Sandbox,
        control: &Control,
    ) -> Result<Option<StartOver>, Stopped> {
        if let Some(base) = &self.base {
            let (started, link) = (Instant::now(), Link::to(self.attempt, sandbox));
            let direct = link.as_ref().zip(base.trailer.blob.clone());
            let way = if direct.is_some() { ", straight from the store" } else { "" };
            let Description { key, sha, unpacked_bytes, .. } = &base.trailer.description;
            let cold = |why| Some(StartOver::Cold { full_ref: key.full_ref.clone(), why });
            let sending = async {
                let Some((link, blob)) = direct else {
                    return Ok(match self.send(sandbox, base.clone()).await? {
                        Unpacked::Whole => None,
                        Unpacked::Failed(why) => cold(why),
                    });
                };
                let target = Target::Cache(Filter::clone(&self.filter));
                Ok(match link.unpack(vec![(blob, target)]).await {
                    Ok(()) => None,
                    Err(Failure::Other(why)) => cold(why),
                    Err(failure) => Some(StartOver::WithoutHelper(failure.to_string())),
                })
            };
            match within_transfer_limit("it", sending).await {
                Ok(None) => {}
                Ok(start_over) => return Ok(start_over),
                Err(Stopped::Fault(fault)) => return Ok(cold(fault.reason)),
                Err(Stopped::Broken) => return Ok(cold("the stream to the sandbox broke".into())),
            }
            self.attempt.log.note(format_args!(
                "cache: warm from {} at {}, {} ({} stored) in {}{way}",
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
            tokio::time::sleep(wait.min(MAX_WAIT_FOR_CLOCK + FILE_CLOCK_LAG)).await;
            let started = shell_quote(&sandbox.paths().scratch(STARTED));
            control.ask(&format!("true >{started}; answer")).await?;
        }
        Ok(None)
    }

    async fn send(&self, sandbox: &dyn Sandbox, base: Arc<Base>) -> Result<Unpacked, Stopped> {
        let (store, bucket) = (self.attempt.caches.store.clone(), self.attempt.bucket.cloned());
        let filter = self.filter();
        let pack = move |out| {
            base.unpack(&filter, bucket.as_ref(), out).inspect_err(|error| {
                if let (Failure::Damaged, Some(blob)) = (Failure::of(error), &base.trailer.blob) {
                    let _ = store.remove_damaged(&base.trailer.description.key, blob);
                }
            })
        };
        let shell = Shell::open(sandbox).await?;
        upload::send(self.attempt, sandbox.paths(), shell, "tar -xpof -", pack).await
    }
}

/// The cached paths, relative to the top of the sandbox. None is inside another.
fn roots(attempt: &Attempt<'_>, paths: &SandboxPaths) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for path in &attempt.job.cache {
        if path.is_absolute() && !paths.is_container {
            let why = "the shell executor ignores absolute paths";
            attempt.log.note(format_args!("warning: {path} is not cached: {why}"));
        } else {
            roots.push(path.below_root(&paths.workspace_name));
        }
    }
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(outer));
    roots
}

struct Search<'a> {
    attempt: &'a Attempt<'a>,
    own: &'a Key,
    roots: &'a [PathBuf],
    granted: &'a Granted,
    paths: &'a SandboxPaths,
}

impl Search<'_> {
    /// The first usable cache of these refs. If there is none, the log says that the run is cold.
    async fn find(&self, refs: &[String]) -> Option<Base> {
        let Attempt { caches, log, .. } = self.attempt;
        let overlaps =
            |old: &PathBuf| self.roots.iter().any(|it| it.starts_with(old) || old.starts_with(it));
        for full_ref in refs {
            let (store, key) =
                (caches.store.clone(), Key { full_ref: full_ref.clone(), ..self.own.clone() });
            match blocking(move || store.open(&key)).await {
                Ok(Some(base)) if base.trailer.roots.iter().any(overlaps) => {
                    match self.objection(&base).map(String::from).or(self.obstacle(&base)) {
                        Some(why) => log.note(format_args!(
                            "cache: the cache of {full_ref} is not used: {why}"
                        )),
                        None => return Some(base),
                    }
                }
                Ok(_) => {}
                Err(error) => {
                    log.note(format_args!("cache: the cache of {full_ref} is removed: {error}"))
                }
            }
        }
        let kind = if self.own.with_secrets { "with" } else { "without" };
        log.note(match refs {
            [] => "cache: cold, since the operator set --cold-pulls".to_owned(),
            _ => {
                let refs = refs.join(" or ");
                format!("cache: cold, since {refs} has no usable cache for runs {kind} secrets")
            }
        });
        None
    }

    fn objection(&self, Base { trailer, .. }: &Base) -> Option<&'static str> {
        let is_same_ref = trailer.description.key.full_ref == self.own.full_ref;
        if !trailer.secrets.admits(self.granted.values(), is_same_ref) {
            return Some(match trailer.secrets.has_unknown && !is_same_ref {
                true => {
                    "it dates from before caches recorded their secrets; remove it with \
                     `nodewell cache clear`"
                }
                false => "its run held a secret that this one does not",
            });
        }
        let cannot_move =
            trailer.own_path.as_ref().is_some_and(|it| it.len() != self.paths.root.len());
        cannot_move.then_some("it holds the path of a sandbox in another folder")
    }

    fn obstacle(&self, Base { trailer, .. }: &Base) -> Option<String> {
        let blob = trailer.blob.as_ref()?;
        match self.attempt.bucket.filter(|bucket| bucket.holds(blob)) {
            Some(bucket) => bucket.ensure_up().err().map(|outage| outage.to_string()),
            None => Some(format!("it is in {}, which [store] does not name", blob.home)),
        }
    }
}

/// Changed files get an mtime in the past where possible, so that a step's own change to one is
/// detected.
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
