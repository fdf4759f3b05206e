//! Bringing a mirror up to date, and rebuilding a damaged one.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use nodewell_base::remove_tree;
use walkdir::WalkDir;

use crate::command::Git;
use crate::error::{Error, ErrorKind, on_disk};
use crate::mirror::{LOCK_FILE, Mirror};
use crate::refs::Refs;
use crate::sha::Sha;

pub const LISTING_TIME_LIMIT: Duration = Duration::from_secs(60);
const REMOTE_HEAD: &str = "refs/nodewell/head";
/// This file's mtime is the time of the last `git fsck` that found no damage.
const CHECKED_FILE: &str = "nodewell-checked";
/// `git fsck` reads every object, and a broken remote would otherwise trigger it at each poll.
const FSCK_INTERVAL: Duration = Duration::from_secs(10 * 60);
/// Git cannot ask for `HEAD` without getting every ref, those of all pulls included. So while no
/// branch or tag moves, `HEAD` is read only this often.
const HEAD_POLL_INTERVAL: Duration = Duration::from_secs(5 * 60);

type ByName = BTreeMap<String, Sha>;

impl Mirror {
    /// Fetches what is new, if anything is.
    pub async fn update(&self) -> Result<Refs, Error> {
        self.try_update().await.map_err(Error::cannot(format!("fetch {}", self.remote)))
    }

    /// For a caller that could not read an object. If the mirror is damaged, this fetches it from
    /// scratch and returns `true`. Commits that no branch or tag holds are then gone.
    pub async fn repair(&self) -> Result<bool, Error> {
        let was_damaged = {
            let _lock = self.lock().await?;
            self.empty_if_damaged().await?
        };
        if was_damaged {
            self.update().await?;
        }
        Ok(was_damaged)
    }

    async fn try_update(&self) -> Result<Refs, Error> {
        let _lock = self.lock().await?;
        if let Some(refs) = self.refs_if_unchanged().await? {
            return Ok(refs);
        }
        let listing = (self.git_with_remote())
            .args(["ls-remote", "--symref", "origin", "HEAD", "refs/heads/*", "refs/tags/*"])
            .time_limit(LISTING_TIME_LIMIT);
        let listing = Listing::parse(&listing.text().await?);
        match self.catch_up(&listing).await {
            Err(error) if error.kind() == ErrorKind::Failed && self.empty_if_damaged().await? => {
                self.catch_up(&listing).await
            }
            result => result,
        }
    }

    /// Asks for branches and tags alone. A local remote skips this shortcut, since listing it is
    /// cheap.
    async fn refs_if_unchanged(&self) -> Result<Option<Refs>, Error> {
        let is_recent = self.default_branch_age().is_some_and(|age| age < HEAD_POLL_INTERVAL);
        let default_branch = self.default_branch();
        if self.remote.is_path() || !is_recent || default_branch.is_none() {
            return Ok(None);
        }
        let listing = self.git_with_remote().args(["ls-remote", "--heads", "--tags", "origin"]);
        let listing = Listing::parse(&listing.time_limit(LISTING_TIME_LIMIT).text().await?);
        let Ok((objects, mut commits)) = self.local_refs().await else { return Ok(None) };
        commits.remove(REMOTE_HEAD);
        Ok(listing.equals(&objects).then_some(Refs {
            commits,
            default_branch,
            detached_head: None,
        }))
    }

