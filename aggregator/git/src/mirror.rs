//! A bare copy of a remote's branches and tags.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::command::{Git, TIME_LIMIT};
use crate::{Error, Remote, Sha};

pub(crate) const LISTING_TIME_LIMIT: Duration = Duration::from_secs(60);
pub(crate) const LOCK_FILE: &str = "nodewell-lock";
const REMOTE_HEAD: &str = "refs/nodewell/head";

#[derive(Clone, Debug)]
pub struct Mirror {
    pub(crate) path: PathBuf,
    pub remote: Remote,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Refs {
    /// By full name. A tag is peeled, and one of another object is left out.
    pub commits: BTreeMap<String, Sha>,
    pub default_branch: Option<String>,
    /// What the remote's HEAD points at, when that is no branch.
    pub detached_head: Option<Sha>,
}

impl Refs {
    /// A branch or tag by its full or short name.
    pub fn find(&self, name: &str) -> Option<(String, Sha)> {
        ["", "refs/heads/", "refs/tags/"].iter().find_map(|prefix| {
            let full_ref = format!("{prefix}{name}");
            self.commits.get(&full_ref).map(|sha| (full_ref.clone(), sha.clone()))
        })
    }
}

pub struct TreeEntry {
    pub name: String,
    pub id: Sha,
    pub is_file: bool,
    pub size: u64,
}

impl Mirror {
    /// The mirror of `remote` in the folder of all mirrors. Nothing is fetched yet.
    pub fn new(mirrors: &Path, remote: Remote) -> Self {
        let digest = ring::digest::digest(&ring::digest::SHA256, remote.to_string().as_bytes());
        let label = remote.default_name().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let name = format!("{label:.60}-{}.git", hex::encode(&digest.as_ref()[..8]));
        Self { path: mirrors.join(name), remote }
    }

    /// Fetches what is new, if anything is.
    pub async fn update(&self) -> Result<Refs, Error> {
        self.try_update().await.map_err(|why| Error(format!("cannot fetch {}: {why}", self.remote)))
    }

