//! Whether a pod gets the transfer helper. The checkout does not exist yet, so the choice goes by
//! earlier sizes.

use std::time::Duration;

use nodewell_base::units::show_duration;

use crate::artifacts;
use crate::attempt::context::Attempt;
use crate::blocking::blocking;
use crate::bucket::Kind;
use crate::cache::{Key, Rights};
use crate::fault::Fault;

/// The wait is short, since the attempt holds a slot that a run with no inputs could use.
const MAX_WAIT_FOR_INPUTS: Duration = Duration::from_secs(60);

impl Attempt<'_> {
    pub(in crate::attempt) async fn needs_helper(&self) -> bool {
        let can_have_it = |it: &&crate::bucket::Bucket| it.helper.is_some() && it.lets_pods_try();
        let Some(bucket) = self.bucket.filter(can_have_it).filter(|_| self.executor.is_cluster())
        else {
            return false;
        };
        let (repo, workflow) = (&self.revision.repo, self.job.full_name());
        let [checkout, artifacts] =
            [Kind::Checkout, Kind::Artifacts].map(|kind| bucket.last_size(repo, &workflow, kind));
        let (mirror, store, keys) =
            (self.mirror.clone(), self.caches.store.clone(), self.cache_keys());
        let saves_a_cache = !self.job.cache.is_empty() && self.cache_rights().promotes;
        let inputs: Vec<_> = self.inputs.iter().filter_map(|(_, stored)| stored.clone()).collect();
        let expected = blocking(move || {
            let cache = keys.iter().filter_map(|key| store.peek(key));
            let cache = cache.map(|it| it.description.unpacked_bytes).max();
            let inputs = inputs.iter().filter_map(|it| artifacts::blob_of(it).ok().flatten());
            Ok([
                checkout.unwrap_or_else(|| mirror.size().as_u64()),
                // A first cache may have any size.
                cache.unwrap_or(if saves_a_cache { u64::MAX } else { 0 }),
                inputs.map(|blob| blob.manifest.length).sum(),
                artifacts.unwrap_or(0),
            ])
        });
        let expected = expected.await.unwrap_or_default().into_iter().fold(0, u64::saturating_add);
        expected >= bucket.direct_min.as_u64()
    }

    pub(in crate::attempt) fn note_size(&self, kind: Kind, bytes: u64) {
        if let Some(bucket) = self.bucket {
            bucket.note_size(&self.revision.repo, &self.job.full_name(), kind, bytes);
        }
    }

    /// Waits out an outage of the store if it holds this run's inputs. Everything else works
    /// without it.
    pub(in crate::attempt) async fn wait_for_stored_inputs(&self) -> Result<(), Fault> {
        let Some((bucket, Err(outage))) = self.bucket.map(|it| (it, it.ensure_up())) else {
            return Ok(());
        };
        let is_stored = |stored| matches!(artifacts::blob_of(stored), Ok(Some(_)));
        let Some((name, _)) = self.inputs.iter().find(|it| it.1.as_deref().is_some_and(is_stored))
        else {
            return Ok(());
        };
        self.log.note(format_args!("waiting for the artifacts of {name}: {outage}"));
        let limit = self.limits.start_timeout.min(MAX_WAIT_FOR_INPUTS);
        tokio::select! {
            fault = self.interrupted(|_| true) => Err(fault),
            back = tokio::time::timeout(limit, bucket.until_up()) => back.map_err(|_| {
                let limit = show_duration(limit);
                Fault::infrastructure(format!("it waited {limit} for the artifacts of {name}: {outage}"))
            }),
        }
    }

    pub(in crate::attempt) fn cache_rights(&self) -> Rights {
        Rights::of(self.revision, self.mirror.default_branch(), self.caches.are_pulls_cold)
    }

    /// The keys both with and without secrets, since the run's secrets are not known yet.
    fn cache_keys(&self) -> Vec<Key> {
        let refs = self.cache_rights().reads.into_iter().filter(|_| !self.job.cache.is_empty());
        let key = |full_ref: &str, with_secrets| Key {
            repo: self.revision.repo.clone(),
            workflow: self.job.full_name(),
            full_ref: full_ref.to_owned(),
            image: self.job.image.as_deref().or(self.default_image).map(String::from),
            with_secrets,
        };
        refs.flat_map(|full_ref| [key(&full_ref, false), key(&full_ref, true)]).collect()
    }
}