    async fn catch_up(&self, listing: &Listing) -> Result<Refs, Error> {
        let Some(any) = listing.objects.values().next() else { return Ok(Refs::default()) };
        if !self.path.join("HEAD").exists() {
            Git::init(&self.path, any).args(["--bare"]).run().await?;
        }
        let (mut objects, mut commits) = self.local_refs().await?;
        if !listing.equals(&objects) {
            self.prepare_to_fetch()?;
            self.remove_stale_locks().await?;
            let head = listing.objects.get(REMOTE_HEAD).map(|_| format!("+HEAD:{REMOTE_HEAD}"));
            (self.git_with_remote())
                .args(["fetch", "--quiet", "--prune", "--no-write-fetch-head", "--no-tags"])
                .args(["--update-shallow", "--no-recurse-submodules", "origin"])
                .args(["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])
                .args(head)
                .must_progress()
                .run()
                .await?;
            (objects, commits) = self.local_refs().await?;
        }
        commits.remove(REMOTE_HEAD);
        let detached_head = objects.remove(REMOTE_HEAD).filter(|_| listing.covers(REMOTE_HEAD));
        let is_branch =
            |name: &String| name.starts_with("refs/heads/") && commits.contains_key(name);
        let default_branch = listing.head_branch.clone().filter(is_branch);
        self.record_default_branch(default_branch.clone()).await?;
        Ok(Refs { commits, default_branch, detached_head })
    }

    /// The caller holds the lock.
    async fn empty_if_damaged(&self) -> Result<bool, Error> {
        let mark = self.path.join(CHECKED_FILE);
        let age =
            mark.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if age.is_some_and(|age| age < FSCK_INTERVAL) {
            return Ok(false);
        }
        match self.git().args(["fsck", "--no-dangling", "--no-progress"]).run().await {
            Err(damage) if damage.kind() == ErrorKind::Failed => {
                tracing::warn!(
                    "the mirror of {} is damaged, and is fetched again: {damage}",
                    self.remote
                );
            }
            _ => {
                let _ = fs::write(mark, "");
                return Ok(false);
            }
        }
        on_disk(&self.path, |folder| {
            for entry in folder.read_dir()? {
                let entry = entry?;
                if entry.file_type()?.is_dir() {
                    remove_tree(&entry.path())?;
                } else if entry.file_name() != LOCK_FILE {
                    fs::remove_file(entry.path())?;
                }
            }
            Ok(true)
        })
        .await
    }

    /// A git that was killed leaves `*.lock` files, which would refuse every later fetch.
    async fn remove_stale_locks(&self) -> Result<(), Error> {
        on_disk(&self.path, |folder| {
            let top = WalkDir::new(folder).max_depth(1).into_iter();
            for entry in top.chain(WalkDir::new(folder.join("refs"))).flatten() {
                if entry.path().extension().is_some_and(|extension| extension == "lock") {
                    let _ = fs::remove_file(entry.path());
                }
            }
            Ok(())
        })
        .await
    }

    /// Each ref's own object, and the commit that it peels to.
    async fn local_refs(&self) -> Result<(ByName, ByName), Error> {
        let format =
            "--format=%(refname) %(objectname) %(objecttype) %(*objectname) %(*objecttype)";
        let (mut objects, mut commits) = (BTreeMap::new(), BTreeMap::new());
        for line in self.git().args(["for-each-ref", format]).text().await?.lines() {
            let [name, id, kind, peeled, peeled_kind] = line.split(' ').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let commit = match (kind, peeled_kind) {
                ("commit", _) => Sha::parse(id).ok(),
                (_, "commit") => Sha::parse(peeled).ok(),
                (_, "tag") => self.resolve(id).await,
                _ => None,
            };
            commits.extend(commit.map(|commit| (name.to_owned(), commit)));
            objects.insert(name.to_owned(), Sha::parse(id)?);
        }
        Ok((objects, commits))
    }
}

/// What `git ls-remote --symref` printed.
struct Listing {
    objects: ByName,
    head_branch: Option<String>,
}

impl Listing {
    fn parse(text: &str) -> Self {
        let mut listing = Self { objects: BTreeMap::new(), head_branch: None };
        for (value, name) in text.lines().filter_map(|line| line.split_once('\t')) {
            let is_mirrored = name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
            match (name, Sha::parse(value)) {
                ("HEAD", Err(_)) => {
                    listing.head_branch = value.strip_prefix("ref: ").map(String::from)
                }
                ("HEAD", Ok(id)) if listing.head_branch.is_none() => {
                    listing.objects.insert(REMOTE_HEAD.to_owned(), id);
                }
                (_, Ok(id)) if is_mirrored && !name.ends_with("^{}") => {
                    listing.objects.insert(name.to_owned(), id);
                }
                _ => {}
            }
        }
        listing
    }

    fn equals(&self, local: &ByName) -> bool {
        self.objects.iter().eq(local.iter().filter(|(name, _)| self.covers(name)))
    }

    /// Whether a local ref of this name should be in the listing.
    fn covers(&self, name: &str) -> bool {
        name != REMOTE_HEAD || self.objects.contains_key(name)
    }
}
