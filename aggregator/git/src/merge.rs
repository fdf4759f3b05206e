//! Making commits in a mirror, with no working tree. It needs git 2.38.

use std::fmt;

use crate::{Error, Mirror, Sha};

const COMMITTER: (&str, &str) = ("nodewell", "nodewell@localhost");
const MOST_FILES_NAMED: usize = 10;
const MOST_COMMITS_READ: &str = "--max-count=250";
/// A message is an argument, and the kernel refuses one of 128 KiB.
const LONGEST_MESSAGE: usize = 64 << 10;
const LONGEST_NAME: usize = 256;

/// Why two commits cannot be merged.
#[derive(Clone, Debug, PartialEq)]
pub enum Conflict {
    Files(Vec<String>),
    NoSharedHistory,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Author {
    pub name: String,
    pub email: String,
}

/// A commit as its author wrote it.
#[derive(Clone, Debug)]
pub struct Authored {
    pub author: Author,
    pub message: String,
}

/// The same one always gets the same id.
pub struct NewCommit<'a> {
    pub tree: &'a Sha,
    pub parents: &'a [&'a Sha],
    pub message: &'a str,
    /// Without one, the committer.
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
            files.iter().take(MOST_FILES_NAMED).map(|file| format!("{file:.200}")).collect();
        let named = named.join(", ").replace(char::is_control, "?");
        match files.len() {
            0 => format!("it conflicts with {branch}"),
            1..=MOST_FILES_NAMED => format!("it conflicts with {branch} in {named}"),
            all => format!(
                "it conflicts with {branch} in {named} and {} more files",
                all - MOST_FILES_NAMED
            ),
        }
    }
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} <{}>", self.name, self.email)
    }
}

impl Mirror {
    /// The commit that a pull is tested at. It depends on the two commits alone.
    pub async fn merge(&self, base: &Sha, head: &Sha) -> Result<Result<Sha, Conflict>, Error> {
        let tree = match self.merged_tree(base, head).await? {
            Ok(tree) => tree,
            Err(conflict) => return Ok(Err(conflict)),
        };
        let time = self.git().args(["log", "-1", "--format=%ct", base.as_str(), "--"]);
        let commit = NewCommit {
            tree: &tree,
            parents: &[base, head],
            message: &format!("Merge {head} into {base}"),
            author: None,
            unix_seconds: time.text().await?.trim().parse::<u32>().map_or(0, i64::from),
        };
        self.commit(commit).await.map(Ok)
    }

    pub async fn merged_tree(
        &self,
        ours: &Sha,
        theirs: &Sha,
    ) -> Result<Result<Sha, Conflict>, Error> {
        if self.merge_base(ours, theirs).await?.is_none() {
            return Ok(Err(Conflict::NoSharedHistory));
        }
        let merging = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"];
        let merged = self.git().args(merging).args([ours.as_str(), theirs.as_str()]).answer().await;
        let merged =
            merged.map_err(|why| Error(format!("cannot merge (it needs git 2.38): {why}")))?;
        let mut fields = merged.text.split_terminator('\0').map(String::from);
        let tree = Sha::try_from(fields.next().unwrap_or_default())?;
        Ok(if merged.is_yes { Ok(tree) } else { Err(Conflict::Files(fields.collect())) })
    }

    pub async fn merge_base(&self, one: &Sha, other: &Sha) -> Result<Option<Sha>, Error> {
        let found = self.git().args(["merge-base", one.as_str(), other.as_str()]).answer().await?;
        found.is_yes.then(|| Sha::try_from(found.text.trim().to_owned())).transpose()
    }

    pub async fn commit(&self, commit: NewCommit<'_>) -> Result<Sha, Error> {
        let NewCommit { tree, parents, message, author, unix_seconds } = commit;
        let (name, email) = author.map_or(COMMITTER, |it| (&it.name, &it.email));
        let date = format!("@{unix_seconds} +0000");
        let message = message[..message.floor_char_boundary(LONGEST_MESSAGE)].replace('\0', "");
        let id = self
            .git()
            .envs([("GIT_AUTHOR_NAME", name), ("GIT_AUTHOR_EMAIL", email)])
            .envs([("GIT_COMMITTER_NAME", COMMITTER.0), ("GIT_COMMITTER_EMAIL", COMMITTER.1)])
            .envs([("GIT_AUTHOR_DATE", &*date), ("GIT_COMMITTER_DATE", &*date)])
            .args(["commit-tree", "-m", &message])
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .args([tree.as_str()]);
        Sha::try_from(id.text().await?.trim().to_owned())
    }

    pub async fn tree_of(&self, commit: &Sha) -> Result<Sha, Error> {
        let tree = self.git().args(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]);
        Sha::try_from(tree.text().await?.trim().to_owned())
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub async fn is_reachable(&self, commit: &Sha, tip: &Sha) -> Result<bool, Error> {
        let asking = ["merge-base", "--is-ancestor", commit.as_str(), tip.as_str()];
        Ok(self.git().args(asking).answer().await?.is_yes)
    }

    /// What `head` adds to `base`, oldest first and without merges. Of very many, the newest.
    pub async fn commits_between(&self, base: &Sha, head: &Sha) -> Result<Vec<Authored>, Error> {
        let log = self
            .git()
            .args(["log", "-z", "--reverse", "--topo-order", "--no-merges", MOST_COMMITS_READ])
            .args(["--format=%an%n%ae%n%B", &format!("{base}..{head}"), "--"]);
        let commit = |text: &str| {
            let (name, rest) = text.split_once('\n')?;
            let (email, message) = rest.split_once('\n')?;
            // Git reads a name that is all punctuation, but will not write one.
            let name = if name.contains(char::is_alphanumeric) { name } else { "unknown" };
            let [name, email] = [name, email].map(|it| it.chars().take(LONGEST_NAME).collect());
            Some(Authored { author: Author { name, email }, message: message.trim().to_owned() })
        };
        Ok(log.text().await?.split_terminator('\0').filter_map(commit).collect())
    }
}