    async fn try_update(&self) -> Result<Refs, Error> {
        let _lock = self.lock().await?;
        let listing = Git::with_remote(&self.path, &self.remote)
            .args(["ls-remote", "--symref", "origin", "HEAD", "refs/heads/*", "refs/tags/*"])
            .time_limit(LISTING_TIME_LIMIT);
        let listing = Listing::parse(&listing.text().await?);
        let Some(any) = listing.objects.values().next() else { return Ok(Refs::default()) };
        if !self.path.join("HEAD").exists() {
            let init = ["init", "--bare", "--template=", any.object_format()];
            Git::local(&self.path).args(init).bytes().await?;
        }
        let (mut objects, mut commits) = self.local_refs().await?;
        if !listing.objects.iter().eq(objects.iter().filter(|(name, _)| listing.covers(name))) {
            self.prepare_to_fetch()?;
            self.remove_stale_locks();
            let head = listing.objects.get(REMOTE_HEAD).map(|_| format!("+HEAD:{REMOTE_HEAD}"));
            Git::with_remote(&self.path, &self.remote)
                .args(["fetch", "--quiet", "--prune", "--no-write-fetch-head", "--no-tags"])
                .args(["--update-shallow", "--no-recurse-submodules", "origin"])
                .args(["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])
                .args(head)
                .bytes()
                .await?;
            (objects, commits) = self.local_refs().await?;
        }
        commits.remove(REMOTE_HEAD);
        let detached_head = objects.remove(REMOTE_HEAD).filter(|_| listing.covers(REMOTE_HEAD));
        let default_branch = default_branch(listing.head_branch, detached_head.as_ref(), &commits);
        let recorded = self.record_default_branch(default_branch.as_deref());
        recorded.map_err(|error| Error(format!("{}: {error}", self.path.display())))?;
        Ok(Refs { commits, default_branch, detached_head })
    }

    /// Keeps `serve` and `run`, or two runs with one submodule, from fetching at once.
    pub(crate) async fn lock(&self) -> Result<File, Error> {
        let locked = self.wait_for_lock(TIME_LIMIT).await;
        locked.map_err(|error| Error(format!("{}: {error}", self.path.display())))
    }

    async fn wait_for_lock(&self, patience: Duration) -> std::io::Result<File> {
        std::fs::create_dir_all(&self.path)?;
        let file = File::create(self.path.join(LOCK_FILE))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if started.elapsed() > patience => {
                    let why = "a git that outlived its aggregator still holds this mirror; end it";
                    return Err(std::io::Error::other(why));
                }
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(50)).await
                }
            }
        }
    }

    /// A git that was killed leaves `*.lock` files, which would refuse every later fetch.
    fn remove_stale_locks(&self) {
        let mut folders = vec![self.path.clone()];
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let path = entry.path();
                if path.extension().is_some_and(|extension| extension == "lock") {
                    let _ = std::fs::remove_file(path);
                } else if path.starts_with(self.path.join("refs")) {
                    folders.push(path);
                }
            }
        }
    }

    /// Each ref's own object, and the commit that it peels to.
    async fn local_refs(&self) -> Result<(BTreeMap<String, Sha>, BTreeMap<String, Sha>), Error> {
        let format =
            "--format=%(refname) %(objectname) %(objecttype) %(*objectname) %(*objecttype)";
        let (mut objects, mut commits) = (BTreeMap::new(), BTreeMap::new());
        for line in self.git().args(["for-each-ref", format]).text().await?.lines() {
            let [name, id, kind, peeled, peeled_kind] = line.split(' ').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let commit = match (kind, peeled_kind) {
                ("commit", _) => Sha::try_from(id.to_owned()).ok(),
                (_, "commit") => Sha::try_from(peeled.to_owned()).ok(),
                (_, "tag") => self.resolve(id).await,
                _ => None,
            };
            commits.extend(commit.map(|commit| (name.to_owned(), commit)));
            objects.insert(name.to_owned(), Sha::try_from(id.to_owned())?);
        }
        Ok((objects, commits))
    }

    pub(crate) fn git(&self) -> Git<'static> {
        Git::local(&self.path).args(["--git-dir=."])
    }

    /// The commit that a revision names.
    pub async fn resolve(&self, revision: &str) -> Option<Sha> {
        let commit = format!("{revision}^{{commit}}");
        let found = self.git().args(["rev-parse", "--verify", "--end-of-options", &commit]);
        Sha::try_from(found.text().await.ok()?.trim().to_owned()).ok()
    }

    /// The full names of the branches from which the commit can be reached.
    pub async fn branches_with(&self, sha: &Sha) -> Result<Vec<String>, Error> {
        let listing = self.git().args(["for-each-ref", "--format=%(refname)", "--contains"]);
        Ok(listing
            .args([sha.as_str(), "refs/heads"])
            .text()
            .await?
            .lines()
            .map(String::from)
            .collect())
    }

    /// `None` where there is no diff to go by, as after a force push.
    pub async fn changed_paths(&self, old: &Sha, new: &Sha) -> Option<Vec<String>> {
        let range = [old.as_str(), new.as_str()];
        self.git().args(["merge-base", "--is-ancestor"]).args(range).bytes().await.ok()?;
        let diff = self.git().args(["diff-tree", "-r", "-z", "--name-only", "--no-renames"]);
        Some(diff.args(range).text().await.ok()?.split_terminator('\0').map(String::from).collect())
    }

    pub async fn list_folder(&self, sha: &Sha, folder: &str) -> Result<Vec<TreeEntry>, Error> {
        let folder = format!("{folder}/");
        let listing = self.git().args(["ls-tree", "-z", "-l", sha.as_str(), "--", &folder]);
        let entry = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let [mode, _, id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(TreeEntry {
                name: path.strip_prefix(&folder)?.to_owned(),
                id: Sha::try_from(id.to_owned()).ok()?,
                is_file: mode.starts_with("100"),
                size: size.parse().unwrap_or(0),
            })
        };
        Ok(listing.text().await?.split('\0').filter_map(entry).collect())
    }

    pub async fn read_blob(&self, id: &Sha) -> Result<Vec<u8>, Error> {
        self.git().args(["cat-file", "blob", id.as_str()]).bytes().await
    }
}

/// What `git ls-remote --symref` printed.
struct Listing {
    objects: BTreeMap<String, Sha>,
    head_branch: Option<String>,
}

impl Listing {
    fn parse(text: &str) -> Self {
        let mut listing = Self { objects: BTreeMap::new(), head_branch: None };
        for (value, name) in text.lines().filter_map(|line| line.split_once('\t')) {
            let is_mirrored = name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
            match (name, Sha::try_from(value.to_owned())) {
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

    /// Whether a local ref of this name should be in the listing.
    fn covers(&self, name: &str) -> bool {
        name != REMOTE_HEAD || self.objects.contains_key(name)
    }
}

/// Not every remote says which branch is its default, and some name one that does not exist.
fn default_branch(
    named: Option<String>,
    head: Option<&Sha>,
    commits: &BTreeMap<String, Sha>,
) -> Option<String> {
    let branches = commits.iter().filter(|(name, _)| name.starts_with("refs/heads/"));
    let likeliest = branches.min_by_key(|(name, commit)| {
        let is_usual = matches!(name.as_str(), "refs/heads/main" | "refs/heads/master");
        (named.as_ref() != Some(name), !is_usual, head != Some(commit))
    });
    likeliest.map(|(name, _)| name.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_lock_that_is_never_given_back_becomes_an_error() {
        let mirrors = tempfile::tempdir().unwrap();
        let mirror = Mirror::new(mirrors.path(), Remote::try_from("/app".to_owned()).unwrap());
        let _held = mirror.lock().await.unwrap();
        let error = mirror.wait_for_lock(Duration::ZERO).await.unwrap_err();
        assert!(error.to_string().contains("still holds this mirror"), "{error}");
    }
}
