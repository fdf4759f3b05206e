//! Making commits in a mirror, with no working tree. It needs git 2.38.

use crate::committer::{Author, Committer};
use crate::error::Error;
use crate::mirror::Mirror;
use crate::sha::Sha;

const MAX_FILES_NAMED: usize = 10;
const MAX_COMMITS_READ: &str = "--max-count=250";
/// A message is an argument, and the kernel refuses one of 128 KiB.
const MAX_MESSAGE_BYTES: usize = 64 << 10;
const MAX_NAME_CHARS: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub enum MergeResult {
    Clean(Sha),
    Conflict(Conflict),
}

/// Why two commits cannot be merged.
#[derive(Clone, Debug, PartialEq)]
pub enum Conflict {
    Files(Vec<String>),
    NoSharedHistory,
}

/// A commit as its author wrote it.
#[derive(Clone, Debug)]
pub struct Authored {
    pub author: Author,
    pub message: String,
}

/// A commit to create. Equal fields always give the same id.
pub struct NewCommit<'a> {
    pub tree: &'a Sha,
    pub parents: &'a [&'a Sha],
    pub message: &'a str,
    /// Defaults to the committer.
    pub author: Option<&'a Author>,
    pub unix_seconds: i64,
}

impl Conflict {
    pub fn as_reason(&self, base_ref: &str) -> String {
        let branch = base_ref.strip_prefix("refs/heads/").unwrap_or(base_ref);
        let Self::Files(files) = self else {
            return format!("it conflicts with {branch}: they share no history");
        };
        let named: Vec<_> =
            files.iter().take(MAX_FILES_NAMED).map(|file| format!("{file:.200}")).collect();
        let named = named.join(", ").replace(char::is_control, "?");
        match files.len() {
            0 => format!("it conflicts with {branch}"),
            1..=MAX_FILES_NAMED => format!("it conflicts with {branch} in {named}"),
            all => format!(
                "it conflicts with {branch} in {named} and {} more files",
                all - MAX_FILES_NAMED
            ),
        }
    }
}

impl Mirror {
    /// The commit that a pull is tested at. It depends on the two commits alone.
    pub async fn merge(&self, base: &Sha, head: &Sha) -> Result<MergeResult, Error> {
        let tree = match self.merged_tree(base, head).await? {
            MergeResult::Clean(tree) => tree,
            conflict => return Ok(conflict),
        };
        let commit = NewCommit {
            tree: &tree,
            parents: &[base, head],
            message: &format!("Merge {head} into {base}"),
            author: None,
            unix_seconds: self.commit_time(base).await?,
        };
        self.commit(commit).await.map(MergeResult::Clean)
    }

    /// From git 2.43 on, the merge follows the `.gitattributes` of `ours`, such as `merge=union`.
    pub async fn merged_tree(&self, ours: &Sha, theirs: &Sha) -> Result<MergeResult, Error> {
        if self.merge_base(ours, theirs).await?.is_none() {
            return Ok(MergeResult::Conflict(Conflict::NoSharedHistory));
        }
        let ours = &self.with_squashed_parents(ours, theirs).await?;
        let merging = (self.git().args(["-c", &format!("attr.tree={ours}")]))
            .args(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"])
            .args([ours.as_str(), theirs.as_str()]);
        let merged = merging.answer().await.map_err(Error::cannot("merge (it needs git 2.38)"))?;
        let mut fields = merged.text.split_terminator('\0').map(String::from);
        let tree = Sha::try_from(fields.next().unwrap_or_default())?;
        Ok(match merged.is_yes {
            true => MergeResult::Clean(tree),
            false => MergeResult::Conflict(Conflict::Files(fields.collect())),
        })
    }

    /// `ours` as it would be if its squashes had been merges, which is what gives the right merge
    /// base.
    async fn with_squashed_parents(&self, ours: &Sha, theirs: &Sha) -> Result<Sha, Error> {
        let squashed = self.squashed_heads(ours, theirs).await?;
        if squashed.is_empty() {
            return Ok(ours.clone());
        }
        let (tree, parents) =
            (&self.tree_of(ours).await?, &[ours].into_iter().chain(&squashed).collect::<Vec<_>>());
        // Git's search for a merge base assumes that a child is no older than its parents.
        let unix_seconds = i32::MAX.into();
        self.commit(NewCommit {
            tree,
            parents,
            message: "Squashes as merges",
            author: None,
            unix_seconds,
        })
        .await
    }

    pub(crate) async fn commit_time(&self, commit: &Sha) -> Result<i64, Error> {
        let time = self.git().args(["log", "-1", "--format=%ct", commit.as_str(), "--"]);
        Ok(time.text().await?.trim().parse::<u32>().map_or(0, i64::from))
    }

    pub async fn commit(&self, commit: NewCommit<'_>) -> Result<Sha, Error> {
        self.commit_as(&Committer::default(), commit).await
    }

    pub async fn commit_as(
        &self,
        committer: &Committer,
        commit: NewCommit<'_>,
    ) -> Result<Sha, Error> {
        let NewCommit { tree, parents, message, author, unix_seconds } = commit;
        let date = format!("@{unix_seconds} +0000");
        let message = message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].replace('\0', "");
        let id = committer
            .commit_tree(self.git(), author)
            .envs([("GIT_AUTHOR_DATE", &*date), ("GIT_COMMITTER_DATE", &*date)])
            .args(["-m", &message])
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .args([tree.as_str()]);
        id.sha().await
    }

    /// The commits that `head` adds to `base`, oldest first and without merges. Only the newest 250
    /// are read.
    pub async fn commits_between(&self, base: &Sha, head: &Sha) -> Result<Vec<Authored>, Error> {
        let squashed = self.squashed_heads(base, head).await?;
        let log = self
            .git()
            .args(["log", "-z", "--reverse", "--topo-order", "--no-merges", MAX_COMMITS_READ])
            .args(["--format=%an%n%ae%n%B", &format!("{base}..{head}")])
            .args(squashed.iter().map(|head| format!("^{head}")))
            .args(["--"]);
        let commit = |text: &str| {
            let (name, rest) = text.split_once('\n')?;
            let (email, message) = rest.split_once('\n')?;
            // Git reads a name that is all punctuation, but will not write one.
            let name = if name.contains(char::is_alphanumeric) { name } else { "unknown" };
            let [name, email] = [name, email].map(|it| it.chars().take(MAX_NAME_CHARS).collect());
            Some(Authored { author: Author { name, email }, message: message.trim().to_owned() })
        };
        Ok(log.text().await?.split_terminator('\0').filter_map(commit).collect())
    }
}
